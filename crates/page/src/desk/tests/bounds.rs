use klamm_lab::internal::{Input, Shares, Stamp};

use super::*;
use crate::protocol::{LogWindow, RecordPlace, Stride, Subject};

#[test]
fn film_forgets_its_oldest_frames_and_the_run_can_still_be_rewound() {
    let script = Script { setup: free_play(1), inputs: Vec::new(), end: None };
    let mut page = Page::on(Desk::of_script(script, 1 << 20).unwrap());
    let start_ms = page.clock().start_ms;
    page.act("create topic orders partitions=6");
    page.act("add producer shop topic=orders rate=20");
    page.pass(5000);
    page.seek(0);
    assert!(page.clock().start_ms > start_ms + 1000.0 && page.clock().frame > 0);
    assert_eq!(page.clock().cursor_ms, page.clock().start_ms);

    let hash = page.clock().trace_hash.clone();
    page.ask(Command::Rewind);
    assert_eq!(page.clock().trace_hash, hash);
}

#[test]
fn heavy_traffic_is_filmed_at_a_few_dozen_frames_a_second() {
    let mut page = Page::of(free_play(2));
    page.act("create topic orders partitions=3");
    page.act("add producer shop topic=orders rate=200");
    page.pass(1000);
    let before = page.clock().clone();
    page.pass(2000);
    let rate = (page.clock().frame - before.frame) as f64 / (page.clock().present_ms - before.present_ms) * 1000.0;
    assert!((20.0..40.0).contains(&rate), "{rate} frames a second");
}

#[test]
fn private_run_stops_when_its_disks_are_full() {
    let stage = Stage::Topology { name: "standard".to_owned(), brokers: Some(12) };
    let mut page = Page::of(Setup { memory_mib: Shares::LEAST_MIB, stage, ..free_play(3) });
    page.act("create topic orders replication-factor=12");
    let wait = page.send(Command::Act { action: "wait 1m".to_owned() });
    page.act("add producer shop topic=orders rate=100 size=50000");
    assert!(page.await_answer(wait).unwrap_err().contains("hold at most 16 MiB"));
    assert!(page.attempt(Command::Play).is_err() && page.remarks().contains(&"limit reached"));
}

#[test]
fn panic_in_the_simulation_stops_the_clock_and_a_rewind_recovers() {
    let mut page = Page::of(free_play(4));
    page.pass(400);
    page.desk.run.cluster().client_host("faulty").spawn(async { panic!("planted") }).detach();
    page.pass(200);
    assert!(page.run().remarks[0].meaning.contains("planted") && !page.clock().is_playing);
    assert!(page.attempt(Command::Act { action: "heal".to_owned() }).unwrap_err().contains("planted"));

    page.seek(1);
    page.ask(Command::Rewind);
    page.act("heal");
    assert!(page.remarks().is_empty());
}

#[test]
fn nonsense_is_refused_or_taken_for_the_nearest_sense() {
    let mut page = Page::of(free_play(5));
    page.pass(200);
    for ms in [f64::NAN, f64::NEG_INFINITY, -1.0, f64::MAX] {
        page.ask(Command::Seek { to: Place::Time { ms } });
        assert!((page.clock().start_ms..=page.clock().present_ms).contains(&page.clock().cursor_ms));
        page.ask(Command::Marks { from_ms: ms, to_ms: 0.0, places: u32::MAX });
        page.ask(Command::Charts { from_ms: 0.0, to_ms: ms, points: u32::MAX });
        assert!(page.attempt(Command::Speed { speed: ms }).unwrap_err().starts_with("a speed is from"));
    }
    page.seek(u64::MAX);
    page.seek(0);
    for command in [
        Command::Step { stride: Stride::Event, is_backwards: true },
        Command::PlayTo { frame: u64::MAX },
        Command::DropMessage { number: u64::MAX },
        Command::Message { number: u64::MAX },
        Command::Act { action: "\0".repeat(100_000) },
        Command::Act { action: "kill broker 99".to_owned() },
        Command::Inspect { subject: Subject::Node("nobody".to_owned()) },
        Command::Reading { partition: "none-0".to_owned(), count: u32::MAX },
        Command::Open { opening: Opening::Live },
    ] {
        let reason = page.attempt(command).unwrap_err();
        assert!(!reason.contains("bug"), "{reason}");
    }
}

#[test]
fn offsets_at_the_ends_of_their_range_show_the_log_or_name_no_record() {
    let mut page = Page::of(free_play(7));
    page.act("create topic orders");
    page.act("send 3 records to orders");
    for (offset, count) in [(i64::MIN, 0), (-1, 1), (i64::MAX, u32::MAX)] {
        let partition = "orders-0".to_owned();
        let windows = vec![LogWindow { partition: partition.clone(), from: Some(offset), count }];
        assert!(matches!(page.ask(Command::Strips { windows }), Answer::Strips(strips) if strips[0].from == 0));
        page.ask(Command::Reading { partition: partition.clone(), count });
        let place = RecordPlace { partition, offset, leader_epoch: i32::MIN, topic_id: None };
        assert!(page.attempt(Command::Record { place }).unwrap_err().contains("remembers no record"));
    }
}

#[test]
fn script_with_impossible_stamps_is_refused_or_said_to_differ() {
    let stamp = |step, seconds: u64| Stamp { step, nanos: seconds * 1_000_000_000 };
    let open = |input, end| {
        Desk::of_script(
            Script { setup: free_play(6), inputs: vec![(input, Input::Advance)], end: Some((end, 0)) },
            BYTES,
        )
    };
    assert!(open(stamp(9, 9), stamp(8, 9)).err().unwrap().contains("not in order"));
    assert!(open(stamp(9, 9), stamp(9, 1_000_000)).err().unwrap().contains("longer than"));
    for (input, end) in [(stamp(0, 0), stamp(0, 0)), (stamp(u64::MAX, 8), stamp(u64::MAX, 80_000))] {
        assert_eq!(Page::on(open(input, end).unwrap()).remarks(), ["different trace"]);
    }
}
