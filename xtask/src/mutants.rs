//! Planted bugs. A checker is trusted once it has caught one.
//!
//! Each is a small patch in `xtask/mutants`, applied to a copy of the tree. It counts as caught only if the checker
//! names a broken promise in the storm test: a crash, a hang or a failed build proves nothing about the checker.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, bail, ensure};
use xtask::process::run as run_to_end;
use xtask::repository;

const STORM: [&str; 5] = ["test", "--package", "klamm-lab", "--test", "cluster"];

#[derive(clap::Args)]
pub struct Args {
    /// The bugs to plant, by name; all if none is given
    names: Vec<String>,
    /// How many seeds the checker gets for each bug
    #[arg(long, default_value_t = 100, value_parser = clap::value_parser!(u64).range(1..))]
    seeds: u64,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let known = names()?;
    if let Some(unknown) = args.names.iter().find(|name| !known.contains(name)) {
        bail!("there is no planted bug {unknown:?}; there are {}", known.join(", "));
    }
    let target = std::env::var_os("CARGO_TARGET_DIR").map_or_else(|| repository().join("target"), PathBuf::from);
    let target = std::path::absolute(target)?;
    let tree = target.join("mutants");
    copy_tree(&tree)?;
    eprintln!("running {} seeds without a bug", args.seeds);
    if let Some(output) = storm(&tree, &target, args.seeds)? {
        bail!("the storm fails without a planted bug:\n{output}");
    }
    let mut have_all_been_caught = true;
    for name in if args.names.is_empty() { known } else { args.names } {
        eprintln!("planting {name}");
        apply(&tree, &name, &[])?;
        let output = storm(&tree, &target, args.seeds)?;
        apply(&tree, &name, &["--reverse"])?;
        match output.as_deref().map(|output| (catch(output), output)) {
            Some((Some(catch), _)) => println!("{name}: caught {catch}"),
            missed => {
                have_all_been_caught = false;
                println!("{name}: NOT CAUGHT by the checker in {} seeds", args.seeds);
                missed.iter().for_each(|(_, output)| eprintln!("the storm failed in another way:\n{output}"));
            }
        }
    }
    Ok(if have_all_been_caught { ExitCode::SUCCESS } else { ExitCode::FAILURE })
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

/// The copy shares the target folder, and so its dependencies' builds. It gets a version of its own, or Cargo would
/// take its crates for the real ones and leave a planted bug in their place.
fn copy_tree(tree: &Path) -> Result<()> {
    if tree.exists() {
        fs::remove_dir_all(tree).with_context(|| format!("cannot remove {}", tree.display()))?;
    }
    let listing = ["ls-files", "-z", "--cached", "--others", "--exclude-standard"];
    let files = run_to_end(Command::new("git").args(listing).current_dir(repository()))?;
    for file in files.split('\0').filter(|file| repository().join(file).is_file()) {
        let copy = tree.join(file);
        fs::create_dir_all(copy.parent().context("a file lies in a folder")?)?;
        // Not `fs::copy`, which may keep the time by which Cargo judges whether to build again.
        fs::write(&copy, fs::read(repository().join(file))?).with_context(|| format!("cannot copy {file}"))?;
    }
    let manifest = fs::read_to_string(tree.join("Cargo.toml"))?;
    let version = format!("\nversion = \"{}", env!("CARGO_PKG_VERSION"));
    ensure!(manifest.contains(&version), "Cargo.toml does not give the workspace's version");
    Ok(fs::write(tree.join("Cargo.toml"), manifest.replacen(&version, &format!("{version}-mutant"), 1))?)
}

fn apply(tree: &Path, name: &str, flags: &[&str]) -> Result<()> {
    let mut git = Command::new("git");
    git.arg("apply").args(flags).arg(patches().join(format!("{name}.patch"))).current_dir(tree);
    // The copy lies inside the repository, which git must not find.
    git.env("GIT_CEILING_DIRECTORIES", tree.parent().unwrap_or(tree));
    run_to_end(&mut git).map(drop).with_context(|| format!("{name}.patch no longer fits the code; make it again"))
}

/// Returns the test's output if it fails.
fn storm(tree: &Path, target: &Path, seeds: u64) -> Result<Option<String>> {
    let cargo = || {
        let mut cargo = Command::new(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
        cargo.args(STORM).current_dir(tree).env("CARGO_TARGET_DIR", target);
        cargo
    };
    run_to_end(cargo().arg("--no-run"))?;
    let output =
        cargo().arg("storm::").env("KLAMM_SEEDS", seeds.to_string()).env_remove("KLAMM_FIRST_SEED").output()?;
    Ok((!output.status.success()).then(|| String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into()))
}

/// The seed, and what the checker said.
fn catch(output: &str) -> Option<String> {
    let violation = output.lines().find(|line| line.contains(" is broken in "))?;
    let (_, seed) = output.lines().find_map(|line| line.split_once("the test failed, with "))?;
    Some(format!("by {seed}: {violation}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_patch_still_fits_the_code() {
        let names = names().unwrap();
        assert!(!names.is_empty());
        names.iter().for_each(|name| apply(repository(), name, &["--check"]).unwrap());
    }
}
