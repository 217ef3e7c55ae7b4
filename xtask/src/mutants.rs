//! Planted bugs. A checker is trusted once it has caught one.
//!
//! Each is a small patch in `xtask/mutants`, which acts only if `KLAMM_BUG` names it. So all are applied to one copy
//! of the tree, and one build serves them all. A bug counts as caught only if `klamm explore` names a broken promise:
//! a failed assertion or a cluster that stands still proves nothing about the checker.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use xtask::process::run as run_to_end;
use xtask::repository;

const SWITCH: &str = "KLAMM_BUG";
/// Not `klamm`, which would take the place of the real program in the target folder.
const PROGRAM: &str = "klamm-mutant";
/// The kinds of failure that are not a broken promise.
const UNCHECKED: [&str; 2] = ["panic", "no-progress"];

#[derive(clap::Args)]
pub struct Args {
    /// The bugs to plant, by name; all if none is given
    names: Vec<String>,
    /// The most seeds for each bug
    #[arg(long, default_value_t = 2000, value_parser = clap::value_parser!(u64).range(1..))]
    seeds: u64,
    /// How many seeds must pass without a bug. Any later seed that catches one is run without it too
    #[arg(long, default_value_t = 100, value_parser = clap::value_parser!(u64).range(1..))]
    control: u64,
    /// Use the program that the last run built
    #[arg(long)]
    no_build: bool,
}

/// What `klamm explore --json` prints.
#[derive(Deserialize)]
struct Exploration {
    failures: Vec<Failure>,
}

#[derive(Deserialize)]
struct Failure {
    kind: String,
    seeds: Vec<u64>,
    detail: String,
}

/// The first seed with which a checker objected, and the first with which something else went wrong before that.
#[derive(Default)]
struct Hunt {
    catch: Option<(u64, Failure)>,
    other: Option<(u64, Failure)>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let known = names()?;
    if let Some(unknown) = args.names.iter().find(|name| !known.contains(name)) {
        bail!("there is no planted bug {unknown:?}; there are {}", known.join(", "));
    }
    let target = std::env::var_os("CARGO_TARGET_DIR").map_or_else(|| repository().join("target"), PathBuf::from);
    let target = std::path::absolute(target)?;
    let program = target.join("debug").join(PROGRAM).with_extension(std::env::consts::EXE_EXTENSION);
    if !args.no_build {
        build(&target, &known)?;
    }
    ensure!(program.exists(), "there is no {}; run once without --no-build", program.display());
    let passes_without_bug = |first, seeds| match explore(&program, "", first, seeds)? {
        Some((seed, failure)) => bail!("seed {seed} fails without a planted bug: {}", failure.detail),
        None => Ok(()),
    };
    eprintln!("running {} seeds without a bug", args.control);
    passes_without_bug(1, args.control)?;

