//! A key must land where other clients put it.

use klamm_wire::partitioner::{Partitioner, murmur2};

/// A key; `Utils.murmur2` and `BuiltInPartitioner.partitionForKey` of Kafka 4.3.1's Java client; and
/// `rd_kafka_msg_partitioner_consistent` of librdkafka 2.16.0. The topic has 1,000 partitions.
const KNOWN: [(&str, i32, i32, i32); 10] = [
    ("", 275_646_681, 681, 0),
    ("a", -1_563_381_124, 524, 907),
    ("ab", 316_155_434, 434, 885),
    ("abc", 479_470_107, 107, 578),
    ("abcd", -1_323_649_548, 100, 369),
    ("orders", -1_029_842_276, 372, 662),
    ("key-0", 29_210_041, 41, 940),
    ("key-999", -1_349_681_240, 408, 672),
    ("größe", 588_164_084, 84, 153),
    ("日本語のキー", -734_675_706, 942, 673),
];

#[test]
fn keys_land_where_java_and_librdkafka_put_them() {
    for known @ (key, ..) in KNOWN {
        let [java, librdkafka] =
            [Partitioner::Murmur2, Partitioner::Crc32].map(|ours| ours.partition(key.as_bytes(), 1000));
        assert_eq!((key, murmur2(key.as_bytes()), java, librdkafka), known);
    }
}
