//! Reads what nodes ask of controllers, in Klamm's own protocol.

use std::fmt::Debug;

use klamm_controller::{
    AllocateProducerIds, AlterPartition, BrokerHeartbeat, ControllerRequest, NotActive, RegisterBroker,
    RegistrationRefused, StaleBrokerEpoch, Wish,
};
use klamm_events::Listed;
use klamm_wire::{ApiKey, ErrorCode, NodeId};
use serde::de::DeserializeOwned;

use super::read_kafka_message;
use super::shapes::*;
use crate::action::Direction;
use crate::topology::node_name;

pub struct ControllerMessage {
    pub fields: Box<dyn Debug>,
    pub summary: String,
    /// It only shows that its sender is alive, or asks for news, or has none.
    pub is_routine: bool,
    /// What Kafka's controller would answer in its place.
    pub error: Option<ErrorCode>,
}

/// What a message comes to.
enum Gist {
    Routine(String),
    News(String),
    Refused(ErrorCode, String),
}

use Gist::{News, Refused, Routine};

/// `None` unless `body` is exactly one message of this key. A forwarded reply is read by its `request`'s body.
pub fn read_controller_message(
    key: i16,
    direction: Direction,
    body: &[u8],
    request: Option<&[u8]>,
) -> Option<ControllerMessage> {
    match direction {
        Direction::Request => read_request(key, body),
        Direction::Reply => read_reply(key, body, request),
    }
}

fn read_request(key: i16, body: &[u8]) -> Option<ControllerMessage> {
    match key {
        1000 => read(body, |it: &RegisterBroker| {
            News(if it.clean_epoch.is_some() { "registers after a clean stop" } else { "registers" }.into())
        }),
        1001 => read(body, |it: &BrokerHeartbeat| match it.wish {
            Wish::Wait => Routine(format!("alive and starting, at metadata offset {}", it.metadata_offset)),
            Wish::Serve => Routine(format!("alive, at metadata offset {}", it.metadata_offset)),
            Wish::ShutDown => News("wants to shut down".into()),
        }),
        1002 => read(body, |it: &AlterPartition| match &it.proposals[..] {
            [only] => {
                let isr: Vec<NodeId> = only.isr.iter().map(|member| member.0).collect();
                News(format!("proposes the ISR {}", Listed(&isr)))
            }
            all => News(format!("proposes new ISRs for {} partitions", all.len())),
        }),
        1003 => read(body, |_: &AllocateProducerIds| News("asks for a block of producer ids".into())),
        1004 => read(body, |it: &FetchMetadata| Routine(format!("asks for entries after offset {}", it.after))),
        1005 => {
            let Forward { api_key, version, body, .. } = decode(body)?;
            let api = ApiKey::from_code(api_key)?;
            let fields = read_kafka_message(api, version, Direction::Request, body).ok()?;
            Some(message(fields, News(format!("passes on {api} v{version}"))))
        }
        1010 => read(body, |(): &()| News("asks how the other controller stands".into())),
        1011 => read(body, |it: &Addressed<Append>| match (it.message.entries.len(), it.message.ballot.term) {
            (0, term) => Routine(format!("no entries, term {term}")),
            (count, term) => News(format!("{}, term {term}", entries(count))),
        }),
        1012 => read(body, |it: &Addressed<AskVote>| {
            let asks = if it.message.is_trial { "asks whether it would get a vote" } else { "asks for a vote" };
            News(format!("{asks} in term {}", it.message.ballot.term))
        }),
        1013 => {
            read(body, |it: &Addressed<Install>| News(format!("a snapshot up to offset {}", it.message.last.index)))
        }
        1014 => {
            read(body, |it: &Addressed<HandOver>| News(format!("hands over to {}", node_name(it.message.successor))))
        }
        _ => None,
    }
}

