//! What only nodes send is refused on a listener for clients, whoever sends it.

use klamm_client::{NodeId, Operation, Resource};
use klamm_controller::AllocateProducerIds;
use klamm_host::Address;
use klamm_rpc::RpcError;
use klamm_wire::{ApiKey, BrokerEpoch};

use super::rows::rows;
use super::site::{PATIENCE, Site, login};
use super::table::{ask, flaw_in_refusal, stage, state};

#[test]
fn neither_a_super_user_nor_anyone_in_an_open_cluster_passes_for_a_broker_there() {
    for authorizer in ["org.apache.kafka.metadata.authorizer.StandardAuthorizer", ""] {
        let site = Site::single(&[
            ("listeners", "SASL_PLAINTEXT://n1:9092,CONTROLLER://n1:9093,APPS://n1:9094"),
            (
                "listener.security.protocol.map",
                "SASL_PLAINTEXT:SASL_PLAINTEXT,CONTROLLER:SASL_PLAINTEXT,APPS:SASL_PLAINTEXT",
            ),
            ("listener.name.apps.plain.sasl.jaas.config", &super::site::node_jaas("node", "node-secret")),
            ("authorizer.class.name", authorizer),
        ]);
        let (mut rows, before) = (rows(&stage(&site)), state(&site));
        rows.retain(|row| row.needs == [(Operation::ClusterAction, Resource::Cluster)]);
        assert_eq!(
            Vec::from_iter(rows.iter().map(|row| row.api)),
            [ApiKey::Fetch, ApiKey::AddPartitionsToTxn, ApiKey::WriteTxnMarkers]
        );
        let node = site.connect_to(&Address::new("n1", 9094), Some(&login("node"))).unwrap();
        for row in &rows {
            for version in row.versions.clone() {
                assert_eq!(flaw_in_refusal(row, version, Resource::Cluster, &ask(&site, &node, row, version)), None);
            }
        }
        assert_eq!(state(&site), before);
        site.expect_log("on listener APPS: only the inter-broker listener takes it");

        let for_controllers = AllocateProducerIds { broker: NodeId(1), epoch: BrokerEpoch(0) };
        assert!(matches!(site.run(node.call_internal(&for_controllers, PATIENCE)), Err(RpcError::Lost { .. })));
    }
}
