//! `klamm do`: one action on a running lab, through its HTTP API.

use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::Parser;
use klamm_lab::internal::{Action, ClientAction, ClientCondition, Condition};

use crate::journal::{self, printable};
use crate::lab::{ACTIONS_PATH, ActionRequest, Remote, Reply};
use crate::run::print;

#[derive(clap::Args)]
#[command(after_help = forms())]
pub struct Args {
    #[command(flatten)]
    lab: Remote,
    /// What to do, such as: kill broker 2
    #[arg(required = true, value_name = "ACTION", allow_hyphen_values = true)]
    words: Vec<String>,
}

/// An action may hold a word such as `-10m`, so flags that follow it arrive among its words.
#[derive(Parser)]
#[command(bin_name = "klamm do ACTION", no_binary_name = true, after_help = forms())]
struct LaterFlags {
    #[command(flatten)]
    lab: Remote,
}

pub fn run(mut args: Args) -> Result<ExitCode> {
    if let Some(first) = args.words.iter().position(|word| word.starts_with("--")) {
        args.lab = LaterFlags::parse_from(args.words.split_off(first)).lab;
    }
    if args.words == ["help"] {
        return print(&forms()).map(|()| ExitCode::SUCCESS);
    }
    let action: Action = sentence(&args.words).parse()?;
    match args.lab.post(ACTIONS_PATH, &ActionRequest { action: action.to_string() })? {
        Reply::Done(what_happened) => print(&printable(what_happened)).map(|()| ExitCode::SUCCESS),
        Reply::Failed(reason) => {
            journal::write(format_args!("failed: {}", printable(reason)));
            Ok(ExitCode::FAILURE)
        }
        Reply::Error(reason) => bail!(reason),
    }
}

/// Every form of the vocabulary, with its meaning and an example.
fn forms() -> String {
    let tables = [
        ("Actions on the cluster", Action::FORMS),
        ("Actions of simulated clients", ClientAction::FORMS),
        ("Conditions on the cluster, for `wait until`", Condition::FORMS),
        ("Conditions on simulated clients", ClientCondition::FORMS),
    ];
    let mut help = String::new();
    for (title, forms) in tables {
        help += &format!("{title}:\n");
        for (pattern, example, meaning) in forms {
            let example = if example == pattern { String::new() } else { format!("  [{example}]") };
            help += &format!("  {pattern}\n      {meaning}{example}\n");
        }
        help.push('\n');
    }
    help + "An outside client is named by its client.id, as in: klamm do cut client billing broker 1"
}

/// A lone argument is the whole action. Among several, one with spaces was quoted for the shell, and stays one word.
fn sentence(words: &[String]) -> String {
    let quote = |word: &String| match words.len() > 1 && word.contains(char::is_whitespace) {
        true => format!("\"{}\"", word.replace('\\', r"\\").replace('"', "\\\"")),
        false => word.clone(),
    };
    words.iter().map(quote).collect::<Vec<_>>().join(" ")
}
