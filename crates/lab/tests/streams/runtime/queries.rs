//! Interactive queries.

use std::time::Duration;

use klamm_client::{Address, Timestamp};
use klamm_streams::{Answer, ErrorKind, TopologyBuilder, Windows, serdes};

use super::rig::{KEYS, counting, once};

#[test]
fn each_key_is_answered_by_one_instance_and_the_other_names_it() {
    once(4, |rig| {
        rig.start("a", &counting(), &[]);
        rig.start("b", &counting(), &[]);
        let [a, b] = ["a", "b"].map(|name| rig.streams(name).store("counts", serdes::string(), serdes::i64()).unwrap());
        assert_eq!(rig.run(async |_| a.get(&"k0".to_owned()).await).unwrap_err().kind(), ErrorKind::Unavailable);
        rig.until_running(&[("a", 2), ("b", 2)]);
        rig.send_rounds(2);
        rig.assert_counted(2);

        let (here, at) = (Answer::Here(Some(2)), |name| Answer::Elsewhere(Address::new(name, 80)));
        let mut on_a = 0;
        for key in (0..KEYS).map(|key| format!("k{key}")) {
            let answers = rig.run(async |_| (a.get(&key).await.unwrap(), b.get(&key).await.unwrap()));
            on_a += usize::from(answers.0 == here);
            assert!(answers == (here.clone(), at("a")) || answers == (at("b"), here.clone()), "{answers:?}");
        }
        let rows = rig.run(async |_| [a.local_rows(99).await, b.local_rows(99).await, b.local_rows(1).await]);
        assert_eq!(rows.map(|rows| rows.unwrap().len()), [on_a, 10 - on_a, 1]);
        assert_eq!(Vec::from_iter(rig.streams("a").instances().iter().map(|it| it.active.len())), [2, 2]);
        let unknown = rig.streams("a").store("sums", serdes::string(), serdes::i64()).unwrap_err();
        assert_eq!(unknown.to_string(), "the topology has no store \"sums\" to query");
        rig.close("a");
        assert_eq!(rig.run(async |_| a.local_rows(1).await).unwrap_err().kind(), ErrorKind::InvalidUse);
    });
}

#[test]
fn windows_are_queried_by_their_start_and_outlive_a_wipe() {
    once(2, |rig| {
        let builder = TopologyBuilder::new();
        let time = |record: &klamm_streams::Record<String, String>| Timestamp(record.value.parse().unwrap());
        let windows = Windows::tumbling(Duration::from_millis(10)).grace(Duration::from_millis(100));
        builder
            .timed_stream("in", serdes::string(), serdes::string(), time)
            .group_by_key()
            .windowed(windows)
            .count("counts");
        rig.start("a", &builder.build().unwrap(), &[]);
        rig.send("in", ["1", "12", "13", "25"].map(|time| ("k", time)));
        rig.until(|rig| rig.streams("a").metrics().commits > 0);
        rig.act("wipe app a");
        rig.act("start app a");
        rig.act("wait 1s");
        rig.until_running(&[("a", 2)]);

        let store = rig.streams("a").store("counts", serdes::string(), serdes::i64()).unwrap();
        let answer = rig.run(async |_| store.windows(&"k".to_owned(), Timestamp(5), Timestamp(20)).await);
        let Ok(Answer::Here(rows)) = answer else { panic!("{answer:?}") };
        let rows = Vec::from_iter(rows.into_iter().map(|row| (row.window.unwrap(), row.value)));
        assert_eq!(rows, [(Timestamp(10)..Timestamp(20), 2), (Timestamp(20)..Timestamp(30), 1)]);
        assert_eq!(rig.run(async |_| store.get(&"k".to_owned()).await).unwrap_err().kind(), ErrorKind::InvalidUse);
    });
}
