//! One running flow. The `copier` moves records; beside it run the tasks of `topics`, `positions` and `groups`.

mod calls;
mod copier;
mod groups;
mod positions;
mod topics;

use std::sync::Arc;
use std::time::Duration;

use klamm_client::Link;
use klamm_events::{Listed, MirrorEvent, MirrorView, Probe, Reporter, View};
use klamm_host::{Host, Latest};
use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::book::{Book, Office};
use crate::checkpoints::Checkpoints;
use crate::copy::{Copying, GRACE, Side};
use crate::troubles::Troubles;
use crate::{Error, Flow};

/// The pause before a chore that failed is tried again.
const RETRY: Duration = Duration::from_secs(2);
/// How long stopping waits for the fate of the last batches, and then for the positions to be stored.
const SETTLING: Duration = Duration::from_secs(15);
const SAVING: Duration = Duration::from_secs(10);
const PUBLISHING: Duration = Duration::from_secs(1);

pub(crate) struct Shared {
    host: Host,
    flow: Flow,
    reporter: Reporter,
    troubles: Troubles,
    from: Link,
    to: Link,
    source: Office,
    target: Office,
    positions_book: Book,
    checkpoints_book: Book,
    syncs_book: Option<Book>,
    copying: Mutex<Copying>,
    /// Locked after `copying`, where both are.
    checkpoints: Mutex<Checkpoints>,
    /// Held from deciding on checkpoints until they are written or committed, so that none overtakes a lower one.
    turn: tokio::sync::Mutex<()>,
    wake: Wake,
}

#[derive(Default)]
struct Wake {
    copier: Notify,
    finder: Notify,
    configs: Notify,
    saver: Notify,
    publisher: Notify,
}

impl Shared {
    pub fn new(host: &Host, flow: &Flow, reporter: &Reporter) -> Arc<Self> {
        let (source, target) = (Office::new(host, &flow.from), Office::new(host, &flow.to));
        let syncs_office = if flow.has_syncs_on_target { &target } else { &source };
        let shared = Arc::new(Self {
            host: host.clone(),
            flow: flow.clone(),
            reporter: reporter.clone(),
            troubles: Troubles::new(host, flow.name.clone(), reporter.clone()),
            from: Link::new(host, &flow.from.consumer),
            to: Link::new(host, &flow.to.producer),
            positions_book: target.book(&flow.positions),
            checkpoints_book: target.book(&flow.checkpoints),
            syncs_book: flow.offset_syncs.as_ref().map(|topic| syncs_office.book(topic)),
            source,
            target,
            copying: Mutex::new(Copying::new(flow, reporter.clone())),
            checkpoints: Mutex::default(),
            turn: tokio::sync::Mutex::default(),
            wake: Wake::default(),
        });
        reporter.register(&shared);
        shared
    }

    fn link(&self, side: Side) -> &Link {
        match side {
            Side::Source => &self.from,
            Side::Target => &self.to,
        }
    }
}

/// Copies until `stop` is set, or until it turns out that the flow must not run.
pub(crate) async fn run(shared: Arc<Shared>, stop: &Latest<bool>) -> Result<(), Error> {
    let (host, flow) = (&shared.host, || shared.flow.name.clone());
    let _watchers = [Side::Source, Side::Target].map(|side| host.spawn(watch(shared.clone(), side)));
    tokio::select! {
        biased;
        () = stop.wait_until(|&stop| stop) => return Ok(()),
        () = positions::load(&shared) => shared.reporter.report(MirrorEvent::FlowStarted { flow: flow() }),
    }
    let mut finder = host.spawn(topics::find(shared.clone()));
    let chores = [
        host.spawn(topics::sync_configs(shared.clone())),
        host.spawn(positions::keep(shared.clone())),
        host.spawn(positions::publish(shared.clone())),
        host.spawn(groups::checkpoint(shared.clone())),
        host.spawn(groups::sync(shared.clone())),
    ];
    let mut copier = std::pin::pin!(copier::run(&shared));
    let outcome = tokio::select! {
        biased;
        () = stop.wait_until(|&stop| stop) => Ok(()),
        error = &mut finder => Err(error),
        () = &mut copier => unreachable!("it was not told to stop"),
    };
    finder.stop().await;
    for chore in chores {
        chore.stop().await;
    }
    shared.copying.lock().is_stopping = true;
    shared.wake.copier.notify_one();
    let _ = host.timeout(SETTLING, copier).await;
    let saved = host.timeout(SAVING, positions::save(&shared)).await;
    let _ = host.timeout(PUBLISHING, positions::publish_once(&shared)).await;

    let repeats = |what: String| Error(format!("mirror {} {what}, so the next start may copy records again", flow()));
    let saved = saved.unwrap_or_else(|_| Err(Error(format!("no answer within {} s", SAVING.as_secs()))));
    outcome.and(saved.map_err(|cause| repeats(format!("could not save its positions ({cause})"))))?;
    let unsettled = shared.copying.lock().unsettled();
    if !unsettled.is_empty() {
        return Err(repeats(format!("got no answer to its last batch of {}", Listed(&unsettled))));
    }
    shared.reporter.report(MirrorEvent::FlowStopped { flow: flow() });
    Ok(())
}

/// Tells when no broker of a cluster answers. The link itself keeps trying.
async fn watch(shared: Arc<Shared>, side: Side) {
    let (link, clients) = (shared.link(side), if side == Side::Source { &shared.flow.from } else { &shared.flow.to });
    let subject = format!("reach {} at {}", clients.alias, Listed(&clients.consumer.bootstrap_servers));
    let mut since = None;
    loop {
        let (routes, now) = (link.routes(), shared.host.now());
        match routes.failure() {
            Some(error) if *since.get_or_insert(now) + GRACE <= now => shared.troubles.raise(&subject, error),
            Some(_) => {}
            None => {
                since = None;
                shared.troubles.clear(&subject);
            }
        }
        link.changed(&routes).await;
    }
}

fn sum_up(outcomes: Vec<Result<(), Error>>) -> Result<(), String> {
    let mut errors = outcomes.into_iter().filter_map(Result::err);
    let Some(first) = errors.next() else { return Ok(()) };
    Err(match errors.count() {
        0 => first.to_string(),
        others => format!("{first} (and {others} more)"),
    })
}

impl Probe for Shared {
    fn views(&self) -> Vec<View> {
        let copying = self.copying.lock();
        vec![View::Mirror(MirrorView {
            flow: self.flow.name.clone(),
            source: self.flow.source().into(),
            target: self.flow.target().into(),
            trouble: self.troubles.oldest().or_else(|| copying.stuck()),
            partitions: copying.view(),
            checkpoints: self.checkpoints.lock().view(),
        })]
    }
}
