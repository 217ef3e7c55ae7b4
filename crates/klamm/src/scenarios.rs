//! `klamm scenarios`: lists the built-in scenarios.

use std::process::ExitCode;

use anyhow::Result;
use klamm_lab::internal::Scenario;
use serde_json::json;

use crate::run::print;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// Print one JSON object for each scenario, on a line of its own
    #[arg(long)]
    json: bool,
    /// Print the file of one scenario, to start your own from
    #[arg(long, value_name = "ID", conflicts_with = "json")]
    show: Option<String>,
    /// Print the JSON Schema of scenario files, for an editor
    #[arg(long, conflicts_with_all = ["json", "show"])]
    schema: bool,
}

pub fn run(args: Args) -> Result<ExitCode> {
    if args.schema {
        print(Scenario::schema().trim_end())?;
        return Ok(ExitCode::SUCCESS);
    }
    if let Some(id) = &args.show {
        // A copy does not lie where this path leads to the schema.
        let lines = Scenario::built_in_text(id)?.lines().filter(|line| !line.starts_with("# yaml-language-server"));
        print(&Vec::from_iter(lines).join("\n"))?;
        return Ok(ExitCode::SUCCESS);
    }
    let width = Scenario::built_in_ids().map(str::len).max().unwrap_or(0);
    for id in Scenario::built_in_ids() {
        let Scenario { title, about, .. } = Scenario::built_in(id)?;
        match args.json {
            true => print(&json!({ "id": id, "title": title, "about": about }).to_string())?,
            false => print(&format!("{id:width$}  {title}"))?,
        }
    }
    Ok(ExitCode::SUCCESS)
}
