//! Metadata on a disk stays readable. `entry.bin` has every kind of record but quotas and passwords, and
//! `snapshot.bin` is the snapshot of what they add up to.

use klamm_metadata::{Batch, Changes, Image, Record};
use klamm_wire::quota::{QuotaEntity, QuotaKind, QuotaName};
use klamm_wire::{NodeId, Offset};

const ENTRY: &[u8] = include_bytes!("entry.bin");
const SNAPSHOT: &[u8] = include_bytes!("snapshot.bin");

fn open(bytes: &[u8]) -> Image {
    Image::from_snapshot(&Batch::decode(Offset(1), bytes).unwrap()).unwrap()
}

#[test]
fn stored_records_are_read_and_written_the_same_way_again() {
    for image in [ENTRY, SNAPSHOT].map(open) {
        let orders = image.topic("orders").unwrap();
        assert_eq!((&*orders.configs["retention.ms"], orders.partition(0).unwrap().leader), ("5", Some(NodeId(1))));
        assert_eq!(Vec::from_iter(image.acls().iter().map(|acl| &acl.principal)), ["User:ann"]);
        assert!(image.quotas().is_empty());
        assert_eq!(Batch::encode(&image.snapshot().records), SNAPSHOT);
    }
}

#[test]
fn a_quota_keeps_its_stored_form_and_its_place_in_a_snapshot() {
    let entity = QuotaEntity { user: Some(QuotaName::Default), client_id: Some(QuotaName::Named("c".to_owned())) };
    let kind = QuotaKind::ConsumerByteRate;
    let record = Record::Quota { entity: entity.clone(), kind, rate: Some(100) };
    let mut image = open(SNAPSHOT);
    image.apply(&record, &mut Changes::default()).unwrap();
    assert_eq!(Batch::encode(&[record]), [1, 13, 1, 0, 1, 1, 1, b'c', 1, 1, 100]);
    assert_eq!(open(&Batch::encode(&image.snapshot().records)).quotas().rate(&entity, kind), Some(100));
}
