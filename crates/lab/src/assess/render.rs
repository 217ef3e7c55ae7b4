//! An assessment for a terminal: what was read, the table, and what to do about each bad cell.

use std::fmt::{self, Formatter};

use super::harm::{Concern, Harm, Party};
use super::reading::Reading;
use super::{Assessment, AssessmentCell, AssessmentRow, ConfigFile, Evidence, Remedy, SettingChange};
use crate::Requirement;

const WIDTH: usize = 100;
const CONCERNS: [Concern; 4] = [Concern::Loss, Concern::Duplicates, Concern::Order, Concern::Availability];

type Finding<'a> = (&'a AssessmentRow, &'a AssessmentCell, &'a Evidence);

impl fmt::Display for Assessment {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.inputs.iter().try_for_each(|reading| input(f, reading))?;
        self.summary(f)?;
        self.table(f)?;
        let mut groups: Vec<Vec<Finding<'_>>> = Vec::new();
        for finding in self.findings() {
            let key = |(_, _, evidence): &Finding<'_>| (evidence.harm, advice(evidence));
            match groups.iter_mut().find(|group| key(&group[0]) == key(&finding)) {
                Some(group) => group.push(finding),
                None => groups.push(vec![finding]),
            }
        }
        groups.sort_by_key(|group| group[0].2.harm);
        groups.iter().try_for_each(|group| findings(f, group))?;
        for (row, violation) in self.rows.iter().filter_map(|row| Some((row, row.violations.first()?))) {
            writeln!(f)?;
            wrap(f, "", &format!("Klamm broke a promise of its own after {}, which is a bug: {violation}", row.fault))?;
        }
        Ok(())
    }
}

impl Assessment {
    /// Whether a requirement holds, as a paragraph.
    pub fn verdict(&self, requirement: Requirement) -> String {
        let classes: Vec<String> = self.breaking(requirement).iter().map(ToString::to_string).collect();
        let runs: usize = self.rows.iter().filter(|row| row.single_fault).map(|row| row.cells[0].runs).sum();
        let text = match classes.is_empty() {
            true => format!("held in all {runs} runs with a fault of one node or one link."),
            false => format!("BROKEN by {}.", classes.join(", ")),
        };
        fmt::from_fn(|f| wrap(f, &format!("{requirement}: "), &text)).to_string()
    }

    fn summary(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (shape, latency) = (&self.cluster, &self.latency);
        let kind = match (shape.transactional, shape.idempotent) {
            (true, _) => "in transactions",
            (false, true) => "with idempotence",
            (false, false) => "without idempotence",
        };
        let controllers = if shape.combined { "inside them" } else { "apart" };
        let text = format!(
            "{} brokers and 3 controllers {controllers}; partitions {}, replication factor {}, \
             min.insync.replicas={}; acks={} {kind}",
            shape.brokers, shape.partitions, shape.replication_factor, shape.min_insync_replicas, shape.acks
        );
        wrap(f, "simulated  ", &text)?;
        let text = format!(
            "{:.1} ms from send to acknowledgement (median; at most {:.1} ms), linger included, where the network \
             takes {} ms one way and a disk {} ms to sync",
            latency.median_ms, latency.longest_ms, latency.network_one_way_ms, latency.disk_sync_ms
        );
        wrap(f, "latency    ", &text)
    }

    fn table(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let line = |f: &mut Formatter<'_>, fault: &str, side: &str, cells: [String; 4], wait: &str| {
            let [loss, duplicates, order, availability] = cells;
            writeln!(f, "{fault:<25}{side:<10}{loss:<14}{duplicates:<13}{order:<12}{availability:<14}{wait:>12}")
        };
        writeln!(f)?;
        line(f, "fault", "side", CONCERNS.map(|concern| concern.to_string()), "longest wait")?;
        let mut is_single = None;
        for row in &self.rows {
            if is_single.replace(row.single_fault) != Some(row.single_fault) {
                let heading = if row.single_fault { "-- one node or one link " } else { "-- several at once " };
                writeln!(f, "{heading:-<WIDTH$}")?;
            }
            let sides = [
                (row.fault.to_string(), Party::Producer, row.longest_producer_wait_ms),
                (String::new(), Party::Consumer, row.longest_consumer_wait_ms),
            ];
            for (fault, side, wait_ms) in sides {
                let cell = |concern| match row.cells.iter().find(|cell| (cell.side, cell.concern) == (side, concern)) {
                    Some(AssessmentCell { evidence: Some(evidence), .. }) => evidence.harm.label(evidence.records),
                    Some(clean) => format!("none in {}", clean.runs),
                    None => String::new(),
                };
                let harm = row.evidence(side, Concern::Availability).map(|evidence| evidence.harm);
                let wait = match wait_ms {
                    _ if harm == Some(Harm::GaveUp) => "for ever".to_owned(),
                    _ if matches!(harm, Some(Harm::Blocked | Harm::Stalled)) => "until mended".to_owned(),
                    ..1000.0 => format!("{wait_ms:.0} ms"),
                    _ => format!("{:.1} s", wait_ms / 1000.0),
                };
                line(f, &fault, &side.to_string(), CONCERNS.map(cell), &wait)?;
            }
        }
        writeln!(f, "{:-<WIDTH$}", "")?;
        let text = "\"none in 6\" means that 6 runs, on other seeds and timings, found nothing. It is no proof. A count \
                    is of the records in the worst run. The producer's side ends in the log, and the consumer's begins \
                    there. DOWN means that the app still waited when all its timeouts had passed.";
        wrap(f, "", text)
    }
}

