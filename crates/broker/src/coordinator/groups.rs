//! Groups as a coordinator on `__consumer_offsets`.

use std::time::Duration;

use klamm_groups::{Groups, Settings};
use klamm_host::Instant;
use klamm_metadata::Image;
use klamm_settings::NodeSettings;
use klamm_wire::topics;

use super::{Coordinator, Hosted};
use crate::broker::Broker;

impl Hosted for Groups {
    const TOPIC: &'static str = topics::CONSUMER_OFFSETS;

    fn coordinator(broker: &Broker) -> &Coordinator<Self> {
        &broker.groups
    }

    fn empty(settings: &NodeSettings) -> Self {
        Self::new(Settings {
            group_min_session_timeout: settings.group_min_session_timeout,
            group_max_session_timeout: settings.group_max_session_timeout,
            group_initial_rebalance_delay: settings.group_initial_rebalance_delay,
            group_max_size: settings.group_max_size.try_into().unwrap_or(u32::MAX),
            offset_metadata_max_bytes: settings.offset_metadata_max_bytes,
        })
    }

    fn load_bytes(settings: &NodeSettings) -> usize {
        settings.offsets_load_buffer_size
    }

    fn commit_timeout(settings: &NodeSettings) -> Duration {
        settings.offsets_commit_timeout
    }

    fn metadata_changed(&mut self, image: &Image, now: Instant) {
        self.topics_changed(|name| image.topic(name).map(|topic| topic.id), now);
    }
}
