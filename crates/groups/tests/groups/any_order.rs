//! Four clients that do anything at any time, on a log that sometimes refuses.

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::driver::*;

const CLIENTS: [&str; 4] = ["a", "b", "c", "d"];

/// What the clients have been told.
#[derive(Default)]
struct Clients {
    identities: BTreeMap<String, Identity>,
    generations: BTreeMap<String, i32>,
}

impl Clients {
    fn read_replies(&mut self, driver: &mut Driver) {
        for (reply, rests_on) in std::mem::take(&mut driver.replies).into_values() {
            assert!(rests_on <= driver.log_end());
            let (member, generation) = match reply {
                Ok(Reply::Join(JoinOutcome::IdRequired(member))) => (member, -1),
                Ok(Reply::Join(JoinOutcome::Joined(joined))) => (joined.member, joined.generation),
                Ok(Reply::SyncAssignment(synced)) => {
                    let stored = driver.successor().call(Describe { group: "g".into() }).unwrap().unwrap();
                    let is_stored = stored.members.iter().any(|member| member.assignment == synced.assignment);
                    assert!(is_stored, "a member was told of an assignment that is not in the log");
                    continue;
                }
                _ => continue,
            };
            let name = member[..1].to_owned();
            self.identities.insert(name.clone(), Identity { member, instance: instance_of(&name) });
            self.generations.insert(name, generation);
        }
    }
}

fn instance_of(name: &str) -> Option<InstanceId> {
    (name >= "c").then(|| name.into())
}

fn play(steps: Vec<(u8, usize, u8)>) {
    let mut driver = Driver::loaded(Settings { group_max_size: 3, ..settings() }, Vec::new());
    let mut clients = Clients::default();
    let mut acknowledged = Vec::new();
    for (number, (action, client, choice)) in steps.into_iter().enumerate() {
        let (name, group) = (CLIENTS[client], GroupId::from("g"));
        let fresh = Identity { member: "".into(), instance: instance_of(name) };
        let identity = clients.identities.get(name).cloned().unwrap_or(fresh.clone());
        let generation = clients.generations.get(name).copied().unwrap_or(-1);
        let offers: &[&str] =
            [&["range"][..], &["range", "sticky"], &["sticky", "range"], &["sticky"]][choice as usize % 4];
        let joining = Join { protocols: protocols(offers), accepts_id_first: name == "a", ..join(name) };
        match action {
            0..=1 => _ = driver.send(Join { identity: fresh, ..joining }),
            2..=5 => _ = driver.send(Join { identity, ..joining }),
            6..=9 => {
                let share = |each: &Identity| (each.member.clone(), format!("{number}{}", each.member).into());
                let assignments = clients.identities.values().map(share).collect();
                driver.send(SyncAssignment {
                    group,
                    identity,
                    generation,
                    protocol_type: None,
                    protocol: None,
                    assignments,
                });
            }
            10 => _ = driver.send(Heartbeat { group, identity, generation }),
            11 => _ = driver.send(Leave { group, members: vec![(identity, None)] }),
            12..=13 => {
                if driver.call(Commit { identity, generation, ..commit(number as i64) }).is_ok() {
                    acknowledged = vec![format!("orders-0 at {number}")];
                }
            }
            14 => driver.refusing_writes = choice % 3 == 0,
            15 if choice % 4 == 0 => driver = driver.successor(),
            _ => driver.wait(seconds([1, 3, 3, 6, 11, 61][choice as usize % 6])),
        }
        clients.read_replies(&mut driver);
        assert_eq!(driver.offsets(), acknowledged);
    }

    driver.refusing_writes = false;
    driver.wait(seconds(3600));
    assert!(driver.unanswered.is_empty(), "a request was never answered");
    assert!(driver.view().is_none_or(|view| view.members.is_empty()));
    assert_eq!(driver.successor().view(), driver.view());
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn every_request_is_answered_once_and_the_log_agrees_with_the_replies(
        steps in prop::collection::vec((0..19_u8, 0..CLIENTS.len(), any::<u8>()), 1..120)
    ) {
        play(steps);
    }
}
