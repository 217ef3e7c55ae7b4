//! Random faults under load, judged by the checker. After the storm the cluster must heal and make progress.
//!
//! Each seed picks its own topology, settings, clients and faults. `KLAMM_SEEDS=1000` runs more of them, and
//! `KLAMM_FIRST_SEED` says where to start.

use klamm_lab::LabError;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::harness::*;

const QUICK_SEEDS: u64 = 20;
const FAULTS: usize = 30;

#[test]
fn promises_hold_through_random_faults() {
    let number = |name: &str, default| {
        std::env::var(name).map_or(default, |text| text.parse().unwrap_or_else(|_| panic!("{name} must be a number")))
    };
    let (first, count) = (number("KLAMM_FIRST_SEED", 1), number("KLAMM_SEEDS", QUICK_SEEDS));
    let (mut excused, mut acknowledged, mut lost, mut duplicated) = (0, 0, 0, 0);
    for seed in first..first + count {
        let mut storm = Storm::new(seed);
        storm.rage();
        excused += u64::from(storm.lab.has_exceeded_fault_budget());
        let audit = storm.lab.audit();
        acknowledged += audit.acknowledged;
        lost += audit.lost;
        duplicated += audit.duplicated;
    }
    println!("{count} seeds passed, of which {excused} lost enough disks to excuse a loss");
    println!("of {acknowledged} acknowledged records, the settings let {lost} be lost and {duplicated} duplicated");
    assert!(count < QUICK_SEEDS || excused * 5 <= count, "too few seeds held the cluster to its promise");
}

struct Dice {
    seed: u64,
    throws: u64,
}

impl Dice {
    fn below(&mut self, bound: u32) -> u32 {
        self.throws += 1;
        (xxh3_64_with_seed(&self.throws.to_le_bytes(), self.seed) % u64::from(bound)) as u32
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len() as u32) as usize].clone()
    }
}

struct Storm {
    /// Every action so far, for when the seed fails. Before `lab`, so that it is printed first.
    script: Script,
    lab: Lab,
    dice: Dice,
    partitions: u32,
    /// The brokers whose disks may lose data.
    fragile: Vec<u32>,
}

struct Script(Vec<String>);

impl Drop for Script {
    fn drop(&mut self) {
        if std::thread::panicking() {
            println!("{}", self.0.join("\n"));
        }
    }
}

impl Storm {
    fn new(seed: u64) -> Self {
        let mut dice = Dice { seed, throws: 0 };
        let topology = Topology {
            brokers: dice.pick(&[3, 3, 4, 5]),
            controllers: dice.pick(&[1, 3, 3]),
            combined: dice.pick(&[false, false, true]),
            fast_failover: dice.pick(&[false, true, true, true]),
            ..Topology::default()
        };
        let topology = topology
            .set("offsets.topic.num.partitions", 2)
            .set("leader.imbalance.check.interval.seconds", dice.pick(&[3, 20, 300]))
            .set("metadata.log.max.record.bytes.between.snapshots", dice.pick(&[500, 20_000_000]))
            .set("log.retention.check.interval.ms", 2000)
            .set("log.roll.ms", dice.pick(&[700, 5000, 1_000_000]));
        let min_isr = dice.pick(&[1, 2, 2, 2, 2, 3]);
        let fragile_count = if dice.below(10) == 0 { topology.brokers } else { min_isr - 1 };
        let fragile = (0..fragile_count).map(|_| 1 + dice.below(topology.brokers)).collect();
        let script = Script(vec![format!("seed {seed}: {topology:?}")]);
        let partitions = 1 + dice.below(3);
        let mut storm = Self { script, lab: Lab::seeded(topology, seed), dice, partitions, fragile };
        let flush = storm.dice.pick(&["", "", "", "flush.messages=1", "flush.ms=300"]);
        let retention = storm.dice.pick(&["", "", "", "", "retention.ms=8000"]);
        storm.act(format!(
            "create topic storm partitions={partitions} min.insync.replicas={min_isr} {flush} {retention}"
        ));
        storm.add_clients();
        storm
    }

