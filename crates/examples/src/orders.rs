//! Validates orders that arrive as Avro, routes them by their size, and sends the bad ones to a dead-letter topic.
//!
//! An order is bad if its bytes cannot be read, or if it is worth nothing. Either way its dead letter has the bytes as
//! they came, and headers that say why.

use std::fmt;
use std::str::FromStr;

use klamm_streams::serdes::{self, Registry};
use klamm_streams::{Error, Host, Serde, Topology, TopologyBuilder};
use serde::{Deserialize, Serialize};

pub const ORDERS: &str = "orders";
pub const SMALL: &str = "small-orders";
pub const LARGE: &str = "large-orders";
pub const DEAD: &str = "dead-orders";

const LARGE_FROM_CENTS: i64 = 10_000;
const SCHEMA: &str = r#"{
    "type": "record", "name": "Order", "namespace": "shop",
    "fields": [{"name": "customer", "type": "string"}, {"name": "cents", "type": "long"}]
}"#;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Order {
    pub customer: String,
    pub cents: i64,
}

pub fn topology(registry: &Registry) -> Result<Topology, Error> {
    let builder = TopologyBuilder::new();
    let (large, small) = builder
        .stream(ORDERS, serdes::bytes().nullable(), serde(registry)?)
        .try_map_values(validate)
        .named("validate")
        .with_value_serde(serde(registry)?)
        .branch(|_, order| order.cents >= LARGE_FROM_CENTS);
    large.to(LARGE);
    small.to(SMALL);
    builder.build()
}

fn validate(order: Order) -> Result<Order, String> {
    match order.cents {
        1.. => Ok(order),
        cents => Err(format!("an order must be worth something, and this is worth {cents} cents")),
    }
}

/// Confluent's wire format. Writing registers the schema under the topic's subject.
pub fn serde(registry: &Registry) -> Result<Serde<Order>, Error> {
    serdes::avro(registry, SCHEMA)
}

/// Reads `ann:250`.
impl FromStr for Order {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let read =
            |(customer, cents): (&str, &str)| Some(Self { customer: customer.into(), cents: cents.parse().ok()? });
        text.rsplit_once(':').and_then(read).ok_or_else(|| format!("{text:?} is not CUSTOMER:CENTS, such as ann:250"))
    }
}

#[derive(Clone, PartialEq, Eq)]
pub struct Options {
    /// `schema.registry.url`
    pub registry_url: String,
    /// `schema.registry.ssl.truststore.location` and the like, without `schema.registry.`
    pub registry_tls: Vec<(String, String)>,
}

/// The settings of TLS may hold passwords.
impl fmt::Debug for Options {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Options").field("registry_url", &self.registry_url).finish_non_exhaustive()
    }
}

impl Default for Options {
    fn default() -> Self {
        Self { registry_url: "http://localhost:8081".to_owned(), registry_tls: Vec::new() }
    }
}

impl Options {
    pub fn registry(&self, host: &Host) -> Result<Registry, Error> {
        Ok(Registry::with_tls(host, &self.registry_url, self.registry_tls.clone())?)
    }

    pub(crate) fn set(&mut self, key: &str, value: &str) -> bool {
        match key.strip_prefix("schema.registry.") {
            Some("url") => self.registry_url = value.to_owned(),
            Some(name) if name.starts_with("ssl.") => self.registry_tls.push((name.to_owned(), value.to_owned())),
            _ => return false,
        }
        true
    }
}
