//! How long to pause between attempts.

use std::time::Duration;

const SHORTEST: Duration = Duration::from_millis(1);

/// An eighth of the time already waited, so that what comes up soon is found soon, and a long outage costs little.
pub(crate) fn pause_after(waited: Duration, longest: Duration) -> Duration {
    (waited / 8).min(longest).max(SHORTEST)
}
