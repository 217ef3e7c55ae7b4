//! The schema for editors.

use klamm_lab::internal::Scenario;

#[test]
fn the_schema_in_the_repository_is_current() {
    let is_current = include_str!("../../../../../scenarios/schema.json") == Scenario::schema();
    assert!(is_current, "run `cargo run -- scenarios --schema > scenarios/schema.json`");
}

#[test]
fn every_built_in_scenario_points_to_it() {
    for id in Scenario::built_in_ids() {
        let first_line = Scenario::built_in_text(id).unwrap().lines().next();
        assert_eq!(first_line, Some("# yaml-language-server: $schema=../schema.json"), "{id}");
    }
}
