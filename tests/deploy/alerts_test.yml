rule_files:
  - ../../deploy/prometheus/alerts.yml

tests:
  - interval: 1m
    input_series:
      - {series: 'orrery_memory_bytes{instance="a"}', values: 50x10 90x10}
      - {series: 'orrery_memory_limit_bytes{instance="a"}', values: 100x21}
      - {series: 'orrery_ticks_total{world="late"}', values: 0+3000x20}
      - {series: 'orrery_tick_overruns_total{world="late"}', values: 0+600x20}
      - {series: 'orrery_ticks_total{world="fine"}', values: 0+3600x20}
      - {series: 'orrery_tick_overruns_total{world="fine"}', values: 0+5x20}
      - {series: 'orrery_ticks_total{world="paused"}', values: 7x20}
      - {series: 'orrery_tick_overruns_total{world="paused"}', values: 7x20}
      - {series: 'orrery_system_skips_total{world="fine"}', values: 4x20}
      - {series: 'orrery_system_skips_total{world="late"}', values: 0x10 1x10}
    alert_rule_test:
      - alertname: OrrerySystemSkipped
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, world: late}
            exp_annotations: {summary: late skips a system that fails; `orrery stats` says why}
      - {alertname: OrreryMemoryNearLimit, eval_time: 12m, exp_alerts: []}
      - alertname: OrreryMemoryNearLimit
        eval_time: 18m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: 90% of --max-memory is in use}
      - alertname: OrreryTicksOverrun
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, world: late}
            exp_annotations: {summary: late can't keep its rate}

  - interval: 1m
    input_series:
      - {series: 'orrery_cluster_nodes{job="three", instance="a"}', values: 3x20}
      - {series: 'orrery_cluster_worlds_without_standby{job="three", instance="a"}', values: 2x20}
      - {series: 'orrery_cluster_nodes{job="one", instance="b"}', values: 1x20}
      - {series: 'orrery_cluster_worlds_without_standby{job="one", instance="b"}', values: 2x20}
      - {series: 'orrery_cluster_standby_lag_seconds{world="slow"}', values: 9x20}
      - {series: 'orrery_cluster_standby_lag_seconds{world="fine"}', values: 0.01x20}
    alert_rule_test:
      - alertname: OrreryWorldWithoutStandby
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, job: three}
            exp_annotations: {summary: "A world has no standby that is ready, so a failover would have to load it"}
      - alertname: OrreryStandbyLags
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, world: slow}
            exp_annotations: {summary: The standby of slow is 9s behind}
