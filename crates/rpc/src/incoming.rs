//! A request that a server has received, and the means to answer it.

use bytes::{BufMut, Bytes, BytesMut};
use klamm_host::Outgoing;
use klamm_wire::{Message, Request, RequestHeader, frame};

use crate::{Internal, Refusal};

pub struct Incoming {
    pub header: RequestHeader,
    /// A part of the connection's read buffer, which cannot be reused while this is held.
    pub body: BytesMut,
}

/// Encodes the reply to one request.
#[derive(Clone, Debug)]
pub struct Responder(RequestHeader);

impl Incoming {
    pub(crate) fn parse(mut frame: BytesMut) -> Result<Self, Refusal> {
        Ok(Self { header: RequestHeader::decode(&mut frame)?, body: frame })
    }

    /// Refuses a version that Kafka 4.3 does not have. The request may be kept: it shares nothing with the connection.
    pub fn decode<R: Request>(&self) -> Result<R, Refusal> {
        self.check_version(R::VERSIONS.contains(&self.header.version))?;
        Ok(R::decode(&mut Bytes::copy_from_slice(&self.body), self.header.version)?)
    }

    pub fn decode_internal<M: Internal>(&self) -> Result<M, Refusal> {
        self.check_version(self.header.version == M::VERSION)?;
        Ok(postcard::from_bytes(&self.body)?)
    }

    pub fn check_version(&self, is_supported: bool) -> Result<(), Refusal> {
        if is_supported { Ok(()) } else { Err(self.unsupported()) }
    }

    /// The refusal of an API or a version that this listener does not serve.
    pub fn unsupported(&self) -> Refusal {
        let RequestHeader { key, version, .. } = self.header;
        Refusal(match self.header.api() {
            Some(api) => format!("{api} v{version} is not served here"),
            None => format!("API key {key} v{version} is not served here"),
        })
    }

    pub fn responder(&self) -> Responder {
        Responder(RequestHeader { client_id: None, ..self.header })
    }
}

impl Responder {
    pub fn version(&self) -> i16 {
        self.0.version
    }

    pub fn header(&self) -> &RequestHeader {
        &self.0
    }

    pub fn reply(&self, response: &impl Message) -> Result<Outgoing, Refusal> {
        self.reply_with(|out| Ok(response.encode(out, self.version())?))
    }

    pub fn reply_internal<M: Internal>(&self, reply: &M::Reply) -> Result<Outgoing, Refusal> {
        self.reply_with(|out| Ok(postcard::to_io(reply, out.writer()).map(drop)?))
    }

    /// Frames the body that `write` appends.
    pub fn reply_with(&self, write: impl FnOnce(&mut BytesMut) -> Result<(), Refusal>) -> Result<Outgoing, Refusal> {
        let mut out = BytesMut::with_capacity(128);
        frame::encode_response_with(&mut out, &self.0, write)?;
        Ok(out.freeze().into())
    }
}
