//! The core against a leader that refuses at random, behind a connection that breaks and delivers late.

use std::collections::VecDeque;

use super::*;

/// A partition's memory of one producer, as Kafka keeps it.
#[derive(Default)]
struct Leader {
    log: Vec<String>,
    epoch: i16,
    /// The base sequence, the next sequence and the offset of the last five batches.
    recent: VecDeque<(i32, i32, i64)>,
}

impl Leader {
    fn append(&mut self, bytes: &[u8]) -> Result<i64, ErrorCode> {
        let batch = batch::Batch::parse(bytes).unwrap();
        let (epoch, first) = (batch.producer_epoch().0, batch.base_sequence());
        if let Some(&(.., offset)) = self.recent.iter().find(|known| (self.epoch, known.0) == (epoch, first)) {
            return Ok(offset);
        }
        match self.recent.back() {
            Some(_) if epoch < self.epoch => return Err(ErrorCode::InvalidProducerEpoch),
            Some(_) if epoch > self.epoch && first == 0 => self.recent.clear(),
            Some(&(_, next, _)) if epoch > self.epoch || first != next => {
                return Err(ErrorCode::OutOfOrderSequenceNumber);
            }
            _ => {}
        }
        let offset = self.log.len() as i64;
        self.epoch = epoch;
        self.recent.push_back((first, first + batch.record_count(), offset));
        self.recent.drain(..self.recent.len().saturating_sub(5));
        self.log.extend(values(bytes));
        Ok(offset)
    }
}

/// Returns how many records were acknowledged, refused and left in doubt.
fn run(seed: u64) -> [u32; 3] {
    let mut rig = Rig::new(&[("batch.size", "80"), ("request.timeout.ms", "1000"), ("delivery.timeout.ms", "4000")]);
    rig.world.dice.set(seed);
    let (mut leader, mut deliveries) = (Leader::default(), Vec::new());
    let (mut on_the_wire, mut stragglers) = (VecDeque::<Sent>::new(), VecDeque::<Bytes>::new());
    for step in 0.. {
        on_the_wire.extend(rig.send_all());
        match rig.world.random() % 20 {
            _ if step >= 300 && rig.outbox.common.used_memory == 0 => break,
            0..6 if step < 300 => deliveries.push(rig.append(&format!("{:04}", deliveries.len()))),
            0..9 => rig.wait(rig.world.random() % 600),
            9 => {
                for sent in on_the_wire.drain(..) {
                    stragglers.extend(rig.world.random().is_multiple_of(2).then(|| sent.bytes.clone()));
                    rig.refuse(sent, ErrorCode::NetworkException);
                }
            }
            10 => drop(stragglers.pop_front().map(|bytes| leader.append(&bytes))),
            _ => {
                let Some(sent) = on_the_wire.pop_front() else { continue };
                let result = match rig.world.random() % 16 {
                    0 => Err(ErrorCode::NotEnoughReplicas),
                    1 => Err(ErrorCode::InvalidRecord),
                    2 => leader.append(&sent.bytes).and(Err(ErrorCode::RequestTimedOut)),
                    _ => leader.append(&sent.bytes),
                };
                match result {
                    Ok(offset) => rig.acknowledge(sent, offset),
                    Err(code) => rig.refuse(sent, code),
                }
            }
        }
    }
    for bytes in stragglers.into_iter().chain(on_the_wire.into_iter().map(|sent| sent.bytes)) {
        let _ = leader.append(&bytes);
    }
    assert!(leader.log.is_sorted_by(|one, next| one < next), "seed {seed}: repeated or reordered: {:?}", leader.log);
    let mut counts = [0; 3];
    for (number, delivery) in deliveries.into_iter().enumerate() {
        let found = leader.log.iter().position(|value| *value == format!("{number:04}")).map(|at| at as i64);
        let (fate, is_true) = match fate(delivery).map_err(|error| error.outcome()) {
            Ok(offset) => (0, found == Some(offset)),
            Err(Outcome::Refused) => (1, found.is_none()),
            Err(Outcome::Unknown) => (2, true),
        };
        assert!(is_true, "seed {seed}: record {number} has fate {fate}, and is at {found:?}");
        counts[fate] += 1;
    }
    counts
}

#[test]
fn nothing_is_repeated_or_reordered_and_every_verdict_is_true() {
    let totals = (0..1000).map(run).fold([0; 3], |totals, counts| [0, 1, 2].map(|at| totals[at] + counts[at]));
    assert!(totals.iter().all(|&total| total > 1000), "a fate is too rare to be tested: {totals:?}");
}
