//! The aggregate example as real processes on real stores: routing, `kill -9`, a standby, a wipe and SIGTERM.

#![allow(clippy::disallowed_methods, clippy::disallowed_types)]

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::Result;
use klamm_broker::Node;
use klamm_client::{Admin, NewTopic, Producer, Record};
use klamm_events::Reporter;
use klamm_settings::{NodeSettings, Properties};
use serde_json::Value;
use tokio::runtime::Runtime;
use xtask::port::Port;
use xtask::process::{Process, Signal, tail};
use xtask::wait_for;

const PATIENCE: Duration = Duration::from_secs(60);
const ACCOUNTS: [&str; 8] = ["ann", "bob", "cem", "dora", "eve", "finn", "gus", "hal"];

#[test]
fn totals_survive_a_kill_and_a_wipe_on_fjall() -> Result<()> {
    survive("fjall")
}

#[cfg(feature = "rocksdb")]
#[test]
fn totals_survive_a_kill_and_a_wipe_on_rocksdb() -> Result<()> {
    survive("rocksdb")
}

fn survive(store: &str) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let mut bank = Bank::open(folder.path())?;
    let instance = |name| Instance::new(&folder.path().join(name), &bank.servers, store);
    let (ada, ben) = (instance("ada")?, instance("ben")?);
    let (mut first, mut second) = (ada.start()?, ben.start()?);

    // Each owns some accounts and redirects the others, so either gives every total.
    bank.pay(50)?;
    let bens = ada.wait("both to have tasks", || {
        let owned = |it: &Instance| Vec::from_iter(ACCOUNTS.into_iter().filter(|account| it.ask(account, 0).0 == 200));
        let (adas, bens) = (owned(&ada), owned(&ben));
        (!adas.is_empty() && !bens.is_empty() && adas.len() + bens.len() == ACCOUNTS.len()).then_some(bens)
    })?;
    ada.wait("a redirect", || (ada.ask(bens[0], 0).0 == 307).then_some(()))?;
    ada.wait_for_totals(&bank.totals)?;
    ben.wait_for_totals(&bank.totals)?;
    bank.wait_for_commit()?;

    // Ben has stood by for Ada's tasks. She dies with payments in hand.
    let told = ben.log().len();
    bank.pay(1)?;
    first.signal(Signal::KILL)?;
    first.wait(PATIENCE)?;
    bank.pay(1)?;
    ben.wait_for_totals(&bank.totals)?;
    bank.wait_for_commit()?;
    let warm = replayed(&ben.log()[told..]);
    let adas = (ACCOUNTS.len() - bens.len()) as u64;
    assert!(warm < 25 * adas, "the standby replayed {warm} records\n{}", ben.log());

    // Both are dead, and the one that returns has an empty disk.
    second.signal(Signal::KILL)?;
    second.wait(PATIENCE)?;
    std::fs::remove_dir_all(&ada.state)?;
    let told = ada.log().len();
    first = ada.start()?;
    ada.wait_for_totals(&bank.totals)?;
    let cold = replayed(&ada.log()[told..]);
    assert!(cold >= 52 * ACCOUNTS.len() as u64, "a cold start replayed {cold} records\n{}", ada.log());

    // A clean stop leaves the stores whole.
    bank.pay(1)?;
    bank.wait_for_commit()?;
    first.signal(Signal::TERM)?;
    assert!(first.wait(PATIENCE)?.success(), "{}", ada.log());
    let told = ada.log().len();
    first = ada.start()?;
    ada.wait_for_totals(&bank.totals)?;
    assert_eq!(replayed(&ada.log()[told..]), 0, "{}", ada.log());

    // Ben's are as `kill -9` left them, and behind.
    first.signal(Signal::TERM)?;
    let _second = ben.start()?;
    ben.wait_for_totals(&bank.totals)
}

/// The changelog records that a log says were replayed.
fn replayed(log: &str) -> u64 {
    let counts = log.split("by replaying ").skip(1).map(|rest| rest.split(' ').next()?.parse::<u64>().ok());
    counts.sum::<Option<u64>>().expect("each has a number")
}

/// A real node in this process, a producer, and what the totals should be.
struct Bank {
    admin: Admin,
    producer: Producer,
    payments: i64,
    servers: String,
    totals: BTreeMap<&'static str, i64>,
    _node: Node,
    _ports: [Port; 2],
    runtime: Runtime,
}

