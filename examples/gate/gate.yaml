# hotline gate -config gate.yaml -base URL -canary URL
# Every key is optional; docs/ci.md has the defaults.

windows: 12
window: 5s

# Needed only where the gate does not find the right metric by itself.
requests: http_requests_total{path!="/healthz"}
latency: http_request_duration_seconds{path!="/healthz"}

# Statuses of your own that are no failure.
successes: [queued]

# How much worse than the baseline the canary may be: a tolerance, plus slack.
limits:
  cpu: 5%
  latency-p99: {tolerance: 30%, slack: 10ms}
  errors: {slack: 0.1%}

skip: [rejections]

metrics:
  - name: cache-hits
    metric: cache_lookups_total{result="hit"}
    per: cache_lookups_total
    worse: lower
    tolerance: 10%
  - name: queue-depth
    metric: work_queue_depth
    slack: 20
  - name: database-p99
    metric: db_query_duration_seconds
    quantile: 0.99
    tolerance: 50%
