//! Topics and partitions.

use std::collections::BTreeMap;

use super::recipes::{self, add_consumer, add_producer, add_transactional_producer, runs, serves};
use super::sheet::{Sheet, listed, or_none, ranges};
use crate::protocol::{Partition, ReplicaRole, Scene, SettingScope, Subject, Tone, Topic};
use crate::scene::broker_id;

pub fn topic(scene: &Scene, topic: &Topic) -> Sheet {
    let about = match topic.is_internal {
        true if topic.cluster.is_some() && !topic.name.starts_with('_') => {
            "One of the mirror's own topics, for its positions, its offset syncs, its checkpoints or its heartbeats."
        }
        true => "One of Kafka's own topics, in which coordinators keep groups' offsets or the state of transactions.",
        false => "A topic is a named stream of records. It is split into partitions, and keeps order only within each.",
    };
    let id = &topic.id;
    let mut partitions: Vec<&Partition> =
        scene.partitions.values().filter(|it| it.topic == *id).map(|it| &**it).collect();
    partitions.sort_by_key(|partition| partition.index);
    let healths: BTreeMap<_, _> =
        partitions.iter().map(|it| ((it.health.tone, &it.health.label), &it.health)).collect();
    let worst = healths.values().rev().enumerate().filter(|(place, health)| *place == 0 || health.tone > Tone::Good);
    let mut sheet = Sheet::new(format!("topic {id}"), about, worst.map(|(_, health)| (*health).clone()));
    sheet.fact("Partitions", topic.partitions, "At most so many members of one group can read it at once.");
    if let Some(first) = partitions.first() {
        sheet.fact("Replication factor", first.replicas.len(), "The copies of each partition.");
        sheet.fact("Min ISR", first.min_isr, "With fewer replicas in sync, writes with acks=all are refused.");
    }
    let starts = partitions.iter().map(|it| it.leading().or(it.replicas.first()).map_or(0, |replica| replica.start));
    let offsets: i64 = partitions.iter().zip(starts).map(|(it, start)| (it.high_watermark() - start).max(0)).sum();
    sheet.fact("Offsets", offsets, "From each log's start to its high watermark. Markers and gaps count too.");
    topic.settings.iter().for_each(|(key, value)| sheet.fact(key, value, "The topic overrides this setting."));
    sheet.relate(scene, Subject::Partition, partitions.iter().map(|partition| &partition.id));
    let clients = scene.clients.values().filter(|client| client.writes.contains(id) || client.reads.contains(id));
    sheet.relate(scene, Subject::Client, clients.map(|client| &client.id));
    sheet.settings(SettingScope::Topic(id.clone()));
    if topic.is_internal {
        return sheet;
    }
    sheet.section("Clients");
    let sending = recipes::send(scene, "5 records", id);
    sheet.offer_all(Tone::Plain, "Send 5 records", "Each goes to the partition that its key hashes to.", sending);
    sheet.offer(Tone::Plain, "Add a producer", "It sends two records a second.", add_producer(scene, id));
    sheet.offer(Tone::Plain, "Add a consumer", "It reads from the start, in a new group.", add_consumer(scene, id));
    let meaning = "It begins, sends, commits and aborts when you say so.";
    sheet.offer(Tone::Plain, "Add a transactional producer", meaning, add_transactional_producer(scene, id));
    sheet.section("Topic");
    let growth = format!("grow topic {id} to {} partitions", topic.partitions + 1);
    let changes = [
        (Tone::Plain, "Add a partition", "Keys hash differently from then on.", growth),
        (Tone::Bad, "Delete", "Deletes it with its records.", format!("delete topic {id}")),
    ];
    for (tone, label, meaning, action) in changes {
        let offer = sheet.offer(tone, label, meaning, action).needs_control(scene);
        offer.needs(!topic.is_read_only, "An ACL lets only the mirror change it.");
    }
    sheet
}

pub fn partition(scene: &Scene, partition: &Partition) -> Sheet {
    let about = "A partition is a log that is copied to several brokers. Its leader takes the writes, and a record can \
                 be read once every replica in the ISR has it.";
    let mut sheet = Sheet::new(&partition.id, about, [partition.health.clone()]);
    describe(&mut sheet, partition);
    let groups = scene.groups.values().filter(|group| group.bookmarks.iter().any(|it| it.partition == partition.id));
    sheet.relate(scene, Subject::Topic, [&partition.topic]);
    sheet.relate(scene, Subject::Node, partition.replicas.iter().map(|replica| &replica.node));
    sheet.relate(scene, Subject::Group, groups.map(|group| &group.id));
    let open = scene.transactions.values().filter(|transaction| transaction.partitions.contains(&partition.id));
    sheet.relate(scene, Subject::Transaction, open.map(|transaction| &transaction.id));
    sheet.settings(SettingScope::Topic(partition.topic.clone()));
    offer_leadership(&mut sheet, scene, partition);
    if !partition.is_internal {
        sheet.section("Records");
        let place = format!("{} partition {}", partition.topic, partition.index);
        for (label, records) in [("Send a record", "1 record"), ("Send 10", "10 records")] {
            let meaning = "Sends to this partition, and waits for every answer.";
            sheet.offer_all(Tone::Plain, label, meaning, recipes::send(scene, records, &place));
        }
    }
    sheet
}

fn describe(sheet: &mut Sheet, partition: &Partition) {
    sheet.fact("Leader", or_none(partition.leader.map(broker_id)), "The replica that takes writes and reads.");
    sheet.fact("Leader epoch", partition.leader_epoch, "Grows with each change of leader, and exposes a stale one.");
    let replicas = listed(partition.replicas.iter().map(|replica| replica.broker));
    sheet.fact("Replicas", replicas, "The brokers that hold it. The first is the preferred leader.");
    sheet.fact("ISR", listed(&partition.isr), "The replicas that are in sync. acks=all waits for each of them.");
    let meaning = "Eligible leader replicas: outside the ISR, yet known to hold every committed record (KIP-966).";
    sheet.fact("ELR", listed(&partition.elr), meaning);
    sheet.fact("Min ISR", partition.min_isr, "With fewer replicas in sync, writes with acks=all are refused.");
    if let Some(leader) = partition.leading().filter(|leader| leader.role != ReplicaRole::Down) {
        sheet.fact("Log start", leader.start, "The oldest offset that is kept.");
        sheet.fact("Last stable offset", leader.last_stable, "Where read_committed readers stop.");
        sheet.fact("High watermark", leader.high_watermark, "Where any reader stops. The whole ISR has all before it.");
        sheet.fact("Log end", leader.end, "The offset that the next record gets.");
        sheet.fact("Flushed", leader.flushed, "From here on, the leader has records only in its page cache.");
    }
    if !partition.lost.is_empty() {
        sheet.fact("Lost offsets", ranges(&partition.lost), "Records were acknowledged here, and are gone.");
    }
}

fn offer_leadership(sheet: &mut Sheet, scene: &Scene, partition: &Partition) {
    let id = &partition.id;
    let is_led = partition.leader.is_some_and(|leader| runs(scene, &broker_id(leader)));
    let follower = partition.isr.iter().copied().filter(|broker| Some(*broker) != partition.leader).min();
    sheet.section("Break it");
    let meaning = "The controller elects another from the ISR, once it has noticed.";
    sheet.offer(Tone::Bad, "Kill the leader", meaning, format!("kill leader {id}")).needs(is_led, "No leader runs.");
    let meaning = "It goes on taking writes that no follower can copy.";
    let isolation = sheet.offer(Tone::Bad, "Isolate the leader", meaning, format!("isolate leader {id}"));
    isolation.needs(is_led, "No leader runs.").needs(scene.nodes.len() > 1, "There is no other node.");
    let meaning = "Writes with acks=all wait until it has left the ISR.";
    let killing = sheet.offer(Tone::Bad, "Kill a follower", meaning, format!("kill follower {id}"));
    killing.needs(follower.is_some_and(|broker| runs(scene, &broker_id(broker))), "The first in sync does not run.");

    sheet.section("Elect");
    let first = partition.replicas.first().filter(|first| first.is_in_isr && serves(scene, first.broker));
    let action = format!("elect preferred leader {id}");
    let election = sheet.offer(Tone::Plain, "Preferred leader", "Gives leadership to the first replica.", action);
    election.needs(first.is_some(), "It is not in sync.").needs_control(scene);
    election.needs(first.map(|first| first.broker) != partition.leader, "It leads already.");
    let meaning = "Gives it to any replica that runs. The records which that one lacks are lost.";
    let election = sheet.offer(Tone::Bad, "Unclean leader", meaning, format!("elect unclean leader {id}"));
    election.needs(partition.leader.is_none(), "It has a leader.").needs_control(scene);
    election.needs(partition.replicas.iter().any(|replica| serves(scene, replica.broker)), "No replica runs.");
}
