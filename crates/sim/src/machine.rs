//! A simulated machine: a name, a disk, a calendar clock and at most one process.

use std::sync::Arc;
use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::Relaxed;

use klamm_host::Host;
use parking_lot::Mutex;

use crate::dice::Dice;
use crate::disk::SimDisk;
use crate::net::MachineId;
use crate::process::Process;
use crate::world::World;

/// A handle on a machine. Cloning is cheap, and it may be used inside a task.
#[derive(Clone)]
pub struct SimMachine(Arc<Parts>);

struct Parts {
    world: Arc<World>,
    id: MachineId,
    name: String,
    disk: SimDisk,
    skew_ms: AtomicI64,
    dice: Mutex<Dice>,
    process: Mutex<Option<Arc<Process>>>,
}

impl SimMachine {
    pub(crate) fn new(world: &Arc<World>, name: &str) -> Self {
        Self(Arc::new(Parts {
            world: Arc::clone(world),
            id: world.wires.lock().add_machine(name),
            name: name.to_owned(),
            disk: SimDisk::new(Dice::new(world.seed, &format!("disk of {name}"))),
            skew_ms: AtomicI64::new(0),
            dice: Mutex::new(Dice::new(world.seed, &format!("processes of {name}"))),
            process: Mutex::default(),
        }))
    }

    /// The host in the addresses that reach this machine.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    pub fn disk(&self) -> &SimDisk {
        &self.0.disk
    }

    /// Turns the power on and starts a process. One that still runs is killed first.
    pub fn boot(&self) -> Host {
        self.kill();
        self.world().wires.lock().power_on(self.world(), self.id());
        let process = Process::new(self.clone(), Dice::new(self.0.dice.lock().any(), "process"));
        *self.0.process.lock() = Some(Arc::clone(&process));
        Host::new(process)
    }

    /// Whether it has a process, paused or not.
    pub fn is_running(&self) -> bool {
        self.process().is_some_and(|process| !process.life.has_ended())
    }

    pub fn is_paused(&self) -> bool {
        self.process().is_some_and(|process| process.paused.load(Relaxed))
    }

    /// Ends the process as `kill -9` does: its connections are reset, and the page cache keeps what it wrote.
    pub fn kill(&self) {
        let Some(process) = self.process() else { return };
        // Only a power cut at a disk operation ends a process that the machine still holds.
        if process.life.has_ended() {
            self.power_off();
            return;
        }
        self.0.process.lock().take();
        process.life.end();
        self.world().wires.lock().reset_all_of(self.world(), self.id());
        process.drop_tasks();
    }

    /// Cuts the power: peers hear nothing until the next boot, and what was not synced may be lost or torn.
    /// Returns whether the disk did lose anything.
    pub fn power_off(&self) -> bool {
        let process = self.0.process.lock().take();
        self.world().wires.lock().power_off(self.world(), self.id());
        let has_lost = self.disk().lose_power();
        if let Some(process) = process {
            process.life.end();
            process.drop_tasks();
        }
        has_lost
    }

    /// Kills the process and empties the disk.
    pub fn wipe(&self) {
        self.kill();
        self.disk().wipe();
    }

    /// Stops the process as SIGSTOP does. Its kernel still accepts connections and buffers what arrives.
    pub fn pause(&self) {
        if let Some(process) = self.process() {
            process.paused.store(true, Relaxed);
        }
    }

    pub fn resume(&self) {
        if let Some(process) = self.process() {
            process.resume();
        }
    }

    /// Sets how far this machine's calendar is ahead of the true time. Its monotonic clock stays right.
    pub fn set_clock_skew_ms(&self, skew_ms: i64) {
        self.0.skew_ms.store(skew_ms, Relaxed);
    }

    pub(crate) fn calendar_ms(&self) -> i64 {
        let true_ms = self.world().calendar_origin_ms.load(Relaxed) + self.world().elapsed_ms();
        true_ms.saturating_add(self.0.skew_ms.load(Relaxed))
    }

    /// Finishes a power cut that struck at a disk operation.
    pub(crate) fn notice_power_cut(&self) {
        if self.process().is_some_and(|process| process.life.has_ended()) {
            self.power_off();
        }
    }

    pub(crate) fn world(&self) -> &Arc<World> {
        &self.0.world
    }

    pub(crate) fn id(&self) -> MachineId {
        self.0.id
    }

    fn process(&self) -> Option<Arc<Process>> {
        self.0.process.lock().clone()
    }
}

impl std::fmt::Debug for SimMachine {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "machine {:?}", self.name())
    }
}
