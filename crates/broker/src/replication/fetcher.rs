//! One connection to a leader, which keeps one fetch waiting there and hands the answers to the replicas.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use futures_util::future::join_all;
use klamm_events::{NodeEvent, ReplicaEvent};
use klamm_rpc::{Connection, RpcError};
use klamm_wire::messages::fetch_request::ReplicaState;
use klamm_wire::messages::{ApiVersionsRequest, FetchRequest, FetchResponse};
use klamm_wire::{ErrorCode, error_name};

use super::followed::Followed;
use super::{Lane, Orders, Quota, Throttling};
use crate::broker::Broker;
use crate::partition::Progress;

const FIRST_BACKOFF: Duration = Duration::from_millis(5);

pub(super) async fn run(broker: Arc<Broker>, lane: Lane, orders: Arc<Orders>) {
    let (host, settings) = (&broker.host, &broker.settings);
    let mut fetcher =
        Fetcher { broker: &broker, lane: &lane, orders: &orders, followed: Followed::default(), backoff: None };
    loop {
        let cause = fetcher.fetch_until_error().await;
        if fetcher.backoff.is_none() {
            broker.reporter.report(NodeEvent::LeaderUnreachable { leader: lane.leader, cause });
        }
        let backoff = fetcher.backoff.map_or(FIRST_BACKOFF, |last| (last * 2).min(settings.replica_fetch_backoff));
        fetcher.backoff = Some(backoff);
        // New orders often mean that the leader is back.
        let _ = host.timeout(backoff.max(FIRST_BACKOFF), orders.wait_until(|orders| !orders.is_empty())).await;
    }
}

struct Fetcher<'a> {
    broker: &'a Broker,
    lane: &'a Lane,
    orders: &'a Orders,
    followed: Followed,
    /// The last pause before connecting again; `None` once a fetch has been answered.
    backoff: Option<Duration>,
}

impl Fetcher<'_> {
    async fn fetch_until_error(&mut self) -> String {
        let (host, settings) = (&self.broker.host, &self.broker.settings);
        self.take_orders();
        let client_id = format!("broker-{}-fetcher-{}", self.broker.id, self.lane.number);
        let caller = (client_id.as_str(), &settings.security.to_brokers);
        let connection =
            match Connection::open_as(host, &self.lane.address, caller, settings.replica_socket_timeout).await {
                Ok(connection) => connection,
                Err(error) => return error.to_string(),
            };
        let mut request = FetchRequest {
            replica_state: ReplicaState {
                replica_id: self.broker.id.0,
                replica_epoch: self.broker.epoch().0,
                ..Default::default()
            },
            max_wait_ms: as_i32(settings.replica_fetch_wait_max.as_millis()),
            min_bytes: as_i32(settings.replica_fetch_min_bytes),
            max_bytes: as_i32(settings.replica_fetch_response_max_bytes),
            session_epoch: 0,
            ..Default::default()
        };
        loop {
            self.take_orders();
            let now = host.now();
            let throttled_for = quota(self.broker).and_then(|quota| quota.wait(now));
            self.followed.end_rests(now);
            self.followed.note_cleanings(self.broker.surroundings.cleanings.load(Ordering::Relaxed));
            if request.session_id == 0 {
                self.followed.lose_session();
                request.session_epoch = 0;
            }
            if !self.followed.tell(
                self.lane.leader,
                as_i32(settings.replica_fetch_max_bytes),
                (now, throttled_for),
                &mut request,
            ) {
                request.session_id = 0;
                self.wait_for_change().await;
                continue;
            }
            let response = match self.fetch(&connection, &request).await {
                Ok(response) if response.error_code == ErrorCode::None.code() => response,
                Ok(response) => return error_name(response.error_code.into()),
                Err(error) => return error.to_string(),
            };
            self.backoff = None;
            (request.session_id, request.session_epoch) = (response.session_id, request.session_epoch % i32::MAX + 1);
            self.take_response(&response).await;
        }
    }

    fn take_orders(&mut self) {
        if self.orders.read(|orders| !orders.is_empty()) {
            for (key, partition) in self.orders.update(std::mem::take) {
                self.followed.order(key, partition);
            }
        }
    }

    /// Ends when there is something new to ask for.
    async fn wait_for_change(&self) {
        let ordered = self.orders.wait_until(|orders| !orders.is_empty());
        match self.followed.next_rest_end() {
            Some(end) => _ = self.broker.host.timeout_at(end, ordered).await,
            None => ordered.await,
        }
    }

    async fn fetch(&self, connection: &Connection, request: &FetchRequest) -> Result<FetchResponse, RpcError> {
        let timeout = self.broker.settings.replica_socket_timeout + self.broker.settings.replica_fetch_wait_max;
        let mut response = pin!(connection.call(request, timeout));
        tokio::select! {
            biased;
            response = &mut response => return response,
            () = self.wait_for_change() => {}
        }
        // Any request behind it makes the leader answer the waiting fetch, so a new partition need not sit it out.
        let nudge = connection.call_at(&ApiVersionsRequest::default(), 0, timeout);
        tokio::join!(response, nudge).0
    }

    async fn take_response(&mut self, response: &FetchResponse) {
        let (mut unflushed, quota) = (Vec::new(), quota(self.broker));
        for topic in &response.responses {
            for data in &topic.partitions {
                let key = (topic.topic_id.into(), data.partition_index);
                let error = ErrorCode::from(data.error_code);
                let is_news = self.followed.answered(key, error);
                let Some((partition, asked)) = self.followed.asked(key) else { continue };
                // Other errors pass once the metadata has reached both sides.
                let lasting =
                    [ErrorCode::CorruptMessage, ErrorCode::KafkaStorageError, ErrorCode::TopicAuthorizationFailed];
                if is_news && lasting.contains(&error) {
                    let cause = format!("it answers {} at offset {}; see its log", error_name(error), asked.offset);
                    let (partition, leader) = (partition.name.clone(), asked.leader);
                    self.broker.reporter.report(ReplicaEvent::ReplicationFailed { partition, leader, cause });
                }
                if let Some(quota) = quota.filter(|_| partition.throttling() != Throttling::None) {
                    quota.record(data.records.as_ref().map_or(0, |records| records.len()), self.broker.host.now());
                }
                match partition.take_answer(asked, data).await {
                    Progress::Made => self.followed.moved_on(key),
                    Progress::OwesFlush => unflushed.push(partition.clone()),
                    Progress::Stuck => self.rest(key),
                }
            }
        }
        let outcomes = join_all(unflushed.iter().map(|partition| partition.flush())).await;
        for (partition, is_flushed) in unflushed.iter().zip(outcomes) {
            if is_flushed {
                self.followed.moved_on(partition.key())
            } else {
                self.followed.order(partition.key(), None)
            }
        }
    }

    fn rest(&mut self, key: crate::snapshot::PartitionKey) {
        self.followed.rest(key, self.broker.host.now(), self.broker.settings.replica_fetch_backoff);
    }
}

fn quota(broker: &Broker) -> Option<Quota<'_>> {
    Quota::of(&broker.throttles.follower, broker.snapshot().settings.follower_replication_throttled_rate)
}

fn as_i32(number: impl TryInto<i32>) -> i32 {
    number.try_into().unwrap_or(i32::MAX)
}
