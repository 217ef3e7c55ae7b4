title: Three brokers, three controllers and 100 records a second, written and read

topics:
  orders:
    partitions: 3

producers:
  shop:
    topic: orders
    rate: 100

consumers:
  billing:
    topic: orders
    auto.offset.reset: earliest

steps:
  - wait 10m
  - expect: consumer billing processed at least 59900
