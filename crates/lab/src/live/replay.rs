//! Runs a recording again: the same inputs at the same steps, as fast as they go.

use std::fmt;
use std::io::Read;
use std::time::Duration;

use klamm_host::Instant;

use super::recording::{Entry, Reader};
use super::{Output, RecordingError, RecordingHeader, Session, Stamp};

/// A session that takes its inputs from a recording. To go back in time, open the recording again.
pub struct Replay<R> {
    header: RecordingHeader,
    reader: Reader<R>,
    session: Session,
    /// Read, and not yet due.
    next: Option<(Stamp, Entry)>,
    /// The last checkpoint that agreed.
    confirmed: Stamp,
    ending: Option<ReplayEnd>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReplayEnd {
    /// The run's last trace hash is the replay's.
    Same,
    /// The recording has no end, as after `kill -9`. Its checkpoints, of which this is the last, all agree.
    CutShort { confirmed: Stamp },
    /// The replay left the run somewhere between these two.
    Diverged { confirmed: Stamp, noticed: Stamp },
}

impl<R: Read> Replay<R> {
    /// Starts the recorded lab, and stops where it was ready.
    pub fn open(recording: R) -> Result<Self, RecordingError> {
        let (reader, header) = Reader::open(recording)?;
        let session = Session::start(&header.setup)?;
        Ok(Self { header, reader, session, next: None, confirmed: Stamp::default(), ending: None })
    }

    pub fn header(&self) -> &RecordingHeader {
        &self.header
    }

    pub fn session(&self) -> &Session {
        &self.session
    }

    /// Goes on to a time since the start, or to the recording's end if that comes first, and then says how it ended.
    /// `listener` hears the session's outputs as they come.
    pub fn run_until(
        &mut self,
        time: Duration,
        mut listener: impl FnMut(&Session, Output),
    ) -> Result<Option<ReplayEnd>, RecordingError> {
        while self.ending.is_none() {
            let next = match self.next.take() {
                None => self.reader.entry()?,
                read => read,
            };
            let Some((stamp, entry)) = next else {
                self.ending = Some(ReplayEnd::CutShort { confirmed: self.confirmed });
                break;
            };
            if stamp.time() > time {
                self.session.run_until(Instant::ORIGIN + time);
                self.next = Some((stamp, entry));
            } else {
                self.ending = self.follow(stamp, entry)?;
            }
            self.session.take_outputs().into_iter().for_each(|output| listener(&self.session, output));
            if self.next.is_some() {
                break;
            }
        }
        Ok(self.ending)
    }

    fn follow(&mut self, stamp: Stamp, entry: Entry) -> Result<Option<ReplayEnd>, RecordingError> {
        let (sim, time) = (self.session.cluster().sim(), Instant::ORIGIN + stamp.time());
        // An input may have come between two steps of one instant.
        while sim.steps() < stamp.step && sim.step_by(time) {}
        if sim.now() < time {
            sim.run_until(time);
        }
        let hash = sim.trace_hash();
        let diverged = Some(ReplayEnd::Diverged { confirmed: self.confirmed, noticed: stamp });
        match entry {
            _ if self.session.stamp() != stamp => return Ok(diverged),
            Entry::Checkpoint(recorded) | Entry::End(recorded) if recorded != hash => return Ok(diverged),
            Entry::Input(input) => self.session.apply(input),
            Entry::Checkpoint(_) => self.confirmed = stamp,
            Entry::End(_) => return self.reader.end().map(|()| Some(ReplayEnd::Same)),
        }
        Ok(None)
    }
}

impl fmt::Display for ReplayEnd {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Same => f.write_str("the same trace as the recorded run"),
            Self::CutShort { confirmed } => {
                write!(f, "the recording was cut short; the same trace up to its last checkpoint, at {confirmed}")
            }
            Self::Diverged { confirmed, noticed } => {
                write!(f, "the replay left the recorded run after {confirmed} and before {noticed}")
            }
        }
    }
}
