//! Sessions of a classic group while its coordinator's log is slow to replicate.

use klamm_lab::internal::Scenario;

#[test]
fn a_session_starts_anew_when_the_assignment_reaches_the_member() {
    let text = "
        topics: {orders: }
        consumers: {billing: {topic: orders, session.timeout.ms: 6000, commit: never}}
        steps:
          - wait until consumer billing caught-up
          - say: A follower copies the next assignment four seconds late, and the first heartbeat takes three more.
          - hold next fetch request from all brokers to coordinator billing
          - wait until held is 1
          - rebalance group billing
          - wait until group billing generation 2
          - wait 4s
          - release
          - wait 15s
          - expect: group billing generation 2
          - expect: group billing members 1";
    let report = Scenario::parse("test.yaml", text.as_bytes()).unwrap().run(1).unwrap();
    assert!(report.passed, "{report}");
}
