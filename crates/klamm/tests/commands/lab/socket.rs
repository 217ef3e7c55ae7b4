//! As much of a WebSocket client as it takes to stand in for the page.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::time::Instant;

use serde_json::{Value, json};

use super::Lab;
use crate::running::PATIENCE;

const TEXT: u8 = 0x81;
const PING: u8 = 0x89;
const PONG: u8 = 0x8a;

pub struct Socket {
    stream: BufReader<TcpStream>,
    last_id: u32,
}

impl Socket {
    /// Gives the status code of a refusal.
    pub fn connect(lab: &Lab, host: &str, origin: &str) -> Result<Self, u16> {
        let mut stream = TcpStream::connect(format!("127.0.0.1:{}", lab.http_port)).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        stream.set_nodelay(true).unwrap();
        let upgrade = "Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\n\
                       Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==";
        write!(stream, "GET /api/page HTTP/1.1\r\nHost: {host}\r\nOrigin: {origin}\r\n{upgrade}\r\n\r\n").unwrap();
        let mut stream = BufReader::new(stream);
        let head: Vec<_> = (&mut stream).lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
        match head[0][9..12].parse().unwrap() {
            101 => Ok(Self { stream, last_id: 0 }),
            status => Err(status),
        }
    }

    pub fn to(lab: &Lab) -> Self {
        Self::connect(lab, "localhost:80", "http://localhost:80").unwrap()
    }

    pub fn live(lab: &Lab) -> Self {
        let mut socket = Self::to(lab);
        socket.open(json!({"kind": "live"})).unwrap();
        socket
    }

    pub fn open(&mut self, opening: Value) -> Result<Value, String> {
        self.ask(json!({"type": "open", "opening": opening}))
    }

    pub fn act(&mut self, action: &str) -> Result<Value, String> {
        self.ask(json!({"type": "act", "action": action}))
    }

    pub fn tell(&mut self, command: &str) -> Result<Value, String> {
        self.ask(json!({"type": command}))
    }

    /// Skips updates.
    pub fn ask(&mut self, command: Value) -> Result<Value, String> {
        self.request(command);
        let reply = std::iter::repeat_with(|| self.hear()).find(|heard| heard["type"] != "update").unwrap();
        assert_eq!(reply["id"], self.last_id, "{reply}");
        reply["reason"].as_str().map_or(Ok(reply["answer"]["value"].clone()), |reason| Err(reason.to_owned()))
    }

    pub fn update(&mut self) -> Value {
        self.request(json!({"type": "next"}));
        self.hear()["update"].take()
    }

    pub fn request(&mut self, command: Value) {
        self.last_id += 1;
        self.say(&json!({"id": self.last_id, "command": command}).to_string());
    }

    pub fn say(&mut self, text: &str) {
        self.write(TEXT, text.as_bytes());
    }

    pub fn hear(&mut self) -> Value {
        let deadline = Instant::now() + PATIENCE;
        loop {
            assert!(Instant::now() < deadline, "only pings have come");
            let [kind, length] = self.read();
            let length = match length {
                126 => u16::from_be_bytes(self.read()).into(),
                127 => u64::from_be_bytes(self.read()) as usize,
                short => short.into(),
            };
            let mut payload = vec![0; length];
            self.stream.read_exact(&mut payload).unwrap();
            match kind {
                PING => self.write(PONG, &payload),
                _ => return serde_json::from_slice(&payload).unwrap(),
            }
        }
    }

    fn read<const N: usize>(&mut self) -> [u8; N] {
        let mut bytes = [0; N];
        self.stream.read_exact(&mut bytes).unwrap();
        bytes
    }

    /// With a mask of zeros, which leaves the payload as it is.
    fn write(&mut self, kind: u8, payload: &[u8]) {
        let length = match payload.len() {
            short @ ..126 => vec![0x80 | short as u8],
            middling @ ..65536 => [&[0xfe][..], &(middling as u16).to_be_bytes()].concat(),
            long => [&[0xff][..], &(long as u64).to_be_bytes()].concat(),
        };
        self.stream.get_mut().write_all(&[&[kind][..], &length, &[0; 4], payload].concat()).unwrap();
    }
}
