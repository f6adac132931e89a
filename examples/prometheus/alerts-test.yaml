# promtool test rules alerts-test.yaml
rule_files: [alerts.yaml]
evaluation_interval: 5m
tests:
  - name: each alert fires where it should, and nowhere else
    interval: 5m
    input_series:
      - {series: 'tonnage_unsurvivable_failures{instance="sick"}', values: 1x60}
      - {series: 'tonnage_findings{instance="sick",kind="broken-rule"}', values: 1x60}
      - {series: 'tonnage_findings{instance="sick",kind="unreachable"}', values: 1x60}
      - {series: 'tonnage_steps_total{instance="sick",action="move",status="failed"}', values: 0x55 1 2x4}
      - {series: 'tonnage_halted{instance="sick"}', values: 1x60}
      - {series: 'tonnage_waiting_steps{instance="sick"}', values: 3x60}
      - {series: 'tonnage_paused{instance="sick"}', values: 1x60}
      - {series: 'up{instance="gone",job="tonnage"}', values: 0x60}
      # Each of these passes, or is too little.
      - {series: 'tonnage_unsurvivable_failures{instance="well"}', values: 0x58 1 1}
      - {series: 'tonnage_findings{instance="well",kind="broken-rule"}', values: 0x58 1 1}
      - {series: 'tonnage_findings{instance="well",kind="unreachable"}', values: 0x58 1 1}
      - {series: 'tonnage_steps_total{instance="well",action="move",status="failed"}', values: 0x55 1x4}
      - {series: 'tonnage_waiting_steps{instance="well"}', values: 0x40 3x19}
      - {series: 'tonnage_paused{instance="well"}', values: 0x40 1x19}
      - {series: 'tonnage_last_plan_timestamp_seconds{instance="well"}', values: 0+300x60}
      - {series: 'tonnage_round_interval_seconds{instance="well"}', values: 300x60}
      - {series: 'tonnage_running{instance="well"}', values: 0x60}
      # Its rounds go on, and fail.
      - {series: 'tonnage_last_plan_timestamp_seconds{instance="blind"}', values: 0x60}
      - {series: 'tonnage_last_activity_timestamp_seconds{instance="blind"}', values: 0+300x60}
      - {series: 'tonnage_round_interval_seconds{instance="blind"}', values: 300x60}
      - {series: 'tonnage_running{instance="blind"}', values: 0x60}
      # A long plan whose steps go on, and one whose steps do not.
      - {series: 'tonnage_last_plan_timestamp_seconds{instance="busy"}', values: 0x60}
      - {series: 'tonnage_last_activity_timestamp_seconds{instance="busy"}', values: 0+300x60}
      - {series: 'tonnage_round_interval_seconds{instance="busy"}', values: 300x60}
      - {series: 'tonnage_running{instance="busy"}', values: 1x60}
      - {series: 'tonnage_last_activity_timestamp_seconds{instance="stuck"}', values: 0x60}
      - {series: 'tonnage_round_interval_seconds{instance="stuck"}', values: 300x60}
      - {series: 'tonnage_running{instance="stuck"}', values: 1x60}
    promql_expr_test:
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 5h
        exp_samples:
          - {labels: '{alertname="TonnageSpareLost",instance="sick"}', value: 1}
          - {labels: '{alertname="TonnageRuleBroken",instance="sick"}', value: 1}
          - {labels: '{alertname="TonnageHostUnreachable",instance="sick"}', value: 1}
          - {labels: '{alertname="TonnageMovesFailing",instance="sick"}', value: 1}
          - {labels: '{alertname="TonnageHalted",instance="sick"}', value: 1}
          - {labels: '{alertname="TonnagePlanWaiting",instance="sick"}', value: 1}
          - {labels: '{alertname="TonnagePaused",instance="sick"}', value: 1}
          - {labels: '{alertname="TonnageDown",instance="gone"}', value: 1}
          - {labels: '{alertname="TonnageStalled",instance="blind"}', value: 1}
          - {labels: '{alertname="TonnageStalled",instance="stuck"}', value: 1}
