//! The metadata log on a disk that fails.

use klamm_controller::ControllerError;
use klamm_wire::ErrorCode;
use klamm_wire::stored::{Format, StoredError};

use crate::harness::*;

fn file(quorum: &Quorum) -> Vec<u8> {
    quorum.machine(0).disk().observe().read(LOG.as_ref()).unwrap().unwrap()
}

#[test]
fn power_may_fail_at_any_disk_operation() {
    let mut cut_tails = 0;
    for seed in 0..240 {
        let mut quorum = Quorum::new(seed, 1, &[OFTEN_COMPACTED]);
        quorum.machine(0).disk().cut_power_after(seed / 3);
        let (creating, acknowledged) = quorum.keep_creating(SECOND / 100);
        quorum.until(|| !quorum.machine(0).is_running());
        drop(creating);
        quorum.start(0);
        quorum.expect_everywhere(&acknowledged.lock());
        cut_tails += u32::from(quorum.has_told(0, "unsynced bytes"));
    }
    assert!(cut_tails > 0);
}

#[test]
fn damage_to_synced_bytes_is_reported_and_never_cut() {
    let mut quorum = Quorum::new(1, 1, &[]);
    quorum.create("precious");
    quorum.machine(0).kill();
    let (disk, sound) = (quorum.machine(0).disk().clone(), file(&quorum));
    let last_record = sound.windows(8).position(|bytes| bytes == b"precious").unwrap();
    for position in 0..=last_record as u64 {
        disk.flip_byte(LOG.as_ref(), position).unwrap();
        let error = quorum.try_start(0).unwrap_err();
        assert!(matches!(error, ControllerError::Unreadable { .. }) && error.to_string().contains(LOG), "{error}");
        disk.flip_byte(LOG.as_ref(), position).unwrap();
        assert_eq!(file(&quorum), sound);
    }
}

#[test]
fn a_newer_format_is_refused_untouched() {
    let mut quorum = Quorum::new(1, 1, &[]);
    let newer = Format { name: "metadata log", version: 99 }.seal_bytes(b"from the future");
    quorum.machine(0).boot().disk().replace(LOG.as_ref(), &newer).unwrap();
    let error = quorum.try_start(0).unwrap_err();
    assert!(matches!(error, ControllerError::Unreadable { cause: StoredError::Newer { .. }, .. }), "{error}");
    assert_eq!(file(&quorum), newer);
}

#[test]
fn a_full_disk_stops_the_controller_and_acknowledges_nothing() {
    let mut quorum = Quorum::new(1, 1, &[]);
    let disk = quorum.machine(0).disk().clone();
    disk.set_capacity_bytes(Some(disk.used_bytes() + 10));
    assert!(quorum.finish(create(&quorum.link, "orders", 1, SECOND)).is_err());
    let error = quorum.finish(quorum.controller(0).failed());
    assert!(matches!(error, ControllerError::Disk { .. }), "{error}");

    disk.set_capacity_bytes(None);
    quorum.start(0);
    assert_eq!(quorum.finish(create(&quorum.link, "orders", 1, SECOND)).unwrap().0, ErrorCode::None);
}

#[test]
fn a_snapshot_is_due_after_the_interval_too() {
    let quorum = Quorum::new(1, 1, &[("metadata.log.max.snapshot.interval.ms", "30000")]);
    let offset = quorum.create("orders");
    assert_eq!(quorum.view(0).snapshot, None);
    quorum.sim.run_for(MINUTE);
    assert_eq!(quorum.view(0).snapshot, Some(offset));
}
