//! Telling a running application to do something, and waiting for what it has to say.

use std::time::Duration;

use klamm_client::{Host, OffsetSpec};
use klamm_wire::Timestamp;
use tokio::sync::{mpsc, oneshot};

use super::DEFAULT_PRODUCER;
use super::app::{Aim, Life, Order};
use super::words::{Place, Sending};
use crate::cluster::Awaited;
use crate::{Cluster, LabError};

/// The orders that wait for one client.
const WAITING_ORDERS: usize = 100;

/// An event time counts from the last full hour before the lab started, so that it falls into windows as it reads.
pub(super) fn event_time(clock: &Host, time: Duration) -> Timestamp {
    const HOUR_MS: i64 = 3_600_000;
    let start_ms = clock.calendar_ms() - clock.now().since_origin().as_millis() as i64;
    Timestamp(start_ms - start_ms.rem_euclid(HOUR_MS) + time.as_millis() as i64)
}

impl Cluster {
    pub(super) fn order(&self, name: &str, order: Order, waits: bool) -> Result<Awaited, LabError> {
        let answer = self.hand_over(name, order)?;
        Ok(match waits {
            true => Awaited::Task(self.host.spawn(answer)),
            false => Awaited::Nothing(format!("{} is told to", self.workload.clients[name].label())),
        })
    }

    pub(super) fn send(&self, sending: &Sending) -> Result<Awaited, LabError> {
        if self.is_out_of_records() {
            return Err(LabError::Invalid("the lab's clients have sent as many records, or bytes, as they may".into()));
        }
        let name = sending.producer.as_deref().unwrap_or(DEFAULT_PRODUCER);
        if sending.order.is_some() {
            self.start_registry();
        }
        let (teller, mut fates) = mpsc::unbounded_channel();
        let answer = self.hand_over(name, Order::Send(sending.clone(), teller))?;
        let (records, waits) = (sending.records, sending.waits);
        Ok(Awaited::Task(self.host.spawn(async move {
            let remark = Some(answer.await?).filter(|remark| !remark.is_empty()).map(|remark| format!("; {remark}"));
            let (mut acknowledged, mut failure) = (0, None);
            while let Some(fate) = if waits { fates.recv().await } else { fates.try_recv().ok() } {
                acknowledged += u32::from(fate.is_ok());
                failure = failure.or(fate.err().map(|error| format!(": {error}")));
            }
            let outcome = match failure {
                None if !waits => format!("{records} handed to the producer"),
                failure => format!("{acknowledged} of {records} acknowledged{}", failure.unwrap_or_default()),
            };
            Ok(outcome + &remark.unwrap_or_default())
        })))
    }

    pub(super) fn aim(&self, place: Place) -> Aim {
        let (calendar_ms, elapsed) = (self.host.calendar_ms(), self.host.now().since_origin());
        let ms = |span: Duration| span.as_millis() as i64;
        match place {
            Place::Offset(offset) => Aim::At(offset),
            Place::Start => Aim::Named(OffsetSpec::Earliest),
            Place::End => Aim::Named(OffsetSpec::Latest),
            Place::Time(time) => Aim::Named(OffsetSpec::Time(Timestamp(calendar_ms - ms(elapsed) + ms(time)))),
            Place::Ago(span) => Aim::Named(OffsetSpec::Time(Timestamp(calendar_ms - ms(span)))),
        }
    }

    fn hand_over(
        &self,
        name: &str,
        order: Order,
    ) -> Result<impl Future<Output = Result<String, String>> + use<>, LabError> {
        let client = &self.workload.clients[name];
        let (label, state) = (client.label(), self.state_of(client));
        let (life, waiting) = client.control.read(|control| (control.life, control.orders.len()));
        let obstacle = match state {
            "paused" => "is paused; resume it first".to_owned(),
            "stopping" => "is stopping".to_owned(),
            _ if life != Life::Running => format!("is down ({state}); start it first"),
            _ if waiting == WAITING_ORDERS => format!("has {WAITING_ORDERS} things to do already; wait for it"),
            _ => {
                let (reply, answer) = oneshot::channel();
                client.control.update(|control| control.orders.push_back((order, reply)));
                return Ok(async move { answer.await.unwrap_or_else(|_| Err(format!("{label} went down first"))) });
            }
        };
        Err(LabError::Failed(format!("{label} {obstacle}")))
    }
}
