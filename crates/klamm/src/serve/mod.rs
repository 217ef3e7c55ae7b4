//! `klamm serve`: one node on the real host, from its settings to its controlled shutdown.

mod settings;

use std::net::{IpAddr, Ipv4Addr};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use klamm_broker::Node;
use klamm_events::{Reporter, Severity};
use klamm_host::{Host, real};
use klamm_settings::NodeSettings;

use crate::journal;
use crate::node_log::{LogArgs, NodeLog};
use crate::signals::StopSignals;
use crate::watch::Watcher;

/// How often a node asks itself whether it has caught up, until it has.
const READINESS_CHECKS: Duration = Duration::from_millis(100);

#[derive(clap::Args)]
#[command(after_help = "Variables such as KAFKA_NODE_ID set settings too, as in Kafka's container image.")]
pub struct Args {
    /// Kafka's server.properties [default: one node on port 9092, with its data in ./klamm-data]
    file: Option<PathBuf>,
    /// Set one of Kafka's settings, over what the file and the environment say
    #[arg(long = "override", value_name = "KEY=VALUE")]
    overrides: Vec<String>,
    /// Serve /metrics for Prometheus, /healthz and /readyz on this port; 0 picks a free one
    #[arg(long, value_name = "P")]
    http: Option<u16>,
    /// The IP address of that port, and of each listener that names no host [default: 127.0.0.1]
    #[arg(long, value_name = "ADDR")]
    bind: Option<IpAddr>,
    #[command(flatten)]
    log: LogArgs,
}

pub fn run(args: Args) -> Result<ExitCode> {
    args.log.adopt();
    let (properties, from_environment) = settings::gather(&args)?;
    let (settings, warnings) = NodeSettings::from_properties(&properties)?;
    let watcher = Watcher::new(NodeLog::new(Some(settings.node_id), &args.log));
    if !from_environment.is_empty() {
        watcher
            .log
            .write(Severity::Notice, format_args!("takes from the environment: {}", from_environment.join(", ")));
    }
    warnings.iter().for_each(|warning| watcher.log.write(Severity::Warning, warning));

    journal::exit_on_panic();
    real::raise_open_file_limit();
    let runtime = real::runtime().context("cannot start threads")?;
    let outcome = runtime.block_on(serve(real::host(runtime.handle().clone()), settings, &args, &watcher));
    watcher.log.finish();
    // A node that failed may have a thread stuck in its disk, which dropping the runtime would wait for.
    runtime.shutdown_background();
    outcome.map(|()| ExitCode::SUCCESS)
}

async fn serve(host: Host, settings: NodeSettings, args: &Args, watcher: &Arc<Watcher>) -> Result<()> {
    let (mut signals, log) = (StopSignals::catch()?, &watcher.log);
    let version = env!("CARGO_PKG_VERSION");
    log.write(Severity::Notice, format_args!("starts Klamm {version}, with its data in {:?}", settings.log_dir));
    let (for_telling, its_host) = (watcher.clone(), host.clone());
    let _telling = host.spawn(async move { for_telling.log.tell_folded(its_host).await });
    let _http = watcher.serve(&host, args.bind.unwrap_or(Ipv4Addr::LOCALHOST.into()), args.http).await?;
    let (listeners, is_broker) = (settings.listeners.clone(), settings.inter_broker_listener().is_some());
    let node = Node::start(host.clone(), settings, Reporter::new(watcher.clone())).await?;
    for ((name, address), listener) in node.addresses().iter().zip(listeners) {
        log.write(Severity::Notice, format_args!("listens on {name}://{address}"));
        if !listener.protection.authenticates() && !address.host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback()) {
            let danger = "reaches beyond this machine and asks for neither a login nor a certificate";
            log.write(Severity::Warning, format_args!("listener {name} {danger}; see docs/security.md"));
        }
    }
    let is_watched = args.http.is_some() || !is_broker;
    if is_watched {
        watcher.watch_node(node.monitor());
    }
    let life = async {
        // A broker answers clients before it has rejoined its ISRs.
        if is_broker {
            node.ready().await;
            log.write(Severity::Notice, "is ready");
        }
        while is_watched && watcher.check_ready().is_err() {
            host.sleep(READINESS_CHECKS).await;
        }
        if !is_broker {
            log.write(Severity::Notice, "is ready");
        }
        std::future::pending().await
    };
    tokio::select! {
        biased;
        error = node.failed() => return Err(error.into()),
        signal = signals.next() => log.write(Severity::Notice, format_args!("stops on {signal}")),
        () = life => {}
    }
    watcher.begin_to_stop();
    // Supervisors repeat SIGTERM as a matter of course; only a person at the keyboard means "now".
    tokio::select! {
        biased;
        outcome = node.stop() => Ok(outcome?),
        () = signals.next_interrupt() => bail!("interrupted while stopping; the next start will recover the logs"),
    }
}
