//! Labs of several regions, as the page sees them.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::*;
use crate::protocol::{Changes, Copying, Entry, Life, LogWindow, MessageFilter, Notice, OffsetRange, RecordPlace};
use crate::protocol::{RecordStory, StoryFilter, Subject};

const FLOW: &str = "west->east";

impl Page {
    fn after(topology: &str, actions: &[&str]) -> Self {
        let setup = Setup::new(Stage::Topology { name: topology.to_owned(), brokers: None }, 1);
        let settings = vec![("offsets.topic.num.partitions".to_owned(), "1".to_owned())];
        let mut page = Self::of(Setup { fast_failover: true, settings, ..setup });
        page.ask(Command::Speed { speed: 10.0 });
        page.act_all(actions);
        page
    }

    /// Ends with an exact audit.
    fn act_all(&mut self, actions: &[&str]) {
        self.ask(Command::Play);
        actions.iter().for_each(|action| self.act(action));
        self.ask(Command::Pause);
        self.tick();
    }

    #[track_caller]
    fn notice(&self, words: &str) -> &Notice {
        let found = self.scene.notices.values().find(|notice| notice.title.contains(words));
        found.unwrap_or_else(|| panic!("no {words:?} in {:#?}", self.titles()))
    }

    fn titles(&self) -> Vec<&str> {
        self.scene.notices.values().map(|notice| notice.title.as_str()).collect()
    }

    fn entries(&mut self, subject: Option<Subject>, search: &str) -> Vec<Entry> {
        let filter = StoryFilter { subject, search: search.to_owned(), with_detail: false, count: 1000 };
        let Answer::Story(entries) = self.ask(Command::Story { filter }) else { panic!("that is no story") };
        entries
    }

    fn record(&mut self, place: RecordPlace) -> RecordStory {
        let Answer::Record(story) = self.ask(Command::Record { place }) else { panic!("that is no record") };
        story
    }

    fn marks(&mut self, partition: &str) -> Vec<Option<Copying>> {
        let windows = vec![LogWindow { partition: partition.to_owned(), from: Some(0), count: 100 }];
        let Answer::Strips(strips) = self.ask(Command::Strips { windows }) else { panic!("those are no strips") };
        strips[0].rows[0].cells.iter().map(|cell| cell.copying).collect()
    }

    fn chart(&mut self, name: &str) -> Vec<(String, Option<f64>)> {
        let command = Command::Charts { from_ms: 0.0, to_ms: self.clock().present_ms, points: 1 };
        let Answer::Charts(charts) = self.ask(command) else { panic!("those are no charts") };
        let series = charts.into_iter().filter(|chart| chart.name == name).flat_map(|chart| chart.series);
        series.map(|series| (series.name, series.at_cursor)).collect()
    }

    fn regions(&self) -> Vec<String> {
        self.scene.regions.values().map(|it| format!("{} {} {}", it.id, it.role.label, it.health.label)).collect()
    }
}

fn actions(notice: &Notice) -> Vec<&str> {
    notice.causes.iter().filter_map(|cause| cause.action.as_deref()).collect()
}

#[test]
fn a_lab_of_one_region_has_none_of_this() {
    let mut page = Page::after("standard", &["create topic heartbeats"]);
    assert!(page.scene.regions.is_empty() && page.scene.wans.is_empty() && page.scene.mirrors.is_empty());
    assert!(!page.scene.totals.contains_key("mirrored") && !page.scene.topics["heartbeats"].is_internal);
    assert_eq!(page.chart("Mirror lag"), []);
}

