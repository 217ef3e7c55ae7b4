//! Zstandard. Its contexts cost more to make than a small batch costs to decode, so each thread keeps its own.

use std::cell::{Cell, RefCell};

use bytes::BytesMut;
use zstd::zstd_safe::{self, CCtx, DCtx, InBuffer, OutBuffer};

use super::{Stop, invalid};

const LEVEL: i32 = 3;
/// A frame chooses the size of its window, and an unusually large one is not worth keeping.
const MAX_KEPT_CONTEXT_BYTES: usize = 9 << 20;
const MIN_ROOM_BYTES: usize = 64 << 10;

thread_local! {
    static COMPRESSOR: RefCell<CCtx<'static>> = RefCell::new(CCtx::create());
    /// Holds only a context that stands between two frames.
    static DECOMPRESSOR: Cell<Option<DCtx<'static>>> = const { Cell::new(None) };
}

pub(super) fn compress(plain: &[u8], out: &mut BytesMut) {
    let start = out.len();
    out.resize(start + zstd_safe::compress_bound(plain.len()), 0);
    let length = COMPRESSOR.with_borrow_mut(|context| context.compress(&mut out[start..], plain, LEVEL));
    out.truncate(start + length.expect("the output has room for the worst case"));
}

pub(super) fn decompress(compressed: &[u8], plain: &mut Vec<u8>, limit: usize) -> Result<(), Stop> {
    let mut context = DECOMPRESSOR.take().unwrap_or_else(DCtx::create);
    let mut input = InBuffer::around(compressed);
    loop {
        let filled = plain.len();
        if filled > limit {
            return Err(Stop::AtLimit);
        }
        if filled == plain.capacity() {
            plain.reserve_exact(filled.max(MIN_ROOM_BYTES).min((limit - filled).saturating_add(1)));
        }
        let wanted = context
            .decompress_stream(&mut OutBuffer::around_pos(plain, filled), &mut input)
            .map_err(|code| invalid(zstd_safe::get_error_name(code)))?;
        if input.pos() == compressed.len() {
            if wanted == 0 {
                break;
            }
            if plain.len() < plain.capacity() {
                return Err(invalid("they end early"));
            }
        }
    }
    if context.sizeof() <= MAX_KEPT_CONTEXT_BYTES {
        DECOMPRESSOR.set(Some(context));
    }
    Ok(())
}
