//! Under random faults, the audit names exactly the records that an application itself finds missing, doubled or late.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use klamm_client::Record;
use klamm_lab::internal::Fate;
use parking_lot::Mutex;

use crate::audit::staging::*;
use crate::harness::*;

const SEEDS: u64 = 6;
const FAULTS: [&str; 6] = [
    "isolate leader orders-0",
    "power-off leader orders-0",
    "wipe leader orders-0",
    "drop next produce reply",
    "fail next produce request with NOT_LEADER_OR_FOLLOWER",
    "disconnect client shop",
];

#[test]
fn the_audit_agrees_with_the_applications_own_books() {
    let mut totals = [0; 3];
    for seed in 0..SEEDS {
        let mut lab = Lab::seeded(Topology { controllers: 1, fast_failover: true, ..Topology::default() }, seed);
        lab.act("create topic orders");
        let settings = [ACKS_1, &[("request.timeout.ms", "1000"), ("batch.size", "1")]].concat();
        let (host, app, books) = (lab.host("shop"), lab.producer("shop", &settings), Arc::new(Mutex::new(Vec::new())));
        let (sender, acknowledged) = (app.clone(), Arc::clone(&books));
        let writer = lab.host("shop").spawn(async move {
            for number in 0u64.. {
                let delivery = sender.send(Record::new("orders").value(&number.to_string())).await.unwrap();
                let books = Arc::clone(&acknowledged);
                host.spawn(async move { delivery.await.map(|_| books.lock().push(number)) }).detach();
                host.sleep(Duration::from_micros(host.random_below(2) * 100_000)).await;
            }
        });
        for _ in 0..6 {
            let fault = FAULTS[lab.host("dice").random_below(FAULTS.len() as u64) as usize];
            lab.play(&format!("wait 500ms \n {fault} \n wait 2500ms \n reset \n wait until settled"));
        }
        drop(writer);
        lab.run(app.flush());
        lab.act("wait 1s");

        let log: Vec<u64> = lab.values("orders-0").iter().map(|value| value.parse().unwrap()).collect();
        let (mut copies, mut highest, mut late) = (BTreeMap::new(), 0, BTreeSet::new());
        for &number in &log {
            late.extend((number < highest && !copies.contains_key(&number)).then_some(number));
            *copies.entry(number).or_insert(0) += 1;
            highest = number.max(highest);
        }
        let missing: BTreeSet<u64> = books.lock().iter().copied().filter(|it| !copies.contains_key(it)).collect();
        let doubled: BTreeSet<u64> = copies.into_iter().filter(|(_, count)| *count > 1).map(|(it, _)| it).collect();
        let audit = lab.audit();
        let named = |fate| found(&audit, fate).iter().map(|it| it.value.as_ref().unwrap().parse().unwrap()).collect();
        let [lost, duplicated, reordered]: [BTreeSet<u64>; 3] =
            [Fate::Lost, Fate::Duplicated, Fate::Reordered].map(named);
        assert_eq!((&lost, &duplicated, &reordered), (&missing, &doubled, &late), "seed {seed}: {audit}");
        assert!(found(&audit, Fate::Lost).iter().all(|it| it.story.contains(" elected at ")), "seed {seed}: {audit}");
        totals = [totals[0] + lost.len(), totals[1] + duplicated.len(), totals[2] + reordered.len()];
    }
    assert!(!totals.contains(&0), "the faults did too little: {totals:?}");
}
