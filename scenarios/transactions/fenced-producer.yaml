# yaml-language-server: $schema=../schema.json
title: A new producer fences the old one with the same transactional id
about: >
  A process that seems dead may only be slow. When its replacement takes over the transactional id, the coordinator
  aborts what the old one had begun and raises the id's epoch, so that the old one can finish nothing.

topics:
  invoices:

producers:
  old:
    transactional.id: invoicing

consumers:
  accounts:
    topic: invoices
    isolation.level: read_committed
    auto.offset.reset: earliest

steps:
  - wait until consumer accounts caught-up

  - say: The old producer writes three invoices, and hangs before it commits.
  - begin transaction old
  - send 3 records to invoices from old
  - pause producer old

  - say: Its replacement does the same work again.
  - add producer new transactional.id=invoicing
  - begin transaction new
  - send 3 records to invoices from new
  - commit transaction new

  - say: The old producer wakes up and tries to commit.
  - resume producer old
  - commit transaction old
  - expect: producer old is fenced

  - say: Six invoices are in the log, and the consumer is given three.
  - wait until consumer accounts caught-up
  - expect: aborted is 3
  - expect: consumer accounts received 3
