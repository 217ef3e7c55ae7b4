//! Lines for standard error, written by a thread of their own.
//!
//! Events are reported with locks held, so a slow terminal or an unread pipe must never hold up their reporter. Lines
//! that find the backlog full are dropped, and their number is told.

use std::cell::Cell;
use std::fmt::{Display, Write as _};
use std::io::{self, Write as _};
use std::sync::Once;
use std::time::Duration;
use std::{mem, panic, process, thread};

use klamm_events::Severity;
use parking_lot::{Condvar, Mutex};

const BACKLOG_BYTES: usize = 4 << 20;
/// How long a process that is ending waits for standard error to take its last lines.
const FLUSH_PATIENCE: Duration = Duration::from_secs(2);

struct Backlog {
    text: String,
    dropped_lines: u64,
    is_being_written: bool,
}

static BACKLOG: Mutex<Backlog> = Mutex::new(Backlog { text: String::new(), dropped_lines: 0, is_being_written: false });
static CHANGED: Condvar = Condvar::new();

thread_local! {
    static UNWINDS: Cell<bool> = const { Cell::new(false) };
}

/// Queues a line, and returns at once.
pub fn write(line: impl Display) {
    static WRITER: Once = Once::new();
    WRITER.call_once(|| drop(thread::spawn(write_for_ever)));
    let line = format!("{line}\n");
    let mut backlog = BACKLOG.lock();
    if backlog.text.len() < BACKLOG_BYTES {
        backlog.text.push_str(&line);
    } else {
        backlog.dropped_lines += 1;
    }
    CHANGED.notify_all();
}

/// Waits a little for the queued lines to be written.
pub fn flush() {
    let is_busy = |backlog: &mut Backlog| backlog.is_being_written || !backlog.text.is_empty();
    CHANGED.wait_while_for(&mut BACKLOG.lock(), is_busy, FLUSH_PATIENCE);
}

/// Makes a panic on any thread end the process, after the lines that led up to it. A server that lost one task to a
/// broken invariant would otherwise run on in a state that nobody has thought about.
pub fn exit_on_panic() {
    let describe = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        flush();
        describe(panic);
        if !UNWINDS.get() {
            process::exit(crate::COULD_NOT_RUN.into());
        }
    }));
}

/// Exempts `work` from [`exit_on_panic`], so that a panic in it unwinds. It must change nothing that others rely on.
pub fn unwinding_on_panic<T>(work: impl FnOnce() -> T) -> T {
    let before = UNWINDS.replace(true);
    let result = work();
    UNWINDS.set(before);
    result
}

fn write_for_ever() {
    loop {
        let mut backlog = BACKLOG.lock();
        backlog.is_being_written = false;
        CHANGED.notify_all();
        CHANGED.wait_while(&mut backlog, |backlog| backlog.text.is_empty());
        backlog.is_being_written = true;
        let (mut text, dropped) = (mem::take(&mut backlog.text), mem::take(&mut backlog.dropped_lines));
        drop(backlog);
        if dropped > 0 {
            let message = format_args!("{dropped} lines were dropped, because standard error did not keep up");
            let _ = writeln!(text, "{}", crate::node_log::line(Severity::Warning, None, message, None));
        }
        // With standard error closed, there is nobody left to tell.
        let _ = io::stderr().write_all(text.as_bytes());
    }
}

/// Text that may quote a client, made safe for one line of a log or a terminal.
pub fn printable(text: impl Display) -> String {
    text.to_string().replace(char::is_control, "\u{fffd}")
}
