//! Whether a condition on a Streams instance holds, by what the instance shows of itself.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use klamm_events::{InstanceState, RowView, StreamsView, TaskRole, View};
use klamm_wire::{Offset, TopicName};

use super::StreamsTrait;
use crate::Cluster;
use crate::action::missing;
use crate::check::{Application, Doubt};
use crate::workload::app::Client;
use crate::workload::orders::event_time;
use crate::workload::verify::{Verdict, cause, require};

impl Cluster {
    pub(in crate::workload) fn streams_view(&self, client: &Client) -> Option<StreamsView> {
        self.views_of(client).filter_map(|view| if let View::Streams(view) = view { Some(view) } else { None }).last()
    }

    pub(in crate::workload) fn instance_has(&self, client: &Client, said: &StreamsTrait) -> Verdict {
        let view =
            || self.streams_view(client).ok_or_else(|| format!("it is {}{}", self.state_of(client), cause(client)));
        match said {
            StreamsTrait::Count(count, comparison) => {
                let value = count_in(&view()?, count);
                require(comparison.holds_for(value), || {
                    format!("{} {count} {value}{}", client.label(), comparison.advice(value))
                })
            }
            StreamsTrait::CaughtUp => self.application_caught_up(client, &view()?),
            StreamsTrait::Stores { store, key, at, value } => {
                let found = self.stored(&view()?, store, key, *at)?;
                require(found == *value, || format!("it is {}", found.as_deref().unwrap_or("none")))
            }
            StreamsTrait::Reported(text) => {
                let is_failure = client.tally.lock().failure.as_ref().is_some_and(|failure| failure.contains(text));
                require(is_failure || self.journal.has_told(&client.name, text), || {
                    format!("it has reported nothing with that text{}", cause(client))
                })
            }
            StreamsTrait::Model(should_match) => {
                self.application_caught_up(client, &view()?)?;
                match self.hold_to_model(&self.application_of(client)?) {
                    Ok(()) => require(*should_match, || "it matches the model".to_owned()),
                    Err(Doubt::Departs(_)) if !should_match => Ok(()),
                    Err(doubt) => Err(doubt.to_string()),
                }
            }
        }
    }

    fn stored(
        &self,
        view: &StreamsView,
        name: &str,
        key: &str,
        at: Option<Duration>,
    ) -> Result<Option<String>, String> {
        let nodes = view.topology.iter().flat_map(|part| &part.nodes);
        missing("store", name, BTreeSet::from_iter(nodes.flat_map(|node| &node.stores).map(String::as_str)))?;
        let stores = Vec::from_iter(view.tasks.iter().flat_map(|task| &task.stores).filter(|it| *it.name == *name));
        require(!stores.is_empty(), || "it has no task with that store".to_owned())?;
        let time = at.map(|time| event_time(&self.host, time));
        let mut rows = stores.iter().flat_map(|store| &*store.rows).filter(|row| row.key == key).peekable();
        match rows.peek().map(|row| row.window.is_some()) {
            Some(true) if at.is_none() => return Err("the store has windows; say which with `at TIME`".to_owned()),
            Some(false) if at.is_some() => return Err("the store has no windows; leave `at` out".to_owned()),
            _ => {}
        }
        let is_meant =
            |row: &&RowView| row.window.zip(time).is_none_or(|(it, time)| (it.start..it.end).contains(&time));
        match rows.find(is_meant) {
            None if stores.iter().any(|store| store.has_more_rows) => {
                Err(format!("the key is not among the first {} rows of a task", klamm_events::StoreView::ROWS))
            }
            row => Ok(row.map(|row| row.value.clone())),
        }
    }

    /// The instances of the client's application, those that are down included.
    fn fellows(&self, client: &Client) -> Vec<&Arc<Client>> {
        let own = client.spec();
        let is_fellow = |other: &&Arc<Client>| other.spec().instance.is_some() && other.spec().group() == own.group();
        self.workload.clients.values().filter(is_fellow).collect()
    }

    fn application_of(&self, client: &Client) -> Result<Application, String> {
        let (spec, fellows) = (client.spec(), self.fellows(client));
        let example = &spec.instance.as_ref().expect("it is a Streams instance").example;
        let is_alike = |other: &&Arc<Client>| other.spec().instance.as_ref().is_some_and(|it| it.example == *example);
        require(fellows.iter().all(is_alike), || Doubt::Unknown("its instances differ".to_owned()).to_string())?;
        let running = fellows.into_iter().filter(|fellow| self.state_of(fellow) == "running");
        let setting = |name: &str| spec.plan.keys.iter().rfind(|(key, _)| key.ends_with(name)).map(|it| it.1.as_str());
        Ok(Application {
            example: example.clone(),
            reads_committed: spec.plan.is_exactly_once_streams()
                || setting("isolation.level") == Some("read_committed"),
            is_cached: setting("statestore.cache.max.bytes") != Some("0"),
            has_own_partitioner: setting("partitioner").is_some(),
            instances: running.filter_map(|fellow| self.streams_view(fellow)).collect(),
        })
    }

    /// Every input is committed to its end, repartition topics too, and all that was written for it can be read.
    fn application_caught_up(&self, client: &Client, view: &StreamsView) -> Verdict {
        require(view.state == InstanceState::Running, || format!("it is {}", self.state_of(client)))?;
        let nodes = || view.topology.iter().flat_map(|part| &part.nodes);
        let spec = client.spec();
        let reads: BTreeSet<&TopicName> = nodes().flat_map(|node| &node.reads).collect();
        let writes: BTreeSet<&TopicName> = nodes().flat_map(|node| &node.writes).chain(&spec.outputs).collect();
        let (group, survey) = (self.group_view(&view.application)?, self.survey());
        survey.partitions().try_for_each(|state| {
            let partition = &state.partition;
            let (is_read, is_written) = (reads.contains(&partition.topic), writes.contains(&partition.topic));
            if !is_read && !is_written {
                return Ok(());
            }
            let leader = survey.leader(state).ok_or_else(|| format!("no running broker leads {partition}"))?;
            require(!is_written || leader.last_stable == leader.log.end, || {
                format!("{partition} is not settled from offset {}", leader.last_stable)
            })?;
            let committed =
                group.offsets.iter().find(|it| it.partition == *partition).map_or(Offset(0), |it| it.offset);
            let next = committed.max(leader.log.start);
            let is_done = || {
                let broker = state.leader.expect("it has a leader");
                next >= leader.log.end || !self.has_records_from(broker, partition, next, view.is_exactly_once)
            };
            require(!is_read || is_done(), || format!("it has committed {partition} only up to offset {committed}"))
        })
    }
}

fn count_in(view: &StreamsView, count: &str) -> u64 {
    let tasks = |role: TaskRole| view.tasks.iter().filter(move |task| task.role == role);
    match count {
        "tasks" => tasks(TaskRole::Active).count() as u64,
        "standbys" => tasks(TaskRole::Standby).count() as u64,
        "restoring" => tasks(TaskRole::Restoring).count() as u64,
        "holds" => tasks(TaskRole::Active).map(|task| task.inputs.len() as u64).sum(),
        "processed" => view.counts.processed,
        "restored" => view.restored,
        "dropped" => view.counts.dropped,
        "late" => view.counts.late,
        "dead-letters" => view.counts.dead_letters,
        _ => view.counts.misplaced,
    }
}
