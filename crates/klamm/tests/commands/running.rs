//! Starting the binary, and reading what it says.

use std::fs::{self, File};
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

/// Only a broken test waits this long.
pub const PATIENCE: Duration = Duration::from_secs(120);

pub fn klamm() -> Command {
    Command::new(env!("CARGO_BIN_EXE_klamm"))
}

/// Runs a command to its end, and gives its exit code, standard output and standard error.
pub fn finish(command: &mut Command) -> (i32, String, String) {
    let mut running = Running::start(command);
    (running.exit_code(), running.stdout(), running.stderr())
}

/// A process that is killed when this is dropped. A failing test shows its standard error.
pub struct Running {
    child: Child,
    output: TempDir,
}

impl Running {
    pub fn start(command: &mut Command) -> Self {
        let output = TempDir::new().unwrap();
        let file = |name| File::create(output.path().join(name)).unwrap();
        let child = command.stdin(Stdio::null()).stdout(file("stdout")).stderr(file("stderr")).spawn().unwrap();
        Self { child, output }
    }

    pub fn stdout(&self) -> String {
        self.read("stdout")
    }

    pub fn stderr(&self) -> String {
        self.read("stderr")
    }

    /// Waits for a whole line that holds `text`, on either stream.
    pub fn line_with(&mut self, text: &str) -> String {
        self.wait_for(text, |running| {
            let ended = running.child.try_wait().unwrap();
            let find = |said: String| {
                let mut lines = said.split_inclusive('\n').filter_map(|line| line.strip_suffix('\n'));
                lines.find(|line| line.contains(text)).map(str::to_owned)
            };
            let found = find(running.stdout()).or_else(|| find(running.stderr()));
            assert!(found.is_some() || ended.is_none(), "it ended ({ended:?}) without saying {text:?}");
            found
        })
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    pub fn exit_code(&mut self) -> i32 {
        let status = self.wait_for("its exit", |running| running.child.try_wait().unwrap());
        status.code().unwrap_or_else(|| panic!("it ended by {status}"))
    }

    fn read(&self, name: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.output.path().join(name)).unwrap()).into_owned()
    }

    fn wait_for<T>(&mut self, what: &str, mut look: impl FnMut(&mut Self) -> Option<T>) -> T {
        let deadline = Instant::now() + PATIENCE;
        loop {
            if let Some(found) = look(self) {
                return found;
            }
            assert!(Instant::now() < deadline, "gave up waiting for {what:?}");
            thread::sleep(Duration::from_millis(10));
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        if thread::panicking() {
            eprintln!("--- standard error of process {} ---\n{}", self.child.id(), self.stderr());
        }
    }
}
