//! One of the two servers, and the conditions that show it to be at rest.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use xtask::wait_for;

use super::link::Link;
use super::names::MARK;
use super::schema::{Schemas, Versions};
use super::values::{find_all, items};

const PATIENCE: Duration = Duration::from_secs(120);
const BROKER: i32 = 4;
const GROUP: i32 = 32;

pub struct Server<'a> {
    pub address: String,
    schemas: &'a Schemas,
    /// For the calls below, which are not compared.
    link: Link,
    pub advertised: BTreeMap<String, Versions>,
}

impl<'a> Server<'a> {
    /// Returns once its coordinators serve.
    pub fn connect(address: String, schemas: &'a Schemas) -> Result<Self> {
        let mut server = Self { link: Link::open(&address)?, address, schemas, advertised: BTreeMap::new() };
        for api in items(&server.call("ApiVersions", 0, json!({}))?["ApiKeys"]) {
            let [key, first, last] =
                ["ApiKey", "MinVersion", "MaxVersion"].map(|name| api[name].as_i64().unwrap_or(-1) as i16);
            let name = schemas.api_with_key(key).map_or_else(|| format!("API {key}"), str::to_owned);
            server.advertised.insert(name, first..=last);
        }
        for key_type in [0, 1] {
            server.until_no_error("FindCoordinator", 1, json!({ "Key": MARK, "KeyType": key_type }))?;
        }
        // Each internal topic has one partition, so one id shows that all is loaded.
        server.until_no_error("OffsetFetch", 2, json!({ "GroupId": MARK, "Topics": null }))?;
        server.until_no_error("InitProducerId", 0, json!({ "TransactionalId": MARK, "TransactionTimeoutMs": 1000 }))?;
        Ok(server)
    }

    pub fn call(&mut self, api: &str, version: i16, request: Value) -> Result<Value> {
        self.link.send(self.schemas, api, version, &request)?;
        let reply = self.link.receive(self.schemas, PATIENCE)?;
        ensure!(reply.is_object(), "{api} at {}: {reply}", self.address);
        Ok(reply)
    }

    fn until(&mut self, api: &str, version: i16, request: Value, holds: impl Fn(&Value) -> bool) -> Result<()> {
        wait_for(&format!("the right reply to {api} {request} at {}", self.address), PATIENCE, || {
            Ok(holds(&self.call(api, version, request.clone())?).then_some(()))
        })
    }

    fn until_no_error(&mut self, api: &str, version: i16, request: Value) -> Result<()> {
        self.until(api, version, request, |reply| find_all(reply, "ErrorCode").iter().all(|code| **code == 0))
    }

    /// Kafka's broker learns of a change after the controller has answered. It applies changes in order, so once it
    /// shows one that was made after it had shown another, it is done with all before those.
    pub fn await_metadata(&mut self) -> Result<()> {
        for value in ["46000", "47000"] {
            let key = "consumer.session.timeout.ms";
            let change =
                json!({ "ResourceType": GROUP, "ResourceName": MARK, "Configs": [{ "Name": key, "Value": value }] });
            self.until_no_error("IncrementalAlterConfigs", 1, json!({ "Resources": [change] }))?;
            let asked = json!({ "ResourceType": GROUP, "ResourceName": MARK, "ConfigurationKeys": [key] });
            let shows = |reply: &Value| find_all(reply, "Value").contains(&&json!(value));
            self.until("DescribeConfigs", 4, json!({ "Resources": [asked] }), shows)?;
        }
        Ok(())
    }

    /// Markers are written after the coordinator has answered.
    pub fn await_markers(&mut self) -> Result<()> {
        let request = json!({ "StateFilters": ["PrepareCommit", "PrepareAbort", "PrepareEpochFence"] });
        self.until("ListTransactions", 0, request, |reply| items(&reply["TransactionStates"]).is_empty())
    }

    /// The id of each topic but the internal ones.
    pub fn topics(&mut self) -> Result<BTreeMap<String, Value>> {
        let reply = self.call("Metadata", 12, json!({ "Topics": null }))?;
        let topics = items(&reply["Topics"]).iter().filter(|topic| topic["IsInternal"] == false);
        Ok(topics.filter_map(|topic| Some((topic["Name"].as_str()?.to_owned(), topic["TopicId"].clone()))).collect())
    }

    /// Deletes the topics of all rounds, and undoes what one may have done under names that are not its own.
    pub fn tidy(&mut self) -> Result<()> {
        let names: Vec<_> = self.topics()?.into_keys().filter(|name| name.starts_with(MARK)).collect();
        self.call("DeleteTopics", 5, json!({ "TopicNames": names, "TimeoutMs": 30_000 }))?;
        self.call("DeleteGroups", 0, json!({ "GroupsNames": [""] }))?;
        // A new cluster has this one, and refuses to lose it.
        let kept = json!([{ "Name": "min.insync.replicas", "Value": "1" }]);
        let broker = |name, configs| json!({ "ResourceType": BROKER, "ResourceName": name, "Configs": configs });
        self.until_no_error("AlterConfigs", 2, json!({ "Resources": [broker("", kept), broker("1", json!([]))] }))
    }
}
