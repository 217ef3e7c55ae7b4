//! A fetch session with one broker (KIP-227): after the first request, only what has changed is sent.

use std::collections::BTreeMap;

use klamm_wire::{LeaderEpoch, Offset, TopicId, TopicPartition};

/// What a fetch asks of one partition.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Wanted {
    pub topic_id: TopicId,
    pub offset: Offset,
    pub leader_epoch: LeaderEpoch,
}

#[derive(Debug, Default)]
pub(super) struct Session {
    /// 0 without a session.
    id: i32,
    /// 0 asks for a new session, and ends the old one.
    epoch: i32,
    /// What the broker remembers.
    known: BTreeMap<TopicPartition, Wanted>,
}

#[derive(Debug, PartialEq)]
pub(super) struct Changes {
    pub id: i32,
    pub epoch: i32,
    pub sent: Vec<(TopicPartition, Wanted)>,
    pub forgotten: Vec<(TopicPartition, TopicId)>,
}

impl Session {
    /// Each request must be followed by [`Self::on_reply`] or [`Self::on_failure`].
    pub fn request(&mut self, wanted: BTreeMap<TopicPartition, Wanted>) -> Changes {
        let is_remade =
            |(partition, old): (_, &Wanted)| wanted.get(partition).is_some_and(|it| it.topic_id != old.topic_id);
        if self.epoch == 0 || self.known.iter().any(is_remade) {
            self.on_failure();
        }
        let changed = wanted.iter().filter(|&(partition, new)| self.known.get(partition) != Some(new));
        let sent = changed.map(|(partition, new)| (partition.clone(), *new)).collect();
        let gone = self.known.iter().filter(|(partition, _)| !wanted.contains_key(partition));
        let forgotten = gone.map(|(partition, old)| (partition.clone(), old.topic_id)).collect();
        self.known = wanted;
        Changes { id: self.id, epoch: self.epoch, sent, forgotten }
    }

    /// A broker that keeps no session answers with id 0.
    pub fn on_reply(&mut self, id: i32) {
        self.id = id;
        self.epoch = if id == 0 { 0 } else { self.epoch.checked_add(1).unwrap_or(1) };
    }

    pub fn on_failure(&mut self) {
        self.epoch = 0;
        self.known.clear();
    }

    pub fn id(&self) -> Option<i32> {
        (self.id != 0).then_some(self.id)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns the id, the epoch, and the indexes that are sent and forgotten.
    fn ask(session: &mut Session, topic_id: u128, offsets: &[(i32, i64)]) -> (i32, i32, Vec<i32>, Vec<i32>) {
        let wanted = |offset| Wanted { topic_id: TopicId(topic_id), offset, leader_epoch: LeaderEpoch(0) };
        let wanted = offsets.iter().map(|&(index, offset)| (TopicPartition::new("t", index), wanted(Offset(offset))));
        let Changes { id, epoch, sent, forgotten } = session.request(wanted.collect());
        (id, epoch, sent.iter().map(|it| it.0.index).collect(), forgotten.iter().map(|it| it.0.index).collect())
    }

    #[test]
    fn only_changes_are_sent_until_the_session_breaks() {
        let mut session = Session::default();
        assert_eq!(ask(&mut session, 1, &[(0, 0), (1, 0), (2, 0)]), (0, 0, vec![0, 1, 2], vec![]));
        session.on_reply(9);
        assert_eq!(ask(&mut session, 1, &[(0, 0), (1, 4)]), (9, 1, vec![1], vec![2]));
        session.on_failure();
        assert_eq!(ask(&mut session, 1, &[(0, 0), (1, 4)]), (9, 0, vec![0, 1], vec![]));
    }

    #[test]
    fn a_declined_session_or_a_remade_topic_means_a_full_request() {
        let mut session = Session::default();
        ask(&mut session, 1, &[(0, 0)]);
        session.on_reply(0);
        assert_eq!(ask(&mut session, 1, &[(0, 0)]), (0, 0, vec![0], vec![]));
        session.on_reply(9);
        assert_eq!(ask(&mut session, 2, &[(0, 0)]), (9, 0, vec![0], vec![]));
    }
}
