//! Builds the page under `web/` with npm and Vite, for the binary to embed. It works on a copy, in Cargo's folder.
//!
//! A page that cannot be built is a warning, since all else works without it. `KLAMM_PAGE=require` makes that an
//! error, and `KLAMM_PAGE=skip` does not try.

#![allow(clippy::disallowed_methods)]

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

/// Relative to the package, so that a copy of the tree embeds its own files.
const WEB: &str = "../../web";
const LOCK_FILE: &str = "package-lock.json";
const SOURCES: [&str; 6] = ["index.html", "package.json", LOCK_FILE, "tsconfig.json", "vite.config.ts", "src"];
/// What Vite needs.
const NODE: &str = "Node.js 20.19 or 22.12 or later, with npm (https://nodejs.org)";
/// Of what a failed tool has said.
const QUOTED_LINES: usize = 12;

enum Failure {
    NoNode,
    Other(String),
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Other(format!("its files could not be copied: {error}"))
    }
}

fn main() -> io::Result<()> {
    let out = PathBuf::from(env::var_os("OUT_DIR").ok_or_else(|| io::Error::other("cargo must run this"))?);
    println!("cargo::rerun-if-env-changed=KLAMM_PAGE");
    let page = match env::var("KLAMM_PAGE").unwrap_or_default().as_str() {
        "skip" => Err("KLAMM_PAGE=skip was set. Unset it".to_owned()),
        "require" => build(&out.join("web")).map_err(|failure| report(failure, "error", &out)),
        "" => build(&out.join("web")).map_err(|failure| report(failure, "warning", &out)),
        other => return Err(io::Error::other(format!("KLAMM_PAGE is {other:?}; expected skip, require or nothing"))),
    };
    let code = match page {
        Ok(files) => format!("Ok(&[{files}])"),
        Err(cause) => format!("Err({cause:?})"),
    };
    fs::write(out.join("page.rs"), code)
}

/// Gives the page's files as Rust: pairs of a path and its contents.
fn build(copy: &Path) -> Result<String, Failure> {
    SOURCES.iter().for_each(|name| watch(&Path::new(WEB).join(name)));
    check_node()?;
    fs::create_dir_all(copy)?;
    for name in SOURCES {
        replace(&Path::new(WEB).join(name), &copy.join(name))?;
    }
    // Written last, so that an installation that was cut short is made again.
    let (installed, wanted) = (copy.join("node_modules/.installed-from"), fs::read(copy.join(LOCK_FILE))?);
    if fs::read(&installed).ok().as_ref() != Some(&wanted) {
        npm(copy, "ci --omit=dev --ignore-scripts --prefer-offline --no-audit --no-fund --fetch-retries=1")?;
        fs::write(installed, wanted)?;
    }
    npm(copy, "run build")?;

    let mut paths = vec!["index.html".to_owned()];
    for entry in fs::read_dir(copy.join("dist/assets"))? {
        paths.push(format!("assets/{}", entry?.file_name().to_string_lossy()));
    }
    paths.sort();
    let embed = |path| format!(r#"({path:?}, include_bytes!(concat!(env!("OUT_DIR"), "/web/dist/", {path:?}))),"#);
    Ok(paths.iter().map(embed).collect())
}

fn check_node() -> Result<(), Failure> {
    let output = Command::new("node").arg("--version").output().map_err(|_| Failure::NoNode)?;
    let version = String::from_utf8_lossy(&output.stdout).trim().to_owned();
    let mut numbers = version.trim_start_matches('v').split('.').map(|number| number.parse::<u32>().ok());
    match (numbers.next().flatten(), numbers.next().flatten()) {
        (Some(20), Some(19..)) | (Some(22), Some(12..)) | (Some(23..), _) => Ok(()),
        _ => Err(Failure::Other(format!("`node --version` gave {version:?}. Install {NODE}"))),
    }
}

fn npm(folder: &Path, arguments: &str) -> Result<(), Failure> {
    let mut npm = Command::new("npm");
    npm.args(arguments.split(' ')).current_dir(folder).env("NODE_ENV", "production").env("NO_COLOR", "1");
    let output = npm.output().map_err(|error| Failure::Other(format!("npm did not run ({error}). Install {NODE}")))?;
    if output.status.success() {
        return Ok(());
    }
    let said = String::from_utf8_lossy(&output.stderr);
    let quoted: String = said.lines().take(QUOTED_LINES).map(|line| format!("\n  {line}")).collect();
    Err(Failure::Other(format!("`npm {arguments}` failed:{quoted}\nMend that")))
}

fn replace(source: &Path, copy: &Path) -> io::Result<()> {
    if !source.is_dir() {
        return fs::write(copy, fs::read(source)?);
    }
    if copy.is_dir() {
        fs::remove_dir_all(copy)?;
    }
    fs::create_dir(copy)?;
    for entry in fs::read_dir(source)? {
        let name = entry?.file_name();
        replace(&source.join(&name), &copy.join(&name))?;
    }
    Ok(())
}

/// Tells the cause, gives it, and has Cargo try again once it may be gone.
fn report(failure: Failure, level: &str, out: &Path) -> String {
    let cause = match failure {
        Failure::NoNode => {
            // Every try compiles the binary again, so wait for a change where programs are installed. Cargo reads
            // a folder to its depths, and others on the PATH can be huge.
            println!("cargo::rerun-if-env-changed=PATH");
            let folders = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect::<Vec<_>>();
            let holds_programs = |folder: &&PathBuf| folder.ends_with("bin") || folder.ends_with("shims");
            folders.iter().filter(holds_programs).filter(|folder| folder.is_dir()).for_each(|folder| watch(folder));
            format!("there is no `node` on the PATH. Install {NODE}")
        }
        Failure::Other(cause) => {
            // To Cargo, a missing file has always changed.
            watch(&out.join("try-again"));
            cause
        }
    };
    let message = format!("the lab will have no page: {cause}, and build again. KLAMM_PAGE=skip leaves the page out");
    message.lines().for_each(|line| println!("cargo::{level}={line}"));
    cause
}

fn watch(path: &Path) {
    println!("cargo::rerun-if-changed={}", path.display());
}
