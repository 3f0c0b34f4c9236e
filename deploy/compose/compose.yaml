# ORRERY_TOKEN=$(openssl rand -hex 32) docker compose up --detach
name: orrery

services:
  orreryd:
    build: ../..
    image: orrery
    restart: unless-stopped
    environment:
      ORRERY_TOKEN: ${ORRERY_TOKEN:?set it to a secret, which clients must then give}
      ORRERY_HTTP_LISTEN: 0.0.0.0:7412
      ORRERY_HTTP_ORIGIN: http://orreryd:7412 # Its name among the other services.
      ORRERY_METRICS_LISTEN: 0.0.0.0:9411
      ORRERY_LOG_FORMAT: json
    ports:
      - 127.0.0.1:7411:7411 # Set up TLS before you open it to others.
      - 127.0.0.1:7412:7412 # The explorer.
    volumes:
      - worlds:/var/lib/orrery
    mem_limit: 2g # The server allows itself half.
    stop_grace_period: 60s # For the drain and the last checkpoints.
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

  prometheus:
    image: prom/prometheus:v2.53.0
    restart: unless-stopped
    ports:
      - 127.0.0.1:9090:9090
    volumes:
      - ../prometheus:/etc/prometheus:ro
      - metrics:/prometheus

volumes:
  worlds:
  metrics:
