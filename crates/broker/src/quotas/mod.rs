//! Holding clients to their byte rates and their share of time (KIP-13, KIP-55, KIP-124 and KIP-219).
//!
//! A request over its quota is answered at once, with a throttle time, and its connection is muted for that long. Each
//! broker measures by itself. While the cluster has no quota, a request costs the reading of one flag; with one, it
//! takes no lock but that of the clients which share its quota.

mod meter;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use futures_util::future::BoxFuture;
use klamm_events::NodeEvent;
use klamm_host::Instant;
use klamm_metadata::{Identity, Quotas};
use klamm_settings::NodeSettings;
use klamm_wire::RequestHeader;
use klamm_wire::quota::{QuotaEntity, QuotaKind, QuotaName};
use parking_lot::Mutex;

use self::meter::{Meter, Windows};
use crate::broker::Broker;

/// The memory for meters. Clients that find it full share one more.
const MAX_BYTES: usize = 32 << 20;
/// What a meter counts as, besides its names.
const METER_BYTES: usize = 512;
/// How much of a name an event holds.
const SHOWN_BYTES: usize = 255;

/// A broker's meters.
pub(crate) struct Meters {
    has_quotas: AtomicBool,
    windows: Windows,
    table: Mutex<Table>,
}

#[derive(Default)]
struct Table {
    meters: BTreeMap<(QuotaKind, QuotaEntity), Arc<Mutex<Meter>>>,
    bytes: usize,
    swept_at: Instant,
}

impl Meters {
    pub fn new(settings: &NodeSettings) -> Self {
        let length = Duration::from_secs(settings.quota_window_size_seconds.into());
        let windows = Windows { count: settings.quota_window_num, length };
        Self { has_quotas: AtomicBool::new(false), windows, table: Mutex::default() }
    }

    pub fn adopt(&self, quotas: &Quotas) {
        self.has_quotas.store(!quotas.is_empty(), Ordering::Relaxed);
    }
}

impl Table {
    fn meter(&mut self, kind: QuotaKind, shared_by: QuotaEntity, windows: Windows, now: Instant) -> Arc<Mutex<Meter>> {
        if now - self.swept_at >= windows.memory() {
            self.meters.retain(|_, meter| Arc::strong_count(meter) > 1 || !meter.lock().is_idle(windows, now));
            (self.bytes, self.swept_at) = (self.meters.keys().map(|(_, entity)| weight(entity)).sum(), now);
        }
        let mut key = (kind, shared_by);
        if !self.meters.contains_key(&key) {
            match self.bytes + weight(&key.1) {
                ..=MAX_BYTES => self.bytes += weight(&key.1),
                _ => key.1 = QuotaEntity::default(),
            }
        }
        self.meters.entry(key).or_default().clone()
    }
}

fn weight(entity: &QuotaEntity) -> usize {
    let length = |half: &Option<QuotaName>| if let Some(QuotaName::Named(name)) = half { name.len() } else { 0 };
    METER_BYTES + length(&entity.user) + length(&entity.client_id)
}

