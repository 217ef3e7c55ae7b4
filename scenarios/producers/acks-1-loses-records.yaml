# yaml-language-server: $schema=../schema.json
title: With acks=1, an acknowledged record can be lost
about: >
  With acks=1 the leader answers as soon as it has written a record itself. If it dies before a follower has fetched
  that record, the next leader has never heard of it, and the producer has no reason to send it again.

topics:
  orders:
    replicas: [1, 2, 3] # broker 1 leads

producers:
  shop:
    acks: 1

steps:
  - say: Five records are written and copied to both followers.
  - send 5 records to orders from shop
  - wait until high-watermark orders-0 is 5

  - say: The leader loses touch with the other nodes. It still acknowledges three more records, and then it dies.
  - isolate broker 1
  - send 3 records to orders from shop
  - kill broker 1
  - wait until leader orders-0 is 2

  - say: The old leader comes back with the only copies, and drops them to match the new leader.
  - heal
  - start broker 1
  - wait until isr orders-0 is 1,2,3
  - expect: acknowledged is 8
  - expect: lost is 3

  - say: With acks=all the shop would have had no answer for those three, and would have sent them to the new leader.
