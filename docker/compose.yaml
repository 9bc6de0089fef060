# A Ray head, workers, MLflow and PostgreSQL. docs/how-to/cluster.md has the steps.
name: fer-bench

x-image: &image
  image: fer-bench
  init: true
  restart: unless-stopped

x-ray: &ray
  RAY_AUTH_MODE: token
  RAY_AUTH_TOKEN: ${RAY_AUTH_TOKEN:?set it to a long random secret}

services:
  head:
    <<: *image
    build: {context: .., dockerfile: docker/Dockerfile}
    # The driver runs here, so the head takes no jobs.
    command: [sh, -c, 'exec start-ray.sh head "$$(hostname -i)" --num-cpus 0 --dashboard-host 0.0.0.0']
    environment:
      <<: *ray
      RAY_ADDRESS: auto
      MLFLOW_TRACKING_URI: http://mlflow:5000
    shm_size: 4gb
    ports: ["127.0.0.1:8265:8265"]
    volumes:
      - ${FER_BENCH_DATA:?set it to the folder that holds your data sets}:/data:ro
      - results:/results
      - cache:/home/bench/.cache
    healthcheck:
      test: [CMD, ray, health-check, --address, "127.0.0.1:6379"]
      interval: 15s
      timeout: 15s
      start_period: 60s

  worker:
    <<: *image
    pull_policy: never
    command: [sh, -c, 'exec start-ray.sh worker "$$(hostname -i)" head:6379 --num-cpus "$$WORKER_CPUS"']
    environment:
      <<: *ray
      WORKER_CPUS: ${WORKER_CPUS:-1}
    shm_size: 4gb
    deploy: {replicas: 2}
    depends_on: {head: {condition: service_healthy}}
    healthcheck:
      test: [CMD, sh, -c, "grep -qsx raylet /proc/[0-9]*/comm"]
      interval: 15s
      start_period: 60s

  mlflow:
    <<: *image
    pull_policy: never
    command:
      - mlflow
      - server
      - --host=0.0.0.0
      - --port=5000
      - --workers=1
      - --allowed-hosts=mlflow:5000,localhost:5000,127.0.0.1:5000
      - --backend-store-uri=postgresql+psycopg2://mlflow@postgres/mlflow
      - --artifacts-destination=/artifacts
    environment:
      PGPASSWORD: ${POSTGRES_PASSWORD:?set it to a long random secret}
      MLFLOW_SERVER_ENABLE_JOB_EXECUTION: "false"
    ports: ["127.0.0.1:5000:5000"]
    volumes: [artifacts:/artifacts]
    depends_on: {postgres: {condition: service_healthy}}
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:5000/health')"]
      interval: 15s
      start_period: 60s

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: mlflow
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it to a long random secret}
    volumes: [database:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, mlflow]
      interval: 5s
      start_period: 30s

volumes: {results: {}, cache: {}, artifacts: {}, database: {}}
