//! DeleteTopics, by name or by id.

use std::collections::BTreeMap;

use klamm_events::ControllerEvent;
use klamm_metadata::{Access, Image, Record};
use klamm_wire::acl::Operation;
use klamm_wire::messages::delete_topics_response::DeletableTopicResult;
use klamm_wire::messages::{DeleteTopicsRequest, DeleteTopicsResponse};
use klamm_wire::{ErrorCode, TopicId, TopicName};

use super::Core;
use super::admin::{Refused, denied, refuse};

/// A topic as a request gives it. Exactly one of the two should be there.
type Asked = (Option<TopicName>, TopicId);

impl Core {
    pub(super) fn delete_topics(
        &mut self,
        request: &DeleteTopicsRequest,
        version: i16,
        access: &Access,
    ) -> DeleteTopicsResponse {
        let by_name = request.topic_names.iter().map(|name| (Some(name.into()), TopicId::NONE));
        let by_either = request.topics.iter().map(|topic| (topic.name.as_ref().map(Into::into), topic.topic_id.into()));
        let asked: Vec<Asked> = by_name.chain(by_either).collect();
        let mut mentions = BTreeMap::<Asked, usize>::new();
        asked.iter().for_each(|topic| *mentions.entry(topic.clone()).or_default() += 1);

        let before = self.image.clone();
        // A topic that is given both by name and by id counts as a repeat of its name.
        let mut given_both_ways = BTreeMap::new();
        for topic in asked.iter().filter(|(_, id)| *id == TopicId::NONE) {
            let id = topic.0.as_ref().and_then(|name| before.topic(name)).map(|found| found.id);
            if let Some((id, count)) = id.and_then(|id| Some((id, mentions.remove(&(None, id))?))) {
                given_both_ways.insert(topic, id);
                *mentions.entry(topic.clone()).or_default() += count;
            }
        }
        let mut responses = Vec::new();
        for topic in &asked {
            let Some(count) = mentions.remove(topic) else { continue };
            let outcome = self.check_enabled(version).and_then(|()| authorize(&before, topic, access));
            let outcome = outcome.and_then(|()| find(&before, topic, count));
            responses.push(match outcome {
                Ok((name, id)) => self.delete_topic(name, id),
                Err(Refused(code, message)) => DeletableTopicResult {
                    name: topic.0.as_ref().map(Into::into),
                    topic_id: given_both_ways
                        .get(topic)
                        .filter(|_| code != ErrorCode::TopicAuthorizationFailed)
                        .copied()
                        .unwrap_or(topic.1)
                        .into(),
                    error_code: code.code(),
                    error_message: Some(message.into()),
                    ..Default::default()
                },
            });
        }
        DeleteTopicsResponse { responses, ..Default::default() }
    }

    fn check_enabled(&self, version: i16) -> Result<(), Refused> {
        let code = if version < 3 { ErrorCode::InvalidRequest } else { ErrorCode::TopicDeletionDisabled };
        if self.settings.delete_topic_enable { Ok(()) } else { refuse(code, "Topic deletion is disabled.") }
    }

    fn delete_topic(&mut self, name: TopicName, id: TopicId) -> DeletableTopicResult {
        let result = DeletableTopicResult { name: Some((&name).into()), topic_id: id.into(), ..Default::default() };
        self.write(Record::RemoveTopic(id));
        self.report(ControllerEvent::TopicDeleted { topic: name, topic_id: id });
        result
    }
}

/// Only a caller who may describe a topic learns that there is none.
fn authorize(image: &Image, (name, id): &Asked, access: &Access) -> Result<(), Refused> {
    let Some(name) = name.as_ref().or_else(|| Some(&image.topic_by_id(*id)?.name)) else { return Ok(()) };
    if access.allows_on_cluster(Operation::Delete) {
        return Ok(());
    }
    access.topic(Operation::Describe, name).map_err(denied)?;
    image.topic(name).map_or(Ok(()), |_| access.topic(Operation::Delete, name).map_err(denied))
}

fn find(image: &Image, asked: &Asked, mentions: usize) -> Result<(TopicName, TopicId), Refused> {
    let invalid = |message| refuse(ErrorCode::InvalidRequest, message);
    let unknown = |code, what| Refused(code, format!("This server does not host this {what}."));
    let topic = match asked {
        (None, TopicId::NONE) => return invalid("Neither topic name nor id were specified."),
        (Some(_), TopicId::NONE) if mentions > 1 => return invalid("Duplicate topic name."),
        (Some(name), TopicId::NONE) => {
            image.topic(name).ok_or_else(|| unknown(ErrorCode::UnknownTopicOrPartition, "topic-partition"))?
        }
        (Some(_), _) => return invalid("You may not specify both topic name and topic id."),
        (None, _) if mentions > 1 => return invalid("Duplicate topic id."),
        (None, id) => image.topic_by_id(*id).ok_or_else(|| unknown(ErrorCode::UnknownTopicId, "topic ID"))?,
    };
    Ok((topic.name.clone(), topic.id))
}
