//! Why a group never processed a record, or did so late.

use klamm_wire::Offset;

use super::losses::deletion;
use super::{At, Hero, Story, Teller};
use crate::audit::Fate;
use crate::audit::groups::{Cause, Readable, Subject};
use crate::audit::label::shown;
use crate::history::Move;

impl Teller<'_> {
    pub fn of_skipped(&mut self, subject: &Subject<'_>, record: &Readable<'_>, cause: Cause<'_>) {
        let (case, offset) = (subject.case, record.offset);
        if !self.wants(Fate::Skipped, [(&case.partition, offset)]) {
            return;
        }
        let mut story = Story::default();
        if let Some(receipt) = record.trail.and_then(|trail| trail.receipts.last()) {
            story.own(format!("acknowledged by broker {} {}", receipt.broker, At(receipt.at)));
        }
        let deleted = |story: &mut Story| deletion(case, offset).into_iter().for_each(|clause| story.own(clause));
        let serving = subject.servings.iter().find(|serving| (serving.from..serving.to).contains(&offset));
        match cause {
            Cause::Moved { client, at, how, to } => {
                if how == Move::Reset {
                    deleted(&mut story);
                }
                story.shared(moved(client, how, to) + &format!(" {}", At(at)));
            }
            Cause::Abandoned { client, polled_at, at, is_abort } => {
                story.own(format!("polled by {client} {}", At(polled_at)));
                let end = match is_abort {
                    true => format!("{client} aborted the transaction that processed it {}", At(at)),
                    false => format!("{client} ended {} before it was done with it", At(at)),
                };
                match commit(subject, offset) {
                    Some((sent, commit)) if sent <= at => {
                        story.own(commit);
                        story.shared(end);
                    }
                    later => {
                        story.shared(end);
                        story.clauses.extend(later.map(|(_, commit)| commit));
                    }
                }
            }
            Cause::Replaced => {
                story
                    .shared("the group had processed another record at that offset, and went on from there".to_owned());
            }
            Cause::NeverPolled | Cause::NeverServed | Cause::NotTestified => {
                match serving {
                    Some(serving) => story.own(format!("served to {} {}", serving.client.name, At(serving.at))),
                    None => {
                        deleted(&mut story);
                        story.shared("never given to a member of the group".to_owned());
                    }
                }
                if matches!(cause, Cause::NotTestified) {
                    story.shared("not among the records that the application says it processed".to_owned());
                }
                match commit(subject, offset) {
                    Some((_, commit)) => story.shared(commit),
                    None => story.shared("the group has gone on past it".to_owned()),
                }
            }
        }
        let hero = Hero { group: Some(shown(subject.group)), ..Hero::of(&case.partition, record.trail, vec![offset]) };
        self.tell(Fate::Skipped, hero, story);
    }

    pub fn of_late(&mut self, subject: &Subject<'_>, record: Option<&Readable<'_>>, offset: Offset, after: Offset) {
        let partition = &subject.case.partition;
        if self.wants(Fate::Reordered, [(partition, offset)]) {
            let mut story = Story::default();
            story.own(format!("first processed when the group had already processed offset {after}"));
            let hero = Hero::of(partition, record.and_then(|record| record.trail), vec![offset]);
            self.tell(Fate::Reordered, Hero { group: Some(shown(subject.group)), ..hero }, story);
        }
    }
}

fn moved(client: &str, how: Move, to: Offset) -> String {
    match how {
        Move::Seek => format!("passed over on purpose: {client} sought offset {to}"),
        Move::GroupReset => format!("passed over on purpose: the group was reset to offset {to}"),
        Move::Reset => format!("auto.offset.reset moved {client} to offset {to}"),
        _ => format!("{client} went on from offset {to}"),
    }
}

/// The first commit past `offset` that holds, and when it was sent.
fn commit(subject: &Subject<'_>, offset: Offset) -> Option<(std::time::Duration, String)> {
    let (commit, _) = subject.commits.iter().find(|(commit, holds)| *holds && commit.offset > offset)?;
    let is_reader = subject.servings.iter().any(|serving| serving.client.key == commit.client.key);
    let is_outsider = commit.generation < 0 && commit.transaction.is_none() && !is_reader;
    let aside = if is_outsider { ", without being a member, as a reset does" } else { "" };
    Some((commit.at, format!("{} committed offset {} {}{aside}", commit.client.name, commit.offset, At(commit.at))))
}
