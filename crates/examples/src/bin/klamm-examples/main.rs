//! Runs one of the examples against a real cluster, until SIGTERM or Ctrl-C.

#![allow(clippy::disallowed_methods, clippy::disallowed_types)]

mod samples;
mod server;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow};
use clap::Parser;
use klamm_client::{Admin, ErrorCode, Host, NewTopic};
use klamm_examples::Example;
use klamm_settings::Properties;
use tokio::signal::unix::{SignalKind, signal};

const SERVERS: &str = "bootstrap.servers";

/// Example applications of klamm-streams. They work with Klamm and with Apache Kafka.
#[derive(Parser)]
#[command(version)]
enum Command {
    /// Validates Avro orders, routes them by size, and dead-letters the bad ones. Needs a Schema Registry
    Orders(Args),
    /// Adds up each account's payments, and serves GET /totals/ACCOUNT at `application.server`
    Totals(Args),
    /// Counts clicks by the minute, and joins them with views and with users
    Clicks(Args),
}

#[derive(clap::Args)]
struct Args {
    /// Kafka Streams' settings, and the example's own options. These override the file
    #[arg(value_name = "KEY=VALUE")]
    settings: Vec<String>,
    /// A properties file
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The partitions of each of its topics that it has to create
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(i32).range(1..=10_000))]
    partitions: i32,
    /// Sends some sample records first
    #[arg(long)]
    feed: bool,
}

#[tokio::main]
async fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Orders(args) => run(Example::Orders(Default::default()), args).await,
        Command::Totals(args) => run(Example::Totals, args).await,
        Command::Clicks(args) => run(Example::Clicks(Default::default()), args).await,
    };
    outcome.map(|()| ExitCode::SUCCESS).unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}

async fn run(mut example: Example, args: Args) -> Result<()> {
    tracing_subscriber::fmt().with_writer(std::io::stderr).with_target(false).init();
    let host = klamm_streams::tokio_host();
    let properties = properties(&example, &args)?;
    let mut settings = Vec::new();
    for (key, value) in properties.iter() {
        if !example.set(key, value).map_err(|unfit| anyhow!(unfit))? {
            settings.push((key, value));
        }
    }
    let servers = properties.get(SERVERS).expect("it has a default");
    // Before the instance tells its group that it answers there.
    let listener = match properties.get("application.server").filter(|_| example == Example::Totals) {
        Some(address) => Some(server::listen(address).await?),
        None => None,
    };
    create_topics(&host, servers, &example, args.partitions).await?;
    if args.feed {
        samples::feed(&host, servers, &example).await.context("cannot send the samples")?;
    }

    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let streams = example.instance(&host)?.set_all(settings).start()?;
    println!("{} reads {} and writes {}", example.name(), example.inputs().join(", "), example.outputs().join(", "));
    tokio::select! {
        biased;
        error = streams.failure() => return Err(error.into()),
        Err(error) = server::serve(listener, &streams) => return Err(error),
        _ = terminate.recv() => {}
        _ = interrupt.recv() => {}
    }
    Ok(streams.close().await?)
}

fn properties(example: &Example, args: &Args) -> Result<Properties> {
    // A short commit interval, since the cache holds results back until then.
    let mut defaults = vec![(SERVERS, "localhost:9092"), ("commit.interval.ms", "500")];
    defaults.extend((*example == Example::Totals).then_some(("application.server", "localhost:7070")));
    let mut properties = Properties::from_pairs("the example", defaults);
    if let Some(path) = &args.config {
        let contents = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
        properties.extend(&Properties::parse(&path.to_string_lossy(), &contents)?);
    }
    args.settings.iter().try_for_each(|pair| properties.set_assignment("the command line", pair))?;
    Ok(properties)
}

/// Streams makes its changelogs and repartition topics itself, but not these.
async fn create_topics(host: &Host, servers: &str, example: &Example, partitions: i32) -> Result<()> {
    let admin = Admin::builder(host).set(SERVERS, servers).build()?;
    let known = admin.list_topics().await.with_context(|| format!("cannot reach {servers}"))?;
    let topics = example.inputs().into_iter().chain(example.outputs()).chain(example.dead_letters());
    for topic in topics.filter(|topic| known.iter().all(|known| known.as_str() != *topic)) {
        match admin.create_topic(NewTopic::new(topic).partitions(partitions)).await {
            Ok(_) => println!("created the topic {topic}"),
            Err(error) if error.code() == Some(ErrorCode::TopicAlreadyExists) => {}
            Err(error) => return Err(error).with_context(|| format!("cannot create the topic {topic}")),
        }
    }
    Ok(())
}
