# The least rights that tonnage needs. To let it only read and advise, leave out the last two objects.
apiVersion: v1
kind: Namespace
metadata: {name: tonnage}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: tonnage, namespace: tonnage}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: tonnage-read}
rules:
  - {apiGroups: [""], resources: [nodes, pods, namespaces, persistentvolumes, persistentvolumeclaims], verbs: [list]}
  - {apiGroups: [apps], resources: [replicasets, statefulsets], verbs: [list]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list]}
  - {apiGroups: [storage.k8s.io], resources: [csinodes], verbs: [list]}
  - {apiGroups: [metrics.k8s.io], resources: [pods], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: tonnage-read}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: tonnage-read}
subjects: [{kind: ServiceAccount, name: tonnage, namespace: tonnage}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: tonnage-act}
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [get, patch]}
  - {apiGroups: [""], resources: [pods], verbs: [get]}
  - {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: tonnage-act}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: tonnage-act}
subjects: [{kind: ServiceAccount, name: tonnage, namespace: tonnage}]
