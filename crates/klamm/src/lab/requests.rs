//! The little that the bridge reads of what a client sends: who it is, and where a request begins that adds
//! to the disks. Judging requests is the broker's job, so nothing is refused here.

use klamm_lab::internal::ANONYMOUS_CLIENT as ANONYMOUS;
use klamm_wire::ApiKey;

const LENGTH_BYTES: usize = 4;
/// A frame's length and its API key.
const PREFIX_BYTES: usize = LENGTH_BYTES + 2;
/// After the prefix come a version and a correlation id, and then the client id's length.
const CLIENT_ID_AT: usize = PREFIX_BYTES + 2 + 4 + 2;
/// No client opens with a longer request, so one that claims to is left for the broker to judge at once.
const FIRST_REQUEST_BYTES: usize = 100 << 20;
const CLIENT_ID_BYTES: usize = 255;

/// What a request adds to the disks, from less to more.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Growth {
    /// Offsets, transactions, topics and partitions.
    Bookkeeping,
    Records,
}

impl Growth {
    fn of(api_key: i16) -> Option<Self> {
        use ApiKey::{CreatePartitions, CreateTopics, InitProducerId, OffsetCommit, Produce, TxnOffsetCommit};
        let bookkeeping = [OffsetCommit, TxnOffsetCommit, InitProducerId, CreateTopics, CreatePartitions];
        if api_key == Produce.code() {
            return Some(Self::Records);
        }
        bookkeeping.iter().any(|api| api.code() == api_key).then_some(Self::Bookkeeping)
    }
}

/// The client id in the first request of a connection, or `None` if more must arrive first.
pub fn client_id(bytes: &[u8]) -> Option<&str> {
    let frame_end = LENGTH_BYTES.saturating_add(u32::from_be_bytes(*bytes.first_chunk()?) as usize);
    if !(CLIENT_ID_AT..=FIRST_REQUEST_BYTES).contains(&frame_end) {
        return Some(ANONYMOUS);
    }
    let length = usize::from(u16::from_be_bytes(*bytes.get(..CLIENT_ID_AT)?.last_chunk()?));
    if !(1..=CLIENT_ID_BYTES).contains(&length) || CLIENT_ID_AT + length > frame_end {
        return Some(ANONYMOUS);
    }
    let id = str::from_utf8(bytes.get(CLIENT_ID_AT..CLIENT_ID_AT + length)?).ok();
    Some(id.filter(|id| !id.contains(char::is_control)).unwrap_or(ANONYMOUS))
}

/// Follows the frames of one connection.
#[derive(Default)]
pub struct Frames {
    prefix: Vec<u8>,
    /// What is left of the current frame after its prefix.
    rest: usize,
}

impl Frames {
    /// Takes the next bytes, and tells the most that a request which begins in them adds.
    pub fn growth(&mut self, mut bytes: &[u8]) -> Option<Growth> {
        let mut found = None;
        loop {
            let skipped = self.rest.min(bytes.len());
            self.rest -= skipped;
            let (part, later) =
                bytes[skipped..].split_at((PREFIX_BYTES - self.prefix.len()).min(bytes.len() - skipped));
            self.prefix.extend_from_slice(part);
            let [a, b, c, d, key_high, key_low] = self.prefix[..] else { return found };
            found = found.max(Growth::of(i16::from_be_bytes([key_high, key_low])));
            self.rest = (u32::from_be_bytes([a, b, c, d]) as usize).saturating_sub(PREFIX_BYTES - LENGTH_BYTES);
            self.prefix.clear();
            bytes = later;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn request(key: u8, id_length: i16, rest: &[u8]) -> Vec<u8> {
        let body = [&[0, key, 0, 3, 0, 0, 0, 7], &id_length.to_be_bytes()[..], rest].concat();
        [&(body.len() as u32).to_be_bytes()[..], &body].concat()
    }

    #[test]
    fn client_is_named_once_its_whole_id_has_come() {
        let bytes = request(18, 7, b"billing and a body");
        assert!((0..21).all(|length| client_id(&bytes[..length]).is_none()));
        assert_eq!(client_id(&bytes[..21]), Some("billing"));
    }

    #[test]
    fn unusable_id_is_anonymous_without_waiting_for_more() {
        let false_lengths = [vec![0xff; 4], vec![0; 4], b"GET ".to_vec(), request(18, 200, b"short")];
        let odd_ids = [request(18, -1, b""), request(18, 0, b""), request(18, 2, b"\xff\xfe"), request(18, 2, b"a\n")];
        for bytes in false_lengths.iter().chain(&odd_ids) {
            assert_eq!(client_id(bytes), Some(ANONYMOUS), "{bytes:?}");
        }
    }

    #[test]
    fn produce_is_found_once_however_the_stream_is_cut() {
        let stream = [request(18, 0, &[0; 9]), request(0, 0, &[0; 30]), request(1, 0, &[0; 9])].concat();
        for size in 1..=stream.len() {
            let mut frames = Frames::default();
            let found: Vec<_> =
                stream.chunks(size).map(|chunk| frames.growth(chunk) == Some(Growth::Records)).collect();
            let key_end = 23 + PREFIX_BYTES - 1;
            assert!(found.iter().enumerate().all(|(place, found)| *found == (place == key_end / size)), "{size}");
        }
    }
}
