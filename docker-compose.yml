x-svmserve: &svmserve
  build: {context: ., args: {EXTRAS: "[dask,s3]"}}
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

# These credentials guard nothing: the S3 server publishes no port, and its network has no way out.
x-s3-credentials: &s3-credentials
  AWS_ACCESS_KEY_ID: svmserve
  AWS_SECRET_ACCESS_KEY: svmserve

x-fleet-environment: &fleet-environment
  <<: *s3-credentials
  AWS_ENDPOINT_URL: http://s3:8333
  AWS_DEFAULT_REGION: us-east-1
  SVMSERVE_STORE: s3://fleet/models

x-fleet: &fleet
  <<: *svmserve
  profiles: [fleet]
  environment: *fleet-environment
  networks: [storage]
  depends_on: {bucket: {condition: service_completed_successfully}}

x-replica: &replica
  <<: *fleet
  networks: [default, storage]
  stop_grace_period: 30s  # to finish its requests and write its log
  environment:
    <<: *fleet-environment
    SVMSERVE_LOG_TO: s3://fleet/log
    SVMSERVE_WORKERS: "1"
    SVMSERVE_NO_AUTH: "true"  # safe only while the ports are on 127.0.0.1
    SVMSERVE_API_KEY: ${SVMSERVE_API_KEY:-}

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

  # docker compose up -d replica-1 replica-2
  replica-1:
    <<: *replica
    ports: ["127.0.0.1:3001:3000"]

  replica-2:
    <<: *replica
    ports: ["127.0.0.1:3002:3000"]

  # docker compose run --rm fleet train churn.csv --target Churn
  fleet:
    <<: *fleet
    command: [list]
    volumes: [".:/work:ro"]

  s3:
    image: chrislusf/seaweedfs:4.18
    profiles: [fleet]
    command: [server, -s3, -dir=/data, -volume.max=0, -master.volumeSizeLimitMB=256]
    environment: *s3-credentials
    networks: [storage]
    volumes: ["s3:/data"]

  # svmserve never creates a bucket. The retries wait for the S3 server to start.
  bucket:
    <<: *fleet
    depends_on: [s3]
    environment: {<<: *fleet-environment, AWS_MAX_ATTEMPTS: "10"}
    healthcheck: {disable: true}
    entrypoint: [python, -c]
    command:
      - |
        import botocore.session
        s3 = botocore.session.get_session().create_client("s3")
        if not s3.list_buckets()["Buckets"]:
            s3.create_bucket(Bucket="fleet")

networks:
  cluster: {internal: true}
  storage: {internal: true}

volumes:
  models:
  s3:
