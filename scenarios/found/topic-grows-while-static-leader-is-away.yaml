# yaml-language-server: $schema=../schema.json
title: A topic grows while the group's static leader is away
about: >
  In a classic group only the leader watches for new partitions. A static leader that restarts gets its old share back
  without a rebalance. It has to notice that the topic has grown in the meantime, or nobody reads the new partition.

topics:
  orders:
    partitions: 2

producers:
  shop:

steps:
  - add consumer packer topic=orders group.instance.id=packer auto.offset.reset=earliest
  - send 2 records to orders from shop
  - wait until consumer packer caught-up
  - expect: group packer generation 1

  - say: A restart alone costs no rebalance.
  - restart consumer packer
  - send 2 records to orders from shop
  - wait until consumer packer caught-up
  - wait 5s
  - expect: group packer generation 1

  - say: The topic gains a partition while the packer is down.
  - kill consumer packer
  - grow topic orders to 3 partitions
  - add producer kiosk
  - send 1 record to orders partition 2 from kiosk

  - say: The packer returns, finds that its group holds only two of three partitions, and asks for a rebalance.
  - start consumer packer
  - wait until consumer packer caught-up
  - expect: group packer generation 2
