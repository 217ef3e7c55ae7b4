//! A user's own app under test, through the public API alone.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use klamm_client::{Bytes, Error, Record};
use klamm_lab::{App, Lab};
use parking_lot::Mutex;

const ORDERS: usize = 60;

/// How often each order was charged. It stands for a database, and so outlives the processes.
type Charges = Arc<Mutex<BTreeMap<Bytes, u32>>>;

async fn shop(app: App, acks: &str) -> Result<(), Error> {
    let producer = app.producer().set("acks", acks).build()?;
    for order in 0..ORDERS {
        producer.send(Record::new("orders").value(&format!("order {order}"))).await?.await?;
        app.host().sleep(Duration::from_millis(100)).await;
    }
    Ok(())
}

async fn billing(app: App, charges: Charges, commits_first: bool) -> Result<(), Error> {
    let mut consumer = app
        .consumer()
        .set("group.id", "billing")
        .set("auto.offset.reset", "earliest")
        .set("enable.auto.commit", false)
        .set("session.timeout.ms", 6000)
        .build()?;
    consumer.subscribe(["orders"])?;
    loop {
        let records = consumer.poll(Duration::from_secs(1)).await?.records;
        if commits_first && !records.is_empty() {
            consumer.commit().await?;
        }
        for record in &records {
            app.host().sleep(Duration::from_millis(150)).await;
            *charges.lock().entry(record.value.clone().unwrap_or_default()).or_default() += 1;
            app.processed("billing", record);
        }
        if !records.is_empty() {
            // A commit that a rebalance refuses only means that these records come again.
            let _ = consumer.commit().await;
        }
    }
}

/// Billing crashes in the middle of a batch, and then the leader does.
fn bill_through_crashes(lab: &mut Lab, commits_first: bool) -> Charges {
    let charges = Charges::default();
    lab.act("create topic orders");
    lab.spawn("shop", |app| shop(app, "all"));
    let shared = Arc::clone(&charges);
    lab.spawn("billing", move |app| billing(app, Arc::clone(&shared), commits_first));
    lab.wait_until(|| charges.lock().len() == 5);
    lab.act("restart app billing");
    lab.act("kill leader orders-0");
    lab.join("shop");
    lab.act(&format!("wait until committed billing orders-0 is {ORDERS}"));
    lab.act("wait 10s");
    charges
}

fn panic_of(test: impl FnOnce()) -> String {
    let panic = catch_unwind(AssertUnwindSafe(test)).expect_err("the test should have failed");
    panic.downcast_ref::<String>().cloned().unwrap_or_else(|| panic.downcast_ref::<&str>().unwrap().to_string())
}

#[test]
fn an_app_that_commits_after_its_work_charges_every_order() {
    Lab::builder().for_seeds(0..3, |lab| {
        let charges = bill_through_crashes(lab, false);
        let (audit, charges) = (lab.audit(), charges.lock().clone());
        audit.require("no-loss,no-duplicates,in-order,no-skips");
        assert_eq!(charges.len(), ORDERS);
        assert_eq!(audit.redelivered(), charges.values().map(|times| u64::from(times - 1)).sum::<u64>(), "{audit}");
        assert!(audit.redelivered() >= 1);
        lab.expect("promises kept");
    });
}

#[test]
fn the_audit_counts_exactly_the_orders_that_an_early_commit_skips() {
    let mut lab = Lab::builder().start(1);
    let missing = ORDERS - bill_through_crashes(&mut lab, true).lock().len();
    assert!(missing > 0);
    assert_eq!(lab.audit().skipped(), missing as u64, "{}", lab.audit());
    assert!(panic_of(|| lab.audit().require("no-skips")).contains("billing"));
}

#[test]
fn the_failing_seed_is_named_with_the_story_of_the_loss() {
    let message = panic_of(|| {
        Lab::builder().for_seeds(4..9, |lab| {
            lab.act("create topic orders replicas=1,2,3");
            lab.spawn("shop", |app| shop(app, "1"));
            lab.act("wait 1s");
            if lab.seed() == 5 {
                lab.act("isolate broker 1");
                lab.act("wait until leader orders-0 is 2");
            }
            lab.audit().require("no-loss");
        });
    });
    assert!(message.starts_with("seed 5 failed") && message.contains("acks=1"), "{message}");
}

#[test]
fn a_seed_gives_one_run() {
    let run = |seed| {
        let mut lab = Lab::builder().start(seed);
        bill_through_crashes(&mut lab, false);
        (lab.trace_hash(), lab.story())
    };
    let first = run(7);
    assert_eq!(first, run(7));
    assert_ne!(first.0, run(8).0);
    assert!(first.1.contains("> restart app billing") && first.1.contains("elected broker"), "{}", first.1);
}

#[test]
fn faults_strike_an_app_and_its_links() {
    let mut lab = Lab::builder().brokers(1).controllers(1).record_id("value").start(1);
    lab.act("create topic orders");
    lab.spawn("shop", |app| shop(app, "all"));
    let sent_in_a_second = |lab: &mut Lab, action: &str| {
        lab.act(action);
        lab.act("wait 50ms");
        let before = lab.audit().acknowledged();
        lab.act("wait 1s");
        lab.audit().acknowledged() - before
    };
    for (fault, cure) in [("pause app shop", "resume app shop"), ("cut app shop broker 1", "heal")] {
        assert_eq!(sent_in_a_second(&mut lab, fault), 0, "{fault}");
        assert!(sent_in_a_second(&mut lab, cure) > 0, "{cure}");
    }
    assert_eq!(sent_in_a_second(&mut lab, "kill app shop"), 0);
    let stored = lab.run(async |app| {
        let mut consumer = app.consumer().set("auto.offset.reset", "earliest").build().unwrap();
        consumer.assign([klamm_client::TopicPartition::new("orders", 0)]).unwrap();
        consumer.poll(Duration::from_secs(5)).await.unwrap().records.len()
    });
    // The new process knows nothing of the old one's work.
    lab.act("start app shop");
    lab.join("shop");
    assert_eq!(lab.audit().duplicated(), stored as u64);
}

#[test]
fn a_mistake_fails_the_test_and_names_its_cause() {
    let lab = || Lab::builder().brokers(1).controllers(1).start(3);
    let failing_app = || {
        let mut lab = lab();
        lab.spawn("shop", |app| shop(app, "most"));
        lab.act("wait 1s");
    };
    let cases = [
        (panic_of(|| drop(Lab::builder().set("num.partition", 2).start(1))), "did you mean num.partitions?"),
        (panic_of(|| lab().act("kil broker 1")), "did you mean `kill`?"),
        (panic_of(|| lab().act("kill app shop")), "there is no app \"shop\""),
        (panic_of(|| lab().spawn("broker-1", |app| shop(app, "1"))), "another name"),
        (panic_of(|| lab().expect("acknowledged is 1")), "but acknowledged is 0"),
        (panic_of(|| lab().audit().require("no-los")), "no-loss"),
        (panic_of(|| Lab::builder().for_seeds([], |_| {})), "there are no seeds"),
        (panic_of(failing_app), "(seed 3): the app returned an error"),
    ];
    for (message, cause) in cases {
        assert!(message.contains(cause), "{message}");
    }
    assert!(lab().try_act("kill broker 2").is_err());
}

#[tokio::test]
#[should_panic(expected = "use #[test], not #[tokio::test]")]
async fn a_lab_refuses_to_start_where_it_would_hang() {
    Lab::builder().start(1);
}

#[test]
fn an_app_shares_the_fate_of_its_region_and_the_copy_is_read_in_the_other() {
    // The topology's name may come after what refines it.
    let mut lab = Lab::builder().brokers(1).controllers(1).topology("active-passive").start(1);
    lab.act("create topic orders");
    lab.spawn("shop", |app| shop(app, "all"));
    let read = Arc::new(Mutex::new(0));
    let shared = Arc::clone(&read);
    lab.spawn_in("east", "reports", move |app| {
        let read = Arc::clone(&shared);
        async move {
            let mut consumer = app.consumer().set("auto.offset.reset", "earliest").build()?;
            consumer.assign([klamm_client::TopicPartition::new("west.orders", 0)])?;
            while *read.lock() < ORDERS as u64 {
                let count = consumer.poll(Duration::from_secs(1)).await?.records.len();
                *read.lock() += count as u64;
            }
            Ok::<_, Error>(())
        }
    });
    lab.wait_until(|| *read.lock() >= 5);
    for action in ["cut region west region east", "wait 1s", "kill region west", "fail over", "wait 2s"] {
        lab.act(action);
    }
    let (audit, read) = (lab.audit(), *read.lock());
    assert_eq!((audit.mirrored(), audit.left_behind()), (read, audit.acknowledged() - read), "{audit}");
    assert!((9..=11).contains(&audit.left_behind()), "{audit}");
    assert_eq!(lab.run_in("east", async |app| app.bootstrap_servers().to_owned()), "broker-2:9092");

    // The shop died with the west, and begins again with it.
    lab.act("start region west");
    lab.join("shop");
    assert_eq!(lab.audit().acknowledged(), audit.acknowledged() + ORDERS as u64);
    assert!(panic_of(|| lab.run_in("eats", async |_| ())).contains("east"));
}
