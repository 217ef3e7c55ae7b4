//! Operators on event time: windowed aggregates, suppression, and joins of two streams.
//!
//! Each has its own stream time, the latest that it has met, in a register. None reads the wall clock. So results
//! depend only on the order of the input, whatever crashes came between.

mod aggregating;
mod grouped;
mod joins;
mod key;
mod pairing;
mod queue;
#[cfg(test)]
mod restarts;
mod shapes;
mod sliding;
mod suppress;
mod unmatched;

use klamm_client::Timestamp;
use klamm_events::WindowView;

pub use grouped::{GroupedSessions, GroupedWindows};
pub use key::Windowed;
pub(crate) use shapes::Closing;
pub use shapes::{JoinWindow, Sessions, Windows};

use crate::serdes::{Encoding, Field, Part};
use crate::store::{Key, Layout};
use crate::task::Flow;
use crate::topology::{RegisterId, StoreId, StoreSpec};

/// The window of a store's row. That of a join's row is the span in which it finds partners.
pub(crate) fn window_view(store: &StoreSpec, key: Key<'_>) -> Option<WindowView> {
    let (start, end) = span(store.layout, key)?;
    Some(WindowView {
        start: Timestamp((start - store.closing.lead).max(0)),
        end: Timestamp(end),
        grace_at: Timestamp(end.saturating_add(store.closing.open)),
        closes_at: Timestamp(store.closing.time(end)),
    })
}

fn span(layout: Layout, key: Key<'_>) -> Option<(i64, i64)> {
    match (key, layout) {
        (Key::Window { start, .. }, Layout::Windows { size_ms, .. }) => Some((start, start.saturating_add(size_ms))),
        (Key::Session { start, end, .. }, _) => Some((start, end)),
        _ => None,
    }
}

/// Moves an operator's stream time on to `time`, and gives it.
fn observe(flow: &mut Flow<'_>, register: RegisterId, time: Timestamp) -> i64 {
    let observed = flow.register(register);
    *observed = time.0.max(*observed);
    *observed
}

fn field<'a>(flow: &Flow<'a>, store: StoreId, part: Part) -> Field<'a> {
    Field { topic: flow.plan.changelog(store), part }
}

/// Shows the bytes of a bookkeeping store, if they are as expected.
struct Shown<Show>(Show);

impl<Show: Fn(&[u8]) -> Option<String> + Send + Sync> Encoding for Shown<Show> {
    fn show(&self, bytes: &[u8]) -> String {
        self.0(bytes).unwrap_or_else(|| bytes.escape_ascii().to_string())
    }
}
