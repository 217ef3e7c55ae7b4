//! `klamm lab`: a simulated cluster that keeps pace with the wall clock and has a real port for each broker.
//!
//! The main thread owns the simulation ([`driver`]). A second one serves the real sockets ([`bridge`], [`api`]) and
//! reaches the simulation only through a queue of [`driver::Input`], which is applied between two of its steps.

mod api;
mod bridge;
mod driver;
mod guard;
mod pace;
mod ports;
mod relay;
mod requests;
mod terminal;

use std::net::{IpAddr, Ipv4Addr};
use std::process::ExitCode;
use std::sync::{Arc, mpsc};

use anyhow::{Context, Result};
use klamm_host::{Latest, real};
use klamm_lab::{Cluster, Topology};

pub use api::{ACTIONS_PATH, ActionReply, ActionRequest};
use bridge::Bridge;
use driver::{Driver, Input};
use guard::Guard;
use ports::Ports;
use terminal::Terminal;

use crate::journal;
use crate::signals::StopSignals;

pub const DEFAULT_HTTP_PORT: u16 = 8080;

#[derive(clap::Args)]
pub struct Args {
    /// How many brokers to run, beside three controllers
    #[arg(long, value_name = "N", default_value_t = 3)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=i64::from(klamm_lab::limits::BROKERS)))]
    brokers: u32,
    /// The port of broker 1; broker n listens on P+n-1. With 0, each picks a free one
    #[arg(long, value_name = "P", default_value_t = 9092)]
    port: u16,
    /// The port of the HTTP API, which `klamm do` uses; 0 picks a free one
    #[arg(long, value_name = "P", default_value_t = DEFAULT_HTTP_PORT)]
    http: u16,
    /// Set one of Kafka's settings on every node
    #[arg(long = "set", value_name = "KEY=VALUE", value_parser = assignment)]
    settings: Vec<(String, String)>,
    /// The seed of the simulation [default: a new one each time]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Shorten Kafka's timeouts, so that a dead or lagging broker is noticed in about two seconds
    #[arg(long)]
    fast_failover: bool,
    /// The IP address to listen on. Whoever can reach it can use and break the cluster
    #[arg(long, value_name = "ADDR", default_value_t = Ipv4Addr::LOCALHOST.into())]
    bind: IpAddr,
    /// The name or address that brokers tell clients to connect to [default: that of --bind]
    #[arg(long, value_name = "HOST", value_parser = ports::host_name)]
    advertise: Option<String>,
    /// A further name by which the HTTP API may be called
    #[arg(long = "allow-host", value_name = "HOST", value_parser = ports::host_name)]
    allowed_hosts: Vec<String>,
    /// How much the simulated disks may hold, all replicas together, before producers are made to wait
    #[arg(long, value_name = "MIB", default_value_t = 1024, value_parser = clap::value_parser!(u32).range(1..))]
    memory: u32,
    /// Print the ready line as JSON
    #[arg(long)]
    json: bool,
    /// Tell every event, and fold none
    #[arg(long, short)]
    verbose: bool,
}

fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text.split_once('=').filter(|(key, _)| !key.trim().is_empty()).ok_or("expected KEY=VALUE")?;
    Ok((key.trim().to_owned(), value.to_owned()))
}

pub fn run(args: Args) -> Result<ExitCode> {
    journal::exit_on_panic();
    real::raise_open_file_limit();
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build();
    let runtime = runtime.context("cannot start threads")?;
    let host = real::host(runtime.handle().clone());
    let mut signals = runtime.block_on(async { StopSignals::catch() })?;
    let ports = runtime.block_on(Ports::bind(&host, &args))?;

    // A client that outlives one lab must not take the next for the same cluster, so ids differ unless asked not to.
    let seed = args.seed.unwrap_or_else(|| host.random_below(1_000_000));
    let topology = Topology {
        brokers: args.brokers,
        fast_failover: args.fast_failover,
        settings: args.settings.clone(),
        outside: ports.advertised.clone(),
        ..Topology::default()
    };
    let brokers = topology.broker_ids();
    let cluster = Cluster::start(topology, seed)?;
    let terminal = Terminal::new(args.verbose);
    cluster.warnings().iter().for_each(|warning| terminal.warn(warning));
    if args.bind.is_unspecified() && args.advertise.is_none() {
        terminal.warn("brokers send clients on to the loopback address; for containers, add --advertise HOST");
    }

    let (inputs, queue) = mpsc::channel();
    let is_full = Arc::new(Latest::new(false));
    let mut driver = Driver::new(cluster, terminal, host, u64::from(args.memory) << 20, Arc::clone(&is_full));
    driver.warm_up()?;

    let status = ports.status(seed);
    let bridge = Bridge::new(inputs.clone(), is_full);
    for (broker, listener) in brokers.zip(ports.brokers) {
        runtime.spawn(Arc::clone(&bridge).serve(broker, listener));
    }
    let guard = Guard::new(args.advertise.iter().chain(&args.allowed_hosts));
    runtime.spawn(api::serve(ports.http, guard, status.clone(), inputs.clone()));
    runtime.spawn(async move {
        signals.next().await;
        let _ = inputs.send(Input::Quit);
    });
    terminal::announce(&status, args.json);

    driver.run(&queue);
    // Taking a large simulation apart takes a while, and nothing of it outlives the process.
    std::mem::forget(driver);
    runtime.shutdown_background();
    Ok(ExitCode::SUCCESS)
}
