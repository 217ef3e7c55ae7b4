//! Reading the driver's stores.

use klamm_client::Timestamp;

use super::TestDriver;
use crate::serdes::{Field, Part};
use crate::store::{Entry, Key, Layout, Store};
use crate::topology::StoreId;
use crate::{Error, ErrorKind, Record, Serde, Windowed};

impl TestDriver {
    /// The rows of a table's, a global table's or a processor's key-value store, in the order of their keys' bytes.
    pub fn rows<K, V>(&self, store: &str, serdes: (&Serde<K>, &Serde<V>)) -> Result<Vec<Record<K, V>>, Error> {
        let (id, entries) = self.entries(store, false)?;
        entries.iter().map(|entry| self.read(id, entry, serdes)).collect()
    }

    /// The rows of a store of windows or sessions that have not expired, by their keys' bytes and then by their start.
    pub fn windows<K, V>(
        &self,
        store: &str,
        serdes: (&Serde<K>, &Serde<V>),
    ) -> Result<Vec<Record<Windowed<K>, V>>, Error> {
        let (id, mut entries) = self.entries(store, true)?;
        let span = |entry: &Entry| match (entry.key(), self.plan.graph().stores[id.0].layout) {
            (Key::Window { start, .. }, Layout::Windows { size_ms, .. }) => (start, start.saturating_add(size_ms)),
            (Key::Session { start, end, .. }, _) => (start, end),
            _ => unreachable!("a store's keys have its layout"),
        };
        entries.sort_by_cached_key(|entry| (entry.key_bytes(), span(entry)));
        let read = |entry| {
            let (Record { key, value, timestamp, .. }, (start, end)) = (self.read(id, entry, serdes)?, span(entry));
            Ok(Record::new(Windowed::new(key, Timestamp(start), Timestamp(end)), value, timestamp))
        };
        entries.iter().map(read).collect()
    }

    fn entries(&self, name: &str, has_windows: bool) -> Result<(StoreId, Vec<Entry>), Error> {
        let refuse = |reason: &str| Err(Error::new(ErrorKind::InvalidUse, format_args!("store {name} {reason}")));
        let stores = &self.plan.graph().stores;
        let Some(id) = stores.iter().position(|store| store.name == name) else {
            return refuse("is not in the topology");
        };
        match (stores[id].is_queryable, stores[id].layout != Layout::Plain, has_windows) {
            (false, ..) => return refuse("is an operator's own, and cannot be read"),
            (_, true, false) => return refuse("has windows; read it with `windows`"),
            (_, false, true) => return refuse("has no windows; read it with `rows`"),
            _ => {}
        }
        let global = self.plan.globals[id].read();
        let store = global.as_ref().or_else(|| self.tasks.iter().find_map(|task| task.state.stores[id].as_ref()));
        let entries = store.into_iter().flat_map(Store::all).collect::<Result<_, _>>()?;
        Ok((StoreId(id), entries))
    }

    fn read<K, V>(&self, id: StoreId, entry: &Entry, serdes: (&Serde<K>, &Serde<V>)) -> Result<Record<K, V>, Error> {
        let topic = self.plan.changelog(id);
        let key = serdes.0.read(Field { topic, part: Part::Key }, Some(&entry.key_bytes()))?;
        let value = serdes.1.read(Field { topic, part: Part::Value }, Some(&entry.row.value))?;
        Ok(Record::new(key, value, entry.row.timestamp))
    }
}
