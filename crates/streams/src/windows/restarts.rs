//! A task that loses its work now and then, and is rebuilt from its changelogs, writes just what an undisturbed one does.

use std::sync::Arc;
use std::time::Duration;

use klamm_client::{Bytes, ConsumedRecord, Offset, Timestamp, TopicId, TopicPartition};
use klamm_events::{Reporter, TaskId};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{JoinWindow, Sessions, Windows};
use crate::store::{Memory, Store};
use crate::task::{Plan, Policy, Task};
use crate::{TopologyBuilder, serdes};

/// Which topic, which key, and how far out of order.
type Input = (usize, u8, i64);

/// Every operator, in one sub-topology.
fn plan(is_caching: bool) -> Arc<Plan> {
    let (builder, ms) = (TopologyBuilder::new(), Duration::from_millis);
    let [a, b] = ["a", "b"].map(|topic| builder.stream(topic, serdes::bytes(), serdes::bytes()));
    let window = JoinWindow::within(ms(3)).after(ms(9)).grace(ms(4));
    let left = a.left_join("left", &b, window, |a, b| format!("{a:?} {b:?}"));
    let outer = a.outer_join("outer", &b, window, |a, b| format!("{a:?} {b:?}"));
    left.merge(&outer).with_value_serde(serdes::string()).to("pairs");
    let grouped = a.group_by_key();
    let hopping = grouped.windowed(Windows::hopping(ms(10), ms(4)).grace(ms(3))).count("hopping");
    hopping.suppress_until_closed("final").to_stream().to("finals");
    let sliding = grouped.windowed(Windows::sliding(ms(6)).grace(ms(3))).count("sliding");
    sliding.suppress_for("calm", ms(5)).to_stream().to("calm");
    grouped.sessions(Sessions::gap(ms(4)).grace(ms(3))).count("sessions").to_stream().to("sessions");
    let policy = Policy { is_caching, idle_ms: None, ..Policy::default() };
    Arc::new(Plan::new(builder.build().unwrap(), "test", policy, Reporter::default()))
}

fn restored(plan: &Arc<Plan>, written: &[ConsumedRecord], note: &str) -> Task {
    let stores = plan.topology.0.subtopologies[0].stores.iter().map(|&id| {
        let mut store = Store::new(&plan.graph().stores[id.0], 0, Box::<Memory>::default());
        let changelog = written.iter().filter(|record| record.partition.topic == *plan.changelog(id));
        changelog.for_each(|record| store.restore(record).unwrap());
        store.commit(TopicId::default(), Vec::new()).unwrap();
        (id, store)
    });
    let mut task = Task::new(plan.clone(), TaskId { subtopology: 0, partition: 0 }, stores.collect(), |_| 1);
    task.start([note], Timestamp(0)).unwrap();
    task
}

/// All that is written, changelogs too. Each batch ends with a commit, and may start with a crash.
fn run(plan: &Arc<Plan>, batches: &[(Vec<Input>, bool)], has_crashes: bool) -> Vec<ConsumedRecord> {
    let (mut written, mut note, mut count) = (Vec::new(), String::new(), 0_i64);
    let mut task = restored(plan, &written, &note);
    for (batch, is_after_crash) in batches {
        if has_crashes && *is_after_crash {
            task = restored(plan, &written, &note);
        }
        for &(topic, key, delay) in batch {
            count += 1;
            let input = &mut task.inputs[topic];
            let mut record = ConsumedRecord::new(input.partition.clone(), Offset(count), Timestamp(20 + count - delay));
            (record.key, record.value) = (Some(vec![key].into()), Some(count.to_string().into()));
            input.queue.push_back(record);
            assert!(task.step(Timestamp(0)).unwrap().is_none());
        }
        task.flush().unwrap();
        let outbox = std::mem::take(&mut task.state.outbox);
        written.extend(outbox.records.iter().map(|it| {
            let partition = TopicPartition::new(plan.name(it.topic).clone(), 0);
            let mut record = ConsumedRecord::new(partition, Offset(0), it.timestamp);
            [record.key, record.value] = [&it.key, &it.value].map(|it| outbox.slice(it).map(Bytes::copy_from_slice));
            record
        }));
        task.state.stores.iter_mut().flatten().for_each(|store| store.commit(TopicId::default(), Vec::new()).unwrap());
        note = task.note();
    }
    written
}

#[test]
fn record_that_is_read_again_does_not_start_an_expired_window_anew() {
    let plan = plan(false);
    let written = run(&plan, &[(vec![(0, 0, 0); 2], false), (vec![(0, 1, 0); 60], false)], false);
    let mut task = restored(&plan, &written, "");
    let mut first = ConsumedRecord::new(task.inputs[0].partition.clone(), Offset(1), Timestamp(21));
    (first.key, first.value) = (Some(vec![0].into()), Some("1".into()));
    task.inputs[0].queue.push_back(first);
    assert!(task.step(Timestamp(0)).unwrap().is_none());
    let topics: Vec<_> = task.state.outbox.records.iter().map(|it| plan.name(it.topic).as_str()).collect();
    assert_eq!(topics, ["test-left-unmatched-changelog", "test-outer-unmatched-changelog"]);
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn crashes_change_no_result(
        batches in prop::collection::vec((prop::collection::vec((0..2_usize, 0..6_u8, 0..20_i64), 1..6), any::<bool>()), 1..30),
        is_caching: bool,
    ) {
        let plan = plan(is_caching);
        prop_assert_eq!(run(&plan, &batches, true), run(&plan, &batches, false));
    }
}
