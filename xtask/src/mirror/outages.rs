//! A cluster that cannot be reached: the mirror names it, keeps to its memory, and goes on once it is back.

use std::cell::RefMut;
use std::thread::sleep;
use std::time::Duration;

use anyhow::{Result, ensure};
use xtask::cluster::Node;

use super::process::Mirror;
use super::route::{ALARMS, Route};
use super::witness::Site;
use crate::bench::usage;

/// What gathers on the source while the target is away.
const BACKLOG_MIB: usize = 256;
const VALUE_BYTES: usize = 64 << 10;
/// For the mirror's peak RSS, over a whole outage.
const MOST_RISE_MIB: f64 = 32.0;
/// For its anonymous RSS, from its report of the outage until `WATCH` later.
const MOST_LATE_RISE_MIB: f64 = 0.5;
const WATCH: Duration = Duration::from_secs(10);

/// First it is down when the mirror starts, and then it is killed under the mirror.
pub fn source(route: &Route) -> Result<String> {
    let (source, topic) = (&route.source, &route.topic);
    let mut mirror = start_without(route, source, || route.source_node())?;
    let rss = Rss::of(&mut mirror)?;
    let reports = mirror.said(&complaint(source))?.len();
    route.source_node().kill()?;
    mirror.wait_until_said(&complaint(source), reports + 1)?;
    let figures = rss.watch(&mut mirror)?;
    route.source_node().start()?;
    source.put(topic, 0, 100, 100)?;
    conclude(route, &mut mirror).map(|()| figures)
}

pub fn target(route: &Route) -> Result<String> {
    let mut mirror = start_without(route, &route.target, || route.target_node())?;
    let figures = with_a_backlog(route, &mut mirror, Node::kill, Node::start)?;
    conclude(route, &mut mirror).map(|()| figures)
}

/// Its connections stay open, so only a timeout tells.
pub fn hanging_target(route: &Route) -> Result<String> {
    route.source.create(&route.topic, 2)?;
    route.source.put(&route.topic, 0, 100, 100)?;
    let mut mirror = route.mirror(&[])?;
    route.catch_up(&mut mirror)?;
    let figures = with_a_backlog(route, &mut mirror, Node::pause, Node::resume)?;
    conclude(route, &mut mirror).map(|()| figures)
}

/// Starts a mirror while `site` is down, and returns once that is back and its records are copied.
fn start_without<'a>(route: &Route, site: &Site, node: impl Fn() -> RefMut<'a, Node>) -> Result<Mirror> {
    route.source.create(&route.topic, 2)?;
    route.source.put(&route.topic, 0, 100, 100)?;
    node().stop()?;
    let mut mirror = route.mirror(&[])?;
    mirror.wait_until_said(&complaint(site), 1)?;
    // It can be stopped meanwhile, too.
    mirror.stop()?;
    let reports = mirror.said(&complaint(site))?.len();
    mirror.start_again()?;
    mirror.wait_until_said(&complaint(site), reports + 1)?;
    node().start()?;
    route.catch_up(&mut mirror)?;
    mirror.wait_until_said(&[" can ", " again"], 1)?;
    Ok(mirror)
}

type Act = fn(&mut Node) -> Result<()>;

fn with_a_backlog(route: &Route, mirror: &mut Mirror, take_away: Act, bring_back: Act) -> Result<String> {
    let (rss, reports) = (Rss::of(mirror)?, mirror.said(&complaint(&route.target))?.len());
    take_away(&mut route.target_node())?;
    for partition in 0..2 {
        route.source.put(&route.topic, partition, (BACKLOG_MIB << 20) / VALUE_BYTES / 2, VALUE_BYTES)?;
    }
    mirror.wait_until_said(&complaint(&route.target), reports + 1)?;
    let figures = rss.watch(mirror)?;
    bring_back(&mut route.target_node())?;
    Ok(format!("{figures}, with {BACKLOG_MIB} MiB waiting"))
}

/// The mirror never crashed, so it has no reason to repeat a record.
fn conclude(route: &Route, mirror: &mut Mirror) -> Result<()> {
    route.require_exact_copy(mirror, &route.source.read(&route.topic)?)?;
    mirror.require_never_said(&ALARMS)
}

fn complaint<'a>(site: &'a Site) -> [&'a str; 3] {
    [&site.alias, &site.bootstrap, "keeps trying"]
}

/// The peak before an outage, in MiB.
struct Rss(f64);

impl Rss {
    fn of(mirror: &mut Mirror) -> Result<Self> {
        usage::peak_rss_mib(&[mirror.pid()?]).map(Self)
    }

    fn watch(self, mirror: &mut Mirror) -> Result<String> {
        let reported = usage::anonymous_rss_mib(&[mirror.pid()?])?;
        sleep(WATCH);
        let (late_rise, peak) = (usage::anonymous_rss_mib(&[mirror.pid()?])? - reported, Self::of(mirror)?.0);
        let figures = format!("peak RSS from {:.1} to {peak:.1} MiB, {late_rise:+.2} in the last {WATCH:?}", self.0);
        ensure!(peak - self.0 <= MOST_RISE_MIB && late_rise <= MOST_LATE_RISE_MIB, "memory grows: {figures}");
        Ok(figures)
    }
}
