//! The causes of what happens to a mirror, and of writes that its copies refuse.

use klamm_events::MirrorEvent;

use super::{Causes, Inquiry, MOMENT, PROMPTLY};
use crate::protocol::Mirror;
use crate::scene::{qualified, unqualified};
use crate::story::clue::Clue;
use crate::story::faults::Harm;
use crate::story::memory::About;
use crate::story::mirrors::copy_of;

impl Inquiry<'_> {
    /// `partition` is the source's.
    pub(super) fn of_mirror(&self, machine: &str, partition: &str, event: &MirrorEvent) -> Vec<Clue> {
        use MirrorEvent as Did;
        let Some(mirror) = self.whole.mirrors.get(event.flow()) else { return Vec::new() };
        let (faults, copy) = (&self.memory.faults, copy_of(event, self.whole).map_or("", |id| unqualified(id).1));
        match event {
            Did::FlowStarted { .. } => self.recall(About::Deed("start", machine)),
            Did::CopyResumed { .. } => {
                Vec::from_iter(faults.last(machine, &Harm::Dead)).and(self.recall(About::Deed("start", machine)))
            }
            Did::FlowStopped { .. } => Vec::from_iter(faults.last(machine, &Harm::Stopped)),
            Did::FlowTroubled { .. } => self.hindrance(mirror),
            Did::FlowRecovered { .. } => {
                let machines = self.brokers_of(mirror).chain([machine]);
                Vec::from_iter(machines.filter_map(|machine| faults.mend(machine, self.ago(PROMPTLY)))).latest()
            }
            Did::TopicFound { topic, .. } => self.recent(About::Topic(topic), PROMPTLY),
            Did::SourceDeleted { topic, .. } => self.recall(About::Topic(topic)),
            Did::SourceRecreated { partition, .. } => self.recall(About::Topic(&partition.topic)),
            Did::SourceTruncated { position, .. } => Vec::from_iter(self.memory.reign_below(partition, position.0)),
            Did::SourceOvertaken { .. } => self.recall(About::RecordsDeleted(partition)),
            Did::TargetTruncated { expected, .. } => Vec::from_iter(self.memory.reign_below(copy, expected.0)),
            Did::TargetRecreated { .. } => self.recall(About::Topic(copy.rsplit_once('-').unwrap_or_default().0)),
            Did::CopyStuck { .. } | Did::CopyUnstuck { .. } => self.setting(copy, "max.message.bytes"),
            _ => Vec::new(),
        }
    }

    /// What keeps a mirror from its work: its own end, or else that of brokers or of the way to them.
    pub fn hindrance(&self, mirror: &Mirror) -> Vec<Clue> {
        let (faults, machine) = (&self.memory.faults, &mirror.machine);
        Vec::from_iter(faults.silencer(machine, machine).map(|fault| fault.clue.clone())).or_else(|| {
            let apis = ["fetch", "produce"];
            self.brokers_of(mirror).flat_map(|broker| self.silence(broker, machine, MOMENT, &apis)).collect()
        })
    }

    fn brokers_of(&self, mirror: &Mirror) -> impl Iterator<Item = &str> {
        let nodes = self.whole.nodes.values().filter(|node| [&mirror.source, &mirror.target].contains(&&node.region));
        nodes.filter(|node| node.broker.is_some()).map(|node| node.id.as_str())
    }

    /// Why an ACL refuses a write to this topic.
    pub(super) fn read_only(&self, topic: &str) -> Vec<Clue> {
        let Some(copy) = self.whole.topics.get(&qualified(self.cluster, topic)).filter(|it| it.is_read_only) else {
            return Vec::new();
        };
        let owner = copy.copy_of.as_deref().and_then(|original| unqualified(original).0).unwrap_or("the other region");
        self.stated(format!("{topic} belongs to {owner}, and an ACL lets only the mirror write to its copy"), &[])
    }
}
