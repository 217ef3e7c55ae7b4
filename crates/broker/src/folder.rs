//! The data folder: its lock, and the file that says whose it is. A folder that is refused is left untouched.

use std::io;
use std::path::{Path, PathBuf};

use klamm_host::{Entry, FolderLock, Host};
use klamm_wire::stored::Format;
use klamm_wire::{BrokerEpoch, ClusterId, NodeId, TopicPartition};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::NodeError;

const IDENTITY_FILE: &str = "node.klamm";
const IDENTITY: Format = Format { name: "node identity", version: 1 };
const SIGNS_OF_KAFKA: [&str; 5] = [
    "meta.properties",
    "__cluster_metadata-0",
    "bootstrap.checkpoint",
    "recovery-point-offset-checkpoint",
    "replication-offset-checkpoint",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Identity {
    node: NodeId,
    cluster: Option<ClusterId>,
    /// The broker epoch in which every log was last synced and closed. The next registration voids it, so it need
    /// not be erased.
    clean_epoch: Option<BrokerEpoch>,
}

/// A data folder that this process alone may use. Every method that writes is slow.
pub(crate) struct Folder {
    host: Host,
    path: PathBuf,
    identity: Mutex<Identity>,
    _lock: FolderLock,
}

impl Folder {
    pub fn claim(host: Host, path: PathBuf, me: NodeId) -> Result<Self, NodeError> {
        let disk = host.disk();
        disk.create_folder_durably(&path).map_err(|error| unusable(&path, error))?;
        let lock = disk.lock_folder(&path).map_err(|error| match error.kind() {
            io::ErrorKind::WouldBlock => NodeError::FolderInUse(path.clone()),
            _ => unusable(&path, error),
        })?;
        let entries = disk.list(&path).map_err(|error| unusable(&path, error))?;
        if let Some(sign) = entries.iter().find(|entry| SIGNS_OF_KAFKA.contains(&entry.name.as_str())) {
            return Err(NodeError::FolderOfKafka { sign: sign.name.clone(), path });
        }
        let identity = match disk.read(&path.join(IDENTITY_FILE)).map_err(|error| unusable(&path, error))? {
            Some(bytes) => {
                IDENTITY.open(&bytes).map_err(|error| unusable(&path, format!("{IDENTITY_FILE}: {error}")))?
            }
            None => first_identity(&host, &path, &entries, me)?,
        };
        if identity.node != me {
            return Err(NodeError::FolderOfOtherNode { path, owner: identity.node, me });
        }
        Ok(Self { host, path, identity: Mutex::new(identity), _lock: lock })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn cluster(&self) -> Option<ClusterId> {
        self.identity.lock().cluster
    }

    pub fn clean_epoch(&self) -> Option<BrokerEpoch> {
        self.identity.lock().clean_epoch
    }

    /// Ties the folder to the first cluster that it meets.
    pub fn join(&self, theirs: ClusterId) -> Result<(), NodeError> {
        let mut identity = self.identity.lock();
        match identity.cluster {
            Some(ours) if ours == theirs => Ok(()),
            Some(ours) => Err(NodeError::FolderOfOtherCluster { path: self.path.clone(), ours, theirs }),
            None => {
                *identity = save(&self.host, &self.path, Identity { cluster: Some(theirs), ..*identity })?;
                Ok(())
            }
        }
    }

    pub fn mark_clean(&self, epoch: BrokerEpoch) -> Result<(), NodeError> {
        let mut identity = self.identity.lock();
        *identity = save(&self.host, &self.path, Identity { clean_epoch: Some(epoch), ..*identity })?;
        Ok(())
    }
}

fn first_identity(host: &Host, path: &Path, entries: &[Entry], me: NodeId) -> Result<Identity, NodeError> {
    // Whichever cluster this node joined would take such partitions for leftovers, and remove them.
    if let Some(found) = entries.iter().find(|entry| entry.is_folder && TopicPartition::parse(&entry.name).is_some()) {
        let cause = format!("it holds the partition {:?} but no {IDENTITY_FILE} that says whose it is", found.name);
        return Err(unusable(path, cause));
    }
    save(host, path, Identity { node: me, cluster: None, clean_epoch: None })
}

fn save(host: &Host, path: &Path, identity: Identity) -> Result<Identity, NodeError> {
    let outcome = host.disk().replace(&path.join(IDENTITY_FILE), &IDENTITY.seal(&identity));
    outcome.map(|()| identity).map_err(|error| unusable(path, format!("writing {IDENTITY_FILE}: {error}")))
}

fn unusable(path: &Path, cause: impl ToString) -> NodeError {
    NodeError::Folder { path: path.to_owned(), cause: cause.to_string() }
}
