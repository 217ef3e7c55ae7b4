//! Committing and fetching a group's offsets: who may, and what is written.

use klamm_events::GroupEvent;
use klamm_shard::Token;
use klamm_wire::{ErrorCode, ProducerId, Timestamp, error_name};

use crate::group::Group;
use crate::offsets::shown;
use crate::records::OffsetRecord;
use crate::turn::{Purpose, Turn};
use crate::{Commit, CommitKind, Committed, FetchOffsets, Fetched, MAX_COMMIT_KEY_BYTES, MAX_STRING_BYTES, Reply};

impl Group {
    pub fn commit(&mut self, token: Token, mut commit: Commit, turn: &mut Turn<'_>) {
        let metadata_limit = turn.settings.offset_metadata_max_bytes.min(MAX_STRING_BYTES);
        let mut codes = Vec::new();
        commit.offsets.retain(|(_, position)| {
            let fits = position.metadata.len() <= metadata_limit;
            codes.push(if fits { ErrorCode::None } else { ErrorCode::OffsetMetadataTooLarge });
            fits
        });
        if let Err(code) = self.admit_commit(&commit, turn) {
            let member = commit.identity.member;
            turn.report(|group| GroupEvent::CommitRefused { group, member, error: error_name(code) });
            return turn.answer(token, Err(code));
        }
        // Each key repeats the group id, so a small request could otherwise become a huge batch.
        if commit.offsets.len().saturating_mul(turn.group.len()) > MAX_COMMIT_KEY_BYTES {
            return turn.answer(token, Err(ErrorCode::InvalidCommitOffsetSize));
        }
        if commit.offsets.is_empty() {
            return turn.answer(token, Ok(Reply::Commit(codes)));
        }

        let (committed_at, transaction) = (turn.calendar, commit.transaction());
        let expires_at = commit.retention_ms.map(|ms| Timestamp(committed_at.0.saturating_add(ms)));
        let record = |(partition, position)| OffsetRecord {
            partition,
            value: Some(Committed { position, committed_at, expires_at }),
        };
        let records: Vec<_> = commit.offsets.into_iter().map(record).collect();
        let encoded = records.iter().map(|record| record.encode(&turn.group)).collect();
        turn.write(encoded, Purpose::Commit { token, codes, records, transaction });
    }

    fn admit_commit(&mut self, commit: &Commit, turn: &Turn<'_>) -> Result<(), ErrorCode> {
        let admitted = match (&self.consumers, &self.streams) {
            (Some(consumers), _) => consumers.admit_commit(commit),
            (_, Some(streams)) => streams.admit_commit(commit),
            _ if self.is_vacant() && commit.generation >= 0 => Err(ErrorCode::GroupIdNotFound),
            _ if commit.transaction().is_some() => {
                self.classic.admit_transactional_commit(&commit.identity, commit.generation)
            }
            _ => self.classic.admit_commit(&commit.identity, commit.generation, turn.now),
        };
        admitted.map_err(|code| match code {
            ErrorCode::GroupIdNotFound | ErrorCode::StaleMemberEpoch if commit.kind != CommitKind::WithEpochs => {
                ErrorCode::IllegalGeneration
            }
            code => code,
        })
    }

    pub fn commit_stored(&mut self, records: Vec<OffsetRecord>, transaction: Option<ProducerId>, turn: &mut Turn<'_>) {
        if transaction.is_none() {
            let offsets = records.iter().filter_map(|record| Some(shown((&record.partition, record.value.as_ref()?))));
            turn.report(|group| GroupEvent::OffsetsCommitted { group, offsets: offsets.collect() });
        }
        records.into_iter().for_each(|record| self.offsets.apply(record, transaction));
    }

    pub fn fetch(&self, fetch: FetchOffsets) -> Result<Fetched, ErrorCode> {
        if let Some((member, epoch)) = &fetch.member {
            self.consumers.iter().try_for_each(|consumers| consumers.admit_fetch(member, *epoch))?;
            self.streams.iter().try_for_each(|streams| streams.admit_fetch(member, *epoch))?;
        }
        Ok(self.offsets.fetch(fetch.partitions))
    }
}