#[test]
fn a_record_leads_to_its_copy_and_back_and_the_mirror_comes_to_rest() {
    let copying = ["create topic orders", "send 3 records to orders", "wait until mirrored is 3", "wait 5s"];
    let mut page = Page::after("active-passive", &copying);
    assert_eq!(page.regions(), ["east standby healthy", "west active healthy"]);
    assert_eq!(page.scene.topics["east/west.orders"].copy_of.as_deref(), Some("west/orders"));
    let users = page.scene.topics.values().filter(|topic| !topic.is_internal).map(|topic| topic.id.as_str());
    assert_eq!(Vec::from_iter(users), ["east/west.orders", "west/orders"]);
    let (mirror, at_rest) = (&page.scene.mirrors[FLOW], page.scene.clone());
    assert_eq!(
        (&*mirror.state.label, mirror.pairs[0].copied, &*mirror.pairs[0].copy),
        ("caught up", 3, "east/west.orders-0")
    );
    assert_eq!(page.chart("ActiveControllerCount"), [("west".to_owned(), Some(1.0)), ("east".to_owned(), Some(1.0))]);

    let place = RecordPlace { partition: "west/orders-0".to_owned(), offset: 1, leader_epoch: 0, topic_id: None };
    let original = page.record(place);
    let copy = page.record(original.relatives[0].place.clone());
    assert_eq!(copy.title, "Offset 1 of west.orders-0 in east");
    assert_eq!(copy.facts[..2], original.facts[..2]);
    assert_eq!(page.record(copy.relatives[0].place.clone()), original);
    let place_of = |words| copy.chapters.iter().position(|chapter| chapter.text.starts_with(words)).unwrap();
    assert!(
        ["fetched by the mirror", "sent by mirror", "appended to"].map(place_of).is_sorted(),
        "{:#?}",
        copy.chapters
    );

    let since_ms = page.clock().present_ms;
    page.act_all(&["wait 6s"]);
    assert_eq!(Changes::between(&at_rest, &page.scene).count(), 0);
    let filter = MessageFilter { machine: None, with_routine: false, only_errors: false, count: 500 };
    let Answer::Messages(messages) = page.ask(Command::Messages { filter }) else { panic!("those are no messages") };
    assert!(
        messages.iter().any(|it| it.from == "client mirror-west-east" && it.summary.ends_with("for west.orders-0"))
    );
    let later = Vec::from_iter(messages.iter().filter(|message| message.sent_ms > since_ms));
    assert!(later.is_empty(), "{later:#?}");
}

#[test]
fn what_a_cut_mirror_lacks_waits_and_is_left_behind_by_a_failover() {
    let mut page = Page::after("active-passive", &["create topic orders", "send 2 records to orders"]);
    page.act_all(&["add consumer billing topic=orders auto.offset.reset=earliest", "wait until mirrored is 2"]);
    page.act_all(&["wait 1s", "cut region west region east", "send 3 records to orders", "wait 6s"]);
    assert!(page.scene.links.is_empty() && page.scene.wans.values().all(|wan| wan.is_cut_forth && wan.is_cut_back));
    assert_eq!(page.marks("west/orders-0")[1..3], [None, Some(Copying::Waiting)]);
    page.act_all(&["create topic own in east", "send 4 records to own in east", "wait 200ms"]);
    assert_eq!(page.chart("MessagesInPerSec")[0], ("west".to_owned(), Some(0.0)));
    assert!(page.chart("MessagesInPerSec")[1].1 >= Some(4.0));
    assert_eq!(page.chart("Mirror lag"), [(FLOW.to_owned(), Some(3.0))]);
    for words in ["regions west and east are cut apart", "is cut off, and 3 offsets behind"] {
        assert_eq!(actions(page.notice(words)), ["cut region west region east"]);
    }

    page.act_all(&["kill region west"]);
    assert_eq!(actions(page.notice("region west is down")), ["kill region west"]);
    assert_eq!(page.scene.partitions["west/orders-0"].health.label, "down");
    page.act_all(&["fail over", "wait until read-twice is 2"]);
    assert_eq!(page.regions(), ["east active cut off", "west standby down"]);
    assert_eq!(page.scene.partitions["west/orders-0"].left_behind, [OffsetRange { from: 2, to: 5 }]);
    assert_eq!(page.marks("west/orders-0")[1..3], [None, Some(Copying::LeftBehind)]);
    assert_eq!(actions(page.notice("the failover to east ended with 3 left behind")), ["fail over"]);
    assert!(!page.titles().iter().any(|title| title.contains("billing")), "{:#?}", page.titles());
    let billing = &page.scene.clients["client billing"];
    assert_eq!(
        (billing.life, &*billing.region, &billing.groups[..]),
        (Life::Running, "east", &["east/billing".to_owned()][..])
    );
    let records = page.scene.failovers["1"].records.clone();
    let fates = Vec::from_iter(records.into_iter().map(|link| page.record(link.place).fate.label));
    assert_eq!(fates, ["left behind", "left behind", "left behind", "read twice", "read twice"]);
}

#[test]
fn a_dead_mirror_falls_behind_and_a_stuck_one_says_why() {
    let mut page = Page::after("active-passive", &["create topic orders", "send 1 record to orders"]);
    page.act_all(&["wait until mirrored is 1", "wait 1s", "kill mirror west->east", "send 2 records to orders"]);
    assert_eq!(actions(page.notice("mirror west->east is dead, and 2 offsets behind")), ["kill mirror west->east"]);
    page.act_all(&["start mirror west->east", "wait until mirrored is 3", "wait 1s"]);
    assert_eq!(page.titles(), [""; 0]);
    page.act_all(&["set topic west.orders max.message.bytes=10 in east", "send 1 record to orders", "wait 3s"]);
    page.notice("mirror west->east is stuck, and 1 offset behind");
    let entries = page.entries(Some(Subject::Mirror(FLOW.to_owned())), "stuck at offset 3");
    let cause = entries[0].causes.last().and_then(|cause| cause.action.as_deref());
    assert_eq!(cause, Some("set topic west.orders max.message.bytes=10 in east"));
}

