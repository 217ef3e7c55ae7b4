//! Plays a stretch of film in a few real seconds, lingering where it has news.

use std::time::Duration;

use super::film::Film;
use crate::shot::Moment;

/// Real seconds for a frame with news, and for one without.
const LINGERING: (f64, f64) = (0.14, 0.02);
/// For the whole stretch.
const SECONDS: (f64, f64) = (1.0, 6.0);
/// The most that all its quiet frames take together.
const QUIET_SECONDS: f64 = 1.2;

pub struct Tour {
    /// Each with the real second at which it is reached. The first is where the cursor was.
    stops: Vec<(f64, Moment)>,
    elapsed: f64,
}

impl Tour {
    pub fn new(film: &Film, from: Moment, to: u64) -> Self {
        let frames = || (from.frame + 1..=to).map(|frame| (film.moment(frame), film.slate(frame).has_news));
        let quiet_frames = frames().filter(|(_, has_news)| !has_news).count();
        let quiet = LINGERING.1.min(QUIET_SECONDS / quiet_frames.max(1) as f64);
        let (mut stops, mut total) = (vec![(0.0, from)], 0.0);
        for (moment, has_news) in frames() {
            total += if has_news { LINGERING.0 } else { quiet };
            stops.push((total, moment));
        }
        let stretch = total.clamp(SECONDS.0, SECONDS.1) / total.max(f64::EPSILON);
        stops.iter_mut().for_each(|(second, _)| *second *= stretch);
        Self { stops, elapsed: 0.0 }
    }

    /// Where the cursor is now, and whether that is the end.
    pub fn go_on(&mut self, elapsed: Duration) -> (Moment, bool) {
        self.elapsed += elapsed.as_secs_f64();
        let next = self.stops.partition_point(|(second, _)| *second <= self.elapsed);
        let (left_at, last) = self.stops[next - 1];
        let Some((due_at, next)) = self.stops.get(next) else { return (last, true) };
        let on_the_way = next.at.saturating_sub(last.at).mul_f64((self.elapsed - left_at) / (due_at - left_at));
        (Moment { at: last.at + on_the_way, ..last }, false)
    }
}
