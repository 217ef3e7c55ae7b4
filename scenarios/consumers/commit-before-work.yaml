# yaml-language-server: $schema=../schema.json
title: Committing before the work skips records after a crash
about: >
  A committed offset tells the group where to go on. A consumer that commits what it has polled, and only then works
  through it, takes the unfinished records with it when it dies. They stay in the log, and nobody processes them.

topics:
  emails:

producers:
  signup:

steps:
  - send 10 records to emails from signup

  - say: The mailer polls all ten records, commits offset 10, and needs a second for each.
  - add consumer mailer topic=emails auto.offset.reset=earliest commit=before work=1s session.timeout.ms=6000
  - wait until committed mailer emails-0 is 10

  - say: It dies during the fourth. Its successor starts at offset 10.
  - wait 3500ms
  - kill consumer mailer
  - start consumer mailer
  - send 1 record to emails from signup
  - wait until committed mailer emails-0 is 11
  - wait until consumer mailer caught-up
  - expect: lost is 0
  - expect: skipped is 7

  - say: With commit=after nothing is skipped, and the first three emails go out twice instead.
