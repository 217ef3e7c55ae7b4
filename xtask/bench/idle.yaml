title: Three brokers and three controllers, with a topic and no clients

topics:
  orders:
    partitions: 3

steps:
  - wait 1h
  - expect: settled
