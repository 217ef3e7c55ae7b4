//! The lab as WebAssembly, which `cargo xtask site` builds and `web/src/site/` runs. This crate is internal to Klamm.
//!
//! An instance holds one run, for one viewer. JSON passes both ways through one buffer: the worker writes to where
//! [`make_room`] says, calls a function, and reads [`message_bytes`] from [`message`]. A panic ends the instance, and
//! leaves its description in that buffer.
//!
//! What the worker does, here from Rust:
//!
//! ```
//! use klamm_site::{make_room, message, message_bytes, open_run, take_notifications, tick};
//!
//! let opening = br#"{"kind": "free", "topology": "standard", "seed": "1", "fastFailover": true, "settings": []}"#;
//! // SAFETY: there is room for that many bytes until the next call.
//! unsafe { make_room(opening.len()).copy_from(opening.as_ptr(), opening.len()) };
//! assert!(open_run());
//!
//! tick(16.0);
//! take_notifications();
//! // SAFETY: the message stays as it is until another replaces it.
//! let json = unsafe { std::slice::from_raw_parts(message(), message_bytes()) };
//! assert!(json.starts_with(br#"[{"type":"update""#));
//! ```

#![allow(unsafe_code, reason = "only to give the exports their names")]

use std::cell::RefCell;
use std::time::Duration;

use klamm_page::protocol::{Opening, Request};
use klamm_page::{Desk, PRIVATE_FILM_BYTES, ViewerId};

const VIEWER: ViewerId = 0;

thread_local! {
    static MESSAGE: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
    static DESK: RefCell<Option<Desk>> = const { RefCell::new(None) };
}

#[unsafe(no_mangle)]
pub extern "C" fn make_room(bytes: usize) -> *mut u8 {
    MESSAGE.set(vec![0; bytes]);
    MESSAGE.with_borrow_mut(|message| message.as_mut_ptr())
}

#[unsafe(no_mangle)]
pub extern "C" fn message() -> *const u8 {
    MESSAGE.with_borrow(|message| message.as_ptr())
}

#[unsafe(no_mangle)]
pub extern "C" fn message_bytes() -> usize {
    MESSAGE.with_borrow(Vec::len)
}

/// Takes an [`Opening`]. If it fails, the message says why.
#[unsafe(no_mangle)]
pub extern "C" fn open_run() -> bool {
    std::panic::set_hook(Box::new(|panic| MESSAGE.set(panic.to_string().into_bytes())));
    attempt(|message| {
        let opening: Opening = serde_json::from_slice(message).map_err(unreadable)?;
        let mut desk = Desk::open(&opening, PRIVATE_FILM_BYTES)?;
        desk.join(VIEWER);
        DESK.set(Some(desk));
        Ok(())
    })
}

/// Takes a [`Request`]. If it fails, the message says why.
#[unsafe(no_mangle)]
pub extern "C" fn receive() -> bool {
    attempt(|message| {
        let request: Request = serde_json::from_slice(message).map_err(unreadable)?;
        at_desk(|desk| desk.receive(VIEWER, request));
        Ok(())
    })
}

/// [`Desk::tick`], in milliseconds.
#[unsafe(no_mangle)]
pub extern "C" fn tick(elapsed_ms: f64) -> f64 {
    let elapsed = Duration::try_from_secs_f64(elapsed_ms / 1000.0).unwrap_or_default();
    at_desk(|desk| desk.tick(elapsed)).as_secs_f64() * 1000.0
}

/// The message becomes a list of them.
#[unsafe(no_mangle)]
pub extern "C" fn take_notifications() {
    let notifications = Vec::from_iter(at_desk(Desk::take_notifications).into_iter().map(|(_, it)| it));
    MESSAGE.set(serde_json::to_vec(&notifications).expect("the protocol is JSON"));
}

/// The linker puts this in the place of `SystemTime::now`, which panics in a browser. hyper's server calls that even
/// with its Date header off.
#[cfg(target_family = "wasm")]
#[unsafe(export_name = concat!("__wrap_", env!("KLAMM_CLOCK_SYMBOL", "build this with `cargo xtask site`")))]
pub fn stopped_clock() -> std::time::SystemTime {
    std::time::UNIX_EPOCH
}

fn attempt(work: impl FnOnce(&[u8]) -> Result<(), String>) -> bool {
    work(&MESSAGE.take()).map_err(|reason| MESSAGE.set(reason.into_bytes())).is_ok()
}

fn at_desk<T>(work: impl FnOnce(&mut Desk) -> T) -> T {
    DESK.with_borrow_mut(|desk| work(desk.as_mut().expect("a run is opened first")))
}

fn unreadable(error: serde_json::Error) -> String {
    format!("the request cannot be read: {error}")
}
