# yaml-language-server: $schema=../schema.json
title: Writes survive one dead broker, and are refused with two
about: >
  With three replicas, min.insync.replicas=2 and acks=all, a record is acknowledged only once at least two brokers
  hold it. The cluster would rather refuse a write than promise what one more failure could take away.

cluster:
  brokers: 3
  controllers: 3 # on machines of their own, so the quorum outlives the brokers

topics:
  orders:
    partitions: 1
    replicas: [1, 2, 3]
    min.insync.replicas: 2

producers:
  shop:
    topic: orders
    rate: 20 # records a second
    acks: all # and so idempotent, by default
  impatient: # has no rate, so it sends only when a step says so
    acks: all
    enable.idempotence: false
    retries: 0

consumers:
  billing:
    topic: orders
    auto.offset.reset: earliest

steps:
  - wait 5s
  - expect: isr orders-0 is 1,2,3

  - say: The leader dies. Once the controller misses its heartbeats, a follower takes over and writes go on.
  - kill broker 1
  - wait until isr orders-0 is 2,3
  - wait until producer shop acknowledged at least 400
  - expect: producer shop failed 0

  - say: A second broker dies. One replica is too few, so the leader refuses writes. The shop keeps retrying.
  - kill broker 3
  - wait until isr orders-0 is 2
  - send 1 record to orders from impatient
  - expect: producer impatient got NOT_ENOUGH_REPLICAS

  - say: Both brokers come back and catch up, and the records that the shop held back go through.
  - start broker 1
  - start broker 3
  - wait until isr orders-0 is 1,2,3
  - stop producer shop
  - wait until consumer billing caught-up

  - say: Every acknowledged record was read once, in order.
  - expect: producer shop failed 0
  - expect: acknowledged is at least 500
  - expect: lost is 0
  - expect: duplicated is 0
  - expect: reordered is 0
  - expect: skipped is 0
  - expect: redelivered is 0
