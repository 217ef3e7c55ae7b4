"""Writes a record for each line of standard input, with confluent-kafka, and stays connected until that ends.

Usage: outside_client.py BOOTSTRAP CLIENT_ID TOPIC
"""

import sys

from confluent_kafka import Producer


def main(bootstrap: str, client_id: str, topic: str) -> None:
    producer = Producer({"bootstrap.servers": bootstrap, "client.id": client_id})
    for line in sys.stdin:
        producer.produce(topic, line.rstrip("\n").encode())
        producer.flush()


if __name__ == "__main__":
    main(*sys.argv[1:])
