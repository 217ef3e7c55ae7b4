//! The audit and the checker on logs that lose records on purpose.

use std::time::Duration;

use klamm_client::Record;
use klamm_events::LogEvent;
use klamm_wire::Offset;

use super::*;

const SEEDS: u64 = 4;

#[test]
fn deleted_records_are_not_lost() {
    let mut lab = Lab::new();
    lab.play("create topic orders \n send 10 records to orders");
    lab.add_consumer("reader", "orders", &[]);
    lab.act("wait until consumer reader caught-up");
    assert_eq!(lab.run(lab.admin().delete_records([(orders(), Offset(6))])).unwrap()[&orders()], Offset(6));
    lab.play("expect acknowledged is 10 \n expect lost is 0");
    lab.assert_promises_kept();
}

#[test]
fn promises_hold_while_replicas_compact_fail_and_come_back() {
    for seed in 0..SEEDS {
        let mut lab = Lab::seeded(eager_topology().set("offsets.topic.num.partitions", 1), seed);
        lab.act("create topic orders min.insync.replicas=2 cleanup.policy=compact min.cleanable.dirty.ratio=0.2");
        lab.add_consumer("reader", "orders", &[]);
        let (host, producer) = (lab.host("shop"), lab.producer("shop", &[]));
        let _writer = lab.host("shop").spawn(async move {
            for number in 0u64.. {
                let (key, value) = (host.random_below(40).to_string(), number.to_string());
                let record = Record::new("orders").key(&key);
                let _ = producer.send(if host.random_below(3) == 0 { record } else { record.value(&value) }).await;
                host.sleep(Duration::from_millis(100)).await;
            }
        });
        for _ in 0..6 {
            let draw = |bound| lab.host("dice").random_below(bound);
            let (fault, broker) = (["kill", "stop", "power-off", "wipe", "isolate"][draw(5) as usize], 1 + draw(3));
            lab.play(&format!(
                "{fault} broker {broker} \n wait {}s \n reset \n wait until settled \n wait 2s",
                1 + draw(12)
            ));
            lab.assert_promises_kept();
        }
        let removes_records =
            |event: &Event| matches!(event, Event::Log(LogEvent::Compacted { records_removed: 1.., .. }));
        assert!(
            lab.events().iter().any(removes_records)
                && lab.values("orders-0").len() < lab.audit().acknowledged as usize / 2
        );
    }
}
