//! A producer's session: records at a steady rate, and whatever it is told to send, begin or end.

use std::time::Duration;

use klamm_client::{Bytes, Error, ErrorKind, Timestamp};
use klamm_examples::orders;
use klamm_host::Instant;

use super::client::Fates;
use super::outlet::{Letter, Outlet, Value};
use super::serde::Serde;
use super::{App, Order, is_fatal};
use crate::REGISTRY_URL;
use crate::workload::orders::event_time;
use crate::workload::spec::Spec;
use crate::workload::words::Sending;

struct Writer<'a> {
    app: &'a App,
    outlet: &'a Outlet<'a>,
    serde: Option<Serde<'a>>,
    open: Option<Transaction>,
}

#[derive(Clone, Copy, PartialEq)]
enum Transaction {
    /// With its records so far.
    Steady(u64),
    /// Only an order ends it, even after it has failed.
    Ordered,
}

#[derive(Clone, Copy, PartialEq)]
enum Sent {
    Queued,
    Refused,
    Unwritable,
}

/// An error is fatal to the producer.
pub(super) async fn run(app: &App, spec: &Spec) -> Result<(), Error> {
    let outlet = Outlet::open(app, spec, spec.producer.as_ref().expect("a producer has its settings"));
    outlet.serve(Writer { app, outlet: &outlet, serde: Serde::open(app, spec), open: None }.run()).await
}

