x-svmserve: &svmserve
  build: {context: ., args: {EXTRAS: "[dask]"}}
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-dask: &dask
  <<: *svmserve
  profiles: [dask]
  entrypoint: [dask]
  healthcheck: {disable: true}
  networks: [cluster]

services:
  svmserve:
    <<: *svmserve
    command: [demo, --store, /models]
    ports: ["127.0.0.1:3000:3000"]
    environment:
      # Safe only beside the 127.0.0.1 above. A key, if you set one, wins over it.
      SVMSERVE_NO_AUTH: "true"
      SVMSERVE_API_KEY: ${SVMSERVE_API_KEY:-}
    volumes: ["models:/models"]

  # docker compose run --rm cli train churn.csv --target Churn
  cli:
    <<: *svmserve
    profiles: [cli]
    networks: [cluster]
    volumes: ["models:/models", ".:/work:ro"]

  # MODEL=churn INPUT=rows.csv OUTPUT=scores.csv docker compose run --rm batch
  batch:
    <<: *svmserve
    profiles: [batch]
    user: "${BATCH_USER:-1000:1000}"
    command: [score, "${MODEL:-subscribers}", "${INPUT:-input.csv}", -o, "${OUTPUT:-scores.csv}"]
    volumes: ["models:/models:ro", ".:/work"]
    networks: [cluster]

  # Dask runs whatever reaches it, so it publishes no port and its network has no way out.
  scheduler:
    <<: *dask
    command: [scheduler, --no-dashboard]

  worker:
    <<: *dask
    command: [worker, "tcp://scheduler:8786", --no-dashboard]
    depends_on: [scheduler]
    deploy: {replicas: 2}

networks:
  cluster: {internal: true}

volumes:
  models:
