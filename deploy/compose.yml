# `make up` writes deploy/.env with fresh secrets and starts all of this. See docs/deployment.md.
name: spiralwatch

x-health: &health
  interval: 10s
  timeout: 10s
  retries: 6
  start_period: 60s

x-service: &service
  restart: unless-stopped
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: local # rotates; the default does not

x-spiralwatch: &spiralwatch
  <<: *service
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  cap_drop: [ALL]
  init: true

services:
  spiralwatch:
    <<: *spiralwatch
    env_file: .env # so that any SPIRALWATCH_ setting, such as a pager's, can go there
    environment:
      SPIRALWATCH_DATABASE: postgresql+psycopg://spiralwatch@postgres:5432/spiralwatch
      PGPASSWORD: ${POSTGRES_PASSWORD:?run make up, which writes deploy/.env}
      SPIRALWATCH_KAFKA: kafka:19092
      SPIRALWATCH_TOKEN: ${SPIRALWATCH_TOKEN:?}
      SPIRALWATCH_AGENT_TOKEN: ${SPIRALWATCH_AGENT_TOKEN:?}
      SPIRALWATCH_READER_TOKEN: ${SPIRALWATCH_READER_TOKEN:?}
      SPIRALWATCH_PUBLIC_URL: ${SPIRALWATCH_PUBLIC_URL:-http://127.0.0.1:8471}
      GRAFANA_PASSWORD: "" # in .env too, and none of this container's business
    ports: ["127.0.0.1:8471:8471"]
    volumes: ["spiralwatch:/data"]
    depends_on:
      postgres: {condition: service_healthy}
      kafka: {condition: service_healthy}

  demo:
    <<: *spiralwatch
    profiles: [demo]
    restart: "no"
    command: [demo, --to, "kafka://kafka:19092/${SPIRALWATCH_TOPIC:-spiralwatch.events}"]
    healthcheck: {disable: true}
    depends_on:
      spiralwatch: {condition: service_healthy}

  kafka:
    <<: *service
    image: apache/kafka:4.1.1
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:19093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_LISTENERS: INSIDE://:19092,HOST://:9092,CONTROLLER://localhost:19093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_NUM_PARTITIONS: 6
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      <<: *health
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "kafka:19092"]
      interval: 30s # each check starts a JVM
      timeout: 20s

  postgres:
    <<: *service
    image: postgres:17.6-bookworm
    environment:
      POSTGRES_USER: spiralwatch
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      <<: *health
      # Over TCP, because the first start runs a temporary server on the socket alone.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=spiralwatch]

  prometheus:
    <<: *service
    image: prom/prometheus:v3.5.0
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --web.external-url=http://127.0.0.1:9090
    ports: ["127.0.0.1:9090:9090"]
    volumes: ["./prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]
    secrets: [reader_token]
    healthcheck:
      <<: *health
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:9090/-/ready"]

  alertmanager:
    <<: *service
    image: prom/alertmanager:v0.28.1
    command:
      - --config.file=/etc/alertmanager/alertmanager.yml
      - --storage.path=/alertmanager
      - --web.external-url=http://127.0.0.1:9093
      - --cluster.listen-address=
    ports: ["127.0.0.1:9093:9093"]
    volumes: ["./prometheus:/etc/alertmanager:ro", "alertmanager:/alertmanager"]
    healthcheck:
      <<: *health
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:9093/-/ready"]

  grafana:
    <<: *service
    image: grafana/grafana:11.6.5
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/fleet.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ../grafana/provisioning:/etc/grafana/provisioning:ro
      - ../grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana
    healthcheck:
      <<: *health
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:3000/api/health"]

secrets:
  reader_token:
    environment: SPIRALWATCH_READER_TOKEN

volumes:
  spiralwatch:
  kafka:
  postgres:
  prometheus:
  alertmanager:
  grafana:
