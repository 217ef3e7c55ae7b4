//! Why a log lacks a record: the faults around its sending, the election that followed, and the cut.

use std::ops::RangeInclusive;
use std::time::Duration;

use klamm_events::{DeletionReason, ElectionKind};
use klamm_wire::{NodeId, Offset, TopicPartition};

use super::{At, Story, Teller};
use crate::audit::chronicle::{Act, Reign, What};
use crate::audit::fates::{Receipt, Standing};
use crate::audit::label::shown;
use crate::audit::ledger::{Attempt, Journey};
use crate::audit::records::Part;
use crate::audit::{Case, Fate};
use crate::topology::node_name;

/// The actions that a story tells of from before a time, and from after it.
const MOST_ACTS: usize = 3;

impl Teller<'_> {
    pub(super) fn tell_standing(&self, fate: Fate, &Part { case, trail, .. }: &Part<'_>, story: &mut Story) {
        match (trail.standing, trail.receipts.last()) {
            (Standing::Lost, Some(receipt)) if let Some(at) = trail.razed_at => {
                self.tell_acts(&[receipt.broker], None, receipt.at..=at, None, story);
                story.shared(format!("every controller's disk was empty {}, and the topic was gone with them", At(at)));
            }
            (Standing::Lost, Some(receipt)) => self.tell_loss(case, receipt, story),
            (Standing::Dropped, _) => self.tell_drop(case, trail.sent.first.attempt, story),
            (Standing::Removed, Some(receipt)) => {
                story.shared(deletion(case, receipt.offset).unwrap_or_else(|| match &case.log {
                    Some(log) if receipt.offset >= log.start => "removed by compaction".to_owned(),
                    _ => "the log now starts after it".to_owned(),
                }));
            }
            (Standing::Pending, _) if case.log.is_none() => {
                story.shared("its partition has no running leader".to_owned());
            }
            (Standing::Kept, _) if fate == Fate::Kept => {
                story.own(format!("the leader's log holds it at offset {}", trail.copies[0].0));
            }
            _ => {}
        }
    }

    fn tell_loss(&self, case: &Case<'_>, &Receipt { offset, at, broker, acks, .. }: &Receipt, story: &mut Story) {
        let successor = case.past.reigns_without(broker, at, offset).first();
        let until = successor.map_or(Duration::MAX, |reign| reign.since.max(at));
        let replicas = case.state.iter().flat_map(|state| &state.replicas).copied();
        let nodes: Vec<NodeId> = replicas.chain([broker]).collect();
        let mut faults = Story::default();
        self.tell_acts(&nodes, None, at..=until, Some((broker, &case.partition, offset)), &mut faults);
        story.clauses.extend(faults.clauses);
        story.own(successor.map_or("the leader's log does not hold it".to_owned(), |reign| election(case, reign, at)));
        // All that one election lost is one story, whether it was acknowledged before that or after.
        story.plot = vec![format!("{broker} {acks} {:?}", successor.map(|reign| reign.epoch))];
        let cuts = || case.past.cuts(at, offset);
        let Some(cut) = cuts().find(|cut| cut.node == broker).or_else(|| cuts().next()) else { return };
        story.own(match cut.what {
            What::TornTail { .. } => format!("broker {} cut its log's torn end {}", cut.node, At(cut.at)),
            _ => format!("truncated from broker {} {}", cut.node, At(cut.at)),
        });
    }

    fn tell_drop(&self, case: &Case<'_>, attempt: &Attempt, story: &mut Story) {
        let Attempt { broker, at, .. } = *attempt;
        let reigns = &case.past.reigns;
        let own = reigns.iter().rposition(|reign| reign.leader == broker && reign.since <= at);
        let successor = reigns.get(own.map_or(0, |own| own + 1));
        let until = successor.map_or(Duration::MAX, |reign| reign.since.max(at));
        if !self.tell_interception(attempt, until, story) {
            self.tell_acts(&[broker], Some(&attempt.client.name), at..=until, None, story);
        }
        match attempt.journey {
            Journey::Read(_) => {
                story.shared(format!("broker {broker} read it"));
                successor.into_iter().for_each(|reign| story.shared(election(case, reign, at)));
                story.shared("the leader's log does not hold it".to_owned());
            }
            Journey::OnItsWay | Journey::NeverRead => story.shared(format!("broker {broker} never read it")),
        }
    }

    /// Tells the faults of these nodes and this client that were in force when `during` began, or came within it.
    /// `held` is a record that a leader had by then.
    pub(super) fn tell_acts(
        &self,
        nodes: &[NodeId],
        client: Option<&str>,
        during: RangeInclusive<Duration>,
        held: Option<(NodeId, &TopicPartition, Offset)>,
        story: &mut Story,
    ) {
        let acts = &*self.ledger.chronicle.acts;
        // An action that follows an acknowledgement comes in the same instant.
        let is_before = |act: &Act| act.at < *during.start() || act.at == *during.start() && held.is_none();
        let (before, after) = acts.split_at(acts.partition_point(is_before));
        let names_client = |act: &Act| client.is_some_and(|name| act.text.split(' ').any(|word| word == name));
        // A broken connection is opened again, so it explains a missing answer and no loss.
        let is_harmless = |verb: &str| matches!(verb, "start" | "resume") || verb == "disconnect" && held.is_some();
        let is_fault = |act: &&Act| {
            !is_harmless(act.verb()) && (names_client(act) || act.struck.iter().any(|it| nodes.contains(it)))
        };
        let lasting = before.iter().enumerate().rev().take_while(|(_, act)| act.text != "reset");
        let lasting = lasting.filter(|(place, act)| is_fault(act) && lasts(act, &before[place + 1..]));
        let mut lasting: Vec<&Act> = lasting.map(|(_, act)| act).take(MOST_ACTS).collect();
        lasting.reverse();
        lasting.into_iter().for_each(|act| story.shared(clause(act, nodes, "had been")));
        for act in after.iter().take_while(|act| act.at <= *during.end()).filter(is_fault).take(MOST_ACTS) {
            let is_uncopied = held.is_some_and(|(leader, partition, offset)| {
                act.struck.contains(&leader) && act.copied.iter().any(|(it, end)| it == partition && *end <= offset)
            });
            let aside = if is_uncopied { " before a follower fetched it" } else { "" };
            story.shared(clause(act, nodes, "was") + aside);
        }
    }
}

