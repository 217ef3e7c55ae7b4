//! The names of topics and partitions, and the consumer protocol's versions.

use klamm_wire::messages::ConsumerProtocolSubscription;
use klamm_wire::topics::{MAX_NAME_LENGTH, names_collide, validate_name};
use klamm_wire::{TopicId, TopicPartition, consumer_protocol, text};

#[test]
fn only_names_that_are_safe_in_a_path_are_valid() {
    for name in ["a", "Orders_v2.eu-1", "...", &"x".repeat(MAX_NAME_LENGTH)] {
        assert_eq!(validate_name(name), Ok(()));
    }
    for name in ["", ".", "..", "../x", "a/b", "a\\b", "a b", "a\0", "größe", &"x".repeat(MAX_NAME_LENGTH + 1)] {
        assert!(validate_name(name).is_err(), "{name:?}");
    }
    assert!(validate_name(&"\n".repeat(32_767)).unwrap_err().to_string().len() < 2000);
}

#[test]
fn dots_and_underscores_collide() {
    assert!(names_collide("a.b_c", "a_b.c"));
    assert!(!names_collide("a.b", "a-b"));
}

#[test]
fn a_partition_has_one_spelling() {
    assert_eq!(TopicPartition::parse("my-orders-12"), Some(TopicPartition::new("my-orders", 12)));
    for text in ["orders", "orders-", "-1", "orders-01", "orders-+1", "orders-2147483648"] {
        assert_eq!(TopicPartition::parse(text), None, "{text}");
    }
}

#[test]
fn a_random_id_is_neither_reserved_nor_like_a_flag() {
    for id in [0, 1, 62 << 122, u128::MAX].map(TopicId::from_random) {
        assert!(id.0 > 1 && id.to_string().len() == 22 && !id.to_string().starts_with('-'), "{id}");
    }
}

#[test]
fn a_subscription_from_the_future_is_read_as_the_latest() {
    let subscription = ConsumerProtocolSubscription { topics: vec![text("orders")], ..Default::default() };
    let latest = consumer_protocol::encode(&subscription, consumer_protocol::LATEST_VERSION).unwrap();
    let future = [&[0, 99], &latest[2..], b"a new field"].concat();
    assert_eq!(consumer_protocol::decode(future.into()), Ok(subscription));
}
