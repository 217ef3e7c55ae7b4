//! Fetches Apache Kafka and the Python clients, once, into the user's cache folder; and builds Klamm.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result};

use crate::process::run;
use crate::repository;

pub const KAFKA_VERSION: &str = "4.3.1";

/// The Java class path of Apache Kafka's broker, tools and clients. Needs `mvn`.
pub fn kafka_class_path() -> Result<String> {
    let pom = repository().join("compat/pom.xml");
    let folder = cached(&format!("kafka-{KAFKA_VERSION}"), &[&pom], |folder| {
        let into = format!("-DoutputDirectory={}", folder.display());
        let version = format!("-Dkafka.version={KAFKA_VERSION}");
        run(Command::new("mvn").args(["-B", "-q", "dependency:copy-dependencies", &into, &version, "-f"]).arg(&pom))
    })?;
    Ok(format!("{}/*", folder.display()))
}

/// The class path of Apache Kafka together with the compiled `source`, a Java file in the repository.
pub fn java_class_path(source: &str) -> Result<String> {
    let (kafka, source) = (kafka_class_path()?, repository().join(source));
    let name = source.file_stem().context("a Java file has a name")?.to_string_lossy();
    let classes = cached(&format!("java-{name}"), &[&source], |folder| {
        run(Command::new("javac")
            .args(["-Xlint:all,-path", "-Werror", "-proc:none", "-cp", &kafka, "-d"])
            .arg(folder)
            .arg(&source))
    })?;
    Ok(format!("{}:{kafka}", classes.display()))
}

/// A Python that has the clients pinned in `compat/requirements.txt`. Needs `python3` with `venv`.
pub fn python() -> Result<PathBuf> {
    let requirements = repository().join("compat/requirements.txt");
    let folder = cached("python", &[&requirements], |folder| {
        run(Command::new("python3").args(["-m", "venv"]).arg(folder))?;
        run(Command::new(folder.join("bin/python")).args(["-m", "pip", "install", "--quiet", "-r"]).arg(&requirements))
    })?;
    Ok(folder.join("bin/python"))
}

/// Builds the `klamm` binary with a Cargo profile such as `dev` or `release`, and returns its path.
pub fn klamm(profile: &str) -> Result<PathBuf> {
    build(&["--package=klamm"], profile)
}

/// Builds the one executable that Cargo's arguments in `target` choose, and returns its path.
pub fn build(target: &[&str], profile: &str) -> Result<PathBuf> {
    executable_of(cargo().args(["build", "--profile", profile]).args(target))
}

/// The Cargo that runs this, in the repository.
pub fn cargo() -> Command {
    let mut cargo = Command::new(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    cargo.current_dir(repository());
    cargo
}

/// Where Cargo builds.
pub fn target_folder() -> PathBuf {
    repository().join(std::env::var_os("CARGO_TARGET_DIR").unwrap_or_else(|| "target".into()))
}

/// Runs a command of Cargo's that builds, and returns the last executable that it names.
pub fn executable_of(cargo: &mut Command) -> Result<PathBuf> {
    let messages = run(cargo.arg("--message-format=json-render-diagnostics").stderr(Stdio::inherit()))?;
    let executable = |line| Some(serde_json::from_str::<serde_json::Value>(line).ok()?["executable"].as_str()?.into());
    messages.lines().rev().find_map(executable).context("Cargo built no executable")
}

/// A folder that `fill` has filled. It is made again when the fill was cut short or one of its `inputs` has changed.
pub fn cached(name: &str, inputs: &[&Path], fill: impl FnOnce(&Path) -> Result<String>) -> Result<PathBuf> {
    let configured = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
    let cache = configured.or_else(|| Some(std::env::home_dir()?.join(".cache")));
    let cache = cache.context("set HOME or XDG_CACHE_HOME")?.join("klamm");
    fs::create_dir_all(&cache).with_context(|| format!("cannot create {}", cache.display()))?;
    let lock = File::create(cache.join(format!("{name}.lock")))?;
    lock.lock()?;

    let (folder, stamp) = (cache.join(name), cache.join(name).join("made-from"));
    let recipe = inputs.iter().map(fs::read).collect::<Result<Vec<_>, _>>()?.concat();
    if fs::read(&stamp).ok().as_ref() != Some(&recipe) {
        eprintln!("installing {name} in {}", cache.display());
        if folder.exists() {
            fs::remove_dir_all(&folder)?;
        }
        fs::create_dir(&folder)?;
        fill(&folder).with_context(|| format!("cannot install {name}"))?;
        fs::write(&stamp, recipe)?;
    }
    Ok(folder)
}
