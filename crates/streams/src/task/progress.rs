//! The note that a task commits with its offsets: stream time, and its registers.
//!
//! It is text: `k1`, the format's version, then the stream time and each register as `NAME=NUMBER`, with spaces between.
//! The name is the CRC-32C of the register's, in hexadecimal, so that a long one fits a commit's 4 KiB. Other
//! words are skipped, such as those that the runtime adds.

use std::fmt::Write;

use klamm_client::Timestamp;

use super::{Plan, State};
use crate::topology::RegisterId;

const VERSION: &str = "k1";

fn registers<'a>(plan: &'a Plan, state: &State) -> impl Iterator<Item = (RegisterId, String)> + use<'a> {
    plan.topology.0.subtopologies[state.id.subtopology as usize].registers.iter().map(|&register| {
        let name = plan.graph().registers[register.0].name.as_bytes();
        (register, format!("{:x}", crc_fast::checksum(crc_fast::CrcAlgorithm::Crc32Iscsi, name)))
    })
}

pub(super) fn write(plan: &Plan, state: &State) -> String {
    let mut note = format!("{VERSION} {}", state.stream_time.map_or(-1, |time| time.0));
    for (register, name) in registers(plan, state) {
        let _ = write!(note, " {name}={}", state.registers[register.0]);
    }
    note
}

/// Takes a note in, unless the task has met a later one. Other notes, as after a reset of offsets, are ignored.
pub(super) fn read(plan: &Plan, state: &mut State, note: &str) {
    let mut words = note.split(' ');
    let (Some(VERSION), Some(Ok(time))) = (words.next(), words.next().map(str::parse)) else { return };
    if Timestamp(time).known() < state.stream_time {
        return;
    }
    state.stream_time = Timestamp(time).known();
    for (register, name) in registers(plan, state) {
        let saved = words.clone().find_map(|word| word.strip_prefix(&name)?.strip_prefix('=')?.parse().ok());
        state.registers[register.0] = saved.unwrap_or(state.registers[register.0]);
    }
}
