//! A user's own code, as a process on a simulated machine.

use std::fmt;
use std::mem;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use futures_util::future::BoxFuture;
use klamm_client::{Admin, Builder, ConsumedRecord, Consumer, Host, Producer, TopicPartition};
use parking_lot::Mutex;

use super::{Lab, PATIENCE};
use crate::action::{ProcessChange, Span, missing};
use crate::scenario::Told;
use crate::{LabError, RecordReference, Region, Testimony};

/// The machine of [`Lab::run`].
const TEST_MACHINE: &str = "test";
const VERBS: [&str; 7] = ["kill", "start", "restart", "pause", "resume", "power-off", "wipe"];

/// The records that the audit has not been told of yet.
pub(super) type Processed = Arc<Mutex<Vec<Done>>>;

pub(super) struct Done {
    region: Option<Region>,
    group: String,
    partition: TopicPartition,
    offset: i64,
}

/// What one process of your app knows of the world. Cloning is cheap.
#[derive(Clone)]
pub struct App {
    name: String,
    region: Option<Region>,
    host: Host,
    servers: String,
    processed: Processed,
}

pub(super) struct Installed {
    main: Box<dyn FnMut(App) -> BoxFuture<'static, Result<(), String>>>,
    region: Option<Region>,
    /// Whether a process was started and has not been ended from outside.
    is_started: bool,
    has_returned: Arc<AtomicBool>,
}

impl App {
    /// The machine's clock, randomness, tasks, network and disk. Code that takes all of these from a `Host` runs here
    /// and, on `klamm_client::tokio_host()`, in production.
    pub fn host(&self) -> &Host {
        &self.host
    }

    /// The value for `bootstrap.servers`: the brokers of the cluster in its region.
    pub fn bootstrap_servers(&self) -> &str {
        &self.servers
    }

    /// A builder that has `bootstrap.servers`, and the app's name as `client.id`.
    pub fn producer(&self) -> Builder<Producer> {
        self.connected(Producer::builder(&self.host))
    }

    /// As [`producer`](Self::producer).
    pub fn consumer(&self) -> Builder<Consumer> {
        self.connected(Consumer::builder(&self.host))
    }

    /// As [`producer`](Self::producer).
    pub fn admin(&self) -> Builder<Admin> {
        self.connected(Admin::builder(&self.host))
    }

    /// Tells the audit that the work on a record is done. The wire shows only what was fetched and committed, so this
    /// is what makes a group's `skipped` and `redelivered` exact. Call it for every record of the group, or for none.
    pub fn processed(&self, group: &str, record: &ConsumedRecord) {
        let (group, partition) = (group.to_owned(), record.partition.clone());
        self.processed.lock().push(Done { region: self.region, group, partition, offset: record.offset.0 });
    }

    fn connected<Client>(&self, builder: Builder<Client>) -> Builder<Client> {
        builder.set("bootstrap.servers", &self.servers).set("client.id", &self.name)
    }
}

impl fmt::Debug for App {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("App").field("name", &self.name).finish_non_exhaustive()
    }
}

