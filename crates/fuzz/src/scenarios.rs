//! Scenario files, with the actions and conditions in them. One that is accepted can be written out and read back.

use klamm_lab::internal::Scenario;

pub fn run(input: &[u8]) -> bool {
    let Ok(scenario) = Scenario::parse("f", input) else { return false };
    let draft = scenario.draft();
    let again = draft.scenario("f").unwrap_or_else(|error| panic!("{error}\n{draft}"));
    assert_eq!(again.draft().steps.len(), draft.steps.len());
    assert_eq!(again.digest(), scenario.digest(), "{draft}");
    true
}

pub fn seeds() -> Vec<Vec<u8>> {
    let texts = Scenario::built_in_ids().chain(Scenario::found_ids()).map(Scenario::built_in_text);
    texts.map(|text| text.expect("it is built in").into()).collect()
}
