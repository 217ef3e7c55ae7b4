//! What a user's own app tells the audit.

use std::time::Duration;

use klamm_lab::Lab;

#[test]
fn an_app_may_process_more_than_one_testimony_holds() {
    let mut lab = Lab::builder().start(1);
    lab.act("create topic orders");
    lab.act("send 1 record to orders");
    lab.run(async |app| {
        let consumer = app.consumer().set("group.id", "billing").set("auto.offset.reset", "earliest");
        let mut consumer = consumer.build().unwrap();
        consumer.subscribe(["orders"]).unwrap();
        let mut records = Vec::new();
        while records.is_empty() {
            records = consumer.poll(Duration::from_secs(1)).await.unwrap().records;
        }
        (0..1_000_001).for_each(|_| app.processed("billing", &records[0]));
    });
    assert_eq!(lab.audit().redelivered(), 1_000_000);
}
