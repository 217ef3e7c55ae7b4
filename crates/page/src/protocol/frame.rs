//! A scene as tables of things with ids, and the difference between two scenes.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Serialize;
use ts_rs::TS;

use super::{Application, Client, Group, Instance, Link, Node, Notice, Partition};
use super::{Failover, Mirror, Region, StateStore, Topic, Total, Transaction, Wan};

/// Things by their ids. Those that do not change are shared between frames.
pub type Table<T> = BTreeMap<String, Arc<T>>;

/// What turns one table into another.
#[derive(Clone, Debug, PartialEq, Serialize, TS)]
pub struct Change<T> {
    pub set: Vec<Arc<T>>,
    pub removed: Vec<String>,
}

impl<T: PartialEq> Change<T> {
    fn between(old: &Table<T>, new: &Table<T>) -> Self {
        let is_kept = |id: &String, thing| old.get(id).is_some_and(|was| Arc::ptr_eq(was, thing) || was == thing);
        Self {
            set: new.iter().filter(|(id, thing)| !is_kept(id, thing)).map(|(_, thing)| Arc::clone(thing)).collect(),
            removed: old.keys().filter(|id| !new.contains_key(*id)).cloned().collect(),
        }
    }

    fn len(&self) -> usize {
        self.set.len() + self.removed.len()
    }
}

macro_rules! tables {
    ($($(#[$doc:meta])* $name:ident: $thing:ty,)*) => {
        /// The whole cluster at one moment.
        #[derive(Clone, Debug, Default, PartialEq)]
        pub struct Scene {
            $($(#[$doc])* pub $name: Table<$thing>,)*
        }

        /// A change to each table of a scene.
        #[derive(Clone, Debug, PartialEq, Serialize, TS)]
        pub struct Changes {
            $($(#[$doc])* pub $name: Change<$thing>,)*
        }

        impl Changes {
            pub fn between(old: &Scene, new: &Scene) -> Self {
                Self { $($name: Change::between(&old.$name, &new.$name),)* }
            }

            pub fn apply_to(&self, scene: &mut Scene) {
                $(
                    self.$name.removed.iter().for_each(|id| drop(scene.$name.remove(id)));
                    scene.$name.extend(self.$name.set.iter().map(|thing| (thing.id.clone(), Arc::clone(thing))));
                )*
            }

            /// How many things are set or removed.
            pub fn count(&self) -> usize {
                0 $(+ self.$name.len())*
            }
        }
    };
}

tables! {
    nodes: Node,
    clients: Client,
    /// Only those with a fault.
    links: Link,
    topics: Topic,
    partitions: Partition,
    groups: Group,
    transactions: Transaction,
    applications: Application,
    instances: Instance,
    stores: StateStore,
    regions: Region,
    wans: Wan,
    mirrors: Mirror,
    failovers: Failover,
    /// What is amiss now, and why.
    notices: Notice,
    /// The audit's counts.
    totals: Total,
}

#[derive(Clone, Debug, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Delta {
    /// The changes apply to an empty scene.
    pub is_keyframe: bool,
    pub changes: Changes,
}
