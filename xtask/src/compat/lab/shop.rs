//! The applications of `compat/shop.py` in a lab. What they find for themselves is what the audit is held to.

use std::io::read_to_string;
use std::process::{ChildStdin, Command};
use std::thread::{self, JoinHandle};

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use xtask::process::{Process, tail};
use xtask::{install, repository};

use super::running::{Lab, PATIENCE};

pub const RESENT: [&str; 2] = ["order-3", "order-7"];

struct Application {
    process: Process,
    /// Closing it tells one that runs on and on to finish.
    input: Option<ChildStdin>,
    output: JoinHandle<std::io::Result<String>>,
    log: std::path::PathBuf,
}

impl Application {
    fn start(lab: &Lab, topic: &str, arguments: &[&str]) -> Result<Self> {
        let mut python = Command::new(install::python()?);
        python.arg(repository().join("compat/shop.py")).args([&lab.ready.bootstrap, topic]).args(arguments);
        let log = lab.file(&format!("{topic}.log"));
        let (process, input, output) = Process::start_piped(&mut python, &log)?;
        Ok(Self { process, input: Some(input), output: thread::spawn(|| read_to_string(output)), log })
    }

    fn finish(mut self) -> Result<Value> {
        self.input = None;
        let status = self.process.wait(PATIENCE)?;
        ensure!(status.success(), "the application ended with {status}\n{}", tail(&self.log));
        Ok(serde_json::from_str(&self.output.join().expect("reading does not panic")?)?)
    }
}

fn run(lab: &Lab, topic: &str, arguments: &[&str]) -> Result<Value> {
    Application::start(lab, topic, arguments)?.finish()
}

/// Two shops, which differ only in `acks`, go through the same faults.
pub fn loss(lab: &Lab) -> Result<()> {
    lab.act("create topic hasty replicas=1,2,3")?;
    lab.act("create topic careful replicas=1,2,3")?;
    let hasty = Application::start(lab, "hasty", &["sell", "1"])?;
    let careful = Application::start(lab, "careful", &["sell", "all"])?;
    for action in [
        "wait until high-watermark hasty-0 is at least 20",
        "wait until high-watermark careful-0 is at least 20",
        "isolate broker 1",
        "wait until leader hasty-0 is not 1",
        "kill broker 1",
        "reset",
        "wait until settled",
    ] {
        lab.act(action)?;
    }
    for (topic, application, loses) in [("hasty", hasty, true), ("careful", careful, false)] {
        let (found, audit) = (application.finish()?, lab.audit(topic)?);
        let lost = named(&audit, "lost", "key");
        ensure!(found["missing"] == json!(lost), "{topic} misses {}, and the audit names {lost:?}", found["missing"]);
        ensure!(lost.is_empty() != loses, "{topic} lost {} records", lost.len());
        expect(&audit, &json!({"acknowledged": found["confirmed"], "lost": lost.len(), "pending": 0}))?;
        ensure!(lab.require(topic, "no-loss")? == i32::from(loses), "--require no-loss misjudges {topic}");
    }
    Ok(())
}

pub fn heartbeats(lab: &Lab) -> Result<()> {
    lab.act("create topic pulse")?;
    expect(&run(lab, "pulse", &["beat", "200"])?, &json!({"found": 200}))?;
    expect(&lab.audit("pulse")?, &json!({"acknowledged": 200, "duplicated": 0, "reordered": 0}))?;

    lab.act("drop next produce reply")?;
    expect(&run(lab, "pulse", &["beat", "200"])?, &json!({"found": 401}))?;
    expect(&lab.audit("pulse")?, &json!({"acknowledged": 400, "duplicated": 1}))
}

/// `duplicates` are the ids that the audit should name.
pub fn resend(lab: &Lab, duplicates: &[&str]) -> Result<()> {
    lab.act("create topic invoices")?;
    let doubted = RESENT.map(|id| id.trim_start_matches("order-"));
    run(lab, "invoices", &[&["resend", "10"], &doubted[..]].concat())?;
    let audit = lab.audit("invoices")?;
    ensure!(named(&audit, "duplicated", "id") == duplicates, "expected {duplicates:?} in {audit}");
    expect(&audit, &json!({"acknowledged": 12 - duplicates.len(), "duplicated": duplicates.len()}))
}

/// The first worker fetches all hundred records and processes ten. The second is served the other ninety again.
pub fn prefetch(lab: &Lab) -> Result<()> {
    lab.act("create topic parcels")?;
    run(lab, "parcels", &["resend", "100"])?;
    let first = run(lab, "parcels", &["work", "packers", "10"])?;
    expect(&lab.audit("parcels")?, &json!({"delivered": 10, "redelivered": 0, "skipped": 0}))?;
    expect(&lab.audit("parcels")?["groups"][0], &json!({"fetched": 100, "basis": "wire"}))?;
    let second = run(lab, "parcels", &["work", "packers", "90"])?;
    ensure!(second[0]["offset"] == 10, "the second worker began with {}", second[0]);
    expect(&lab.audit("parcels")?, &json!({"delivered": 100, "redelivered": 0, "skipped": 0}))?;

    for processed in [first, second] {
        lab.testify(&json!({"topic": "parcels", "group": "packers", "processed": processed}))?;
    }
    expect(&lab.audit("parcels")?, &json!({"delivered": 100, "redelivered": 0, "skipped": 0}))?;
    ensure!(lab.require("parcels", "no-skips,no-duplicates")? == 0, "--require fails although all went well");
    Ok(())
}

pub fn slow_consumer(lab: &Lab) -> Result<()> {
    lab.act("create topic pictures")?;
    expect(&run(lab, "pictures", &["trickle", "60"])?, &json!({"found": 60}))
}

/// One field of each finding with this fate, sorted.
fn named<'a>(audit: &'a Value, fate: &str, field: &str) -> Vec<&'a str> {
    let findings = audit["findings"].as_array().into_iter().flatten().filter(|finding| finding["fate"] == fate);
    let mut names: Vec<_> = findings.map(|finding| finding[field].as_str().unwrap_or("(unnamed)")).collect();
    names.sort_unstable();
    names
}

fn expect(found: &Value, expected: &Value) -> Result<()> {
    let mut fields = expected.as_object().expect("an expectation is an object").iter();
    ensure!(fields.all(|(name, value)| found[name] == *value), "expected {expected} in {found}");
    Ok(())
}
