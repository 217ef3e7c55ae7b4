//! One cooperative group of the Rust client, librdkafka and Java. Each takes a turn at joining first, and so at dealing.

use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use klamm_client::{Admin, Consumer, NewTopic, Rebalance, TopicPartition};
use xtask::process::Process;
use xtask::program::Jvm;
use xtask::{install, repository};

/// Divides among one, two and three members.
const PARTITIONS: usize = 6;
const PATIENCE: Duration = Duration::from_secs(120);
const RUST: &str = "rust";
const CLIENTS: [&str; 3] = [RUST, "librdkafka", "java"];

/// By client id.
type Shares = BTreeMap<String, BTreeSet<TopicPartition>>;

/// Says whether every order passed.
pub fn run(bootstrap: &str) -> Result<bool> {
    let (runtime, mut order, mut passed) = (klamm_host::real::runtime()?, CLIENTS, true);
    for _ in CLIENTS {
        match runtime.block_on(grow_group(bootstrap, order)) {
            Ok(()) => println!("ok: {} deals", order[0]),
            Err(error) => {
                println!("FAILED: {} deals: {error:#}", order[0]);
                passed = false;
            }
        }
        order.rotate_left(1);
    }
    Ok(passed)
}

/// Each newcomer must get its part, and the others may only lose partitions.
async fn grow_group(bootstrap: &str, order: [&str; 3]) -> Result<()> {
    let (host, name, logs) = (klamm_client::tokio_host(), format!("mixed-{}", order[0]), tempfile::tempdir()?);
    let admin = Admin::builder(&host).set("bootstrap.servers", bootstrap).build()?;
    admin.create_topic(NewTopic::new(&name).partitions(PARTITIONS as i32)).await?;
    let (mut ours, mut others, mut before) = (None::<Consumer>, Vec::new(), Shares::new());
    for (members, client) in (1..).zip(order) {
        if client == RUST {
            let settings = [("bootstrap.servers", bootstrap), ("group.id", &name), ("client.id", RUST)];
            let builder = Consumer::builder(&host).set_all(settings).set("heartbeat.interval.ms", 200);
            ours.insert(builder.set("partition.assignment.strategy", "cooperative-sticky").build()?)
                .subscribe([&name])?;
        } else {
            others.push(Process::start(&mut outsider(client, bootstrap, &name)?, &logs.path().join(client))?);
        }
        let mut revoked = BTreeSet::new();
        let even = async {
            loop {
                others.iter_mut().try_for_each(Process::require_running)?;
                let moment = Duration::from_millis(200);
                match &mut ours {
                    Some(consumer) => {
                        let rebalance = consumer.poll(moment).await?.rebalance;
                        if let Some(Rebalance::Revoking(gone) | Rebalance::Lost(gone)) = rebalance {
                            revoked.extend(gone);
                        }
                    }
                    None => host.sleep(moment).await,
                }
                let shares = shares(&admin, &name).await;
                if shares.len() == members && shares.values().all(|share| share.len() == PARTITIONS / members) {
                    return anyhow::Ok(shares);
                }
            }
        };
        let after =
            host.timeout(PATIENCE, even).await.ok().with_context(|| format!("{client} never got its part"))??;
        ensure!(after.values().flatten().collect::<BTreeSet<_>>().len() == PARTITIONS, "shares overlap: {after:?}");
        ensure!(before.iter().all(|(id, share)| after[id].is_subset(share)), "{before:?} became {after:?}");
        ensure!(after.get(RUST).is_none_or(|kept| kept.is_disjoint(&revoked)), "{revoked:?} were revoked for nothing");
        before = after;
    }
    Ok(())
}

/// Empty until the group exists.
async fn shares(admin: &Admin, group: &str) -> Shares {
    let members = admin.describe_group(group).await.map(|group| group.members).unwrap_or_default();
    members.into_iter().map(|member| (member.client_id, member.partitions.into_iter().collect())).collect()
}

fn outsider(client: &str, bootstrap: &str, name: &str) -> Result<Command> {
    if client == "librdkafka" {
        let mut python = Command::new(install::python()?);
        python.arg(repository().join("compat/cooperative_member.py")).args([bootstrap, name, name]);
        return Ok(python);
    }
    let mut java = Jvm::Quick.command(&install::kafka_class_path()?);
    java.arg("org.apache.kafka.tools.consumer.ConsoleConsumer");
    java.args(["--bootstrap-server", bootstrap, "--group", name, "--topic", name]);
    let assignor = "partition.assignment.strategy=org.apache.kafka.clients.consumer.CooperativeStickyAssignor";
    for setting in ["client.id=java", "heartbeat.interval.ms=200", assignor] {
        java.args(["--command-property", setting]);
    }
    Ok(java)
}
