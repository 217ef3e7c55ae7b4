//! A message in a few words.

use std::fmt::Debug;

use bytes::Bytes;
use klamm_lab::internal::{Direction, read_controller_message, read_kafka_message};
use klamm_wire::messages::{FetchRequest, FetchResponse, ProduceRequest, ProduceResponse};
use klamm_wire::{ApiKey, KafkaString, KafkaUuid, Message, TopicKey, WireError};

use super::Namer;
use super::facts::{self, cut, plural};
use super::kept::{Contents, Kept};
use super::load::Load;
use super::talk::reply_version;
use super::transfers::topic_name;
use super::tree::{self, Tree};

const MOST_CHARACTERS: usize = 120;
/// More partitions or topics than this are only counted.
const MOST_NAMED: usize = 2;
/// The fields that are worth a mention where they have one value throughout a message, with the words before them.
const TELLING: [(&str, &str); 17] = [
    ("group_id", "group "),
    ("transactional_id", "transactional id "),
    ("key", "for "),
    ("coordinator_keys", "for "),
    ("subscribed_topic_names", "subscribes to "),
    ("generation_id", "generation "),
    ("member_epoch", "member epoch "),
    ("producer_id", "producer "),
    ("producer_epoch", "epoch "),
    ("committed_offset", "offset "),
    ("offset", "offset "),
    ("end_offset", "ends at offset "),
    ("protocol_name", "assignor "),
    ("client_software_name", ""),
    ("client_software_version", ""),
    ("resource_name", ""),
    ("error_message", ""),
];

/// A message's fields, by whichever protocol it is in, or why it has none.
pub fn read(message: &Kept, request: Option<&Kept>) -> Result<(Box<dyn Debug>, Option<String>), String> {
    let (header, body) = message.open()?;
    let Some(api) = header.api() else {
        let request = request.and_then(|request| request.open().ok()).map(|(_, body)| body);
        let read = (!message.route.is_of_client())
            .then(|| read_controller_message(header.key, message.direction, &body, request.as_deref()));
        let read = read.flatten().ok_or_else(|| format!("malformed: {}", WireError::UnknownApi(header.key)))?;
        return Ok((read.fields, Some(read.summary)));
    };
    let version =
        if message.direction == Direction::Reply { reply_version(api, header.version, &body) } else { header.version };
    if !api.versions().contains(&version) {
        let (first, last) = api.versions().into_inner();
        return Err(format!("version {version}, and Kafka 4.3 has only {first} to {last}"));
    }
    Ok((read_kafka_message(api, version, message.direction, body).map_err(|error| error.to_string())?, None))
}

pub fn of(message: &Kept, request: Option<&Kept>, namer: &Namer) -> String {
    let summary = of_transfer(message, namer).unwrap_or_else(|| match read(message, request) {
        Ok((_, Some(summary))) | Err(summary) => summary,
        Ok((fields, None)) => of_fields(message, &tree::of(&*fields), namer),
    });
    cut(&summary, MOST_CHARACTERS)
}

fn of_transfer(message: &Kept, namer: &Namer) -> Option<String> {
    let (api, (header, mut body)) = (message.api()?, message.open().ok()?);
    let version = Some(header.version).filter(|version| api.versions().contains(version))?;
    let named = |name: &KafkaString, id: KafkaUuid, index: i32| {
        format!("{}-{index}", topic_name(&TopicKey::new(version, name, id), namer))
    };
    let is_excerpt = matches!(message.contents, Contents::Slimmed(_));
    let load = |records: &Option<Bytes>| Load::read(records.as_deref().unwrap_or_default(), is_excerpt).0;
    let (mut parts, mut loads) = (Vec::new(), Vec::new());
    Some(match (api, message.direction) {
        (ApiKey::Produce, Direction::Request) => {
            for topic in ProduceRequest::decode(&mut body, version).ok()?.topic_data {
                parts.extend(topic.partition_data.iter().map(|it| named(&topic.name, topic.topic_id, it.index)));
                loads.extend(topic.partition_data.iter().map(|it| load(&it.records)));
            }
            format!("{} for {}", carried(&loads), listed(&parts, "partitions"))
        }
        (ApiKey::Produce, Direction::Reply) => {
            for topic in ProduceResponse::decode(&mut body, version).ok()?.responses {
                parts.extend(topic.partition_responses.iter().map(|it| match it.error_code {
                    0 => format!("{} at offset {}", named(&topic.name, topic.topic_id, it.index), it.base_offset),
                    _ => format!("{} failed", named(&topic.name, topic.topic_id, it.index)),
                }));
            }
            listed(&parts, "partitions")
        }
        (ApiKey::Fetch, Direction::Request) => {
            let request = FetchRequest::decode(&mut body, version).ok()?;
            for topic in &request.topics {
                let name = |index| named(&topic.topic, topic.topic_id, index);
                parts.extend(
                    topic.partitions.iter().map(|it| format!("{} from offset {}", name(it.partition), it.fetch_offset)),
                );
            }
            if parts.is_empty() && request.session_epoch > 0 {
                "the same as before".to_owned()
            } else {
                listed(&parts, "partitions")
            }
        }
        (ApiKey::Fetch, Direction::Reply) => {
            let mut others = Vec::new();
            for topic in FetchResponse::decode(&mut body, version).ok()?.responses {
                for data in &topic.partitions {
                    let (name, load) =
                        (|| named(&topic.topic, topic.topic_id, data.partition_index), load(&data.records));
                    match (data.error_code, data.diverging_epoch.end_offset) {
                        _ if load.bytes > 0 => {
                            parts.push(name());
                            loads.push(load);
                        }
                        (0, ..0) => {}
                        (0, end) => others.push(format!("{} diverges by offset {end}", name())),
                        _ => others.push(format!("{} failed", name())),
                    }
                }
            }
            let of = format!("{} of {}", carried(&loads), listed(&parts, "partitions"));
            match loads[..] {
                [] if others.is_empty() => "no records".to_owned(),
                [] => listed(&others, "partitions"),
                [only] if only.first_offset == only.last_offset => format!("{of}, offset {}", only.first_offset),
                [only] => format!("{of}, offsets {} to {}", only.first_offset, only.last_offset),
                _ => of,
            }
        }
        _ => return None,
    })
}

