# make secrets && docker compose up --build --detach. See docs/cluster.md.
name: motionmill

x-environment: &environment
  AIRFLOW_HOME: /opt/airflow
  AIRFLOW__CORE__DAGS_FOLDER: /opt/motionmill/dags
  AIRFLOW__CORE__EXECUTOR: CeleryExecutor
  AIRFLOW__CORE__PARALLELISM: "1024"
  AIRFLOW__CORE__EXECUTION_API_SERVER_URL: http://api-server:8080/execution/
  AIRFLOW__CORE__FERNET_KEY: ${FERNET_KEY:?run make secrets}
  AIRFLOW__API__SECRET_KEY: ${API_SECRET:?run make secrets}
  AIRFLOW__API_AUTH__JWT_SECRET: ${JWT_SECRET:?run make secrets}
  AIRFLOW__DATABASE__SQL_ALCHEMY_CONN: postgresql+psycopg2://airflow:${POSTGRES_PASSWORD:?run make secrets}@postgres:5432/airflow
  AIRFLOW__CELERY__BROKER_URL: redis://:${REDIS_PASSWORD:?run make secrets}@redis:6379/0
  AIRFLOW__CELERY_BROKER_TRANSPORT_OPTIONS__VISIBILITY_TIMEOUT: "604800" # above the longest task
  AIRFLOW__LOGGING__BASE_LOG_FOLDER: /opt/airflow/logs
  MOTIONMILL_SCHEDULE: ${CLUSTER_SCHEDULE:-@hourly}

x-airflow: &airflow
  image: motionmill
  pull_policy: never
  init: true
  restart: unless-stopped
  env_file: motionmill/cluster/airflow.env
  environment: *environment
  volumes: [logs:/opt/airflow/logs]
  depends_on:
    set-up: { condition: service_completed_successfully }

# Only workers see the footage, the store and their credentials.
x-worker: &worker
  <<: *airflow
  environment:
    <<: *environment
    MOTIONMILL_VIDEOS: ${CLUSTER_VIDEOS:-/inputs/videos}
    MOTIONMILL_STORE: ${CLUSTER_STORE:-/store}
    MOTIONMILL_LABELS: ${CLUSTER_LABELS:-}
    MOTIONMILL_CONFIG: ${CLUSTER_CONFIG:-}
    MOTIONMILL_WEIGHTS: /opt/weights
    AWS_ENDPOINT_URL:
    AWS_ACCESS_KEY_ID:
    AWS_SECRET_ACCESS_KEY:
    AWS_SESSION_TOKEN:
    AWS_DEFAULT_REGION:
  volumes:
    - logs:/opt/airflow/logs
    - weights:/opt/weights
    - type: bind
      source: ${CLUSTER_INPUTS_FOLDER:-./cluster/inputs}
      target: /inputs
      read_only: true
      bind: { create_host_path: false }
    - type: bind
      source: ${CLUSTER_STORE_FOLDER:-./cluster/store}
      target: /store
      bind: { create_host_path: false }
  depends_on:
    api-server: { condition: service_healthy }
  command: airflow celery worker --queues gpu --concurrency 1 --skip-serve-logs

services:
  postgres:
    image: postgres:18
    user: postgres
    restart: unless-stopped
    environment:
      POSTGRES_USER: airflow
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run make secrets}
    volumes: [database:/var/lib/postgresql]
    healthcheck:
      test: pg_isready --host 127.0.0.1 --username airflow
      interval: 5s
      retries: 24

  redis:
    image: redis:8
    user: redis
    restart: unless-stopped
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?run make secrets}
    command: [sh, -c, 'echo "requirepass $$REDISCLI_AUTH" > /tmp/redis.conf && exec redis-server /tmp/redis.conf']
    healthcheck:
      test: redis-cli ping | grep PONG
      interval: 5s
      retries: 24

  set-up:
    <<: *airflow
    build:
      context: .
      args:
        BUILD: ${CLUSTER_BUILD:-cpu}
        USER_ID: ${USER_ID:-1000}
    pull_policy: build
    restart: "no"
    depends_on:
      postgres: { condition: service_healthy }
      redis: { condition: service_healthy }
    command:
      - sh
      - -ec
      - |
        airflow db migrate
        airflow pools set motionmill_cpu ${CLUSTER_CPU_WORKERS:-1} "Queue cpu"
        airflow pools set motionmill_gpu 1 "Queue gpu"

  api-server:
    <<: *airflow
    environment:
      <<: *environment
      AIRFLOW__API__HOST: 0.0.0.0
      AIRFLOW__API__PORT: "8080"
      AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_PASSWORDS_FILE: /opt/airflow/passwords.json
      ADMIN_PASSWORD: ${ADMIN_PASSWORD:?run make secrets}
    # Airflow would write a password of its own making to its log.
    command:
      - sh
      - -ec
      - |
        (umask 077; printf '{"admin": "%s"}' "$$ADMIN_PASSWORD" > /opt/airflow/passwords.json)
        exec airflow api-server
    ports: ["127.0.0.1:${CLUSTER_PORT:-8080}:8080"]
    healthcheck:
      test: python -c "import urllib.request as r; r.urlopen('http://127.0.0.1:8080/api/v2/version')"
      interval: 10s
      retries: 30

  scheduler:
    <<: *airflow
    command: airflow scheduler --skip-serve-logs

  dag-processor:
    <<: *airflow
    command: airflow dag-processor

  # One slot, since a shard uses every core that it sees.
  cpu-worker:
    <<: *worker
    command: airflow celery worker --queues cpu --concurrency 1 --skip-serve-logs
    deploy:
      replicas: ${CLUSTER_CPU_WORKERS:-1}

  # Serves the gpu queue on the CPU, for a machine without one.
  gpu-stand-in:
    <<: *worker
    deploy:
      replicas: ${CLUSTER_GPU_STAND_INS:-1}

  gpu-worker:
    <<: *worker
    profiles: [gpu]
    deploy:
      resources:
        reservations:
          devices: [{ driver: nvidia, count: 1, capabilities: [gpu] }]

volumes:
  database:
  logs:
  weights:
