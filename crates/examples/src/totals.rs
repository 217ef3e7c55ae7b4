//! Adds up each account's payments. The sums are kept in a store, which the program also serves over HTTP.
//!
//! A payment's key is the account, and its value is an amount such as `250` or `-30`.

use std::io::Write;

use klamm_streams::{Error, Serde, Topology, TopologyBuilder, serdes};

pub const PAYMENTS: &str = "payments";
pub const TOTALS: &str = "totals";
pub const STORE: &str = "balances";

pub fn topology() -> Result<Topology, Error> {
    let builder = TopologyBuilder::new();
    builder
        .stream(PAYMENTS, serdes::string(), amount())
        .group_by_key()
        .reduce(STORE, |total: i64, amount: &i64| total.saturating_add(*amount))
        .to_stream()
        .to(TOTALS);
    builder.build()
}

/// A serde of the application's own: a number in digits, which any console tool can write and read.
pub fn amount() -> Serde<i64> {
    Serde::new(
        |amount: &i64, out: &mut Vec<u8>| write!(out, "{amount}"),
        |bytes| String::from_utf8_lossy(bytes).parse(),
    )
}
