//! The bytes here are those that Apache Kafka 4.3.1's MirrorMaker 2 writes.

use klamm_client::ConsumedRecord;
use klamm_wire::{Offset, Timestamp, TopicPartition};

use crate::checkpoints::Checkpoint;
use crate::formats::{self, Entry};
use crate::progress::Progress;
use crate::syncs::OffsetSync;

fn hex((key, value): Entry) -> [String; 2] {
    [key, value].map(|bytes| bytes.iter().map(|byte| format!("{byte:02x}")).collect())
}

#[test]
fn heartbeats_syncs_and_checkpoints_are_mirror_makers_bytes() {
    let (partition, upstream, downstream) = (TopicPartition::new("t", 3), Offset(5), Offset(7));
    assert_eq!(hex(formats::heartbeat("a", "b", 258)), ["000161000162", "00000000000000000102"]);
    let sync = formats::offset_sync(&partition, &OffsetSync { upstream, downstream, epoch: None });
    assert_eq!(hex(sync), ["00017400000003", "00000000000000050000000000000007"]);

    let mut record = ConsumedRecord::new(partition.clone(), Offset(0), Timestamp(0));
    let checkpoint = Checkpoint { group: "g".to_owned(), partition, upstream, downstream, metadata: "m".to_owned() };
    let (key, value) = formats::checkpoint(&checkpoint);
    assert_eq!(
        hex((key.clone(), value.clone())),
        ["00016700017400000003", "00000000000000000005000000000000000700016d"]
    );
    record.key = Some(key.into());
    for length in 0..=value.len() {
        record.value = Some(value[..length].to_vec().into());
        assert_eq!(formats::read_checkpoint(&record), (length == value.len()).then(|| checkpoint.clone()));
    }
}

#[test]
fn either_mirror_can_read_the_others_positions() {
    let partition = TopicPartition::new("orders", 1);
    let (key, value) = formats::position("west", &partition, &Progress::at(Offset(500)));
    assert_eq!(key, br#"["MirrorSourceConnector",{"cluster":"west","partition":1,"topic":"orders"}]"#);
    assert_eq!(serde_json::from_slice::<serde_json::Value>(&value).unwrap()["offset"], 499);
    assert_eq!(
        [formats::read_position_key("west", &key), formats::read_position_key("east", &key)],
        [Some(partition), None]
    );
    let of_heartbeats = br#"["MirrorHeartbeatConnector",{"sourceClusterAlias":"west","targetClusterAlias":"east"}]"#;
    assert_eq!(formats::read_position_key("west", of_heartbeats), None);

    for only_the_offset_counts in [
        r#"{"offset":499}"#,
        r#"{"offset":499,"klamm":2,"target_end":9,"syncs":"0:0 1:1:0"}"#,
        r#"{"offset":499,"klamm":1,"target_end":9,"syncs":"0:0 2:2:0 1:3:0"}"#,
        r#"{"offset":499,"klamm":1,"target_end":9,"syncs":"0:0 500:2:0"}"#,
    ] {
        assert_eq!(formats::read_position(only_the_offset_counts.as_bytes()), Some(Progress::at(Offset(500))));
    }
    for damaged in ["", "{}", r#"{"offset":"4"}"#, r#"{"offset":-2}"#, r#"{"offset":9223372036854775807}"#] {
        assert_eq!(formats::read_position(damaged.as_bytes()), None);
    }
}
