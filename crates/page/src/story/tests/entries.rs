use super::*;
use crate::protocol::{EntryKind, Subject, Tone};
use crate::shot::Moment;
use crate::story::clue::Clue;
use crate::story::entries::Entries;
use crate::story::store::Line;

#[test]
fn one_fencing_is_one_entry_of_elections_in_which_each_can_be_found() {
    let mut reader = Reader::after(&["create topic wide partitions=20 replicas=1,2,3", "kill broker 1", "wait 2s"]);
    let elections =
        Vec::from_iter(reader.entries(everything()).into_iter().filter(|it| it.kind == EntryKind::Election));
    assert_eq!(Vec::from_iter(elections.iter().map(|entry| entry.count)), [21]);

    let subject = Some(Subject::Partition("wide-17".to_owned()));
    let found = reader.entries(StoryFilter { subject, search: "ELECTED kill".to_owned(), ..everything() });
    let found = Vec::from_iter(found.iter().map(|entry| (entry.text.as_str(), entry.count)));
    assert_eq!(found, [("broker 2 was elected to lead wide-17, from the ISR", 1)]);
}

#[test]
fn looking_back_shows_the_story_as_it_was() {
    let mut reader = Reader::after(&["kill broker 2", "kill broker 3", "wait until isr orders-0 is 1"]);
    reader.act(&["send 1 record to orders without waiting", "wait 3s"]);
    let (frame, then) = (reader.clock.as_ref().unwrap().frame, reader.entries(everything()));
    let retries = reader.entry("NOT_ENOUGH_REPLICAS").count;
    reader.act(&["wait 5s"]);
    assert!(reader.entry("NOT_ENOUGH_REPLICAS").count > retries);
    reader.seek(frame);
    assert_eq!(reader.entries(everything()), then);
}

fn line(frame: u64, is_detail: bool) -> Line {
    let clue = Clue::new(Moment { frame, at: Duration::from_secs(frame) }, format!("line {frame}"), &[]);
    Line { is_detail, ..Line::new(clue, EntryKind::Other, Tone::Plain, "lab", Vec::new()) }
}

#[test]
fn details_are_bounded_and_never_crowd_out_the_story() {
    let mut entries = Entries::default();
    (0..30_000).for_each(|frame| entries.add(line(frame, frame > 0)));
    let until = |frame| {
        let found =
            entries.entries(&StoryFilter { with_detail: true, ..everything() }, Moment { frame, ..Moment::default() });
        Vec::from_iter(found.iter().map(|entry| entry.frame))
    };
    assert_eq!(until(10_000), [0]);
    assert_eq!(until(29_999)[..2], [29_999, 29_998]);
}

#[test]
fn marks_and_steps_leave_details_out() {
    let mut entries = Entries::default();
    (0..10).for_each(|frame| entries.add(line(frame, frame % 3 != 0)));
    let marks = |to, places| {
        let marks = entries.marks(Duration::ZERO, Duration::from_secs(to), places);
        Vec::from_iter(marks.iter().map(|mark| (mark.frame, mark.count)))
    };
    assert_eq!([marks(9, 2), marks(0, u32::MAX), marks(9, 0)], [vec![(0, 2), (6, 2)], vec![(0, 1)], vec![]]);
    let cursor = Moment { frame: 3, ..Moment::default() };
    assert_eq!([true, false].map(|is_backwards| entries.neighbour(cursor, is_backwards)), [Some(0), Some(6)]);
}
