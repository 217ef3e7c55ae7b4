//! Three controller processes, of which any one may die.

use std::sync::Arc;

use klamm_client::ErrorCode;
use klamm_client::{Admin, NewTopic};
use parking_lot::Mutex;
use xtask::cluster::{Controllers, FIRST_CONTROLLER};

use super::{Servers, output};

/// Enough for several snapshots.
const TOPICS_WHILE_AWAY: usize = 150;

#[test]
fn a_killed_controller_loses_no_topic_and_catches_up_by_snapshot() {
    let settings = [("metadata.log.max.record.bytes.between.snapshots", "1000")];
    let mut servers = Servers::start(1, Controllers::Separate(3), &settings);
    let created = Arc::<Mutex<Vec<String>>>::default();
    let creating = servers.host.spawn(create_for_ever(servers.admin(), created.clone()));
    let wait_for_topics = |servers: &mut Servers, more: usize| {
        let count = created.lock().len() + more;
        servers.wait_for(&format!("{count} topics"), |_| (created.lock().len() >= count).then_some(()));
    };

    wait_for_topics(&mut servers, 10);
    let first = active(&servers);
    servers.node(first).kill().unwrap();
    wait_for_topics(&mut servers, TOPICS_WHILE_AWAY);
    servers.node(first).start().unwrap();
    servers.wait_for("a snapshot to be installed", |servers| {
        output(servers.node(first)).contains("by a snapshot").then_some(())
    });

    // With the third controller behind and the second dead, only the one that caught up can win an election.
    let mut others = (FIRST_CONTROLLER..FIRST_CONTROLLER + 3).filter(|id| *id != first);
    let (second, third) = (others.next().unwrap(), others.next().unwrap());
    servers.node(third).kill().unwrap();
    wait_for_topics(&mut servers, 5);
    servers.node(second).kill().unwrap();
    servers.node(third).start().unwrap();
    wait_for_topics(&mut servers, 5);
    drop(creating);

    // The broker's own list would not show what the controller has forgotten.
    let admin = servers.admin();
    for topic in created.lock().clone() {
        let again = servers.run(admin.create_topic(NewTopic::new(&topic)));
        assert_eq!(again.err().and_then(|error| error.code()), Some(ErrorCode::TopicAlreadyExists), "{topic}");
    }
}

/// Lists each topic whose creation was acknowledged.
async fn create_for_ever(admin: Admin, created: Arc<Mutex<Vec<String>>>) {
    for number in 0.. {
        let name = format!("topic-{number}");
        match admin.create_topic(NewTopic::new(&name)).await {
            Ok(_) => created.lock().push(name),
            Err(error) => eprintln!("{name}: {error}"),
        }
    }
}

/// The controller that took over in the highest term.
fn active(servers: &Servers) -> i32 {
    let last_term = |node| {
        let output = output(node);
        let (_, rest) = output.rsplit_once("became the active controller in term ")?;
        rest.lines().next()?.parse::<u64>().ok()
    };
    servers.cluster.nodes().iter().max_by_key(|node| last_term(node)).unwrap().id
}