fn read_reply(key: i16, body: &[u8], request: Option<&[u8]>) -> Option<ControllerMessage> {
    match key {
        1000 => of_active(body, |it: &<RegisterBroker as ControllerRequest>::Answer| match it {
            Ok(registered) => News(format!("broker epoch {}", registered.epoch)),
            Err(why @ RegistrationRefused::OtherCluster(_)) => {
                Refused(ErrorCode::InconsistentClusterId, why.to_string())
            }
            Err(why) => Refused(ErrorCode::DuplicateBrokerRegistration, why.to_string()),
        }),
        1001 => for_registered(body, |it: &klamm_controller::BrokerStatus| match (it.may_shut_down, it.fenced) {
            (true, _) => News("may shut down".into()),
            (_, true) => Routine("fenced".into()),
            (_, false) => Routine("not fenced".into()),
        }),
        1002 => for_registered(body, |it: &Vec<klamm_controller::IsrOutcome>| {
            let refusal = it.iter().find_map(|outcome| outcome.as_ref().err());
            refusal.map_or(News("accepted".into()), |why| Refused(why.code(), why.to_string()))
        }),
        1003 => for_registered(body, |it: &std::ops::Range<i64>| News(format!("ids {} to {}", it.start, it.end - 1))),
        1004 => of_active(body, |it: &MetadataUpdate| match it {
            MetadataUpdate::Entries { entries, .. } if entries.is_empty() => Routine("no entries".into()),
            MetadataUpdate::Entries { entries: all, committed } => {
                News(format!("{}, committed up to offset {committed}", entries(all.len())))
            }
            MetadataUpdate::Snapshot { offset, .. } => News(format!("part of a snapshot up to offset {offset}")),
            MetadataUpdate::OtherCluster(id) => Refused(ErrorCode::InconsistentClusterId, format!("of cluster {id}")),
        }),
        1005 => read_forwarded(body, request).or_else(|| of_active(body, |_: &Forwarded| News("answered".into()))),
        1010 => read(body, |it: &Standing| match &it.history {
            Some(history) => News(format!("in term {}", history.term)),
            None => News("its disk is empty".into()),
        }),
        1011 => of_voter(body, |it: &Appended| match it {
            Appended::All => Routine("has them all".into()),
            Appended::Conflict => News("lacks the entry before them".into()),
            Appended::Outvoted(ballot) => News(format!("is in term {} already", ballot.term)),
        }),
        1012 => of_voter(body, |it: &Voted| News(if it.is_granted { "granted" } else { "not granted" }.into())),
        1013 => of_voter(body, |it: &Ballot| News(format!("in term {}", it.term))),
        1014 => of_voter(body, |(): &()| News("noted".into())),
        _ => None,
    }
}

fn read_forwarded(body: &[u8], request: Option<&[u8]>) -> Option<ControllerMessage> {
    let Forward { api_key, version, .. } = decode(request?)?;
    let Forwarded { body, offset } = decode::<Result<Forwarded, NotActive>>(body)?.ok()?;
    let api = ApiKey::from_code(api_key)?;
    let fields = read_kafka_message(api, version, Direction::Reply, body.ok()?).ok()?;
    Some(message(fields, News(format!("answers {api}, as of metadata offset {offset}"))))
}

fn entries(count: usize) -> String {
    format!("{count} {}", if count == 1 { "entry" } else { "entries" })
}

fn of_active<A: Debug + DeserializeOwned + 'static>(
    body: &[u8],
    gist: impl Fn(&A) -> Gist,
) -> Option<ControllerMessage> {
    read(body, |reply: &Result<A, NotActive>| {
        reply
            .as_ref()
            .map_or_else(|_| Refused(ErrorCode::NotController, "it is not the active controller".into()), gist)
    })
}

fn for_registered<A: Debug + DeserializeOwned + 'static>(
    body: &[u8],
    gist: impl Fn(&A) -> Gist,
) -> Option<ControllerMessage> {
    of_active(body, |answer: &Result<A, StaleBrokerEpoch>| {
        answer.as_ref().map_or_else(|why| Refused(ErrorCode::StaleBrokerEpoch, why.to_string()), &gist)
    })
}

fn of_voter<A: Debug + DeserializeOwned + 'static>(
    body: &[u8],
    gist: impl Fn(&A) -> Gist,
) -> Option<ControllerMessage> {
    read(body, |reply: &Result<A, Declined>| match reply {
        Ok(answer) => gist(answer),
        Err(Declined::NotRunning) => News("declined: it is not in the quorum now".into()),
        Err(Declined::Misdirected) => News("declined: it is meant for another node or cluster".into()),
        Err(Declined::NotVoting) => News("declined: it lost its disk, and has not caught up".into()),
        Err(Declined::Gap) => News("declined: the entries would leave a gap".into()),
    })
}

fn read<M: Debug + DeserializeOwned + 'static>(
    body: &[u8],
    gist: impl FnOnce(&M) -> Gist,
) -> Option<ControllerMessage> {
    let fields = decode(body)?;
    let gist = gist(&fields);
    Some(message(Box::new(fields), gist))
}

fn decode<M: DeserializeOwned>(body: &[u8]) -> Option<M> {
    postcard::take_from_bytes(body).ok().and_then(|(message, rest)| rest.is_empty().then_some(message))
}

fn message(fields: Box<dyn Debug>, gist: Gist) -> ControllerMessage {
    let (summary, is_routine, error) = match gist {
        Routine(summary) => (summary, true, None),
        News(summary) => (summary, false, None),
        Refused(error, summary) => (summary, false, Some(error)),
    };
    ControllerMessage { fields, summary, is_routine, error }
}
