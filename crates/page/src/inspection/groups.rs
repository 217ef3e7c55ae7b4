//! Groups and transactional ids.

use klamm_lab::internal::Quoted;

use super::recipes::{add_member, deals_tasks, free_name, runs, user_topics};
use super::sheet::{Sheet, listed, or_none};
use crate::protocol::{Group, Scene, Subject, Tone, Transaction};

/// The partitions that get a row of their own: those that lag the most.
const MOST_BOOKMARKS: usize = 8;
const NO_COORDINATOR: &str = "No coordinator runs.";

pub fn group(scene: &Scene, group: &Group) -> Sheet {
    let about = "The members of a group share partitions out, so that each has one reader. Its coordinator watches \
                 their heartbeats and keeps the offsets that they commit.";
    let mut sheet = Sheet::new(format!("group {}", group.id), about, [group.state.clone()]);
    let meaning = "The broker that leads the group's partition of __consumer_offsets.";
    sheet.fact("Coordinator", or_none(group.coordinator.as_ref()), meaning);
    sheet.fact("Protocol", &group.protocol, "How it rebalances, and the assignor that shares the partitions out.");
    sheet.fact("Generation", group.generation, "Grows with each rebalance. A commit from an older one is refused.");
    sheet.fact("Members", group.members.len(), "");
    sheet.fact("Lag", group.lag, "The offsets between its commits and the high watermarks.");
    let mut bookmarks = Vec::from_iter(&group.bookmarks);
    bookmarks.sort_by_key(|bookmark| std::cmp::Reverse(bookmark.lag));
    let shown = &bookmarks[..bookmarks.len().min(MOST_BOOKMARKS)];
    for bookmark in group.bookmarks.iter().filter(|bookmark| shown.contains(bookmark)) {
        let place = format!("position {}, committed {}", or_none(bookmark.position), or_none(bookmark.committed));
        sheet.fact(&bookmark.partition, place, "A member reads on from its position, and a new one from the commit.");
    }
    sheet.relate(scene, Subject::Node, &group.coordinator);
    sheet.relate(scene, Subject::Client, group.members.iter().map(|member| &member.client));
    sheet.relate(scene, Subject::Partition, group.bookmarks.iter().map(|bookmark| &bookmark.partition));

    let (id, is_served) = (Quoted(&group.id), group.coordinator.as_ref().is_some_and(|node| runs(scene, node)));
    sheet.section("Members");
    if let Some(action) = add_member(scene, group) {
        sheet.offer(Tone::Plain, "Add a member", "The group rebalances to give it a share.", action);
    }
    let rebalance =
        sheet.offer(Tone::Plain, "Rebalance", "Shares the partitions out anew.", format!("rebalance group {id}"));
    let is_shared_out = group.state.tone == Tone::Good && group.members.iter().any(|it| !it.partitions.is_empty());
    rebalance.needs(is_served, NO_COORDINATOR).needs(is_shared_out, "It is not stable.");
    rebalance.needs(!deals_tasks(group), "Only an instance of the application can join it.");
    let partitions = group.bookmarks.iter().filter_map(|bookmark| scene.partitions.get(&bookmark.partition));
    let mut resets: Vec<_> = partitions.map(|it| format!("reset group {id} {} to start", it.topic)).collect();
    resets.dedup();
    if !resets.is_empty() {
        let reset = sheet.offer_all(Tone::Plain, "Reset to the start", "Moves its committed offsets back.", resets);
        reset.needs(is_served, NO_COORDINATOR).needs(group.members.is_empty(), "Stop its members first.");
    }
    sheet.section("Break it");
    let meaning = "Another broker loads the group from __consumer_offsets, and the members must find it.";
    let killing = sheet.offer(Tone::Bad, "Kill the coordinator", meaning, format!("kill coordinator {id}"));
    killing.needs(is_served, NO_COORDINATOR);
    sheet
}

pub fn transaction(scene: &Scene, transaction: &Transaction) -> Sheet {
    let about = "A transactional id, as its coordinator has it. The coordinator logs how each transaction ends, and then \
                 writes a marker to every partition that took part.";
    let mut sheet = Sheet::new(format!("transaction {}", transaction.id), about, [transaction.state.clone()]);
    let meaning = "The broker that leads this id's partition of __transaction_state.";
    sheet.fact("Coordinator", or_none(transaction.coordinator.as_ref()), meaning);
    sheet.fact("Producer id", transaction.producer_id, "The number that stands for the id in every batch.");
    sheet.fact("Epoch", transaction.epoch, "A producer with an older one is a zombie, and is fenced.");
    let meaning = "Those that the transaction writes to. Once it is decided, those that still lack the marker.";
    sheet.fact("Partitions", listed(&transaction.partitions), meaning);
    let holders = scene
        .clients
        .values()
        .filter(|client| client.transactor.as_ref().is_some_and(|transactor| transactor.transaction == transaction.id));
    sheet.relate(scene, Subject::Client, holders.clone().map(|client| &client.id));
    sheet.relate(scene, Subject::Node, &transaction.coordinator);
    sheet.relate(scene, Subject::Partition, &transaction.partitions);

    let (id, is_served) = (Quoted(&transaction.id), transaction.coordinator.as_ref().is_some_and(|it| runs(scene, it)));
    sheet.section("Break it");
    let topic = holders.flat_map(|client| &client.writes).map(String::as_str).chain(user_topics(scene)).next();
    let aim = topic.map(|topic| format!(" topic={topic} rate=0")).unwrap_or_default();
    let action = format!("add producer {}{aim} transactional.id={id}", free_name(scene, "successor"));
    let meaning = "A second producer takes the id. That aborts an open transaction, and makes the first a zombie.";
    sheet.offer(Tone::Warning, "Fence its producer", meaning, action);
    let meaning = "Another broker loads the id from __transaction_state, and finishes what was decided.";
    let killing = sheet.offer(Tone::Bad, "Kill the coordinator", meaning, format!("kill transaction-coordinator {id}"));
    killing.needs(is_served, NO_COORDINATOR);
    sheet
}
