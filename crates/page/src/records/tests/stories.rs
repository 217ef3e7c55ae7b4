//! What is told of one record, and of what readers are given.

use super::{Film, Frame, ORDERS, UNCLEAN_ELECTION, letter};
use crate::protocol::{Reading, RecordPlace, RecordStory};

fn texts(story: &RecordStory) -> Vec<&str> {
    story.chapters.iter().map(|chapter| chapter.text.as_str()).collect()
}

fn reading(film: &Film) -> Reading {
    let Frame { moment, scene, .. } = film.frames.last().unwrap();
    film.archive.reading(scene, *moment, ORDERS, u32::MAX).unwrap()
}

#[test]
fn a_good_record_is_told_from_its_sending_to_its_commit() {
    let film = Film::of(&[
        "create topic orders replicas=1,2",
        "add consumer billing topic=orders commit=after auto.offset.reset=earliest",
        "wait until consumer billing holds 1",
        "add producer shop",
        "send 1 record to orders key k value v from shop",
        "wait until committed billing orders-0 is 1",
        "wait 100ms",
    ]);
    let story = film.story(0, 0);
    assert_eq!(story.fate.label, "kept");
    let expected = [
        "sent by shop to broker 1 with acks=all",
        "appended to the log of the leader, broker 1",
        "copied to broker 2",
        "the high watermark passed it on broker 1",
        "acknowledged by broker 1 with acks=all",
        "read by billing of group billing",
        "processed by billing of group billing",
        "group billing committed offset 1, which is past it",
    ];
    assert_eq!(texts(&story), expected);
    assert!(story.chapters.iter().all(|chapter| chapter.at_ms.is_some()));
    let facts: Vec<_> = story.facts.iter().map(|fact| (fact.name.as_str(), fact.value.as_str())).collect();
    assert_eq!(facts[..3], [("Key", "k"), ("Value", "v"), ("Header id", "shop 0")]);
    assert!(facts.contains(&("Sequence", "0")));
}

#[test]
fn two_records_at_one_offset_each_have_their_own_story() {
    let mut film = Film::of(UNCLEAN_ELECTION);
    let last = film.run(&["reset", "wait until settled", "send 1 record to orders from shop"]);
    let (lost, new) = (film.story(2, 0), film.story(2, film.strip(last).rows[0].cells[2].leader_epoch));
    assert_eq!((lost.fate.label.as_str(), new.fate.label.as_str()), ("lost", "kept"));
    let told = texts(&lost);
    let place =
        |text: &str| told.iter().position(|it| it.contains(text)).unwrap_or_else(|| panic!("{text}: {told:#?}"));
    let turns = ["copied to broker 2", "acknowledged", "broker 1 was killed", "uncleanly", "truncated from broker 1"];
    assert!(turns.map(place).is_sorted(), "{told:#?}");
    assert_eq!(told.iter().filter(|text| text.starts_with("truncated")).count(), 2, "{told:#?}");
    assert!(!texts(&new).iter().any(|text| text.contains("truncated")));

    for (partition, offset) in [("orders-0", i64::MAX), ("orders-0", i64::MIN), ("orders-7", 0), ("", 0)] {
        let place = RecordPlace { partition: partition.to_owned(), offset, leader_epoch: 0, topic_id: None };
        assert!(film.archive.record(&film.cluster, &place).unwrap_err().starts_with("the lab remembers no "));
    }
}

#[test]
fn a_reading_is_what_consumers_receive_at_each_isolation_level() {
    let mut film = Film::of(&[
        "create topic orders replicas=1,2,3",
        "add producer first transactional.id=first",
        "add producer second transactional.id=second",
        "add producer hasty acks=1",
        "add consumer eager topic=orders auto.offset.reset=earliest",
        "add consumer careful topic=orders auto.offset.reset=earliest isolation.level=read_committed",
        "wait until consumer eager holds 1",
        "wait until consumer careful holds 1",
    ]);
    let stages: [(&[&str], &str); 4] = [
        (&["begin transaction first", "send 2 records to orders from first", "abort transaction first"], "aaA"),
        (
            &["begin transaction first", "send 1 record to orders from first", "send 1 record to orders from second"],
            "aaAocC",
        ),
        (&["send 1 record to orders from hasty", "commit transaction first"], "aaAccCrC"),
        (&["cut broker 1 broker 2", "cut broker 1 broker 3", "send 1 record to orders from hasty"], "aaAccCrCr"),
    ];
    for (actions, log) in stages {
        film.run(actions);
        film.run(&["wait 1s"]);
        let rows = reading(&film).rows;
        assert_eq!(rows.iter().map(|row| letter(&row.cell)).collect::<String>(), log);
        for row in &rows {
            let story = film.story(row.cell.offset, row.cell.leader_epoch);
            let has_read = |name| texts(&story).contains(&format!("read by {name} of group {name}").as_str());
            let is_given = (row.hidden_uncommitted.is_none(), row.hidden_committed.is_none());
            assert_eq!(is_given, (has_read("eager"), has_read("careful")), "{row:?}");
        }
        let reports = film.cluster.client_reports();
        let received = |name| reports.iter().find(|it| it.group.as_deref() == Some(name)).unwrap().received as usize;
        assert_eq!(rows.iter().filter(|row| row.hidden_uncommitted.is_none()).count(), received("eager"));
        assert_eq!(rows.iter().filter(|row| row.hidden_committed.is_none()).count(), received("careful"));
    }
    assert!(texts(&film.story(0, 0)).contains(&"aborted by the marker at offset 2"));
    assert!(texts(&film.story(3, 0)).contains(&"committed by the marker at offset 7"));

    film.run(&["kill broker 1"]);
    assert_eq!(reading(&film).obstacle.as_deref(), Some("its leader, broker 1, is down"));
}
