//! The typed operators that a topology is written in.
//!
//! A handle is a node of a graph that is still being written, with the types that the node forwards: `Record<K, V>`
//! for a stream and `Record<K, Change<V>>` for a table. The types of the methods keep parents and children in step.

mod builder;
mod draft;
mod grouped;
mod grouped_table;
mod lookup_joins;
mod processor;
mod repartition;
mod shelf;
mod state;
mod stream;
mod table;
mod table_joins;
mod table_pairing;

pub use builder::TopologyBuilder;
pub(crate) use draft::Draft;
pub use grouped::Grouped;
pub use grouped_table::GroupedTable;
pub use processor::{Clock, Context, Processor, Timer};
pub(crate) use shelf::{Shelf, is_left_out};
pub use state::{GlobalTable, KeyValueStore, StateStore, WindowStore};
pub use stream::Stream;
pub use table::Table;
pub(crate) use table::{Change, Lookup};
