# ORRERY_TOKEN=$(openssl rand -hex 32) docker compose --file cluster.yaml up --detach
# Three nodes and three members of etcd. On one host they share a volume for their blobs.
name: orrery-cluster

x-etcd: &etcd
  image: rancher/mirrored-coreos-etcd:v3.5.12
  restart: unless-stopped
  entrypoint: [etcd, --data-dir=/data, --listen-client-urls=http://0.0.0.0:2379, --listen-peer-urls=http://0.0.0.0:2380,
    "--initial-cluster=1=http://etcd1:2380,2=http://etcd2:2380,3=http://etcd3:2380"]
  networks: [store] # It asks for no certificate, so only the nodes may reach it.

x-settings: &settings
  ORRERY_TOKEN: ${ORRERY_TOKEN:?set it to a secret, which clients must then give}
  ORRERY_ETCD: etcd1:2379,etcd2:2379,etcd3:2379
  ORRERY_BLOBS: /var/lib/orrery
  ORRERY_HTTP_LISTEN: 0.0.0.0:7412
  ORRERY_METRICS_LISTEN: 0.0.0.0:9411
  ORRERY_LOG_FORMAT: json

x-node: &node
  build: ../..
  image: orrery
  restart: unless-stopped
  depends_on: [etcd1, etcd2, etcd3]
  networks: [default, store]
  volumes:
    - blobs:/var/lib/orrery
  mem_limit: 2g # The server allows itself half.
  stop_grace_period: 60s # For the handover and the drain.
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  etcd1:
    <<: *etcd
    command: [--name=1, --advertise-client-urls=http://etcd1:2379, --initial-advertise-peer-urls=http://etcd1:2380]
    volumes:
      - etcd1:/data
  etcd2:
    <<: *etcd
    command: [--name=2, --advertise-client-urls=http://etcd2:2379, --initial-advertise-peer-urls=http://etcd2:2380]
    volumes:
      - etcd2:/data
  etcd3:
    <<: *etcd
    command: [--name=3, --advertise-client-urls=http://etcd3:2379, --initial-advertise-peer-urls=http://etcd3:2380]
    volumes:
      - etcd3:/data

  # Set up TLS before you open their ports to others.
  a:
    <<: *node
    environment: {<<: *settings, ORRERY_NODE: a, ORRERY_ADVERTISE: "a:7411"}
    ports: ["127.0.0.1:7411:7411", "127.0.0.1:7412:7412"]
  b:
    <<: *node
    environment: {<<: *settings, ORRERY_NODE: b, ORRERY_ADVERTISE: "b:7411"}
    ports: ["127.0.0.1:7421:7411", "127.0.0.1:7422:7412"]
  c:
    <<: *node
    environment: {<<: *settings, ORRERY_NODE: c, ORRERY_ADVERTISE: "c:7411"}
    ports: ["127.0.0.1:7431:7411", "127.0.0.1:7432:7412"]

  prometheus:
    image: prom/prometheus:v2.53.0
    restart: unless-stopped
    command: [--config.file=/etc/prometheus/cluster.yml, --storage.tsdb.path=/prometheus]
    ports:
      - 127.0.0.1:9090:9090
    volumes:
      - ../prometheus:/etc/prometheus:ro
      - metrics:/prometheus

networks:
  store: {internal: true}

volumes:
  blobs:
  etcd1:
  etcd2:
  etcd3:
  metrics:
