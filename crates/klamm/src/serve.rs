//! `klamm serve`: one node on the real host, from its settings to its controlled shutdown.

use std::fmt::Display;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::{Context, Result, bail, ensure};
use klamm_broker::Node;
use klamm_events::{Event, Observer, Reporter, Severity};
use klamm_host::{Host, real};
use klamm_settings::{NodeSettings, Properties};
use klamm_wire::NodeId;

use crate::journal;
use crate::signals::StopSignals;

const PROPERTIES_FILE_BYTES: u64 = 1 << 20;

#[derive(clap::Args)]
pub struct Args {
    /// Kafka's server.properties [default: one node on port 9092, with its data in ./klamm-data]
    file: Option<PathBuf>,
    /// Set one of Kafka's settings, over what the file says
    #[arg(long = "override", value_name = "KEY=VALUE")]
    overrides: Vec<String>,
    /// Log everyday work too, such as each new segment
    #[arg(long, short)]
    verbose: bool,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let mut properties = match &args.file {
        Some(file) => read_properties(file)?,
        None => NodeSettings::standalone_properties(),
    };
    for assignment in &args.overrides {
        properties.set_assignment("--override", assignment)?;
    }
    let (settings, warnings) = NodeSettings::from_properties(&properties)?;
    let least = if args.verbose { Severity::Detail } else { Severity::Notice };
    let log = NodeLog { node: settings.node_id, least };
    warnings.iter().for_each(|warning| log.write(Severity::Warning, warning));

    journal::exit_on_panic();
    real::raise_open_file_limit();
    let runtime = real::runtime().context("cannot start threads")?;
    let outcome = runtime.block_on(serve(real::host(runtime.handle().clone()), settings, log));
    // A node that failed may have a thread stuck in its disk, which dropping the runtime would wait for.
    runtime.shutdown_background();
    outcome.map(|()| ExitCode::SUCCESS)
}

fn read_properties(path: &Path) -> Result<Properties> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(PROPERTIES_FILE_BYTES + 1).read_to_end(&mut bytes))
        .with_context(|| format!("cannot read {path:?}"))?;
    ensure!(bytes.len() as u64 <= PROPERTIES_FILE_BYTES, "{path:?} is over 1 MiB, too large for a properties file");
    Ok(Properties::parse(&path.to_string_lossy(), &bytes)?)
}

async fn serve(host: Host, settings: NodeSettings, log: NodeLog) -> Result<()> {
    let mut signals = StopSignals::catch()?;
    let version = env!("CARGO_PKG_VERSION");
    log.write(Severity::Notice, format_args!("starts Klamm {version}, with its data in {:?}", settings.log_dir));
    let node = Node::start(host, settings, Reporter::new(Arc::new(log))).await?;
    for (listener, address) in node.addresses() {
        log.write(Severity::Notice, format_args!("listens on {listener}://{address}"));
    }
    let life = async {
        node.ready().await;
        log.write(Severity::Notice, "is ready");
        std::future::pending().await
    };
    tokio::select! {
        biased;
        error = node.failed() => return Err(error.into()),
        signal = signals.next() => log.write(Severity::Notice, format_args!("stops on {signal}")),
        () = life => {}
    }
    // Supervisors repeat SIGTERM as a matter of course; only a person at the keyboard means "now".
    tokio::select! {
        biased;
        outcome = node.stop() => Ok(outcome?),
        () = signals.next_interrupt() => bail!("interrupted while stopping; the next start will recover the logs"),
    }
}

/// Writes events as `2026-01-01T12:00:00.000Z INFO  node 1: …`.
#[derive(Clone, Copy)]
struct NodeLog {
    node: NodeId,
    least: Severity,
}

impl NodeLog {
    fn write(&self, severity: Severity, message: impl Display) {
        let level = match severity {
            _ if severity < self.least => return,
            Severity::Detail => "DEBUG",
            Severity::Notice => "INFO",
            Severity::Warning => "WARN",
            Severity::Error => "ERROR",
        };
        let time = humantime::format_rfc3339_millis(SystemTime::now().max(SystemTime::UNIX_EPOCH));
        journal::write(format_args!("{time} {level:<5} node {}: {}", self.node, journal::printable(message)));
    }
}

impl Observer for NodeLog {
    fn event(&self, event: Event) {
        self.write(event.severity(), event);
    }
}
