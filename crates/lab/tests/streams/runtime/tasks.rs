//! Sharing tasks among threads and instances, and what a task waits for.

use std::time::Duration;

use klamm_events::InstanceState;
use klamm_streams::{Clock, Context, Error, ErrorKind, Processor, Record, Timer, Timestamp, TopologyBuilder, serdes};

use super::rig::{EXACTLY_ONCE, counting, once};

#[test]
fn tasks_follow_threads_that_come_and_go_and_no_record_is_counted_twice() {
    once(6, |rig| {
        let settings = |threads| [("num.stream.threads", threads), ("commit.interval.ms", "4000")];
        rig.start("a", &counting(), &settings("2"));
        rig.until_running(&[("a", 6)]);
        let threads = rig.view("a").unwrap().tasks.iter().map(|task| task.thread).collect::<Vec<_>>();
        assert_eq!(threads, [1, 2, 1, 2, 1, 2]);

        rig.send_rounds(3);
        rig.start("b", &counting(), &settings("1"));
        rig.until_running(&[("a", 4), ("b", 2)]);
        rig.send_rounds(3);
        rig.act("wait 1s");
        rig.close("a");
        assert_eq!(rig.view("a").unwrap().state, InstanceState::Stopped);
        rig.until_running(&[("b", 6)]);
        rig.assert_counted(6);
        assert_eq!([rig.said("a", "gave up"), rig.said("b", "gave up")].concat(), [""; 0]);
    });
}

#[test]
fn a_static_member_takes_its_tasks_back_without_a_rebalance() {
    once(2, |rig| {
        for name in ["a", "b"] {
            rig.start(name, &counting(), &[("group.instance.id", name), ("session.timeout.ms", "60000")]);
        }
        rig.until_running(&[("a", 1), ("b", 1)]);
        for (name, other) in [("a", "b"), ("b", "a")] {
            let before = rig.said(other, "has tasks").len();
            rig.act(&format!("restart app {name}"));
            rig.act("wait 5s");
            rig.until_running(&[(name, 1)]);
            assert_eq!(rig.said(other, "has tasks").len(), before);
        }
        rig.send_rounds(1);
        rig.assert_counted(1);
    });
}

#[test]
fn a_join_waits_for_the_input_that_is_behind_and_queues_little_of_the_other() {
    once(1, |rig| {
        rig.act("create topic names partitions=1");
        rig.send("names", (0..3000).map(|key| (key.to_string(), "name")));
        rig.act("wait 1s");
        rig.send("in", (0..3000).rev().map(|key| (key.to_string(), "v")));
        let builder = TopologyBuilder::new();
        let names = builder.table("names", "names", serdes::string(), serdes::string());
        let stream = builder.stream("in", serdes::string(), serdes::string());
        stream.join_table(&names, |_, name| name.clone()).with_value_serde(serdes::string()).to("out");
        let small = [("buffered.records.per.partition", "50"), ("max.poll.records", "40")];
        rig.start("a", &builder.build().unwrap(), &[small[0], small[1], ("max.partition.fetch.bytes", "1000")]);
        rig.act("wait until committed app in-0 is 3000");
        assert_eq!(rig.read("out").len(), 3000);
    });
}

struct Ticker;

impl Processor<String, String> for Ticker {
    type Key = String;
    type Value = String;

    fn start(&mut self, context: &mut Context<'_, String, String>) -> Result<(), Error> {
        context.schedule(Clock::Wall, Duration::from_secs(10)).map(drop)
    }

    fn process(&mut self, _: Record<String, String>, _: &mut Context<'_, String, String>) -> Result<(), Error> {
        Ok(())
    }

    fn punctuate(&mut self, _: Timer, time: Timestamp, context: &mut Context<'_, String, String>) -> Result<(), Error> {
        context.forward(Record::new("tick".to_owned(), String::new(), time))
    }
}

#[test]
fn the_wall_clock_punctuates_an_idle_task_and_only_that_is_committed() {
    once(1, |rig| {
        let builder = TopologyBuilder::new();
        let ticks = builder.stream("in", serdes::string(), serdes::string()).process(&[], || Ticker);
        ticks.with_key_serde(serdes::string()).with_value_serde(serdes::string()).to("out");
        rig.start("a", &builder.build().unwrap(), &[EXACTLY_ONCE]);
        rig.until_running(&[("a", 1)]);
        rig.act("wait 35s");
        assert_eq!((rig.read("out").len(), rig.streams("a").metrics().commits), (3, 3));
    });
}

#[test]
fn a_panic_fails_the_instance_with_its_message_and_frees_its_tasks() {
    once(1, |rig| {
        let builder = TopologyBuilder::new();
        builder.stream("in", serdes::string(), serdes::string()).for_each(|key, _| panic!("no luck with {key}"));
        rig.start("a", &builder.build().unwrap(), &[("session.timeout.ms", "600000")]);
        rig.send("in", [("k7", "v")]);
        let failure = rig.failure("a");
        assert_eq!((failure.kind(), &*failure.to_string()), (ErrorKind::Processing, "panicked: no luck with k7"));
        rig.start("b", &counting(), &[]);
        rig.act("wait until committed app in-0 is 1 timeout 20s");
    });
}
