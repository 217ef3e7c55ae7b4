//! One line of the table of APIs, and the names that its request uses.

use std::ops::RangeInclusive;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use klamm_client::{Operation, Resource};
use klamm_rpc::{Connection, RpcError};
use klamm_wire::{ApiKey, ErrorCode, KafkaString, KafkaUuid, Request, Timestamp, text};

use super::site::{PATIENCE, Site};

/// Sends the request at a version, and gives the reply as text.
type Ask = Box<dyn Fn(&Connection, i16) -> BoxFuture<'static, Result<String, RpcError>>>;

pub struct Row {
    pub api: ApiKey,
    pub versions: RangeInclusive<i16>,
    /// In the order in which they are checked.
    pub needs: Vec<(Operation, Resource)>,
    /// Another operation that would do.
    pub stand_in: Option<Operation>,
    pub sign: Sign,
    pub ask: Ask,
}

/// How a refusal shows.
pub enum Sign {
    /// By the code for the kind of resource.
    Code,
    OtherCode(ErrorCode),
    /// By leaving this name out.
    Hides(KafkaString),
}

#[derive(Clone)]
pub struct Scene {
    prefix: String,
    pub topic_id: KafkaUuid,
    pub now: Timestamp,
}

impl Scene {
    pub fn new(site: &Site, topic_id: KafkaUuid) -> Self {
        Self { prefix: site.prefix.clone(), topic_id, now: Timestamp(site.host.calendar_ms()) }
    }

    pub fn name(&self, stem: &str) -> KafkaString {
        text(&format!("{}{stem}", self.prefix))
    }

    pub fn topic(&self) -> KafkaString {
        self.name("topic")
    }

    pub fn group(&self) -> KafkaString {
        self.name("group")
    }

    pub fn id(&self) -> KafkaString {
        self.name("id")
    }

    /// The name and the id of the topic, of which a version carries one.
    pub fn key(&self, is_by_id: bool) -> (KafkaString, KafkaUuid) {
        if is_by_id { (text(""), self.topic_id) } else { (self.topic(), KafkaUuid::default()) }
    }

    pub fn row<R: Request>(&self, needs: &[(Operation, Resource)], request: fn(&Self, i16) -> R) -> Row {
        let scene = self.clone();
        let ask = move |connection: &Connection, version| {
            let reply = connection.call_at(&request(&scene, version), version, PATIENCE);
            reply.map(|reply| Ok(format!("{:?}", reply?))).boxed()
        };
        let (needs, ask) = (needs.to_vec(), Box::new(ask));
        Row { api: R::KEY, versions: R::VERSIONS, needs, stand_in: None, sign: Sign::Code, ask }
    }
}

impl Row {
    pub fn at(self, versions: RangeInclusive<i16>) -> Self {
        Self { versions, ..self }
    }

    pub fn hiding(self, name: KafkaString) -> Self {
        Self { sign: Sign::Hides(name), ..self }
    }
}
