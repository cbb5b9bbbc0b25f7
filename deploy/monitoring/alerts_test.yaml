# promtool test rules alerts_test.yaml
rule_files: [alerts.yaml]
tests:
  - name: a healthy pair through a takeover, with one failed step, a protected object and a suspended tree
    interval: 1m
    input_series:
      - {series: 'cascadegc_leader{instance="a"}', values: 1x9 0x50}
      - {series: 'cascadegc_leader{instance="b"}', values: 0x10 1x49}
      - {series: cascadegc_breaker_tripped, values: 0x60}
      - {series: 'cascadegc_unreadable_kind_age_seconds{resource="widgets.example.com"}', values: 0+60x5}
      - {series: 'cascadegc_oldest_stuck_age_seconds{hold="protected"}', values: 3600+60x60}
      - {series: 'cascadegc_steps_total{result="error"}', values: 0x5 1x54}
      - {series: 'cascadegc_steps_total{result="success"}', values: 0+100x60}
      - {series: 'cascadegc_oldest_suspension_age_seconds{scope="tree"}', values: 3600+60x60}
      - {series: cascadegc_queue_depth, values: 5000x10 0x49}
      - {series: cascadegc_journal_lost_entries_total, values: 0x60}
    promql_expr_test:
      - expr: count_over_time(ALERTS{alertstate="firing"}[1h])
        eval_time: 1h
        exp_samples: []

  - name: stock writes
    interval: 1m
    input_series:
      - {series: cascadegc_leader, values: 1x120}
      # Beside it, with a pause while kube-controller-manager restarts
      - {series: 'cascadegc_stock_collector{job="beside", state="writing"}', values: 1x30 0x3 1x85}
      - {series: 'cascadegc_stock_collector{job="beside", state="silent"}', values: 0x30 1x3 0x85}
      - {series: 'cascadegc_fence_installed{job="beside"}', values: 0x120}
      # Until the fence has risen
      - {series: 'cascadegc_stock_collector{job="installing", state="writing"}', values: 1x2 0x117}
      - {series: 'cascadegc_stock_collector{job="installing", state="silent"}', values: 0x2 1x117}
      - {series: 'cascadegc_fence_installed{job="installing"}', values: 1x120}
      # Through the fence
      - {series: 'cascadegc_stock_collector{job="breached", state="writing"}', values: 1x120}
      - {series: 'cascadegc_stock_collector{job="breached", state="silent"}', values: 0x120}
      - {series: 'cascadegc_fence_installed{job="breached"}', values: 1x120}
      # After an upgrade has switched it back on
      - {series: 'cascadegc_stock_collector{job="back", state="writing"}', values: 0x99 1x20}
      - {series: 'cascadegc_stock_collector{job="back", state="silent"}', values: 1x99 0x20}
      - {series: 'cascadegc_fence_installed{job="back"}', values: 0x120}
    promql_expr_test:
      - expr: group by (alertname, job) (count_over_time(ALERTS{alertstate="firing"}[2h]))
        eval_time: 2h
        exp_samples:
          - {labels: '{alertname="CascadegcStockWrites", job="breached"}', value: 1}
          - {labels: '{alertname="CascadegcStockWrites", job="back"}', value: 1}

  - name: nothing is scraped
    interval: 1m
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="CascadegcAbsent"}', value: 1}

  - name: everything else is wrong
    interval: 1m
    input_series:
      - {series: cascadegc_leader, values: 0x60}
      - {series: cascadegc_breaker_tripped, values: 1x60}
      - {series: 'cascadegc_unreadable_kind_age_seconds{resource="widgets.example.com"}', values: 0+60x60}
      - {series: 'cascadegc_oldest_stuck_age_seconds{hold="none"}', values: 0+60x60}
      - {series: 'cascadegc_steps_total{result="error"}', values: 0+6x60}
      - {series: 'cascadegc_oldest_suspension_age_seconds{scope="cluster"}', values: 60+60x60}
      - {series: cascadegc_queue_depth, values: 5000x60}
      - {series: cascadegc_journal_lost_entries_total, values: 0+1x60}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 1h
        exp_samples:
          - {labels: '{alertname="CascadegcNoLeader"}', value: 1}
          - {labels: '{alertname="CascadegcBreakerTripped"}', value: 1}
          - {labels: '{alertname="CascadegcKindUnreadable"}', value: 1}
          - {labels: '{alertname="CascadegcDeletionStuck"}', value: 1}
          - {labels: '{alertname="CascadegcSuspensionOld"}', value: 1}
          - {labels: '{alertname="CascadegcStepsFailing"}', value: 1}
          - {labels: '{alertname="CascadegcQueueBacklog"}', value: 1}
          - {labels: '{alertname="CascadegcJournalLosingEntries"}', value: 1}
