//! `klamm lab`: a simulated cluster that keeps pace with the wall clock and has a real port for each broker.
//!
//! The main thread owns the live run ([`driver`]). A second one serves the real sockets ([`bridge`], [`api`], [`page`])
//! and reaches that run only through a queue of [`driver::Message`], which is applied between two of its steps.

mod api;
mod bridge;
mod driver;
mod guard;
mod memory;
mod pace;
mod page;
mod ports;
mod registry;
mod remote;
mod replay;
mod requests;
mod saving;
mod terminal;

use std::fs::File;
use std::io::Read;
use std::net::{IpAddr, Ipv4Addr};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::{Arc, mpsc};
use std::thread;

use anyhow::{Context, Result};
use klamm_host::{Latest, real};
use klamm_lab::internal::{RecordId, RecordingHeader, Setup, Shares, Stage, Topology, limits};
use klamm_page::{Desk, LiveOptions};

pub use api::{ACTIONS_PATH, AUDIT_PATH, ActionRequest, AuditReply, Reply, Required};
use api::{Api, Status};
use bridge::Bridge;
use driver::{Driver, Message, Surroundings};
pub use guard::Guard;
use memory::{Bar, Memory};
use page::Lobby;
use ports::BrokerPorts;
pub use ports::{host_name, reachable, refusal};
pub use remote::Remote;
pub use replay::{is_recording, replay};
use saving::Saving;
use terminal::Terminal;

use crate::journal;
use crate::signals::StopSignals;

pub const DEFAULT_HTTP_PORT: u16 = 8080;

#[derive(clap::Args)]
pub struct Args {
    /// How many brokers to run in each cluster [default: those of --topology]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=i64::from(limits::BROKERS)))]
    brokers: Option<u32>,
    /// The shape of the lab; the standard one has three brokers and three separate controllers
    #[arg(long, value_name = "NAME", default_value = "standard")]
    #[arg(value_parser = clap::builder::PossibleValuesParser::new(Topology::NAMES))]
    topology: String,
    /// Start the cluster, topics and clients of this scenario file or id, and play its steps in real time
    #[arg(long, value_name = "S", conflicts_with_all = ["brokers", "topology"])]
    scenario: Option<PathBuf>,
    /// The port of broker 1; broker n listens on P+n-1. With 0, each picks a free one
    #[arg(long, value_name = "P", default_value_t = 9092)]
    port: u16,
    /// The port of the page and of the HTTP API, which `klamm do` uses; 0 picks a free one
    #[arg(long, value_name = "P", default_value_t = DEFAULT_HTTP_PORT)]
    http: u16,
    /// The port of the Schema Registry; 0 picks a free one [default: 8081 if it is free, and neither --port nor --http is 0]
    #[arg(long, value_name = "P")]
    registry: Option<u16>,
    /// Set one of Kafka's settings on every node
    #[arg(long = "set", value_name = "KEY=VALUE", value_parser = assignment)]
    settings: Vec<(String, String)>,
    /// The seed of the simulation [default: the scenario's, or a new one each time]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Record the run, with all that outside clients send, for `klamm run FILE` to replay
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    /// Where the audit finds a record's identity: header:NAME, key, value, or field:a.b of a JSON value
    #[arg(long, value_name = "WHERE")]
    record_id: Option<RecordId>,
    /// Shorten Kafka's timeouts, so that a dead or lagging broker is noticed in about two seconds
    #[arg(long)]
    fast_failover: bool,
    /// The IP address to listen on. Whoever can reach it can use and break the cluster
    #[arg(long, value_name = "ADDR", default_value_t = Ipv4Addr::LOCALHOST.into())]
    bind: IpAddr,
    /// The name or address that brokers tell clients to connect to [default: that of --bind]
    #[arg(long, value_name = "HOST", value_parser = ports::host_name)]
    advertise: Option<String>,
    /// A further name by which the page, the HTTP API and the registry may be called
    #[arg(long = "allow-host", value_name = "HOST", value_parser = ports::host_name)]
    allowed_hosts: Vec<String>,
    /// The most memory to take. Near it, the page and the audit forget their oldest past, and producers are made to wait
    #[arg(long, value_name = "MIB", default_value_t = Shares::DEFAULT_MIB)]
    #[arg(value_parser = clap::value_parser!(u32).range(i64::from(Shares::LEAST_MIB)..))]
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
    // Reading this program's file takes about as long as starting the cluster.
    let build = args.save.is_some().then(|| thread::spawn(saving::this_build));
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build();
    let runtime = runtime.context("cannot start threads")?;
    let host = real::host(runtime.handle().clone());
    let mut signals = runtime.block_on(async { StopSignals::catch() })?;

