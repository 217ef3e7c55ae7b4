//! Waiting longer after each failure (KIP-580).

use std::time::Duration;

use klamm_settings::ClientSettings;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Backoff {
    first: Duration,
    longest: Duration,
}

impl Backoff {
    pub fn of_retries(settings: &ClientSettings) -> Self {
        Self { first: settings.retry_backoff, longest: settings.retry_backoff_max }
    }

    pub fn of_reconnects(settings: &ClientSettings) -> Self {
        Self {
            first: settings.reconnect_backoff,
            longest: settings.reconnect_backoff_max.max(settings.reconnect_backoff),
        }
    }

    /// The wait after so many failures in a row. `random` moves it by up to a fifth, so that clients spread out.
    pub fn after(self, failures: u32, random: u64) -> Duration {
        let doubled = self.first.saturating_mul(1 << failures.saturating_sub(1).min(20)).min(self.longest);
        let percent = 80 + (random % 41) as u32;
        // Even a backoff of zero lets time pass, or a failure that needs no network would spin.
        (doubled / 100).saturating_mul(percent).min(self.longest).max(Duration::from_millis(1))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_wait_doubles_up_to_its_bound() {
        let backoff = Backoff { first: Duration::from_millis(100), longest: Duration::from_secs(1) };
        let millis = |failures, random| backoff.after(failures, random).as_millis();
        assert_eq!([1, 2, 3, 4, 5, u32::MAX].map(|failures| millis(failures, 20)), [100, 200, 400, 800, 1000, 1000]);
        assert_eq!([millis(1, 0), millis(1, 40), millis(9, 40)], [80, 120, 1000]);
    }
}