    println!("| Bug | Seeds needed | Promise broken | Found sooner as |\n|---|---|---|---|");
    let mut missed = 0;
    for name in if args.names.is_empty() { known } else { args.names } {
        let Hunt { catch, other } = hunt(args.seeds, |first, seeds| explore(&program, &name, first, seeds))?;
        let other = other.map_or(String::new(), |(seed, failure)| format!("{} at seed {seed}", failure.kind));
        if let Some((seed, failure)) = catch {
            passes_without_bug(seed, 1)?;
            println!("| `{name}` | {seed} | `{}` | {other} |", failure.kind);
            eprintln!("    {}", failure.detail);
        } else {
            missed += 1;
            println!("| `{name}` | NOT CAUGHT in {} | | {other} |", args.seeds);
        }
    }
    Ok(if missed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// `explore` takes a first seed and a count, and stops at the first failure of any kind.
fn hunt(seeds: u64, mut explore: impl FnMut(u64, u64) -> Result<Option<(u64, Failure)>>) -> Result<Hunt> {
    let (mut hunt, mut first) = (Hunt::default(), 1);
    while first <= seeds
        && let Some((seed, failure)) = explore(first, seeds - first + 1)?
    {
        if !UNCHECKED.contains(&failure.kind.as_str()) {
            hunt.catch = Some((seed, failure));
            break;
        }
        hunt.other.get_or_insert((seed, failure));
        first = seed + 1;
    }
    Ok(hunt)
}

/// The lowest seed that fails.
fn explore(program: &Path, bug: &str, first: u64, seeds: u64) -> Result<Option<(u64, Failure)>> {
    let mut explore = Command::new(program);
    explore.args(["explore", "--json", "--no-shrink", "--seed", &first.to_string(), "--seeds", &seeds.to_string()]);
    let output = explore.env(SWITCH, bug).output().with_context(|| format!("cannot run {}", program.display()))?;
    let Exploration { failures } = serde_json::from_slice(&output.stdout).with_context(|| {
        format!("{explore:?} ended with {}, and no report\n{}", output.status, String::from_utf8_lossy(&output.stderr))
    })?;
    let seeded = failures.into_iter().filter_map(|failure| Some((*failure.seeds.iter().min()?, failure)));
    Ok(seeded.min_by_key(|(seed, _)| *seed))
}

fn patches() -> PathBuf {
    repository().join("xtask/mutants")
}

fn names() -> Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in fs::read_dir(patches())? {
        names.extend(entry?.file_name().to_string_lossy().strip_suffix(".patch").map(str::to_owned));
    }
    names.sort();
    Ok(names)
}

/// The copy shares the target folder, and so its dependencies' builds.
fn build(target: &Path, names: &[String]) -> Result<()> {
    let (tree, patched) = (target.join("mutants"), patched_copy(names)?);
    mirror(patched.path(), &tree)?;
    eprintln!("building {PROGRAM} with {} bugs", names.len());
    let mut cargo = Command::new(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    cargo.args(["build", "--package", "klamm", "--bin", PROGRAM]).current_dir(&tree).env("CARGO_TARGET_DIR", target);
    run_to_end(cargo.env("KLAMM_PAGE", "skip")).map(drop)
}

/// It gets a version of its own, or Cargo would take its crates for the real ones and leave the bugs in their place.
fn patched_copy(names: &[String]) -> Result<tempfile::TempDir> {
    let folder = tempfile::tempdir()?;
    let tree = folder.path();
    let listing = ["ls-files", "-z", "--cached", "--others", "--exclude-standard"];
    let files = run_to_end(Command::new("git").args(listing).current_dir(repository()))?;
    for file in files.split('\0').filter(|file| repository().join(file).is_file()) {
        fs::create_dir_all(tree.join(file).parent().context("a file lies in a folder")?)?;
        fs::copy(repository().join(file), tree.join(file)).with_context(|| format!("cannot copy {file}"))?;
    }
    for name in names {
        let mut git = Command::new("git");
        git.arg("apply").arg(patches().join(format!("{name}.patch"))).current_dir(tree);
        // The copy may lie inside a repository, which git must not find.
        git.env("GIT_CEILING_DIRECTORIES", tree.parent().unwrap_or(tree));
        run_to_end(&mut git).with_context(|| format!("{name}.patch no longer fits the code; make it again"))?;
    }
    let manifest = fs::read_to_string(tree.join("Cargo.toml"))?;
    let version = format!("\nversion = \"{}", env!("CARGO_PKG_VERSION"));
    ensure!(manifest.contains(&version), "Cargo.toml does not give the workspace's version");
    fs::write(tree.join("Cargo.toml"), manifest.replacen(&version, &format!("{version}-mutant"), 1))?;
    let manifest = tree.join("crates/klamm/Cargo.toml");
    let renamed =
        format!("{}\n[[bin]]\nname = \"{PROGRAM}\"\npath = \"src/main.rs\"\n", fs::read_to_string(&manifest)?);
    fs::write(manifest, renamed)?;
    Ok(folder)
}

/// Writes only what differs, since Cargo judges by a file's time whether to build again.
fn mirror(from: &Path, to: &Path) -> Result<()> {
    fs::create_dir_all(to)?;
    let mut kept = BTreeSet::new();
    for entry in fs::read_dir(from)? {
        let (name, source) = entry.map(|entry| (entry.file_name(), entry.path()))?;
        let copy = to.join(&name);
        if source.is_dir() {
            mirror(&source, &copy)?;
        } else if fs::read(&copy).ok() != Some(fs::read(&source)?) {
            fs::write(&copy, fs::read(&source)?).with_context(|| format!("cannot write {}", copy.display()))?;
        }
        kept.insert(copy);
    }
    for entry in fs::read_dir(to)? {
        match entry?.path() {
            path if kept.contains(&path) => {}
            path if path.is_dir() => fs::remove_dir_all(path)?,
            path => fs::remove_file(path)?,
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn all_patches_fit_the_code_together_and_each_has_its_own_switch() {
        let names = names().unwrap();
        assert!(names.len() >= 12);
        patched_copy(&names).unwrap();
        for name in names {
            let patch = fs::read_to_string(patches().join(format!("{name}.patch"))).unwrap();
            assert!(patch.contains(&format!("var({SWITCH:?}).is_ok_and(|bug| bug == {name:?})")), "{name}");
        }
    }

    #[test]
    fn a_panic_is_no_catch_and_the_hunt_goes_on() {
        let explore = |first: u64, seeds: u64| {
            let mut failing = [(2, "panic"), (3, "no-progress"), (7, "no-loss")].into_iter();
            let failure = |kind: &str| Failure { kind: kind.into(), seeds: Vec::new(), detail: String::new() };
            Ok(failing.find(|(seed, _)| (first..first + seeds).contains(seed)).map(|(seed, it)| (seed, failure(it))))
        };
        let seeds = |Hunt { catch, other }| [catch, other].map(|found| found.map(|(seed, _)| seed));
        assert_eq!(seeds(hunt(7, explore).unwrap()), [Some(7), Some(2)]);
        assert_eq!(seeds(hunt(6, explore).unwrap()), [None, Some(2)]);
    }
}
