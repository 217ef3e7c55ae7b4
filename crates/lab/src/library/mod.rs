//! The crate's public face: a cluster for a user's own tests, with their code on simulated machines beside it.
//!
//! Whatever is `pub` here is promised to users, so it shows no type of the lab's insides.

mod app;
mod audit;
mod builder;

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

pub use app::App;
pub use audit::AuditReport;
pub use builder::LabBuilder;

use crate::action::{Action, Condition, Span, Target};
use crate::scenario::{Line, Teller, Telling, Told, rows};
use crate::{Cluster, LabError};
use app::{Installed, Processed};

/// How much virtual time [`Lab::run`], [`Lab::join`] and [`Lab::wait_until`] give what they wait for.
const PATIENCE: Duration = Duration::from_secs(60 * 60);
/// A failed test prints this much of the end of its story.
const LINES_SHOWN: usize = 200;

/// A simulated cluster that serves, and the machines of your apps.
///
/// Time is virtual, and passes only inside the methods that wait. The same build, seed and calls give the same run.
///
/// Like `assert!`, these methods panic to fail the test: on a mistake in their words, when they cannot do what they
/// were asked, and when an app or a node fails meanwhile. The lab then prints its [story](Self::story) and its seed.
pub struct Lab {
    cluster: Cluster,
    apps: BTreeMap<String, Installed>,
    processed: Processed,
    teller: Teller,
    story: Vec<Line>,
}

/// Why an action had no effect.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

impl Lab {
    /// Begins with three brokers, three controllers and Kafka's timeouts.
    pub fn builder() -> LabBuilder {
        LabBuilder::default()
    }

    fn new(cluster: Cluster) -> Self {
        let mut teller = Teller::new(Telling::Story);
        teller.pass_over_set_up(&cluster);
        Self { cluster, apps: BTreeMap::new(), processed: Processed::default(), teller, story: Vec::new() }
    }

    /// Carries out an action of a scenario, such as `kill leader orders-0` or `wait 10s`, and returns once it has
    /// taken effect.
    ///
    /// An app is `app NAME`, as in `cut app shop broker 1`, and also takes `kill`, `start`, `restart` (a kill and a
    /// start), `pause`, `resume`, `power-off` and `wipe`.
    #[track_caller]
    pub fn act(&mut self, action: &str) {
        if let Err(error) = self.try_act(action) {
            panic!("{error}");
        }
    }

    /// As [`act`](Self::act), for an action that may fail, such as killing the leader of a partition that has none.
    pub fn try_act(&mut self, action: &str) -> Result<(), Error> {
        self.teller.catch_up(&self.cluster);
        let outcome = self.act_on_app(action).unwrap_or_else(|| self.act_on_cluster(action));
        outcome.map_err(|error| Error(format!("{action}: {error}")))
    }

    /// Asserts a condition of a scenario, such as `isr orders-0 is 2,3` or `promises kept`.
    #[track_caller]
    pub fn expect(&mut self, condition: &str) {
        self.hand_in_processed();
        match condition.parse::<Condition>().map(|parsed| self.cluster.verify(&parsed)) {
            Ok(Ok(())) => self.teller.say(&self.cluster, Told::Met, condition),
            Ok(Err(instead)) => panic!("expected {condition}, but {instead}"),
            Err(error) => panic!("{condition}: {error}"),
        }
    }

    /// Lets time pass until `holds`, which is asked after every step of the simulation, for at most an hour.
    #[track_caller]
    pub fn wait_until(&mut self, holds: impl FnMut() -> bool) {
        if self.cluster.sim().run_until_true(PATIENCE, holds).is_err() {
            panic!("what the test waits for did not come true within {}", Span(PATIENCE));
        }
    }

    /// The fate of every record so far.
    pub fn audit(&self) -> AuditReport {
        self.hand_in_processed();
        AuditReport::new(self.cluster.audit())
    }

    /// The virtual time since the machines were switched on.
    pub fn now(&self) -> Duration {
        self.cluster.sim().now().since_origin()
    }

    /// What decides everything that is left to chance.
    pub fn seed(&self) -> u64 {
        self.cluster.sim().seed()
    }

    /// A digest of the run so far. If two runs with one seed differ in it, an app draws on something outside its
    /// [host](App::host).
    pub fn trace_hash(&self) -> u64 {
        self.cluster.sim().trace_hash()
    }

    /// Each action so far and its consequences, as text for people.
    pub fn story(&mut self) -> String {
        self.last_of_story(usize::MAX)
    }

    fn last_of_story(&mut self, lines: usize) -> String {
        self.teller.catch_up(&self.cluster);
        self.story.extend(self.teller.take_lines());
        rows(&self.story[self.story.len().saturating_sub(lines)..]).iter().map(|row| format!("{row}\n")).collect()
    }

    fn act_on_cluster(&mut self, text: &str) -> Result<(), LabError> {
        let action: Action =
            self.with_apps_as_clients(text).parse().map_err(|error| LabError::Invalid(format!("{error}")))?;
        self.teller.began(&self.cluster, &action);
        let outcome = self.perform(&action);
        match &outcome {
            Ok(told) => self.teller.ended(&self.cluster, &action, told),
            Err(error) => self.teller.came_to_nothing(&self.cluster, &action, error),
        }
        outcome.map(drop)
    }

    /// A condition that is waited for sees what the apps have processed meanwhile.
    fn perform(&mut self, action: &Action) -> Result<String, LabError> {
        let mut pending = self.cluster.begin(action)?;
        if let Action::Process(change, Target::Region(region)) = action.bare() {
            self.change_apps_in(region, *change);
        }
        loop {
            self.hand_in_processed();
            if let std::task::Poll::Ready(outcome) = self.cluster.poll(&mut pending) {
                return outcome;
            }
            self.cluster.pass_time(&pending);
        }
    }
}

impl fmt::Debug for Lab {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Lab").field("seed", &self.seed()).field("now", &self.now()).finish_non_exhaustive()
    }
}

impl Drop for Lab {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let story = self.last_of_story(LINES_SHOWN);
            eprintln!("\n{story}\nThe lab had seed {}, and stopped at {:.1}s.", self.seed(), self.now().as_secs_f64());
        }
    }
}
