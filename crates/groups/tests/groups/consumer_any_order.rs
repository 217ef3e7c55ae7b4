//! Four consumers whose replies get lost, on a coordinator that fails over, with topics that grow and go.

use klamm_events::GroupState;
use klamm_metadata::Record;
use klamm_wire::TopicId;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::consumer_driver::*;
use crate::driver::*;

const WISHES: [&[&str]; 3] = [&["orders"], &["orders", "other"], &["other"]];

/// The last two are static, and come back under a new member id.
fn consumer(place: usize, number: usize) -> Consumer {
    let mut consumer = Consumer::new(&format!("m{place}.{number}"));
    // Left out, it would be taken over from the instance's last member.
    consumer.request.pattern = Some("".into());
    if place >= 2 { consumer.with_instance(&format!("pod{place}")) } else { consumer }
}

fn beat(consumer: &mut Consumer, driver: &mut Driver) {
    if let Err(ErrorCode::FencedMemberEpoch | ErrorCode::UnknownMemberId | ErrorCode::GroupIdNotFound) =
        consumer.beat(driver)
    {
        (consumer.request.epoch, consumer.held) = (JOIN_EPOCH, Partitions::new());
    }
}

fn description(driver: &mut Driver) -> Option<ConsumersDescription> {
    driver.call(DescribeConsumers { group: "g".into() }).unwrap().ok()
}

fn play(steps: Vec<(u8, usize, u8)>) {
    let mut driver = with_orders(5);
    driver.set_for_group("consumer.assignment.interval.ms", "1000");
    let mut consumers = [0, 1, 2, 3].map(|place| consumer(place, 0));
    for (number, (action, place, choice)) in (1..).zip(steps) {
        let (chosen, choice) = (&mut consumers[place], usize::from(choice));
        match action {
            0..=8 => beat(chosen, &mut driver),
            9..=10 => drop(send(&mut driver, chosen.heartbeat())),
            11 => {
                let _ = chosen.leave(&mut driver, if place >= 2 && choice % 3 > 0 { PAUSE_EPOCH } else { LEAVE_EPOCH });
                *chosen = consumer(place, number);
            }
            12 => chosen.request.topics = Some(WISHES[choice % 3].iter().map(|name| (*name).into()).collect()),
            13 => chosen.request.pattern = Some(["", "oth.*"][choice % 2].into()),
            14 => chosen.request.assignor = Some(["uniform", "range"][choice % 2].into()),
            15 => match driver.image.topic("other").map(|topic| (topic.id, topic.partition_count())) {
                None => driver.create("other", TopicId(100 + number as u128), 2),
                Some((id, _)) if choice % 2 == 0 => driver.change_metadata(vec![Record::RemoveTopic(id)]),
                Some((id, size)) => driver.create("other", id, size + 1),
            },
            16 => driver.refusing_writes = choice % 3 == 0,
            17 => {
                let mut next = driver.successor_after_compacting(driver.log.len() * choice / 255);
                assert_eq!(description(&mut next), description(&mut driver));
                driver = next;
            }
            _ => driver.wait(seconds([1, 1, 5, 30][choice % 4])),
        }
        // A member that has been removed holds on until it finds out, and its commits are refused meanwhile.
        let members = description(&mut driver).map(|group| group.members).unwrap_or_default();
        for consumer in
            consumers.iter_mut().filter(|it| members.iter().all(|member| member.identity != it.request.identity))
        {
            consumer.held.clear();
        }
        let held: Vec<_> = consumers.iter().flat_map(|consumer| consumer.held.iter().copied()).collect();
        assert_eq!(held.len(), held.iter().copied().collect::<Partitions>().len(), "a partition is held twice");
    }

    driver.refusing_writes = false;
    for _ in 0..10 {
        driver.wait(seconds(10));
        consumers.iter_mut().for_each(|consumer| beat(consumer, &mut driver));
    }
    assert_eq!(driver.state(), (GroupState::Stable, 4));
    let is_read = |name: &str| {
        consumers.iter().map(|consumer| &consumer.request).any(|request| {
            request.topics.iter().any(|it| it.contains(name))
                || (name == "other" && request.pattern.as_deref() == Some("oth.*"))
        })
    };
    let expected: i32 = driver.image.topics().filter(|it| is_read(&it.name)).map(|it| it.partition_count()).sum();
    assert_eq!(consumers.iter().map(|consumer| consumer.held.len()).sum::<usize>(), expected as usize);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 300, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_partition_is_ever_held_twice_and_in_the_end_each_is_held(
        steps in prop::collection::vec((0..22_u8, 0..4_usize, any::<u8>()), 1..150)
    ) {
        play(steps);
    }
}