    let mut setup = Setup {
        fast_failover: args.fast_failover,
        settings: args.settings.clone(),
        record_id: args.record_id.as_ref().map(RecordId::to_string),
        calendar_ms: host.calendar_ms(),
        memory_mib: args.memory,
        ..Setup::new(stage(&args)?, 0)
    };
    let scenario = setup.scenario()?;
    // A client that outlives one lab must not take the next for the same cluster, so ids differ unless asked not to.
    setup.seed = args.seed.or(scenario.seed).unwrap_or_else(|| host.random_below(1_000_000));

    let (messages, queue) = mpsc::channel();
    let bar = Bar::default();
    let bridge = Bridge::new(messages.clone(), Arc::clone(&bar), Shares::of(args.memory).connections);
    let (listener, http) = runtime.block_on(ports::bind_http(&args))?;
    let status = Arc::new(Latest::new(Status {
        status: "ready",
        bootstrap: String::new(),
        regions: Vec::new(),
        http,
        registry: String::new(),
        seed: setup.seed,
    }));
    let ports = BrokerPorts::bind(runtime.handle(), &args, &scenario, bridge, Arc::clone(&status))?;
    // After the ports that were asked for, since it may take any.
    let registry = runtime.block_on(registry::Port::bind(&host, &args))?;
    status.update(|status| status.registry.clone_from(&registry.url));
    setup.outside = ports.advertised().iter().map(|address| (address.host.clone(), address.port)).collect();

    let memory = Memory::new(args.memory, bar);
    let options =
        LiveOptions { bootstrap: status.get().bootstrap, bytes: memory.film_bytes(), is_recorded: args.save.is_some() };
    let desk = Desk::live(setup.clone(), options)?;
    let saving = match args.save.as_deref().zip(build) {
        Some((path, build)) => {
            Saving::start(path, &RecordingHeader { build: build.join().expect("a panic ends the process")?, setup })?
        }
        None => Saving::default(),
    };
    let terminal = Terminal::new(args.verbose, desk.session().cluster());
    if !args.bind.is_loopback() {
        terminal
            .warn("the lab reaches beyond this machine and asks for no login, so anyone there can use and break it");
    }
    if args.bind.is_unspecified() && args.advertise.is_none() {
        terminal.warn("brokers send clients on to the loopback address; for containers, add --advertise HOST");
    }
    registry.warning.iter().for_each(|warning| terminal.warn(warning));
    let guard = || Guard::new(args.advertise.iter().chain(&args.allowed_hosts));
    let _registry = registry.serve(&host, guard(), messages.clone());
    let lobby = Lobby::new(host.clone(), messages.clone());
    let mut driver = Driver::new(desk, Surroundings { real: host, terminal, saving, memory, ports });

    runtime.spawn(Api::new(guard(), Arc::clone(&status), messages.clone(), lobby).serve(listener));
    runtime.spawn(async move {
        signals.next().await;
        let _ = messages.send(Message::Quit);
    });
    terminal::announce(&status.get(), scenario.topology.layout, args.json);

    driver.run(&queue);
    runtime.shutdown_background();
    end(driver)
}

/// A file is read here, so that a recording holds the very text that was played.
fn stage(args: &Args) -> Result<Stage> {
    let Some(name) = &args.scenario else {
        return Ok(Stage::Topology { name: args.topology.clone(), brokers: args.brokers });
    };
    Ok(match read_scenario(name) {
        Ok(contents) => Stage::File { name: name.to_string_lossy().into_owned(), contents },
        Err(_) => Stage::BuiltIn { id: crate::run::load(name)?.name },
    })
}

fn read_scenario(path: &Path) -> std::io::Result<Vec<u8>> {
    let mut contents = Vec::new();
    File::open(path)?.take(limits::SCENARIO_BYTES as u64 + 1).read_to_end(&mut contents)?;
    Ok(contents)
}

fn end(Driver { desk, around, .. }: Driver) -> Result<ExitCode> {
    let sim = desk.session().cluster().sim();
    around.terminal.note(sim.now(), format_args!("ends with seed {} and trace {:016x}", sim.seed(), sim.trace_hash()));
    let saved = around.saving.finish(desk.session());
    if let Ok(Some(path)) = &saved {
        around.terminal.note(sim.now(), format_args!("has saved this run; `klamm run {}` replays it", path.display()));
    }
    // Taking a large simulation apart takes a while, and nothing of it outlives the process.
    std::mem::forget(desk);
    saved.map(|_| ExitCode::SUCCESS)
}
