//! A record's whole story: the audit's account of its clients, woven together with what the replicas did.

use std::time::Duration;

use klamm_lab::internal::{Biography, Cluster, Fate, RecordOutcome, Whereabouts};
use klamm_mirror::is_own_topic;
use klamm_wire::batch::Batch;
use klamm_wire::topics::is_internal;

use super::Archive;
use super::chapters::{Departure, Episode, Turn, batch_with, episodes};
use super::facts::facts;
use super::shelf::Shelf;
use crate::protocol::{Badge, Chapter, RecordLink, RecordPlace, RecordStory, Tone};
use crate::scene::{qualified, unqualified};
use crate::shot::milliseconds;

/// The cluster stands still for an audit, so one of more records than this is repeated only on request.
const CHEAP_RECORDS: u64 = 20_000;
/// The audit's clauses round to milliseconds. What they tell has happened by this much later.
const ROUNDING: Duration = Duration::from_micros(499);
const ANY_EPOCH: i32 = -1;

/// The order of things that happen within one millisecond.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    Sending,
    Storing,
    Answering,
    Reading,
}

impl Archive {
    /// As of the present, at which `cluster` is.
    pub fn record(&self, cluster: &Cluster, place: &RecordPlace) -> Result<RecordStory, String> {
        let RecordPlace { partition, offset, leader_epoch, topic_id } = place;
        let (home, name) = unqualified(partition);
        let name = home.map_or(name.to_owned(), |home| format!("{name} in {home}"));
        let shelves = self.shelves_of(partition).ok_or_else(|| format!("the lab remembers no partition {name:?}"))?;
        let mut wanted =
            shelves.iter().rev().filter(|it| topic_id.as_ref().is_none_or(|id| *id == it.topic.to_string()));
        let unknown = || format!("the lab remembers no record of epoch {leader_epoch} at offset {offset} of {name}");
        let (shelf, bytes) =
            wanted.find_map(|shelf| Some((shelf, oldest_copy(shelf, *offset, *leader_epoch)?))).ok_or_else(unknown)?;
        let unreadable = |error| format!("offset {offset} of {name} cannot be read: {error}");
        let batch = Batch::parse(&bytes).map_err(unreadable)?;
        let records = batch.records().map_err(unreadable)?;
        let record = records.iter().flatten().find(|record| record.offset.0 == *offset).ok_or_else(unknown)?;

        let unaudited = match shelf.closed {
            Some(_) => Some(badge("deleted", Tone::Plain, "Its topic was deleted, with all its records")),
            None if batch.is_control() => Some(badge(
                "marker",
                Tone::Plain,
                "It ends a transaction. It takes an offset, and no application sees it",
            )),
            None if is_internal(&shelf.partition.topic) => Some(badge(
                "internal",
                Tone::Plain,
                "A coordinator wrote it, and the audit follows only clients' records",
            )),
            None if home.is_some() && is_own_topic(&shelf.partition.topic) => {
                Some(badge("internal", Tone::Plain, "The mirror wrote it for itself, and the audit does not follow it"))
            }
            None => None,
        };
        let biography = if unaudited.is_some() {
            Biography::default()
        } else {
            cluster.biography_in(home, &shelf.partition, &batch, &record)
        };
        let mut chapters = weave(&biography, &episodes(shelf, &batch, *offset));
        chapters.extend(shelf.closed.map(|moment| Chapter {
            at_ms: Some(milliseconds(moment.at)),
            frame: Some(moment.frame),
            text: "its topic was deleted".to_owned(),
            tone: Tone::Plain,
        }));
        Ok(RecordStory {
            title: format!("Offset {offset} of {name}"),
            fate: unaudited.unwrap_or_else(|| fate(&biography)),
            facts: facts(&batch, &record),
            chapters,
            relatives: relatives(&biography),
            is_costly: biography.records_judged > CHEAP_RECORDS,
        })
    }
}

fn relatives(Biography { original, copies, .. }: &Biography) -> Vec<RecordLink> {
    let link = |section: &str, Whereabouts { cluster, partition, offset, .. }: &Whereabouts| {
        let id = qualified(Some(cluster), &partition.to_string());
        let place = RecordPlace { partition: id, offset: offset.0, leader_epoch: ANY_EPOCH, topic_id: None };
        RecordLink { section: section.to_owned(), label: format!("offset {offset} of {partition} in {cluster}"), place }
    };
    let section = if original.is_some() { "Other copies" } else { "Copies" };
    original.iter().map(|it| link("Original", it)).chain(copies.iter().map(|it| link(section, it))).collect()
}

/// The batch as it was before compaction changed it, if that is remembered.
fn oldest_copy(shelf: &Shelf, offset: i64, epoch: i32) -> Option<Vec<u8>> {
    let segments = shelf.tracks.values().flat_map(|track| &track.segments);
    let mut segments: Vec<_> = segments.filter(|segment| (segment.base..segment.end).contains(&offset)).collect();
    segments.sort_by_key(|segment| segment.born);
    let epochs = segments.iter().filter_map(|it| it.epochs.iter().rfind(|(first, _)| *first <= offset));
    let epoch = if epoch == ANY_EPOCH { epochs.map(|(_, epoch)| *epoch).max()? } else { epoch };
    segments.into_iter().find_map(|segment| Some(batch_with(segment, offset, epoch)?.bytes()))
}

fn weave(biography: &Biography, episodes: &[Episode]) -> Vec<Chapter> {
    let mut chapters: Vec<(Duration, Stage, Chapter)> = Vec::new();
    let chapter = |at: Option<Duration>, frame, text, tone| Chapter { at_ms: at.map(milliseconds), frame, text, tone };
    let mut last = Duration::ZERO;
    // What comes before this in a copy's clauses is about its original.
    let crossing = biography.clauses.iter().position(|clause| clause.starts_with("fetched by the mirror"));
    for (place, clause) in biography.clauses.iter().enumerate() {
        let (at, text) = dated(clause);
        // The replicas tell these for each broker, and with the frame.
        let is_told_better = |episode: &Episode| match episode.turn {
            Turn::Gone(Departure::Truncated) => text == format!("truncated from broker {}", episode.broker),
            Turn::Gone(Departure::Compacted) => text == "removed by compaction",
            Turn::Committed(_) | Turn::Aborted(_) => text.starts_with("a marker in the log"),
            _ => false,
        };
        // A clause without a time says how things stand, unless it follows from the one before.
        let is_standing =
            at.is_none() && ["the log", "the leader's log", "its partition"].iter().any(|it| text.starts_with(it));
        last = at.unwrap_or(last);
        if !episodes.iter().any(is_told_better) {
            let stage =
                if text.starts_with("sent ") || Some(place) == crossing { Stage::Sending } else { Stage::Answering };
            let text =
                if is_standing && Some(place) < crossing { format!("as for its original, {text}") } else { text };
            let order = if is_standing { Duration::MAX } else { last };
            chapters.push((order, stage, chapter(at.map(|at| at + ROUNDING), None, text, Tone::Plain)));
        }
    }

    // A frame may come well after what it shows, and the wire dates some of that more closely.
    let is_elsewhere = |text: &str| text.starts_with("at offset ") || text.starts_with("copied to ");
    let first_reading = biography.readings.iter().find(|(_, text)| !is_elsewhere(text)).map(|(at, _)| *at);
    let replicated_by = [biography.replicated_by, first_reading].into_iter().flatten().min();
    let replicated = episodes.iter().find(|episode| episode.turn == Turn::Replicated).map(|episode| episode.moment);
    for episode in episodes {
        let by = match episode.turn {
            Turn::Appended => biography.read_at.or(replicated_by),
            Turn::Copied | Turn::Replicated if Some(episode.moment) <= replicated => replicated_by,
            _ => None,
        };
        let at = by.map_or(episode.moment.at, |by| by.min(episode.moment.at));
        let tone = match episode.turn {
            Turn::Gone(Departure::Truncated | Departure::PowerCut | Departure::Wiped) | Turn::Aborted(_) => {
                Tone::Warning
            }
            _ => Tone::Plain,
        };
        // What an action did to a disk follows the clause that tells of the action.
        let stage = if matches!(episode.turn, Turn::Gone(_)) { Stage::Reading } else { Stage::Storing };
        chapters.push((at, stage, chapter(Some(at), Some(episode.moment.frame), episode.text(), tone)));
    }
    for (at, text) in &biography.readings {
        chapters.push((*at, Stage::Reading, chapter(Some(*at), None, text.clone(), Tone::Plain)));
    }
    for finding in &biography.findings {
        let by = finding.group.as_ref().map_or(String::new(), |group| format!(" by group {group}"));
        let text = format!("{}{by}: {}", finding.fate, finding.story);
        chapters.push((Duration::MAX, Stage::Reading, chapter(None, None, text, Tone::Bad)));
    }
    chapters.sort_by_key(|(at, stage, _)| ((at.as_micros() + 500) / 1000, *stage));
    chapters.into_iter().map(|(.., chapter)| chapter).collect()
}

