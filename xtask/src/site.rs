//! The lab as a static site: the page, and its engine as WebAssembly.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::time::Duration;

use anyhow::{Context, Result};
use crc_fast::CrcAlgorithm;
use xtask::port::Port;
use xtask::process::{Process, run as run_to_end, show};
use xtask::{install, repository, wait_for, watch};

const TARGET: &str = "wasm32-unknown-unknown";
/// For a machine whose Rust lacks the target.
const CONDA_RUST: &str = "1.96.0";

#[derive(clap::Args)]
pub struct Args {
    /// Then serve it from a plain file server, and run the page's tests there
    #[arg(long)]
    test: bool,
    /// The Klamm binary that the tests compare it with, instead of building one
    #[arg(long, value_name = "PATH", requires = "test")]
    binary: Option<PathBuf>,
    /// For Playwright, such as the name of one test file
    #[arg(last = true, requires = "test")]
    playwright: Vec<String>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let (site, engine) = (install::target_folder().join("site"), fs::read(build_engine()?)?);
    // A browser must not pair a new page with an engine from its cache.
    let name = format!("klamm-{:08x}.wasm", crc_fast::checksum(CrcAlgorithm::Crc32Iscsi, &engine));
    if !repository().join("web/node_modules").exists() {
        show(npm().args(["ci", "--ignore-scripts", "--no-audit", "--no-fund"]))?;
    }
    show(npm().args(["run", "build", "--", "--emptyOutDir", "--outDir"]).arg(&site).env("VITE_ENGINE", &name))?;
    fs::write(site.join("assets").join(name), &engine)?;
    println!("{} holds the site, with an engine of {:.1} MB", site.display(), engine.len() as f64 / 1e6);
    if !args.test {
        return Ok(ExitCode::SUCCESS);
    }
    let binary = args.binary.map_or_else(|| install::klamm("dev"), |path| Ok(path.canonicalize()?))?;
    Ok(if passes_tests(&site, &binary, &args.playwright)? { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn npm() -> Command {
    let mut npm = Command::new("npm");
    npm.current_dir(repository().join("web"));
    npm
}

fn build_engine() -> Result<PathBuf> {
    let own = run_to_end(Command::new("rustc").args(["--print", "target-libdir", "--target", TARGET]))?;
    let own = PathBuf::from(own.trim());
    let (mut cargo, libraries) = if own.exists() { (install::cargo(), own) } else { rust_from_conda()? };
    // A folder of its own, since it may be another Rust.
    let (folder, clock) = (install::target_folder().join("site-build"), clock_symbol(&libraries)?);
    cargo.args(["rustc", "--locked", "--package=klamm-site", "--crate-type=cdylib", "--profile=site"]);
    cargo.args(["--target", TARGET, "--target-dir"]).arg(&folder).args(["--", &format!("-Clink-arg=--wrap={clock}")]);
    show(cargo.env("KLAMM_CLOCK_SYMBOL", clock).env_remove("RUSTFLAGS"))?;
    Ok(folder.join(TARGET).join("site/klamm_site.wasm"))
}

/// The linker's name for `SystemTime::now`, which `crates/site` replaces. It differs from one Rust to the next.
fn clock_symbol(libraries: &Path) -> Result<String> {
    let mut files = fs::read_dir(libraries)?.flatten().map(|entry| entry.file_name().to_string_lossy().into_owned());
    let std = files.find(|name| name.starts_with("libstd-") && name.ends_with(".rlib"));
    let archive = fs::read(libraries.join(std.context("this Rust has no standard library for WebAssembly")?))?;
    // An archive begins with a list of its symbols.
    let mut symbols = archive.split(|byte| *byte == 0).filter_map(|name| str::from_utf8(name).ok());
    let found = symbols.find(|name| name.contains("3std4time") && name.contains("10SystemTime3now"));
    found.map(str::to_owned).context("the standard library has no symbol for SystemTime::now")
}

/// Its Cargo, and the folder of its libraries for the target.
fn rust_from_conda() -> Result<(Command, PathBuf)> {
    let prefix = install::cached(&format!("rust-{CONDA_RUST}-wasm"), &[], |folder| {
        let packages = [format!("rust={CONDA_RUST}"), format!("rust-std-{TARGET}={CONDA_RUST}")];
        let mut micromamba = Command::new("micromamba");
        micromamba.args(["create", "--yes", "--channel", "conda-forge", "--prefix"]).arg(folder.join("env"));
        run_to_end(micromamba.args(packages))
    });
    let prefix = prefix.context(format!("run `rustup target add {TARGET}`, or install micromamba"))?.join("env");
    let others = std::env::var_os("PATH").unwrap_or_default();
    let mut cargo = Command::new(prefix.join("bin/cargo"));
    cargo.env("PATH", std::env::join_paths([prefix.join("bin")].into_iter().chain(std::env::split_paths(&others)))?);
    cargo.current_dir(repository());
    Ok((cargo, prefix.join(format!("lib/rustlib/{TARGET}/lib"))))
}

/// From below the server's root, as most hosts would have it.
fn passes_tests(site: &Path, binary: &Path, arguments: &[String]) -> Result<bool> {
    let (port, root) = (Port::free()?, tempfile::tempdir()?);
    std::os::unix::fs::symlink(site, root.path().join("lab"))?;
    let mut server = Command::new("python3");
    server.args(["-m", "http.server", "--bind", "127.0.0.1", &port.number.to_string()]).current_dir(root.path());
    let mut server = Process::start(&mut server, &root.path().join("server.log"))?;
    let address = format!("http://{port}/lab/");
    wait_for("the file server", Duration::from_secs(30), || {
        server.require_running().map(|()| watch::get(&address).ok())
    })?;
    let mut tests = npm();
    tests.args(["test", "--", "--grep-invert", "live.spec"]).args(arguments);
    Ok(tests.env("KLAMM_SITE", address).env("KLAMM_BINARY", binary).status()?.success())
}
