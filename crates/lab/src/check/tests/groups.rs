use klamm_events::{ClientEvent, Departure, GroupEvent};

use super::*;

/// `one` has committed offset 2, and then offset 4.
fn committed(protocol: &str) -> Cluster {
    lab(&format!(
        "create topic orders
         add consumer one topic=orders group.id=g group.protocol={protocol} auto.offset.reset=earliest commit=after
         send 2 records to orders
         wait until committed g orders-0 is 2
         wait 1s
         send 2 records to orders
         wait until committed g orders-0 is 4
         wait 1s"
    ))
}

/// Repeats the latest commit as if it had been sent and acknowledged just now.
fn forge_commit(cluster: &Cluster, change: impl FnOnce(&mut crate::audit::Commit)) {
    cluster.sim().run_for(Duration::from_millis(1));
    let mut ledger = cluster.ledger.lock();
    let mut commit = ledger.commits.iter().last().unwrap().clone();
    (commit.at, commit.reply) = (now(cluster), Some((now(cluster), 0)));
    change(&mut commit);
    ledger.commits.push(commit);
    drop(ledger);
    cluster.sim().run_for(Duration::from_millis(1));
}

fn coordinator(cluster: &Cluster) -> Option<i32> {
    Some(cluster.resolve(&crate::Target::Coordinator("g".into())).unwrap().0)
}

#[test]
fn an_acknowledged_commit_is_kept_and_an_unanswered_one_need_not_be() {
    let mut cluster = committed("classic");
    play(&mut cluster, "stop coordinator g\n wait 2s\n restart consumer one\n wait 2s");
    forge_commit(&cluster, |commit| (commit.offset.0, commit.reply) = (5, None));
    assert_eq!(broken(&cluster), []);
    forge_commit(&cluster, |commit| commit.generation = -1);
    assert_eq!(broken(&cluster), [Promise::CommitsKept]);
}

#[test]
fn a_member_is_not_told_an_offset_that_was_replaced() {
    let mut cluster = committed("classic");
    play(&mut cluster, "restart consumer one\n wait 2s");
    let count = cluster.ledger.lock().lookups.len();
    cluster.ledger.lock().lookups.numbered(&(count - 1..count))[0].offset = Some(klamm_wire::Offset(2));
    assert_eq!(broken(&cluster), [Promise::CommitsKept]);
}

#[test]
fn only_a_coordinator_that_was_replaced_unawares_may_miss_its_successors_commits() {
    let mut cluster = committed("classic");
    let deposed = coordinator(&cluster).unwrap();
    play(
        &mut cluster,
        &format!("kill consumer one\n isolate broker {deposed}\n wait until broker {deposed} is fenced"),
    );
    play(&mut cluster, &format!("wait 1s\n start consumer one\n cut client one broker {deposed}"));
    play(&mut cluster, &format!("cut client producer broker {deposed}"));
    play(&mut cluster, "send 2 records to orders\n wait until committed g orders-0 is 6\n wait 1s");
    let told = |broker, offset| {
        let mut ledger = cluster.ledger.lock();
        let count = ledger.lookups.len();
        let lookup = &mut ledger.lookups.numbered(&(count - 1..count))[0];
        (lookup.broker.0, lookup.offset) = (broker, Some(klamm_wire::Offset(offset)));
        (lookup.at, lookup.answered_at) = (now(&cluster), now(&cluster));
        drop(ledger);
        broken(&cluster)
    };
    assert_eq!(told(deposed, 4), []);
    assert_eq!(told(deposed, 2), [Promise::CommitsKept], "it is held to the commits that it took");
    assert_eq!(told(coordinator(&cluster).unwrap(), 4), [Promise::CommitsKept]);
}

#[test]
fn the_offsets_topic_has_a_budget_too() {
    let mut cluster = committed("classic");
    play(&mut cluster, "kill consumer one\n wipe all brokers");
    assert!(cluster.has_exceeded_fault_budget());
    cluster.perform(&"start all brokers".parse().unwrap()).unwrap();
    play(&mut cluster, "wait until settled\n wait 1s");
    forge_commit(&cluster, |commit| commit.generation = -1);
    assert_eq!(broken(&cluster), [Promise::CommitsKept], "only what was committed before the loss is excused");
}

#[test]
fn a_commit_from_an_old_generation_is_refused() {
    let cluster = committed("classic");
    forge_commit(&cluster, |_| ());
    assert_eq!(broken(&cluster), []);
    forge_commit(&cluster, |commit| commit.generation -= 1);
    assert_eq!(broken(&cluster), [Promise::StaleCommitsRefused]);
}

#[test]
fn a_commit_from_a_removed_member_is_refused() {
    let cluster = committed("consumer");
    let member = cluster.ledger.lock().commits.iter().last().unwrap().member.clone();
    let removal = GroupEvent::MemberRemoved { group: "g".into(), member, reason: Departure::DidNotRevoke };
    forge_event(&cluster, coordinator(&cluster), removal);
    assert_eq!(broken(&cluster), []);
    forge_commit(&cluster, |_| ());
    assert_eq!(broken(&cluster), [Promise::StaleCommitsRefused]);
}

#[test]
fn a_partition_has_a_second_owner_only_once_the_first_is_out_of_the_group() {
    let mut cluster = committed("classic");
    play(
        &mut cluster,
        "add consumer two topic=orders group.id=g auto.offset.reset=earliest
         wait until group g members 2
         wait until group g is stable
         pause consumer one
         wait until consumer two holds 1 timeout 2m
         resume consumer one
         wait until group g members 2
         wait until group g is stable
         wait 1s",
    );
    for client in ["one", "two"] {
        let (client, partitions) = (client.to_owned(), vec![partition("orders-0")]);
        forge_event(
            &cluster,
            None,
            ClientEvent::PartitionsAssigned { client, group: "g".into(), generation: 9, partitions },
        );
    }
    assert_eq!(broken(&cluster), [Promise::OneOwner]);
}

#[test]
fn a_static_member_that_has_left_for_a_while_owns_nothing() {
    // `one` is too busy to give up a partition, and then leaves because it has not polled.
    lab("create topic orders partitions=2
         add consumer one topic=orders group.id=g group.protocol=consumer group.instance.id=one auto.offset.reset=earliest work=60s max.poll.interval.ms=15000
         wait until consumer one holds 2
         send 1 records to orders
         add consumer two topic=orders group.id=g group.protocol=consumer
         wait until consumer two holds 1 timeout 30s");
}

#[test]
fn a_static_member_that_misses_a_generation_owns_nothing_from_before_it() {
    let keys = "topic=orders group.id=g max.poll.interval.ms=5000 \
                partition.assignment.strategy=org.apache.kafka.clients.consumer.CooperativeStickyAssignor";
    let cluster = lab(&format!(
        "create topic orders partitions=2
         add consumer one {keys} group.instance.id=one
         wait until consumer one holds 2
         pause consumer one
         add consumer two {keys}
         wait until consumer two holds 1 timeout 20s"
    ));
    let give = |generation| {
        let (client, partitions) = ("one".to_owned(), vec![partition("orders-0"), partition("orders-1")]);
        let event = ClientEvent::PartitionsAssigned { client, group: "g".into(), generation, partitions };
        forge_event(&cluster, None, event);
        broken(&cluster)
    };
    assert_eq!(give(1), []);
    assert_eq!(give(2), [Promise::OneOwner]);
}
