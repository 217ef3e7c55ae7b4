//! Counts what the mirror has made of the applications' records.

use std::collections::BTreeMap;
use std::time::Duration;

use klamm_wire::Offset;

use super::{Carried, Crossing, Lane, Side};
use crate::audit::fates::{Standing, Trail};
use crate::audit::print::Session;
use crate::audit::stories::Teller;
use crate::audit::{Audit, Case};

/// A record on the cluster that it was sent to, as far as that cluster's disks and ledger know it.
#[derive(Clone, Copy)]
pub(in crate::audit) struct Traveller<'a> {
    pub home: &'a Side<'a>,
    pub abroad: &'a Side<'a>,
    pub case: &'a Case<'a>,
    pub trail: &'a Trail<'a>,
    number: usize,
    pub lane: Option<&'a Lane>,
}

impl<'a> Traveller<'a> {
    /// Those of one side that both ledgers remember.
    pub(super) fn all(
        sides: &'a [Side<'a>],
        crossing: &'a Crossing,
        side: usize,
    ) -> impl Iterator<Item = Self> + Clone {
        let horizon = sides.iter().filter_map(|side| side.ledger.forgotten_before).max().unwrap_or_default();
        let all = sides[side].cases.iter().flat_map(move |case| Self::in_case(sides, crossing, side, case));
        all.filter(move |it| it.trail.sent.first.attempt.at >= horizon)
    }

    pub(super) fn in_case(
        sides: &'a [Side<'a>],
        crossing: &'a Crossing,
        side: usize,
        case: &'a Case<'a>,
    ) -> impl Iterator<Item = Self> + Clone {
        let (home, abroad, lane) = (&sides[side], &sides[1 - side], crossing.leaving(side, &case.partition));
        let trails = case.remains().1.trails.iter().enumerate();
        trails.map(move |(number, trail)| Self { home, abroad, case, trail, number, lane })
    }

    /// All that the mirror has sent for it.
    pub fn copies(self) -> impl Iterator<Item = &'a Carried> {
        self.lane.into_iter().flat_map(move |lane| lane.copies_of(self.number))
    }

    pub fn served_at(self) -> Option<Duration> {
        self.lane?.originals_of(self.number).map(|original| original.served_at).min()
    }

    pub fn is_expected(self) -> bool {
        self.lane.is_some_and(|lane| lane.is_expected)
    }

    /// Where it is, or was acknowledged.
    pub fn offset(self) -> Option<Offset> {
        self.trail.copies.first().map(|(offset, _)| *offset).or(self.trail.receipts.last().map(|it| it.offset))
    }

    pub(super) fn was_abroad(self, at: Duration) -> bool {
        self.copies().any(|copy| copy.was_held(at))
    }

    /// Whether it was written for good, and neither retention nor compaction had taken it by this time.
    pub(super) fn is_owed(self, at: Duration) -> bool {
        let (Some(offset), print) = (self.offset(), self.trail.print()) else { return false };
        let is_final = match self.trail.standing {
            Standing::Kept | Standing::Lost => true,
            Standing::Removed => self.case.past.deletion(offset).is_some(),
            Standing::Pending => print.transaction().is_some_and(|session| {
                self.home.endings.told(session, self.trail.sent.first.attempt.turn).is_some_and(|it| it.is_commit)
            }),
            _ => false,
        };
        // Another replica may have served the mirror, and have compacted sooner than this one.
        let is_compacted = self.case.remains().1.compaction.as_ref().is_some_and(|it| it.explains(offset, print))
            && self.served_at().is_none()
            && self.lane.and_then(|lane| lane.reaches.last()).is_some_and(|(_, reach)| *reach > offset);
        is_final && !is_compacted && self.case.past.deletion(offset).is_none_or(|(deleted, _)| deleted > at)
    }

    /// The first two copies of one original.
    fn repeated(self) -> Option<[&'a Carried; 2]> {
        let lane = self.lane?;
        lane.originals_of(self.number).find_map(|original| {
            let mut held = lane.held(original);
            Some([held.next()?, held.next()?])
        })
    }
}

