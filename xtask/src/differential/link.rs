//! One connection, whose reply can be waited for a little at a time.

use std::io::{ErrorKind, Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::codec::{Codec, read_integer};
use super::schema::Schemas;

const CLIENT_ID: &str = "differential";
const MAX_REPLY_BYTES: usize = 64 << 20;

/// What stands for a reply where there is none.
pub const CLOSED: &str = "the connection closed";
pub const SILENT: &str = "no reply, as asked";
pub const HELD: &str = "no reply yet";

pub struct Link {
    stream: TcpStream,
    received: Vec<u8>,
    correlation_id: i32,
    /// The API, version and correlation id of the request whose reply is due.
    asked: (String, i16, i32),
}

impl Link {
    pub fn open(address: &str) -> Result<Self> {
        let stream = TcpStream::connect(address).with_context(|| format!("cannot connect to {address}"))?;
        stream.set_nodelay(true)?;
        Ok(Self { stream, received: Vec::new(), correlation_id: 0, asked: Default::default() })
    }

    pub fn send(&mut self, schemas: &Schemas, api: &str, version: i16, request: &Value) -> Result<()> {
        self.write(schemas, api, version, request)?;
        self.asked = (api.to_owned(), version, self.correlation_id);
        if request["Acks"] == 0 {
            // The reply to this shows that the write got none, and that the connection lives.
            self.write(schemas, "ApiVersions", 0, &json!({}))?;
        }
        Ok(())
    }

    fn write(&mut self, schemas: &Schemas, api: &str, version: i16, request: &Value) -> Result<()> {
        let message = schemas.request(api)?;
        let codec = Codec::new(message, version);
        self.correlation_id += 1;
        let mut frame = vec![0; 4];
        frame.extend(message.key.context("a request has a key")?.to_be_bytes());
        frame.extend(version.to_be_bytes());
        frame.extend(self.correlation_id.to_be_bytes());
        frame.extend((CLIENT_ID.len() as i16).to_be_bytes());
        frame.extend(CLIENT_ID.as_bytes());
        frame.extend(codec.is_flexible().then_some(0));
        codec.write_struct(&message.fields, request, &mut frame).with_context(|| format!("{api} v{version}"))?;
        let size = frame.len() as u32 - 4;
        frame[..4].copy_from_slice(&size.to_be_bytes());
        // A connection that the server closed is found by the read.
        let _ = self.stream.write_all(&frame);
        Ok(())
    }

    /// The reply, or a string that says what came in its place.
    pub fn receive(&mut self, schemas: &Schemas, patience: Duration) -> Result<Value> {
        self.stream.set_read_timeout(Some(patience))?;
        let mut chunk = [0; 16 << 10];
        loop {
            if let Some(size) = self.received.first_chunk().map(|size| u32::from_be_bytes(*size) as usize) {
                ensure!(size <= MAX_REPLY_BYTES, "a reply claims {size} bytes");
                if self.received.len() >= 4 + size {
                    let rest = self.received.split_off(4 + size);
                    let frame = std::mem::replace(&mut self.received, rest);
                    let reply = self.decode(schemas, &frame[4..]);
                    return Ok(reply.unwrap_or_else(|error| json!(format!("a malformed reply: {error:#}"))));
                }
            }
            match self.stream.read(&mut chunk).map_err(|error| error.kind()) {
                Err(ErrorKind::WouldBlock | ErrorKind::TimedOut) => return Ok(json!(HELD)),
                Err(ErrorKind::Interrupted) => {}
                Ok(0) | Err(_) => return Ok(json!(CLOSED)),
                Ok(bytes) => self.received.extend(&chunk[..bytes]),
            }
        }
    }

    fn decode(&self, schemas: &Schemas, mut frame: &[u8]) -> Result<Value> {
        let (api, version, expected) = &self.asked;
        let correlation_id = read_integer(4, true, &mut frame)?;
        if correlation_id != i64::from(*expected) {
            ensure!(correlation_id == i64::from(self.correlation_id), "the correlation id is {correlation_id}");
            return Ok(json!(SILENT));
        }
        let message = schemas.response(api)?;
        let codec = Codec::new(message, *version);
        if api != "ApiVersions" {
            // The header's tagged fields, of which there are none.
            codec.read_struct(&[], &mut frame)?;
        }
        let reply = codec.read_struct(&message.fields, &mut frame)?;
        ensure!(frame.is_empty(), "{} bytes follow it", frame.len());
        Ok(reply)
    }
}
