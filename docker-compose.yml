# Crewdock on one Docker host. Settings go in a .env beside this file: see docs/deployment.md.
name: crewdock

x-logging: &logging
  driver: json-file
  options: {max-size: 20m, max-file: "5"}

x-crewdock: &crewdock
  image: &image ${CREWDOCK_IMAGE:-crewdock:local}
  pull_policy: never
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: *logging

x-service: &service
  <<: *crewdock
  restart: unless-stopped
  stop_grace_period: 30s
  depends_on:
    migrate: {condition: service_completed_successfully}
    nats: {condition: service_healthy}
  healthcheck:
    test: [CMD, python3, -IS, /opt/crewdock/compose/probe.py]
    interval: 5s
    timeout: 10s
    retries: 6
    start_period: 5m

x-environment: &environment
  CREWDOCK_ENV_FILE: /run/secrets/env
  CREWDOCK_LOG_LEVEL:
  OTEL_EXPORTER_OTLP_ENDPOINT:

# The Docker engine resolves a sandbox's mounts on the host, so the path must be the same in here.
x-files: &files
  type: bind
  source: &files-path ${CREWDOCK_HOST_DIR:-/var/lib/crewdock}
  target: *files-path
  bind: {create_host_path: true}

services:
  # Makes the secrets on the first start, and gives each service its own in a volume of its own.
  setup:
    <<: *crewdock
    build:
      context: .
      args: [NODE_IMAGE, PYTHON_IMAGE]
    entrypoint: [python3, /opt/crewdock/compose/hand_out_secrets.py]
    user: "0:0"
    cap_add: [CHOWN]
    network_mode: none
    environment:
      CREWDOCK_DATA_DIR: *files-path
    volumes:
      - *files
      - secrets-setup:/secrets/setup
      - secrets-postgres:/secrets/postgres
      - secrets-nats:/secrets/nats
      - secrets-migrate:/secrets/migrate
      - secrets-api:/secrets/api
      - secrets-engine:/secrets/engine
      - secrets-broker:/secrets/broker
      - secrets-outbox-relay:/secrets/outbox-relay
      - secrets-grafana:/secrets/grafana

  postgres:
    image: ${POSTGRES_IMAGE:-postgres:15}
    entrypoint: [sh, -c]
    command:
      - POSTGRES_PASSWORD=$$(cat /run/secrets/password) exec docker-entrypoint.sh postgres -c max_connections=200
    environment: {POSTGRES_USER: crewdock}
    restart: unless-stopped
    logging: *logging
    networks: [database]
    volumes: [postgres:/var/lib/postgresql/data, secrets-postgres:/run/secrets:ro]
    depends_on: &after-setup
      setup: {condition: service_completed_successfully}
    healthcheck:
      # Over TCP: while it sets up a new database, Postgres answers on its socket only.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, crewdock]
      interval: 3s
      start_period: 5m

  nats:
    image: ${NATS_IMAGE:-nats:2.11-alpine}
    command: [--config, /run/secrets/nats.conf, --http_port, "8222"]
    restart: unless-stopped
    read_only: true
    cap_drop: [ALL]
    logging: *logging
    networks: [bus]
    volumes: [nats:/data, secrets-nats:/run/secrets:ro]
    depends_on: *after-setup
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8222/healthz"]
      interval: 3s
      start_period: 1m

  migrate:
    <<: *crewdock
    entrypoint: [sh, -c]
    command: [crewdock migrate && python3 /opt/crewdock/compose/grant_roles.py]
    environment: *environment
    networks: [database]
    volumes: [secrets-migrate:/run/secrets:ro]
    depends_on: &after-postgres
      postgres: {condition: service_healthy}

  api:
    <<: *service
    command: [serve, api]
    environment:
      <<: *environment
      CREWDOCK_URL: http://127.0.0.1:8700 # for `docker compose exec api crewdock ...`
      CREWDOCK_FORGE_WEBHOOK_SECRET:
      CREWDOCK_PUBLIC_URL:
      CREWDOCK_OIDC_ISSUER:
      CREWDOCK_OIDC_CLIENT_ID:
      CREWDOCK_OIDC_CLIENT_SECRET:
      CREWDOCK_OIDC_ROLES:
      CREWDOCK_OIDC_GROUPS_CLAIM:
      CREWDOCK_RATE_PER_SECOND:
    # Each replica takes a port of the range.
    ports: ["127.0.0.1:${CREWDOCK_PORTS:-8700-8709}:8700"]
    networks: [bus, database, front] # Notices leave through front.
    volumes: [secrets-api:/run/secrets:ro]

  engine:
    <<: *service
    command: [serve, engine]
    environment:
      <<: *environment
      CREWDOCK_MODEL:
      CREWDOCK_MODEL_BASE_URL:
      CREWDOCK_MODEL_FALLBACK:
      CREWDOCK_MODEL_PRICES:
      CREWDOCK_SWEEP_SECONDS:
      ANTHROPIC_API_KEY:
      AWS_BEARER_TOKEN_BEDROCK:
      AWS_REGION:
      AZURE_OPENAI_API_KEY:
      AZURE_OPENAI_ENDPOINT:
      GEMINI_API_KEY:
      GOOGLE_API_KEY:
      OLLAMA_API_KEY:
      OPENAI_API_KEY:
      OPENROUTER_API_KEY:
    networks: [bus, outside]
    volumes: [secrets-engine:/run/secrets:ro]

  broker:
    <<: *service
    command: [serve, broker]
    group_add: ["${CREWDOCK_DOCKER_GID:?set it in .env to the group of the Docker socket, which stat -c %g /var/run/docker.sock prints}"]
    environment:
      <<: *environment
      CREWDOCK_DATA_DIR: *files-path
      CREWDOCK_FORGE_URL:
      CREWDOCK_FORGE_TOKEN:
      CREWDOCK_FORGE_APP_ID:
      CREWDOCK_FORGE_APP_KEY:
    networks: [bus, outside]
    volumes:
      - *files
      - ${CREWDOCK_DOCKER_SOCKET:-/var/run/docker.sock}:/var/run/docker.sock
      - secrets-broker:/run/secrets:ro

  outbox-relay:
    <<: *service
    command: [serve, outbox-relay]
    environment: *environment
    networks: [bus, database]
    volumes: [secrets-outbox-relay:/run/secrets:ro]

  # For `docker compose run --rm -T admin backup -`, and `restore -`.
  admin:
    <<: *crewdock
    profiles: [admin]
    logging: {driver: none} # Its output is the backup.
    environment:
      <<: *environment
      CREWDOCK_DATA_DIR: *files-path
      TMPDIR: *files-path
    networks: [database]
    volumes: [*files, secrets-migrate:/run/secrets:ro]
    depends_on: *after-postgres

  prometheus:
    image: ${PROMETHEUS_IMAGE:-prom/prometheus:v3.5.0}
    profiles: [monitoring]
    command: [--config.file=/etc/crewdock/prometheus.yml, --storage.tsdb.path=/prometheus]
    restart: unless-stopped
    logging: *logging
    networks: [bus, monitoring]
    volumes: [./deploy/observability:/etc/crewdock:ro, prometheus:/prometheus]

  grafana:
    image: ${GRAFANA_IMAGE:-grafana/grafana:12.1.0}
    profiles: [monitoring]
    environment:
      GF_SECURITY_ADMIN_PASSWORD__FILE: /run/secrets/password
      GF_PATHS_PROVISIONING: /etc/crewdock/grafana
      GF_ANALYTICS_REPORTING_ENABLED: "false"
    restart: unless-stopped
    logging: *logging
    ports: ["127.0.0.1:${GRAFANA_PORT:-3000}:3000"]
    networks: [monitoring]
    volumes:
      - ./deploy/observability:/etc/crewdock:ro
      - grafana:/var/lib/grafana
      - secrets-grafana:/run/secrets:ro
    depends_on: *after-setup

networks:
  bus: {internal: true}
  database: {internal: true}
  front:
  outside:
  monitoring:

volumes:
  postgres:
  nats:
  prometheus:
  grafana:
  secrets-setup:
  secrets-postgres:
  secrets-nats:
  secrets-migrate:
  secrets-api:
  secrets-engine:
  secrets-broker:
  secrets-outbox-relay:
  secrets-grafana:
