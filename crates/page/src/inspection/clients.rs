//! Producers, consumers, processors, the registry and outside clients.

use klamm_lab::internal::REGISTRY_URL;

use super::network::{end, links_of, offer_faults};
use super::recipes::{GENTLE_RATE, kind_word, takes_orders, user_topics};
use super::sheet::{Sheet, listed, or_none};
use super::streams;
use crate::protocol::{Client, ClientKind, Life, Scene, SettingScope, Subject, Tone, Transactor};

const RATES: [u32; 4] = [0, GENTLE_RATE, 20, 200];
const NOT_RUNNING: &str = "It is not running.";

pub fn client(scene: &Scene, client: &Client) -> Sheet {
    let about = match client.kind {
        ClientKind::Registry => return registry(scene, client),
        ClientKind::Producer => {
            "A producer sends records to the leaders of partitions, and sends again what is not acknowledged."
        }
        ClientKind::Consumer => "A consumer reads its share of a group's partitions, and commits how far it has got.",
        ClientKind::Processor => {
            "A processor reads as a member of a group, and writes one record for each that it reads."
        }
        ClientKind::Streams => {
            "One process of a Streams application. The instances share its tasks as a group, and each keeps the \
             stores of its own on its disk."
        }
        ClientKind::Outside => {
            "A real program, known by its client.id and by what it sends. The lab can break its network, but not its \
             process."
        }
    };
    let mut sheet = Sheet::new(format!("{} {}", kind_word(client.kind), client.name), about, client.badges.clone());
    describe(&mut sheet, scene, client);
    if let Some(transactor) = &client.transactor {
        describe_transactor(&mut sheet, scene, transactor);
    }
    sheet.relate(scene, Subject::Link, links_of(scene, &client.id));
    match client.kind {
        ClientKind::Producer => offer_writing(&mut sheet, scene, client),
        ClientKind::Consumer | ClientKind::Processor => offer_reading(&mut sheet, scene, client),
        ClientKind::Streams | ClientKind::Registry | ClientKind::Outside => {}
    }
    if client.kind != ClientKind::Outside {
        sheet.settings(SettingScope::Client(client.id.clone()));
        offer_process(&mut sheet, client);
    }
    if client.kind == ClientKind::Streams {
        streams::offer_another(&mut sheet, scene, client);
    }
    if is_writer(client) {
        sheet.section("Messages");
        let this = end(&client.id);
        let meaning = "The broker appends the records, and the producer never hears of it.";
        sheet.offer(
            Tone::Warning,
            "Lose its next acknowledgement",
            meaning,
            format!("drop next produce reply to {this}"),
        );
    }
    offer_faults(&mut sheet, scene, &client.id);
    sheet
}

fn registry(scene: &Scene, client: &Client) -> Sheet {
    let about = "It gives each schema an id, which records carry in its place, and keeps the schemas in a topic. \
                 Applications ask it over HTTP, and remember its answers.";
    let mut sheet = Sheet::new("The Schema Registry", about, client.badges.clone());
    sheet.fact("State", &client.state, "");
    sheet.fact("Address", REGISTRY_URL, "For simulated applications.");
    sheet.relate(scene, Subject::Topic, client.reads.iter().chain(&client.writes));
    sheet.relate(scene, Subject::Link, links_of(scene, &client.id));
    let offers = [
        (client.life == Life::Down, Tone::Good, "Start", "It reads its schemas back from their topic."),
        (client.life == Life::Paused, Tone::Good, "Resume", "The frozen process goes on where it stood."),
        (client.life != Life::Down, Tone::Bad, "Kill", "Applications go on with the schemas that they know."),
        (client.life == Life::Running, Tone::Warning, "Pause", "Freezes the process, so that its callers wait."),
    ];
    sheet.section("Process");
    for (_, tone, label, meaning) in offers.into_iter().filter(|(fits, ..)| *fits) {
        sheet.offer(tone, label, meaning, format!("{} registry", label.to_lowercase()));
    }
    offer_faults(&mut sheet, scene, &client.id);
    sheet
}

