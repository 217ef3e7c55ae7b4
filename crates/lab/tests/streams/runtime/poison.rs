//! Handlers and dead letters.

use klamm_streams::{ErrorKind, Topology, TopologyBuilder, serdes};

use super::rig::{EXACTLY_ONCE, once};

const DEAD: (&str, &str) = ("errors.dead.letter.queue.topic.name", "dead");

/// Writes as many letters as each number says.
fn spelling() -> Topology {
    let builder = TopologyBuilder::new();
    let numbers = builder.stream("in", serdes::string(), serdes::string()).try_map_values(|text| text.parse::<usize>());
    numbers.map_values(|count| "x".repeat(count)).with_value_serde(serdes::string()).to("out");
    builder.build().unwrap()
}

#[test]
fn each_kind_of_poison_goes_to_the_dead_letter_topic_and_processing_goes_on() {
    once(1, |rig| {
        rig.act("create topic dead partitions=1");
        let java = "org.apache.kafka.streams.errors.LogAndContinueExceptionHandler";
        let handlers = [
            ("deserialization.exception.handler", java),
            ("processing.exception.handler", "continue"),
            ("production.exception.handler", "continue"),
        ];
        rig.start(
            "a",
            &spelling(),
            &[&handlers[..], &[DEAD, EXACTLY_ONCE, ("producer.max.request.size", "2000")]].concat(),
        );
        let values: [&[u8]; 6] = [b"1", b"\xff", b"many", b"2000", &[b'?'; 3000], b"1900"];
        rig.send("in", values.map(|value| ("k", value)));
        rig.act("wait until committed app in-0 is 6");
        rig.act("wait 1s");
        assert_eq!(Vec::from_iter(rig.read("out").iter().map(|it| it.value.as_ref().unwrap().len())), [1, 1900]);
        let letters = rig.read("dead");
        let header = |name| Vec::from_iter(letters.iter().map(|it| str::from_utf8(it.header(name).unwrap()).unwrap()));
        assert_eq!(header("__streams.errors.exception"), ["Deserialization", "Processing", "Production", "Processing"]);
        assert_eq!(header("__streams.errors.offset"), ["1", "2", "3", "4"]);
        let kept = Vec::from_iter(letters.iter().map(|it| it.value.as_deref()));
        assert_eq!(kept, [Some(values[1]), Some(values[2]), Some(values[3]), None]);
    });
}

#[test]
fn a_handler_that_fails_leaves_a_dead_letter_only_at_least_once() {
    for (guarantee, letters) in [("at_least_once", 1), ("exactly_once_v2", 0)] {
        once(1, |rig| {
            rig.act("create topic dead partitions=1");
            rig.start("a", &spelling(), &[DEAD, ("processing.guarantee", guarantee)]);
            rig.send("in", [("k", "many")]);
            let failure = rig.failure("a");
            assert_eq!(failure.kind(), ErrorKind::Processing);
            assert!(failure.to_string().contains("of task 0_0 failed on offset 0 of in-0"), "{failure}");
            assert_eq!(rig.read("dead").len(), letters);
            assert!(rig.run(async |app| app.admin().build().unwrap().group_offsets("app").await.unwrap()).is_empty());
        });
    }
}

#[test]
fn a_record_that_its_topic_refuses_stops_the_instance_before_the_commit() {
    once(1, |rig| {
        rig.act("set topic out max.message.bytes=500");
        rig.start("a", &spelling(), &[]);
        rig.send("in", [("k", "900")]);
        assert!(rig.failure("a").to_string().starts_with("a topic refused a record as too large"));
        assert!(rig.run(async |app| app.admin().build().unwrap().group_offsets("app").await.unwrap()).is_empty());
    });
}
