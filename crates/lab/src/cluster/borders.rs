//! Faults on the way in and out of a region. They also hold for the machines that come there later, and no longer for
//! those that leave.

use std::collections::BTreeSet;
use std::mem::discriminant;
use std::time::Duration;

use klamm_sim::{Link, SimMachine};

use super::Cluster;
use super::faults::Party;
use crate::action::{Action, Rate, Span};
use crate::{LabError, Region};

/// A fault in one direction, with a region at one end or at both.
#[derive(Clone)]
pub(super) struct Border {
    from: Side,
    to: Side,
    fault: LinkFault,
}

#[derive(Clone, PartialEq)]
pub(super) enum Side {
    Region(Region),
    /// Every other region.
    Beyond(Region),
    Machines(BTreeSet<String>),
}

#[derive(Clone, Copy)]
pub(super) enum LinkFault {
    Cut,
    Delay(Duration),
    Rate(u64),
}

impl LinkFault {
    fn strike(self, link: Link) -> Link {
        match self {
            Self::Cut => Link { is_cut: true, ..link },
            Self::Delay(delay) => Link { delay, ..link },
            Self::Rate(rate) => Link { bytes_per_second: Some(rate), ..link },
        }
    }
}

impl Side {
    fn covers(&self, region: Region) -> bool {
        match self {
            Self::Region(own) => *own == region,
            Self::Beyond(own) => *own != region,
            Self::Machines(_) => false,
        }
    }
}

impl Cluster {
    /// What is wrong with each direction between two regions as a whole. The lab's wide-area latency is no fault.
    pub fn faulty_borders(&self) -> Vec<(Region, Region, Link)> {
        let (borders, regions) = (&self.ground.impairments.borrow().borders, self.regions());
        let ways = regions.iter().flat_map(|from| regions.iter().map(move |to| (*from, *to)));
        let with_faults = ways.filter(|(from, to)| from != to).map(|(from, to)| {
            let own = borders.iter().filter(|border| border.from.covers(from) && border.to.covers(to));
            (from, to, own.fold(Link::default(), |link, border| border.fault.strike(link)))
        });
        with_faults.filter(|(.., link)| *link != Link::default()).collect()
    }

    /// Isolates, slows or throttles a region. Its machines reach each other as before.
    pub(super) fn impair_border(&self, action: &Action, inside: &Party, region: Region) -> Result<String, LabError> {
        let (fault, told) = match *action {
            Action::Slow(_, delay) => {
                (LinkFault::Delay(delay), format!("all traffic in and out of {region} takes {} longer", Span(delay)))
            }
            Action::Throttle(_, rate) => {
                (LinkFault::Rate(rate), format!("each connection out of {region} carries {} each way", Rate(rate)))
            }
            _ => (LinkFault::Cut, format!("nothing passes in or out of {region}")),
        };
        let beyond = self.party_on("the other regions".to_owned(), Side::Beyond(region));
        self.change_links(inside, &beyond, fault)?;
        self.change_links(&beyond, inside, fault).map(|()| told)
    }

    pub(super) fn party_on(&self, name: String, side: Side) -> Party {
        let machines = self.machines().into_iter().filter(|machine| self.is_on(&side, machine)).collect();
        Party { name, machines, side }
    }

    pub(super) fn change_links(&self, from: &Party, to: &Party, fault: LinkFault) -> Result<(), LabError> {
        let pairs = from.machines.iter().flat_map(|from| to.machines.iter().map(move |to| (from, to)));
        let mut pairs = pairs.filter(|(from, to)| from.name() != to.name()).peekable();
        let is_border = [from, to].iter().any(|party| !matches!(party.side, Side::Machines(_)));
        if pairs.peek().is_none() && !is_border {
            return Err(LabError::Invalid(format!("both ends of the link are {}", from.name)));
        }
        pairs.for_each(|(from, to)| self.change_link(from, to, fault));
        if is_border {
            let (borders, from, to) = (&mut self.ground.impairments.borrow_mut().borders, &from.side, &to.side);
            borders.retain(|old| (&old.from, &old.to, discriminant(&old.fault)) != (from, to, discriminant(&fault)));
            borders.push(Border { from: from.clone(), to: to.clone(), fault });
        }
        Ok(())
    }

    /// Gives the links of a machine that has come to a region the faults of that region.
    pub(super) fn cross_borders(&self, machine: &SimMachine) {
        let borders = self.ground.impairments.borrow().borders.clone();
        for Border { from, to, fault } in &borders {
            for other in self.others(machine) {
                let ways = [(machine, &other), (&other, machine)].into_iter();
                ways.filter(|(one, other)| self.is_on(from, one) && self.is_on(to, other))
                    .for_each(|(one, other)| self.change_link(one, other, *fault));
            }
        }
    }

    /// Ends the faults of a region's machines, and of all their links.
    pub(super) fn heal_region(&self, region: Region) -> String {
        let inside = self.party_on(region.to_owned(), Side::Region(region));
        inside.machines.iter().for_each(|machine| self.heal_machine(machine));
        let spare = |side: &Side| match side {
            Side::Beyond(own) => {
                let rest = self.regions().iter().filter(|other| ![*own, region].contains(other));
                rest.map(|other| Side::Region(other)).collect()
            }
            side => Vec::from_iter((!side.covers(region)).then(|| side.clone())),
        };
        let borders = &mut self.ground.impairments.borrow_mut().borders;
        for Border { from, to, fault } in std::mem::take(borders) {
            for from in spare(&from) {
                borders.extend(spare(&to).into_iter().map(|to| Border { from: from.clone(), to, fault }));
            }
        }
        format!("the links, the disks and the clocks of {region} are sound")
    }

    /// Takes a machine out of the faults that named it.
    pub(super) fn forget_at_borders(&self, machine: &SimMachine) {
        let borders = &mut self.ground.impairments.borrow_mut().borders;
        for side in borders.iter_mut().flat_map(|border| [&mut border.from, &mut border.to]) {
            if let Side::Machines(names) = side {
                names.remove(machine.name());
            }
        }
    }

    fn change_link(&self, from: &SimMachine, to: &SimMachine, fault: LinkFault) {
        let network = self.sim.network();
        network.set_link(from, to, fault.strike(network.link(from, to)));
        self.ground.impairments.borrow_mut().links.insert((from.name().to_owned(), to.name().to_owned()));
    }

    fn is_on(&self, side: &Side, machine: &SimMachine) -> bool {
        match side {
            Side::Machines(names) => names.contains(machine.name()),
            side => self.region_of_machine(machine.name()).is_some_and(|region| side.covers(region)),
        }
    }
}
