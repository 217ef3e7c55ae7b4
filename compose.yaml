# Three nodes, each a broker and a controller. Not run: the project's machines have no container engine.
#
# Clients on the host use localhost:19092,localhost:29092,localhost:39092, and other containers klamm-1:9092.
# Nothing asks for a login, so the ports are published on the loopback address only.

x-node: &node
  build: .
  restart: unless-stopped
  # A node takes up to 30 s to hand its leaderships over.
  stop_grace_period: 45s

x-settings: &settings
  KAFKA_PROCESS_ROLES: broker,controller
  KAFKA_LISTENERS: INSIDE://:9092,CONTROLLER://:9093,HOST://:9094
  KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT,HOST:PLAINTEXT
  KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
  KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
  KAFKA_CONTROLLER_QUORUM_VOTERS: 1@klamm-1:9093,2@klamm-2:9093,3@klamm-3:9093
  KAFKA_LOG_DIRS: /var/lib/klamm/klamm-data
  KAFKA_DEFAULT_REPLICATION_FACTOR: "3"
  KAFKA_MIN_INSYNC_REPLICAS: "2"

services:
  klamm-1:
    <<: *node
    environment:
      <<: *settings
      KAFKA_NODE_ID: "1"
      KAFKA_ADVERTISED_LISTENERS: INSIDE://klamm-1:9092,HOST://localhost:19092
    ports: ["127.0.0.1:19092:9094", "127.0.0.1:19404:9404"]
    volumes: ["data-1:/var/lib/klamm"]

  klamm-2:
    <<: *node
    environment:
      <<: *settings
      KAFKA_NODE_ID: "2"
      KAFKA_ADVERTISED_LISTENERS: INSIDE://klamm-2:9092,HOST://localhost:29092
    ports: ["127.0.0.1:29092:9094", "127.0.0.1:29404:9404"]
    volumes: ["data-2:/var/lib/klamm"]

  klamm-3:
    <<: *node
    environment:
      <<: *settings
      KAFKA_NODE_ID: "3"
      KAFKA_ADVERTISED_LISTENERS: INSIDE://klamm-3:9092,HOST://localhost:39092
    ports: ["127.0.0.1:39092:9094", "127.0.0.1:39404:9404"]
    volumes: ["data-3:/var/lib/klamm"]

volumes:
  data-1:
  data-2:
  data-3:
