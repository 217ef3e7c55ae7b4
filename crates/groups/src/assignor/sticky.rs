//! Shares out the tasks of a streams group.
//!
//! Members' counts of active tasks differ by at most one. Within that, a task stays where it is, or else goes where its
//! state already is. Each copy of a task is in another process, so there are fewer standbys if processes are too few.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::{Role, Task, Tasks};

pub const NAME: &str = "sticky";

/// One member.
pub struct Worker<'a> {
    pub process: &'a str,
    /// Its last target.
    pub had: &'a Tasks,
}

/// One subtopology.
#[derive(Clone, Debug)]
pub struct Work {
    pub subtopology: Arc<str>,
    pub tasks: i32,
    pub has_state: bool,
}

/// Returns each worker's share, in their order.
pub fn assign(workers: &[Worker<'_>], work: &[Work], standbys: u32) -> Vec<Tasks> {
    if workers.is_empty() {
        return Vec::new();
    }
    let tasks_of = |work: &Work| (0..work.tasks).map(|index| (work.subtopology.clone(), index)).collect::<Vec<_>>();
    let mut plan = Plan::new(workers);
    plan.place_active(work.iter().flat_map(tasks_of).collect());
    plan.place_standbys(work.iter().filter(|work| work.has_state).flat_map(tasks_of).collect(), standbys as usize);
    plan.shares
}

/// Workers are known by their places in `workers`.
struct Plan<'a> {
    workers: &'a [Worker<'a>],
    processes: BTreeMap<&'a str, Vec<usize>>,
    /// Each worker's place in its process. Breaking ties by it spreads tasks over the processes.
    ranks: Vec<usize>,
    before: BTreeMap<&'a (Task, Role), Vec<usize>>,
    shares: Vec<Tasks>,
    /// Load, rank and worker.
    by_load: BTreeSet<(usize, usize, usize)>,
    /// The processes that have been given each task.
    homes: BTreeMap<Task, Vec<&'a str>>,
}

impl<'a> Plan<'a> {
    fn new(workers: &'a [Worker<'a>]) -> Self {
        let (mut processes, mut before) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, Vec<_>>::new());
        let mut ranks = Vec::new();
        for (place, worker) in workers.iter().enumerate() {
            let siblings = processes.entry(worker.process).or_default();
            ranks.push(siblings.len());
            siblings.push(place);
            worker.had.iter().for_each(|task| before.entry(task).or_default().push(place));
        }
        let by_load = ranks.iter().enumerate().map(|(worker, rank)| (0, *rank, worker)).collect();
        let shares = vec![Tasks::new(); workers.len()];
        Self { workers, processes, ranks, before, shares, by_load, homes: BTreeMap::new() }
    }

    fn load(&self, worker: usize) -> usize {
        self.shares[worker].len()
    }

    fn give(&mut self, worker: usize, task: &Task, role: Role) {
        self.by_load.remove(&(self.load(worker), self.ranks[worker], worker));
        self.shares[worker].insert((task.clone(), role));
        self.by_load.insert((self.load(worker), self.ranks[worker], worker));
        self.homes.entry(task.clone()).or_default().push(self.workers[worker].process);
    }

    fn holders(&self, task: &Task, role: Role) -> Vec<usize> {
        self.before.get(&(task.clone(), role)).cloned().unwrap_or_default()
    }

    /// The workers whose process has the task's state on its disk.
    fn neighbours(&self, task: &Task) -> Vec<usize> {
        let holders = [Role::Active, Role::Standby].into_iter().flat_map(|role| self.holders(task, role));
        holders.flat_map(|holder| &self.processes[self.workers[holder].process]).copied().collect()
    }

    fn place_active(&mut self, mut tasks: Vec<Task>) {
        let (even, mut spare) = (tasks.len() / self.workers.len(), tasks.len() % self.workers.len());
        // By partition first, so that a worker that must shed tasks keeps some of each subtopology.
        tasks.sort_by_key(|(_, index)| *index);
        for preference in [Some(Role::Active), Some(Role::Standby), None] {
            tasks.retain(|task| {
                let wanted = preference.map_or_else(|| self.neighbours(task), |role| self.holders(task, role));
                let has_room = |worker: &usize| self.load(*worker) < even + usize::from(spare > 0);
                let Some(worker) = wanted.into_iter().filter(has_room).min_by_key(|worker| self.load(*worker)) else {
                    return true;
                };
                spare -= usize::from(self.load(worker) == even);
                self.give(worker, task, Role::Active);
                false
            });
        }
        tasks.sort();
        for task in tasks {
            let (.., worker) = *self.by_load.first().expect("there are workers");
            self.give(worker, &task, Role::Active);
        }
    }

    fn place_standbys(&mut self, tasks: Vec<Task>, wanted: usize) {
        let copies = wanted.min(self.processes.len() - 1);
        let total = self.shares.iter().map(Tasks::len).sum::<usize>() + copies * tasks.len();
        let most = total.div_ceil(self.workers.len());
        let is_elsewhere = |plan: &Self, task: &Task, it: usize| !plan.homes[task].contains(&plan.workers[it].process);
        for task in &tasks {
            for worker in [self.holders(task, Role::Standby), self.holders(task, Role::Active)].concat() {
                if self.homes[task].len() <= copies && self.load(worker) < most && is_elsewhere(self, task, worker) {
                    self.give(worker, task, Role::Standby);
                }
            }
        }
        for task in &tasks {
            while self.homes[task].len() <= copies {
                let worker = self.by_load.iter().map(|(.., worker)| *worker).find(|it| is_elsewhere(self, task, *it));
                self.give(worker.expect("there are more processes than copies"), task, Role::Standby);
            }
        }
    }
}
