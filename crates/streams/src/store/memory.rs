//! An engine that keeps nothing over a restart.

use std::collections::BTreeMap;

use klamm_client::Bytes;

use super::sorted::span;
use super::{Change, Checkpoint, Engine, Entries, KeyBytes};
use crate::Error;

#[derive(Default)]
pub(crate) struct Memory {
    rows: BTreeMap<KeyBytes, Bytes>,
    checkpoint: Option<Checkpoint>,
}

impl Engine for Memory {
    fn checkpoint(&self) -> Option<Checkpoint> {
        self.checkpoint.clone()
    }

    fn get(&self, key: &[u8]) -> Result<Option<Bytes>, Error> {
        Ok(self.rows.get(key).cloned())
    }

    fn scan(&self, from: &[u8], to: Option<&[u8]>) -> Entries<'_> {
        Box::new(span(&self.rows, from, to).map(|(key, value)| Ok((KeyBytes::from_slice(key), value.clone()))))
    }

    fn write(&mut self, changes: Vec<Change>, checkpoint: &Checkpoint) -> Result<(), Error> {
        for (key, value) in changes {
            match value {
                Some(value) => self.rows.insert(key, value),
                None => self.rows.remove(&key),
            };
        }
        self.checkpoint = Some(checkpoint.clone());
        Ok(())
    }

    fn expire(&mut self, segment: u64) -> Result<(), Error> {
        self.rows = self.rows.split_off(&segment.to_be_bytes()[..]);
        Ok(())
    }

    fn close(self: Box<Self>) -> Result<(), Error> {
        Ok(())
    }
}
