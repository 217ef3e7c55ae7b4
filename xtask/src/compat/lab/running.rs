//! A lab that saves its run, used through the commands that its users have.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::Value;
use tempfile::TempDir;
use xtask::process::{Process, Signal, run, tail};

pub const PATIENCE: Duration = Duration::from_secs(120);

pub struct Lab {
    binary: PathBuf,
    process: Process,
    folder: TempDir,
    pub ready: Ready,
}

#[derive(Deserialize)]
pub struct Ready {
    pub bootstrap: String,
    http: String,
}

impl Lab {
    pub fn start(binary: &Path, flags: &[&str]) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        let mut command = Command::new(binary);
        command.args(["lab", "--port=0", "--http=0", "--fast-failover", "--json", "--save=run.klamm"]).args(flags);
        let log = folder.path().join("lab.log");
        let (process, _, output) = Process::start_piped(command.current_dir(folder.path()), &log)?;
        let line =
            BufReader::new(output).lines().next().with_context(|| format!("no ready line\n{}", tail(&log)))??;
        Ok(Self { binary: binary.to_owned(), process, folder, ready: serde_json::from_str(&line)? })
    }

    /// For the log of an application.
    pub fn file(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn act(&self, action: &str) -> Result<()> {
        run(self.command("do").arg(action)).map(drop)
    }

    pub fn audit(&self, topic: &str) -> Result<Value> {
        Ok(serde_json::from_str(&run(self.command("audit").args(["--json", "--topic", topic]))?)?)
    }

    /// The exit status of `klamm audit --require`.
    pub fn require(&self, topic: &str, requirements: &str) -> Result<i32> {
        let output = self.command("audit").args(["--topic", topic, "--require", requirements]).output()?;
        output.status.code().context("a signal ended `klamm audit`")
    }

    pub fn testify(&self, testimony: &Value) -> Result<()> {
        let (host, body) = (self.ready.http.trim_start_matches("http://"), testimony.to_string());
        let mut stream = TcpStream::connect(host)?;
        stream.set_read_timeout(Some(PATIENCE))?;
        let headers = format!("Host: {host}\r\nContent-Type: application/json\r\nContent-Length: {}", body.len());
        write!(stream, "POST /api/testimony HTTP/1.1\r\n{headers}\r\nConnection: close\r\n\r\n{body}")?;
        let mut reply = String::new();
        stream.read_to_string(&mut reply)?;
        ensure!(reply.starts_with("HTTP/1.1 200"), "the testimony was refused: {reply}");
        Ok(())
    }

    pub fn end_and_replay(mut self) -> Result<()> {
        self.act("wait until settled")?;
        let audit: Value = serde_json::from_str(&run(self.command("audit").arg("--json"))?)?;
        self.process.signal(Signal::INT)?;
        let (status, log) = (self.process.wait(PATIENCE)?, self.file("lab.log"));
        ensure!(status.success(), "the lab ended with {status}\n{}", tail(&log));
        let told = std::fs::read_to_string(&log)?;
        let hash = told.lines().find_map(|line| line.split_once(" and trace ")).context("it told no trace hash")?.1;

        let replayed = run(Command::new(&self.binary).args(["run", "--json"]).arg(self.file("run.klamm")))?;
        let replayed: Value = serde_json::from_str(&replayed)?;
        ensure!(replayed["trace_hash"] == hash, "the lab had {hash}, and the replay {}", replayed["trace_hash"]);
        ensure!(replayed["audit"] == audit, "the lab's audit was\n{audit}\nand the replay's\n{}", replayed["audit"]);
        Ok(())
    }

    fn command(&self, name: &str) -> Command {
        let mut command = Command::new(&self.binary);
        command.args([name, "--http", &self.ready.http]);
        command
    }
}
