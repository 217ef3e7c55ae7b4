//! Sends one request to both servers, and waits until both have answered and come to rest.

use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::{Value, json};

use super::data::Effect;
use super::link::{CLOSED, HELD, Link};
use super::names::{MARK, Names};
use super::schema::Schemas;
use super::server::Server;
use super::values::find_all;

/// How long one server may take to do what the other has done.
const PATIENCE: Duration = Duration::from_secs(5);
/// How long both must be silent, after answering later requests, for a reply to count as held back.
const QUIET: Duration = Duration::from_millis(40);
const GLANCE: Duration = Duration::from_millis(1);

/// Kafka's, then Klamm's.
pub type Both<T> = [T; 2];

/// The two servers, during one round.
pub struct Pair<'a, 'b> {
    schemas: &'a Schemas,
    servers: &'b mut Both<Server<'a>>,
    links: Both<Link>,
    names: Both<Names>,
    prefix: String,
}

pub enum Outcome {
    Replies(Both<Value>),
    /// Both servers hold their replies back, on these connections.
    Held(Both<Link>),
}

impl<'a, 'b> Pair<'a, 'b> {
    /// Clears away what earlier rounds left.
    pub fn new(schemas: &'a Schemas, servers: &'b mut Both<Server<'a>>, prefix: &str) -> Result<Self> {
        servers.iter_mut().try_for_each(Server::tidy)?;
        servers[0].await_metadata()?;
        let names = [Names::new(prefix), Names::new(prefix)];
        Ok(Self { schemas, links: connect(servers)?, servers, names, prefix: prefix.to_owned() })
    }

    pub fn exchange(&mut self, api: &str, version: i16, request: &Value, effect: Effect) -> Result<Outcome> {
        for (link, names) in self.links.iter_mut().zip(&mut self.names) {
            link.send(self.schemas, api, version, &names.resolve(request))?;
        }
        let replies = match effect {
            Effect::Rebalance => receive_unless_held(self.schemas, self.servers, &mut self.links)?,
            _ => Some(receive(self.schemas, &mut self.links, [json!(HELD), json!(HELD)])?),
        };
        let Some(replies) = replies else {
            return Ok(Outcome::Held(std::mem::replace(&mut self.links, connect(self.servers)?)));
        };
        if replies.iter().any(|reply| reply == CLOSED || reply == HELD) {
            self.links = connect(self.servers)?;
        }
        match effect {
            Effect::Metadata if may_have_changed(api, request, &replies) => self.await_metadata()?,
            Effect::Transactions => self.servers.iter_mut().try_for_each(Server::await_markers)?,
            _ => {}
        }
        Ok(Outcome::Replies(self.symbolise(&replies)))
    }

    /// Repeats a request to each server until the reply holds `text`, or patience runs out.
    pub fn repeat(&mut self, api: &str, version: i16, request: &Value, text: &str) -> Result<Both<Value>> {
        let mut replies = [Value::Null, Value::Null];
        for ((link, names), reply) in self.links.iter_mut().zip(&mut self.names).zip(&mut replies) {
            let start = Instant::now();
            while !reply.to_string().contains(text) && !reply.is_string() && start.elapsed() < PATIENCE {
                std::thread::sleep(start.elapsed() / 4);
                link.send(self.schemas, api, version, &names.resolve(request))?;
                *reply = names.symbolise("", &link.receive(self.schemas, PATIENCE)?);
            }
        }
        Ok(replies)
    }

    /// The replies that were held back, if they have come.
    pub fn collect(&mut self, links: &mut Both<Link>) -> Result<Option<Both<Value>>> {
        Ok(receive_unless_held(self.schemas, self.servers, links)?.map(|replies| self.symbolise(&replies)))
    }

    fn symbolise(&mut self, replies: &Both<Value>) -> Both<Value> {
        [0, 1].map(|side| self.names[side].symbolise("", &replies[side]))
    }

    /// Klamm answers once its broker shows a change, so it is waited for only where a topic is made on first use.
    fn await_metadata(&mut self) -> Result<()> {
        let [kafka, klamm] = &mut *self.servers;
        kafka.await_metadata()?;
        let (mut topics, start) = ([kafka.topics()?, klamm.topics()?], Instant::now());
        while topics[0].keys().any(|name| name.starts_with(&self.prefix) && !topics[1].contains_key(name))
            && start.elapsed() < PATIENCE
        {
            std::thread::sleep(GLANCE);
            topics[1] = klamm.topics()?;
        }
        for (names, topics) in self.names.iter_mut().zip(topics) {
            topics.into_iter().for_each(|(name, id)| names.learn_topic(&name, id));
        }
        Ok(())
    }
}

fn connect(servers: &Both<Server>) -> Result<Both<Link>> {
    Ok([Link::open(&servers[0].address)?, Link::open(&servers[1].address)?])
}

/// Whether some item succeeded, or for Metadata, whether one was missing and so may be made.
fn may_have_changed(api: &str, request: &Value, replies: &Both<Value>) -> bool {
    let mut codes = replies.iter().flat_map(|reply| find_all(reply, "ErrorCode"));
    if api == "Metadata" {
        request["AllowAutoTopicCreation"] != false && codes.any(|code| code != 0)
    } else {
        codes.any(|code| code == 0)
    }
}

/// Waits for those of `replies` that have not come.
fn receive(schemas: &Schemas, links: &mut Both<Link>, mut replies: Both<Value>) -> Result<Both<Value>> {
    for (link, reply) in links.iter_mut().zip(&mut replies).filter(|(_, reply)| **reply == HELD) {
        *reply = link.receive(schemas, PATIENCE)?;
    }
    Ok(replies)
}

/// If both servers were merely slow, nothing is lost: their replies are compared when they come.
fn receive_unless_held(
    schemas: &Schemas,
    servers: &mut Both<Server>,
    links: &mut Both<Link>,
) -> Result<Option<Both<Value>>> {
    for patience in [GLANCE, GLANCE, QUIET] {
        let replies = [links[0].receive(schemas, patience)?, links[1].receive(schemas, GLANCE)?];
        if replies.iter().any(|reply| reply != HELD) {
            return receive(schemas, links, replies).map(Some);
        }
        for server in servers.iter_mut() {
            server.call("DescribeGroups", 0, json!({ "Groups": [MARK] }))?;
        }
    }
    Ok(None)
}
