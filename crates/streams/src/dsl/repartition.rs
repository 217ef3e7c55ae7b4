//! Sending a stream through an internal topic, so that the records of a key meet in one task.

use super::Stream;
use crate::Datum;
use crate::topology::TopicKind;

impl<K: Datum, V: Datum> Stream<K, V> {
    /// Sends the records through the topic `<application.id>-<name>-repartition`, which the application creates.
    ///
    /// Null keys are left out, unless a left or outer join follows.
    pub fn repartition(&self, name: &str) -> Self {
        self.through(name, None)
    }

    /// Like [`repartition`](Self::repartition), with so many partitions, and so tasks, downstream.
    pub fn repartition_into(&self, name: &str, partitions: i32) -> Self {
        let stream = self.through(name, Some(partitions));
        if partitions < 1 {
            let mut graph = self.graph.borrow_mut();
            let node = graph.nodes[stream.node.0].name.clone();
            graph.refuse(&node, format_args!("a topic cannot have {partitions} partitions"));
        }
        stream
    }

    /// Promises that each key is still in the partition where the partitioner would put it, so that no repartition is
    /// added. It suits a [`process`](Self::process) or [`map`](Self::map) that leaves keys as they are.
    pub fn assume_partitioned(&self) -> Self {
        Self { needs_repartition: false, ..self.clone() }
    }

    /// This stream, through a topic of that name if its keys may have changed.
    pub(crate) fn partitioned(&self, name: &str) -> Self {
        if self.needs_repartition { self.through(name, None) } else { self.clone() }
    }

    fn through(&self, name: &str, partitions: Option<i32>) -> Self {
        let mut parent = self.node;
        if let Some(key) = self.key.clone().filter(|key| key.is_nullable()) {
            parent = self.then("drop-null-keys", move |record, flow| {
                let is_wanted = !key.is_null(&record.key) || flow.plan.graph().nodes[flow.node.0].sends_null_keys;
                if is_wanted { flow.forward(record) } else { Ok(()) }
            });
        }
        let sink = self.graph.name("repartition-sink");
        let (key, value) = self.serdes(&sink);
        let mut graph = self.graph.borrow_mut();
        let topic = graph.topic(name, TopicKind::Repartition { partitions });
        graph.sink(sink, &[parent], topic, (key.clone(), value.clone()));
        let source = graph.fresh_name("repartition-source");
        let node = graph.source(source, vec![topic], (key.clone(), value.clone()), None);
        Self { graph: self.graph.clone(), node, key: Some(key), value: Some(value), needs_repartition: false }
    }
}
