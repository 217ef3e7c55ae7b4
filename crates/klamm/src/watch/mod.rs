//! Watching a node or a mirror: its log, and `/metrics`, `/healthz` and `/readyz`. All are made of its events and views.

mod exposition;
mod metrics;

use std::collections::BTreeMap;
use std::net::{IpAddr, SocketAddr};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock, Weak};
use std::time::{Duration, SystemTime};

use anyhow::Result;
use klamm_broker::Monitor;
use klamm_events::{Event, MirrorView, Observer, Probe, Severity, View};
use klamm_host::{Address, Host, Task};
use klamm_http::{Method, Request, Response, StatusCode, reply};
use parking_lot::Mutex;

use crate::bursts::kind_of;
use crate::lab::{reachable, refusal};
use crate::node_log::NodeLog;

const TEXT: &str = "text/plain; charset=utf-8";
/// A flow may have nothing to copy. By now it would have told of a cluster that it cannot reach.
const UNTIL_TROUBLE_SHOWS: Duration = Duration::from_secs(5);

pub struct Watcher {
    pub log: NodeLog,
    started: SystemTime,
    probes: Mutex<Vec<Weak<dyn Probe>>>,
    /// Of each kind, but for everyday work.
    events: Mutex<BTreeMap<(String, Severity), u64>>,
    subject: OnceLock<Subject>,
    is_stopping: AtomicBool,
    /// Reading views takes locks that the work needs, so one scrape does it at a time.
    scraping: Arc<tokio::sync::Mutex<()>>,
}

enum Subject {
    Node(Monitor),
    Mirror,
}

impl Watcher {
    pub fn new(log: NodeLog) -> Arc<Self> {
        let (probes, events, subject, is_stopping, scraping) = Default::default();
        Arc::new(Self { log, started: SystemTime::now(), probes, events, subject, is_stopping, scraping })
    }

    pub fn watch_node(&self, monitor: Monitor) {
        self.subject.get_or_init(|| Subject::Node(monitor));
    }

    pub fn watch_mirror(&self) {
        self.subject.get_or_init(|| Subject::Mirror);
    }

    pub fn begin_to_stop(&self) {
        self.is_stopping.store(true, Ordering::Relaxed);
    }

    pub fn views(&self) -> Vec<View> {
        let probes: Vec<_> = self.probes.lock().iter().filter_map(Weak::upgrade).collect();
        probes.iter().flat_map(|probe| probe.views()).collect()
    }

    /// Answers on `port`, if there is one, until the task is dropped.
    pub async fn serve(self: &Arc<Self>, host: &Host, bind: IpAddr, port: Option<u16>) -> Result<Option<Task>> {
        let Some(port) = port else { return Ok(None) };
        let listener = host.listen(&Address::new(bind.to_string(), port)).await;
        let listener = listener.map_err(|it| refusal("metrics", SocketAddr::new(bind, port), "--http", &it))?;
        let place = SocketAddr::new(reachable(bind), listener.address().port);
        self.log.write(Severity::Notice, format_args!("serves metrics on http://{place}/metrics"));
        let (watcher, its_host) = (self.clone(), host.clone());
        Ok(Some(klamm_http::serve(host, listener, move |request| watcher.clone().answer(its_host.clone(), request))))
    }

    async fn answer(self: Arc<Self>, host: Host, request: Request) -> Response {
        match request.uri().path() {
            _ if ![Method::GET, Method::HEAD].contains(request.method()) => {
                reply(StatusCode::METHOD_NOT_ALLOWED, TEXT, "only GET is served here\n")
            }
            "/healthz" => reply(StatusCode::OK, TEXT, "alive\n"),
            "/readyz" => match self.check_ready() {
                Ok(()) => reply(StatusCode::OK, TEXT, "ready\n"),
                Err(reason) => reply(StatusCode::SERVICE_UNAVAILABLE, TEXT, format!("not ready: {reason}\n")),
            },
            "/metrics" => {
                let turn = self.scraping.clone().lock_owned().await;
                let (text, _) = host.blocking(move || (metrics::render(&self), turn)).await;
                reply(StatusCode::OK, exposition::CONTENT_TYPE, text)
            }
            _ => reply(StatusCode::NOT_FOUND, TEXT, "there are only /metrics, /healthz and /readyz\n"),
        }
    }

    pub fn check_ready(&self) -> Result<(), String> {
        match self.subject.get() {
            _ if self.is_stopping.load(Ordering::Relaxed) => Err("it is stopping".to_owned()),
            None => Err("it is starting".to_owned()),
            Some(Subject::Node(monitor)) => monitor.check_caught_up(),
            Some(Subject::Mirror) => self.views().into_iter().try_for_each(|view| match view {
                View::Mirror(view) => self.check_flow(view),
                _ => Ok(()),
            }),
        }
    }

    fn check_flow(&self, view: MirrorView) -> Result<(), String> {
        let is_copying = view.partitions.iter().any(|partition| partition.end.is_some());
        let is_new = self.started.elapsed().is_ok_and(|age| age < UNTIL_TROUBLE_SHOWS);
        match view.trouble {
            Some(trouble) => Err(format!("mirror {} {trouble}", view.flow)),
            None if is_new && !is_copying => Err(format!("mirror {} is starting", view.flow)),
            None => Ok(()),
        }
    }
}

impl Observer for Watcher {
    fn event(&self, event: Event) {
        if event.severity() > Severity::Detail {
            let key = (kind_of(&event), event.severity());
            *self.events.lock().entry(key).or_default() += 1;
        }
        self.log.event(&event);
    }

    fn probe(&self, probe: Weak<dyn Probe>) {
        let mut probes = self.probes.lock();
        probes.retain(|earlier| earlier.strong_count() > 0);
        probes.push(probe);
    }
}
