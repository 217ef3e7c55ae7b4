//! Regions that are down or cut apart, mirrors that do not keep up, and what failovers have cost.

use super::{Draft, Survey};
use crate::protocol::{Failover, Life, Mirror, Region, Subject, Tone, Wan};
use crate::story::causes::Causes;
use crate::story::clue::Clue;
use crate::story::faults::Harm;
use crate::story::memory::About;
use crate::story::phrases::counted;

impl Survey<'_> {
    pub(super) fn regions(&mut self) {
        let scene = self.inquiry.whole;
        scene.regions.values().filter(|it| it.life != Life::Running).for_each(|region| self.lifeless(region));
        scene.wans.values().filter(|it| it.is_cut_forth || it.is_cut_back).for_each(|wan| self.cut_apart(wan));
        scene.mirrors.values().filter(|it| it.state.tone > Tone::Good).for_each(|mirror| self.hindered(mirror));
        scene.failovers.values().for_each(|failover| self.costly(failover));
    }

    fn nodes_in(&self, region: &str) -> impl Iterator<Item = &str> {
        self.inquiry.whole.nodes.values().filter(move |node| node.region == region).map(|node| node.id.as_str())
    }

    fn lifeless(&mut self, region: &Region) {
        let faults = self.nodes_in(&region.id).filter_map(|node| self.inquiry.memory.faults.silencer(node, node));
        let causes = faults.map(|fault| fault.clue.clone()).collect();
        let meaning = match (&region.cluster, region.role.label.as_str()) {
            (None, _) => {
                "The cluster goes on if the other regions have a majority of the controllers, and enough \
                          replicas in sync."
            }
            (Some(_), "standby") => "The active cluster is not affected, and has nowhere to fail over to.",
            (Some(_), _) => {
                "Nothing moves its clients by itself. The other cluster has what the mirror had copied, \
                             and a failover takes them there."
            }
        };
        let title = format!("region {} is {}", region.id, region.health.label);
        let id = format!("region {}", region.id);
        self.tell(id, Tone::Bad, title, meaning, causes, Subject::Region(region.id.clone()));
    }

    fn cut_apart(&mut self, wan: &Wan) {
        let ends = self.nodes_in(&wan.from).next().zip(self.nodes_in(&wan.to).next());
        let cuts = self.inquiry.memory.faults.standing().filter(|fault| {
            matches!(fault.harm, Harm::Cut | Harm::Isolated) && ends.is_some_and(|(a, b)| fault.lies_between(a, b))
        });
        let causes = cuts.map(|fault| fault.clue.clone()).collect();
        let title = match (wan.is_cut_forth, wan.is_cut_back) {
            (true, true) => format!("regions {} and {} are cut apart", wan.from, wan.to),
            (true, false) => format!("nothing passes from region {} to region {}", wan.from, wan.to),
            _ => format!("nothing passes from region {} to region {}", wan.to, wan.from),
        };
        let meaning = match self.inquiry.whole.clusters().is_empty() {
            true => "Only a side with a majority of the controllers can fence brokers and elect leaders.",
            false => "Each cluster goes on by itself. Nothing is copied until the link is healed.",
        };
        self.tell(format!("wan {}", wan.id), Tone::Warning, title, meaning, causes, Subject::Wan(wan.id.clone()));
    }

    fn hindered(&mut self, mirror: &Mirror) {
        let (flow, state) = (&mirror.id, &mirror.state.label);
        let lag = counted(mirror.lag.unsigned_abs(), "offset");
        let title = match state.as_str() {
            "behind" => format!("mirror {flow} is {lag} behind"),
            "killed" if mirror.lag == 0 => format!("mirror {flow} is dead"),
            "killed" => format!("mirror {flow} is dead, and {lag} behind"),
            _ if mirror.lag == 0 => format!("mirror {flow} is {state}"),
            _ => format!("mirror {flow} is {state}, and {lag} behind"),
        };
        let causes = self.inquiry.hindrance(mirror);
        let (id, subject) = (format!("mirror {flow}"), Subject::Mirror(flow.clone()));
        self.tell(id, mirror.state.tone, title, &mirror.state.meaning, causes, subject);
    }

    fn costly(&mut self, failover: &Failover) {
        let flaws = failover.figures.iter().filter(|figure| figure.tone == Tone::Bad);
        let Some(gravest) = flaws.clone().next() else { return };
        let flaws = Vec::from_iter(flaws.map(|figure| format!("{} {}", figure.value, figure.name)));
        let title = format!("the {} ended with {}", failover.title.to_lowercase(), flaws.join(", "));
        let causes = self.inquiry.recall(About::Deed("failover", &failover.id)).latest();
        let (id, subject) = (format!("failover {}", failover.id), Subject::Failover(failover.id.clone()));
        self.tell(id, Tone::Bad, title, &gravest.meaning, causes, subject);
    }

    fn tell(&mut self, id: String, tone: Tone, title: String, meaning: &str, causes: Vec<Clue>, subject: Subject) {
        let (since, meaning, subjects) = (self.shot.moment.at, meaning.to_owned(), vec![subject]);
        self.drafts.push(Draft { id, tone, title, meaning, since, causes, subjects, is_news: true });
    }
}
