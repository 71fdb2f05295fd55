# The service decides the missions' alerts; these rules forward them, and watch the service itself.
# One group, because its rules run in order and the alerts read the two records above them.
groups:
  - name: spiralwatch
    rules:
      # Where links point. It keeps its last value while the service is away.
      - record: url:spiralwatch_info:held
        expr: >
          topk(1, max by (url) (spiralwatch_info))
          or on () max by (url) (url:spiralwatch_info:held)
          or on () label_replace(vector(1), "url", "http://127.0.0.1:8471", "", "")

      # A missing series means "resolved" only while some worker reports on the missions, which
      # spiralwatch_missions shows. Through a restart or a change of worker the last state stands.
      - record: mission:spiralwatch_alert_firing:held
        expr: >
          (
            max by (mission, alert, severity) (spiralwatch_alert_firing == 1)
            unless on (mission) spiralwatch_alert_silenced == 1
          )
          or (mission:spiralwatch_alert_firing:held unless on () spiralwatch_missions)

      # Missions. The severity comes with the series.

      - alert: CorrectionSpiral
        expr: mission:spiralwatch_alert_firing:held{alert="CorrectionSpiral"}
        annotations:
          <<: &mission_links
            # urlquery writes a space as "+", which is a plus sign in a path.
            url: >-
              {{ query "url:spiralwatch_info:held" | first | label "url" }}/missions/{{
              $labels.mission | urlquery | reReplaceAll "[+]" "%20" }}
            runbook_url: >-
              {{ query "url:spiralwatch_info:held" | first | label "url" }}/runbook#{{
              $labels.alert | toLower }}
          summary: &share_summary >-
            {{ $labels.mission }} keeps correcting itself
            {{- with printf "spiralwatch_correction_share_ratio{mission=%q}" $labels.mission | query }}:
            {{ . | first | value | humanizePercentage }} of recent posts{{ end }}
            {{- with printf "spiralwatch_correction_threshold_ratio{mission=%q}" $labels.mission | query }},
            against a threshold of {{ . | first | value | humanizePercentage }}{{ end }}
          description: >-
            {{ with printf "spiralwatch_alert_firing{alert='GateDark',mission=%q}" $labels.mission | query -}}
            Likely cause: a gate has gone dark. Answer it first.
            {{- else -}}
            Read the latest revisions, and give a ruling on the point that they circle.
            {{- end }}

      - alert: CorrectionRateHigh
        expr: mission:spiralwatch_alert_firing:held{alert="CorrectionRateHigh"}
        annotations:
          <<: *mission_links
          summary: *share_summary
          description: Chance may still explain it. See whether the team is waiting for a ruling.

      - alert: GateDark
        expr: mission:spiralwatch_alert_firing:held{alert="GateDark"}
        annotations:
          <<: *mission_links
          summary: >-
            {{ $labels.mission }} is waiting at a gate
            {{- with printf "spiralwatch_gate_oldest_open_seconds{mission=%q}" $labels.mission | query }}:
            the oldest has been open for {{ . | first | value | humanizeDuration }}{{ end }}
          description: Approve it, reject it, or hand it to someone who is there.

      - alert: ReversalSpiral
        expr: mission:spiralwatch_alert_firing:held{alert="ReversalSpiral"}
        annotations:
          <<: *mission_links
          summary: "{{ $labels.mission }}: agents keep undoing each other's writes to memory"
          description: Decide the slot's value, and have every writer read it again.

      - alert: SlotLocked
        expr: mission:spiralwatch_alert_firing:held{alert="SlotLocked"}
        annotations:
          <<: *mission_links
          summary: "{{ $labels.mission }}: the write gate locked a memory slot"
          description: No agent can change the slot until you inspect and unlock it.

      - alert: ConcessionCascade
        expr: mission:spiralwatch_alert_firing:held{alert="ConcessionCascade"}
        annotations:
          <<: *mission_links
          summary: "{{ $labels.mission }}: concessions all run one way"
          description: Check the claim that won against its source.

      - alert: RulingFork
        expr: mission:spiralwatch_alert_firing:held{alert="RulingFork"}
        annotations:
          <<: *mission_links
          summary: "{{ $labels.mission }}: a ruling keeps being reversed"
          description: Name one owner for the question, and have them rule once.

      - alert: RetractionResidue
        expr: mission:spiralwatch_alert_firing:held{alert="RetractionResidue"}
        annotations:
          <<: *mission_links
          summary: "{{ $labels.mission }}: memory still rests on a retracted post"
          description: Tell every role the finding, the error and the dependent rules.

      - alert: MissionStalled
        expr: mission:spiralwatch_alert_firing:held{alert="MissionStalled"}
        annotations:
          <<: *mission_links
          summary: "{{ $labels.mission }} has gone silent"
          description: See whether the agents still run, and what they last waited for.

      - alert: PostsUnread
        expr: mission:spiralwatch_alert_firing:held{alert="PostsUnread"}
        annotations:
          <<: *mission_links
          summary: "{{ $labels.mission }}: many posts are in a language that the classifier cannot read"
          description: A spiral would go unseen. Have the agents declare each post's kind.

      # The monitor. The service serves the runbook, so each description stands without it.

      - alert: SpiralwatchDown
        # Every worker exports this metric, whatever the scrape job is called.
        expr: absent(spiralwatch_database_up)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No spiralwatch worker answers Prometheus
          description: Read the service's log. If it runs, check the reader's token on Prometheus's targets page.
          runbook_url: '{{ query "url:spiralwatch_info:held" | first | label "url" }}/runbook#spiralwatchdown'

      - alert: SpiralwatchWorkerDown
        expr: up{job="spiralwatch"} == 0 and on () spiralwatch_database_up
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The spiralwatch worker {{ $labels.instance }} does not answer
          description: The others carry its missions. Read its log and start it again.
          runbook_url: '{{ query "url:spiralwatch_info:held" | first | label "url" }}/runbook#spiralwatchworkerdown'

      - alert: SpiralwatchDatabaseDown
        expr: min(spiralwatch_database_up) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: spiralwatch cannot reach its database
          description: No event is being stored. Check the database's process and disk.
          runbook_url: '{{ query "url:spiralwatch_info:held" | first | label "url" }}/runbook#spiralwatchdatabasedown'

      - alert: SpiralwatchMissionsUnreported
        expr: absent(spiralwatch_missions) and on () min(spiralwatch_database_up) == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No scraped spiralwatch worker reports on the missions
          description: New alerts cannot reach Prometheus. Check that it scrapes every worker.
          runbook_url: '{{ query "url:spiralwatch_info:held" | first | label "url" }}/runbook#spiralwatchmissionsunreported'

      - alert: SpiralwatchKafkaDown
        expr: max(spiralwatch_kafka_connected) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No spiralwatch worker is connected to Kafka
          description: Missions that report through Kafka are unwatched. Check the brokers and the credentials.
          runbook_url: '{{ query "url:spiralwatch_info:held" | first | label "url" }}/runbook#spiralwatchkafkadown'

      - alert: SpiralwatchLagging
        # A team posts about 28 times an hour, so a stuck consumer would take days to be 1,000 behind.
        expr: >
          sum(spiralwatch_kafka_lag_records) > 1000
          or (
            sum(spiralwatch_kafka_lag_records) > 20
            unless sum(increase(spiralwatch_events_total{source="kafka"}[5m])) > 0
          )
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: spiralwatch is {{ $value | humanize }} records behind Kafka
          description: Alerts come late. If the lag is not falling, read the log or add a worker.
          runbook_url: '{{ query "url:spiralwatch_info:held" | first | label "url" }}/runbook#spiralwatchlagging'

      - alert: SpiralwatchRejecting
        # A stray bad event costs only itself; a broken producer bends every figure.
        expr: >
          sum by (source) (increase(spiralwatch_events_rejected_total[1h])) >= 5
          unless
          sum by (source) (increase(spiralwatch_events_rejected_total[1h]))
            < 0.05 * sum by (source) (increase(spiralwatch_events_total[1h]))
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: spiralwatch is rejecting events from {{ $labels.source }}
          description: Find the cause in the HTTP answers or the dead letters, and fix the producer.
          runbook_url: '{{ query "url:spiralwatch_info:held" | first | label "url" }}/runbook#spiralwatchrejecting'

      - alert: SpiralwatchPagesUndelivered
        expr: >
          max by (receiver) (spiralwatch_notifications_oldest_pending_seconds) > 300
          or sum by (receiver) (increase(spiralwatch_notifications_total{outcome="failed"}[30m])) > 0
        labels: {severity: critical}
        annotations:
          summary: spiralwatch cannot deliver to {{ $labels.receiver }}
          description: Someone has not been paged. Look at the fleet page, then run spiralwatch notify --test.
          url: '{{ query "url:spiralwatch_info:held" | first | label "url" }}/'
          runbook_url: '{{ query "url:spiralwatch_info:held" | first | label "url" }}/runbook#spiralwatchpagesundelivered'

      - alert: Watchdog
        expr: vector(1)
        labels: {severity: none}
        annotations:
          summary: Prometheus and Alertmanager are working
          description: This always fires. Send it to a service that pages when it stops.
          runbook_url: '{{ query "url:spiralwatch_info:held" | first | label "url" }}/runbook#watchdog'
