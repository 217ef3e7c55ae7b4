//! Finding records by their timestamps. Damaged batches are passed over, since they are never served.

use klamm_wire::batch::{Batch, BatchError, Header};
use klamm_wire::{LeaderEpoch, Offset, Timestamp};

use crate::Log;
use crate::error::Result;
use crate::read::Source;
use crate::summary::latest_time;
use crate::walk::Walk;

/// A job that looks through the log as it was when [`Log::search`] was called.
pub struct Search {
    /// An error if the log was out of service.
    sources: Result<Vec<Source>>,
    bounds: Bounds,
}

#[derive(Clone, Copy)]
struct Bounds {
    start: Offset,
    below: Offset,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Found {
    pub offset: Offset,
    pub timestamp: Timestamp,
    pub leader_epoch: LeaderEpoch,
}

impl Log {
    /// Prepares a search of the batches that lie wholly below `below`.
    pub fn search(&self, below: Offset) -> Search {
        let places = (0..=self.place_of(below)).filter(|&place| !self.segments[place].summary.is_empty());
        let sources = self.folder.check_in_service().map(|()| places.map(|place| self.source(place)).collect());
        Search { sources, bounds: Bounds { start: self.start, below } }
    }
}

impl Search {
    /// The first record whose timestamp is `time` or later. Slow.
    pub fn first_at_or_after(self, time: Timestamp) -> Result<Option<Found>> {
        self.bounds.first_at_or_after(&self.sources?, time)
    }

    /// The first of the records with the largest timestamp. Slow.
    pub fn max_timestamp(self) -> Result<Option<Found>> {
        let sources = self.sources?;
        let mut likeliest: Vec<&Source> = sources.iter().collect();
        likeliest.sort_by_key(|source| std::cmp::Reverse(source.segment.summary.max_timestamp));
        let mut largest = Timestamp::NONE;
        for source in likeliest {
            if source.segment.summary.max_timestamp > largest {
                largest = largest.max(source.walk(|walk| self.bounds.largest_in(source, walk))?);
            }
        }
        largest.known().map_or(Ok(None), |largest| self.bounds.first_at_or_after(&sources, largest))
    }
}

impl Bounds {
    fn first_at_or_after(self, sources: &[Source], time: Timestamp) -> Result<Option<Found>> {
        let candidates = sources.iter().filter(|source| source.segment.summary.max_timestamp >= time);
        let mut outcomes = candidates.map(|source| {
            source.walk(|walk| {
                walk.skip_while(|entry| entry.max_timestamp < time)?;
                walk.skip_to(self.start)?;
                while let Some(batch) = walk.next_batch(self.below)? {
                    if batch.max_timestamp() >= time
                        && let Some(&(offset, timestamp)) =
                            self.times_in(source, walk, &batch)?.iter().find(|&&(_, timestamp)| timestamp >= time)
                    {
                        return Ok(Some(Found { offset, timestamp, leader_epoch: batch.leader_epoch() }));
                    }
                }
                Ok(None)
            })
        });
        outcomes.find_map(Result::transpose).transpose()
    }

    fn largest_in(self, source: &Source, walk: &mut Walk) -> Result<Timestamp> {
        let mut largest = Timestamp::NONE;
        if self.start <= source.segment.base() {
            walk.skip_while(|entry| entry.border.offset <= self.below)?;
            largest = walk.at.max_timestamp;
        } else {
            // The index counts the deleted records too.
            walk.skip_to(self.start)?;
        }
        while let Some(batch) = walk.next_batch(self.below)? {
            largest = if batch.base_offset() >= self.start {
                largest.max(latest_time(&batch))
            } else {
                self.times_in(source, walk, &batch)?.iter().map(|&(_, time)| time).fold(largest, Timestamp::max)
            };
        }
        Ok(largest)
    }

    /// The offsets and timestamps of a batch's records, from the start of the log on.
    fn times_in(self, source: &Source, walk: &mut Walk, batch: &Header) -> Result<Vec<(Offset, Timestamp)>> {
        let times = times(walk.bytes_of(batch)?);
        let mut times =
            times.map_err(|_| source.segment.damaged(&source.folder, batch.base_offset(), batch.next_offset()))?;
        times.retain(|&(offset, _)| offset >= self.start);
        Ok(times)
    }
}

fn times(batch: &[u8]) -> std::result::Result<Vec<(Offset, Timestamp)>, BatchError> {
    let records = Batch::parse(batch)?.records()?;
    records.iter().map(|record| record.map(|record| (record.offset, record.timestamp))).collect()
}
