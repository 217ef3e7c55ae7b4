//! `klamm registry`: the Schema Registry on the real host.

use std::io::{self, Write};
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow};
use klamm_host::{Address, Host, real};
use klamm_registry::{Server, Settings};

use crate::journal;
use crate::lab::{Guard, host_name, reachable, refusal};
use crate::signals::StopSignals;

pub const DEFAULT_PORT: u16 = 8081;

#[derive(clap::Args)]
pub struct Args {
    /// The cluster that keeps the schemas, Klamm or Apache Kafka: HOST:PORT, or several parted by commas
    #[arg(long, value_name = "B")]
    bootstrap_server: String,
    /// The port of the REST API; 0 picks a free one
    #[arg(long, value_name = "P", default_value_t = DEFAULT_PORT)]
    port: u16,
    /// The IP address to listen on. Whoever can reach it can change and delete schemas
    #[arg(long, value_name = "ADDR", default_value_t = Ipv4Addr::LOCALHOST.into())]
    bind: IpAddr,
    /// A name by which the registry may be called [default: localhost if --bind is a loopback address, else any]
    #[arg(long = "allow-host", value_name = "HOST", value_parser = host_name)]
    allowed_hosts: Vec<String>,
    /// The compacted topic that holds the schemas
    #[arg(long, value_name = "NAME", default_value = "_schemas")]
    topic: String,
}

pub fn run(args: Args) -> Result<ExitCode> {
    journal::exit_on_panic();
    real::raise_open_file_limit();
    let runtime = real::runtime().context("cannot start threads")?;
    let outcome = runtime.block_on(async {
        let mut signals = StopSignals::catch()?;
        tokio::select! {
            biased;
            signal = signals.next() => journal::write(format_args!("the registry stops on {signal}")),
            outcome = serve(real::host(runtime.handle().clone()), args) => outcome?,
        }
        Ok(ExitCode::SUCCESS)
    });
    runtime.shutdown_background();
    outcome
}

async fn serve(host: Host, args: Args) -> Result<()> {
    let listener = host.listen(&Address::new(args.bind.to_string(), args.port)).await;
    let listener =
        listener.map_err(|it| refusal("the registry", SocketAddr::new(args.bind, args.port), "--port", &it))?;
    let url = format!("http://{}", SocketAddr::new(reachable(args.bind), listener.address().port));
    let warn = |warning| journal::write(format_args!("warning: {warning}"));
    let settings = Settings { bootstrap_servers: args.bootstrap_server, topic: args.topic, warn };
    let server = Server::start(&host, &settings).await;
    let server = server.map_err(|cause| anyhow!("with --bootstrap-server {}: {cause}", settings.bootstrap_servers))?;

    let is_guarded = args.bind.is_loopback() || !args.allowed_hosts.is_empty();
    let guard = is_guarded.then(|| Guard::new(args.allowed_hosts.iter()));
    let admit = move |request: &klamm_http::Request| match &guard {
        Some(guard) => guard.check(request.headers()).map_err(|reason| reason.replace("this lab", "this registry")),
        None => Ok(()),
    };
    let serving = server.serve(listener, admit);
    // A script may read this one line and close the pipe, or not read at all.
    let _ = writeln!(io::stdout(), "The registry is ready: {url}");
    serving.await;
    Ok(())
}
