global:
  scrape_interval: 10s
  evaluation_interval: 10s

rule_files:
  - rules.yml

alerting:
  alertmanagers:
    - static_configs:
        - targets: ["alertmanager:9093"]

scrape_configs:
  - job_name: spiralwatch
    authorization:
      credentials_file: /run/secrets/reader_token
    static_configs:
      # List every worker: any one of them may be the one that exports the missions.
      - targets: ["spiralwatch:8471"]
