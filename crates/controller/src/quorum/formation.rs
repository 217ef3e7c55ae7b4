//! What a starting controller makes of the others' answers. Nothing here waits or touches the world.
//!
//! There is no format step, so an empty disk means either a new cluster or a lost disk. A controller that has one
//! asks every other. If all are empty, the one with the lowest id founds the cluster. Otherwise it may have voted and
//! acknowledged entries in a life that it has forgotten. Whatever it promised then, one of the others knows of it: so
//! it votes in no term that they have seen, and not at all until its log is as complete as the best of theirs.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use klamm_host::Address;
use klamm_settings::Voter;
use klamm_wire::{ClusterId, NodeId};
use serde::{Deserialize, Serialize};

use super::types::{Charter, Position};
use crate::ControllerError;

/// What a controller tells about itself.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Standing {
    pub node: NodeId,
    /// Tells this process from others of the same node.
    pub process: u128,
    /// `None` on an empty disk.
    pub history: Option<History>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct History {
    pub charter: Charter,
    pub term: u64,
    /// Whether it won the election of `term`.
    pub has_led: bool,
    pub last: Position,
    /// If this process founded the cluster, the processes that it saw then. They have nothing to forget.
    pub witnesses: Vec<u128>,
}

/// A listed voter, with its answer or what went wrong.
pub(super) type Answer<'a> = (&'a Voter, Result<Standing, String>);

#[derive(Debug)]
pub(super) enum Step<T> {
    /// For these voters, each with what is wrong there.
    Wait(Vec<String>),
    Go(T),
}

#[derive(Debug)]
pub(super) enum Entrance {
    Found { voters: BTreeMap<NodeId, Address>, witnesses: Vec<u128> },
    Join { charter: Charter, term: u64, target: Option<Position> },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Candidacy {
    None,
    /// It asks first whether it would be elected, so that it cannot disturb a leader.
    OnTrial,
    /// It was the last leader. After a restart the others keep to its lease, and would refuse any trial.
    Outright,
}

/// How a controller with an empty disk gets into the quorum.
pub(super) fn entrance(own: &Standing, answers: &[Answer<'_>]) -> Result<Step<Entrance>, ControllerError> {
    let standings = || answers.iter().filter_map(|(_, answer)| answer.as_ref().ok());
    let histories = || standings().filter_map(|standing| standing.history.as_ref());
    let charter = histories().next().map(|history| &history.charter);
    let missing = problems(answers, charter.map(|charter| charter.cluster_id));
    if !missing.is_empty() {
        return Ok(Step::Wait(missing));
    }
    if !standings().any(|standing| standing.process == own.process) {
        return Err(ControllerError::NotListed(own.node));
    }
    if let Some(charter) = charter {
        let is_witness = histories().any(|history| history.witnesses.contains(&own.process));
        let term = histories().map(|history| history.term).max().filter(|_| !is_witness).unwrap_or(0);
        let target =
            histories().map(|history| history.last).max().filter(|&last| !is_witness && last > Position::FIRST);
        return Ok(Step::Go(Entrance::Join { charter: charter.clone(), term, target }));
    }
    let voters: BTreeMap<_, _> =
        standings().zip(answers).map(|(standing, (voter, _))| (standing.node, voter.address.clone())).collect();
    Ok(match voters.first_key_value() {
        Some((founder, address)) if *founder != own.node => {
            Step::Wait(vec![format!("{address} (is to form the cluster)")])
        }
        _ => Step::Go(Entrance::Found { voters, witnesses: standings().map(|standing| standing.process).collect() }),
    })
}

/// Once a member has found a majority of its cluster, whether and how it should call an election.
pub(super) fn candidacy(
    node: NodeId,
    ours: ClusterId,
    answers: &[Answer<'_>],
) -> Result<Step<Candidacy>, ControllerError> {
    let members = || {
        let standings = answers.iter().filter_map(|(_, answer)| answer.as_ref().ok());
        standings.filter_map(|standing| Some((standing.node, standing.history.as_ref()?)))
    };
    let clusters = || members().map(|(_, history)| history.charter.cluster_id);
    match clusters().find(|&id| clusters().filter(|&other| other == id).count() > answers.len() / 2) {
        None => Ok(Step::Wait(problems(answers, Some(ours)))),
        Some(theirs) if theirs != ours => Err(ControllerError::OtherCluster { ours, theirs }),
        Some(_) => {
            let fellows = || members().filter(|(_, history)| history.charter.cluster_id == ours);
            let term = fellows().map(|(_, history)| history.term).max();
            let led_last = |history: &History| history.has_led && Some(history.term) == term;
            let best = fellows().max_by_key(|(id, history)| (history.last, led_last(history), Reverse(*id)));
            Ok(Step::Go(match best.filter(|(id, _)| *id == node) {
                None => Candidacy::None,
                Some((_, own)) if led_last(own) => Candidacy::Outright,
                Some(_) => Candidacy::OnTrial,
            }))
        }
    }
}

fn problems(answers: &[Answer<'_>], cluster_id: Option<ClusterId>) -> Vec<String> {
    let nodes = || answers.iter().filter_map(|(_, answer)| Some(answer.as_ref().ok()?.node));
    let problem = |(voter, answer): &Answer<'_>| {
        let problem = match answer {
            Err(cause) => cause.clone(),
            Ok(Standing { node, .. }) if voter.id.is_some_and(|id| id != *node) => format!("is node {node}"),
            Ok(Standing { node, .. }) if nodes().filter(|other| other == node).count() > 1 => {
                format!("is node {node}, as is another")
            }
            Ok(Standing { history: Some(History { charter, .. }), .. }) if Some(charter.cluster_id) != cluster_id => {
                format!("belongs to cluster {}", charter.cluster_id)
            }
            Ok(_) => return None,
        };
        Some(format!("{} ({problem})", voter.address))
    };
    answers.iter().filter_map(problem).collect()
}

/// The list in the settings must be the one that the cluster was formed with, though addresses may differ.
pub(super) fn check_voters(node: NodeId, listed: &[Voter], charter: &Charter) -> Result<(), ControllerError> {
    let mut ids = listed.iter().filter_map(|voter| voter.id).chain([node]);
    if listed.len() == charter.voters.len() && ids.all(|id| charter.voters.contains_key(&id)) {
        return Ok(());
    }
    Err(ControllerError::OtherVoters { formed_by: charter.voters.keys().copied().collect() })
}
