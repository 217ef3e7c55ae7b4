//! The failovers so far, with what the audit says of each.

use super::auditor::Auditor;
use super::table;
use crate::protocol::{Failover, Table, Tone};
use crate::shot::{Shot, milliseconds};

/// The newest.
const MOST_SHOWN: usize = 20;

pub fn failovers(shot: &Shot<'_>, _auditor: &Auditor, last: &Table<Failover>) -> Table<Failover> {
    let all = shot.cluster.failovers();
    let shown = all.iter().enumerate().rev().take(MOST_SHOWN).map(|(place, it)| {
        let id = (place + 1).to_string();
        Failover {
            frame: last.get(&id).map_or(shot.moment.frame, |last| last.frame),
            id,
            from: it.from.to_owned(),
            to: it.to.to_owned(),
            is_back: it.is_back,
            title: format!("{} to {}", if it.is_back { "Failback" } else { "Failover" }, it.to),
            at_ms: milliseconds(it.began),
            tone: Tone::Plain,
            figures: Vec::new(),
            records: Vec::new(),
        }
    });
    table(last, shown, |failover| &failover.id)
}