/// Whether none of the `later` actions has ended what `act` began.
fn lasts(act: &Act, later: &[Act]) -> bool {
    let is_undone_by =
        |verb| later.iter().any(|it| it.verb() == verb && act.struck.iter().all(|node| it.struck.contains(node)));
    match act.verb() {
        "kill" | "stop" | "power-off" | "wipe" => !is_undone_by("start") && !is_undone_by("restart"),
        "pause" => !is_undone_by("resume"),
        "isolate" | "cut" | "slow" | "throttle" | "fill" | "fail" | "half-open" => !later.iter().any(Act::heals),
        _ => false,
    }
}

fn clause(act: &Act, nodes: &[NodeId], was: &str) -> String {
    let participle = match act.verb() {
        "kill" => "killed",
        "stop" => "told to stop",
        "restart" => "told to restart",
        "pause" => "paused",
        "power-off" => "powered off",
        "wipe" => "wiped",
        "isolate" => "isolated",
        _ => "",
    };
    let struck: Vec<NodeId> = act.struck.iter().copied().filter(|node| nodes.contains(node)).collect();
    match &struck[..] {
        [node] if !participle.is_empty() => format!("{} {was} {participle} {}", node_name(*node), At(act.at)),
        [others @ .., last] if !participle.is_empty() => {
            let were = if was == "was" { "were" } else { was };
            format!("brokers {} and {last} {were} {participle} {}", klamm_events::Listed(others), At(act.at))
        }
        _ => format!("`{}` {was} done {}", shown(&act.text), At(act.at)),
    }
}

fn election(case: &Case<'_>, reign: &Reign, sent_at: Duration) -> String {
    let elected = case.past.incidents.iter().find_map(|incident| match incident.what {
        What::Elected { epoch, kind } if epoch == reign.epoch => Some((incident.at, kind)),
        _ => None,
    });
    let how = match elected.map(|(_, kind)| kind) {
        Some(ElectionKind::Unclean) => ", uncleanly,",
        Some(ElectionKind::LastKnownLeader) => ", as the last known leader,",
        Some(ElectionKind::BestLog) => ", for the best log that was left,",
        _ => ",",
    };
    let Reign { leader, log_end, .. } = reign;
    let when = match elected {
        Some((at, _)) if at < sent_at => format!("had been elected {}", At(at)),
        Some((at, _)) => format!("was elected {}", At(at)),
        None => format!("began to lead {}", At(reign.since)),
    };
    format!("broker {leader} {when}{how} with a log that ended before offset {log_end}")
}

pub(super) fn deletion(case: &Case<'_>, offset: Offset) -> Option<String> {
    let (at, reason) = case.past.deletion(offset)?;
    let by = match reason {
        DeletionReason::Age => "by retention.ms",
        DeletionReason::Size => "by retention.bytes",
        DeletionReason::Requested | DeletionReason::FilesMissing => "on request",
    };
    Some(format!("deleted {by} {}", At(at)))
}
