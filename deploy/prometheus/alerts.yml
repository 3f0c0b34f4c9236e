groups:
  - name: orrery
    rules:
      - alert: OrreryDown
        expr: up{job="orrery"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} doesn't answer"

      - alert: OrreryNotServing
        expr: orrery_serving == 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} is still recovering or draining"

      - alert: OrreryWorldDamaged
        expr: orrery_damaged_worlds > 0
        labels: {severity: critical}
        annotations:
          summary: "A world is not served; `orrery worlds` says why"

      - alert: OrreryStorageFailed
        expr: orrery_world_storage_failed > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.world }} refuses writes; the disk may be full"

      - alert: OrreryCheckpointsFail
        expr: increase(orrery_failed_checkpoints_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "Checkpoints fail, so logs and the time to start grow"

      - alert: OrreryMemoryNearLimit
        expr: orrery_memory_bytes / orrery_memory_limit_bytes > 0.85
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of --max-memory is in use"

      - alert: OrreryRefusesCalls
        expr: sum without (method, code) (rate(orrery_calls_total{code=~"RESOURCE_EXHAUSTED|INTERNAL"}[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Calls keep hitting a limit, or a fault"

      - alert: OrreryTickFailed
        expr: orrery_world_tick_failed > 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.world }} is paused by a failed system; `orrery stats` says why"

      - alert: OrrerySystemSkipped
        expr: increase(orrery_system_skips_total[5m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.world }} skips a system that fails; `orrery stats` says why"

      - alert: OrreryTicksOverrun
        expr: rate(orrery_tick_overruns_total[5m]) / rate(orrery_ticks_total[5m]) > 0.1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.world }} can't keep its rate"

      - alert: OrrerySlowDisk
        expr: histogram_quantile(0.99, rate(orrery_fsync_seconds_bucket[5m])) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Writes wait {{ $value | humanizeDuration }} for the disk"

      - alert: OrreryWatchesLag
        expr: histogram_quantile(0.5, rate(orrery_watch_lag_seconds_bucket[5m])) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Most updates reach their watchers over a second late"

  - name: orrery-cluster
    rules:
      - alert: OrreryCutOffFromEtcd
        expr: orrery_etcd_reachable == 0
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} reaches no quorum of etcd, and refuses calls"

      - alert: OrreryWorldWithoutOwner
        expr: min by (job) (orrery_cluster_worlds_without_owner) > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "A world has no owner; `orrery worlds` says why"

      - alert: OrreryWorldWithoutStandby
        expr: min by (job) (orrery_cluster_worlds_without_standby) > 0 and max by (job) (orrery_cluster_nodes) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "A world has no standby that is ready, so a failover would have to load it"

      - alert: OrreryStandbyLags
        expr: orrery_cluster_standby_lag_seconds > 5
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The standby of {{ $labels.world }} is {{ $value | humanizeDuration }} behind"

      - alert: OrreryEtcdFilling
        expr: max by (job) (orrery_etcd_quota_ratio) > 0.4
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "etcd is at {{ $value | humanizePercentage }} of its quota; writes slow down at half"

      - alert: OrreryBlobStoreFails
        expr: rate(orrery_cluster_failed_blob_requests_total[5m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The blob store keeps failing {{ $labels.instance }}"