/// An outside client is what it has been seen to be.
fn is_writer(client: &Client) -> bool {
    matches!(client.kind, ClientKind::Producer | ClientKind::Processor) || !client.writes.is_empty()
}

fn is_reader(client: &Client) -> bool {
    !client.reads.is_empty() || !client.groups.is_empty()
}

fn describe(sheet: &mut Sheet, scene: &Scene, client: &Client) {
    sheet.fact("State", &client.state, "");
    if client.kind == ClientKind::Streams {
        streams::describe(sheet, scene, client);
        sheet.fact("Writes to", listed(&client.writes), "");
    } else if is_writer(client) {
        sheet.fact("Writes to", listed(&client.writes), "");
        let name = if client.kind == ClientKind::Outside { "Written" } else { "Acknowledged" };
        sheet.fact(name, client.records_written, "Records so far.");
    }
    if client.records_failed > 0 {
        sheet.fact("Failed", client.records_failed, "Records that it gave up on. Some may have been written.");
    }
    if is_reader(client) {
        sheet.fact("Reads", listed(&client.reads), "");
        if client.kind != ClientKind::Streams {
            sheet.fact("Received", client.records_read, "Records so far, repeats included.");
        }
        sheet.fact("Group", listed(&client.groups), "");
        sheet.fact("Holds", listed(held(scene, client)), "The partitions that its group has given it.");
    }
    sheet.fact("Records a second", client.records_per_second, "Written and read, over the last two seconds.");
    let is_shown = |key: &str| {
        !matches!(key, "topic" | "topics" | "from" | "to" | "group.id" | "transactional.id" | "sasl.jaas.config")
    };
    client.settings.iter().filter(|(key, _)| is_shown(key)).for_each(|(key, value)| sheet.fact(key, value, ""));
    sheet.relate(scene, Subject::Topic, client.writes.iter().chain(&client.reads));
    sheet.relate(scene, Subject::Group, &client.groups);
}

fn held<'a>(scene: &'a Scene, client: &'a Client) -> impl Iterator<Item = &'a String> {
    let members = client.groups.iter().filter_map(|id| scene.groups.get(id)).flat_map(|group| &group.members);
    members.filter(|member| member.client == client.id).flat_map(|member| &member.partitions)
}

fn describe_transactor(sheet: &mut Sheet, scene: &Scene, transactor: &Transactor) {
    let meaning = "Names the producer across restarts. Only the last to take it may write.";
    sheet.fact("transactional.id", &transactor.transactional_id, meaning);
    sheet.fact("Phase", &transactor.phase, "Where the producer's own state machine stands.");
    sheet.fact("Producer id", or_none(transactor.producer_id), "The number that stands for it in every batch.");
    sheet.fact("Epoch", or_none(transactor.epoch), "Brokers refuse writes with an older one.");
    sheet.fact("Transactions", format!("{} committed, {} aborted", transactor.committed, transactor.aborted), "");
    if let Some(failure) = &transactor.failure {
        sheet.fact("Failure", failure, "");
    }
    sheet.relate(scene, Subject::Transaction, [&transactor.transaction]);
}

