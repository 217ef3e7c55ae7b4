//! Writes a scenario's guide from the lines that its player tells.

use klamm_lab::internal::{Cluster, Line, Told};

use crate::protocol::{Badge, Beat, Guide, GuideLine, GuideLineKind, Tone};

const VIOLATIONS_TOLD: usize = 3;

impl Guide {
    /// `frame` is the last one: that before a narration's steps, or that which shows a step.
    pub(super) fn add(&mut self, line: &Line, frame: u64) {
        let beat = |narration| Beat { narration, frame, end_frame: frame, lines: Vec::new() };
        let kind = match line.kind {
            Told::Narration => return self.beats.push(beat(line.text.clone())),
            Told::Event => return,
            Told::Action => GuideLineKind::Action,
            Told::Outcome => GuideLineKind::Outcome,
            Told::Met => GuideLineKind::Met,
            Told::Failure => GuideLineKind::Failure,
        };
        if self.beats.is_empty() {
            self.beats.push(Beat { frame: 0, ..beat(String::new()) });
        }
        if let Some(beat) = self.beats.last_mut() {
            beat.lines.push(GuideLine { kind, text: line.text.clone(), frame });
            beat.end_frame = frame;
        }
    }

    /// A step has ended at this frame, perhaps without a line.
    pub(super) fn reach(&mut self, frame: u64) {
        if let Some(beat) = self.beats.last_mut() {
            beat.end_frame = frame;
        }
    }

    /// As `klamm run` would judge it.
    pub(super) fn judge(&mut self, ending: &Result<(), String>, cluster: &Cluster) {
        let violations = cluster.violations();
        let mut faults = Vec::from_iter(ending.clone().err());
        faults.extend(violations.iter().take(VIOLATIONS_TOLD).map(ToString::to_string));
        if violations.len() > VIOLATIONS_TOLD {
            faults.push(format!("{} more promises are broken", violations.len() - VIOLATIONS_TOLD));
        }
        self.verdict = Some(if faults.is_empty() {
            let meaning = "Every step succeeded, and the checker found no broken promise.".to_owned();
            Badge { label: "passed".to_owned(), meaning, tone: Tone::Good }
        } else {
            Badge { label: "failed".to_owned(), meaning: faults.join("; "), tone: Tone::Bad }
        });
    }
}