fn input(f: &mut Formatter<'_>, reading: &Reading) -> fmt::Result {
    let heading = match (&reading.file, reading.dialect.zip(reading.dialect_reason.as_ref())) {
        (Some(file), Some((dialect, reason))) => format!("{file}, with {dialect}'s names and defaults: {reason}"),
        (Some(file), None) => file.clone(),
        (None, Some((dialect, _))) => format!("no file, so {dialect}'s defaults"),
        (None, None) => "no file, so the lab's defaults".to_owned(),
    };
    wrap(f, &format!("{:<11}", reading.role), &heading)?;
    let mut detail = |text: String| wrap(f, "           - ", &text);
    if !reading.used.is_empty() {
        let pairs: Vec<String> = reading.used.iter().map(|(key, value)| format!("{key}={value}")).collect();
        detail(format!("used: {}", pairs.join(", ")))?;
    }
    for (reason, keys) in &reading.left_out {
        detail(format!("left out ({reason}): {}", keys.join(", ")))?;
    }
    reading.notes.iter().cloned().try_for_each(detail)
}

/// Cells with one harm and one fix.
fn findings(f: &mut Formatter<'_>, group: &[Finding<'_>]) -> fmt::Result {
    writeln!(f, "\n{}", group[0].2.harm.meaning())?;
    for (row, cell, evidence) in group {
        let runs = format!("{} of {} runs", cell.bad_runs, cell.runs);
        writeln!(f, "  {:<25}{runs:<15}{}", row.fault, evidence.file)?;
    }
    let mut text = advice(group[0].2);
    let (mut all_runs, mut latency) = (0, 0.0_f64);
    let mut costs = Vec::new();
    for (row, _, evidence) in group {
        if let Some(Remedy::Confirmed { runs, median_ms, brings, remains, .. }) = &evidence.fix {
            costs.extend(remains.map(|left| {
                let (meaning, label) = (left.harm.meaning().to_lowercase(), left.harm.label(left.records));
                format!(" A milder harm remains after {}: {meaning} ({label}).", row.fault)
            }));
            (all_runs, latency) = (all_runs + runs, latency.max(*median_ms));
            costs.extend(
                brings.iter().map(|harm| format!(" But after {}: {}.", row.fault, harm.meaning().to_lowercase())),
            );
        }
    }
    if all_runs > 0 {
        text += &format!(
            " Then {all_runs} runs of the same faults find none, and the latency is {latency:.1}ms.{}",
            costs.concat()
        );
    }
    wrap(f, "  Fix: ", &text)
}

fn advice(evidence: &Evidence) -> String {
    match &evidence.fix {
        Some(Remedy::Confirmed { changes, .. }) => format!("{}.", listed(changes)),
        Some(Remedy::NoneFound { .. }) if evidence.harm == Harm::Redelivered => {
            "no setting does. This is at-least-once delivery: what was processed and not yet committed comes again. \
             Make the processing idempotent, or commit the offsets together with its results."
                .to_owned()
        }
        Some(Remedy::NoneFound { tried }) if tried.is_empty() => "no setting does.".to_owned(),
        Some(Remedy::NoneFound { tried }) => {
            format!("no setting that was tried does. It remains with {}.", listed(tried))
        }
        Some(Remedy::NotSought) | None => "not sought, for lack of time. Apply the others, and check again.".to_owned(),
    }
}

fn listed(changes: &[SettingChange]) -> String {
    let in_file = |file: ConfigFile| {
        let own = changes.iter().filter(|change| change.file == file);
        let lines: Vec<String> = own.map(|change| format!("{}={}", change.key, change.value)).collect();
        (!lines.is_empty()).then(|| format!("{} for the {file}", lines.join(" and ")))
    };
    ConfigFile::ALL.into_iter().filter_map(in_file).collect::<Vec<_>>().join(", ")
}

/// Breaks `text` into lines that hang under the end of `lead`. A word is broken only if no line could hold it.
fn wrap(f: &mut Formatter<'_>, lead: &str, text: &str) -> fmt::Result {
    let (indent, mut column) = (lead.len(), lead.len());
    f.write_str(lead)?;
    for word in text.split(' ') {
        for piece in word.chars().collect::<Vec<_>>().chunks(WIDTH - indent) {
            if column > indent && column + 1 + piece.len() > WIDTH {
                write!(f, "\n{:indent$}", "")?;
                column = indent;
            }
            let piece = if column > indent { [&[' '], piece].concat() } else { piece.to_vec() };
            column += piece.len();
            f.write_str(&String::from_iter(piece))?;
        }
    }
    writeln!(f)
}
