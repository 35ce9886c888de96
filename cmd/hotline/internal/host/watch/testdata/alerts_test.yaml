rule_files: [../../../../../../examples/watch/alerts.yaml]
tests:
  - interval: 1m
    input_series:
      # The same loss is most of one process's work, and little of another's.
      - {series: 'hotline_finding_cpus{instance="a",pid="1",program="web",cause="lock",subject="main.mu"}', values: 1.5x40}
      - {series: 'hotline_cpus{instance="a",pid="1",program="web",account="lock"}', values: 1.5x40}
      - {series: 'hotline_cpus{instance="a",pid="1",program="web",account="no-demand"}', values: 62.5x40}
      - {series: 'hotline_finding_cpus{instance="a",pid="2",program="db",cause="gc",subject="main.load"}', values: 1.5x40}
      - {series: 'hotline_cpus{instance="a",pid="2",program="db",account="work"}', values: 12x40}
      - {series: 'hotline_watch_unsaved_recordings_total{instance="a"}', values: 0x5 1x35}
      - {series: 'hotline_watch_unwatched_processes{instance="a"}', values: 1x40}
      - {series: 'hotline_watch_survey_timestamp_seconds{instance="a"}', values: 0+60x10 600x30}
    alert_rule_test:
      - {eval_time: 4m, alertname: HotlineFinding}
      - eval_time: 6m
        alertname: HotlineFinding
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, pid: "1", program: web, cause: lock, subject: main.mu}
            exp_annotations:
              summary: "web loses 1.5 CPUs to lock: main.mu"
              description: Run 'hotline report' on the recordings of a.
      - {eval_time: 10m, alertname: HotlineStalled}
    promql_expr_test:
      - expr: count(ALERTS{alertstate="firing"})
        eval_time: 32m
        exp_samples: [{labels: "{}", value: 4}]
