use super::Action;

#[test]
fn an_action_is_written_as_it_is_read() {
    let actions = [
        "kill broker 2",
        "power-off controller 1",
        "stop active controller",
        "pause leader orders-0",
        "wipe follower my-topic-12",
        "kill coordinator \"my group\"",
        "isolate broker 1",
        "cut client billing broker 1",
        "slow broker 2 500ms",
        "disconnect client shop",
        "fill disk broker 1",
        "fail disk leader orders-0",
        "heal",
        "reset",
        "drop next produce reply",
        "drop next offset-commit reply",
        "create topic orders partitions=3 replicas=3,1 min.insync.replicas=2",
        "delete topic orders",
        "send 1 record to orders",
        "send 20 records to orders partition 2 from shop",
        "stop consumer billing",
        "wait 90s",
        "wait until settled",
        "wait until isr orders-0 is 1,2 timeout 1m",
        "wait until leader orders-0 is not 1",
        "wait until leader orders-0 is none",
        "wait until high-watermark orders-0 is at least 5",
        "wait until producer shop got NOT_ENOUGH_REPLICAS",
        "wait until consumer billing caught-up",
        "wait until lost is at most 0",
    ];
    for text in actions {
        assert_eq!(text.parse::<Action>().map(|action| action.to_string()).as_deref(), Ok(text));
    }
}

#[test]
fn an_isr_is_a_set() {
    assert_eq!("wait until isr t-0 is 2,1".parse::<Action>().unwrap(), "wait until isr t-0 is 1,2".parse().unwrap());
}

#[test]
fn an_error_names_the_word_at_fault() {
    let cases = [
        ("", "there are no words"),
        ("kill brokr 1", "did you mean `broker`?"),
        ("kill broker", "a word is missing after \"kill broker\""),
        ("kill broker -1", "\"-1\" does not fit"),
        ("kill broker 1 2", "expected nothing more"),
        ("kill leader orders", "a partition such as orders-0"),
        ("wait 10", "a duration such as"),
        ("drop next produse reply", "one of Kafka's APIs"),
        ("create topic a/b", "a topic's name"),
        ("create topic t partition=3", "did you mean `partitions`?"),
        ("create topic t partitions=1 partitions=2", "given twice"),
        ("create topic t retention.msec=1", "did you mean retention.ms?"),
        ("kill coordinator \"g", "never closes"),
    ];
    for (text, advice) in cases {
        let error = text.parse::<Action>().unwrap_err().to_string();
        assert!(error.contains(advice), "{text:?} gave {error}");
    }
}
