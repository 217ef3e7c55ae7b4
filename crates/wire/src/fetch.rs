//! A broker's side of Fetch responses, v4-18. Records are never copied, and never null.
//!
//! The encoder needs only the length of each piece of records, so a piece can be a range of a file. A response is a
//! flat list of partitions; neighbours of one topic share its entry on the wire.

use bytes::{BufMut, Bytes, BytesMut};
use smallvec::SmallVec;

use crate::cleaned::Cleaned;
use crate::primitives::Encoding;
use crate::reply::put_endpoints;
use crate::{
    ApiKey, CurrentLeader, ErrorCode, LeaderEpoch, NodeEndpoint, NodeId, Offset, ProducerId, RequestHeader, TopicKey,
    frame,
};

/// Fields that the request's version lacks are left out. `R` carries a piece of records.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Response<R> {
    pub throttle_time_ms: i32,
    pub error: ErrorCode,
    pub session_id: i32,
    pub partitions: Vec<PartitionResponse<R>>,
    pub node_endpoints: Vec<NodeEndpoint>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PartitionResponse<R> {
    /// As the request gave it.
    pub topic: TopicKey,
    pub index: i32,
    pub error: ErrorCode,
    pub high_watermark: Offset,
    pub last_stable_offset: Offset,
    pub log_start_offset: Offset,
    pub diverging_epoch: Option<DivergingEpoch>,
    pub current_leader: Option<CurrentLeader>,
    /// `None` unless the fetch is read_committed.
    pub aborted_transactions: Option<Vec<AbortedTransaction>>,
    pub preferred_read_replica: Option<NodeId>,
    /// For followers only. It is left out while it is the default.
    pub cleaned: Cleaned,
    /// Sent one after another.
    pub records: SmallVec<[R; 1]>,
}

/// The leader's last epoch that the fetcher may share, and where it ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DivergingEpoch {
    pub epoch: LeaderEpoch,
    pub end_offset: Offset,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AbortedTransaction {
    pub producer_id: ProducerId,
    pub first_offset: Offset,
}

/// A stretch of a response frame.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Part<R> {
    Encoded(Bytes),
    Records(R),
}

impl<R> Default for Response<R> {
    fn default() -> Self {
        let (partitions, node_endpoints) = (Vec::new(), Vec::new());
        Self { throttle_time_ms: 0, error: ErrorCode::None, session_id: 0, partitions, node_endpoints }
    }
}

impl<R> Response<R> {
    /// Gives `send` the whole frame that answers `request`, in order. `length` tells the bytes in a piece of records.
    pub fn encode(self, request: &RequestHeader, length: impl Fn(&R) -> usize, mut send: impl FnMut(Part<R>)) {
        let version = request.version;
        let encoding = Encoding { flexible: ApiKey::Fetch.is_flexible(version) };
        let mut out = BytesMut::with_capacity(64 + 64 * self.partitions.len());
        let start = frame::begin_response(&mut out, request);
        out.put_i32(self.throttle_time_ms);
        if version >= 7 {
            out.put_i16(self.error.code());
            out.put_i32(self.session_id);
        }

        // Where in `out` each partition's records belong.
        let mut gaps = SmallVec::<[usize; 16]>::with_capacity(self.partitions.len());
        let mut all_records_length = 0;
        let topics = || self.partitions.chunk_by(|one, next| one.topic == next.topic);
        encoding.put_length(&mut out, topics().count());
        for partitions in topics() {
            partitions[0].topic.put(&mut out, version, encoding);
            encoding.put_length(&mut out, partitions.len());
            for partition in partitions {
                let records_length = partition.records.iter().map(&length).sum();
                all_records_length += records_length;
                partition.put_fields(&mut out, version, encoding);
                encoding.put_length(&mut out, records_length);
                gaps.push(out.len());
                partition.put_tags(&mut out, encoding);
            }
            encoding.put_tag_count(&mut out, 0);
        }
        put_endpoints(&mut out, encoding, if version >= 16 { &self.node_endpoints } else { &[] });
        frame::set_size(&mut out, start, all_records_length);

        let (mut encoded, mut sent) = (out.freeze(), 0);
        for (partition, gap) in self.partitions.into_iter().zip(gaps) {
            for piece in partition.records.into_iter().filter(|piece| length(piece) > 0) {
                if sent < gap {
                    send(Part::Encoded(encoded.split_to(gap - sent)));
                    sent = gap;
                }
                send(Part::Records(piece));
            }
        }
        if !encoded.is_empty() {
            send(Part::Encoded(encoded));
        }
    }
}

impl<R> PartitionResponse<R> {
    /// With no offsets, records or details.
    pub fn new(topic: TopicKey, index: i32, error: ErrorCode) -> Self {
        Self {
            topic,
            index,
            error,
            high_watermark: Offset::NONE,
            last_stable_offset: Offset::NONE,
            log_start_offset: Offset::NONE,
            diverging_epoch: None,
            current_leader: None,
            aborted_transactions: None,
            preferred_read_replica: None,
            cleaned: Cleaned::default(),
            records: SmallVec::new(),
        }
    }

    fn put_fields(&self, out: &mut BytesMut, version: i16, encoding: Encoding) {
        out.put_i32(self.index);
        out.put_i16(match self.error {
            // Clients before v6 do not know that code, and would not retry.
            ErrorCode::KafkaStorageError if version < 6 => ErrorCode::NotLeaderOrFollower.code(),
            error => error.code(),
        });
        out.put_i64(self.high_watermark.0);
        out.put_i64(self.last_stable_offset.0);
        if version >= 5 {
            out.put_i64(self.log_start_offset.0);
        }
        match &self.aborted_transactions {
            Some(aborted) => encoding.put_length(out, aborted.len()),
            None => encoding.put_null_array(out),
        }
        for transaction in self.aborted_transactions.iter().flatten() {
            out.put_i64(transaction.producer_id.0);
            out.put_i64(transaction.first_offset.0);
            encoding.put_tag_count(out, 0);
        }
        if version >= 11 {
            out.put_i32(self.preferred_read_replica.unwrap_or(NodeId::NONE).0);
        }
    }

    fn put_tags(&self, out: &mut BytesMut, encoding: Encoding) {
        if !encoding.flexible {
            return;
        }
        let is_cleaned = self.cleaned != Cleaned::default();
        let present = [self.diverging_epoch.is_some(), self.current_leader.is_some(), is_cleaned];
        encoding.put_tag_count(out, present.into_iter().map(u8::from).sum());
        if let Some(diverging) = self.diverging_epoch {
            let (tag, size) = (0, 13);
            out.put_slice(&[tag, size]);
            out.put_i32(diverging.epoch.0);
            out.put_i64(diverging.end_offset.0);
            encoding.put_tag_count(out, 0);
        }
        if let Some(leader) = self.current_leader {
            leader.put_tagged(out, 1);
        }
        if is_cleaned {
            self.cleaned.put_tagged(out);
        }
    }
}
