//! A run as text that is safe in a URL.
//!
//! ```text
//! link = version "~" base64url(deflate(postcard(Script)) crc:u32)
//! ```
//!
//! The version is Klamm's own, since a seed repeats a run only in the build that made it. The checksum is a
//! little-endian CRC-32C.

use std::io::{Read, Write};
use std::ops::Range;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use crc_fast::CrcAlgorithm;
use flate2::Compression;
use flate2::read::DeflateDecoder;
use flate2::write::DeflateEncoder;
use klamm_lab::internal::Input;

use super::{Script, has_outside_clients};

pub(super) const VERSION: &str = env!("CARGO_PKG_VERSION");
/// Well within what browsers take as an address.
const LINK_BYTES: usize = 512 << 10;
const SCRIPT_BYTES: usize = 4 << 20;
/// From 1970 to the year 10000. Far beyond that, sums of timestamps overflow.
const CALENDAR_MS: Range<i64> = 0..253_402_300_800_000;
const DAMAGED: &str = "the link is damaged or was cut short; copy the whole of it again";
const TOO_LONG: &str = "this run is too long for a link; export it as a scenario file";

/// Refuses a run that outside clients have taken part in.
pub fn link(script: &Script) -> Result<String, String> {
    if has_outside_clients(script) {
        return Err("a link cannot hold what outside clients sent. Move the cursor to before the first one came, or \
                    record such a run with `klamm lab --save FILE`"
            .to_owned());
    }
    let bytes = postcard::to_stdvec(script).expect("a script is plain data");
    Some(&bytes)
        .filter(|bytes| bytes.len() <= SCRIPT_BYTES)
        .map(|bytes| seal(bytes))
        .filter(|link| link.len() <= LINK_BYTES)
        .ok_or_else(|| TOO_LONG.to_owned())
}

/// Makes a link of any bytes, which lets a test get past the checksum.
pub fn seal(script: &[u8]) -> String {
    let mut encoder = DeflateEncoder::new(Vec::new(), Compression::default());
    let mut packed = encoder.write_all(script).and_then(|()| encoder.finish()).expect("memory takes every write");
    packed.extend(checksum(&packed));
    format!("{VERSION}~{}", BASE64_URL_SAFE_NO_PAD.encode(packed))
}

pub(super) fn read(link: &str) -> Result<Script, String> {
    let (version, body) = link.trim().split_once('~').ok_or(DAMAGED)?;
    if version != VERSION && is_version(version) {
        return Err(format!(
            "the link was made by Klamm {version}, and this is {VERSION}. A seed repeats a run only in the version \
             that made it: open the link there and export it as a scenario file, which every later version plays"
        ));
    }
    let script = Some(body).filter(|_| version == VERSION && link.len() <= LINK_BYTES).and_then(unpack);
    script.filter(could_be_shared).ok_or_else(|| DAMAGED.to_owned())
}

fn could_be_shared(script: &Script) -> bool {
    let has_odd_date = |(_, input): &(_, Input)| matches!(input, Input::Calendar(ms) if !CALENDAR_MS.contains(ms));
    script.end.is_some()
        && !has_outside_clients(script)
        && CALENDAR_MS.contains(&script.setup.calendar_ms)
        && !script.inputs.iter().any(has_odd_date)
}

fn unpack(body: &str) -> Option<Script> {
    let packed = BASE64_URL_SAFE_NO_PAD.decode(body).ok()?;
    let (packed, _) = packed.split_last_chunk().filter(|(packed, sum)| checksum(packed) == **sum)?;
    let mut bytes = Vec::new();
    DeflateDecoder::new(packed).take(SCRIPT_BYTES as u64).read_to_end(&mut bytes).ok()?;
    let (script, rest) = postcard::take_from_bytes(&bytes).ok()?;
    rest.is_empty().then_some(script)
}

fn is_version(text: &str) -> bool {
    let release = text.split(['-', '+']).next().unwrap_or_default();
    text.len() <= 32 && release.split('.').count() == 3 && release.split('.').all(|part| part.parse::<u32>().is_ok())
}

fn checksum(bytes: &[u8]) -> [u8; 4] {
    (crc_fast::checksum(CrcAlgorithm::Crc32Iscsi, bytes) as u32).to_le_bytes()
}
