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
