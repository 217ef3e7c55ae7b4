//! One group: who is in it, and how far it has read.

use klamm_events::{CommittedView, GroupEvent, GroupView};
use klamm_host::Instant;
use klamm_wire::{ErrorCode, Offset, Timestamp, error_name};

use crate::classic::ClassicGroup;
use crate::offsets::Offsets;
use crate::records::{GroupRecord, OffsetRecord};
use crate::shard::Token;
use crate::turn::{Purpose, Turn};
use crate::{Commit, Committed, Description, GroupId, Listing, MAX_COMMIT_KEY_BYTES, MAX_STRING_BYTES, Reply};

#[derive(Debug)]
pub(crate) struct Group {
    pub membership: ClassicGroup,
    pub offsets: Offsets,
    /// The end of the group's last write.
    pub written_to: Offset,
    /// The deadline under which the group is indexed.
    pub filed_under: Option<Instant>,
}

impl Group {
    pub fn new(written_to: Offset) -> Self {
        Self { membership: ClassicGroup::default(), offsets: Offsets::default(), written_to, filed_under: None }
    }

    /// Whether the group cannot be told from one that never existed.
    pub fn is_vacant(&self) -> bool {
        self.membership.is_vacant() && self.offsets.is_empty()
    }

    pub fn restore(&mut self, record: Option<GroupRecord>) {
        self.membership = record.map(ClassicGroup::restored).unwrap_or_default();
    }

    pub fn commit(&mut self, token: Token, commit: Commit, turn: &mut Turn<'_>) {
        let admitted = if self.is_vacant() && commit.generation >= 0 {
            Err(ErrorCode::GroupIdNotFound)
        } else {
            self.membership.admit_commit(&commit.identity, commit.generation, turn.now)
        };
        if let Err(code) = admitted {
            let member = commit.identity.member;
            turn.report(|group| GroupEvent::CommitRefused { group, member, error: error_name(code) });
            return turn.answer(token, Err(code));
        }

        let committed_at = turn.calendar;
        let expires_at = commit.retention_ms.map(|ms| Timestamp(committed_at.0.saturating_add(ms)));
        let metadata_limit = turn.settings.offset_metadata_max_bytes.min(MAX_STRING_BYTES);
        let (mut codes, mut records) = (Vec::new(), Vec::new());
        for (partition, position) in commit.offsets {
            if position.metadata.len() > metadata_limit {
                codes.push(ErrorCode::OffsetMetadataTooLarge);
            } else {
                codes.push(ErrorCode::None);
                records.push(OffsetRecord { partition, value: Some(Committed { position, committed_at, expires_at }) });
            }
        }
        // Each key repeats the group id, so a small request could otherwise become a huge batch.
        if records.len().saturating_mul(turn.group.len()) > MAX_COMMIT_KEY_BYTES {
            return turn.answer(token, Err(ErrorCode::InvalidCommitOffsetSize));
        }
        if records.is_empty() {
            return turn.answer(token, Ok(Reply::Commit(codes)));
        }
        let encoded = records.iter().map(|record| record.encode(&turn.group)).collect();
        turn.write(encoded, Purpose::Commit { token, codes, records });
    }

    pub fn appended(&mut self, purpose: Purpose, outcome: Result<Offset, ErrorCode>, turn: &mut Turn<'_>) {
        let outcome = outcome.map(|end| self.written_to = end);
        match purpose {
            Purpose::Checkpoint(checkpoint) => self.membership.checkpointed(checkpoint, outcome, turn),
            Purpose::DropOffsets(records) => self.offsets.dropped(records, outcome, turn),
            Purpose::Commit { token, codes, records } => {
                if outcome.is_ok() {
                    let offsets = records.iter().filter_map(|record| {
                        let offset = record.value.as_ref()?.position.offset;
                        Some(CommittedView { partition: record.partition.clone(), offset })
                    });
                    turn.report(|group| GroupEvent::OffsetsCommitted { group, offsets: offsets.collect() });
                    records.into_iter().for_each(|record| self.offsets.apply(record));
                }
                turn.answer(token, outcome.map(|()| Reply::Commit(codes)));
            }
        }
    }

    pub fn next_deadline(&self) -> Option<Instant> {
        self.membership.next_deadline().into_iter().chain(self.offsets.next_deadline()).min()
    }

    pub fn expire(&mut self, turn: &mut Turn<'_>) {
        if self.offsets.next_deadline() == self.next_deadline() {
            self.offsets.drop_deleted(turn);
        } else {
            self.membership.expire(turn);
        }
    }

    pub fn describe(&self) -> Option<Description> {
        (!self.is_vacant()).then(|| self.membership.describe())
    }

    pub fn listing(&self, id: &GroupId) -> Listing {
        self.membership.listing(id)
    }

    pub fn view(&self, id: &GroupId) -> GroupView {
        let offsets = (self.offsets.iter())
            .map(|(partition, it)| CommittedView { partition: partition.clone(), offset: it.position.offset });
        self.membership.view(id, offsets.collect())
    }
}
