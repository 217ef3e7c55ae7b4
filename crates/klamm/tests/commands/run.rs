//! `klamm run` and `klamm scenarios`.

use serde_json::Value;
use tempfile::TempDir;

use crate::{finish, klamm};

const FIRST: &str = "replication/min-insync-replicas";

fn report(seed: &str) -> Value {
    let (code, stdout, stderr) = finish(klamm().args(["run", FIRST, "--json", "--seed", seed]));
    assert_eq!((code, stderr.as_str()), (0, ""), "{stdout}");
    serde_json::from_str(&stdout).unwrap()
}

fn run_file(contents: &str, flags: &[&str]) -> (i32, String, String) {
    let folder = TempDir::new().unwrap();
    std::fs::write(folder.path().join("mine.yaml"), contents).unwrap();
    finish(klamm().args(["run", "mine.yaml"]).args(flags).current_dir(&folder))
}

#[test]
fn a_seed_gives_one_trace_in_every_process_and_another_seed_another() {
    let (first, again, other) = (report("7"), report("7"), report("8"));
    assert_eq!(first, again);
    assert_ne!(first["trace_hash"].as_str().unwrap(), other["trace_hash"].as_str().unwrap());
    assert_eq!((&first["passed"], &first["audit"]["lost"]), (&true.into(), &0.into()));
    assert!(first["simulated_ms"].as_u64().unwrap() > 20_000 && first["audit"]["acknowledged"].as_u64().unwrap() > 0);
}

#[test]
fn every_listed_scenario_runs() {
    let ids = |text: &str| Vec::from_iter(text.lines().map(|line| line.split(' ').next().unwrap().to_owned()));
    let (_, listed, _) = finish(klamm().arg("scenarios"));
    assert!(ids(&listed).contains(&FIRST.to_owned()));
    let (code, verdicts, _) = finish(klamm().args(["run", "--all"]));
    assert_eq!((code, ids(&verdicts)), (0, ids(&listed)));
    let (_, json, _) = finish(klamm().args(["scenarios", "--json"]));
    let id = |line| serde_json::from_str::<Value>(line).unwrap()["id"].as_str().unwrap().to_owned();
    assert_eq!(Vec::from_iter(json.lines().map(id)), ids(&listed));
}

#[test]
fn an_unmet_expectation_exits_with_1() {
    let (code, stdout, _) = run_file("steps:\n  - expect: acknowledged is 1\n", &[]);
    assert_eq!(code, 1);
    assert!(stdout.contains("mine.yaml:2: expected acknowledged is 1, but acknowledged is 0"), "{stdout}");
}

#[test]
fn the_seed_flag_overrides_the_file() {
    for (flags, seed) in [(&[][..], "seed 41,"), (&["--seed", "42"], "seed 42,")] {
        let (_, stdout, _) = run_file("seed: 41\nsteps:\n  - heal\n", flags);
        assert!(stdout.contains(seed), "{stdout}");
    }
}

#[test]
fn a_story_in_a_pipe_is_short_wrapped_and_plain_unless_verbose() {
    let (_, file, _) = finish(klamm().args(["scenarios", "--show", FIRST]));
    let ((code, story, _), (_, verbose, _)) = (run_file(&file, &[]), run_file(&file, &["--verbose"]));
    assert_eq!(code, 0, "{story}");
    assert!(story.lines().all(|line| line.len() <= 100 && !line.contains('\x1b')), "{story}");
    assert!(story.lines().count() < 70 && !story.contains("__consumer_offsets"), "{story}");
    assert!(verbose.contains("__consumer_offsets") && verbose.lines().last() == story.lines().last(), "{verbose}");
}

#[test]
fn the_schema_is_printed_as_the_repository_has_it() {
    let (_, schema, _) = finish(klamm().args(["scenarios", "--schema"]));
    assert!(schema == include_str!("../../../../scenarios/schema.json"));
}

#[test]
fn bad_input_exits_with_2_and_names_the_cause() {
    let cases = [
        (
            run_file("steps:\n  - wait 1s\n  - kil broker 1\n", &[]),
            "mine.yaml:3: unknown word \"kil\"; did you mean `kill`?",
        ),
        (run_file("steps: [heal]", &["--set", "acks=1"]), "no topic or client here takes \"acks\""),
        (finish(klamm().args(["run", "min-insync-replicas"])), "did you mean replication/min-insync-replicas?"),
        (finish(klamm().args(["run", "absent.yaml"])), "cannot read the scenario \"absent.yaml\""),
        (finish(klamm().args(["run", FIRST, "--set", "acks"])), "--set takes KEY=VALUE"),
        (finish(klamm().args(["run", FIRST, "--set", "linger.ms=soon"])), "linger.ms"),
    ];
    for ((code, stdout, stderr), cause) in cases {
        assert!(code == 2 && stdout.is_empty() && stderr.contains(cause), "{code}: {stdout}{stderr}");
    }
}
