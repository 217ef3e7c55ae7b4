//! Seeded runs in which anything happens between the steps of a compaction.

use klamm_log::Flush;

use super::*;

const SEEDS: u64 = 60;
const ACTIONS: usize = 250;

pub(super) struct Run {
    pub table: Table,
    job: Option<Compaction>,
    flush: Option<Flush>,
    high_watermark: Offset,
}

impl Run {
    pub fn new(seed: u64) -> Self {
        let mut table = Table::with(eager([1, 300, 900][seed as usize % 3]), seed);
        table.key_bytes = [150, 1 << 20][seed as usize % 2];
        Self { table, job: None, flush: None, high_watermark: Offset(0) }
    }

    fn draw(&self, bound: u64) -> u64 {
        self.table.bench.host.random_below(bound)
    }

    pub fn write(&mut self) {
        let record = |_| match self.draw(4) {
            0 => format!("k{}", self.draw(8)),
            _ => format!("k{}={}", self.draw(8), self.draw(1_000)),
        };
        let records = (0..=self.draw(3)).map(record).collect::<Vec<_>>().join(" ");
        self.table.codec = Codec::ALL.get(self.draw(30) as usize).copied().unwrap_or_default();
        let producer = self.draw(3) as i64;
        match self.draw(10) {
            0..3 => self.table.write(&records),
            3..6 => self.table.write_in_transaction(producer, &records),
            6..8 => self.table.end_transaction(producer, Outcome::Commit),
            _ => self.table.end_transaction(producer, Outcome::Abort),
        }
        self.table.epoch += i32::from(self.draw(12) == 0);
        self.table.wait(100);
    }

    fn step_compaction(&mut self) {
        let (end, furthest) = (self.table.log.end_offset(), self.border_from(Offset(0)));
        match &mut self.job {
            None => {
                self.high_watermark = self.border_from(self.high_watermark.max(end + -8));
                self.job = self.table.job_at(self.high_watermark, furthest);
            }
            Some(job) => match job.step() {
                Ok(true) => {}
                Ok(false) | Err(LogError::Changed) => self.job = None,
                Err(error) => panic!("{error}"),
            },
        }
        // Other work may come between a step and the log's hearing of it.
        if self.draw(3) > 0 {
            self.table.log.adopt_compaction();
        }
    }

    fn border_from(&self, least: Offset) -> Offset {
        let borders = self.table.written.iter().map(|batch| header(batch).next_offset());
        let borders: Vec<Offset> = borders.filter(|&border| border >= least).collect();
        borders.get(self.draw(borders.len() as u64) as usize).copied().unwrap_or(least)
    }

    fn restart(&mut self) {
        (self.job, self.flush) = (None, None);
        self.table.restart();
        self.forget_from(self.table.log.end_offset());
    }

    fn forget_from(&mut self, end: Offset) {
        self.table.written.retain(|batch| header(batch).base_offset() < end);
        self.high_watermark = self.high_watermark.min(end);
    }

    fn act(&mut self, deletes_records: bool) {
        match self.draw(100) {
            0..35 => return self.write(),
            35..85 => self.step_compaction(),
            85..92 => match self.flush.take() {
                Some(flush) => self.table.log.finish_flush(flush.run()).unwrap(),
                None => self.flush = self.table.log.flush(),
            },
            92..95 => {
                let cut = self.border_from(self.high_watermark.max(self.table.log.start_offset().next()));
                let end = self.table.log.truncate_to(cut).unwrap();
                self.forget_from(end);
            }
            95 => self.restart(),
            96 => {
                let flushed = self.table.log.flushed_offset().max(self.table.log.clean_offset());
                self.table.bench.machine.power_off();
                self.restart();
                assert!(self.table.log.end_offset() >= flushed);
            }
            97 => {
                self.table.log.close().unwrap();
                assert!(self.job.as_mut().is_none_or(|job| !matches!(job.step(), Ok(true))));
                self.restart();
            }
            _ if deletes_records => {
                flush(&mut self.table.log).unwrap();
                let start = Offset(self.draw(self.table.log.last_stable(self.high_watermark).0 as u64 / 2) as i64);
                self.table.log.advance_start(start).into_iter().for_each(|job| job.run().unwrap());
            }
            _ => return,
        }
        if self.draw(4) == 0 {
            self.table.check();
        }
    }
}

#[test]
fn readers_and_copies_see_the_same_table_whatever_interrupts_compaction() {
    let mut removed = 0;
    for seed in 0..SEEDS {
        let (_case, mut run) = (Case(format!("of seed {seed}")), Run::new(seed));
        (0..ACTIONS).for_each(|_| run.act(seed % 5 == 4));
        run.table.check();
        for event in run.table.bench.events() {
            use klamm_events::LogEvent::*;
            match event {
                Compacted { records_removed, .. } => removed += records_removed,
                DamageFound { .. } | LogFailed { .. } | UpkeepFailed { .. } => panic!("{event}"),
                _ => {}
            }
        }
    }
    assert!(removed > SEEDS * 10, "only {removed} records were removed");
}
