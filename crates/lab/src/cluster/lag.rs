//! How far a mirror has come.

use klamm_events::MirrorView;
use klamm_wire::TopicPartition;

use super::{Cluster, ProcessState};
use crate::action::FlowName;

impl Cluster {
    /// Counts to where the source's logs end, even if the mirror is cut off and has not heard of that. Where no leader
    /// runs, it counts to the end that the mirror last saw.
    pub(super) fn mirror_lag(&self, name: &FlowName) -> Result<u64, String> {
        let view = self.running_mirror(name)?;
        let flows = self.mirror_config().into_iter().flat_map(|config| config.flows());
        let flow = flows.into_iter().find(|flow| *flow.name() == *view.flow).expect("only a flow has a mirror");
        let survey = self.cluster_of(&name.source).expect("a flow joins two clusters").survey();
        let is_wanted = |topic: &str| flow.copies(topic) && !klamm_mirror::is_own_topic(topic);
        let trouble = view.trouble.as_ref().map(|trouble| format!("; it {trouble}")).unwrap_or_default();
        let mut lag = 0;
        for state in survey.partitions().filter(|state| is_wanted(&state.partition.topic)) {
            let copy = view.partitions.iter().find(|copy| copy.source == state.partition);
            let Some((copied, seen)) = copy.and_then(|copy| Some((copy.copied, copy.end?))) else {
                return Err(format!("mirror {name} has not begun on {}{trouble}", state.partition));
            };
            let end =
                survey.leader(state).map(|it| if flow.reads_committed() { it.last_stable } else { it.high_watermark });
            lag += (end.unwrap_or(seen).0 - copied.0).max(0) as u64;
        }
        match (lag == 0).then(|| self.unnoticed_setback(&view, &survey)).flatten() {
            Some(setback) => Err(format!("mirror {name} has yet to notice that {setback}{trouble}")),
            None => Ok(lag),
        }
    }

    pub(super) fn mirror_checkpoint(
        &self,
        name: &FlowName,
        group: &str,
        partition: &TopicPartition,
    ) -> Result<u64, String> {
        let view = self.running_mirror(name)?;
        let copy = view.partitions.iter().find(|copy| copy.source == *partition);
        let copy = copy.ok_or_else(|| format!("mirror {name} does not copy {partition}"))?;
        let found = view.checkpoints.iter().find(|it| it.group == group && it.partition == copy.target);
        let found =
            found.ok_or_else(|| format!("mirror {name} has no checkpoint of group {group:?} for {partition}"))?;
        Ok(found.upstream.0.max(0) as u64)
    }

    fn running_mirror(&self, name: &FlowName) -> Result<MirrorView, String> {
        name.check(self.mirror_config())?;
        self.mirror_view(name).ok_or_else(|| {
            match self.mirror_reports().into_iter().find(|report| report.flow == *name).map(|report| report.process) {
                Some(ProcessState::Failed(cause)) => format!("mirror {name} has failed: {cause}"),
                Some(ProcessState::Running) => format!("mirror {name} is starting"),
                _ => format!("mirror {name} is down"),
            }
        })
    }
}
