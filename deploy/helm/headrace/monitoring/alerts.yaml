# Prometheus rules for one installation. docs/operate/operations.md describes the metrics.
groups:
  - name: headrace
    rules:
      - alert: HeadraceNoSupervisor
        expr: absent(headrace_ready{service="supervisor"} == 1)
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: No supervisor is ready, so no run moves on.
          description: Run `headrace doctor`. A supervisor needs Postgres and RabbitMQ.
      - alert: HeadraceNoApi
        expr: absent(headrace_ready{service="api"} == 1)
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: No api is ready.
          description: Runs go on, but none can be started or read. Run `headrace doctor`.
      - alert: HeadraceNoScheduler
        expr: max(headrace_scheduler_silence_seconds) > 60 or absent(headrace_ready{service="scheduler"} == 1)
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: No scheduler is at work, so fires and published events wait.
          description: Run `headrace doctor`, and read the scheduler's log.
      - alert: HeadraceServiceNotReady
        expr: headrace_ready == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot reach Postgres or RabbitMQ."
          description: Its /readyz and its log say which.
      - alert: HeadraceSchedulesLag
        expr: max(headrace_schedule_lag_seconds) > 60
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A fire has been due for {{ $value | humanizeDuration }}.
          description: If the schedulers are at work, add another.
      - alert: HeadraceNoExecutor
        expr: max by (pool, type) (headrace_attempts_queued) > 0 unless max by (pool, type) (headrace_executors) > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: No executor takes {{ $labels.type }} attempts in pool {{ $labels.pool }}.
          description: Start one, or correct the jobs' `pool`.
      - alert: HeadraceQueueIsSlow
        expr: max by (pool, type) (headrace_queue_oldest_seconds) > 900 and max by (pool, type) (headrace_executors) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A {{ $labels.type }} attempt has waited {{ $value | humanizeDuration }} for a slot in pool {{ $labels.pool }}.
          description: Add executors or slots.
      - alert: HeadraceAttemptsLost
        # The second half sees the first loss, with which the series begins.
        expr: >-
          sum by (pool) (increase(headrace_attempts_ended_total{outcome="lost"}[15m])) > 0
          or sum by (pool) (headrace_attempts_ended_total{outcome="lost"}
          unless headrace_attempts_ended_total{outcome="lost"} offset 15m)
        labels: {severity: warning}
        annotations:
          summary: Executors of pool {{ $labels.pool }} have lost attempts.
          description: One died, was cut off, or was shut down before its jobs ended.
      - alert: HeadraceOutboxIsStuck
        expr: max by (kind) (headrace_outbox_oldest_seconds) > 600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Some {{ $labels.kind }} have been undelivered for {{ $value | humanizeDuration }}.
          description: For alerts, `headrace alerts` says why. For outcomes, check RabbitMQ's alarms.
      - alert: HeadraceReplicationSlotIsFilling
        expr: >-
          max by (name) (headrace_replication_slot_retained_bytes)
          / (max by (name) (headrace_replication_slot_max_retained_bytes) > 0) > 0.5
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The replication slot {{ $labels.name }} holds back {{ $value | humanizePercentage }} of the log that it may.
          description: Run its job, which `headrace replication-slot list` names. At its limit it is dropped, and the job copies anew.
      - alert: HeadraceReplicationSlotIsUnreachable
        expr: max(headrace_watches_failing{kind="replication_slot"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A replication slot cannot be measured or dropped, so it may fill its source's disk.
          description: Run `headrace replication-slot list`, which has the error.
      - alert: HeadraceLoopIsFailing
        expr: sum by (loop) (increase(headrace_loop_failures_total[15m])) > 0
        for: 20m
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.loop }} loop keeps failing.
          description: Its service's log has the cause.
      - alert: HeadraceApiErrors
        expr: sum(rate(headrace_requests_total{status=~"5.."}[5m])) > 0.02 * sum(rate(headrace_requests_total[5m]))
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: More than 2% of the api's answers are errors of its own.
          description: The api's log has the cause.
