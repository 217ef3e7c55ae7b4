//! `klamm serve`: one node on the real host, from its settings to its controlled shutdown.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use klamm_broker::Node;
use klamm_events::{Reporter, Severity};
use klamm_host::{Host, real};
use klamm_settings::{NodeSettings, Properties};

use crate::journal;
use crate::node_log::NodeLog;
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
    let log = Arc::new(NodeLog::new(settings.node_id, args.verbose));
    warnings.iter().for_each(|warning| log.write(Severity::Warning, warning));

    journal::exit_on_panic();
    real::raise_open_file_limit();
    let runtime = real::runtime().context("cannot start threads")?;
    let outcome = runtime.block_on(serve(real::host(runtime.handle().clone()), settings, log.clone()));
    log.finish();
    // A node that failed may have a thread stuck in its disk, which dropping the runtime would wait for.
    runtime.shutdown_background();
    outcome.map(|()| ExitCode::SUCCESS)
}

fn read_properties(path: &Path) -> Result<Properties> {
    Ok(Properties::parse(&path.to_string_lossy(), &read_properties_file(path)?)?)
}

pub fn read_properties_file(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(PROPERTIES_FILE_BYTES + 1).read_to_end(&mut bytes))
        .with_context(|| format!("cannot read {path:?}"))?;
    ensure!(bytes.len() as u64 <= PROPERTIES_FILE_BYTES, "{path:?} is over 1 MiB, too large for a properties file");
    Ok(bytes)
}

async fn serve(host: Host, settings: NodeSettings, log: Arc<NodeLog>) -> Result<()> {
    let mut signals = StopSignals::catch()?;
    let version = env!("CARGO_PKG_VERSION");
    log.write(Severity::Notice, format_args!("starts Klamm {version}, with its data in {:?}", settings.log_dir));
    let (for_telling, its_host) = (log.clone(), host.clone());
    let _telling = host.spawn(async move { for_telling.tell_folded(its_host).await });
    let node = Node::start(host, settings, Reporter::new(log.clone())).await?;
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
