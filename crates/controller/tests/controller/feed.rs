//! What a broker learns from the active controller.

use klamm_controller::{LinkError, MetadataFeed};
use klamm_metadata::Image;
use klamm_wire::messages::create_topics_request::CreatableTopic;
use klamm_wire::messages::delete_topics_request::DeleteTopicState;
use klamm_wire::messages::{CreateTopicsRequest, DeleteTopicsRequest};
use klamm_wire::{Request, TopicId, text};

use crate::harness::*;

fn delete(quorum: &Quorum, name: &str, version: i16) -> i16 {
    let mut request = DeleteTopicsRequest::default();
    match version {
        ..6 => request.topic_names.push(text(name)),
        _ => request.topics.push(DeleteTopicState { name: Some(text(name)), ..Default::default() }),
    }
    quorum.finish(quorum.link.forward(&request, version, SECOND)).unwrap().0.responses[0].error_code
}

fn id(image: &Image, name: &str) -> TopicId {
    image.topic(name).unwrap().id
}

#[test]
fn the_feed_tells_what_changed_even_if_it_was_interrupted_or_the_controller_lost() {
    let quorum = Quorum::new(1, 3, &[]);
    let mut feed = MetadataFeed::new(quorum.link.clone());
    let (image, changes) = quorum.finish(feed.next()).unwrap();
    assert_eq!(
        (image.cluster_id(), changes.brokers.len()),
        (Some(quorum.finish(quorum.controller(0).cluster_id())), 1)
    );
    for _ in 0..100 {
        assert!(quorum.sim.block_on(SECOND / 4, feed.next()).is_err());
    }
    quorum.machine(quorum.active()).power_off();
    let offset = quorum.create("orders");
    let (image, changes) = quorum.finish(feed.next()).unwrap();
    assert_eq!((image.offset(), Vec::from_iter(changes.partitions)), (offset, vec![(id(&image, "orders"), 0)]));
}

#[test]
fn a_broker_that_fell_behind_catches_up_by_a_snapshot_of_several_parts() {
    let quorum = Quorum::new(1, 1, &[OFTEN_COMPACTED]);
    let mut feed = MetadataFeed::new(quorum.link.clone());
    quorum.create("kept");
    quorum.create("deleted");
    let (old, _) = quorum.finish(feed.next()).unwrap();
    delete(&quorum, "deleted", 6);
    for number in 0..4 {
        quorum.finish(create(&quorum.link, &format!("large-{number}"), 10_000, MINUTE)).unwrap();
    }
    quorum.sim.run_for(SECOND);
    let offset = quorum.create("last");

    let (new, changes) = quorum.finish(feed.next()).unwrap();
    assert_eq!((new.offset(), new.topics().count(), changes.partitions.len()), (offset, 6, 40_002));
    assert!(changes.topics.contains(&id(&old, "deleted")) && !changes.topics.contains(&id(&old, "kept")));
}

#[test]
fn the_feed_fails_without_a_quorum_and_goes_on_afterwards() {
    let mut quorum = Quorum::new(1, 3, &[]);
    let mut feed = MetadataFeed::new(quorum.link.clone());
    let (old, _) = quorum.finish(feed.next()).unwrap();
    (1..3).for_each(|node| quorum.machine(node).kill());
    assert!(matches!(quorum.finish(feed.next()), Err(LinkError::NoAnswer { .. })));
    quorum.start(1);
    assert!(quorum.finish(feed.next()).unwrap().0.offset() > old.offset());
}

#[test]
fn the_feed_follows_no_other_cluster() {
    let mut quorum = Quorum::planned(1, 1, &[]);
    quorum.start(0);
    let mut feed = MetadataFeed::new(quorum.link.clone());
    quorum.finish(feed.next()).unwrap();
    quorum.machine(0).wipe();
    quorum.start(0);
    let other = quorum.finish(quorum.controller(0).cluster_id());
    assert_eq!(quorum.finish(feed.next()).unwrap_err(), LinkError::OtherCluster(other));
}

#[test]
fn topics_are_created_and_deleted_at_every_version() {
    let quorum = Quorum::new(1, 1, &[]);
    let topic = CreatableTopic { name: text("orders"), num_partitions: 1, replication_factor: 1, ..Default::default() };
    let request = CreateTopicsRequest { topics: vec![topic], ..Default::default() };
    for (creating, deleting) in CreateTopicsRequest::VERSIONS.zip(DeleteTopicsRequest::VERSIONS) {
        let create = || quorum.finish(quorum.link.forward(&request, creating, SECOND)).unwrap().0.topics[0].error_code;
        let delete = || delete(&quorum, "orders", deleting);
        assert_eq!([create(), create(), delete(), delete()], [0, 36, 0, 3]);
    }
}
