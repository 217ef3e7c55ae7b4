//! The parts that Produce and Fetch have in common: how a topic is named, and where to find its leader (KIP-951).

use bytes::{BufMut, BytesMut};

use crate::primitives::{Encoding, put_unsigned};
use crate::{KafkaString, KafkaUuid, LeaderEpoch, NodeId, TopicId};

const FLEXIBLE: Encoding = Encoding { flexible: true };

/// A topic as a request gave it: by name up to v12 of Produce and Fetch, and by id from v13.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum TopicKey {
    Name(KafkaString),
    Id(TopicId),
}

impl TopicKey {
    pub const FIRST_VERSION_WITH_ID: i16 = 13;

    /// Whichever of a message's two fields its version carries.
    pub fn new(version: i16, name: &KafkaString, id: KafkaUuid) -> Self {
        if version < Self::FIRST_VERSION_WITH_ID { Self::Name(name.clone()) } else { Self::Id(id.into()) }
    }

    pub(crate) fn put(&self, out: &mut BytesMut, version: i16, encoding: Encoding) {
        match (self, version < Self::FIRST_VERSION_WITH_ID) {
            (Self::Name(name), true) => encoding.put_string(out, Some(name.as_str())),
            (Self::Id(id), false) => out.put_u128(id.0),
            _ => panic!("a reply of v{version} cannot give a topic as {self:?}"),
        }
    }
}

/// A partition's leader, for a client that asked the wrong broker.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CurrentLeader {
    pub id: NodeId,
    pub epoch: LeaderEpoch,
}

impl CurrentLeader {
    pub(crate) fn put_tagged(self, out: &mut BytesMut, tag: u8) {
        let size = 9;
        out.put_slice(&[tag, size]);
        out.put_i32(self.id.0);
        out.put_i32(self.epoch.0);
        FLEXIBLE.put_tag_count(out, 0);
    }
}

/// The address of a [`CurrentLeader`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NodeEndpoint {
    pub id: NodeId,
    pub host: KafkaString,
    pub port: u16,
    pub rack: Option<KafkaString>,
}

/// Ends a response with its tagged fields, of which the endpoints are the only one.
pub(crate) fn put_endpoints(out: &mut BytesMut, encoding: Encoding, endpoints: &[NodeEndpoint]) {
    encoding.put_tag_count(out, u8::from(!endpoints.is_empty()));
    if endpoints.is_empty() {
        return;
    }
    let mut field = BytesMut::new();
    FLEXIBLE.put_length(&mut field, endpoints.len());
    for endpoint in endpoints {
        field.put_i32(endpoint.id.0);
        FLEXIBLE.put_string(&mut field, Some(endpoint.host.as_str()));
        field.put_i32(endpoint.port.into());
        FLEXIBLE.put_string(&mut field, endpoint.rack.as_ref().map(KafkaString::as_str));
        FLEXIBLE.put_tag_count(&mut field, 0);
    }
    out.put_u8(0);
    put_unsigned(out, field.len() as u64);
    out.put_slice(&field);
}
