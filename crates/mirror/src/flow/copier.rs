//! The task that carries the copying core's decisions out.

use std::collections::BTreeSet;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::pending;
use futures_util::stream::{FuturesUnordered, StreamExt};
use klamm_client::{Address, ErrorKind, Routes};
use klamm_host::Instant;

use super::{Shared, calls};
use crate::copy::{Desk, GRACE, Identity, Side};

const JUDGE_EVERY: Duration = Duration::from_secs(1);

/// Ends once the flow is stopping and the fate of every batch is known.
pub(super) async fn run(shared: &Shared) {
    let Shared { host, copying, wake, from, to, .. } = shared;
    let mut jobs = FuturesUnordered::new();
    let (mut identities, mut identifying) = (FuturesUnordered::new(), BTreeSet::new());
    let (mut routes, mut next_judgement) = ((from.routes(), to.routes()), Instant::ORIGIN);
    // Set for no later than the next deadline, and set anew only when that comes closer.
    let (mut alarm_at, mut alarm) = (Instant::NEVER, pending().boxed());
    let mut has_news = true;
    loop {
        let (now, latest) = (host.now(), (from.routes(), to.routes()));
        has_news |= !latest.0.is_same(&routes.0) || !latest.1.is_same(&routes.1);
        routes = latest;
        let plan = {
            let mut copying = copying.lock();
            if std::mem::take(&mut has_news) {
                copying.follow(&routes.0, &routes.1);
            }
            if copying.is_stopping && copying.unsettled().is_empty() {
                return;
            }
            copying.plan((&routes.0, &routes.1), now)
        };
        let routes_of = |side| if side == Side::Source { &routes.0 } else { &routes.1 };
        for job in plan.jobs {
            let broker = routes_of(job.desk.side()).address(job.broker).expect("every leader has an address");
            jobs.push(calls::carry_out(shared, broker.clone(), job));
        }
        plan.stale.into_iter().for_each(|side| shared.link(side).refresh());
        if plan.misses_a_topic {
            wake.finder.notify_one();
        }
        if plan.needs_saving {
            wake.saver.notify_one();
        }
        for broker in plan.need_identity.into_iter().filter(|&broker| identifying.insert(broker)) {
            let address = routes.1.address(broker).expect("every leader has an address").clone();
            identities.push(async move { (broker, identify(shared, address).await) });
        }
        if next_judgement <= now {
            next_judgement = now + JUDGE_EVERY;
            [Side::Source, Side::Target].into_iter().for_each(|side| judge(shared, side, routes_of(side), now));
        }
        if plan.wake_at < alarm_at {
            (alarm_at, alarm) = (plan.wake_at, host.sleep_until(plan.wake_at));
        }
        tokio::select! {
            biased;
            () = wake.copier.notified() => has_news = true,
            Some((broker, identity)) = identities.next() => {
                identifying.remove(&broker);
                identity.into_iter().for_each(|identity| copying.lock().identity = Some(identity));
            }
            Some((job, answers)) = jobs.next() => {
                let aftermath = copying.lock().finish(&job, answers, host.now());
                if aftermath.has_failed {
                    shared.link(job.desk.side()).refresh();
                }
                if aftermath.doubts_a_route {
                    wake.finder.notify_one();
                }
                if aftermath.got_stuck {
                    wake.configs.notify_one();
                }
                if job.desk == Desk::Produce {
                    wake.publisher.notify_one();
                }
            }
            () = &mut alarm => (alarm_at, alarm) = (Instant::NEVER, pending().boxed()),
            () = from.changed(&routes.0) => {}
            () = to.changed(&routes.1) => {}
        }
    }
}

/// Tries for a short while. A broker that does not answer is told of by the partitions that it leads.
async fn identify(shared: &Shared, broker: Address) -> Option<Identity> {
    let (host, subject) = (&shared.host, format!("get a producer id from {}", shared.flow.target()));
    let (deadline, mut pause) = (host.now() + GRACE, Duration::from_millis(50));
    loop {
        match calls::identify(&shared.to, &broker).await {
            Ok(identity) => {
                shared.troubles.clear(&subject);
                return Some(identity);
            }
            Err(_) if host.now() < deadline => host.sleep(pause).await,
            Err(error) => {
                if *error.kind() != ErrorKind::Network {
                    shared.troubles.raise(&subject, error);
                }
                return None;
            }
        }
        pause *= 2;
    }
}

fn judge(shared: &Shared, side: Side, routes: &Routes, now: Instant) {
    let subject = match side {
        Side::Source => format!("read from {}", shared.flow.source()),
        Side::Target => format!("write to {}", shared.flow.target()),
    };
    let trouble = shared.copying.lock().trouble(side, now);
    match trouble {
        // That the whole cluster cannot be reached is told elsewhere.
        Some(_) if routes.failure().is_some() => {}
        Some(cause) => shared.troubles.raise(&subject, cause),
        None => shared.troubles.clear(&subject),
    }
}
