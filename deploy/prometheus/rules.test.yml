# promtool test rules deploy/prometheus/rules.test.yml
# A series has one value a minute; "stale" is a scrape in which it was no longer there.
rule_files: [rules.yml]
evaluation_interval: 1m

tests:
  - name: a spiral names the mission, the figures and the dark gate, and links to the page
    interval: 1m
    input_series:
      - {series: 'spiralwatch_info{url="https://watch.example"}', values: 1x2}
      - {series: 'spiralwatch_alert_firing{mission="a/b \"c\" \\d+",alert="CorrectionSpiral",severity="critical",instance="w1"}', values: 1x2}
      - {series: 'spiralwatch_alert_firing{mission="a/b \"c\" \\d+",alert="GateDark",severity="critical",instance="w1"}', values: 1x2}
      - {series: 'spiralwatch_correction_share_ratio{mission="a/b \"c\" \\d+"}', values: 0.35x2}
      - {series: 'spiralwatch_correction_threshold_ratio{mission="a/b \"c\" \\d+"}', values: 0.258x2}
      - {series: 'spiralwatch_gate_oldest_open_seconds{mission="a/b \"c\" \\d+"}', values: 61200x2}
    alert_rule_test:
      - eval_time: 0m
        alertname: CorrectionSpiral
        exp_alerts:
          - exp_labels: {mission: 'a/b "c" \d+', alert: CorrectionSpiral, severity: critical}
            exp_annotations:
              summary: 'a/b "c" \d+ keeps correcting itself: 35% of recent posts, against a threshold of 25.8%'
              description: "Likely cause: a gate has gone dark. Answer it first."
              url: https://watch.example/missions/a%2Fb%20%22c%22%20%5Cd%2B
              runbook_url: https://watch.example/runbook#correctionspiral
      - eval_time: 0m
        alertname: GateDark
        exp_alerts:
          - exp_labels: {mission: 'a/b "c" \d+', alert: GateDark, severity: critical}
            exp_annotations:
              summary: 'a/b "c" \d+ is waiting at a gate: the oldest has been open for 17h 0m 0s'
              description: Approve it, reject it, or hand it to someone who is there.
              url: https://watch.example/missions/a%2Fb%20%22c%22%20%5Cd%2B
              runbook_url: https://watch.example/runbook#gatedark

  - name: each alert is forwarded under its own name, with the service's severity
    interval: 1m
    input_series:
      - {series: 'spiralwatch_alert_firing{mission="m",alert="CorrectionSpiral",severity="critical"}', values: "1"}
      - {series: 'spiralwatch_alert_firing{mission="m",alert="CorrectionRateHigh",severity="warning"}', values: "1"}
      - {series: 'spiralwatch_alert_firing{mission="m",alert="GateDark",severity="warning"}', values: "1"}
      - {series: 'spiralwatch_alert_firing{mission="m",alert="ReversalSpiral",severity="critical"}', values: "1"}
      - {series: 'spiralwatch_alert_firing{mission="m",alert="SlotLocked",severity="critical"}', values: "1"}
      - {series: 'spiralwatch_alert_firing{mission="m",alert="ConcessionCascade",severity="warning"}', values: "1"}
      - {series: 'spiralwatch_alert_firing{mission="m",alert="RulingFork",severity="warning"}', values: "1"}
      - {series: 'spiralwatch_alert_firing{mission="m",alert="RetractionResidue",severity="warning"}', values: "1"}
      - {series: 'spiralwatch_alert_firing{mission="m",alert="MissionStalled",severity="warning"}', values: "1"}
      - {series: 'spiralwatch_alert_firing{mission="m",alert="PostsUnread",severity="warning"}', values: "1"}
    promql_expr_test:
      - eval_time: 0m
        expr: count by (alertname, alert, severity) (ALERTS{mission="m",alertstate="firing"})
        exp_samples:
          - {labels: '{alertname="CorrectionSpiral",alert="CorrectionSpiral",severity="critical"}', value: 1}
          - {labels: '{alertname="CorrectionRateHigh",alert="CorrectionRateHigh",severity="warning"}', value: 1}
          - {labels: '{alertname="GateDark",alert="GateDark",severity="warning"}', value: 1}
          - {labels: '{alertname="ReversalSpiral",alert="ReversalSpiral",severity="critical"}', value: 1}
          - {labels: '{alertname="SlotLocked",alert="SlotLocked",severity="critical"}', value: 1}
          - {labels: '{alertname="ConcessionCascade",alert="ConcessionCascade",severity="warning"}', value: 1}
          - {labels: '{alertname="RulingFork",alert="RulingFork",severity="warning"}', value: 1}
          - {labels: '{alertname="RetractionResidue",alert="RetractionResidue",severity="warning"}', value: 1}
          - {labels: '{alertname="MissionStalled",alert="MissionStalled",severity="warning"}', value: 1}
          - {labels: '{alertname="PostsUnread",alert="PostsUnread",severity="warning"}', value: 1}

  - name: an alert and its links outlast a 20-minute outage, and it resolves as soon as the service says so
    interval: 1m
    input_series:
      - {series: 'spiralwatch_info{url="https://watch.example"}', values: 1 stale _x19 1x5}
      - {series: 'spiralwatch_missions{status="critical"}', values: 1 stale _x19 1 1 0 0}
      - {series: 'spiralwatch_alert_firing{mission="m",alert="CorrectionSpiral",severity="critical"}', values: 1 stale _x19 1 1 stale}
    alert_rule_test:
      - eval_time: 20m
        alertname: CorrectionSpiral
        exp_alerts:
          - exp_labels: {mission: m, alert: CorrectionSpiral, severity: critical}
            exp_annotations:
              summary: m keeps correcting itself
              description: Read the latest revisions, and give a ruling on the point that they circle.
              url: https://watch.example/missions/m
              runbook_url: https://watch.example/runbook#correctionspiral
      - {eval_time: 23m, alertname: CorrectionSpiral, exp_alerts: []}
    promql_expr_test:
      - eval_time: 23m
        expr: sum(count_over_time(ALERTS{alertname="CorrectionSpiral"}[1h]))
        exp_samples: [{labels: "{}", value: 23}] # minutes 0 to 22, without a gap

  - name: a change of exporting worker, with a gap and then an overlap, is one unbroken alert
    interval: 1m
    input_series:
      - {series: 'spiralwatch_database_up{instance="w2"}', values: 1x5}
      - {series: 'spiralwatch_missions{status="critical",instance="w1"}', values: 1 stale _ _ 1 1}
      - {series: 'spiralwatch_missions{status="critical",instance="w2"}', values: _ _ _ 1 1 stale}
      - {series: 'spiralwatch_alert_firing{mission="m",alert="SlotLocked",severity="critical",instance="w1"}', values: 1 stale _ _ 1 1}
      - {series: 'spiralwatch_alert_firing{mission="m",alert="SlotLocked",severity="critical",instance="w2"}', values: _ _ _ 1 1 stale}
    promql_expr_test:
      - eval_time: 5m
        expr: count_over_time(ALERTS{alertname="SlotLocked"}[1h])
        exp_samples:
          - {labels: '{alertname="SlotLocked",alert="SlotLocked",alertstate="firing",mission="m",severity="critical"}', value: 6}

  - name: a silenced mission does not page, not even during a restart, until the silence ends
    interval: 1m
    input_series:
      - {series: 'spiralwatch_missions{status="critical"}', values: 2 stale 2}
      - {series: 'spiralwatch_alert_silenced{mission="quiet"}', values: 1 stale 0}
      - {series: 'spiralwatch_alert_firing{mission="quiet",alert="SlotLocked",severity="critical"}', values: 1 stale 1}
      - {series: 'spiralwatch_alert_firing{mission="loud",alert="SlotLocked",severity="critical"}', values: 1 stale 1}
    promql_expr_test:
      - {eval_time: 0m, expr: &slots 'count by (mission) (ALERTS{alertname="SlotLocked"})', exp_samples: [&loud {labels: '{mission="loud"}', value: 1}]}
      - {eval_time: 1m, expr: *slots, exp_samples: [*loud]}
      - {eval_time: 2m, expr: *slots, exp_samples: [*loud, {labels: '{mission="quiet"}', value: 1}]}

  - name: with a healthy monitor only the watchdog fires
    interval: 1m
    input_series:
      - {series: 'up{job="spiralwatch"}', values: 1x60}
      - {series: 'spiralwatch_missions{status="healthy"}', values: 1x60}
      - {series: spiralwatch_database_up, values: 1x60}
      - {series: spiralwatch_kafka_connected, values: 1x60}
      - {series: spiralwatch_kafka_lag_records, values: 300x60}
      - {series: 'spiralwatch_events_total{source="kafka"}', values: 0+1000x60}
      - {series: 'spiralwatch_events_rejected_total{source="kafka"}', values: 0+1x60}
      - {series: 'spiralwatch_events_total{source="http"}', values: 0x60}
      - {series: 'spiralwatch_events_rejected_total{source="http"}', values: 0x10 1x50}
      - {series: 'spiralwatch_notifications_oldest_pending_seconds{receiver="slack"}', values: 30x60}
      - {series: 'spiralwatch_notifications_total{receiver="slack",outcome="retried"}', values: 0+1x60}
      - {series: 'spiralwatch_notifications_total{receiver="slack",outcome="failed"}', values: 0x60}
    promql_expr_test:
      - eval_time: 60m
        expr: count by (alertname) (count_over_time(ALERTS{alertstate="firing"}[2h]))
        exp_samples: [{labels: '{alertname="Watchdog"}', value: 1}]

  - name: a quick restart is nothing, and two minutes away is one page
    interval: 1m
    input_series:
      - {series: 'up{job="spiralwatch"}', values: 1 0 0 1 0x20}
      - {series: spiralwatch_database_up, values: 1 stale _ 1 stale}
    promql_expr_test:
      - {eval_time: 2m, expr: &firing 'count by (alertname, severity) (ALERTS{alertstate="firing",alertname!="Watchdog"})', exp_samples: []}
      - {eval_time: 6m, expr: *firing, exp_samples: [&down {labels: '{alertname="SpiralwatchDown",severity="critical"}', value: 1}]}
      - {eval_time: 20m, expr: *firing, exp_samples: [*down]}

  - name: one worker of two away is a warning
    interval: 1m
    input_series:
      - {series: 'up{job="spiralwatch",instance="w1"}', values: 0x5}
      - {series: 'up{job="spiralwatch",instance="w2"}', values: 1x5}
      - {series: 'spiralwatch_database_up{instance="w2"}', values: 1x5}
      - {series: 'spiralwatch_missions{status="healthy",instance="w2"}', values: 1x5}
    promql_expr_test:
      - {eval_time: 4m, expr: *firing, exp_samples: []}
      - {eval_time: 5m, expr: *firing, exp_samples: [{labels: '{alertname="SpiralwatchWorkerDown",severity="warning"}', value: 1}]}

  - name: a lost database is one page
    interval: 1m
    input_series:
      - {series: spiralwatch_database_up, values: 0x10}
    promql_expr_test:
      - {eval_time: 1m, expr: *firing, exp_samples: []}
      - {eval_time: 10m, expr: *firing, exp_samples: [{labels: '{alertname="SpiralwatchDatabaseDown",severity="critical"}', value: 1}]}

  - name: scraping only workers that do not export the missions is noticed
    interval: 1m
    input_series:
      - {series: spiralwatch_database_up, values: 1x5}
    promql_expr_test:
      - {eval_time: 4m, expr: *firing, exp_samples: []}
      - {eval_time: 5m, expr: *firing, exp_samples: [{labels: '{alertname="SpiralwatchMissionsUnreported",severity="critical"}', value: 1}]}

  - name: Kafka is down only when no worker has it
    interval: 1m
    input_series:
      - &database {series: spiralwatch_database_up, values: 1x90}
      - &missions {series: 'spiralwatch_missions{status="healthy"}', values: 1x90}
      - {series: 'spiralwatch_kafka_connected{instance="w1"}', values: 0x20}
      - {series: 'spiralwatch_kafka_connected{instance="w2"}', values: 1x9 0x10}
    promql_expr_test:
      - {eval_time: 14m, expr: *firing, exp_samples: []}
      - {eval_time: 15m, expr: *firing, exp_samples: [{labels: '{alertname="SpiralwatchKafkaDown",severity="critical"}', value: 1}]}

  - name: the workers' lags add up
    interval: 1m
    input_series:
      - *database
      - *missions
      - {series: 'spiralwatch_kafka_lag_records{instance="w1"}', values: 600x10}
      - {series: 'spiralwatch_kafka_lag_records{instance="w2"}', values: 600x10}
      - {series: 'spiralwatch_events_total{source="kafka"}', values: 0+1000x10}
    promql_expr_test:
      - {eval_time: 9m, expr: *firing, exp_samples: []}
      - {eval_time: 10m, expr: *firing, exp_samples: [&lagging {labels: '{alertname="SpiralwatchLagging",severity="warning"}', value: 1}]}

  - name: a small lag with no progress is a stuck consumer
    interval: 1m
    input_series:
      - *database
      - *missions
      - {series: spiralwatch_kafka_lag_records, values: 30x10}
      - {series: 'spiralwatch_events_total{source="kafka"}', values: 500x10}
    promql_expr_test:
      - {eval_time: 10m, expr: *firing, exp_samples: [*lagging]}

  - name: a slow producer whose every event is rejected is noticed
    interval: 1m
    input_series:
      - *database
      - *missions
      - {series: 'spiralwatch_events_total{source="kafka"}', values: 0+1000x30}
      - {series: 'spiralwatch_events_rejected_total{source="http"}', values: 0+0.5x30}
    promql_expr_test:
      - {eval_time: 30m, expr: *firing, exp_samples: [{labels: '{alertname="SpiralwatchRejecting",severity="warning"}', value: 1}]}

  - name: a page that waits five minutes, or is refused for good, is undelivered
    interval: 1m
    input_series:
      - {series: 'spiralwatch_notifications_oldest_pending_seconds{receiver="webhook"}', values: 0+60x6 0x60}
      - {series: 'spiralwatch_notifications_total{receiver="slack",outcome="failed"}', values: 0x9 1x50}
    promql_expr_test:
      - {eval_time: 5m, expr: &undelivered 'count by (receiver) (ALERTS{alertname="SpiralwatchPagesUndelivered",alertstate="firing"})', exp_samples: []}
      - {eval_time: 6m, expr: *undelivered, exp_samples: [{labels: '{receiver="webhook"}', value: 1}]}
      - {eval_time: 10m, expr: *undelivered, exp_samples: [{labels: '{receiver="slack"}', value: 1}]}
      - {eval_time: 45m, expr: *undelivered, exp_samples: []}
