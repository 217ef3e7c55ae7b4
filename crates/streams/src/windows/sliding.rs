//! Which sliding windows one record changes (KIP-450).
//!
//! A key has a window that ends at each of its records, and one that starts 1 ms after each, unless that would be
//! empty. Records are not kept, so a new window takes its aggregate from a neighbour that holds just the same records.
//! No window starts before the epoch: the records of the first `size` ms share the one that starts at 0.

/// A stored window near the record.
#[derive(Clone, Copy, Debug)]
pub(super) struct Near {
    pub start: i64,
    /// The time of its latest record.
    pub newest: i64,
}

/// A place is one in the list of near windows, and stands for the aggregate that was there before the record came.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Step {
    /// Adds the record to the window at this place.
    Add(usize),
    /// Makes a window of the record, and of what the window at a place holds.
    Open { start: i64, with: Option<usize> },
    /// Makes the window just after the record, as a copy of the one at this place.
    Follow(usize),
}

/// `near` has the key's windows that start from `time - 2 * size` to `time + 1`, earliest first. The steps come in the
/// order of Java's results.
pub(super) fn plan(time: i64, size: i64, near: &[Near], steps: &mut Vec<Step>) {
    let own_start = (time - size).max(0);
    let holding = near.partition_point(|it| it.start < own_start)..near.partition_point(|it| it.start <= time);
    let own = holding.clone().next().filter(|&place| near[place].start == own_start);
    let exists = |start: i64| near.binary_search_by_key(&start, |it| it.start).is_ok();

    // The last window with this record has only later ones besides, if the one after this record is still missing.
    let has_later = |&place: &usize| near[place].newest > time && !exists(time + 1);
    let follow = holding.clone().last().filter(has_later).map(Step::Follow);

    // The window after the previous record was empty until now, unless it exists.
    let earlier = holding.start.checked_sub(1);
    let previous = earlier.or(own).map(|place| near[place].newest).filter(|&newest| newest < time);
    let after_previous = previous.map(|it| it + 1).filter(|&start| start >= own_start && !exists(start));
    let after_previous = after_previous.map(|start| Step::Open { start, with: None });

    let open_own = Step::Open { start: own_start, with: earlier.filter(|&place| near[place].newest >= own_start) };
    if time < size {
        steps.extend(holding.filter(|&place| Some(place) != own).map(Step::Add));
        steps.extend([follow, after_previous, Some(own.map_or(open_own, Step::Add))].into_iter().flatten());
    } else {
        steps.extend(holding.rev().map(Step::Add));
        // A record of the very same time has made all the windows that this one needs.
        if own.is_none_or(|place| near[place].newest < time) {
            steps.extend([after_previous, own.is_none().then_some(open_own), follow].into_iter().flatten());
        }
    }
}
