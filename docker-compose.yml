# See docs/install.md. The passwords come from .env, and the site file from site/site.toml.
name: spiderops

x-service: &service
  restart: unless-stopped
  logging:
    driver: json-file
    options: {max-size: 20m, max-file: "3"}

x-environment: &environment
  DATABASE_URL: postgresql://spiderops@timescaledb:5432/spiderops
  PGPASSWORD: ${POSTGRES_PASSWORD:?put it in .env}
  REDIS_URL: redis://:${REDIS_PASSWORD:?put it in .env}@redis:6379/0
  SPIDEROPS_ALLOWED_HOSTS: ${SPIDEROPS_HOST:?put it in .env}
  SPIDEROPS_HTTPS: ${SPIDEROPS_HTTPS:-1}

x-spiderops: &spiderops
  <<: *service
  build: .
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  environment: *environment
  volumes:
    - state:/var/lib/spiderops
    - {type: bind, source: ./site, target: /etc/spiderops, read_only: true, bind: {create_host_path: false}}
  depends_on:
    prepare: {condition: service_completed_successfully}
    redis: {condition: service_healthy}

x-timing: &timing
  interval: 30s
  timeout: 10s
  start_period: 60s

services:
  timescaledb:
    <<: *service
    image: timescale/timescaledb:2.29.2-pg17
    command: [postgres, -c, max_locks_per_transaction=512, -c, max_connections=100, -c, jit=off]
    shm_size: 1gb
    stop_grace_period: 90s
    environment:
      POSTGRES_USER: spiderops
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?put it in .env}
      TIMESCALEDB_TELEMETRY: "off"
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      <<: *timing
      # By TCP, which the temporary server of the first start does not answer.
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, spiderops]
      interval: 5s

  redis:
    <<: *service
    image: redis:7.4.7-alpine
    # It carries only Celery's ticks, so it keeps nothing.
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?put it in .env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?put it in .env}
    healthcheck:
      <<: *timing
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 5s

  prepare:
    <<: *spiderops
    restart: "no"
    command: [sh, -c, 'spiderops prepare && spiderops grafana --console-url "$$CONSOLE_URL"']
    environment:
      <<: *environment
      CONSOLE_URL: ${SPIDEROPS_CONSOLE_URL:-https://${SPIDEROPS_HOST}}
      SPIDEROPS_GRAFANA_PASSWORD: ${GRAFANA_READER_PASSWORD:?put it in .env}
    depends_on:
      timescaledb: {condition: service_healthy}

  web:
    <<: *spiderops
    command: [spiderops, serve, web, --config, /etc/spiderops/site.toml, --listen, 0.0.0.0]
    ports: ["${SPIDEROPS_LISTEN:-127.0.0.1}:8000:8000"]
    healthcheck:
      <<: *timing
      test: [CMD, python, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:8000/healthz')"]

  worker:
    <<: *spiderops
    command: [spiderops, serve, worker, --config, /etc/spiderops/site.toml]
    healthcheck: &worker-heartbeat
      <<: *timing
      test: [CMD, spiderops, healthy, worker]

  beat:
    <<: *spiderops
    command: [spiderops, serve, beat, --config, /etc/spiderops/site.toml]
    # The worker's heartbeat is a task that beat sends.
    healthcheck: *worker-heartbeat

  poller:
    <<: *spiderops
    command: [spiderops, serve, poller, --config, /etc/spiderops/site.toml]
    healthcheck:
      <<: *timing
      test: [CMD, spiderops, healthy, poller]

  receiver:
    <<: *spiderops
    command: [spiderops, serve, receiver, --config, /etc/spiderops/site.toml, --syslog-port, "5514"]
    ports: ["5514:5514/tcp", "5514:5514/udp"]
    healthcheck:
      <<: *timing
      test: [CMD, spiderops, healthy, receiver]

  grafana:
    <<: *service
    image: grafana/grafana:12.3.1
    ports: ["${SPIDEROPS_LISTEN:-127.0.0.1}:3000:3000"]
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_ADMIN_PASSWORD:?put it in .env}
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
      SPIDEROPS_GRAFANA_ADDRESS: timescaledb:5432
      SPIDEROPS_GRAFANA_DATABASE: spiderops
      SPIDEROPS_GRAFANA_USER: spiderops_grafana
      SPIDEROPS_GRAFANA_PASSWORD: ${GRAFANA_READER_PASSWORD:?put it in .env}
      SPIDEROPS_GRAFANA_SSLMODE: disable
    volumes:
      - grafana:/var/lib/grafana
      - ./dashboards/provisioning/datasources:/etc/grafana/provisioning/datasources:ro
      - ./dashboards/provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ./dashboards/json:/etc/grafana/spiderops:ro
    depends_on:
      prepare: {condition: service_completed_successfully}
    healthcheck:
      <<: *timing
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:3000/api/health"]

volumes:
  database:
  grafana:
  state:
