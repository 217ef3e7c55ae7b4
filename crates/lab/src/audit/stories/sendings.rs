//! How a record was sent, answered and sent again, and where it ended up.

use std::time::Duration;

use klamm_wire::{Offset, TopicPartition, error_name};

use super::{Acks, At, Hero, Story, Teller};
use crate::audit::Fate;
use crate::audit::fates::{Standing, Trail};
use crate::audit::identity::Sending;
use crate::audit::label::Label;
use crate::audit::ledger::{Answer, Attempt, Journey};
use crate::audit::origins::Handed;
use crate::audit::print::Status;
use crate::audit::records::Part;
use crate::audit::testimony::Statement;
use crate::history::Deed;

/// Of more sendings, resends or copies than this, a story tells the first ones and the last.
const MOST_TOLD: usize = 4;

impl Teller<'_> {
    /// `claim` is when its application said that it has sent the record.
    pub fn of_record(&mut self, fate: Fate, parts: &[Part<'_>], claim: Option<Duration>) {
        if !self.wants(fate, parts.iter().flat_map(places)) {
            return;
        }
        let is_central = |part: &&Part<'_>| match fate {
            Fate::Lost => matches!(part.trail.standing, Standing::Lost | Standing::Undone),
            _ => part.trail.readable().next().is_some(),
        };
        let Part { case, trail, .. } = *parts.iter().find(is_central).unwrap_or(&parts[0]);
        let mut story = Story::default();
        self.tell_parts(fate, parts, &mut story);
        let copies: Vec<(&TopicPartition, Offset)> =
            parts.iter().flat_map(|part| part.trail.readable().map(|offset| (&part.case.partition, offset))).collect();
        if fate == Fate::Duplicated {
            let place = |(partition, offset): &(&TopicPartition, Offset)| match **partition == case.partition {
                true => format!("offset {offset}"),
                false => format!("offset {offset} of {partition}"),
            };
            let places: Vec<String> = copies.iter().take(MOST_TOLD).map(place).collect();
            story.own(format!("stored {} times, at {}", copies.len(), places.join(" and ")));
        }
        if let Some(at) = claim.filter(|_| fate == Fate::Lost && trail.receipts.is_empty()) {
            story.own(format!("its application testified {} that it was sent, and it cannot be read", At(at)));
        }
        let here = copies.iter().filter(|(partition, _)| **partition == case.partition).map(|(_, offset)| *offset);
        let mut offsets: Vec<Offset> = here.collect();
        if offsets.is_empty() {
            offsets
                .extend(trail.copies.first().map(|(offset, _)| *offset).or(trail.receipts.last().map(|it| it.offset)));
        }
        self.tell(fate, Hero::of(&case.partition, Some(trail), offsets), story);
    }

    /// The clauses of one record, whatever its fate.
    pub fn whole_story(&self, part: Part<'_>) -> Vec<String> {
        let mut story = Story { is_whole: true, ..Story::default() };
        self.tell_parts(Fate::Pending, &[part], &mut story);
        story.clauses
    }

    /// The record of `parts` is at `offset`, behind a `later` one.
    pub fn of_overtaken(&mut self, parts: &[Part<'_>], offset: Offset, (other, later): (Offset, &Trail<'_>)) {
        let Part { case, trail, .. } = parts[0];
        if self.wants(Fate::Reordered, [(&case.partition, offset)]) {
            let mut story = Story::default();
            self.tell_parts(Fate::Reordered, parts, &mut story);
            let sent = At(later.sent.first.attempt.at);
            story.own(format!(
                "stored at offset {offset}, behind offset {other}, which was first sent after it, {sent}"
            ));
            self.tell(Fate::Reordered, Hero::of(&case.partition, Some(trail), vec![offset]), story);
        }
    }

    pub fn of_unsent(&mut self, Statement { topic, at, .. }: &Statement, label: &Label) {
        if self.wants(Fate::Lost, []) {
            let mut story = Story::default();
            story.shared(format!("its application testified {} that it was sent", At(*at)));
            story.shared("no Produce request with that id was seen".to_owned());
            let hero = Hero { topic, partition: None, offsets: vec![], client: None, group: None, label: Some(label) };
            self.tell(Fate::Lost, hero, story);
        }
    }

    pub fn of_stranded(&mut self, &Handed { client, topic, number, at, unconfirmed, .. }: &Handed<'_>) {
        if self.wants(Fate::Dropped, []) {
            let mut story = Story::default();
            story.own(format!("handed to the producer {} as record {number}", At(at)));
            story.shared("called sent, with acks=0, and never written to a connection".to_owned());
            let (partition, client) = (unconfirmed.map(|partition| partition.index), Some(client));
            self.tell(
                Fate::Dropped,
                Hero { topic, partition, offsets: vec![], client, group: None, label: None },
                story,
            );
        }
    }

    fn tell_parts(&self, fate: Fate, parts: &[Part<'_>], story: &mut Story) {
        let mut previous: Option<&Part<'_>> = None;
        for (left_out, part) in ends(parts.iter()) {
            if left_out > 0 {
                story.own(format!("{left_out} more resends followed"));
            }
            let attempt = part.trail.sent.first.attempt;
            match (part.source, previous) {
                (Some(source), None) => {
                    story.own(format!("made from offset {} of {}", source.offset, source.partition))
                }
                (Some(source), Some(earlier)) if earlier.source == part.source => {
                    self.tell_handover(earlier.trail.sent.first.attempt, attempt, source.partition, story);
                    story.shared(format!("{} processed that input again", attempt.client.name));
                }
                (_, Some(_)) => story.shared(format!("{} sent a record with the same id again", attempt.client.name)),
                (None, None) => {}
            }
            self.tell_sendings(part.trail, story);
            self.tell_ending(part.trail, story);
            self.tell_standing(fate, part, story);
            previous = Some(part);
        }
    }

    /// What became of a processor between two outputs for one input.
    fn tell_handover(&self, first: &Attempt, second: &Attempt, input: &TopicPartition, story: &mut Story) {
        let entries = &self.ledger.history.entries;
        let since = &entries[entries.partition_point(|entry| entry.at < first.at)..];
        let between = since.iter().take_while(|entry| entry.at <= second.at);
        let mut turns = between.filter(|entry| entry.client == first.client.name).filter_map(|entry| {
            let deed = match &entry.deed {
                Deed::Ended { is_clean: true } => "stopped".to_owned(),
                Deed::Ended { is_clean: false } => "died".to_owned(),
                Deed::Assigned(partitions) if !partitions.contains(input) => format!("no longer had {input}"),
                Deed::Moved { partition, .. } if partition == input => format!("was moved in {input}"),
                _ => return None,
            };
            Some(format!("{} {deed} {}", entry.client, At(entry.at)))
        });
        turns.next().into_iter().for_each(|clause| story.shared(clause));
    }

    pub(super) fn tell_sendings(&self, trail: &Trail<'_>, story: &mut Story) {
        let sendings: Vec<Sending<'_>> = trail.sent.sendings().collect();
        for (left_out, (number, sending)) in ends(sendings.iter().enumerate()) {
            if left_out > 0 {
                story.own(format!("{left_out} more tries failed"));
            }
            let Attempt { broker, acks, at, connection, .. } = *sending.attempt;
            let sent = match (number, sending.print().sequence) {
                (0, _) => "sent",
                (_, None) => "sent again, without idempotence,",
                (_, Some(_)) => "sent again",
            };
            let sent = match (story.is_whole && number == 0, &sending.attempt.client.name) {
                (true, client) if acks == 0 => format!("sent by {client} to broker {broker} {}", At(at)),
                (true, client) => format!("sent by {client} to broker {broker} with {} {}", Acks(acks), At(at)),
                (false, _) => format!("{sent} to broker {broker} {}", At(at)),
            };
            story.plot.push(format!("{connection} {broker} {acks}"));
            match sending.attempt.answer {
                Answer::Acknowledged { at, .. } => {
                    story.clauses.extend((number > 0 || story.is_whole).then_some(sent));
                    story.own(format!("acknowledged by broker {broker} {} with {}", At(at), Acks(acks)));
                }
                Answer::Failed { code, at, .. } => {
                    story.own(sent);
                    self.tell_interception(sending.attempt, at, story);
                    story.own(format!("answered with {} {}", error_name(code), At(at)));
                }
                Answer::None if acks == 0 => story.own(format!("{sent} with acks=0")),
                Answer::None => {
                    let is_read = matches!(sending.attempt.journey, Journey::Read(_));
                    story.own(format!("{sent}{}", if is_read { ", which read it" } else { "" }));
                    let until = sendings.get(number + 1).map_or(Duration::MAX, |next| next.attempt.at);
                    if !self.tell_interception(sending.attempt, until, story) {
                        self.tell_acts(&[broker], Some(&sending.attempt.client.name), at..=until, None, story);
                    }
                    story.shared("no answer reached the client".to_owned());
                }
            }
        }
    }

    /// Says whether a rule struck the attempt's connection before `until`.
    pub(super) fn tell_interception(&self, attempt: &Attempt, until: Duration, story: &mut Story) -> bool {
        let since = &self.interceptions[self.interceptions.partition_point(|it| it.at < attempt.at)..];
        let struck = since.iter().take_while(|it| it.at <= until).find(|it| it.connection == attempt.connection);
        struck.map(|it| story.shared(format!("`{}` struck its connection {}", it.rule, At(it.at)))).is_some()
    }

    pub(super) fn tell_ending(&self, trail: &Trail<'_>, story: &mut Story) {
        let Some(session) = trail.print().transaction() else { return };
        let told = self.endings.told(session, trail.sent.first.attempt.turn);
        if let Some((ending, (at, _))) = told.and_then(|ending| Some((ending, ending.reply?))) {
            let verb = if ending.is_commit { "committed" } else { "aborted" };
            story.shared(format!("{} {verb} its transaction {}", ending.client.name, At(at)));
        }
        match trail.copies.first() {
            Some((_, Status::Open)) => story.shared("the log has no marker for its transaction yet".to_owned()),
            Some((_, Status::Aborted)) if told.is_none_or(|ending| ending.is_commit) => {
                story.shared("a marker in the log aborts it".to_owned());
            }
            Some((_, Status::Committed)) if told.is_none() => story.shared("a marker in the log commits it".to_owned()),
            _ => {}
        }
    }
}

fn places<'a>(part: &Part<'a>) -> impl Iterator<Item = (&'a TopicPartition, Offset)> + use<'a> {
    let Part { case, trail, .. } = *part;
    let offsets = trail.copies.iter().map(|(offset, _)| *offset).chain(trail.receipts.iter().map(|it| it.offset));
    offsets.map(|offset| (&case.partition, offset))
}

/// The first items and the last, each with how many were left out just before it.
fn ends<T>(items: impl ExactSizeIterator<Item = T>) -> impl Iterator<Item = (usize, T)> {
    let count = items.len();
    items.enumerate().filter_map(move |(place, item)| match place + 1 {
        number if number < MOST_TOLD => Some((0, item)),
        number if number == count => Some((count - MOST_TOLD, item)),
        _ => None,
    })
}
