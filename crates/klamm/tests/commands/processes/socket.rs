//! A plain connection, for sending what no client would.

use std::io::{ErrorKind, Read, Write};
use std::net::{Shutdown, TcpStream};

use bytes::{Bytes, BytesMut};
use klamm_wire::{Message, Request, frame};
use xtask::port::Port;

use super::PATIENCE;

pub struct Socket(TcpStream);

pub fn frame_of<R: Request>(request: &R, version: i16) -> Vec<u8> {
    let mut frame = BytesMut::new();
    frame::encode_request(&mut frame, request, version, 7, None).unwrap();
    frame.to_vec()
}

impl Socket {
    pub fn connect(port: &Port) -> Self {
        let stream = TcpStream::connect(port.to_string()).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        Self(stream)
    }

    pub fn call<R: Request>(&mut self, request: &R, version: i16) -> R::Response {
        self.send(&frame_of(request, version));
        self.receive::<R>(version)
    }

    pub fn send(&mut self, bytes: &[u8]) {
        self.0.write_all(bytes).unwrap();
    }

    pub fn receive<R: Request>(&mut self, version: i16) -> R::Response {
        let mut size = [0; frame::SIZE_BYTES];
        self.0.read_exact(&mut size).unwrap();
        let mut reply = vec![0; u32::from_be_bytes(size) as usize];
        self.0.read_exact(&mut reply).unwrap();
        let mut reply = Bytes::from(reply);
        frame::decode_response_header(&mut reply, R::KEY.code(), version).unwrap();
        R::Response::decode(&mut reply, version).unwrap()
    }

    pub fn stop_sending(&mut self) {
        self.0.shutdown(Shutdown::Write).unwrap();
    }

    /// Waits for the other side, and tells whether it closed the connection without a word.
    pub fn is_closed_on(&mut self) -> bool {
        self.0.read(&mut [0]).map_or_else(|error| error.kind() == ErrorKind::ConnectionReset, |read| read == 0)
    }
}
