//! The faults that actions and rules have set: whom each struck, and from when until when.

use std::time::Duration;

use klamm_lab::internal::Effect;

use super::clue::Clue;
use crate::protocol::Scene;

/// Beyond so many, those that have ended are forgotten first.
const FAULTS_KEPT: usize = 500;
/// That one question is answered with, the newest.
const MOST_BLAMED: usize = 3;
/// The consequence of a fault may be on its way for a little longer than the fault lasts.
const AFTERMATH: Duration = Duration::from_millis(500);

#[derive(Clone, Debug, PartialEq)]
pub enum Harm {
    Dead,
    /// In good order.
    Stopped,
    Paused,
    Cut,
    /// Its machines reach each other and their clients, and no other node.
    Isolated,
    /// Open connections were broken or silenced, and new ones work.
    Disconnected,
    Slowed(Duration),
    Throttled,
    DiskBroken,
    DiskSlowed(Duration),
    /// One message, of an API as actions write it.
    Struck(String, Effect),
}

pub struct Fault {
    pub harm: Harm,
    /// Machines, by their ids in the scene.
    pub near: Vec<String>,
    /// The other end, if it is a fault of some links only.
    pub far: Vec<String>,
    /// The regions that the two ends stand for, if it is a fault of links, whose machines come and go.
    pub regions: [Option<Reach>; 2],
    pub clue: Clue,
    pub until: Option<Duration>,
    /// The action that ended it.
    pub mend: Option<Clue>,
}

#[derive(Clone)]
pub enum Reach {
    Inside(String),
    Outside(String),
}

impl Reach {
    pub fn machines(&self, scene: &Scene) -> Vec<String> {
        let (Self::Inside(region) | Self::Outside(region)) = self;
        let is_meant = |home: &String| (home == region) == matches!(self, Self::Inside(_));
        scene.machines().filter(|(_, home)| is_meant(home)).map(|(id, _)| id.clone()).collect()
    }
}

/// The time in which something was awaited in vain.
#[derive(Clone, Copy)]
pub struct Wait {
    pub until: Duration,
    pub length: Duration,
}

#[derive(Default)]
pub struct Faults(Vec<Fault>);

impl Harm {
    pub fn is_of_process(&self) -> bool {
        matches!(self, Self::Dead | Self::Stopped | Self::Paused)
    }

    pub fn is_down(&self) -> bool {
        matches!(self, Self::Dead | Self::Stopped)
    }
}

impl Fault {
    pub fn new(harm: Harm, near: Vec<String>, far: Vec<String>, clue: Clue) -> Self {
        Self { harm, near, far, regions: [None, None], clue, until: None, mend: None }
    }

    pub fn strikes(&self, machine: &str) -> bool {
        has(&self.near, machine) || has(&self.far, machine)
    }

    fn overlaps(&self, wait: Wait) -> bool {
        self.clue.at() <= wait.until && self.until.is_none_or(|until| until + wait.length + AFTERMATH >= wait.until)
    }

    pub fn lies_between(&self, one: &str, other: &str) -> bool {
        let is_node = |machine: &str| !machine.starts_with("client ");
        let (has_one, has_other) = (has(&self.near, one), has(&self.near, other));
        match self.harm {
            _ if one == other => false,
            Harm::Isolated => has_one != has_other && is_node(one) && is_node(other),
            _ if self.far.is_empty() => has_one || has_other,
            _ => has_one && has(&self.far, other) || has_other && has(&self.far, one),
        }
    }

    /// Whether nothing at all of the speaker's can reach the listener while this lasts.
    fn silences(&self, speaker: &str, listener: &str) -> bool {
        match self.harm {
            Harm::Dead | Harm::Stopped | Harm::Paused => has(&self.near, speaker),
            Harm::Cut | Harm::Isolated => self.lies_between(speaker, listener),
            _ => false,
        }
    }
}

impl Faults {
    pub fn add(&mut self, fault: Fault) {
        if self.0.len() == FAULTS_KEPT {
            self.0.remove(self.0.iter().position(|old| old.until.is_some()).unwrap_or(0));
        }
        self.0.push(fault);
    }

