//! The failovers so far, with what the audit says of each.

use std::time::Duration;

use klamm_lab::internal::{self as lab, FailoverAudit, Fate, Finding};

use super::auditor::Auditor;
use super::{qualified, table};
use crate::protocol::{Failover, Figure, RecordLink, RecordPlace, Table, Tone};
use crate::shot::{Shot, milliseconds};

/// The newest.
pub const MOST_SHOWN: usize = 20;
/// Of each fate.
const MOST_RECORDS: usize = 12;

pub fn failovers(shot: &Shot<'_>, auditor: &Auditor, last: &Table<Failover>) -> Table<Failover> {
    let all = shot.cluster.failovers();
    let shown = all.iter().enumerate().rev().take(MOST_SHOWN).map(|(place, it)| {
        let (id, (audit, records)) = ((place + 1).to_string(), auditor.of_failover(place, it));
        let figures = audit.map(figures).unwrap_or_default();
        Failover {
            frame: last.get(&id).map_or(shot.moment.frame, |last| last.frame),
            id,
            from: it.from.to_owned(),
            to: it.to.to_owned(),
            is_back: it.is_back,
            title: format!("{} to {}", if it.is_back { "Failback" } else { "Failover" }, it.to),
            at_ms: milliseconds(it.began),
            tone: figures.iter().map(|figure| figure.tone).max().unwrap_or_default(),
            figures,
            records: records.to_vec(),
        }
    });
    table(last, shown, |failover| &failover.id)
}

fn figures(audit: &FailoverAudit) -> Vec<Figure> {
    let count = |name: &str, count: u64, tone: Tone, meaning: &str| Figure {
        name: name.to_owned(),
        value: count.to_string(),
        meaning: meaning.to_owned(),
        tone: if count > 0 { tone } else { Tone::Plain },
    };
    let stranding = if audit.left_behind > audit.arrived_later { Tone::Bad } else { Tone::Warning };
    let left = "Records that were acknowledged on the old cluster, and that the new one lacked when the clients came.";
    let twice = "Records that a group processed on the old cluster, and again on the new one.";
    let skipped = "Records that a group had not read, and that lie before the place where it went on.";
    let mut figures = vec![
        count("left behind", audit.left_behind, stranding, left),
        count("read twice", audit.read_twice, Tone::Warning, twice),
    ];
    let pauses = [
        ("without writes", audit.writers_without_service_ms, "acknowledgement"),
        ("without reads", audit.readers_without_service_ms, "record read"),
    ];
    figures.extend(pauses.into_iter().filter_map(|(name, ms, what)| {
        let value = format!("{:.1} s", Duration::from_millis(ms?).as_secs_f64());
        let meaning = format!("From the last {what} on the old cluster to the first on the new one.");
        Some(Figure { name: name.to_owned(), value, meaning, tone: Tone::Plain })
    }));
    figures.push(count("skipped", audit.skipped, Tone::Bad, skipped));
    let rare = [
        count("arrived later", audit.arrived_later, Tone::Plain, "Those left behind that were copied afterwards."),
        count("torn", audit.torn, Tone::Bad, "Committed transactions of which the new cluster had only a part."),
    ];
    figures.extend(rare.into_iter().filter(|figure| figure.value != "0"));
    for cluster in [&audit.from, &audit.to].into_iter().filter(|_| audit.is_back) {
        let spans = audit.only_in.iter().filter(|span| span.cluster == *cluster);
        let records = spans.map(|span| span.last.abs_diff(span.first) + 1).sum();
        let meaning = "Records that this cluster held when the clients came back, and the other did not.";
        figures.push(count(&format!("only in {cluster}"), records, Tone::Warning, meaning));
    }
    figures
}

/// The first few records that a failover has harmed. A finding's story names the failover by its time.
pub fn records_of(failover: &lab::Failover, findings: &[Finding]) -> Vec<RecordLink> {
    let words = format!("moved to {} at {:.3} s", failover.to, failover.began.as_secs_f64());
    let link = |section: &str, finding: &Finding| {
        let (name, offset) = (format!("{}-{}", finding.topic, finding.partition?), *finding.offsets.first()?);
        let partition = qualified(finding.cluster.as_deref(), &name);
        let group = finding.group.as_ref().map(|group| format!(", by {group}")).unwrap_or_default();
        let place = RecordPlace { partition, offset, leader_epoch: -1, topic_id: None };
        Some(RecordLink { section: section.to_owned(), label: format!("offset {offset} of {name}{group}"), place })
    };
    let sections = [(Fate::LeftBehind, "Left behind"), (Fate::ReadTwice, "Read twice"), (Fate::Skipped, "Skipped")];
    let links = sections.into_iter().flat_map(|(fate, section)| {
        let own = findings.iter().filter(|finding| finding.fate == fate && finding.story.contains(&words));
        Vec::from_iter(own.filter_map(|finding| link(section, finding)).take(MOST_RECORDS))
    });
    links.collect()
}
