//! The steps that every client takes side by side, and what must hold after each.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use klamm_wire::ErrorCode;
use xtask::program::Program;
use xtask::wait_for;

use super::driver::{Client, Driver, PATIENCE};
use super::history::PARTITIONS;
use super::target::{BROKERS, Target};
use super::{Setup, Tally};

/// How many records each partition must take before writing counts as going on.
const ENOUGH: usize = 20;

pub fn run(setup: &Setup, tally: &mut Tally) -> Result<()> {
    let clients = Client::install_all()?;
    let rounds = if setup.quick { 1 } else { 3 };
    if let Program::Klamm { binary } = &setup.program {
        println!(" in the live lab");
        tell(|logs| Target::lab(binary, logs), &clients, rounds, tally)?;
    }
    println!(" as processes");
    tell(|_| Target::processes(&setup.program, setup.quick), &clients, rounds, tally)
}

/// Tells the story on the cluster that `start` makes. `start` is given a folder for logs.
fn tell(start: impl FnOnce(&Path) -> Result<Target>, clients: &[Client], rounds: i32, tally: &mut Tally) -> Result<()> {
    let logs = tempfile::Builder::new().prefix("klamm-compat-").tempdir()?;
    let (began, failed_before) = (Instant::now(), tally.failed);
    let mut target = match start(logs.path()) {
        Ok(target) => target,
        Err(error) => {
            tally.count("the cluster starts", &Err(error), began.elapsed());
            return Ok(());
        }
    };
    let drivers = clients.iter().map(|client| client.start(&target.bootstrap(), logs.path())).collect::<Result<_>>()?;
    let outcome = Story { drivers, tally }.unfold(&mut target, rounds).and_then(|()| target.require_no_crash());
    tally.count("the cluster obeys, and no node exits by itself", &outcome, began.elapsed());
    if tally.failed > failed_before {
        eprintln!("{}", target.logs());
    }
    Ok(())
}

struct Story<'a> {
    /// A client that fails a step takes no part in the rest.
    drivers: Vec<Driver>,
    tally: &'a mut Tally,
}

impl Story<'_> {
    fn unfold(mut self, target: &mut Target, rounds: i32) -> Result<()> {
        self.step("creates a topic", create);
        self.step("writes, and reads through a group", |driver| {
            write_some(driver, "none")?;
            read(driver, "resuming", 0)?;
            driver.history.committed = driver.history.next_number;
            Ok(())
        });
        for round in 0..rounds {
            let (first, second) = (round % BROKERS + 1, (round + 1) % BROKERS + 1);
            self.step("writes while all brokers are up", |driver| {
                begin_writing(driver, "lz4")?;
                writes_go_on(driver, 3)
            });
            target.kill(first)?;
            self.step(&format!("writes on after broker {first} is killed"), |driver| writes_go_on(driver, 2));
            target.kill(second)?;
            self.step(&format!("gets NOT_ENOUGH_REPLICAS after broker {second} is killed"), writes_are_refused);
            target.start(first)?;
            target.start(second)?;
            self.step("has every write acknowledged once both are back", |driver| {
                writes_go_on(driver, 3)?;
                finish_writing(driver)
            });
        }
        self.step("writes gzip, snappy, lz4 and zstd", |driver| {
            ["gzip", "snappy", "lz4", "zstd"].into_iter().try_for_each(|codec| write_some(driver, codec).context(codec))
        });
        self.step("resumes where its group committed", |driver| read(driver, "resuming", driver.history.committed));
        self.step("reads every acknowledged record once, in order", |driver| read(driver, "fresh", 0));
        Ok(())
    }

    fn step(&mut self, what: &str, check: impl Fn(&mut Driver) -> Result<()> + Sync) {
        let began = Instant::now();
        let outcomes: Vec<_> = std::thread::scope(|scope| {
            let running = self.drivers.iter_mut().map(|driver| scope.spawn(|| (check(driver), began.elapsed())));
            running.collect::<Vec<_>>().into_iter().map(|thread| thread.join().expect("steps do not panic")).collect()
        });
        for (driver, (outcome, took)) in std::mem::take(&mut self.drivers).into_iter().zip(outcomes) {
            self.tally.count(&format!("{:<16}{what}", driver.name), &outcome, took);
            match outcome {
                Ok(()) => self.drivers.push(driver),
                Err(_) => eprintln!("{}", driver.logs()),
            }
        }
    }
}

