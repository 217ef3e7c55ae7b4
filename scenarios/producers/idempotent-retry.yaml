# yaml-language-server: $schema=../schema.json
title: With idempotence, a retry is stored once
about: >
  An idempotent producer numbers its records. The broker remembers the last numbers of each producer, so it answers a
  retry with the offset that it gave the first time, and writes nothing.

topics:
  payments:

producers:
  till:
    acks: all
    enable.idempotence: true # the Java client's default, but not librdkafka's

consumers:
  ledger:
    topic: payments
    auto.offset.reset: earliest

steps:
  - wait until consumer ledger caught-up

  - say: The broker stores a payment, and its reply is lost with the connection.
  - drop next produce reply
  - send 1 record to payments from till

  - say: The payment was sent twice, and is in the log once.
  - wait until consumer ledger caught-up
  - expect: log-end payments-0 is 1
  - expect: consumer ledger received 1
  - expect: duplicated is 0
