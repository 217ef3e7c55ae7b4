use std::time::Duration;

use klamm_client::Rebalance;
use klamm_events::{ClientEvent, Event};

use crate::harness::*;

const PROTOCOLS: [&str; 3] =
    ["group.protocol=classic", "partition.assignment.strategy=cooperative-sticky", "group.protocol=consumer"];

fn pair(manner: &str) -> Lab {
    let mut lab = Lab::new();
    lab.play(&format!(
        "create topic t partitions=6
         add consumer a topic=t group.id=g auto.offset.reset=earliest commit=after {manner}
         add consumer b topic=t group.id=g auto.offset.reset=earliest commit=after {manner}
         wait until group g members 2
         wait until group g is stable
         expect consumer a holds 3
         expect consumer b holds 3"
    ));
    lab
}

#[test]
fn members_come_and_go_and_every_record_is_read_once() {
    for manner in PROTOCOLS {
        let mut lab = pair(manner);
        lab.play(
            "add producer p topic=t rate=10
             pause consumer a
             wait until consumer b holds 6
             resume consumer a
             wait until group g is stable
             expect consumer a holds 3
             remove consumer b
             wait until consumer a holds 6 timeout 10s
             stop producer p
             wait until consumer a caught-up
             stop consumer a
             expect group g is empty",
        );
        let audit = lab.audit();
        assert_eq!((audit.delivered, audit.skipped), (audit.acknowledged, 0), "{manner}");
        lab.assert_promises_kept();
    }
}

#[test]
fn a_forced_rebalance_moves_the_generation_on() {
    for manner in PROTOCOLS {
        let mut lab = pair(manner);
        let generation = (1..).find(|n| lab.holds(&format!("group g generation {n}").parse().unwrap())).unwrap();
        lab.play(&format!(
            "rebalance group g
             wait until group g generation at least {} timeout 10s
             wait until group g is stable
             expect group g members 2",
            generation + 1
        ));
    }
}

#[test]
fn an_expired_member_loses_its_partitions_and_returns() {
    for manner in PROTOCOLS {
        let mut lab = pair(manner);
        lab.play(
            "expire consumer a\nexpect group g members 1\nwait until group g is stable\nexpect consumer a holds 3",
        );
        let is_loss =
            |event: &Event| matches!(event, Event::Client(ClientEvent::PartitionsLost { client, .. }) if client == "a");
        assert!(lab.events().iter().any(is_loss), "{manner}");
        lab.play("kill consumer a\nexpire consumer a\nwait until consumer b holds 6 timeout 10s");
    }
}

#[test]
fn a_group_of_other_clients_can_be_rebalanced_and_expired() {
    let mut lab = Lab::new();
    lab.act("create topic t partitions=2");
    let mut consumer = lab.consumer("app", &[("group.id", "theirs")]);
    consumer.subscribe(["t"]).unwrap();
    let (tell, mut told) = tokio::sync::mpsc::unbounded_channel();
    let _task = lab.host("app").spawn(async move {
        while let Ok(polled) = consumer.poll(Duration::from_secs(60)).await {
            polled.rebalance.into_iter().for_each(|rebalance| drop(tell.send(rebalance)));
        }
    });
    let mut heard = || std::iter::from_fn(|| told.try_recv().ok()).collect::<Vec<_>>();
    lab.play("wait 10s\nexpect group theirs is stable");
    assert!(matches!(heard()[..], [Rebalance::Assigned(_)]));
    lab.play("rebalance group theirs\nwait 10s\nexpect group theirs members 1");
    assert!(matches!(heard()[..], [Rebalance::Revoking(_), .., Rebalance::Assigned(_)]));
    lab.play("expire member app of group theirs\nwait 10s");
    assert!(matches!(heard()[..], [Rebalance::Lost(_), Rebalance::Assigned(_)]));
    assert!(lab.attempt("expire member ap of group theirs").unwrap_err().to_string().contains("did you mean \"app\"?"));
}

#[test]
fn a_static_member_yields_to_its_successor() {
    let mut lab = Lab::new();
    lab.play(
        "create topic t
         add consumer old topic=t group.id=g group.instance.id=i
         wait until consumer old holds 1
         add consumer new topic=t group.id=g group.instance.id=i
         wait until consumer old is fenced
         wait 30s
         expect consumer new holds 1
         expect group g generation 1",
    );
}
