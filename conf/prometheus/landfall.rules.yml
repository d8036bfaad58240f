# severity: critical is a page, and warning a ticket. docs/alerts.md is the runbook.
# A watched job is identified by (job, namespace, job_name), never by instance or pod, so that its
# alerts outlive the process that raised them, and two replicas raise one alert.
groups:
  - name: landfall
    rules:
      # Each job's verdict, with the job's own labels.
      - record: landfall:verdict
        expr: |
          max without (instance, pod) (
              (landfall_verdict == 1)
                * on (job, namespace, instance, job_name) group_right (verdict) landfall_job_info
            or on (job, namespace, instance, job_name)
              (landfall_verdict == 1)
          )

      # When each verdict was last given. It feeds on its own output, so it remembers: for as long
      # as the job is `unknown`, and for a day if the job's series are gone.
      - record: landfall:verdict:seen_timestamp_seconds
        expr: |2
            landfall:verdict{verdict!="unknown"} * time()
          or
            last_over_time(landfall:verdict:seen_timestamp_seconds[1h]) > time() - 86400
          or
            last_over_time(landfall:verdict:seen_timestamp_seconds[1h])
              and on (job, namespace, job_name) landfall:verdict{verdict="unknown"}

      # The last verdict that was known. Only another known verdict replaces it.
      - record: landfall:verdict:last_known
        expr: |
          sgn(
              landfall:verdict:seen_timestamp_seconds
            == on (job, namespace, job_name) group_left ()
              max by (job, namespace, job_name) (landfall:verdict:seen_timestamp_seconds)
          )

      - record: landfall:baseline_uploads
        expr: max without (instance, pod, class) (landfall_pending_uploads{class="baseline"})

      # These two have no `for`: the verdict has already waited, and has looked at the whole prefix.
      - alert: LandfallSilentNoWrite
        expr: landfall:verdict:last_known{verdict="silent_no_write"}
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.job_name }} is writing, but nothing lands"
          description: Data may be being lost. Do not abort the pending uploads, which may be its only copy.
          runbook: docs/alerts.md#landfallsilentnowrite

      - alert: LandfallStalled
        expr: landfall:verdict:last_known{verdict="stalled"}
        labels: {severity: critical}
        annotations:
          summary: "Nothing has landed for {{ $labels.job_name }} for longer than expected"
          description: The writer is down, has no input, or reports success and commits nothing.
          runbook: docs/alerts.md#landfallstalled

      - alert: LandfallLeaking
        expr: landfall:verdict{verdict="leaking"}
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job_name }} has left uploads behind"
          description: Data lands, but a task or an attempt that failed has left billed orphans.
          runbook: docs/alerts.md#landfallleaking

      - alert: LandfallBaselineRising
        expr: |2
              landfall:baseline_uploads           > landfall:baseline_uploads offset 1d
          and landfall:baseline_uploads offset 1d > landfall:baseline_uploads offset 2d
          and landfall:baseline_uploads offset 2d > landfall:baseline_uploads offset 3d
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "Orphans of {{ $labels.job_name }} have grown three days running, to {{ $value }}"
          description: Something fails every day, and nothing reclaims its uploads.
          runbook: docs/alerts.md#landfallbaselinerising

      - alert: LandfallBlind
        expr: |2
            landfall:verdict{verdict="unknown"}
          unless on (job, namespace, job_name)
            landfall:verdict{verdict!="unknown"}
        for: 30m
        labels: {severity: critical}
        annotations:
          summary: "Landfall cannot see {{ $labels.job_name }}"
          description: No poll has succeeded for 30 minutes, so a failure of this job would go unnoticed.
          runbook: docs/alerts.md#landfallblind

      - alert: LandfallDown
        expr: up{job=~".*landfall.*"} == 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "Landfall at {{ $labels.instance }} cannot be scraped"
          description: Its jobs are not being watched.
          runbook: docs/alerts.md#landfalldown

      # Sidecars come and go with their drivers, so job="landfall-sidecar" does not count.
      - alert: LandfallAbsent
        expr: absent(up{job=~".*landfall"})
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Prometheus has no Landfall to scrape
          description: No scrape job whose name ends in "landfall" has a target.
          runbook: docs/alerts.md#landfallabsent

      - alert: LandfallReloadFailed
        expr: landfall_config_last_reload_successful == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Landfall at {{ $labels.instance }} refused its new configuration"
          description: It runs on the old settings, and will not start again with this file.
          runbook: docs/alerts.md#landfallreloadfailed

      # 7h spans the default time between sweeps. The second clause is for a first sweep that failed
      # before the first scrape, which increase() cannot see.
      - alert: LandfallReaperErrors
        expr: |
          max without (instance, pod) (
              increase(landfall_reaper_errors_total[7h]) > 0
            or
              (landfall_reaper_errors_total > 0
                unless last_over_time(landfall_reaper_errors_total[1h] offset 7h))
          )
        labels: {severity: warning}
        annotations:
          summary: "The reaper cannot sweep {{ $labels.job_name }}"
          description: A listing or an abort failed, so orphans stay and are billed.
          runbook: docs/alerts.md#landfallreapererrors

      # A collision shows only while both writers run, so one sighting counts for an hour.
      - alert: LandfallSharedTemporary
        expr: |
          max without (instance, pod) (
            max_over_time(landfall_hazard{hazard="temporary_shared"}[1h])
          ) == 1
        labels: {severity: warning}
        annotations:
          summary: "A FileOutputCommitter shares {{ $labels.job_name }} with another writer"
          description: The first to finish deletes the other's files in _temporary, and both report success.
          runbook: docs/alerts.md#landfallsharedtemporary

      - alert: LandfallStaleStaging
        expr: max without (instance, pod) (landfall_hazard{hazard="stale_staging"}) == 1
        for: 6h
        labels: {severity: warning}
        annotations:
          summary: "Dead jobs have left staging trees under {{ $labels.job_name }}"
          description: Readers ignore them, but they are billed.
          runbook: docs/alerts.md#landfallstalestaging

      - alert: LandfallUnexpectedCommitter
        expr: max without (instance, pod) (landfall_hazard{hazard="unexpected_committer"}) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job_name }} is written by a committer other than expect_committer"
          description: The configured committer is bypassed, or another job writes here.
          runbook: docs/alerts.md#landfallunexpectedcommitter

      # A short job's sidecar may be scraped only once, so this too counts for an hour.
      - alert: LandfallPreconditionFailed
        expr: min without (instance, pod) (min_over_time(landfall_precondition_ok[1h])) == 0
        labels: {severity: warning}
        annotations:
          summary: "The driver of {{ $labels.job_name }} fails the audit rule {{ $labels.rule }}"
          description: Its effective settings break a precondition of the write path.
          runbook: docs/alerts.md#landfallpreconditionfailed
