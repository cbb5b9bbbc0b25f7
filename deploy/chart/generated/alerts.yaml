# Generated from deploy/monitoring/alerts.yaml by `make chart`. DO NOT EDIT.
# Prometheus rules. They take the replicas of one install to share `job` and `namespace`.
groups:
  - name: cascadegc
    rules:
      - alert: CascadegcAbsent
        expr: absent(cascadegc_leader)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No collector is being scraped.
          runbook_url: https://github.com/cascadegc/cascadegc/blob/main/docs/runbooks.md#cascadegcabsent
      - alert: CascadegcNoLeader
        expr: max by (job, namespace) (cascadegc_leader) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Every replica stands by. Their logs say why the Lease cannot be used.
          runbook_url: https://github.com/cascadegc/cascadegc/blob/main/docs/runbooks.md#cascadegcnoleader
      - alert: CascadegcBreakerTripped
        expr: max by (job, namespace) (cascadegc_breaker_tripped) == 1
        labels: {severity: critical}
        annotations:
          summary: Many owners went missing, and their dependents are held. Run gc check, then gc repair or gc resume.
          runbook_url: https://github.com/cascadegc/cascadegc/blob/main/docs/runbooks.md#cascadegcbreakertripped
      # Beside stock it always writes, so this needs a fence, or a day in which it was mostly silent.
      - alert: CascadegcStockWrites
        expr: >-
          max by (job, namespace) (cascadegc_stock_collector{state="writing"}) == 1 and (
            max by (job, namespace) (cascadegc_fence_installed) == 1 or
            sum by (job, namespace) (sum_over_time(cascadegc_stock_collector{state="silent"}[1d])) >
            sum by (job, namespace) (sum_over_time(cascadegc_stock_collector{state="writing"}[1d])))
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: The stock collector writes although it is fenced or was off, so it can break the promises. Run gc status.
          runbook_url: https://github.com/cascadegc/cascadegc/blob/main/docs/runbooks.md#cascadegcstockwrites
      - alert: CascadegcKindUnreadable
        expr: max by (job, namespace, resource) (cascadegc_unreadable_kind_age_seconds) > 600
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.resource }} cannot be read, so orphan deletions wait."
          runbook_url: https://github.com/cascadegc/cascadegc/blob/main/docs/runbooks.md#cascadegckindunreadable
      - alert: CascadegcDeletionStuck
        expr: max by (job, namespace) (cascadegc_oldest_stuck_age_seconds{hold="none"}) > 1800
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: An object is more than half an hour overdue. Run gc why -A.
          runbook_url: https://github.com/cascadegc/cascadegc/blob/main/docs/runbooks.md#cascadegcdeletionstuck
      # One of the whole cluster stops all collection, so it gets less time.
      - alert: CascadegcSuspensionOld
        expr: >-
          max by (job, namespace, scope) (cascadegc_oldest_suspension_age_seconds{scope="cluster"}) > 3600 or
          max by (job, namespace, scope) (cascadegc_oldest_suspension_age_seconds) > 86400
        labels: {severity: warning}
        annotations:
          summary: "Collection has been suspended in a {{ $labels.scope }} for {{ $value | humanizeDuration }}. Run gc status."
          runbook_url: https://github.com/cascadegc/cascadegc/blob/main/docs/runbooks.md#cascadegcsuspensionold
      - alert: CascadegcStepsFailing
        expr: sum by (job, namespace) (rate(cascadegc_steps_total{result="error"}[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The server keeps refusing a write. The leader's log names the object and the error.
          runbook_url: https://github.com/cascadegc/cascadegc/blob/main/docs/runbooks.md#cascadegcstepsfailing
      - alert: CascadegcQueueBacklog
        expr: max by (job, namespace) (cascadegc_queue_depth) > 1000
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The collector is not keeping up. Look at --max-qps, --workers and slow admission webhooks.
          runbook_url: https://github.com/cascadegc/cascadegc/blob/main/docs/runbooks.md#cascadegcqueuebacklog
      - alert: CascadegcJournalLosingEntries
        expr: sum by (job, namespace) (increase(cascadegc_journal_lost_entries_total[10m])) > 0
        labels: {severity: warning}
        annotations:
          summary: The journal's disk is slow or full. Collection goes on without a record.
          runbook_url: https://github.com/cascadegc/cascadegc/blob/main/docs/runbooks.md#cascadegcjournallosingentries