impl Bank {
    fn open(folder: &Path) -> Result<Self> {
        let (runtime, [port, controller]) = (Runtime::new()?, [Port::free()?, Port::free()?]);
        let text = format!(
            "node.id=1\nprocess.roles=broker,controller\nlog.dirs={}\n\
             listeners=PLAINTEXT://{port},CONTROLLER://{controller}\ncontroller.listener.names=CONTROLLER\n\
             controller.quorum.voters=1@{controller}\ngroup.initial.rebalance.delay.ms=0\n\
             group.min.session.timeout.ms=1000\noffsets.topic.replication.factor=1\noffsets.topic.num.partitions=1\n\
             transaction.state.log.replication.factor=1\ntransaction.state.log.min.isr=1\n\
             transaction.state.log.num.partitions=1\ntransaction.abort.timed.out.transaction.cleanup.interval.ms=250\n",
            folder.join("node").display()
        );
        let (settings, _) = NodeSettings::from_properties(&Properties::parse("node", text.as_bytes())?)?;
        let servers = port.to_string();
        let (node, admin, producer) = runtime.block_on(async {
            let host = klamm_streams::tokio_host();
            let node = Node::start(host.clone(), settings, Reporter::default()).await?;
            node.ready().await;
            let admin = Admin::builder(&host).set("bootstrap.servers", &servers).build()?;
            admin.create_topic(NewTopic::new("payments").partitions(4)).await?;
            anyhow::Ok((node, admin, Producer::builder(&host).set("bootstrap.servers", &servers).build()?))
        })?;
        Ok(Self {
            admin,
            producer,
            payments: 0,
            servers,
            totals: BTreeMap::new(),
            _node: node,
            _ports: [port, controller],
            runtime,
        })
    }

    /// A query also sees what is not committed yet.
    fn wait_for_commit(&self) -> Result<()> {
        wait_for("every payment to be committed", PATIENCE, || {
            let offsets = self.runtime.block_on(self.admin.group_offsets("totals"))?;
            Ok((offsets.values().map(|position| position.offset.0).sum::<i64>() == self.payments).then_some(()))
        })
    }

    /// Each account pays so many times.
    fn pay(&mut self, times: i64) -> Result<()> {
        self.payments += times * ACCOUNTS.len() as i64;
        self.runtime.block_on(async {
            let mut deliveries = Vec::new();
            for (place, account) in (1..).zip(ACCOUNTS) {
                for amount in place..place + times {
                    *self.totals.entry(account).or_default() += amount;
                    let text = amount.to_string();
                    deliveries.push(self.producer.send(Record::new("payments").key(account).value(&text)).await?);
                }
            }
            for delivery in deliveries {
                delivery.await?;
            }
            Ok(())
        })
    }
}

struct Instance {
    port: Port,
    state: PathBuf,
    log: PathBuf,
    config: PathBuf,
}

impl Instance {
    fn new(folder: &Path, servers: &str, store: &str) -> Result<Self> {
        let [state, log, config] = ["state", "output.log", "totals.properties"].map(|name| folder.join(name));
        let text = format!(
            "bootstrap.servers={servers}\ndefault.dsl.store={store}\nstate.dir={}\nnum.standby.replicas=1\n\
             processing.guarantee=exactly_once_v2\ncommit.interval.ms=100\nstatestore.cache.max.bytes=0\n\
             session.timeout.ms=2000\nheartbeat.interval.ms=200\ntransaction.timeout.ms=2000\n",
            state.display()
        );
        std::fs::create_dir(folder)?;
        std::fs::write(&config, text)?;
        Ok(Self { port: Port::free()?, state, log, config })
    }

    fn start(&self) -> Result<Process> {
        let mut command = Command::new(env!("CARGO_BIN_EXE_klamm-examples"));
        command.arg("totals").arg("--config").arg(&self.config).arg(format!("application.server={}", self.port));
        Process::start(&mut command, &self.log)
    }

    fn log(&self) -> String {
        std::fs::read_to_string(&self.log).unwrap_or_default()
    }

    /// The status and the total, or status 0 if nothing answers.
    fn ask(&self, account: &str, redirects: u32) -> (u16, Option<i64>) {
        let config = ureq::Agent::config_builder().http_status_as_error(false).max_redirects(redirects).proxy(None);
        let agent = config.timeout_global(Some(Duration::from_secs(5))).build().new_agent();
        let Ok(mut reply) = agent.get(format!("http://{}/totals/{account}", self.port)).call() else {
            return (0, None);
        };
        let body = reply.body_mut().read_to_string().ok().and_then(|text| serde_json::from_str::<Value>(&text).ok());
        (reply.status().as_u16(), body.and_then(|body| body["total"].as_i64()))
    }

    fn wait_for_totals(&self, totals: &BTreeMap<&str, i64>) -> Result<()> {
        let is_right = |(account, total): (&&str, &i64)| self.ask(account, 1).1 == Some(*total);
        self.wait(&format!("the totals {totals:?}"), || totals.iter().all(is_right).then_some(()))
    }

    fn wait<T>(&self, what: &str, mut probe: impl FnMut() -> Option<T>) -> Result<T> {
        let found = wait_for(what, PATIENCE, || {
            std::thread::sleep(Duration::from_millis(20));
            Ok(probe())
        });
        found.map_err(|error| error.context(format!("{:?}\n{}", ACCOUNTS.map(|it| self.ask(it, 1)), tail(&self.log))))
    }
}
