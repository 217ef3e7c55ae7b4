//! The release archive and the wheel, for this machine's platform, and a trial of each way to install.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use xtask::process::{Process, run as run_to_end, show};
use xtask::{install, repository, wait_for, watch};

use crate::compat::tally::Tally;

const MATURIN: &str = "maturin>=1.9,<2";
const BESIDE_THE_BINARY: [&str; 6] = ["LICENSE", "README.md", "docs", "examples", "python", "scenarios"];
const COMPLETIONS: [(&str, &str); 3] = [("bash", "klamm.bash"), ("fish", "klamm.fish"), ("zsh", "_klamm")];
const LESSON: &str = "producers/acks-1-loses-records";

#[derive(clap::Args)]
pub struct Args {
    /// Then install outside the checkout in these ways, and try the lab, its page and a scenario [default: all]
    #[arg(long, value_name = "WAY", num_args = 0.., value_delimiter = ',', default_missing_values = ["archive", "wheel", "git"])]
    check: Vec<Way>,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Way {
    Archive,
    Wheel,
    /// It builds what is committed, from scratch
    Git,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let dist = install::target_folder().join("dist");
    let _ = fs::remove_dir_all(&dist);
    fs::create_dir_all(&dist)?;
    let wheel = build_wheel(&dist)?;
    // The wheel's build has left it there, and building it again would take minutes.
    let archive = build_archive(&dist, &install::target_folder().join("release/klamm"))?;
    println!("{}\n{}", archive.display(), wheel.display());

    let mut tally = Tally::default();
    for way in args.check {
        let (home, began) = (tempfile::tempdir()?, Instant::now());
        let installed = match way {
            Way::Archive => unpack(&archive, home.path()),
            Way::Wheel => install_wheel(&wheel, home.path()),
            Way::Git => install_from_git(home.path()),
        };
        tally.count(&format!("{way:?}"), &installed.and_then(|binary| try_out(&binary, home.path())), began.elapsed());
    }
    Ok(if tally.failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn new_python(folder: &Path, packages: &[&str]) -> Result<String> {
    run_to_end(Command::new("python3").args(["-m", "venv"]).arg(folder))?;
    run_to_end(Command::new(folder.join("bin/pip")).args(["install", "--quiet"]).args(packages))
}

fn build_wheel(dist: &Path) -> Result<PathBuf> {
    let tools =
        install::cached("maturin", &[&repository().join("pyproject.toml")], |folder| new_python(folder, &[MATURIN]))?;
    let mut maturin = Command::new(tools.join("bin/maturin"));
    show(
        maturin.args(["build", "--release", "--out"]).arg(dist).env("KLAMM_PAGE", "require").current_dir(repository()),
    )?;
    Ok(fs::read_dir(dist)?.next().context("maturin has built no wheel")??.path())
}

fn build_archive(dist: &Path, binary: &Path) -> Result<PathBuf> {
    let platform = run_to_end(Command::new("rustc").args(["--print", "host-tuple"]))?;
    let (name, stage) = (format!("klamm-{}-{}", env!("CARGO_PKG_VERSION"), platform.trim()), tempfile::tempdir()?);
    let folder = stage.path().join(&name);
    fs::create_dir_all(folder.join("completions"))?;
    fs::copy(binary, folder.join("klamm"))?;
    let papers = stage.path().join("papers.tar");
    let mut git = Command::new("git");
    run_to_end(
        git.args(["archive", "--output"]).arg(&papers).arg("HEAD").args(BESIDE_THE_BINARY).current_dir(repository()),
    )?;
    run_to_end(Command::new("tar").arg("-xf").arg(&papers).current_dir(&folder))?;
    for (shell, file) in COMPLETIONS {
        fs::write(
            folder.join("completions").join(file),
            run_to_end(Command::new(binary).args(["completions", shell]))?,
        )?;
    }
    let archive = dist.join(format!("{name}.tar.gz"));
    run_to_end(Command::new("tar").arg("-czf").arg(&archive).arg(&name).current_dir(stage.path()))?;
    Ok(archive)
}

fn unpack(archive: &Path, home: &Path) -> Result<PathBuf> {
    run_to_end(Command::new("tar").arg("-xzf").arg(archive).arg("--strip-components=1").current_dir(home))?;
    Ok(home.join("klamm"))
}

/// Also runs the pytest example there, with no environment active and no `klamm` on the path.
fn install_wheel(wheel: &Path, home: &Path) -> Result<PathBuf> {
    let python = home.join("python");
    new_python(&python, &[&wheel.to_string_lossy(), "pytest", "confluent-kafka"])?;
    fs::copy(repository().join("examples/pytest/test_orders.py"), home.join("test_orders.py"))?;
    let said = run_to_end(
        Command::new(python.join("bin/pytest")).arg("test_orders.py").env_remove("KLAMM").current_dir(home),
    )?;
    ensure!(said.contains(" 2 passed"), "{said}");
    Ok(python.join("bin/klamm"))
}

fn install_from_git(home: &Path) -> Result<PathBuf> {
    let mut cargo = install::cargo();
    cargo.args(["install", "--locked", "--git", &format!("file://{}", repository().display()), "klamm", "--root"]);
    show(cargo.arg(home).current_dir(home))?;
    Ok(home.join("bin/klamm"))
}

fn try_out(binary: &Path, home: &Path) -> Result<()> {
    let log = home.join("lab.log");
    let mut lab =
        Process::start(Command::new(binary).args(["lab", "--port=0", "--http=0", "--json"]).current_dir(home), &log)?;
    let ready: serde_json::Value = wait_for("the lab", Duration::from_secs(60), || {
        lab.require_running()?;
        Ok(fs::read_to_string(&log)?.lines().find_map(|line| serde_json::from_str(line).ok()))
    })?;
    let http = ready["http"].as_str().context("the lab names no URL")?;
    let (status, page) = watch::get(http)?;
    let script =
        page.split('"').find(|part| part.ends_with(".js")).with_context(|| format!("the page is {status}: {page}"))?;
    let (status, code) = watch::get(&format!("{http}/{}", script.trim_start_matches("./")))?;
    ensure!(status == 200 && code.contains("Scenarios"), "the page's script is {status}");
    run_to_end(Command::new(binary).args(["do", "--http", http, "kill broker 1"]).current_dir(home))?;
    run_to_end(Command::new(binary).args(["run", LESSON]).current_dir(home)).map(drop)
}