/// When the connection may be read again, and a timer for then.
type Mute = Arc<Mutex<Option<(Instant, BoxFuture<'static, ()>)>>>;

/// One connection's standing with the quotas.
#[derive(Default)]
pub(crate) struct Standing {
    /// For each kind, what its last request was found to be subject to.
    last: [Option<Box<Finding>>; QuotaKind::ALL.len()],
    /// `None` until a quota has applied.
    mute: Option<Mute>,
}

struct Finding {
    quotas: Quotas,
    client_id: String,
    limit: Option<Arc<Limit>>,
}

/// A quota, as it applies to one connection.
pub(crate) struct Limit {
    kind: QuotaKind,
    rate: u64,
    meter: Arc<Mutex<Meter>>,
    mute: Mute,
    client: String,
    user: String,
    set_for: QuotaEntity,
}

/// What a request that is over its quota is told.
#[derive(Clone, Copy, Default)]
pub(crate) struct Throttle {
    pub time_ms: i32,
    /// A fetch gets none of what it found.
    pub is_withheld: bool,
}

impl Standing {
    /// The quota of the client that sent `header`.
    #[inline]
    pub fn limit(
        &mut self,
        broker: &Broker,
        kind: QuotaKind,
        (identity, header): (&Identity, &RequestHeader),
    ) -> Option<Arc<Limit>> {
        if !broker.meters.has_quotas.load(Ordering::Relaxed) {
            return None;
        }
        self.find(broker, kind, identity.user(), header.client_id.as_ref().map_or("", |id| id.as_str()))
    }

    fn find(&mut self, broker: &Broker, kind: QuotaKind, user: &str, client_id: &str) -> Option<Arc<Limit>> {
        let snapshot = broker.snapshot();
        let quotas = snapshot.image.quotas();
        if let Some(last) = &self.last[kind as usize]
            && last.client_id == client_id
            && last.quotas.is_same(quotas)
        {
            return last.limit.clone();
        }
        let (Meters { table, windows, .. }, now) = (&broker.meters, broker.host.now());
        let shown = |name: &str| name[..name.floor_char_boundary(SHOWN_BYTES)].to_owned();
        let limit = quotas.allowance(kind, user, client_id).map(|allowance| {
            Arc::new(Limit {
                kind,
                rate: allowance.rate,
                meter: table.lock().meter(kind, allowance.shared_by, *windows, now),
                mute: self.mute.get_or_insert_default().clone(),
                client: shown(client_id),
                user: shown(user),
                set_for: allowance.set_for,
            })
        });
        let finding = Finding { quotas: quotas.clone(), client_id: client_id.to_owned(), limit: limit.clone() };
        self.last[kind as usize] = Some(Box::new(finding));
        limit
    }

    #[inline]
    pub fn poll_unmuted(&self, context: &mut Context<'_>) -> Poll<()> {
        let Some(mut mute) = self.mute.as_ref().map(|mute| mute.lock()) else { return Poll::Ready(()) };
        if let Some((_, timer)) = &mut *mute {
            ready!(timer.as_mut().poll(context));
            *mute = None;
        }
        Poll::Ready(())
    }
}

impl Limit {
    /// A fetch that asked for more would never be let through.
    pub fn burst_bytes(&self, broker: &Broker) -> usize {
        broker.meters.windows.burst_bytes(self.rate).try_into().unwrap_or(usize::MAX)
    }

    /// Counts time on a thread. The connection's next request is judged by it.
    pub fn spend(&self, broker: &Broker, time: Duration) {
        self.meter.lock().add(time.as_nanos() as u64, broker.meters.windows, broker.host.now());
    }

    /// Counts a Produce request or a Fetch reply, and mutes the connection if that is over the quota.
    pub fn charge(&self, broker: &Broker, bytes: usize) -> Throttle {
        let (charge, windows) = ((bytes as u64, self.kind == QuotaKind::ConsumerByteRate), broker.meters.windows);
        let verdict = self.meter.lock().record(charge, self.rate, windows, broker.host.now());
        let Some(verdict) = verdict else { return Throttle::default() };
        // As in Kafka, since a pause of the process counts as some request's time too.
        let longest = if self.kind == QuotaKind::RequestPercentage { windows.length } else { Duration::MAX };
        let (wait, mut mute) = (verdict.wait.min(longest), self.mute.lock());
        let (end, throttle_ms) = (broker.host.now() + wait, wait.as_millis() as u64);
        if mute.as_ref().is_none_or(|(earlier, _)| *earlier < end) {
            *mute = Some((end, broker.host.sleep_until(end)));
        }
        drop(mute);
        if verdict.is_news {
            broker.reporter.report(NodeEvent::ClientThrottled {
                client: self.client.clone(),
                user: self.user.clone(),
                entity: self.set_for.to_string(),
                quota: self.kind,
                rate: self.rate,
                throttle_ms,
            });
        }
        Throttle { time_ms: throttle_ms as i32, is_withheld: verdict.is_withheld }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clients_beyond_the_bound_share_a_meter_until_idle_ones_are_forgotten() {
        let (mut table, windows) = (Table::default(), Windows { count: 11, length: Duration::from_secs(1) });
        let meter = |table: &mut Table, number: u32, now| {
            let client_id = Some(QuotaName::Named(format!("{number:30000}")));
            table.meter(QuotaKind::ProducerByteRate, QuotaEntity { user: None, client_id }, windows, now)
        };
        let meters: Vec<_> = (0..2000).map(|number| meter(&mut table, number, Instant::ORIGIN)).collect();
        assert!(!Arc::ptr_eq(&meters[0], &meters[1]) && Arc::ptr_eq(&meters[1998], &meters[1999]));
        assert!(table.bytes <= MAX_BYTES && table.meters.len() < 1200);
        let in_use = meters[0].clone();
        drop(meters);
        assert!(Arc::ptr_eq(&in_use, &meter(&mut table, 0, Instant::ORIGIN + windows.memory())));
        assert_eq!(table.meters.len(), 1);
    }
}
