//! A scenario's steps are checked against the cluster as the earlier ones leave it.

use klamm_lab::internal::Scenario;

fn check(steps: &str) -> Result<(), String> {
    let steps: String = steps.split("; ").map(|step| format!("  - {step}\n")).collect();
    let file = format!("title: t\ncluster:\n  racks: [a, b]\ntopics:\n  orders:\n    partitions: 2\nsteps:\n{steps}");
    Scenario::parse("t.yaml", file.as_bytes()).map(drop).map_err(|error| error.to_string())
}

#[test]
fn steps_may_name_what_earlier_steps_have_made() {
    let steps = "add broker rack=c; kill rack c; reassign orders-1 to 4; grow topic orders to 3 partitions; \
        elect preferred leader orders-2; create topic wide replication-factor=4; remove broker 1; \
        wait until replicas orders-0 is 1,2,3; cut all brokers all brokers";
    assert_eq!(check(steps), Ok(()));
}

#[test]
fn a_step_that_could_not_work_is_refused_with_its_line() {
    let cases = [
        ("delete topic orders; create topic orders; create topic orders", "exists by then"),
        ("add consumer c topic=orders group=g", "did you mean `group.id`?"),
        ("kill rack c", "there is no rack \"c\""),
        ("reassign orders-0 to 4", "the brokers are 1 to 3"),
        ("remove broker 2; slow disk broker 2 1s", "broker 2 was removed"),
        ("remove broker 2; kill rack b", "there is no rack \"b\""),
        ("remove broker 2; create topic wide replication-factor=3", "and there are 2"),
        ("remove broker 1; remove broker 2; remove broker 3", "the last one"),
        ("grow topic orders to 2 partitions", "can only get more"),
        ("delete records orders-2 before 1", "the last is orders-1"),
        ("set topic order retention.ms=1", "did you mean \"orders\"?"),
        ("set cluster log.retention.ms=soon", "log.retention.ms"),
        ("hold next produce reply to client shop", "there is no client \"shop\""),
        ("kill transaction-coordinator t", "there is no transactional id"),
        ("cut broker 1 broker 1 one-way", "both ends"),
        ("isolate all nodes", "use `cut`"),
        ("wait until log-end orders-0 on broker 9 is 1", "there is no broker 9"),
        ("wait until active controller is 4", "there is no controller 4"),
        ("wait until committed g orders-0 is 1", "there is no group"),
    ];
    for (steps, advice) in cases {
        let (error, line) = (check(steps).unwrap_err(), 7 + steps.split("; ").count());
        assert!(error.contains(advice) && error.contains(&format!("t.yaml:{line}")), "{steps}: {error}");
    }
}
