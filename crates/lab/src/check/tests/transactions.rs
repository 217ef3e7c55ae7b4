use super::*;

/// `app` has written one record to each of two partitions, in an open transaction.
fn open(settings: &str) -> Cluster {
    lab(&format!(
        "create topic orders replicas=1,2,3
         create topic bills replicas=1,2,3
         add producer app transactional.id=t {settings}
         begin transaction app
         send 1 records to orders from app
         send 1 records to bills from app"
    ))
}

fn ended(verb: &str) -> Cluster {
    let mut cluster = open("");
    play(&mut cluster, &format!("{verb} transaction app\n wait 1s"));
    cluster
}

fn doctor_endings(cluster: &Cluster, change: impl FnMut(&mut crate::audit::Ending)) {
    let endings = &mut cluster.ledger.lock().endings;
    endings.numbered(&(0..endings.len())).iter_mut().for_each(change);
}

fn is_ending(entry: &Entry) -> bool {
    matches!(entry.deed, Deed::Finishing { .. } | Deed::Finished(_))
}

#[test]
fn a_transaction_ends_as_its_application_was_told() {
    for verb in ["commit", "abort"] {
        let cluster = ended(verb);
        doctor_deeds(&cluster, |deed| {
            if let Deed::Finishing { is_commit } = deed {
                *is_commit = !*is_commit;
            }
        });
        assert_eq!(broken(&cluster), [Promise::AtomicTransactions], "{verb}");
    }
}

#[test]
fn an_unfinished_transaction_is_not_visible_even_where_it_was_not_acknowledged() {
    let cluster = ended("commit");
    doctor_history(&cluster, |entries| entries.retain(|entry| !matches!(entry.deed, Deed::Finished(_))));
    assert_eq!(broken(&cluster), [], "a commit without an answer may have happened");
    doctor_history(&cluster, |entries| entries.retain(|entry| !is_ending(entry)));
    assert_eq!(broken(&cluster), [Promise::AtomicTransactions]);
    doctor_history(&cluster, |entries| entries.retain(|entry| !matches!(entry.deed, Deed::Answered { .. })));
    assert_eq!(broken(&cluster), [Promise::AtomicTransactions]);
}

#[test]
fn a_transaction_is_all_or_nothing() {
    let mut cluster = ended("abort");
    play(&mut cluster, "begin transaction app\n send 1 records to bills from app\n commit transaction app\n wait 1s");
    // The two become one, whose commit has no answer.
    let mut begins = 0;
    doctor_history(&cluster, |entries| {
        entries.retain(|entry| {
            begins += u32::from(matches!(entry.deed, Deed::Began));
            !matches!((&entry.deed, begins), (Deed::Began, 2) | (Deed::Finished(_), _))
        });
    });
    assert_eq!(broken(&cluster), [Promise::AtomicTransactions]);
}

#[test]
fn only_a_stray_end_of_version_1_may_end_the_next_transaction() {
    let is_excused = |change: fn(&mut crate::audit::Ending)| {
        let mut cluster = open("transaction-version=1");
        play(&mut cluster, "commit transaction app\n wait 1s");
        // Klamm's client raises its epoch after an EndTxn without an answer, so the request is put back in time.
        doctor_history(&cluster, |entries| entries.retain(|entry| !is_ending(entry)));
        doctor_endings(&cluster, |ending| (ending.at, ending.reply) = (Duration::ZERO, None));
        doctor_endings(&cluster, change);
        broken(&cluster).is_empty()
    };
    assert!(is_excused(|_| ()));
    assert!(!is_excused(|ending| ending.version = 5));
    assert!(!is_excused(|ending| ending.is_commit = false));
    assert!(!is_excused(|ending| ending.reply = Some((Duration::ZERO, 0))));
}

#[test]
fn a_transaction_without_a_marker_hangs_once_its_coordinator_is_done() {
    let cluster = ended("commit");
    (1..=3).for_each(|broker| spoil_last_batch(&cluster, broker, "bills-0"));
    let hanging = cluster.violations().into_iter().find(|it| it.promise == Promise::NoHangingTransactions).unwrap();
    assert!(hanging.subject == "bills-0" && hanging.first_case.contains("CompleteCommit"), "{hanging}");
}

