//! The cluster and its brokers.

use std::ops::RangeInclusive;
use std::time::Duration;

use futures_util::future::try_join_all;
use klamm_host::Address;
use klamm_wire::messages::{DescribeClusterRequest, UnregisterBrokerRequest};
use klamm_wire::{NodeId, Request};

use super::Admin;
use crate::Error;
use crate::cluster::{Lane, address_of};

/// A cluster as one of its brokers sees it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ClusterDescription {
    /// Tells this cluster from every other.
    pub id: String,
    /// The brokers that serve clients, by id.
    pub brokers: Vec<BrokerDescription>,
}

/// One broker of a cluster.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct BrokerDescription {
    /// Its `node.id`.
    pub id: NodeId,
    /// What it advertises on the listener that this client uses.
    pub address: Address,
    /// Its `broker.rack`.
    pub rack: Option<String>,
}

impl Admin {
    /// The cluster's id and its live brokers.
    pub async fn describe_cluster(&self) -> Result<ClusterDescription, Error> {
        self.cluster.retry(self.limit, "describe the cluster", || self.try_describe_cluster()).await
    }

    /// Makes the cluster forget a broker, which should have been stopped. Replicas on it stay assigned to it.
    pub async fn unregister_broker(&self, broker: NodeId) -> Result<(), Error> {
        let request = UnregisterBrokerRequest { broker_id: broker.0, ..Default::default() };
        let subject = format!("broker {broker}");
        let attempt = || async {
            let reply = self.cluster.ask_any(&request, 0..=0).await?;
            Error::check(reply.error_code, &subject, reply.error_message.as_ref())
        };
        self.cluster.retry(self.limit, &format!("unregister {subject}"), attempt).await
    }

    /// One attempt with every live broker.
    pub(super) async fn ask_all<R: Request>(
        &self,
        request: &R,
        versions: RangeInclusive<i16>,
    ) -> Result<Vec<(NodeId, R::Response)>, Error> {
        let ask = |broker: BrokerDescription| {
            let versions = versions.clone();
            async move {
                let reply = self.cluster.call((&broker.address, Lane::Control), request, versions, Duration::ZERO);
                Ok((broker.id, reply.await?))
            }
        };
        try_join_all(self.try_describe_cluster().await?.brokers.into_iter().map(ask)).await
    }

    pub(super) async fn try_describe_cluster(&self) -> Result<ClusterDescription, Error> {
        let reply = self.cluster.ask_any(&DescribeClusterRequest::default(), 0..=2).await?;
        Error::check(reply.error_code, "the cluster", reply.error_message.as_ref())?;
        let brokers = reply.brokers.iter().filter_map(|broker| {
            let (id, rack) = (NodeId(broker.broker_id), broker.rack.as_ref().map(ToString::to_string));
            Some(BrokerDescription { id, address: address_of(&broker.host, broker.port)?, rack })
        });
        let mut brokers: Vec<_> = brokers.collect();
        brokers.sort_by_key(|broker| broker.id);
        Ok(ClusterDescription { id: reply.cluster_id.to_string(), brokers })
    }
}
