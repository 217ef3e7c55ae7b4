//! `klamm audit`: the fate of every record in the running lab.

use std::process::ExitCode;

use anyhow::Result;
use klamm_lab::internal::Requirement;

use crate::journal::{self, printable};
use crate::lab::{AUDIT_PATH, AuditReply, Remote, Required};
use crate::run::print;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    #[command(flatten)]
    lab: Remote,
    /// Only the records of this topic, and of its copies in another cluster
    #[arg(long, value_name = "T")]
    topic: Option<String>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    /// Exit with 1 unless these hold, and with 2 if the evidence is empty, pending or forgotten: no-loss,
    /// no-duplicates, in-order, no-skips
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = |name: &str| name.trim().parse::<Requirement>())]
    require: Vec<Requirement>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let list = args.require.iter().map(Requirement::to_string).collect::<Vec<_>>().join(",");
    let query = [("topic", args.topic.as_deref()), ("require", Some(list.as_str()).filter(|list| !list.is_empty()))];
    let reply: AuditReply =
        args.lab.get(AUDIT_PATH, query.into_iter().filter_map(|(name, value)| Some((name, value?))))?;
    if let Some(topic) = args.topic.filter(|_| reply.audit.sent == 0) {
        journal::write(format_args!("warning: the audit knows of no record sent to {topic:?}; check --topic"));
    }
    print(&if args.json { serde_json::to_string(&reply)? } else { reply.audit.to_string() })?;
    let (code, verdict) = match reply.required {
        None => return Ok(ExitCode::SUCCESS),
        Some(Required::Met) => (ExitCode::SUCCESS, format!("ok: {list}")),
        Some(Required::Broken(reason)) => (ExitCode::FAILURE, format!("FAILED: {}", printable(reason))),
        Some(Required::Unknown(reason)) => (crate::COULD_NOT_RUN.into(), format!("cannot tell: {}", printable(reason))),
    };
    if !args.json {
        print(&verdict)?;
    } else if code != ExitCode::SUCCESS {
        journal::write(verdict);
    }
    Ok(code)
}
