//! Runs the targets of `crates/fuzz` under libFuzzer. Stable Rust can add the coverage that it needs.

use std::fs::{self, File};
use std::path::Path;
use std::process::{Command, ExitCode};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use parking_lot::Mutex;
use xtask::install;
use xtask::process::{run as run_to_end, tail};

use crate::compat::tally::Tally;

/// Each with the longest input that it is given. That of `recovery` can double a file for every five bytes.
const TARGETS: [(&str, usize); 6] =
    [("batches", 4096), ("frames", 4096), ("links", 2048), ("properties", 2048), ("recovery", 71), ("scenarios", 6000)];
const COVERAGE: &str = "-Cpasses=sancov-module -Cllvm-args=-sanitizer-coverage-level=4 \
                        -Cllvm-args=-sanitizer-coverage-inline-8bit-counters -Cllvm-args=-sanitizer-coverage-pc-table \
                        -Cllvm-args=-sanitizer-coverage-trace-compares";

#[derive(clap::Args)]
pub struct Args {
    /// The targets to run [default: all]
    #[arg(value_name = "TARGET", value_parser = TARGETS.map(|(name, _)| name))]
    targets: Vec<String>,
    /// How long each runs
    #[arg(long, default_value = "10m", value_parser = humantime::parse_duration)]
    time: Duration,
    /// How many run at once [default: one for each core]
    #[arg(long, short)]
    jobs: Option<usize>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let (folder, platform) =
        (install::target_folder().join("fuzz"), run_to_end(Command::new("rustc").args(["--print", "host-tuple"]))?);
    // With a target named, build scripts are left without coverage.
    let mut cargo = install::cargo();
    cargo.args(["build", "--package=klamm-fuzz", "--features=link", "--profile=fuzz", "--target", platform.trim()]);
    let fuzzer =
        install::executable_of(cargo.arg("--target-dir").arg(folder.join("build")).env("RUSTFLAGS", COVERAGE))?;

    let is_wanted = |(name, _): &(&str, usize)| args.targets.is_empty() || args.targets.iter().any(|it| it == name);
    let (waiting, tally) = (Mutex::new(TARGETS.into_iter().filter(is_wanted)), Mutex::new(Tally::default()));
    let work = || {
        let next = || waiting.lock().next();
        while let Some(target) = next() {
            let began = Instant::now();
            let outcome = fuzz(&fuzzer, &folder.join(target.0), target, args.time);
            let what = format!("{}{}", target.0, outcome.as_deref().unwrap_or_default());
            tally.lock().count(&what, &outcome.map(drop), began.elapsed());
        }
    };
    let jobs = args.jobs.unwrap_or(std::thread::available_parallelism()?.get());
    std::thread::scope(|scope| (0..jobs.max(1)).for_each(|_| drop(scope.spawn(work))));
    Ok(if tally.into_inner().failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Its corpus stays in `folder` for the next run. Gives how much was tried.
fn fuzz(fuzzer: &Path, folder: &Path, (name, longest): (&str, usize), time: Duration) -> Result<String> {
    fs::create_dir_all(folder.join("corpus"))?;
    let (log, mut command) = (folder.join("fuzzer.log"), Command::new(fuzzer));
    command.args(["corpus", "-timeout=30", "-rss_limit_mb=4096", "-len_control=0"]);
    command.args([format!("-max_len={longest}"), format!("-max_total_time={}", time.as_secs().max(1))]);
    let status = command.env("KLAMM_FUZZ_TARGET", name).current_dir(folder).stderr(File::create(&log)?).status()?;
    ensure!(status.success(), "once it is mended, keep the input in crates/fuzz/found/{name}/\n{}", tail(&log));
    let said = String::from_utf8_lossy(&fs::read(&log)?).into_owned();
    let last: Vec<_> =
        said.lines().rfind(|line| line.contains("DONE")).unwrap_or_default().split_whitespace().collect();
    ensure!(last.len() > 3, "the fuzzer has not said what it did\n{}", tail(&log));
    Ok(format!(": {} inputs, {} edges", last[0].trim_start_matches('#'), last[3]))
}
