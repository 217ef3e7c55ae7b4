//! What the source holds, against what the target was sent: nothing is passed over, and nothing waits for ever.

use std::collections::BTreeSet;
use std::time::Duration;

use klamm_events::MirrorView;
use klamm_wire::Offset;

use super::Pair;
use crate::audit::{Original, Stored};
use crate::check::evidence::Partition;
use crate::check::{Moment, Promise, Violations};

/// How long a mirror that nothing hinders may take, beside its interval for finding topics.
const GRACE: Duration = Duration::from_secs(60);

pub(super) fn check(pair: &Pair<'_>, found: &mut Violations) {
    let lane = pair.lane;
    let Some(source) = pair.source.partition(&lane.source).filter(|_| lane.is_expected) else { return };
    // The target answers for what it has acknowledged.
    let has_arrived = |original: &&Original| {
        let mut copies = original.copies.iter().map(|number| &lane.copies[*number]);
        original.status.is_some() && copies.any(|copy| copy.is_held() || copy.is_acknowledged)
    };
    let arrived = BTreeSet::from_iter(lane.originals.iter().filter(has_arrived).map(|original| original.offset));
    let view = pair.view();
    let copied = arrived.last().map(|last| (*last, format!("offset {last} was copied")));
    let claims = [copied, pair.claim(view), pair.deadline(view, &source)];
    let Some((until, reason)) = claims.into_iter().flatten().max_by_key(|(until, _)| *until) else { return };

    let (overlap, is_outcome_unsure) = (pair.overlap(), pair.is_outcome_unsure());
    let is_missing =
        |record: &&Stored| !(arrived.contains(&record.offset) || is_outcome_unsure && record.print.is_transactional);
    let case = |record: &Stored| {
        format!("offset {} of {} in {} has no copy, though {reason}", record.offset, lane.source, pair.route.source)
    };
    found.add(Promise::NoGaps, pair, source.due(overlap, until, true).filter(is_missing).map(case));
}

impl Pair<'_> {
    fn view(&self) -> Option<&MirrorView> {
        let mut views = [self.source, self.target].into_iter().flat_map(|shore| &shore.evidence.mirrors);
        views.find(|view| *view.flow == *self.route.name())
    }

    /// How far the mirror says that it has come. After a loss it may not know yet that this was in another log.
    fn claim(&self, view: Option<&MirrorView>) -> Option<(Offset, String)> {
        let own = view?.partitions.iter().find(|it| it.source == self.lane.source)?;
        let until = own.copied.max(own.saved);
        let reason = format!("the mirror calls all before offset {until} copied");
        (!self.source.has_lost(&self.lane.source)).then_some((until, reason))
    }

    /// All that could be read long ago, if since then nothing has hindered the mirror and it names no trouble.
    fn deadline(&self, view: Option<&MirrorView>, source: &Partition<'_>) -> Option<(Offset, String)> {
        let evidence = self.source.evidence;
        view.filter(|view| view.trouble.is_none())?;
        let calm = [self.source, self.target].into_iter().try_fold(Duration::ZERO, |since, shore| {
            let evidence = shore.evidence;
            let is_whole = |it: &Partition<'_>| {
                evidence.survey.leader(it.state).is_some() && it.state.isr.len() == it.state.replicas.len()
            };
            let sound = evidence.cluster.sound_since().filter(|_| evidence.partitions.values().all(is_whole))?;
            Some(since.max(sound).max(evidence.ledger.last_fault()))
        })?;
        let is_paused = evidence.cluster.sim().machine(&self.route.machine()).is_paused();
        let long_ago = evidence.now.checked_sub(self.route.refresh? + GRACE).filter(|at| *at >= calm && !is_paused)?;
        // A transaction holds back a read_committed mirror for as long as it is open.
        let may_wait = self.route.reads_committed && source.records().iter().any(|it| it.print.is_transactional);
        let until = evidence.ledger.acknowledged_by(source.state, long_ago).filter(|_| !may_wait)?;
        Some((until, format!("it was written by {}, and nothing has failed since", Moment(long_ago))))
    }

    /// How far the mirror had read of a log that was lost. In the one that took its place, that position is past
    /// other records.
    fn overlap(&self) -> Offset {
        let excuse = self.source.excuse(&self.lane.source);
        let reaches = self.lane.reaches.iter().filter(|(asked_at, _)| excuse.covers(*asked_at));
        reaches.map(|(_, reach)| *reach).max().unwrap_or_default()
    }

    fn is_outcome_unsure(&self) -> bool {
        let excuse = self.source.excuse(&self.lane.source).max(self.source.evidence.any_transactors_excuse());
        self.route.reads_committed && excuse.0.is_some()
    }
}
