//! A broker's side of Produce v3-13. Records are never copied, and a request for one partition allocates nothing.
//!
//! Both directions are flat lists of partitions; neighbours of one topic share its entry on the wire.

use bytes::{Buf, BufMut, BytesMut};
use smallvec::SmallVec;

use crate::batch::{RecordError, Refusal};
use crate::primitives::{ENDS_EARLY, Encoding, Flaw};
use crate::reply::put_endpoints;
use crate::{
    ApiKey, CurrentLeader, ErrorCode, KafkaString, NodeEndpoint, Offset, RequestHeader, Timestamp, TopicId, TopicKey,
    WireError, frame,
};

/// The most partitions in one request. An empty one takes many times more memory than it takes on the wire.
pub const MAX_PARTITIONS: usize = 100_000;

#[derive(Debug, PartialEq, Eq)]
pub struct Request {
    pub transactional_id: Option<KafkaString>,
    pub acks: i16,
    pub timeout_ms: i32,
    pub partitions: SmallVec<[PartitionData; 1]>,
}

#[derive(Debug, PartialEq, Eq)]
pub struct PartitionData {
    pub topic: TopicKey,
    pub index: i32,
    /// A part of the request's buffer, not yet validated. Null is given as empty.
    pub records: BytesMut,
}

impl Request {
    /// Reads what follows the request's header.
    pub fn decode(mut body: BytesMut, version: i16) -> Result<Self, WireError> {
        Self::read(&mut body, version).map_err(|flaw| WireError::malformed("ProduceRequest", version, flaw))
    }

    fn read(body: &mut BytesMut, version: i16) -> Result<Self, Flaw> {
        if !ApiKey::Produce.versions().contains(&version) {
            return Err("the version is not supported");
        }
        let encoding = Encoding { flexible: ApiKey::Produce.is_flexible(version) };
        let transactional_id = encoding.get_string(body)?;
        let acks = body.try_get_i16().map_err(|_| ENDS_EARLY)?;
        let timeout_ms = body.try_get_i32().map_err(|_| ENDS_EARLY)?;
        let mut partitions = SmallVec::new();
        for _ in 0..encoding.get_length(body)?.ok_or("its topics are null")? {
            let topic = match version < TopicKey::FIRST_VERSION_WITH_ID {
                true => TopicKey::Name(encoding.get_string(body)?.ok_or("a topic's name is null")?),
                false => TopicKey::Id(TopicId(body.try_get_u128().map_err(|_| ENDS_EARLY)?)),
            };
            let count = encoding.get_length(body)?.ok_or("a topic's partitions are null")?;
            if partitions.len() + count > MAX_PARTITIONS {
                return Err("it has too many partitions");
            }
            for topic in std::iter::repeat_n(topic, count) {
                let index = body.try_get_i32().map_err(|_| ENDS_EARLY)?;
                let length = encoding.get_length(body)?.unwrap_or(0);
                partitions.push(PartitionData { topic, index, records: body.split_to(length) });
                encoding.skip_tags(body)?;
            }
            encoding.skip_tags(body)?;
        }
        encoding.skip_tags(body)?;
        Ok(Self { transactional_id, acks, timeout_ms, partitions })
    }
}

/// Fields that the request's version lacks are left out.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Response {
    pub partitions: SmallVec<[PartitionResponse; 1]>,
    pub throttle_time_ms: i32,
    pub node_endpoints: Vec<NodeEndpoint>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PartitionResponse {
    /// As the request gave it.
    pub topic: TopicKey,
    pub index: i32,
    pub error: ErrorCode,
    pub base_offset: Offset,
    /// [`Timestamp::NONE`] unless the topic has LogAppendTime.
    pub log_append_time: Timestamp,
    pub log_start_offset: Offset,
    pub record_errors: Vec<RecordError>,
    pub error_message: Option<String>,
    pub current_leader: Option<CurrentLeader>,
}

impl PartitionResponse {
    /// With no offsets, times or details.
    pub fn new(topic: TopicKey, index: i32, error: ErrorCode) -> Self {
        Self {
            topic,
            index,
            error,
            base_offset: Offset::NONE,
            log_append_time: Timestamp::NONE,
            log_start_offset: Offset::NONE,
            record_errors: Vec::new(),
            error_message: None,
            current_leader: None,
        }
    }

    pub fn refused(topic: TopicKey, index: i32, refusal: Refusal) -> Self {
        let Refusal { code, message, record_errors } = refusal;
        Self {
            record_errors,
            error_message: Some(message).filter(|text| !text.is_empty()),
            ..Self::new(topic, index, code)
        }
    }

    fn put(&self, out: &mut BytesMut, version: i16, encoding: Encoding) {
        out.put_i32(self.index);
        out.put_i16(match self.error {
            // Clients before v4 do not know that code, and would not retry.
            ErrorCode::KafkaStorageError if version < 4 => ErrorCode::NotLeaderOrFollower.code(),
            error => error.code(),
        });
        out.put_i64(self.base_offset.0);
        out.put_i64(self.log_append_time.0);
        if version >= 5 {
            out.put_i64(self.log_start_offset.0);
        }
        if version >= 8 {
            encoding.put_length(out, self.record_errors.len());
            for error in &self.record_errors {
                out.put_i32(error.index);
                encoding.put_string(out, Some(&error.message));
                encoding.put_tag_count(out, 0);
            }
            encoding.put_string(out, self.error_message.as_deref());
        }
        let leader = self.current_leader.filter(|_| version >= 10);
        encoding.put_tag_count(out, leader.is_some().into());
        if let Some(leader) = leader {
            leader.put_tagged(out, 0);
        }
    }
}

impl Response {
    /// Appends the whole frame that answers `request`.
    pub fn encode(&self, out: &mut BytesMut, request: &RequestHeader) {
        let version = request.version;
        let encoding = Encoding { flexible: ApiKey::Produce.is_flexible(version) };
        let topics = || self.partitions.chunk_by(|one, next| one.topic == next.topic);
        let start = frame::begin_response(out, request);
        encoding.put_length(out, topics().count());
        for partitions in topics() {
            partitions[0].topic.put(out, version, encoding);
            encoding.put_length(out, partitions.len());
            for partition in partitions {
                partition.put(out, version, encoding);
            }
            encoding.put_tag_count(out, 0);
        }
        out.put_i32(self.throttle_time_ms);
        put_endpoints(out, encoding, if version >= 10 { &self.node_endpoints } else { &[] });
        frame::set_size(out, start, 0);
    }
}
