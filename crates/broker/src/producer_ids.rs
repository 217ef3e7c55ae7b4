//! The broker's stock of producer ids. It is refilled ahead of need, so that producers start while the quorum is down.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use klamm_controller::AllocateProducerIds;
use klamm_host::Latest;
use klamm_wire::ProducerId;

use crate::broker::Broker;

/// Another block is asked for when fewer ids than this are left.
const LOW_STOCK: i64 = 200;
const RETRY_PAUSE: Duration = Duration::from_millis(100);

#[derive(Default)]
pub(crate) struct ProducerIds(Latest<Stock>);

#[derive(Default)]
struct Stock {
    current: Range<i64>,
    next: Option<Range<i64>>,
}

impl ProducerIds {
    /// An id that nobody else has or will get. Waits while there is none.
    pub async fn take(&self) -> ProducerId {
        loop {
            self.0.wait_until(|stock| !stock.current.is_empty() || stock.next.is_some()).await;
            if let Some(id) = self.0.update(Stock::take) {
                return ProducerId(id);
            }
        }
    }
}

impl Stock {
    fn take(&mut self) -> Option<i64> {
        if self.current.is_empty() {
            self.current = self.next.take()?;
        }
        self.current.next()
    }
}

pub(crate) async fn keep_stocked(broker: Arc<Broker>) {
    let stock = &broker.producer_ids.0;
    let request = AllocateProducerIds { broker: broker.id, epoch: broker.epoch() };
    loop {
        stock.wait_until(|stock| stock.next.is_none() && stock.current.end - stock.current.start < LOW_STOCK).await;
        match broker.controller.call(&request, broker.settings.controller_quorum_request_timeout).await {
            Ok(Ok(block)) => stock.update(|stock| stock.next = Some(block.start.0..block.end.0)),
            // Heartbeats report both a lost quorum and a stale epoch.
            Ok(Err(_)) | Err(_) => broker.host.sleep(RETRY_PAUSE).await,
        }
    }
}