/// Such as `3 records and 1 marker`.
pub fn carried(loads: &[Load]) -> String {
    let (records, markers) = (loads.iter().map(|it| it.records).sum(), loads.iter().map(|it| it.markers).sum());
    match (records, markers) {
        (_, 0) => plural(records, "record", "records"),
        (0, _) => plural(markers, "marker", "markers"),
        _ => format!("{} and {}", plural(records, "record", "records"), plural(markers, "marker", "markers")),
    }
}

fn listed(parts: &[String], many: &str) -> String {
    if (1..=MOST_NAMED).contains(&parts.len()) { parts.join(", ") } else { format!("{} {many}", parts.len()) }
}

fn of_fields(message: &Kept, tree: &Tree, namer: &Namer) -> String {
    let mut values: [Vec<String>; TELLING.len()] = Default::default();
    let (mut places, mut outcome, mut nodes) = (Vec::<(String, Vec<i64>)>::new(), None, Vec::new());
    facts::walk(tree, namer, &mut |name, value, context| {
        if let Some(topic) = &context.topic {
            if places.last().is_none_or(|(last, _)| last != topic) {
                places.push((topic.clone(), Vec::new()));
            }
            let index = context.index.or(value.number().filter(|_| matches!(name, "partitions" | "partition_indexes")));
            let indexes = &mut places.last_mut().expect("one was just added").1;
            indexes.extend(index.filter(|index| indexes.last() != Some(index)));
        }
        let (Tree::Word(text) | Tree::Text(text)) = value else { return };
        let is_unset = text.is_empty() || (matches!(value, Tree::Word(_)) && (text == "None" || text.starts_with('-')));
        match (name, TELLING.iter().position(|(telling, _)| *telling == name)) {
            ("committed" | "transaction_result", _) => outcome = Some(if text == "true" { "commit" } else { "abort" }),
            ("node_id", _) if message.api() == Some(ApiKey::FindCoordinator) && value.number() > Some(0) => {
                nodes.push(format!("broker {text}"));
            }
            (_, Some(place)) if !is_unset && values[place].last() != Some(text) => values[place].push(text.clone()),
            _ => {}
        }
    });
    let places = places.into_iter().map(|(topic, indexes)| match indexes[..] {
        [] => topic,
        [only] => format!("{topic}-{only}"),
        _ => format!("{topic} ({} partitions)", indexes.len()),
    });
    let places: Vec<String> = places.collect();
    let mut parts: Vec<String> = outcome.map(str::to_owned).into_iter().chain(nodes).collect();
    parts.extend((!places.is_empty()).then(|| listed(&places, "topics")));
    let single = TELLING.iter().zip(&values).filter(|(_, values)| values.len() == 1);
    parts.extend(single.map(|((_, words), values)| format!("{words}{}", values[0])));
    match (parts.is_empty(), message.direction, message.error) {
        (false, ..) => parts.join(", "),
        (_, Direction::Reply, None) => "no error".to_owned(),
        (_, Direction::Reply, Some(_)) => "failed".to_owned(),
        (_, Direction::Request, _) => format!("version {}", message.key_and_version.unwrap_or_default().1),
    }
}