    /// A fault of a region's links strikes the machines that stand there now.
    pub fn follow_regions(&mut self, scene: &Scene) {
        for Fault { near, far, regions, .. } in self.0.iter_mut().filter(|fault| fault.until.is_none()) {
            for (machines, reach) in [near, far].into_iter().zip(&*regions) {
                reach.iter().for_each(|reach| *machines = reach.machines(scene));
            }
        }
    }

    /// Takes back the faults of an action that failed.
    pub fn withdraw(&mut self, clue: &Clue) {
        self.0.retain(|fault| (fault.clue.moment(), fault.clue.action()) != (clue.moment(), clue.action()));
    }

    pub fn standing(&self) -> impl Iterator<Item = &Fault> {
        self.0.iter().filter(|fault| fault.until.is_none())
    }

    pub fn end(&mut self, at: Duration, mend: Option<&Clue>, is_ended: impl Fn(&Fault) -> bool) {
        for fault in self.0.iter_mut().filter(|fault| fault.until.is_none() && is_ended(fault)) {
            (fault.until, fault.mend) = (Some(at), mend.cloned().or(fault.mend.take()));
        }
    }

    /// Why the listener heard nothing from the speaker. `apis` are those that it would have heard by.
    pub fn silence(&self, speaker: &str, listener: &str, wait: Wait, apis: &[&str]) -> Vec<Clue> {
        let certain = self.blame(wait, |fault| match &fault.harm {
            Harm::Struck(api, effect) => {
                let is_brief = matches!(effect, Effect::Delay(delay) if *delay * 2 < wait.length);
                !is_brief && apis.contains(&api.as_str()) && fault.lies_between(speaker, listener)
            }
            harm => fault.silences(speaker, listener) || *harm == Harm::Paused && has(&fault.near, listener),
        });
        if !certain.is_empty() {
            return certain;
        }
        self.blame(wait, |fault| match fault.harm {
            // A request and its reply are each delayed, and a wait often takes two such rounds.
            Harm::Slowed(delay) => delay * 4 >= wait.length && fault.lies_between(speaker, listener),
            Harm::Disconnected | Harm::Throttled | Harm::Struck(_, Effect::Drop) => {
                fault.lies_between(speaker, listener)
            }
            _ => false,
        })
    }

    /// The oldest fault that now lets nothing pass from the speaker to the listener.
    pub fn silencer(&self, speaker: &str, listener: &str) -> Option<&Fault> {
        self.standing().find(|fault| fault.silences(speaker, listener))
    }

    pub fn disk(&self, node: &str, wait: Wait) -> Vec<Clue> {
        self.blame(wait, |fault| match fault.harm {
            Harm::DiskBroken => fault.strikes(node),
            Harm::DiskSlowed(delay) => delay * 4 >= wait.length && fault.strikes(node),
            _ => false,
        })
    }

    pub fn blame(&self, wait: Wait, is_to_blame: impl Fn(&Fault) -> bool) -> Vec<Clue> {
        let blamed = Vec::from_iter(self.0.iter().filter(|fault| fault.overlaps(wait) && is_to_blame(fault)));
        blamed[blamed.len().saturating_sub(MOST_BLAMED)..].iter().map(|fault| fault.clue.clone()).collect()
    }

    /// What last ended a machine's process in this way.
    pub fn last(&self, machine: &str, harm: &Harm) -> Option<Clue> {
        let last = self.0.iter().rfind(|fault| fault.harm.is_down() && fault.strikes(machine));
        last.filter(|fault| fault.harm == *harm).map(|fault| fault.clue.clone())
    }

    /// The last action that ended a fault of this machine, at or after `since`.
    pub fn mend(&self, machine: &str, since: Duration) -> Option<Clue> {
        let mends = self.0.iter().filter(|fault| fault.strikes(machine)).filter_map(|fault| fault.mend.as_ref());
        mends.filter(|mend| mend.at() >= since).max_by_key(|mend| mend.moment()).cloned()
    }
}

fn has(machines: &[String], machine: &str) -> bool {
    machines.iter().any(|it| it == machine)
}
