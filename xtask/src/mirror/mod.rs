//! `klamm mirror` and MirrorMaker 2 as processes, between a node of Apache Kafka and one of Klamm.
//!
//! Kafka's Java client writes and reads every record, so no verdict rests on the mirror's own client.

mod bad_input;
mod copying;
mod judge;
mod mirrormaker;
mod offsets;
mod outages;
pub mod process;
mod route;
mod witness;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use anyhow::Result;
use xtask::install;

use crate::compat::tally::Tally;
use route::Direction::{self, FromKafka, OwnKlamms, ToKafka};
use route::{Route, Stage};

#[derive(clap::Args)]
pub struct Args {
    /// The parts to run [default: all]
    #[arg(value_enum, value_name = "PART")]
    parts: Vec<Part>,
    /// A short selection, without MirrorMaker 2
    #[arg(long)]
    quick: bool,
    /// A Klamm binary to use instead of building one
    #[arg(long, value_name = "PATH")]
    binary: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Part {
    /// Copying under load, through kill -9 and SIGTERM, and while the source's topics change
    Copying,
    /// Kafka's classes read the mirror's heartbeats, offset syncs and checkpoints
    Offsets,
    /// A source that has lost records, a record that is too large, and flows in a circle
    BadInput,
    /// A source or a target that is down
    Outages,
    /// MirrorMaker 2 with Klamm as its source and as its target
    Mirrormaker,
    /// Each mirror goes on from the other's stored positions
    Takeover,
}

struct Check {
    part: Part,
    what: &'static str,
    /// It returns figures to print.
    run: fn(&Route) -> Result<String>,
    directions: &'static [Direction],
    quick_directions: &'static [Direction],
}

const CHECKS: &[Check] = {
    use Part::{BadInput, Copying, Mirrormaker, Offsets, Outages, Takeover};
    const BOTH: &[Direction] = &[FromKafka, ToKafka];
    const OWN: &[Direction] = &[OwnKlamms];
    const fn check(
        part: Part,
        what: &'static str,
        run: fn(&Route) -> Result<String>,
        directions: &'static [Direction],
        quick_directions: &'static [Direction],
    ) -> Check {
        Check { part, what, run, directions, quick_directions }
    }
    &[
        check(Copying, "nothing is missing after kill -9", copying::kills, BOTH, BOTH),
        check(Copying, "nothing is copied twice after SIGTERM", copying::restarts, BOTH, &[FromKafka]),
        check(Copying, "new topics, partitions and configs are followed", copying::changes, BOTH, &[]),
        check(Offsets, "translated offsets skip nothing", offsets::through_kills, BOTH, &[ToKafka]),
        check(BadInput, "a recreated source is reported", bad_input::recreated, BOTH, &[FromKafka]),
        check(BadInput, "records deleted before they were copied are reported", bad_input::overtaken, BOTH, &[]),
        check(BadInput, "a truncated source is reported", bad_input::truncated, OWN, &[]),
        check(BadInput, "a source that was restored from a backup is reported", bad_input::restored, OWN, &[]),
        check(BadInput, "a record that is too large is reported, not skipped", bad_input::too_large, BOTH, &[]),
        check(
            BadInput,
            "a circle is refused, and disjoint flows do not loop",
            bad_input::circle,
            &[ToKafka],
            &[ToKafka],
        ),
        check(Outages, "a source that is down is retried", outages::source, OWN, &[]),
        check(Outages, "a target that is down is retried", outages::target, OWN, &[]),
        check(Outages, "a target that hangs is retried", outages::hanging_target, OWN, &[]),
        check(Mirrormaker, "MirrorMaker 2 copies, follows and translates", mirrormaker::alone, BOTH, &[]),
        check(Takeover, "the mirrors take turns, MirrorMaker 2 first", mirrormaker::goes_first, BOTH, &[]),
        check(Takeover, "the mirrors take turns, Klamm's first", mirrormaker::goes_second, BOTH, &[]),
    ]
};

pub fn run(args: Args) -> Result<ExitCode> {
    let chosen = CHECKS.iter().filter(|check| args.parts.is_empty() || args.parts.contains(&check.part));
    let turns = |check: &'static Check| {
        let directions = if args.quick { check.quick_directions } else { check.directions };
        directions.iter().map(move |&direction| (check, direction))
    };
    let turns: Vec<_> = chosen.flat_map(turns).collect();
    anyhow::ensure!(!turns.is_empty(), "--quick has no check of these parts");

    let stage = Stage::start(&args.binary.map_or_else(|| install::klamm("release"), Ok)?, args.quick)?;
    let mut tally = Tally::default();
    for (check, direction) in turns {
        let (start, route) = (Instant::now(), stage.route(direction)?);
        let outcome = route.conclude((check.run)(&route));
        let figures = outcome.iter().filter(|it| !it.is_empty()).map(|it| format!(": {it}")).collect::<String>();
        tally.count(&format!("{direction}, {}{figures}", check.what), &outcome.map(drop), start.elapsed());
    }
    println!("{} passed, {} failed", tally.passed, tally.failed);
    Ok(if tally.failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