fn offer_writing(sheet: &mut Sheet, scene: &Scene, client: &Client) {
    let name = &client.name;
    let own = client.writes.iter().map(String::as_str).find(|topic| scene.topics.contains_key(*topic));
    let topic = own.or_else(|| user_topics(scene).next());
    let offer_sending = |sheet: &mut Sheet, label: &str, records: &str, meaning: &str, fits: bool| {
        let action = format!("send {records} to {} from {name}", topic.unwrap_or("orders"));
        let offer = sheet.offer(Tone::Plain, label, meaning, action).needs(takes_orders(client), NOT_RUNNING);
        offer.needs(topic.is_some(), "There is no topic.").needs(fits, "No transaction is open.");
    };
    if let Some(Transactor { phase, .. }) = &client.transactor {
        let offer = |sheet: &mut Sheet, label: &str, meaning: &str, phases: &[&str]| {
            let action = format!("{} transaction {name}", label.to_lowercase());
            let offer = sheet.offer(Tone::Plain, label, meaning, action).needs(takes_orders(client), NOT_RUNNING);
            offer.needs(phases.contains(&phase.as_str()), &format!("Its phase is {phase}."));
        };
        sheet.section("Transaction");
        offer(sheet, "Begin", "What it sends from now on is one transaction.", &["ready"]);
        let meaning = "Writes it to the log, where read_committed readers must wait for the outcome.";
        offer_sending(sheet, "Send a record", "1 record", meaning, phase == "open");
        offer(sheet, "Commit", "Markers make its records visible to read_committed readers.", &["open"]);
        offer(sheet, "Abort", "Markers tell read_committed readers to skip its records.", &["open", "must-abort"]);
    }
    sheet.section("Records");
    if client.transactor.is_none() {
        offer_sending(sheet, "Send a record", "1 record", "Sends one, and waits for its answer.", true);
        offer_sending(sheet, "Send 10", "10 records", "Sends ten, and waits for their answers.", true);
    }
    let has_topic = client.settings.iter().any(|(key, _)| key == "topic" || key == "topics");
    let aim = topic.filter(|_| !has_topic).map(|topic| format!(" topic={topic}")).unwrap_or_default();
    for rate in RATES {
        let (label, meaning) = match rate {
            0 => ("Only when told".to_owned(), "Ends its steady stream of records."),
            _ => (format!("{rate} a second"), "Sends a steady stream of records."),
        };
        let offer = sheet.offer(Tone::Plain, &label, meaning, format!("set producer {name} rate={rate}{aim}"));
        offer.needs(rate != client.steady_rate, "That is its rate.").needs(takes_orders(client), NOT_RUNNING);
        offer.needs(has_topic || topic.is_some(), "There is no topic.");
    }
}

fn offer_reading(sheet: &mut Sheet, scene: &Scene, client: &Client) {
    let this = format!("{} {}", kind_word(client.kind), client.name);
    let held: Vec<&String> = held(scene, client).collect();
    let groups = || client.groups.iter().filter_map(|id| scene.groups.get(id));
    let is_stable = groups().any(|group| group.state.tone == Tone::Good) && !held.is_empty();
    let seeks = held.iter().map(|partition| format!("seek {this} {partition} to start")).collect();
    let offers = [
        ("Commit", "Commits its positions now.", vec![format!("commit {this}")]),
        ("Read again", "Seeks to the start of each partition that it holds.", seeks),
        ("Expire", "The coordinator drops it, and it finds out at its next heartbeat.", vec![format!("expire {this}")]),
    ];
    sheet.section("Reading");
    for (label, meaning, actions) in offers {
        let offer = sheet.offer_all(Tone::Plain, label, meaning, actions).needs(takes_orders(client), NOT_RUNNING);
        offer.needs(is_stable, "It holds no partition of a stable group.");
    }
}

fn offer_process(sheet: &mut Sheet, client: &Client) {
    let (state, runs) = (client.state.as_str(), takes_orders(client));
    let stopping = match client.kind {
        ClientKind::Producer => "Ends its steady records and its transaction, and waits for every answer.",
        _ => "It finishes its records, commits and leaves its group.",
    };
    let offers = [
        (client.life == Life::Down || state == "stopped", Tone::Good, "Start", "It takes up its work again."),
        (client.life == Life::Paused, Tone::Good, "Resume", "The frozen process goes on where it stood."),
        (client.life != Life::Down, Tone::Bad, "Kill", "As kill -9: it tells nobody, and unsent records are gone."),
        (client.kind == ClientKind::Streams, Tone::Bad, "Wipe", "Kills it and empties its disk, so it must restore."),
        (matches!(state, "running" | "rebalancing"), Tone::Plain, "Stop", stopping),
        (runs, Tone::Plain, "Restart", "Closes it and starts it afresh."),
        (runs, Tone::Warning, "Pause", "Freezes the process, heartbeats and all."),
        (state != "stopping", Tone::Plain, "Remove", "Closes it and frees its name."),
    ];
    sheet.section("Process");
    for (_, tone, label, meaning) in offers.into_iter().filter(|(fits, ..)| *fits) {
        sheet.offer(
            tone,
            label,
            meaning,
            format!("{} {} {}", label.to_lowercase(), kind_word(client.kind), client.name),
        );
    }
}
