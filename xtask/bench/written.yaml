title: Three brokers, three controllers and 100 records a second, written with acks=all

topics:
  orders:
    partitions: 3

producers:
  shop:
    topic: orders
    rate: 100

steps:
  - wait 10m
  - expect: producer shop acknowledged at least 59900