impl Lab {
    /// Starts an app on a new machine of this name, and lets no time pass. `main` is called again for each later
    /// `start` or `restart`. Its process ends when it returns; an error or a panic fails the test.
    #[track_caller]
    pub fn spawn<F, E>(&mut self, name: &str, main: impl FnMut(App) -> F + 'static)
    where
        F: Future<Output = Result<(), E>> + Send + 'static,
        E: fmt::Display,
    {
        self.install(self.cluster.home_region(), name, main);
    }

    /// As [`spawn`](Self::spawn), in a region of the [topology](crate::LabBuilder::topology) and not in its first. The
    /// app shares the fate of its region, and no failover moves it.
    #[track_caller]
    pub fn spawn_in<F, E>(&mut self, region: &str, name: &str, main: impl FnMut(App) -> F + 'static)
    where
        F: Future<Output = Result<(), E>> + Send + 'static,
        E: fmt::Display,
    {
        self.install(Some(self.region(region)), name, main);
    }

    #[track_caller]
    fn install<F, E>(&mut self, region: Option<Region>, name: &str, mut main: impl FnMut(App) -> F + 'static)
    where
        F: Future<Output = Result<(), E>> + Send + 'static,
        E: fmt::Display,
    {
        if let Err(error) = crate::cluster::check_client_name(name) {
            panic!("{error}");
        }
        let is_taken =
            name == TEST_MACHINE || self.apps.contains_key(name) || self.cluster.sim().machine(name).is_running();
        assert!(!is_taken, "a machine is already named {name:?}; give the app another name");
        let main = Box::new(move |app| -> BoxFuture<'static, _> {
            let life = main(app);
            Box::pin(async { life.await.map_err(|error| format!("{error:#}")) })
        });
        self.apps.insert(name.to_owned(), Installed { main, region, is_started: false, has_returned: Arc::default() });
        self.teller.catch_up(&self.cluster);
        self.teller.say(&self.cluster, Told::Action, format_args!("start app {name}"));
        self.start_app(name);
    }

    /// Lets time pass until the app's `main` has returned, for at most an hour.
    #[track_caller]
    pub fn join(&mut self, name: &str) {
        if let Err(error) = missing("app", name, self.apps.keys().map(String::as_str)) {
            panic!("{error}");
        }
        let Installed { is_started, has_returned, .. } = &self.apps[name];
        assert!(*is_started || has_returned.load(Relaxed), "app {name} was killed, and cannot return; start it first");
        if self.cluster.sim().run_until_true(PATIENCE, || has_returned.load(Relaxed)).is_err() {
            panic!("app {name} did not return within {}", Span(PATIENCE));
        }
    }

    /// Lets time pass until `work` is done, for at most an hour, and gives its result. It runs on a machine named
    /// `test` and may borrow, which suits preparing a topic or reading one back.
    #[track_caller]
    pub fn run<T>(&mut self, work: impl AsyncFnOnce(App) -> T) -> T {
        self.finish(work(self.process(TEST_MACHINE, self.cluster.home_region())))
    }

    /// As [`run`](Self::run), in a region of the [topology](crate::LabBuilder::topology) and not in its first.
    #[track_caller]
    pub fn run_in<T>(&mut self, region: &str, work: impl AsyncFnOnce(App) -> T) -> T {
        self.finish(work(self.process(TEST_MACHINE, Some(self.region(region)))))
    }

    #[track_caller]
    fn region(&self, name: &str) -> Region {
        match self.cluster.topology().region(name) {
            Ok(region) => region,
            Err(error) => panic!("{error}"),
        }
    }

    #[track_caller]
    fn finish<T>(&self, work: impl Future<Output = T>) -> T {
        match self.cluster.sim().block_on(PATIENCE, work) {
            Ok(result) => result,
            Err(_) => panic!("the work did not end within {}", Span(PATIENCE)),
        }
    }

    /// `None` unless the action is one on an app's process.
    pub(super) fn act_on_app(&mut self, action: &str) -> Option<Result<(), LabError>> {
        let [verb, "app", name] = Vec::from_iter(action.split_whitespace())[..] else { return None };
        if matches!(verb, "disconnect" | "half-open") {
            return None;
        }
        if !VERBS.contains(&verb) {
            return Some(Err(LabError::Invalid(format!("an app's process takes one of {}", VERBS.join(", ")))));
        }
        if let Err(error) = missing("app", name, self.apps.keys().map(String::as_str)) {
            return Some(Err(LabError::Invalid(error)));
        }
        self.teller.say(&self.cluster, Told::Action, action);
        self.change_app(verb, name);
        Some(Ok(()))
    }

    /// To stop an app is to kill it. One that has returned is not started again.
    pub(super) fn change_apps_in(&mut self, region: &str, change: ProcessChange) {
        let starts = matches!(change, ProcessChange::Start | ProcessChange::Restart);
        let is_meant = |app: &Installed| app.region == Some(region) && !(starts && app.has_returned.load(Relaxed));
        let names = Vec::from_iter(self.apps.iter().filter(|(_, app)| is_meant(app)).map(|(name, _)| name.clone()));
        let verb = if change == ProcessChange::Stop { "kill" } else { change.verb() };
        names.iter().for_each(|name| self.change_app(verb, name));
    }

    fn change_app(&mut self, verb: &str, name: &str) {
        let (machine, app) = (self.cluster.sim().machine(name), self.apps.get_mut(name).expect("the app is known"));
        app.is_started &= !matches!(verb, "kill" | "power-off" | "wipe");
        match verb {
            "kill" => machine.kill(),
            "power-off" => drop(machine.power_off()),
            "wipe" => machine.wipe(),
            "pause" => machine.pause(),
            "resume" => machine.resume(),
            "start" if app.is_started && !app.has_returned.load(Relaxed) => {}
            _ => self.start_app(name),
        }
    }

    /// To the cluster's faults, an app's machine is a client's.
    pub(super) fn with_apps_as_clients(&self, action: &str) -> String {
        let is_app = |rest: &str| rest.split(' ').next().is_some_and(|name| self.apps.contains_key(name));
        let mut parts = action.split(" app ");
        let first = parts.next().unwrap_or_default().to_owned();
        parts.fold(first, |text, rest| format!("{text} {} {rest}", if is_app(rest) { "client" } else { "app" }))
    }

    pub(super) fn hand_in_processed(&self) {
        let processed = mem::take(&mut *self.processed.lock());
        let runs = processed.chunk_by(|one, next| {
            (one.region, &one.group, &one.partition.topic) == (next.region, &next.group, &next.partition.topic)
        });
        for run in runs.flat_map(|run| run.chunks(Testimony::MOST_RECORDS)) {
            let Done { region, group, partition, .. } = &run[0];
            let places =
                run.iter().map(|done| RecordReference::At { partition: done.partition.index, offset: done.offset });
            let testimony = Testimony {
                topic: partition.topic.to_string(),
                group: Some(group.clone()),
                processed: places.collect(),
                ..Testimony::default()
            };
            if let Err(error) = self.cluster.cluster_in(*region).take_own_testimony(testimony) {
                panic!("the audit cannot take what group {group:?} processed: {error}");
            }
        }
    }

    fn start_app(&mut self, name: &str) {
        let machine = self.cluster.sim().machine(name);
        machine.kill();
        let app = self.process(name, self.apps[name].region);
        let (host, installed) = (app.host.clone(), self.apps.get_mut(name).expect("only a known app is started"));
        (installed.is_started, installed.has_returned) = (true, Arc::default());
        let (life, has_returned) = ((installed.main)(app), Arc::clone(&installed.has_returned));
        let process = async move {
            if let Err(error) = life.await {
                panic!("the app returned an error: {error}");
            }
            has_returned.store(true, Relaxed);
            machine.kill();
        };
        host.spawn(process).detach();
    }

    fn process(&self, name: &str, region: Option<Region>) -> App {
        let servers =
            Vec::from_iter(self.cluster.cluster_in(region).bootstrap().iter().map(ToString::to_string)).join(",");
        App {
            name: name.to_owned(),
            region,
            host: self.cluster.client_host_in(name, region),
            servers,
            processed: Arc::clone(&self.processed),
        }
    }
}