fn create(driver: &mut Driver) -> Result<()> {
    // Open ports do not mean that all three brokers have registered.
    let mut complaint = String::new();
    let command = format!("create {} {PARTITIONS}", driver.name);
    wait_for("the topic", PATIENCE, || Ok(driver.try_call(&command)?.map_err(|latest| complaint = latest).ok()))
        .context(complaint)?;
    wait_for_isr(driver, 3)
}

/// Until the client sees that every partition has an ISR of this size.
fn wait_for_isr(driver: &mut Driver, size: usize) -> Result<()> {
    let mut seen = String::new();
    wait_for(&format!("an ISR of {size}"), PATIENCE, || {
        driver.isr_sizes.clear();
        let reply = driver.try_call(&format!("describe {}", driver.name))?;
        seen = format!("the last description was {:?}, {reply:?}", driver.isr_sizes);
        let reached = driver.isr_sizes.values().filter(|each| **each == size).count() == PARTITIONS;
        if !reached {
            std::thread::sleep(Duration::from_millis(200));
        }
        Ok(reached.then_some(()))
    })
    .context(seen)
}

fn begin_writing(driver: &mut Driver, codec: &str) -> Result<()> {
    driver.call(&format!("produce {} {PARTITIONS} {codec} {}", driver.name, driver.history.next_number))
}

fn finish_writing(driver: &mut Driver) -> Result<()> {
    driver.call("finish")?;
    ensure!(driver.history.all_acknowledged(), "the producer closed with {}", driver.history);
    Ok(())
}

fn write_some(driver: &mut Driver, codec: &str) -> Result<()> {
    begin_writing(driver, codec)?;
    wait_for_new_writes(driver)?;
    finish_writing(driver)
}

fn writes_go_on(driver: &mut Driver, isr_size: usize) -> Result<()> {
    wait_for_isr(driver, isr_size)?;
    wait_for_new_writes(driver)
}

fn wait_for_new_writes(driver: &mut Driver) -> Result<()> {
    let first = driver.history.next_number;
    driver.wait_until("new writes on every partition", |history| history.fewest_acknowledged_from(first) >= ENOUGH)
}

fn writes_are_refused(driver: &mut Driver) -> Result<()> {
    const ATTEMPTS: usize = 5;
    wait_for_isr(driver, 1)?;
    let first_unsafe = driver.history.next_number;
    let mut answers = Vec::new();
    // The leader may learn of the ISR a moment after the client does, and a first attempt then times out.
    while answers.len() < ATTEMPTS {
        driver.history.last_probe -= 1;
        driver.call(&format!("probe {} {}", driver.name, driver.history.last_probe))?;
        let code = driver.answer.take().context("the probe reported no answer")?;
        ensure!(code != ErrorCode::None.code(), "a write was acknowledged by one replica");
        if code == ErrorCode::NotEnoughReplicas.code() {
            driver.wait_until("more writes to be tried", |history| history.next_number > first_unsafe + 100)?;
            let acknowledged = driver.history.first_acknowledged_from(first_unsafe);
            ensure!(acknowledged.is_none(), "record {acknowledged:?} was acknowledged by one replica");
            return Ok(());
        }
        driver.history.undecided_probes.insert(driver.history.last_probe);
        answers.push(code);
    }
    bail!("the error codes were {answers:?}")
}

/// Reads to the end in `group`, which must yield exactly the records from `first` on.
fn read(driver: &mut Driver, group: &str, first: i64) -> Result<()> {
    driver.history.read.clear();
    driver.call(&format!("consume {0} {0}-{group}", driver.name))?;
    driver.wait_until("the last records", |history| history.read_to_the_end())?;
    driver.call("finish")?;
    driver.history.require_read(first..driver.history.next_number)
}
