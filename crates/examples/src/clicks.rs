//! Windows and joins on event time. Every topic has a user's name as its key, and text as its value.
//!
//! | Part | Reads | Writes |
//! |---|---|---|
//! | `rates` | `clicks` | `click-rates`: each user's clicks in each minute |
//! | `pairs` | `clicks`, `views` | `click-pairs`: each click with each view within five minutes of it |
//! | `profiles` | `clicks`, `users` | `click-profiles`: each click with what was known of its user at the time |

use std::time::Duration;

use klamm_streams::{Error, JoinWindow, Stream, Topology, TopologyBuilder, Windows, serdes};
use serde::{Deserialize, Serialize};

pub const CLICKS: &str = "clicks";
pub const VIEWS: &str = "views";
pub const USERS: &str = "users";
pub const RATES: &str = "click-rates";
pub const PAIRS: &str = "click-pairs";
pub const PROFILES: &str = "click-profiles";
pub const RATE_STORE: &str = "rates";

/// How late a click or a view may arrive, and still find its partner.
pub const JOIN_GRACE: Duration = Duration::from_secs(3600);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rate {
    /// Of the window, in milliseconds since 1970.
    pub start: i64,
    pub clicks: i64,
}

pub fn topology(options: &Options) -> Result<Topology, Error> {
    let builder = TopologyBuilder::new();
    let clicks = builder.stream(CLICKS, serdes::string(), serdes::string());
    if options.rates {
        rates(&clicks, options);
    }
    // A join finds a key only in the partition where this application would have put it.
    let clicks = if options.repartition { clicks.repartition("by-user") } else { clicks };
    if options.pairs {
        let views = builder.stream(VIEWS, serdes::string(), serdes::string());
        let window = JoinWindow::within(options.within).grace(JOIN_GRACE);
        let pairs = clicks.join("pairs", &views, window, |click, view| format!("{click} on {view}"));
        pairs.with_value_serde(serdes::string()).to(PAIRS);
    }
    if options.profiles {
        let users = builder.table(USERS, "profiles", serdes::string(), serdes::string());
        let profiles = clicks.join_table(&users, |click, user| format!("{click} by {user}"));
        profiles.with_value_serde(serdes::string()).to(PROFILES);
    }
    builder.build()
}

fn rates(clicks: &Stream<String, String>, options: &Options) {
    clicks
        .group_by_key()
        .windowed(Windows::tumbling(options.window).grace(options.grace))
        .count(RATE_STORE)
        .to_stream()
        .map(|window, clicks| (window.key, Rate { start: window.start.0, clicks: clicks.unwrap_or(0) }))
        .with_key_serde(serdes::string())
        .with_value_serde(serdes::json())
        .to(RATES);
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Options {
    /// These three are set together, by the list `parts`.
    pub rates: bool,
    pub pairs: bool,
    pub profiles: bool,
    /// The length of a rate's window, and how long after its end it still takes clicks.
    pub window: Duration,
    pub grace: Duration,
    /// How far apart a pair may be.
    pub within: Duration,
    /// Whether clicks pass through a repartition topic on their way to the joins.
    pub repartition: bool,
}

impl Default for Options {
    fn default() -> Self {
        let [window, grace, within] = [60, 30, 300].map(Duration::from_secs);
        Self { rates: true, pairs: true, profiles: true, window, grace, within, repartition: false }
    }
}

impl Options {
    pub(crate) fn set(&mut self, key: &str, value: &str) -> Result<bool, String> {
        let unfit = |wanted: &str| format!("{value:?} does not fit {key}; expected {wanted}");
        let time = |least_ms: u128| {
            let fits = |time: &Duration| (least_ms..=86_400_000).contains(&time.as_millis());
            let time = humantime::parse_duration(value).ok().filter(fits);
            time.ok_or_else(|| unfit(&format!("a duration such as 30s, from {least_ms}ms to 24h")))
        };
        match key {
            "parts" => {
                let (known, given) = (["rates", "pairs", "profiles"], || value.split(',').map(str::trim));
                if !given().all(|part| known.contains(&part)) {
                    return Err(unfit("some of rates, pairs and profiles"));
                }
                [self.rates, self.pairs, self.profiles] = known.map(|part| given().any(|it| it == part));
            }
            "window" => self.window = time(1)?,
            "grace" => self.grace = time(0)?,
            "within" => self.within = time(0)?,
            "repartition" => self.repartition = value.parse().map_err(|_| unfit("true or false"))?,
            _ => return Ok(false),
        }
        Ok(true)
    }

    pub(crate) fn inputs(&self) -> Vec<&'static str> {
        [Some(CLICKS), self.pairs.then_some(VIEWS), self.profiles.then_some(USERS)].into_iter().flatten().collect()
    }

    pub(crate) fn outputs(&self) -> Vec<&'static str> {
        let outputs = [self.rates.then_some(RATES), self.pairs.then_some(PAIRS), self.profiles.then_some(PROFILES)];
        outputs.into_iter().flatten().collect()
    }
}