#[test]
fn namesakes_are_kept_apart_and_a_copy_refuses_writes() {
    let mut page = Page::after("active-active", &["create topic west.orders", "send 1 record to west.orders"]);
    page.act_all(&["wait until mirrored is 1", "send 1 record to west.orders in east"]);
    assert_eq!(["west", "east"].map(|it| page.scene.topics[&format!("{it}/west.orders")].is_read_only), [false, true]);
    let refusal = page.entries(None, "failed to write").remove(0);
    assert!(refusal.text.starts_with("in east, ") && refusal.causes[0].text.starts_with("west.orders belongs to west"));

    page.act_all(&["kill leader west.orders-0 in east", "wait 6s"]);
    let mut elections =
        |cluster| page.entries(Some(Subject::Partition(format!("{cluster}/west.orders-0"))), "was elected");
    assert_eq!(elections("west"), []);
    assert_eq!(
        elections("east").last().unwrap().causes.last().unwrap().action.as_deref(),
        Some("kill leader west.orders-0 in east")
    );
    page.act_all(&["reset", "kill all controllers in east", "wait 2s"]);
    assert_eq!(page.regions(), ["east active no controller", "west active healthy"]);
    assert_eq!(actions(page.notice("in east, no controller is active"))[0], "kill all controllers in east");
    assert!(!page.titles().iter().any(|title| title.starts_with("in west")));

    page.act_all(&["restart mirror west->east", "wait 1s"]);
    let filter = MessageFilter { machine: None, with_routine: false, only_errors: false, count: 500 };
    let Answer::Messages(messages) = page.ask(Command::Messages { filter }) else { panic!("those are no messages") };
    let logins = Vec::from_iter(messages.iter().filter(|message| message.api == "SaslAuthenticate"));
    assert!(!logins.is_empty());
    for login in logins {
        let shown = format!("{:?}", page.ask(Command::Message { number: login.number }));
        assert!(!shown.contains("mirror-secret") && !shown.contains("6d 69 72"), "{shown}");
    }
}

#[test]
fn a_stretched_cluster_keeps_its_plain_names() {
    let mut page = Page::after("two-sites", &["create topic orders", "slow region west region east 200ms"]);
    assert_eq!(page.regions(), ["east site healthy", "north tie-breaker healthy", "west site healthy"]);
    assert_eq!(Vec::from_iter(page.scene.wans.values().map(|wan| wan.latency_ms)), [30.0, 230.0, 30.0]);
    page.act_all(&["heal", "isolate region east", "wait until broker 2 is fenced"]);
    assert_eq!(page.scene.regions["east"].health.label, "cut off");
    assert!(page.scene.links.is_empty() && page.scene.partitions["orders-0"].cluster.is_none());
    let fencing = page.entries(None, "broker 2 was fenced").pop().unwrap();
    assert_eq!(fencing.causes[0].text, "region east was cut off from the others");
}

#[test]
fn a_failover_is_shared_exported_and_rewound() {
    let mut page = Page::after("active-passive", &["create topic orders", "send 2 records to orders"]);
    let before = page.clock().frame;
    page.act_all(&["kill mirror west->east", "create topic own in east", "send 1 record to orders", "fail over"]);
    let Answer::Share(shared) = page.ask(Command::Share { is_whole: true }) else { panic!("that is no link") };
    let again = Page::on(Desk::open(&Opening::Link { link: shared.link }, BYTES).unwrap());
    assert_eq!((again.remarks(), again.regions()), (vec!["same trace"], page.regions()));

    let Answer::Export(exported) = page.ask(Command::Export) else { panic!("that is no file") };
    assert_eq!(exported.remarks, [""; 0]);
    let file = Opening::File { name: exported.file_name, base64: BASE64_STANDARD.encode(exported.text) };
    let mut played = Page::on(Desk::open(&file, BYTES).unwrap());
    played.ask(Command::Seek { to: Place::Present });
    assert!(played.scene.failovers.len() == 1 && played.scene.topics.contains_key("east/own"));

    page.seek(before);
    page.ask(Command::Rewind);
    assert!(page.scene.failovers.is_empty() && page.scene.mirrors[FLOW].life == Life::Running);
}
