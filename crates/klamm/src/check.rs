//! `klamm check`: what a set of properties files does and does not survive.

use std::fs::{self, File};
use std::io::Read;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use klamm_lab::internal::{Assessment, Assessor, ConfigFiles, Dialect, FaultClass, Requirement};
use klamm_settings::Properties;
use serde::Serialize;

use crate::parallel;
use crate::run::print;

const LARGEST_FILE_BYTES: u64 = 1 << 20;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// A broker's server.properties
    #[arg(long, value_name = "FILE")]
    server: Option<PathBuf>,
    /// A topic's settings, and its `partitions` and `replication.factor`
    #[arg(long, value_name = "FILE")]
    topic: Option<PathBuf>,
    /// A producer's properties, for the Java client or for librdkafka
    #[arg(long, value_name = "FILE")]
    producer: Option<PathBuf>,
    /// A consumer's properties, likewise
    #[arg(long, value_name = "FILE")]
    consumer: Option<PathBuf>,
    /// Whose names and defaults the clients have: java or librdkafka [default: told from each file's keys]
    #[arg(long, value_name = "NAME")]
    dialect: Option<Dialect>,
    /// Exit with 1 if a fault of one node or one link breaks one of: no-loss, no-duplicates, in-order, no-skips
    #[arg(long, value_name = "PROMISES", value_delimiter = ',')]
    require: Vec<Requirement>,
    /// Run only these classes of fault, such as broker-killed,lost-reply
    #[arg(long, value_name = "CLASSES", value_delimiter = ',')]
    faults: Vec<FaultClass>,
    /// Write the scenario file of each bad cell to this folder
    #[arg(long, value_name = "FOLDER")]
    scenarios: Option<PathBuf>,
    /// Print one JSON object, with the scenarios in it
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Answer<'a> {
    passed: bool,
    requirements: Vec<Required>,
    #[serde(flatten)]
    assessment: &'a Assessment,
}

#[derive(Serialize)]
struct Required {
    name: String,
    broken_by: Vec<FaultClass>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let paths = [&args.server, &args.topic, &args.producer, &args.consumer];
    let [server, topic, producer, consumer] = paths.map(|path| path.as_deref().map(read).transpose());
    let files = ConfigFiles { properties: [server?, topic?, producer?, consumer?], dialect: args.dialect };
    let assessor = Assessor::new(files)?;
    if let Some(folder) = &args.scenarios {
        fs::create_dir_all(folder).with_context(|| format!("--scenarios: cannot make the folder {folder:?}"))?;
    }
    let classes = choose(assessor.classes(), &args)?;
    let assessment = assess(assessor, classes)?;
    if let Some(folder) = &args.scenarios {
        for (_, _, evidence) in assessment.findings() {
            let path = folder.join(&evidence.file);
            fs::write(&path, &evidence.scenario).with_context(|| format!("cannot write {path:?}"))?;
        }
    }
    let required = |it: &Requirement| Required { name: it.to_string(), broken_by: assessment.breaking(*it) };
    let requirements: Vec<Required> = args.require.iter().map(required).collect();
    let passed = requirements.iter().all(|requirement| requirement.broken_by.is_empty());
    print(&match args.json {
        true => serde_json::to_string(&Answer { passed, requirements, assessment: &assessment })?,
        false => render(&assessment, &args),
    })?;
    Ok(if passed { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn read(path: &Path) -> Result<Properties> {
    let mut contents = Vec::new();
    let read = File::open(path).and_then(|file| file.take(LARGEST_FILE_BYTES + 1).read_to_end(&mut contents));
    let size = read.with_context(|| format!("cannot read {path:?}"))?;
    ensure!(size as u64 <= LARGEST_FILE_BYTES, "{path:?} is over 1 MiB, and so is no properties file");
    Ok(Properties::parse(&path.to_string_lossy(), &contents)?)
}

fn choose(mut classes: Vec<FaultClass>, args: &Args) -> Result<Vec<FaultClass>> {
    if let Some(class) = args.faults.iter().find(|class| !classes.contains(class)) {
        bail!("--faults: {class} is run only for a producer with a transactional.id");
    }
    classes.retain(|class| args.faults.is_empty() || args.faults.contains(class));
    let is_judged = args.require.is_empty() || classes.iter().any(|class| class.is_single());
    ensure!(is_judged, "--require counts only faults of one node or one link, and --faults names none");
    Ok(classes)
}

fn assess(assessor: Assessor, classes: Vec<FaultClass>) -> Result<Assessment> {
    let style = ProgressStyle::with_template("simulating {bar:30} {pos} of {len} kinds of fault")?;
    let progress = ProgressBar::new(classes.len() as u64).with_style(style);
    progress.tick();
    let mut rows = Vec::new();
    // The last take longest, and would otherwise leave the other cores idle.
    let (jobs, work) = (classes.into_iter().rev(), |class| (class, assessor.assess(class)));
    parallel::for_each(parallel::cores(), jobs, work, |row| {
        progress.inc(1);
        rows.push(row);
        ControlFlow::Continue(())
    });
    progress.finish_and_clear();
    rows.sort_by_key(|(class, _)| *class);
    Ok(assessor.conclude(rows.into_iter().map(|(_, row)| row).collect::<Result<_, _>>()?))
}

fn render(assessment: &Assessment, args: &Args) -> String {
    let mut text = assessment.to_string();
    if assessment.findings().next().is_some() {
        text += match args.scenarios {
            Some(_) => "\nThe scenario files are written. `klamm run FILE` tells the story of each.\n",
            None => "\n`--scenarios FOLDER` writes these files, and `klamm run FILE` tells the story of each.\n",
        };
    }
    if !args.require.is_empty() {
        text.push('\n');
        text.extend(args.require.iter().map(|requirement| assessment.verdict(*requirement)));
    }
    text.trim_end().to_owned()
}
