//! Drives a desk as a page and its owner would, with a clock that is moved by hand.

mod bounds;
mod guided;
mod live;
mod regions;
mod rewinding;
mod time;

use std::time::Duration;

use klamm_lab::internal::{Setup, Stage};

use super::*;
use crate::protocol::{Clock, Place, RunInfo, Scene};

const BYTES: usize = 256 << 20;
const TICK: Duration = Duration::from_millis(40);
const VIEWER: ViewerId = 1;

/// A page that keeps asking for updates, and applies them.
struct Page {
    desk: Desk,
    scene: Scene,
    last: Option<(RunInfo, Clock)>,
    answers: BTreeMap<u32, Result<Answer, String>>,
    requests: u32,
}

fn free_play(seed: u64) -> Setup {
    Setup { fast_failover: true, ..Setup::new(Stage::Topology { name: "standard".to_owned(), brokers: None }, seed) }
}

impl Page {
    fn on(mut desk: Desk) -> Self {
        desk.join(VIEWER);
        let mut page = Self { desk, scene: Scene::default(), last: None, answers: BTreeMap::new(), requests: 0 };
        page.listen();
        while page.desk.job.is_some() {
            page.tick();
        }
        page.tick();
        page
    }

    fn of(setup: Setup) -> Self {
        Self::on(Desk::of_script(Script { setup, inputs: Vec::new(), end: None }, BYTES).unwrap())
    }

    fn run(&self) -> &RunInfo {
        &self.last.as_ref().unwrap().0
    }

    fn clock(&self) -> &Clock {
        &self.last.as_ref().unwrap().1
    }

    fn listen(&mut self) {
        while let notifications = self.desk.take_notifications()
            && !notifications.is_empty()
        {
            for (_, notification) in notifications.into_iter().filter(|(viewer, _)| *viewer == VIEWER) {
                match notification {
                    Notification::Answered { id, answer } => assert!(self.answers.insert(id, Ok(answer)).is_none()),
                    Notification::Refused { id, reason } => assert!(self.answers.insert(id, Err(reason)).is_none()),
                    Notification::Update { update } => {
                        if let Some(delta) = update.delta {
                            self.scene = if delta.is_keyframe { Scene::default() } else { self.scene.clone() };
                            delta.changes.apply_to(&mut self.scene);
                        }
                        self.last = Some((update.run, update.clock));
                        self.desk.receive(VIEWER, Request { id: 0, command: Command::Next });
                    }
                }
            }
        }
    }

    fn tick(&mut self) {
        if self.desk.is_real_time() {
            self.desk.run_until(self.desk.run.now() + TICK);
        }
        self.desk.tick(TICK);
        self.listen();
    }

    fn pass(&mut self, real_ms: u32) {
        (0..real_ms / 40).for_each(|_| self.tick());
    }

    fn send(&mut self, command: Command) -> u32 {
        self.requests += 1;
        self.desk.receive(VIEWER, Request { id: self.requests, command });
        self.listen();
        self.requests
    }

    fn await_answer(&mut self, id: u32) -> Result<Answer, String> {
        for _ in 0..10_000 {
            if let Some(answer) = self.answers.remove(&id) {
                return answer;
            }
            self.tick();
        }
        panic!("request {id} is never answered");
    }

    fn attempt(&mut self, command: Command) -> Result<Answer, String> {
        let id = self.send(command);
        self.await_answer(id)
    }

    fn ask(&mut self, command: Command) -> Answer {
        self.attempt(command).unwrap()
    }

    fn act(&mut self, action: &str) {
        self.ask(Command::Act { action: action.to_owned() });
    }

    fn seek(&mut self, frame: u64) {
        self.ask(Command::Seek { to: Place::Frame { frame } });
    }

    /// All that has been done so far.
    fn script(&self) -> Script {
        let run = &self.desk.run;
        run.diary.script(usize::MAX, (run.session().stamp(), run.cluster().sim().trace_hash()))
    }

    fn remarks(&self) -> Vec<&str> {
        self.run().remarks.iter().map(|remark| remark.label.as_str()).collect()
    }
}