/// Marks the records that their own cluster cannot show, and of which a running leader of the other has a copy.
pub(in crate::audit) fn rescue(sides: &mut [Side<'_>], crossing: &Crossing) {
    for lane in &crossing.lanes {
        let is_in_sight = sides[lane.to].case(&lane.target).is_some_and(|case| case.log.is_some());
        let case = sides[lane.from].cases.iter_mut().find(|case| is_in_sight && case.partition == lane.source);
        let Some(case) = case else { continue };
        for &number in lane.by_trail.keys().filter(|number| lane.copies_of(**number).any(Carried::is_held)) {
            let standing = case.remains().1.trails[number].standing;
            case.judged.trails[number].is_rescued =
                matches!(standing, Standing::Kept | Standing::Removed | Standing::Lost | Standing::Dropped);
        }
    }
}

/// Of the records that were sent to one side.
pub(in crate::audit) fn tally<'a>(
    sides: &'a [Side<'a>],
    crossing: &'a Crossing,
    side: usize,
    audit: &mut Audit,
    teller: &mut Teller<'_>,
) {
    let travellers = Traveller::all(sides, crossing, side).filter(|it| it.lane.is_some());
    let (mut missed, mut rescued) = (0, 0);
    for traveller @ Traveller { case, trail, number, .. } in travellers.clone() {
        let Some(copy) = traveller.copies().find(|copy| copy.is_held()) else {
            if traveller.is_expected() && !trail.is_mirrors() {
                audit.unmirrored += u64::from(trail.standing == Standing::Kept && traveller.is_owed(Duration::MAX));
                missed += u64::from(trail.standing == Standing::Removed && traveller.is_owed(Duration::ZERO));
            }
            continue;
        };
        if trail.is_mirrors() {
            audit.looped += 1;
            teller.of_looped(traveller, copy);
            continue;
        }
        if trail.standing == Standing::Aborted {
            audit.mirrored_aborted += 1;
            teller.of_mirrored_aborted(traveller, copy);
        } else {
            audit.mirrored += 1;
            teller.of_mirrored(traveller, copy);
        }
        if let Some(copies) = traveller.repeated() {
            audit.mirrored_twice += 1;
            teller.of_mirrored_twice(traveller, copies);
        }
        let own = &case.judged.trails[number];
        rescued += u64::from(own.is_rescued && matches!(own.standing, Standing::Lost | Standing::Dropped));
    }
    for transaction in torn(travellers, Duration::MAX) {
        audit.torn += 1;
        transaction.missing.iter().for_each(|it| teller.of_torn(*it, transaction.present, transaction.missing.len()));
    }
    let (home, abroad) = (sides[side].name(), sides[1 - side].name());
    if missed > 0 {
        audit.notes.push(format!("Records that were deleted from {home} before they were copied: {missed}"));
    }
    if rescued > 0 {
        audit.notes.push(format!("Records that {home} has lost, and that are kept as copies in {abroad}: {rescued}"));
    }
}

/// The records of one committed transaction, in the topics that are copied.
#[derive(Default)]
pub(super) struct Transaction<'a> {
    present: usize,
    missing: Vec<Traveller<'a>>,
}

/// Those of which the other cluster had only a part at this time.
pub(super) fn torn<'a>(
    travellers: impl Iterator<Item = Traveller<'a>>,
    at: Duration,
) -> impl Iterator<Item = Transaction<'a>> {
    let mut transactions: BTreeMap<(Session, Option<usize>), Transaction<'a>> = BTreeMap::new();
    for traveller in travellers.filter(|it| it.is_expected()) {
        let Some(session) = traveller.trail.print().transaction() else { continue };
        let ending = traveller.home.endings.told(session, traveller.trail.sent.first.attempt.turn);
        let transaction = transactions.entry((session, ending.map(|it| it.before_turn))).or_default();
        if traveller.was_abroad(at) {
            transaction.present += 1;
        } else if traveller.is_owed(at) {
            transaction.missing.push(traveller);
        }
    }
    transactions.into_values().filter(|it| it.present > 0 && !it.missing.is_empty())
}
