//! `klamm mirror`: the mirror on the real host, with its log and its reports of lag.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::net::{IpAddr, Ipv4Addr};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, bail};
use klamm_events::{MirrorView, Reporter, Severity, View};
use klamm_host::{Host, real};
use klamm_mirror::{Config, Mirror};
use serde_json::json;

use crate::node_log::{LogArgs, NodeLog};
use crate::signals::StopSignals;
use crate::watch::Watcher;
use crate::{journal, properties};

#[derive(clap::Args)]
pub struct Args {
    /// MirrorMaker 2's mm2.properties
    file: PathBuf,
    /// Run only the flows that lead to these clusters [default: all]
    #[arg(long, value_name = "ALIAS", num_args = 1.., value_delimiter = ',')]
    clusters: Vec<String>,
    /// Check the file, list its flows and exit, without connecting
    #[arg(long, conflicts_with = "json")]
    check: bool,
    /// How often to report the lag
    #[arg(long, value_name = "TIME", default_value = "10s", value_parser = interval)]
    report_every: Duration,
    /// Print each report on standard output too, as one line of JSON for each flow
    #[arg(long)]
    json: bool,
    /// Serve /metrics for Prometheus, /healthz and /readyz on this port; 0 picks a free one
    #[arg(long, value_name = "P")]
    http: Option<u16>,
    /// The IP address of that port
    #[arg(long, value_name = "ADDR", default_value_t = Ipv4Addr::LOCALHOST.into(), requires = "http")]
    bind: IpAddr,
    #[command(flatten)]
    log: LogArgs,
}

pub fn run(args: Args) -> Result<ExitCode> {
    args.log.adopt();
    let config = Config::parse(&args.file.to_string_lossy(), &properties::read_bytes(&args.file)?)?;
    let watcher = Watcher::new(NodeLog::new(None, &args.log));
    config.warnings().iter().for_each(|warning| watcher.log.write(Severity::Warning, warning));
    config.check_targets(&args.clusters).with_context(|| format!("cannot run {:?}", args.file))?;
    // Records pass through as bytes, so handing them between threads would cost more than it gains.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().context("cannot start")?;
    let host = real::host(runtime.handle().clone());
    config.load_tls(&host, &args.clusters)?;
    if args.check {
        for flow in config.flows_to(&args.clusters) {
            let _ = writeln!(io::stdout(), "{flow}");
        }
        return Ok(ExitCode::SUCCESS);
    }

    journal::exit_on_panic();
    real::raise_open_file_limit();
    let outcome = runtime.block_on(mirror(host, &config, &args, &watcher));
    watcher.log.finish();
    runtime.shutdown_background();
    outcome.map(|()| ExitCode::SUCCESS)
}

async fn mirror(host: Host, config: &Config, args: &Args, watcher: &Arc<Watcher>) -> Result<()> {
    let mut signals = StopSignals::catch()?;
    let log = &watcher.log;
    log.write(Severity::Notice, format_args!("the mirror of Klamm {} starts", env!("CARGO_PKG_VERSION")));
    let _http = watcher.serve(&host, args.bind, args.http).await?;
    let mirror = Mirror::start(&host, config, &args.clusters, Reporter::new(watcher.clone()));
    watcher.watch_mirror();
    tokio::select! {
        biased;
        // Stopping gives the failure, once the other flows have saved their positions.
        _ = mirror.failure() => {}
        signal = signals.next() => log.write(Severity::Notice, format_args!("the mirror stops on {signal}")),
        () = log.tell_folded(host.clone()) => {}
        () = report(watcher, &host, args) => {}
    }
    watcher.begin_to_stop();
    tokio::select! {
        biased;
        outcome = mirror.stop() => Ok(outcome?),
        () = signals.next_interrupt() => bail!("interrupted while stopping, so the next start may copy records again"),
    }
}

/// Never ends. The log gets a line only when it would differ from the last.
async fn report(watcher: &Watcher, host: &Host, args: &Args) {
    let mut told = BTreeMap::new();
    loop {
        host.sleep(args.report_every).await;
        for view in watcher.views() {
            let View::Mirror(view) = view else { continue };
            if let Some(line) = lag_line(&view).filter(|line| told.get(&view.flow) != Some(line)) {
                watcher.log.write(Severity::Notice, &line);
                told.insert(view.flow.clone(), line);
            }
            if args.json {
                // A pipe that nobody reads holds up the reports, but not the copying.
                let line = json_line(&view);
                let _ = host.blocking(move || writeln!(io::stdout(), "{line}")).await;
            }
        }
    }
}

/// `None` until the source has said where something ends.
fn lag_line(view: &MirrorView) -> Option<String> {
    let worst = view.partitions.iter().filter(|it| it.end.is_some()).max_by_key(|it| it.lag)?;
    let (lag, count) = (view.partitions.iter().map(|it| it.lag).sum::<u64>(), view.partitions.len());
    let mut line = format!("mirror {} has a lag of {lag} in {count} partition", view.flow);
    line += if count == 1 { "" } else { "s" };
    if lag > 0 {
        line += &format!(", most in {} ({})", worst.source, worst.lag);
    }
    if let Some(trouble) = &view.trouble {
        line += &format!(", as last seen; it {}", trouble.split(": ").next().unwrap_or_default());
    }
    Some(line)
}

fn json_line(view: &MirrorView) -> String {
    let partitions = view.partitions.iter().map(|it| {
        json!({
            "topic": it.source.topic,
            "partition": it.source.index,
            "copy": it.target.topic,
            "copied": it.copied,
            "saved": it.saved,
            "end": it.end,
            "lag": it.end.map(|_| it.lag),
        })
    });
    let time = humantime::format_rfc3339_millis(SystemTime::now().max(SystemTime::UNIX_EPOCH)).to_string();
    json!({ "time": time, "flow": view.flow, "trouble": view.trouble, "partitions": Vec::from_iter(partitions) })
        .to_string()
}

fn interval(text: &str) -> Result<Duration, String> {
    let time = humantime::parse_duration(text).map_err(|error| error.to_string())?;
    if time < Duration::from_millis(100) { Err("it must be at least 100ms".to_owned()) } else { Ok(time) }
}
