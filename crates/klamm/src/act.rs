//! `klamm do`: one action on a running lab, through its HTTP API.

use std::io::{self, Write};
use std::net::Ipv4Addr;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use klamm_host::Address;
use klamm_lab::Action;
use ureq::Agent;

use crate::journal;
use crate::lab::{ACTIONS_PATH, ActionReply, ActionRequest, DEFAULT_HTTP_PORT};

/// The lab itself limits how long an action takes.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

const EXAMPLES: &str = "\
Actions:
  kill broker 2            stop broker 2            start broker 2
  pause broker 2           resume broker 2          power-off broker 2       wipe broker 2
  kill controller 1        kill active controller   kill leader orders-0     kill coordinator my-group
  isolate broker 1         cut broker 1 broker 2    cut client billing broker 1
  slow broker 2 500ms      fill disk broker 2       drop next produce reply
  heal                     reset
  create topic orders partitions=3 min.insync.replicas=2                     delete topic orders
  send 10 records to orders
  wait 10s                 wait until settled       wait until isr orders-0 is 1,2 timeout 60s

A client is named by its client.id. docs/scenarios.md has the whole vocabulary.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The lab's HTTP port, or its URL
    #[arg(long, value_name = "P", default_value_t = local(DEFAULT_HTTP_PORT), value_parser = lab_address)]
    http: Address,
    /// What to do, such as: kill broker 2
    #[arg(required = true, value_name = "ACTION")]
    words: Vec<String>,
}

fn local(port: u16) -> Address {
    Address::new(Ipv4Addr::LOCALHOST.to_string(), port)
}

fn lab_address(text: &str) -> Result<Address, &'static str> {
    let address = text.parse().map(local).or_else(|_| text.trim_start_matches("http://").trim_end_matches('/').parse());
    address.map_err(|_| "expected a port, or a URL such as http://127.0.0.1:8080")
}

pub fn run(args: Args) -> Result<ExitCode> {
    if args.words == ["help"] {
        let _ = writeln!(io::stdout(), "{EXAMPLES}");
        return Ok(ExitCode::SUCCESS);
    }
    let action: Action = sentence(&args.words).parse()?;
    match post(&args.http, &action)? {
        ActionReply::Done(what_happened) => {
            let _ = writeln!(io::stdout(), "{what_happened}");
            Ok(ExitCode::SUCCESS)
        }
        ActionReply::Failed(reason) => {
            journal::write(format_args!("failed: {reason}"));
            Ok(ExitCode::FAILURE)
        }
        ActionReply::Error(reason) => bail!(reason),
    }
}

/// A lone argument is the whole action. Among several, one with spaces was quoted for the shell, and stays one word.
fn sentence(words: &[String]) -> String {
    let quote = |word: &String| match words.len() > 1 && word.contains(char::is_whitespace) {
        true => format!("\"{}\"", word.replace('\\', r"\\").replace('"', "\\\"")),
        false => word.clone(),
    };
    words.iter().map(quote).collect::<Vec<_>>().join(" ")
}

fn post(lab: &Address, action: &Action) -> Result<ActionReply> {
    let settings = Agent::config_builder().http_status_as_error(false).timeout_connect(Some(CONNECT_TIMEOUT));
    // A proxy from the environment cannot reach a lab on this machine.
    let agent = Agent::from(settings.proxy(None).max_redirects(0).build());
    let body = serde_json::to_string(&ActionRequest { action: action.to_string() })?;
    let mut response =
        agent.post(format!("http://{lab}{ACTIONS_PATH}")).content_type("application/json").send(body).map_err(
            |error| anyhow!("no lab answers at {lab} ({error}); start `klamm lab`, or give its port to --http"),
        )?;
    let body = response.body_mut().read_to_vec().with_context(|| format!("the reply from {lab} broke off"))?;
    serde_json::from_slice(&body)
        .map_err(|_| anyhow!("what answers at {lab} is not a lab (HTTP {}); change --http", response.status()))
}
