//! The settings that one group may override.

use crate::setting::{Setting, boolean, int, string};

pub(super) const APPLIED: &[Setting] = &[
    int("consumer.session.timeout.ms")
        .default("45000")
        .at_least(1)
        .inherits(&["group.consumer.session.timeout.ms"])
        .means("The session of a consumer-protocol member."),
    int("consumer.heartbeat.interval.ms")
        .default("5000")
        .at_least(1)
        .inherits(&["group.consumer.heartbeat.interval.ms"])
        .means("How often such a member heartbeats."),
    int("consumer.assignment.interval.ms")
        .default("1000")
        .at_least(0)
        .inherits(&["group.consumer.assignment.interval.ms"])
        .means("The least time between two assignments of such a group."),
    int("streams.session.timeout.ms")
        .default("45000")
        .at_least(1)
        .inherits(&["group.streams.session.timeout.ms"])
        .means("The session of a streams group's member."),
    int("streams.heartbeat.interval.ms")
        .default("5000")
        .at_least(1)
        .inherits(&["group.streams.heartbeat.interval.ms"])
        .means("How often a streams group's member heartbeats."),
    int("streams.assignment.interval.ms")
        .default("1000")
        .at_least(0)
        .inherits(&["group.streams.assignment.interval.ms"])
        .means("The least time between two assignments of a streams group."),
    int("streams.initial.rebalance.delay.ms")
        .default("3000")
        .at_least(0)
        .inherits(&["group.streams.initial.rebalance.delay.ms"])
        .means("How long a streams group that was empty waits for more members."),
    int("streams.num.standby.replicas")
        .default("0")
        .at_least(0)
        .inherits(&["group.streams.num.standby.replicas"])
        .means("The standbys of each task that has state."),
];

pub(super) const UNUSED: &[Setting] = unused! {
    ignored("Klamm has no share groups") => {
        int("share.assignment.interval.ms").default("1000").at_least(0).inherits(&["group.share.assignment.interval.ms"]);
        string("share.auto.offset.reset").default("latest");
        int("share.delivery.count.limit").default("5").at_least(2).inherits(&["group.share.delivery.count.limit"]);
        int("share.heartbeat.interval.ms").default("5000").at_least(1).inherits(&["group.share.heartbeat.interval.ms"]);
        string("share.isolation.level").default("read_uncommitted").one_of(&["read_committed", "read_uncommitted"]);
        int("share.partition.max.record.locks").default("2000").at_least(100).inherits(&["group.share.partition.max.record.locks"]);
        int("share.record.lock.duration.ms").default("30000").at_least(1000).inherits(&["group.share.record.lock.duration.ms"]);
        boolean("share.renew.acknowledge.enable").default("true");
        int("share.session.timeout.ms").default("45000").at_least(1).inherits(&["group.share.session.timeout.ms"]);
    }
};