    fn add_clients(&mut self) {
        let Self { lab, dice, .. } = self;
        let (request, delivery) = dice.pick(&[("1000", "4000"), ("2000", "120000"), ("30000", "120000")]);
        let careful = [
            ("request.timeout.ms", request),
            ("delivery.timeout.ms", delivery),
            ("batch.size", dice.pick(&["200", "16384"])),
            ("compression.type", dice.pick(&["none", "none", "lz4", "snappy"])),
        ];
        lab.add_producer("careful", Some(("storm", dice.pick(&[10, 40]))), &careful);
        let plain = [("acks", dice.pick(&["0", "1", "all"])), ("enable.idempotence", "false")];
        lab.add_producer("plain", Some(("storm", 10)), &plain);
        for member in ["one", "two"] {
            lab.add_consumer(member, "storm", &[("group.id", "readers"), ("session.timeout.ms", "10000")]);
        }
    }

    fn rage(&mut self) {
        // Quick blows land in the middle of elections and recoveries; slow ones let sessions and lag limits run out.
        let lulls =
            self.dice.pick(&[&[0, 3, 50, 400, 1000, 2500, 6000][..], &[1, 2, 4, 8, 16, 100, 2000], &[2500, 4000]]);
        for round in 1..=FAULTS {
            let fault = self.fault();
            self.note(&fault);
            // A fault may find no leader to strike, or a node that cannot start on a full disk.
            if let Err(LabError::Invalid(cause)) = self.lab.attempt(&fault) {
                panic!("{fault}: {cause}");
            }
            let lull = self.dice.pick(lulls);
            let lull = if self.lab.topology().fast_failover { lull } else { lull * 4 };
            self.act(format!("wait {lull}ms"));
            if round % 5 == 0 {
                self.lab.assert_promises_kept();
            }
        }
        // A node may still exit from a disk fault that it met just before the first reset.
        let calm = ["reset", "wait 5s", "reset", "wait until settled", "stop producer careful", "stop producer plain"];
        calm.into_iter().for_each(|action| self.act(action.to_owned()));
        self.lab.assert_promises_kept();
        assert_eq!(self.lab.act("send 20 records to storm from careful"), "20 of 20 acknowledged");
        self.lab.play("wait until consumer one caught-up timeout 5m\n wait until settled\n expect pending is 0");
        self.lab.assert_promises_kept();
    }

    fn fault(&mut self) -> String {
        let Topology { brokers, controllers, combined, .. } = *self.lab.topology();
        let dice = &mut self.dice;
        let broker = format!("broker {}", 1 + dice.below(brokers));
        let controller = format!("controller {}", 1 + dice.below(controllers));
        let leader = format!("leader storm-{}", dice.below(self.partitions));
        let node = dice.pick(&[&*broker, &broker, &leader, &leader, &controller, "active controller"]);
        let client = format!("client {}", dice.pick(&["careful", "careful", "plain", "one"]));
        let first = 1 + dice.below(brokers);
        let second = 1 + (first + dice.below(brokers - 1)) % brokers;
        match dice.below(24) {
            0..4 => format!("kill {node}"),
            4 => format!("stop {node}"),
            5 => format!("pause {node}"),
            6 => format!("isolate {node}"),
            7 | 8 => format!("cut broker {first} broker {second}"),
            9 => format!("cut {client} {broker}"),
            10 => format!("slow {node} {}ms", dice.pick(&[20, 200, 900])),
            11 => format!("disconnect {}", dice.pick(&[node, &client])),
            12 => "drop next produce reply".to_owned(),
            13 => format!("{} disk {node}", dice.pick(&["fill", "fail"])),
            14 | 15 if !self.fragile.is_empty() => {
                let victim = dice.pick(&self.fragile);
                // The metadata has a budget too: only one of three controllers ever loses its disk.
                let may_wipe = !combined || victim > controllers || (controllers == 3 && victim == self.fragile[0]);
                format!("{} broker {victim}", if may_wipe { dice.pick(&["power-off", "wipe"]) } else { "power-off" })
            }
            16 if !combined && controllers == 3 && dice.below(2) == 0 => "wipe controller 2".to_owned(),
            16 if !combined => format!("power-off {controller}"),
            17 => format!("start {broker}"),
            18 => "heal".to_owned(),
            _ => "reset".to_owned(),
        }
    }

    fn note(&mut self, action: &str) {
        self.script.0.push(format!("{:>8.3}s  {action}", self.lab.sim().now().since_origin().as_secs_f64()));
    }

    #[track_caller]
    fn act(&mut self, action: String) {
        self.note(&action);
        self.lab.act(&action);
    }
}
