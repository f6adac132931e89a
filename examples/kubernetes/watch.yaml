# Runs tonnage watch in the cluster, after rbac.yaml. It only advises until you add --apply.
apiVersion: apps/v1
kind: Deployment
metadata: {name: tonnage, namespace: tonnage}
spec:
  replicas: 1
  strategy: {type: Recreate} # Two must never run at once.
  selector: {matchLabels: {app: tonnage}}
  template:
    metadata:
      labels: {app: tonnage}
      annotations: {descheduler.alpha.kubernetes.io/prefer-no-eviction: "true"}
    spec:
      serviceAccountName: tonnage
      terminationGracePeriodSeconds: 75 # It lifts its cordons before it stops.
      securityContext: {runAsNonRoot: true, runAsUser: 65532, fsGroup: 65532, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: tonnage
          image: registry.example.org/tonnage # Yours, with the static command at /tonnage.
          command: [/tonnage, watch, "kubernetes://", --goal, pack, --state, /state, --json]
          resources: {requests: {cpu: 100m, memory: 256Mi}}
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
          volumeMounts: [{name: state, mountPath: /state}]
      volumes:
        - {name: state, emptyDir: {}} # A claim would keep the history and the cooldowns for the next pod.