#[test]
fn a_transaction_hangs_long_after_its_timeout_only_on_a_sound_cluster() {
    // The brokers look for overdue transactions once an hour, and the checker is told otherwise.
    let interval = "transaction.abort.timed.out.transaction.cleanup.interval.ms";
    let topology = Topology { brokers: 1, controllers: 1, ..Topology::default() }.set(interval, 3_600_000);
    let mut cluster = Cluster::start(topology.set("transaction.state.log.num.partitions", 1), 1).unwrap();
    play(&mut cluster, "wait until settled\n create topic orders");
    play(&mut cluster, "add producer app transactional.id=t transaction.timeout.ms=1000\n begin transaction app");
    play(&mut cluster, "send 1 records to orders from app\n wait 70s");
    for node in cluster.nodes.values_mut() {
        std::sync::Arc::make_mut(&mut node.settings).transaction_abort_timed_out_transaction_cleanup_interval =
            Duration::from_secs(1);
    }
    assert_eq!(broken(&cluster), [Promise::NoHangingTransactions]);
    play(&mut cluster, "slow broker 1 1ms");
}

#[test]
fn a_producer_commits_nothing_after_another_has_taken_its_id() {
    let mut cluster = ended("commit");
    play(
        &mut cluster,
        "add producer heir transactional.id=t
         begin transaction heir
         send 1 records to orders from heir
         wait 1s",
    );
    let late = now(&cluster);
    doctor_history(&cluster, |entries| entries.iter_mut().filter(|it| is_ending(it)).for_each(|it| it.at = late));
    assert_eq!(broken(&cluster), [Promise::ZombiesFenced]);
}

fn processed(offsets: &str) -> Cluster {
    lab(&format!(
        "create topic orders
         create topic bills
         send 3 records to orders
         add processor app from=orders to=bills group.id=g transactional.id=t offsets={offsets} auto.offset.reset=earliest
         wait until processor app caught-up
         wait 1s"
    ))
}

#[test]
fn only_an_exactly_once_processor_owes_one_output_for_each_input() {
    for (offsets, faults) in [("inside", 3), ("outside", 0)] {
        let cluster = processed(offsets);
        doctor_deeds(&cluster, |deed| {
            if let Deed::Sent { source: Some((_, offset)), .. } = deed {
                offset.0 = 0;
            }
        });
        let found = Vec::from_iter(cluster.violations().iter().map(|it| (it.promise, it.cases)));
        // One input has three outputs, and two have none.
        assert_eq!(found, Vec::from_iter((faults > 0).then_some((Promise::ExactlyOnce, faults))));
    }
}

#[test]
fn a_record_that_takes_the_offset_of_a_lost_one_is_another_input() {
    // The processor is slow, and still works through what it has fetched when the election is long over.
    let cluster = lab("create topic orders replicas=1,2 min.insync.replicas=1 unclean.leader.election.enable=true
         create topic bills
         add processor app from=orders to=bills group.id=g transactional.id=t offsets=inside auto.offset.reset=earliest work=8s max.poll.records=1
         send 1 records to orders
         wait 12s
         kill broker 2
         wait until isr orders-0 is 1
         send 3 records to orders
         wait 10s
         kill broker 1
         start broker 2
         wait until leader orders-0 is 2
         send 3 records to orders
         wait 60s");
    doctor_deeds(&cluster, |deed| {
        if let Deed::Polled { records, .. } = deed {
            records.iter_mut().for_each(|(_, content)| *content = 0);
        }
    });
    assert!(broken(&cluster).contains(&Promise::ExactlyOnce), "had they been the same, one had two outputs");
}

#[test]
fn offsets_move_only_with_their_transaction() {
    let cluster = processed("inside");
    doctor_endings(&cluster, |ending| ending.is_commit = false);
    assert_eq!(broken(&cluster), [Promise::CommitsKept]);
}

#[test]
fn a_coordinators_loss_is_felt_until_the_id_has_an_unused_epoch() {
    let beginnings = [(1, 7, 4), (3, 7, 1), (4, 7, 5), (5, 7, 6), (6, 8, 0)];
    let beginnings = beginnings
        .map(|(at, id, epoch)| (Duration::from_secs(at), klamm_wire::ProducerId(id), klamm_wire::ProducerEpoch(epoch)));
    let transactor = crate::check::witness::Transactor { beginnings: beginnings.into(), ..Default::default() };
    let fresh_after = |loss| transactor.fresh_after(Duration::from_secs(loss)).map(|at| at.as_secs());
    assert_eq!([2, 5, 6].map(fresh_after), [Some(5), Some(6), None]);
}
