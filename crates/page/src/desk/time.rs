//! Moves the cursors, and the cluster's own time.
//!
//! The cluster stands still while anyone pauses or looks back, unless an outside client would notice.

use std::time::Duration;

use klamm_host::Instant;

use super::jobs::Job;
use super::tour::Tour;
use super::viewer::Cursor;
use super::{Asker, Desk, Reply, ViewerId};
use crate::protocol::{Answer, Place, Stride};
use crate::shot::{self, Moment};

const SPEEDS: (f64, f64) = (0.0001, 1000.0);
/// In real time. What the simulation falls behind beyond this is given up.
pub const MOST_LAG: Duration = Duration::from_millis(250);
/// The page's times are rounded down to microseconds.
const ROUNDING: Duration = Duration::from_nanos(999);

/// The cluster's own.
#[derive(Clone, Copy, PartialEq)]
pub struct Time {
    pub is_running: bool,
    pub speed: f64,
    /// How far it should have come.
    pub target: Instant,
}

impl Time {
    pub const REAL: Self = Self { is_running: true, speed: 1.0, target: Instant::ORIGIN };
    pub const STILL: Self = Self { is_running: false, ..Self::REAL };
}

impl Desk {
    pub(super) fn move_cursors(&mut self, elapsed: Duration) {
        let (film, present) = (&self.run.crew.film, self.run.present());
        let mut arrivals = Vec::new();
        for (id, viewer) in &mut self.viewers {
            match &mut viewer.cursor {
                Cursor::Playing(moment) => {
                    *moment = film.at(moment.at + elapsed.mul_f64(viewer.speed));
                    arrivals.extend((moment.at >= present.at).then_some((*id, None)));
                }
                Cursor::Touring(moment, tour) => {
                    let is_over;
                    (*moment, is_over) = tour.go_on(elapsed);
                    arrivals.extend(is_over.then_some((*id, Some(*moment))));
                }
                Cursor::Present | Cursor::Still(_) => {}
            }
        }
        for (id, end) in arrivals {
            match end {
                Some(moment) => self.rest_on(id, moment),
                None => self.go_to_present(id),
            }
        }
    }

    /// Runs the cluster for its share of real time, or until its effort has reached `effort`. Says whether it is level.
    pub(super) fn move_cluster(&mut self, elapsed: Duration, effort: u64) -> bool {
        let (now, speed) = (self.run.now(), self.time.speed);
        self.time.target = (self.time.target.max(now) + elapsed.mul_f64(speed)).min(now + MOST_LAG.mul_f64(speed));
        while self.run.advance(self.time.target) {
            if self.run.effort >= effort {
                return false;
            }
        }
        true
    }

    pub(super) fn play(&mut self, id: ViewerId) -> Result<(), String> {
        match self.viewers[&id].cursor {
            Cursor::Present => {
                self.ensure_not_halted()?;
                self.time.is_running = true;
            }
            _ => self.place(id, Cursor::Playing(self.moment(&self.viewers[&id]))),
        }
        Ok(())
    }

    pub(super) fn pause(&mut self, id: ViewerId) {
        if matches!(self.viewers[&id].cursor, Cursor::Present) && self.lock().is_none() && self.halt.is_none() {
            self.run.catch_up_exactly();
        }
        self.rest_on(id, self.moment(&self.viewers[&id]));
    }

    pub(super) fn set_speed(&mut self, id: ViewerId, speed: f64) -> Result<(), String> {
        if !(SPEEDS.0..=SPEEDS.1).contains(&speed) {
            return Err(format!("a speed is from {} to {}, which {speed} is not", SPEEDS.0, SPEEDS.1));
        }
        match self.lock() {
            Some(lock) if speed != 1.0 && matches!(self.viewers[&id].cursor, Cursor::Present) => return Err(lock),
            Some(_) => {}
            None => self.time = Time { speed, target: self.run.now(), ..self.time },
        }
        self.viewers.entry(id).and_modify(|viewer| viewer.speed = speed);
        Ok(())
    }

    pub(super) fn seek(&mut self, id: ViewerId, to: Place) {
        let (film, present) = (&self.run.crew.film, self.run.present());
        let moment = match to {
            Place::Present => return self.go_to_present(id),
            Place::Frame { frame } => film.moment(frame),
            Place::Time { ms } => film.at((shot::duration(ms) + ROUNDING).min(present.at)),
        };
        self.rest_on(id, moment);
    }

    pub(super) fn play_to(&mut self, id: ViewerId, frame: u64) -> Result<(), String> {
        let (film, from) = (&self.run.crew.film, self.moment(&self.viewers[&id]));
        if frame > film.last().frame {
            return Err(format!("there is no frame {frame}; the last is {}", film.last().frame));
        }
        if frame <= from.frame {
            self.rest_on(id, film.moment(frame));
        } else {
            self.place(id, Cursor::Touring(from, Tour::new(film, from, frame)));
        }
        Ok(())
    }

    pub(super) fn step(&mut self, asker: Asker, stride: Stride, is_backwards: bool) -> Reply {
        if self.halt.is_none() {
            self.run.catch_up();
        }
        let (crew, cursor) = (&self.run.crew, self.moment(&self.viewers[&asker.viewer]));
        let neighbour = match stride {
            Stride::Event => crew.eyes.story.neighbour(cursor, is_backwards),
            Stride::Message => crew.eyes.traffic.neighbour(cursor, is_backwards).map(|moment| moment.frame),
        };
        let first = crew.film.first();
        match neighbour.map(|frame| crew.film.moment(frame)) {
            Some(moment) => self.rest_on(asker.viewer, moment),
            None if is_backwards && cursor > first => self.rest_on(asker.viewer, first),
            None if is_backwards => return Err("this is the oldest moment that the lab remembers".to_owned()),
            None => {
                self.lock().map_or(Ok(()), |lock| Err(format!("nothing more has happened yet, and {lock}")))?;
                self.ensure_not_halted()?;
                self.time.is_running = false;
                self.place(asker.viewer, Cursor::Present);
                self.job = Some(Job::hunt(asker, stride, &self.run));
                return Ok(None);
            }
        }
        Ok(Some(Answer::Done))
    }

    /// If the cursor was moving, it goes on with the cluster.
    pub(super) fn go_to_present(&mut self, id: ViewerId) {
        let viewer = &self.viewers[&id];
        if viewer.is_replaying() && self.lock().is_none() && self.halt.is_none() {
            self.time = Time { is_running: true, speed: viewer.speed, target: self.run.now() };
        }
        self.place(id, Cursor::Present);
    }

    /// Pauses the cursor there, and the cluster too if it may.
    pub(super) fn rest_on(&mut self, id: ViewerId, moment: Moment) {
        let is_free = self.lock().is_none();
        let is_present = is_free && moment >= self.run.present();
        if is_free && self.time.is_running {
            self.time = Time { is_running: false, target: self.run.now(), ..self.time };
            // A scrub must not wait for a long audit.
            if self.run.is_small() { self.run.catch_up_exactly() } else { self.run.catch_up() }
        }
        self.place(id, if is_present { Cursor::Present } else { Cursor::Still(moment) });
    }

    pub(super) fn place(&mut self, id: ViewerId, cursor: Cursor) {
        self.viewers.entry(id).and_modify(|viewer| viewer.jump(cursor));
    }
}
