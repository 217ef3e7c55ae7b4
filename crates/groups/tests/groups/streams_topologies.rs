//! What the coordinator makes of a topology: its internal topics, its statuses, and the ones that it refuses.

use klamm_events::GroupState;
use klamm_wire::TopicId;

use crate::driver::*;
use crate::streams_driver::*;

/// Subtopology 0 repartitions `orders` into `moved`, and 1 joins that with `others`, keeping state in `log`.
fn joining(moved_partitions: i32, others: &[&str]) -> Vec<Subtopology> {
    let group = Copartition { sources: (0..others.len() as i16).collect(), repartition_sources: vec![0] };
    let joiner = Subtopology {
        repartition_sources: vec![internal("moved", moved_partitions)],
        changelogs: vec![internal("log", 0)],
        copartitions: vec![group],
        ..reading("1", others)
    };
    vec![joiner, Subtopology { repartition_sinks: vec!["moved".into()], ..reading("0", &["orders"]) }]
}

fn cluster(more: &[(&str, i32)]) -> Driver {
    let mut driver = Driver::new();
    for (id, (name, partitions)) in (1..).zip([("orders", 2), ("six", 6), ("three", 3)].iter().chain(more)) {
        driver.create(name, TopicId(id), *partitions);
    }
    driver
}

#[test]
fn internal_topics_take_their_sizes_from_writers_wishes_and_joins() {
    for (subtopologies, size) in [(joining(0, &[]), 2), (joining(5, &[]), 5), (joining(0, &["six"]), 6)] {
        let mut thread = Thread::running("a", subtopologies);
        thread.expect(&mut cluster(&[]), "2: ");
        assert_eq!(thread.statuses(), [StatusCode::MissingInternalTopics]);
        assert_eq!(thread.told.missing_topics, [internal("log", size), internal("moved", size)]);
    }
}

#[test]
fn a_status_names_what_stands_in_the_way() {
    use StatusCode::*;
    let uneven = |topics| format!("Following topics do not have the same number of partitions: [{topics}]");
    let cases = [
        (joining(0, &["x", "y"]), MissingSourceTopics, "Source topics x, y are missing.".to_owned()),
        (joining(0, &["six", "three"]), IncorrectlyPartitionedTopics, uneven("six=6, three=3")),
        (joining(4, &["six"]), IncorrectlyPartitionedTopics, uneven("moved=4, six=6")),
        (
            joining(0, &["six"]),
            IncorrectlyPartitionedTopics,
            "Internal topic log has 3 partitions, and needs 6.".into(),
        ),
        (joining(0, &["three"]), MissingInternalTopics, "Internal topics are missing: moved".into()),
        (
            joining(i32::MAX, &[]),
            IncorrectlyPartitionedTopics,
            "The topics make 2147483649 tasks, and a group may have 100000.".into(),
        ),
    ];
    for (subtopologies, code, detail) in cases {
        let (mut driver, mut thread) = (cluster(&[("log", 3)]), Thread::running("a", subtopologies));
        thread.expect(&mut driver, "2: ");
        assert_eq!(driver.story()[1], format!("group g gets no tasks for now: {detail}"));
        assert_eq!((thread.told.statuses, driver.state().0), (vec![Status { code, detail }], GroupState::NotReady));
    }
}

#[test]
fn tasks_come_with_the_topics_and_go_when_those_no_longer_fit() {
    let (mut driver, mut thread) = (cluster(&[]), Thread::running("a", joining(0, &["three"])));
    thread.expect(&mut driver, "2: ");
    driver.create("log", TopicId(8), 3);
    driver.create("moved", TopicId(9), 3);
    thread.expect(&mut driver, "3: 0_0 0_1 1_0 1_1 1_2");
    assert_eq!((thread.statuses(), &thread.told.missing_topics), (vec![], &vec![]));
    assert_eq!(driver.successor().streams().topology.subtopologies[1].changelogs, [internal("log", 3)]);

    driver.create("three", TopicId(3), 4);
    thread.expect(&mut driver, "3: ");
    assert_eq!(thread.statuses(), [StatusCode::IncorrectlyPartitionedTopics]);
}

#[test]
fn a_group_keeps_its_first_topology_until_it_is_deleted() {
    let mut driver = cluster(&[]);
    let with = |name, epoch, topic| {
        let mut thread = Thread::new(name);
        thread.request.topology = Some(Topology { epoch, subtopologies: vec![reading("0", &[topic])] });
        thread
    };
    let (mut first, mut stale) = (with("a", 1, "orders"), with("b", 0, "six"));
    first.expect(&mut driver, "2: 0_0 0_1");
    stale.beat(&mut driver).unwrap();
    assert_eq!(stale.statuses(), [StatusCode::StaleTopology]);
    for mut other in [with("c", 1, "three"), with("c", 2, "orders")] {
        assert_eq!(other.beat(&mut driver), Err(ErrorCode::InvalidRequest));
    }
    [first, stale].iter_mut().for_each(|thread| drop(thread.leave(&mut driver).unwrap()));
    driver.call(Delete { group: "g".into() }).unwrap();
    with("c", 0, "three").expect(&mut driver.successor(), "2: 0_0 0_1 0_2");
}

#[test]
fn a_topology_that_cannot_work_is_refused_and_leaves_no_group() {
    let orders = || reading("0", &["orders"]);
    let looping = Subtopology {
        repartition_sources: vec![internal("loop", 0)],
        repartition_sinks: vec!["loop".into()],
        ..reading("0", &[])
    };
    let outside = Copartition { sources: vec![-1], repartition_sources: vec![] };
    let cases = [
        (vec![orders(), orders()], "Two subtopologies have the id 0"),
        (vec![reading("0", &[])], "reads no topic"),
        (vec![reading("0", &["a b"])], "no valid name"),
        (vec![reading("0", &["__consumer_offsets"])], "the cluster's own"),
        (vec![Subtopology { changelogs: vec![internal("log", 2)], ..orders() }], "a partition count"),
        (vec![Subtopology { copartitions: vec![outside], ..orders() }], "does not list"),
        (vec![Subtopology { repartition_sources: vec![internal("r", 0)], ..orders() }], "No records can reach"),
        (vec![looping], "No records can reach"),
        (vec![orders(); MAX_SUBTOPOLOGIES + 1], "at most 500"),
        (vec![reading("0", &["orders"; MAX_TOPOLOGY_TOPICS + 1])], "at most 10000"),
    ];
    let mut driver = cluster(&[]);
    for (subtopologies, phrase) in cases {
        let refused = driver.call(Thread::running("a", subtopologies).heartbeat()).unwrap().unwrap_err();
        assert!(refused.code == ErrorCode::StreamsInvalidTopology && refused.reason.contains(phrase), "{refused:?}");
    }
    assert!(driver.log.is_empty() && driver.view().is_none());
}
