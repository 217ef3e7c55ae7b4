//! The ACLs that make the copies in `active-active` read-only.

use std::sync::Arc;
use std::time::Duration;

use klamm_client::{Acl, Admin, Operation, Pattern, Resource};
use klamm_events::Reporter;
use klamm_host::Task;
use klamm_settings::AdminSettings;
use parking_lot::Mutex;

use super::Cluster;
use crate::topology::{Layout, MIRROR_USER};

const BACKOFF: Duration = Duration::from_millis(200);

/// Creates them at the start, and again whenever the cluster may have lost its metadata.
#[derive(Default)]
pub(super) struct Guard {
    /// What keeps them from being in place.
    obstacle: Arc<Mutex<Option<String>>>,
    _work: Option<Task<()>>,
}

impl Guard {
    /// `Err` says how things stand instead.
    pub fn is_in_place(&self) -> Result<(), String> {
        self.obstacle.lock().as_ref().map_or(Ok(()), |cause| Err(format!("the copies have no ACLs yet: {cause}")))
    }
}

impl Cluster {
    /// Whether only the mirror may write to this topic of this cluster.
    pub fn is_read_only(&self, topic: &str) -> bool {
        self.foreign_prefix().is_some_and(|prefix| topic.starts_with(&prefix))
    }

    pub(super) fn guard_copies(&mut self) {
        let Some(prefix) = self.foreign_prefix() else { return };
        let allow = |user: &str, operation| Acl::allow(user, operation, Resource::Topic, Pattern::prefixed(&prefix));
        let acls = [
            allow("User:*", Operation::Read),
            allow("User:*", Operation::DescribeConfigs),
            allow(&format!("User:{MIRROR_USER}"), Operation::All),
        ];
        let obstacle = Arc::new(Mutex::new(Some("no broker has answered".to_owned())));
        let (host, brokers, cause) = (self.host.clone(), self.bootstrap(), Arc::clone(&obstacle));
        let work = self.host.spawn(async move {
            let admin = || Admin::new(&host, AdminSettings::new(brokers.clone()), Reporter::default());
            while let Err(error) = admin().create_acls(acls.clone()).await {
                *cause.lock() = Some(error.to_string());
                host.sleep(BACKOFF).await;
            }
            *cause.lock() = None;
        });
        self.guard = Guard { obstacle, _work: Some(work) };
    }

    fn foreign_prefix(&self) -> Option<String> {
        let other = self.regions().iter().find(|region| Some(**region) != self.name)?;
        (self.whole.layout == Layout::ActiveActive).then(|| format!("{other}."))
    }
}