impl Writer<'_> {
    async fn run(mut self) -> Result<(), Error> {
        let (app, mut next) = (self.app, self.app.host.now());
        loop {
            if let Some(order) = app.take_order() {
                let outcome = self.obey(order).await;
                outcome.inspect_err(|error| app.answer(Ok(format!("{} has given up: {error}", app.label()))))?;
                continue;
            }
            if app.is_leaving() {
                return self.wind_up().await;
            }
            let (version, spec) = (app.version(), app.spec());
            let is_steady = spec.rate > 0 && app.may_send() && !app.control.read(|control| control.is_idle);
            if !is_steady && matches!(self.open, Some(Transaction::Steady(_))) {
                self.wind_up().await?;
            }
            tokio::select! {
                biased;
                () = app.news(version) => continue,
                () = app.sleep_until(if is_steady { next } else { Instant::NEVER }) => {}
            }
            // Time that was spent waiting is not made up for.
            next = app.host.now() + Duration::from_secs(1) / spec.rate;
            self.send_steady(&spec).await?;
        }
    }

    async fn send_steady(&mut self, spec: &Spec) -> Result<(), Error> {
        if self.outlet.is_transactional && self.open.is_none() {
            self.outlet.begin()?;
            self.open = Some(Transaction::Steady(0));
        }
        let number = self.app.tally.lock().numbered;
        let is_tombstone = spec.tombstone_every.is_some_and(|every| (number + 1).is_multiple_of(every));
        let (key, amount) = (key_of(spec, number), self.amount(spec));
        let value = amount.as_deref().map_or(Value::Numbered(spec.size), Value::Given);
        let letter = Letter {
            topic: &spec.outputs[(number % spec.outputs.len() as u64) as usize],
            partition: None,
            key: key.as_deref().map(str::as_bytes),
            value: if is_tombstone { Value::Tombstone } else { value },
            time: self.disordered_time(spec),
            source: None,
        };
        let is_queued = self.send(letter, None).await? == Sent::Queued;
        if let Some(Transaction::Steady(records)) = &mut self.open {
            *records += 1;
            if !is_queued || *records >= spec.transaction_size {
                self.open = None;
                self.outlet.finish(is_queued && !self.outlet.is_turn_to_abort().await).await?;
            }
        }
        Ok(())
    }

    /// With a `schema`, the value is serialized first.
    async fn send(&self, letter: Letter<'_>, fates: Option<&Fates>) -> Result<Sent, Error> {
        let serialized = match (&self.serde, &letter.value) {
            (Some(serde), Value::Numbered(_)) => Some(serde.serialize(letter.topic, None).await),
            (Some(serde), Value::Given(text)) => Some(serde.serialize(letter.topic, Some(text)).await),
            _ => None,
        };
        let letter = match &serialized {
            Some(Some(bytes)) => Letter { value: Value::Serialized(bytes), ..letter },
            Some(None) => return Ok(Sent::Unwritable),
            None => letter,
        };
        Ok(if survivable(self.outlet.send(letter, fates).await)? { Sent::Queued } else { Sent::Refused })
    }

    /// Commits a transaction of its own, and aborts one that nobody has told it to commit.
    async fn wind_up(&mut self) -> Result<(), Error> {
        match self.open.take() {
            Some(open) => self.outlet.finish(open != Transaction::Ordered).await.map(drop),
            None => Ok(()),
        }
    }

    async fn obey(&mut self, order: Order) -> Result<(), Error> {
        let (app, label) = (self.app, self.app.label());
        let outcome = match order {
            Order::Send(sending, fates) => return self.send_ordered(&sending, &fates).await,
            Order::Begin if self.open == Some(Transaction::Ordered) => {
                Err(format!("{label} has an open transaction already; commit or abort it"))
            }
            Order::Begin => {
                self.wind_up().await?;
                self.outlet.begin()?;
                self.open = Some(Transaction::Ordered);
                Ok(format!("{label} has begun a transaction"))
            }
            Order::End { .. } if self.open.is_none() => Err(format!("{label} has no open transaction; begin one")),
            Order::End { is_commit } => match self.outlet.end(is_commit).await {
                Ok(()) => {
                    self.open = None;
                    Ok(format!("{label} has {} its transaction", if is_commit { "committed" } else { "aborted" }))
                }
                Err(error) if *error.kind() == ErrorKind::MustAbort => Ok(format!("{label} cannot commit: {error}")),
                Err(error) => return Err(error),
            },
            Order::Settle => {
                self.wind_up().await?;
                self.outlet.flush().await;
                let tally = app.tally.lock();
                let (acknowledged, failed) = (tally.acknowledged, tally.failed);
                Ok(format!("{label} has stopped, with {acknowledged} records acknowledged and {failed} failed"))
            }
            Order::Commit | Order::Seek(..) | Order::Rebalance => Err(format!("{label} reads nothing")),
        };
        app.answer(outcome);
        Ok(())
    }

    /// Outside a transaction, a transactional producer gives the records one of their own. The answer is about that.
    async fn send_ordered(&mut self, sending: &Sending, fates: &Fates) -> Result<(), Error> {
        let (app, spec) = (self.app, self.app.spec());
        let given = match &sending.order {
            Some(order) => match self.in_avro(&sending.topic, order).await {
                Ok(bytes) => bytes,
                Err(error) => {
                    app.answer(Err(format!("{} cannot write Avro: {error}", app.label())));
                    return Ok(());
                }
            },
            None => sending.value.clone().map(Bytes::from),
        };
        let is_own = self.outlet.is_transactional && self.open.is_none();
        if is_own {
            self.outlet.begin()?;
        }
        let mut sent = Sent::Queued;
        for place in 0..sending.records as usize {
            let key = match &sending.keys {
                Some(keys) => keys.0[place].clone(),
                None => sending.key.clone().or_else(|| key_of(&spec, app.tally.lock().numbered)),
            };
            let listed = sending.values.as_ref().map(|values| values.0[place].as_deref().map(str::as_bytes));
            let amount = self.amount(&spec);
            let time = sending.at.map(|time| event_time(&app.clock, time)).or_else(|| self.disordered_time(&spec));
            let value = match listed.flatten().or(given.as_deref()).or(amount.as_deref()) {
                _ if sending.are_tombstones || listed == Some(None) => Value::Tombstone,
                Some(value) if sending.order.is_some() => Value::Serialized(value),
                Some(value) => Value::Given(value),
                None => Value::Numbered(spec.size),
            };
            let (topic, key) = (&sending.topic, key.as_deref().map(str::as_bytes));
            let letter = Letter { topic, partition: sending.partition, key, value, time, source: None };
            sent = if app.may_send() { self.send(letter, Some(fates)).await? } else { Sent::Refused };
            if sent != Sent::Queued {
                break;
            }
        }
        let remark = (sent == Sent::Unwritable).then_some("a value cannot be serialized");
        if !is_own || !sending.waits {
            app.answer(Ok(remark.unwrap_or_default().to_owned()));
        }
        if is_own {
            let ending = if self.outlet.finish(sent == Sent::Queued).await? { "committed" } else { "aborted" };
            let cause = remark.map(|remark| format!(", since {remark}")).unwrap_or_default();
            app.answer(Ok(format!("the transaction is {ending}{cause}")));
        }
        Ok(())
    }

    async fn in_avro(&self, topic: &str, order: &orders::Order) -> Result<Option<Bytes>, klamm_streams::Error> {
        let registry =
            orders::Options { registry_url: REGISTRY_URL.to_owned(), ..Default::default() }.registry(&self.app.host)?;
        orders::serde(&registry)?.encode_value(&self.app.host, topic, order).await
    }

    fn amount(&self, spec: &Spec) -> Option<Vec<u8>> {
        spec.amounts.map(|most| (1 + self.app.host.random_below(most)).to_string().into_bytes())
    }

    fn disordered_time(&self, spec: &Spec) -> Option<Timestamp> {
        let (host, most_ms) = (&self.app.host, spec.disorder.as_millis() as u64);
        (most_ms > 0).then(|| Timestamp(host.calendar_ms() - host.random_below(most_ms + 1) as i64))
    }
}

fn key_of(spec: &Spec, number: u64) -> Option<String> {
    let prefix = spec.plan.get("key-prefix").unwrap_or_default();
    spec.keys.map_or(Some(number), |keys| number.checked_rem(keys)).map(|key| format!("{prefix}{key}"))
}

/// Whether a call succeeded, unless it has ended the producer.
pub(super) fn survivable(outcome: Result<(), Error>) -> Result<bool, Error> {
    match outcome {
        Err(error) if is_fatal(&error) => Err(error),
        outcome => Ok(outcome.is_ok()),
    }
}