/// Takes ` at 1.234 s` out of a clause.
fn dated(clause: &str) -> (Option<Duration>, String) {
    let dates = clause.rmatch_indices(" at ").filter_map(|(place, _)| {
        let (number, rest) = clause[place + " at ".len()..].split_once(" s")?;
        let (seconds, thousandths) = number.split_once('.')?;
        let at =
            Duration::from_secs(seconds.parse::<u32>().ok()?.into()) + Duration::from_millis(thousandths.parse().ok()?);
        Some((Some(at), format!("{}{rest}", &clause[..place])))
    });
    dates.into_iter().next().unwrap_or((None, clause.to_owned()))
}

fn fate(biography: &Biography) -> Badge {
    let flaw = biography.findings.iter().map(|finding| RecordOutcome::Judged(finding.fate)).next();
    let Some(outcome) = flaw.or(biography.outcome) else {
        return badge("unknown", Tone::Plain, "The audit no longer remembers how it was sent");
    };
    let (tone, meaning) = match outcome {
        RecordOutcome::Judged(Fate::Lost) => {
            (Tone::Bad, "Its producer was told that it is safe, and it cannot be read")
        }
        RecordOutcome::Judged(Fate::Dropped) => (Tone::Bad, "It was sent with acks=0, and the leader's log lacks it"),
        RecordOutcome::Judged(Fate::Duplicated) => (Tone::Bad, "It can be read more than once"),
        RecordOutcome::Judged(Fate::Reordered) => (Tone::Bad, "A later record has overtaken it"),
        RecordOutcome::Judged(Fate::Skipped) => (Tone::Bad, "A group went past it without processing it"),
        RecordOutcome::Judged(Fate::LeftBehind) => {
            (Tone::Bad, "The other cluster lacked it when the clients moved there")
        }
        RecordOutcome::Judged(Fate::Torn) => (Tone::Bad, "The other cluster has a part of its transaction, without it"),
        RecordOutcome::Judged(Fate::Looped) => (Tone::Bad, "It is a copy, and was copied back"),
        RecordOutcome::Judged(Fate::ReadTwice) => (Tone::Warning, "A group has processed it in both clusters"),
        RecordOutcome::Judged(Fate::MirroredTwice) => (Tone::Warning, "The other cluster has more than one copy of it"),
        RecordOutcome::Judged(Fate::MirroredAborted) => {
            (Tone::Warning, "Its transaction was aborted, and every reader of its copy is given it")
        }
        RecordOutcome::Judged(Fate::Aborted) => (Tone::Warning, "A read_committed consumer is never given it"),
        RecordOutcome::Judged(Fate::Kept) => (Tone::Good, "The leader's log holds it"),
        RecordOutcome::Judged(_) => (Tone::Warning, "Its transaction is open, or its partition has no running leader"),
        RecordOutcome::Removed => (Tone::Plain, "Retention, compaction or a request to delete has removed it"),
        RecordOutcome::Replaced => (Tone::Warning, "This copy is gone, and its application sent the record again"),
        RecordOutcome::Unacknowledged => {
            (Tone::Warning, "The leader's log lacks it, and nobody was promised otherwise")
        }
    };
    let label = match outcome {
        RecordOutcome::Judged(fate) => fate.to_string(),
        other => format!("{other:?}").to_lowercase(),
    };
    badge(&label, tone, meaning)
}

fn badge(label: &str, tone: Tone, meaning: &str) -> Badge {
    Badge { label: label.to_owned(), meaning: meaning.to_owned(), tone }
}
