# Alerts on `tonnage watch` or `tonnage serve`, scraped as the job "tonnage".
# Name this file under rule_files in prometheus.yml; docs/operator/audit.md has the rest.
groups:
  - name: tonnage
    rules:
      - alert: TonnageSpareLost
        expr: tonnage_unsurvivable_failures > 0
        for: 15m
        labels: {severity: critical}
        annotations: {summary: "N+1 is lost: after a failure, some VMs could not restart"}
      - alert: TonnageRuleBroken
        expr: tonnage_findings{kind="broken-rule"} > 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: A rule of the cluster is broken}
      - alert: TonnageHostUnreachable
        expr: tonnage_findings{kind="unreachable"} > 0
        for: 15m
        labels: {severity: critical}
        annotations: {summary: "A host does not answer, so N+1 is not known"}
      - alert: TonnageMovesFailing
        expr: increase(tonnage_steps_total{action="move",status="failed"}[1h]) > 1.5
        labels: {severity: warning}
        annotations: {summary: Two or more moves have failed within an hour}
      - alert: TonnageHalted
        expr: tonnage_halted == 1
        labels: {severity: critical}
        annotations: {summary: The controller has halted after steps failed}
      # Rounds wait for a plan that runs, and one host's maintenance may take two hours.
      - alert: TonnageStalled
        expr: |
          (time() - tonnage_last_plan_timestamp_seconds > 3 * tonnage_round_interval_seconds and tonnage_running == 0)
          or time() - tonnage_last_activity_timestamp_seconds > 3 * 3600 + tonnage_round_interval_seconds
        for: 10m
        labels: {severity: critical}
        annotations: {summary: The controller makes no plans}
      - alert: TonnageDown
        expr: up{job="tonnage"} == 0
        for: 5m
        labels: {severity: critical}
        annotations: {summary: The controller does not answer}
      - alert: TonnagePlanWaiting
        expr: tonnage_waiting_steps > 0
        for: 4h
        labels: {severity: info}
        annotations: {summary: A plan waits for approval}
      - alert: TonnagePaused
        expr: tonnage_paused == 1
        for: 4h
        labels: {severity: warning}
        annotations: {summary: Changes are still paused}
