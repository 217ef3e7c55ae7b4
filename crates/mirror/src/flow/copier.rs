//! The task that carries the copying core's decisions out.

use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, pending};
use futures_util::stream::{FuturesUnordered, StreamExt};
use klamm_client::{Address, Routes};
use klamm_host::Instant;

use super::{Shared, calls};
use crate::copy::{Desk, GRACE, Identity, Side};

const JUDGE_EVERY: Duration = Duration::from_secs(1);

/// Ends once the flow is stopping and the fate of every batch is known.
pub(super) async fn run(shared: &Shared) {
    let Shared { host, copying, wake, from, to, .. } = shared;
    let mut jobs = FuturesUnordered::new();
    let mut identifying: Option<BoxFuture<'_, Option<Identity>>> = None;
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
        if let Some(broker) = plan.needs_identity.filter(|_| identifying.is_none()) {
            let broker = routes.1.address(broker).expect("every leader has an address");
            identifying = Some(identify(shared, broker.clone()).boxed());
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
            Some(identity) = async { Some(identifying.as_mut()?.await) } => {
                identifying = None;
                identity.into_iter().for_each(|identity| copying.lock().identity = Some(identity));
            }
            Some((job, answers)) = jobs.next() => {
                let aftermath = copying.lock().finish(&job, answers, host.now());
                if aftermath.has_failed {
                    shared.link(job.desk.side()).refresh();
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

/// Tries one broker for a short while, since every partition that needs an id waits.
async fn identify(shared: &Shared, broker: Address) -> Option<Identity> {
    let (host, subject) = (&shared.host, format!("get a producer id from {}", shared.flow.target()));
    let (deadline, mut pause) = (host.now() + GRACE, Duration::from_millis(50));
    let mut cause = String::new();
    while host.now() < deadline {
        match calls::identify(&shared.to, &broker).await {
            Ok(identity) => {
                shared.troubles.clear(&subject);
                return Some(identity);
            }
            Err(error) => cause = error.to_string(),
        }
        host.sleep(pause).await;
        pause *= 2;
    }
    shared.troubles.raise(&subject, cause);
    shared.to.refresh();
    None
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
