templates:
  - notifications.tmpl

route:
  receiver: ticket
  group_by: [alertname, mission]
  group_wait: 1m # time for the alert that inhibits a warning to arrive
  group_interval: 5m
  repeat_interval: 24h
  routes:
    - matchers: ['alertname="Watchdog"']
      receiver: watchdog
      group_wait: 0s
      group_interval: 1m
      repeat_interval: 1m
    - matchers: ['severity="critical"']
      receiver: page
      group_wait: 0s # the service has already ruled out chance
      group_interval: 30s
      repeat_interval: 4h

inhibit_rules:
  - source_matchers: ['alertname="CorrectionSpiral"']
    target_matchers: ['alertname="CorrectionRateHigh"']
    equal: [mission]
  - source_matchers: ['alertname=~"SpiralwatchDatabaseDown|SpiralwatchKafkaDown"']
    target_matchers: ['alertname="SpiralwatchLagging"']

# These notify nobody until you give them an integration: see docs/deployment.md.
receivers:
  - name: page # wakes someone
  - name: ticket # waits for the morning
  - name: watchdog # a dead man's switch
