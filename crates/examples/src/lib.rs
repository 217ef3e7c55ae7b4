//! Three example applications of `klamm-streams`. Each module is one topology, and is meant to be read.
//!
//! The program `klamm-examples` runs them against a real cluster, and Klamm's lab runs the same code in its simulator.
//!
//! A topology also runs without a cluster:
//!
//! ```
//! use klamm_examples::totals::{self, PAYMENTS, TOTALS};
//! use klamm_streams::{Record, TestDriver, Timestamp, serdes};
//!
//! let (account, amount) = (serdes::string(), totals::amount());
//! let mut driver = TestDriver::new(&totals::topology()?)?;
//! for payment in [250, -30] {
//!     driver.pipe(PAYMENTS, (&account, &amount), Record::new("alice".into(), payment, Timestamp(0)))?;
//! }
//! let totals = driver.take(TOTALS, (&account, &amount))?;
//! assert_eq!(Vec::from_iter(totals.iter().map(|total| total.value)), [250, 220]);
//! # Ok::<(), klamm_streams::Error>(())
//! ```

pub mod clicks;
pub mod orders;
pub mod totals;

use klamm_streams::{Error, Host, Streams, StreamsBuilder, Topology};

/// One of the examples, with its own options.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Example {
    Orders(orders::Options),
    Totals,
    Clicks(clicks::Options),
}

impl Example {
    pub const NAMES: [&str; 3] = ["totals", "orders", "clicks"];

    pub fn named(name: &str) -> Option<Self> {
        let all = [Self::Orders(Default::default()), Self::Totals, Self::Clicks(Default::default())];
        all.into_iter().find(|example| example.name() == name)
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::Orders(_) => "orders",
            Self::Totals => "totals",
            Self::Clicks(_) => "clicks",
        }
    }

    /// Takes one of the example's own options. `false` means that the key is none of them.
    pub fn set(&mut self, key: &str, value: &str) -> Result<bool, String> {
        match self {
            Self::Orders(options) => Ok(options.set(key, value)),
            Self::Totals => Ok(false),
            Self::Clicks(options) => options.set(key, value),
        }
    }

    /// The topics that it reads.
    pub fn inputs(&self) -> Vec<&'static str> {
        match self {
            Self::Orders(_) => vec![orders::ORDERS],
            Self::Totals => vec![totals::PAYMENTS],
            Self::Clicks(options) => options.inputs(),
        }
    }

    /// The topics that it writes its results to.
    pub fn outputs(&self) -> Vec<&'static str> {
        match self {
            Self::Orders(_) => vec![orders::SMALL, orders::LARGE],
            Self::Totals => vec![totals::TOTALS],
            Self::Clicks(options) => options.outputs(),
        }
    }

    /// Where it puts the records that it cannot use. Without such a topic, it counts and skips them.
    pub fn dead_letters(&self) -> Option<&'static str> {
        matches!(self, Self::Orders(_)).then_some(orders::DEAD)
    }

    /// An instance that lacks only `bootstrap.servers`. Later settings override those that it has.
    pub fn instance(&self, host: &Host) -> Result<StreamsBuilder, Error> {
        let dead_letters = self.dead_letters().map(|topic| ("errors.dead.letter.queue.topic.name", topic));
        let builder = Streams::builder(host, &self.topology(host)?).set("application.id", self.name());
        let handlers = ["deserialization.exception.handler", "processing.exception.handler"];
        Ok(builder.set_all(dead_letters).set_all(handlers.map(|handler| (handler, "continue"))))
    }

    fn topology(&self, host: &Host) -> Result<Topology, Error> {
        match self {
            Self::Orders(options) => orders::topology(&options.registry(host)?),
            Self::Totals => totals::topology(),
            Self::Clicks(options) => clicks::topology(options),
        }
    }
}
