//! `klamm explore`.

use std::fs;

use serde_json::Value;
use tempfile::TempDir;

use crate::running::{finish, klamm};

/// Any fault that makes this producer retry can write a record twice.
const CARELESS: &str = "
cluster: {brokers: 1, controllers: 1, combined: true, fast-failover: true}
topics: {orders: {}}
producers:
  shop: {topic: orders, rate: 5, enable.idempotence: false, request.timeout.ms: 500}
steps: [wait 1s]
";

fn explore(folder: &TempDir, arguments: &str) -> (i32, String, String) {
    fs::write(folder.path().join("careless.yaml"), CARELESS).unwrap();
    finish(klamm().current_dir(folder).arg("explore").args(arguments.split(' ')))
}

#[test]
fn random_seeds_pass_and_count_their_branches() {
    let folder = TempDir::new().unwrap();
    let (code, json, _) = explore(&folder, "--seeds 3 --seed 3 --json");
    let result: Value = serde_json::from_str(&json).unwrap();
    assert_eq!((code, &result["passed"], &result["seeds"]), (0, &true.into(), &3.into()), "{json}");
    assert!(result["reached"]["node/session-expired"]["times"].as_u64() > Some(0), "{json}");
    assert!(!result["never_reached"].as_array().unwrap().is_empty());
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1, "a search that finds nothing writes nothing");
}

#[test]
fn a_failure_becomes_the_same_file_on_any_number_of_threads() {
    let folder = TempDir::new().unwrap();
    let search = |jobs| {
        let (code, json, errors) =
            explore(&folder, &format!("careless.yaml --require no-duplicates --shrink-runs 12 --json --jobs {jobs}"));
        assert_eq!(code, 1, "{errors}");
        let mut result: Value = serde_json::from_str(&json).unwrap();
        let file = folder.path().join(result["shrunk"]["file"].take().as_str().unwrap());
        (result, file)
    };
    let ((alone, first_file), (together, second_file)) = (search(1), search(3));
    assert_eq!(alone, together);
    assert_eq!(alone["failures"][0]["kind"], "required-no-duplicates");
    assert_eq!(alone["failures"][0]["seeds"][0], alone["seeds"]);
    assert_ne!(first_file, second_file, "a file is never overwritten");
    assert_eq!(fs::read_to_string(&first_file).unwrap(), fs::read_to_string(second_file).unwrap());

    let (code, json, _) = finish(klamm().arg("run").arg(first_file).arg("--json"));
    let report: Value = serde_json::from_str(&json).unwrap();
    assert!(code == 1 && report["audit"]["duplicated"].as_u64() > Some(0), "{json}");
}

#[test]
fn a_printed_seed_is_a_scenario() {
    let (code, text, _) = explore(&TempDir::new().unwrap(), "--seed 9 --print");
    assert_eq!(code, 0);
    assert_eq!(klamm_lab::internal::Scenario::parse("printed", text.as_bytes()).unwrap().seed, Some(9));
    let (_, text, _) = explore(&TempDir::new().unwrap(), "--topology two-sites --print");
    assert!(text.contains("topology: two-sites") && text.contains(" region "), "{text}");
}

#[test]
fn bad_input_is_refused_before_the_search() {
    let folder = TempDir::new().unwrap();
    for (arguments, complaint) in [
        ("--seeds 0", "--seeds"),
        ("--jobs 0", "--jobs"),
        ("--seed 18446744073709551615 --seeds 2", "lower --seed"),
        ("--out careless.yaml", "never overwritten"),
        ("--out nowhere/found.yaml", "there is no folder"),
        ("--require no-loss", "FILE"),
        ("careless.yaml --require no-los", "no-loss"),
        ("careless.yaml --require no-skips", "\"careless.yaml\" has none"),
        ("--topology standard", "active-passive"),
        ("careless.yaml --topology stretched", "cannot be used with"),
        ("missing.yaml", "missing.yaml"),
    ] {
        let (code, output, errors) = explore(&folder, arguments);
        assert!(code == 2 && output.is_empty() && errors.contains(complaint), "{arguments}: {code}: {errors}");
    }
}
