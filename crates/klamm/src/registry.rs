//! `klamm registry`: the Schema Registry on the real host.

use std::io::{self, Write};
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow};
use klamm_events::Severity;
use klamm_host::tls::{ClientCertificate, Side};
use klamm_host::{Address, Host, real};
use klamm_registry::{Server, Settings};
use klamm_settings::{AdminSettings, Properties};

use crate::lab::{Guard, host_name, reachable, refusal};
use crate::node_log::{self, LogArgs};
use crate::signals::StopSignals;
use crate::{journal, properties};

pub const DEFAULT_PORT: u16 = 8081;

#[derive(clap::Args)]
pub struct Args {
    /// The cluster that keeps the schemas, Klamm or Apache Kafka: HOST:PORT, or several parted by commas
    #[arg(long, value_name = "B")]
    bootstrap_server: String,
    /// A properties file with security.protocol and the sasl. and ssl. settings for that cluster
    #[arg(long, value_name = "FILE")]
    command_config: Option<PathBuf>,
    /// Serve HTTPS, with the ssl. settings of a listener in this properties file
    #[arg(long, value_name = "FILE")]
    https: Option<PathBuf>,
    /// The port of the REST API; 0 picks a free one
    #[arg(long, value_name = "P", default_value_t = DEFAULT_PORT)]
    port: u16,
    /// The IP address to listen on. Whoever gets in can change and delete schemas
    #[arg(long, value_name = "ADDR", default_value_t = Ipv4Addr::LOCALHOST.into())]
    bind: IpAddr,
    /// A name by which the registry may be called [default: localhost if --bind is a loopback address, else any]
    #[arg(long = "allow-host", value_name = "HOST", value_parser = host_name)]
    allowed_hosts: Vec<String>,
    /// The compacted topic that holds the schemas
    #[arg(long, value_name = "NAME", default_value = "_schemas")]
    topic: String,
    #[command(flatten)]
    log: LogArgs,
}

pub fn run(args: Args) -> Result<ExitCode> {
    args.log.adopt();
    journal::exit_on_panic();
    real::raise_open_file_limit();
    let runtime = real::runtime().context("cannot start threads")?;
    let outcome = runtime.block_on(async {
        let mut signals = StopSignals::catch()?;
        tokio::select! {
            biased;
            signal = signals.next() => log(Severity::Notice, format!("the registry stops on {signal}")),
            outcome = serve(real::host(runtime.handle().clone()), args) => outcome?,
        }
        Ok(ExitCode::SUCCESS)
    });
    runtime.shutdown_background();
    outcome
}

async fn serve(host: Host, args: Args) -> Result<()> {
    let security = args.command_config.as_deref().map(|file| security(file, &args)).transpose()?;
    let tls = args.https.as_deref().map(|file| anyhow::Ok(klamm_settings::https(&properties::read(file)?, true)?));
    let tls = tls.transpose()?;
    tls.iter().try_for_each(|tls| tls.load(&host))?;
    let authenticates = tls.as_ref().is_some_and(|it| it.settings().side == Side::Server(ClientCertificate::Required));
    if !args.bind.is_loopback() && !authenticates {
        let danger = "the registry reaches beyond this machine and asks for no certificate";
        log(Severity::Warning, format!("{danger}; see --https, and set ssl.client.auth=required"));
    }
    let listener = host.listen(&Address::new(args.bind.to_string(), args.port)).await;
    let listener =
        listener.map_err(|it| refusal("the registry", SocketAddr::new(args.bind, args.port), "--port", &it))?;
    let scheme = if tls.is_some() { "https" } else { "http" };
    let url = format!("{scheme}://{}", SocketAddr::new(reachable(args.bind), listener.address().port));
    let mut settings = Settings::new(&args.bootstrap_server);
    (settings.topic, settings.warn) = (args.topic, |warning| log(Severity::Warning, warning));
    security.iter().for_each(|given| settings.security.extend(given));
    let server = Server::start(&host, &settings).await;
    let server = server.map_err(|cause| anyhow!("with --bootstrap-server {}: {cause}", settings.bootstrap_servers))?;

    let is_guarded = args.bind.is_loopback() || !args.allowed_hosts.is_empty();
    let guard = is_guarded.then(|| Guard::new(args.allowed_hosts.iter()));
    let admit = move |request: &klamm_http::Request| match &guard {
        Some(guard) => guard.check(request.headers()).map_err(|reason| reason.replace("this lab", "this registry")),
        None => Ok(()),
    };
    let serving = server.serve(listener, tls, admit);
    // A script may read this one line and close the pipe, or not read at all.
    let _ = writeln!(io::stdout(), "The registry is ready: {url}");
    serving.await;
    Ok(())
}

/// The registry's promises rest on its clients' other settings, so those are not taken.
fn security(file: &Path, args: &Args) -> Result<Properties> {
    let mut given = properties::read(file)?;
    given.set("--bootstrap-server", "bootstrap.servers", &args.bootstrap_server);
    let (_, warnings) = AdminSettings::from_properties(&given)?;
    warnings.iter().for_each(|warning| log(Severity::Warning, warning.to_string()));
    let is_security = |(key, _): &(&str, &str)| ["security.", "sasl.", "ssl."].iter().any(|it| key.starts_with(it));
    Ok(Properties::from_pairs(&file.to_string_lossy(), given.iter().filter(is_security)))
}

fn log(severity: Severity, message: String) {
    journal::write(node_log::line(severity, None, message, None));
}
