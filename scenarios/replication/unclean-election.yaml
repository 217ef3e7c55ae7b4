# yaml-language-server: $schema=../schema.json
title: An unclean election trades records for availability
about: >
  When every replica that is known to hold all records is down, a partition stays offline. An unclean election brings
  it back with a replica that is behind, and what that replica lacks is lost, even if it was written with acks=all.

topics:
  orders:
    replicas: [1, 2, 3]
    min.insync.replicas: 2

producers:
  shop:
    acks: all

steps:
  - send 5 records to orders from shop

  - say: Broker 3 dies, and misses the next four records. Brokers 1 and 2 are enough to acknowledge them.
  - kill broker 3
  - wait until isr orders-0 is 1,2
  - send 4 records to orders from shop

  - say: The other two die as well. Broker 3 returns, but it is behind, so it may not lead.
  - kill broker 1
  - kill broker 2
  - start broker 3
  - wait until leader orders-0 is none
  - wait 5s
  - expect: pending is 9

  - say: An operator decides that the partition cannot wait.
  - elect unclean leader orders-0
  - wait until leader orders-0 is 3

  - say: The two brokers that hold the four records return, and drop them to match their new leader.
  - start broker 1
  - start broker 2
  - wait until isr orders-0 is 1,2,3
  - expect: log-end orders-0 is 5
  - expect: lost is 4
