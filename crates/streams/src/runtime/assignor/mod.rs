//! Which instance and thread runs each task, and which instances stand by.
//!
//! - Each sub-topology is spread evenly over the threads, and so are all tasks together.
//! - A task stays where it is, as far as that allows. Otherwise it goes where its stores are least behind.
//! - It does not go where it would have to restore for long while another instance is ready. It waits on that one, and
//!   its new home warms up meanwhile (KIP-441).

#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use klamm_events::TaskId;

/// One sub-topology.
#[derive(Clone, Copy, Debug)]
pub(super) struct Work {
    pub tasks: i32,
    pub has_stores: bool,
}

/// One instance. It has at least one thread.
#[derive(Clone, Debug, Default)]
pub(super) struct Applicant {
    /// The tasks that each thread has had.
    pub threads: Vec<BTreeSet<TaskId>>,
    /// How far its stores have got in the changelogs of each task.
    pub offsets: BTreeMap<TaskId, i64>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Rules {
    pub standbys: usize,
    pub warmups: usize,
    pub acceptable_lag: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Portion {
    pub threads: Vec<BTreeSet<TaskId>>,
    pub standby: BTreeSet<TaskId>,
    /// Among the standbys.
    pub warming: BTreeSet<TaskId>,
}

/// How far behind an instance is. One without the stores comes after one that is as far behind with them.
type Lag = (u64, bool);

struct Group<'a> {
    instances: &'a [Applicant],
    owners: BTreeMap<TaskId, usize>,
    /// What stands for the changelogs' end: how far the owner has got, or else the furthest of the others.
    ends: BTreeMap<TaskId, i64>,
}

pub(super) fn assign(work: &[Work], instances: &[Applicant], rules: Rules) -> Vec<Portion> {
    if instances.is_empty() {
        return Vec::new();
    }
    let group = Group::new(instances);
    let mut parts: Vec<(bool, Vec<TaskId>)> = (0..)
        .zip(work)
        .map(|(subtopology, it)| {
            (it.has_stores, (0..it.tasks).map(|partition| TaskId { subtopology, partition }).collect())
        })
        .collect();
    parts.sort_by_key(|(has_stores, _)| !has_stores);
    let (mut loads, mut homes) = (vec![0; instances.len()], BTreeMap::new());
    for (_, tasks) in &parts {
        homes.extend(group.place(tasks, group.quotas(tasks, &mut loads)));
    }

    let stateful: Vec<_> = parts.iter().filter(|(has_stores, _)| *has_stores).flat_map(|it| it.1.clone()).collect();
    let mut portions = vec![Portion::default(); instances.len()];
    let mut waiting: Vec<_> = stateful.iter().map(|&task| (group.lag(task, homes[&task]), task)).collect();
    waiting.retain(|((lag, _), _)| *lag > rules.acceptable_lag);
    waiting.sort();
    for (rank, (_, task)) in waiting.into_iter().enumerate() {
        let readiest = (0..instances.len()).min_by_key(|&at| group.lag(task, at)).expect("there is an instance");
        let home = homes.insert(task, group.owners.get(&task).copied().unwrap_or(readiest)).expect("it was placed");
        if rank < rules.warmups {
            portions[home].warming.insert(task);
            portions[home].standby.insert(task);
        }
    }
    group.add_standbys(&stateful, &homes, rules.standbys, &mut portions);
    for (at, portion) in portions.iter_mut().enumerate() {
        let tasks: Vec<_> = homes.iter().filter(|(_, home)| **home == at).map(|(task, _)| *task).collect();
        portion.threads = among_threads(&tasks, &instances[at].threads);
    }
    portions
}

impl<'a> Group<'a> {
    fn new(instances: &'a [Applicant]) -> Self {
        let (mut owners, mut ends) = (BTreeMap::new(), BTreeMap::<TaskId, i64>::new());
        for (at, instance) in instances.iter().enumerate() {
            owners.extend(instance.threads.iter().flatten().map(|&task| (task, at)));
            for (&task, &offset) in &instance.offsets {
                let end = ends.entry(task).or_default();
                *end = offset.max(*end);
            }
        }
        // The stores of another instance may be from before the application was reset.
        ends.extend(owners.iter().filter_map(|(task, &at)| Some((*task, *instances[at].offsets.get(task)?))));
        Self { instances, owners, ends }
    }

    fn lag(&self, task: TaskId, at: usize) -> Lag {
        if self.owners.get(&task) == Some(&at) {
            return (0, false);
        }
        let offset = self.instances[at].offsets.get(&task);
        (
            self.ends.get(&task).unwrap_or(&0).saturating_sub(*offset.unwrap_or(&0)).max(0).cast_unsigned(),
            offset.is_none(),
        )
    }

    /// Load for each thread, in a form that compares exactly enough.
    fn share(&self, load: usize, at: usize) -> u64 {
        ((load as u64) << 24) / self.instances[at].threads.len() as u64
    }

