use klamm_wire::{NodeId, Offset};

use super::*;
use crate::audit::Fates;
use crate::{Cluster, Topology};

fn lab(script: &str) -> Cluster {
    let topology = Topology { controllers: 1, fast_failover: true, ..Topology::default() };
    let mut cluster = Cluster::start(topology.set("transaction.state.log.num.partitions", 1), 1).unwrap();
    play(&mut cluster, &format!("wait until settled\n{script}"));
    cluster
}

fn play(cluster: &mut Cluster, script: &str) {
    for line in script.lines().map(str::trim).filter(|line| !line.is_empty()) {
        cluster.perform(&line.parse().unwrap()).unwrap_or_else(|error| panic!("{line}: {error}"));
    }
    assert_eq!(cluster.violations(), []);
}

fn now(cluster: &Cluster) -> Duration {
    cluster.sim().now().since_origin()
}

/// What is broken if the audit finds these fates in `orders-0`.
fn broken_by(cluster: &Cluster, fates: Fates) -> Vec<Promise> {
    let survey = cluster.survey();
    let (budget, mut examined) = (cluster.budget_now(&survey), cluster.examine(&survey, |topic| topic == "orders"));
    examined[0].fates = fates;
    let (ledger, mut found) = (cluster.ledger.lock(), Violations::default());
    check(&Evidence::gather(cluster, &survey, &budget, &examined, &ledger), &mut found);
    found.promises()
}

fn transaction(producer: &str, topic: &str, verb: &str) -> String {
    format!(
        "begin transaction {producer}
         send 1 records to {topic} from {producer}
         {verb} transaction {producer}
         wait 1s
        "
    )
}

fn last_ending(cluster: &Cluster) -> Ending {
    cluster.ledger.lock().endings.last().unwrap().clone()
}

fn doctor_endings(cluster: &Cluster, change: impl FnOnce(&mut [Ending])) {
    change(&mut cluster.ledger.lock().endings);
}

#[test]
fn a_coordinators_loss_excuses_only_the_sendings_of_its_own_ids_and_only_for_a_time() {
    let mut cluster = lab("create topic bills\n add producer old transactional.id=old");
    play(&mut cluster, &transaction("old", "bills", "commit"));
    let old = last_ending(&cluster);
    play(&mut cluster, "wipe all brokers\n reset\n wait until settled\n wait 1s");
    play(&mut cluster, "create topic orders cleanup.policy=compact\n add producer new transactional.id=new");
    let before_its_first = now(&cluster);
    play(&mut cluster, &transaction("new", "bills", "commit"));
    let new = last_ending(&cluster);

    let broken = |ending: Option<&Ending>, sent_at| {
        let (offset, transaction) = (Offset(0), ending.map(|it| (it.producer, it.epoch)));
        let lost =
            Receipt { offset, sent_at, at: sent_at, broker: NodeId(1), acks: -1, transaction, is_simulated: true };
        let stray = Stray { offset, other: offset, is_idempotent: true, transaction, sent_at };
        let fates = Fates { lost: vec![lost], duplicated: vec![stray], reordered: vec![stray], ..Fates::default() };
        broken_by(&cluster, fates)
    };
    let all = [Promise::NoLoss, Promise::NoDuplicates, Promise::InOrder];
    assert_eq!(broken(Some(&old), now(&cluster)), []);
    assert_eq!(broken(None, now(&cluster)), all);
    assert_eq!(broken(Some(&new), before_its_first), []);
    assert_eq!(broken(Some(&new), now(&cluster)), all);
}

/// Two aborted transactions of version 1, of which the wire says that the second was committed.
fn undone() -> Cluster {
    let mut cluster = lab("create topic orders\n add producer app transactional.id=t transaction-version=1");
    play(&mut cluster, &transaction("app", "orders", "abort").repeat(2));
    doctor_endings(&cluster, |endings| endings.last_mut().unwrap().is_commit = true);
    cluster
}

/// As if the record of the second transaction came from outside.
fn broken_for_an_outsider(cluster: &Cluster) -> Vec<Promise> {
    let mut fates = cluster.examine(&cluster.survey(), |topic| topic == "orders").remove(0).fates;
    fates.undone = vec![Receipt { is_simulated: false, ..*fates.undone.last().unwrap() }];
    broken_by(cluster, fates)
}

#[test]
fn a_commit_that_was_confirmed_on_the_wire_is_not_aborted_in_the_log() {
    let cluster = undone();
    assert_eq!(broken_for_an_outsider(&cluster), [Promise::AtomicTransactions]);
    assert_eq!(cluster.violations(), [], "a simulated application is judged by its own account");
}

#[test]
fn a_late_end_or_a_loss_excuses_an_undone_commit() {
    let cluster = undone();
    doctor_endings(&cluster, |endings| endings[0].reply = None);
    assert_eq!(broken_for_an_outsider(&cluster), []);
    doctor_endings(&cluster, |endings| endings[0].version = 5);
    assert_eq!(broken_for_an_outsider(&cluster), [Promise::AtomicTransactions]);

    let mut cluster = undone();
    (1..=3).for_each(|broker| cluster.count_lost_data(NodeId(broker)));
    assert_eq!(broken_for_an_outsider(&cluster), []);
}

#[test]
fn the_one_late_end_is_found_among_many_transactions() {
    let cluster = undone();
    let (model, start) = (last_ending(&cluster), now(&cluster));
    let moment = |round: u64, step: u64| start + Duration::from_millis(10 * round + step);
    let survey = cluster.survey();
    let budget = cluster.budget_now(&survey);
    let mut ledger = cluster.ledger.lock();
    for round in 0..40_000 {
        // One request has no answer, and a much later transaction is ended without being asked for.
        if round != 30_000 {
            let reply = (round != 100).then_some((moment(round, 3), 0));
            ledger.endings.push(Ending { at: moment(round, 1), reply, ..model.clone() });
        }
        ledger.witness.transactors.get_mut("t").unwrap().decisions.push((moment(round, 2), true));
    }
    let evidence = Evidence::gather(&cluster, &survey, &budget, &[], &ledger);
    let late = (0..40_000).filter(|round| evidence.was_ended_late("t", moment(*round, 0), moment(*round, 3)));
    assert_eq!(Vec::from_iter(late), [30_000]);
}
