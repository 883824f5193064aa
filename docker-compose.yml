x-svmserve: &svmserve
  build: .
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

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
    network_mode: none
    volumes: ["models:/models", ".:/work:ro"]

volumes:
  models:
