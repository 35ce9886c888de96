# Prometheus alert rules for hotline watch. Name this file under rule_files.
groups:
  - name: hotline
    rules:
      - alert: HotlineFinding
        # A quarter of the CPUs that the process has work for, and half a CPU at least.
        expr: |
          (hotline_finding_cpus >= 0.5)
            > ignoring (cause, subject) group_left
          0.25 * sum without (account) (hotline_cpus{account!="no-demand"})
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: '{{ $labels.program }} loses {{ $value | printf "%.1f" }} CPUs to {{ $labels.cause }}: {{ $labels.subject }}'
          description: Run 'hotline report' on the recordings of {{ $labels.instance }}.

      - alert: HotlineCannotSave
        expr: increase(hotline_watch_unsaved_recordings_total[30m]) > 0
        labels:
          severity: warning
        annotations:
          summary: hotline watch on {{ $labels.instance }} cannot save recordings. Its log says why.

      - alert: HotlineBlind
        expr: hotline_watch_unwatched_processes > 0
        for: 30m
        labels:
          severity: info
        annotations:
          summary: hotline watch on {{ $labels.instance }} may not inspect or sample some processes.

      - alert: HotlineStalled
        expr: timestamp(hotline_watch_survey_timestamp_seconds) - hotline_watch_survey_timestamp_seconds > 60
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: hotline watch on {{ $labels.instance }} has stalled, so its metrics are old.
