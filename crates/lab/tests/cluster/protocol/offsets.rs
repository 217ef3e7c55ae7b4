use klamm_wire::messages::list_offsets_request::{ListOffsetsPartition, ListOffsetsTopic};
use klamm_wire::messages::offset_for_leader_epoch_request::{OffsetForLeaderPartition, OffsetForLeaderTopic};

use super::*;

fn list(line: &Line, version: i16, timestamps: &[i64]) -> Vec<Result<(i64, i64), ErrorCode>> {
    let partitions =
        timestamps.iter().map(|&timestamp| ListOffsetsPartition { timestamp, ..Default::default() }).collect();
    let topics = vec![ListOffsetsTopic { name: text("orders"), partitions, ..Default::default() }];
    let reply = line.call(version, &ListOffsetsRequest { replica_id: -1, topics, ..Default::default() });
    let outcome = |found: &list_offsets_response::ListOffsetsPartitionResponse| match ErrorCode::from(found.error_code)
    {
        ErrorCode::None => Ok((found.offset, found.timestamp)),
        error => Err(error),
    };
    reply.topics[0].partitions.iter().map(outcome).collect()
}

#[test]
fn each_question_about_offsets_is_answered_from_its_first_version_on() {
    let lab = single();
    let line = Line::to(&lab, 1);
    let start = line.now() - 10_000;
    for later in [0, 2000, 1000] {
        line.produce(12, 0, batch_of(Codec::Snappy, start + later, &["a"]));
    }
    let questions = [
        (-1, 1, (3, -1)),
        (-2, 1, (0, -1)),
        (start + 1, 1, (1, start + 2000)),
        (start + 2001, 1, (-1, -1)),
        (-3, 7, (1, start + 2000)),
        (-4, 8, (0, -1)),
        (-5, 9, (-1, -1)),
        (-6, 11, (-1, -1)),
        (-7, 99, (-1, -1)),
    ];
    for version in ListOffsetsRequest::VERSIONS {
        for (question, first_version, answer) in questions {
            let expected = if version >= first_version { Ok(answer) } else { Err(ErrorCode::UnsupportedVersion) };
            assert_eq!(list(&line, version, &[question]), [expected], "{question} at v{version}");
        }
        assert_eq!(list(&line, version, &[-1, -2]), [Err(ErrorCode::InvalidRequest); 2]);
    }
}

#[test]
fn an_epoch_ends_where_the_next_begins() {
    let mut lab = Lab::new();
    lab.act("create topic orders replicas=1,2,3");
    Line::to(&lab, 1).write(0, &["a", "b"]);
    lab.play("stop broker 1 \n wait until leader orders-0 is 2");
    let (line, epoch) = (Line::to(&lab, 2), lab.partition("orders-0").leader_epoch.0);
    line.write(0, &["c"]);
    for version in OffsetForLeaderEpochRequest::VERSIONS {
        let partitions =
            [0, epoch, epoch + 1].map(|leader_epoch| OffsetForLeaderPartition { leader_epoch, ..Default::default() });
        let topics =
            vec![OffsetForLeaderTopic { topic: text("orders"), partitions: partitions.into(), ..Default::default() }];
        let reply = line.call(version, &OffsetForLeaderEpochRequest { topics, ..Default::default() });
        let ends: Vec<_> =
            reply.topics[0].partitions.iter().map(|end| (end.error_code, end.leader_epoch, end.end_offset)).collect();
        assert_eq!(ends, [(0, 0, 2), (0, epoch, 3), (0, -1, -1)], "v{version}");
    }
}