    /// How many of one sub-topology's tasks each instance takes. An odd one goes to who has it, or has its stores.
    fn quotas(&self, tasks: &[TaskId], loads: &mut [usize]) -> Vec<usize> {
        let all = 0..self.instances.len();
        let (mut owned, mut stored) = (vec![0; all.len()], vec![0; all.len()]);
        for &task in tasks {
            match self.owners.get(&task) {
                Some(&owner) => owned[owner] += 1,
                None => all.clone().min_by_key(|&at| self.lag(task, at)).into_iter().for_each(|at| {
                    stored[at] += usize::from(!self.lag(task, at).1);
                }),
            }
        }
        let mut quotas = vec![0; all.len()];
        for _ in tasks {
            let rank = |&at: &usize| {
                let round = quotas[at] / self.instances[at].threads.len();
                (round, self.share(loads[at], at), quotas[at] >= owned[at], quotas[at] >= owned[at] + stored[at])
            };
            let at = all.clone().min_by_key(rank).expect("there is an instance");
            quotas[at] += 1;
            loads[at] += 1;
        }
        quotas
    }

    /// Fills the quotas, with the moves that cost the least restoring.
    fn place(&self, tasks: &[TaskId], quotas: Vec<usize>) -> BTreeMap<TaskId, usize> {
        let mut homes: BTreeMap<_, _> = tasks.iter().filter_map(|it| Some((*it, *self.owners.get(it)?))).collect();
        let mut room: Vec<_> = quotas.into_iter().map(|quota| quota as i64).collect();
        homes.values().for_each(|&owner| room[owner] -= 1);
        let takers = (0..room.len()).filter(|&at| room[at] > 0);
        let mut moves: Vec<_> = takers.flat_map(|at| tasks.iter().map(move |&task| (task, at))).collect();
        moves.sort_by_cached_key(|&(task, at)| (self.lag(task, at), Reverse(task)));
        for (task, at) in moves {
            let from = homes.get(&task).copied();
            if room[at] > 0 && from.is_none_or(|from| room[from] < 0) {
                from.into_iter().for_each(|from| room[from] += 1);
                room[at] -= 1;
                homes.insert(task, at);
            }
        }
        assert_eq!(homes.len(), tasks.len(), "the quotas have room for every task");
        homes
    }

    fn add_standbys(&self, tasks: &[TaskId], homes: &BTreeMap<TaskId, usize>, wanted: usize, portions: &mut [Portion]) {
        let all = 0..self.instances.len();
        let wanted = wanted.min(all.len() - 1);
        let threads: usize = self.instances.iter().map(|instance| instance.threads.len()).sum();
        let quota = |at: usize| (tasks.len() * wanted * self.instances[at].threads.len()).div_ceil(threads);
        let mut missing: BTreeMap<_, _> = (tasks.iter())
            .map(|task| (*task, wanted.saturating_sub(portions.iter().filter(|it| it.standby.contains(task)).count())))
            .collect();
        let stored = all.clone().flat_map(|at| self.instances[at].offsets.keys().map(move |&task| (task, at)));
        let mut kept: Vec<_> = stored.filter(|(task, at)| missing.contains_key(task) && homes[task] != *at).collect();
        kept.sort_by_cached_key(|&(task, at)| self.lag(task, at));
        for (task, at) in kept {
            if missing[&task] > 0 && portions[at].standby.len() < quota(at) && portions[at].standby.insert(task) {
                missing.entry(task).and_modify(|count| *count -= 1);
            }
        }
        for (task, count) in missing {
            for _ in 0..count {
                let free = all.clone().filter(|&at| at != homes[&task] && !portions[at].standby.contains(&task));
                let at = free.min_by_key(|&at| (self.share(portions[at].standby.len(), at), self.lag(task, at)));
                portions[at.expect("there are more instances than copies")].standby.insert(task);
            }
        }
    }
}

/// `tasks` are in order, so that dealing them in turn spreads each sub-topology.
fn among_threads(tasks: &[TaskId], before: &[BTreeSet<TaskId>]) -> Vec<BTreeSet<TaskId>> {
    let mut threads = vec![BTreeSet::new(); before.len()];
    let (least, mut extras) = (tasks.len() / before.len(), tasks.len() % before.len());
    let mut homeless = Vec::new();
    let mut keepers: Vec<_> =
        tasks.iter().map(|task| (*task, before.iter().position(|it| it.contains(task)))).collect();
    // A thread that has to give tasks up keeps some of each sub-topology.
    keepers.sort_by_key(|(task, _)| task.partition);
    for (task, thread) in keepers {
        match thread.filter(|&at| threads[at].len() < least + extras.min(1)) {
            Some(at) => {
                extras -= usize::from(threads[at].len() == least);
                threads[at].insert(task);
            }
            None => homeless.push(task),
        }
    }
    homeless.sort();
    for task in homeless {
        threads.iter_mut().min_by_key(|thread| thread.len()).expect("an instance has a thread").insert(task);
    }
    threads
}
