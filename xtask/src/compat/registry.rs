//! confluent-kafka's registry client and Avro serializers against `klamm registry`, with bytes crossing between them
//! and Klamm's serde.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use klamm_host::real;
use klamm_streams::serdes::{self, Registry};
use serde::{Deserialize, Serialize};
use xtask::process::{Process, run as output_of, tail};
use xtask::program::Program;
use xtask::{install, repository};

use super::tools::start_cluster;
use super::{Setup, Tally};

const SCHEMA: &str = r#"{"type":"record","name":"Order","fields":[
    {"name":"item","type":"string"},{"name":"count","type":"int"},
    {"name":"prices","type":{"type":"array","items":"double"}},
    {"name":"note","type":["null","string"],"default":null}]}"#;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Order {
    item: String,
    count: i32,
    prices: Vec<f64>,
    note: Option<String>,
}

pub fn run(setup: &Setup, tally: &mut Tally) -> Result<()> {
    let binary = match (&setup.program, &setup.registry) {
        (_, Some(binary)) | (Program::Klamm { binary }, None) => binary.clone(),
        _ => install::klamm("release")?,
    };
    let python = install::python()?;
    let mut cluster = start_cluster(setup, &[])?;
    let (began, logs) = (Instant::now(), tempfile::tempdir()?);
    let start = |name: &str| start_registry(&binary, &cluster.bootstrap(), &logs.path().join(name));
    let (_first, url) = start("first.log")?;
    let (_second, other_url) = start("second.log")?;
    let outcome = converse(&python, &url, &other_url).and_then(|()| cluster.require_no_crash());
    tally.count("confluent-kafka manages schemas on two registries, and exchanges Avro", &outcome, began.elapsed());
    Ok(())
}

fn start_registry(binary: &Path, bootstrap: &str, log: &Path) -> Result<(Process, String)> {
    let mut command = Command::new(binary);
    let (process, _, output) =
        Process::start_piped(command.args(["registry", "--port=0", "--bootstrap-server", bootstrap]), log)?;
    let line = BufReader::new(output).lines().next().with_context(|| format!("no ready line\n{}", tail(log)))??;
    Ok((process, line.rsplit(' ').next().unwrap_or_default().to_owned()))
}

fn converse(python: &Path, url: &str, other_url: &str) -> Result<()> {
    let runtime = real::runtime()?;
    let host = real::host(runtime.handle().clone());
    let serde = serdes::avro(&Registry::new(&host, url)?, SCHEMA)?;
    let ours = Order { item: "thé".to_owned(), count: -3, prices: vec![1.5], note: None };
    let bytes = runtime.block_on(serde.encode_value(&host, "orders", &ours))?.context("an order is not null")?;

    let script = repository().join("compat/registry.py");
    let hex = output_of(Command::new(python).arg("-B").arg(script).args([url, other_url, &format!("{bytes:x}")]))?;
    let pairs = hex.trim().as_bytes().chunks(2).map(|pair| Ok(u8::from_str_radix(str::from_utf8(pair)?, 16)?));
    let bytes: Bytes = pairs.collect::<Result<_>>()?;
    let theirs = runtime.block_on(serde.decode_value(&host, "orders", Some(&bytes)))?;
    let expected = Order { item: "café".to_owned(), count: 70_000, prices: vec![0.25, 2.0], note: None };
    ensure!(theirs == expected, "Python's order was read as {theirs:?}");
    Ok(())
}
