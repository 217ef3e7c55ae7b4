# yaml-language-server: $schema=../schema.json
title: Without idempotence, a lost reply stores a record twice
about: >
  A producer that gets no reply cannot tell whether its request or the reply was lost, so it sends the record again.
  Without idempotence the broker cannot tell that it has seen the record before.

topics:
  payments:

producers:
  till:
    acks: all
    enable.idempotence: false

consumers:
  ledger:
    topic: payments
    auto.offset.reset: earliest

steps:
  - wait until consumer ledger caught-up

  - say: The broker stores a payment, and its reply is lost with the connection.
  - drop next produce reply
  - send 1 record to payments from till

  - say: The till saw one success. The ledger reads two payments.
  - wait until consumer ledger received 2
  - expect: producer till acknowledged 1
  - expect: duplicated is 1

  - say: See producers/idempotent-retry for the same fault with enable.idempotence=true.
