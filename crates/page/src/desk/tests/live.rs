use klamm_lab::internal::{Input, Output};

use super::*;
use crate::protocol::MessageFilter;

fn lab(bytes: usize, is_recorded: bool) -> Page {
    let outside = (0..3).map(|index| ("127.0.0.1".to_owned(), 9092 + index)).collect();
    let options = LiveOptions { bootstrap: "127.0.0.1:9092".to_owned(), bytes, is_recorded };
    Page::on(Desk::live(Setup { outside, ..free_play(1) }, options).unwrap())
}

fn opened() -> Input {
    Input::Opened { connection: 1, client: "shop".to_owned(), broker: 1 }
}

#[test]
fn outside_client_keeps_the_cluster_in_real_time_while_the_cursor_looks_back() {
    let mut page = lab(BYTES, false);
    page.ask(Command::Pause);
    assert!(!page.desk.is_real_time());
    page.desk.apply(opened());
    page.pass(400);
    let lock = page.clock().lock.clone().unwrap();
    assert_eq!(page.attempt(Command::Speed { speed: 10.0 }), Err(lock.clone()));

    page.ask(Command::Pause);
    let paused = page.clock().clone();
    page.pass(400);
    assert_eq!(page.clock().cursor_ms, paused.cursor_ms);
    assert_eq!((page.clock().present_ms - paused.present_ms).round(), 400.0);
    assert_eq!(page.attempt(Command::Rewind), Err(lock));

    page.desk.apply(Input::Closed { connection: 1 });
    page.ask(Command::Rewind);
    assert!(page.desk.take_rewound() && !page.desk.is_real_time());
    assert_eq!((&page.clock().lock, page.clock().present_ms), (&None, paused.cursor_ms));
}

#[test]
fn outside_action_or_the_last_viewer_leaving_resumes_real_time() {
    let mut page = lab(BYTES, false);
    page.pass(400);
    page.seek(0);
    let rewind = page.send(Command::Rewind);
    page.desk.apply(Input::Act { call: 1, action: "wait 100ms".to_owned() });
    assert!(page.await_answer(rewind).unwrap_err().contains("runs in real time again"));
    page.pass(200);
    assert!(page.desk.take_outputs().iter().any(|it| matches!(it, Output::Ended { call: 1, outcome: Ok(_) })));

    page.ask(Command::Speed { speed: 0.1 });
    assert!(!page.desk.is_real_time());
    page.desk.leave(VIEWER);
    assert!(page.desk.is_real_time());
}

#[test]
fn new_broker_waits_for_its_port_and_a_recording_gets_every_input() {
    let mut page = lab(BYTES, true);
    let addition = page.send(Command::Act { action: "add broker".to_owned() });
    let held = page.desk.take_held().unwrap();
    page.desk.apply(Input::Port { host: "127.0.0.1".to_owned(), port: 9095 });
    page.desk.begin_held(held);
    page.await_answer(addition).unwrap();
    let applied = page.desk.take_applied();
    assert!(
        matches!(applied[..], [(_, Input::Port { .. }), (_, Input::Act { .. }), (_, Input::Advance)]),
        "{applied:?}"
    );

    page.seek(0);
    assert!(page.attempt(Command::Rewind).unwrap_err().contains("--save"));
}

#[test]
fn run_with_more_input_than_is_kept_cannot_be_rewound_and_is_shared_only_up_to_that() {
    let mut page = lab(1 << 20, false);
    page.act("create topic orders");
    let before = page.desk.run.present().frame;
    page.pass(200);
    page.desk.apply(opened());
    page.desk.apply(Input::Received { connection: 1, bytes: vec![1; 200_000].into() });
    page.desk.apply(Input::Closed { connection: 1 });
    page.pass(200);
    assert!(page.clock().no_rewind.as_ref().unwrap().contains("more input"));
    assert!(page.attempt(Command::Share { is_whole: true }).unwrap_err().contains("more input"));

    page.seek(before);
    let Answer::Share(shared) = page.ask(Command::Share { is_whole: false }) else { panic!("that is no link") };
    let replay = Page::on(Desk::open(&Opening::Link { link: shared.link }, BYTES).unwrap());
    assert_eq!((shared.actions, replay.remarks()), (1, vec!["same trace"]));
}

#[test]
fn lower_limit_forgets_messages_too_even_behind_one_that_is_held() {
    let mut page = lab(BYTES, false);
    page.act("create topic orders");
    page.act("hold next produce request");
    page.act("send 1 record to orders without waiting");
    page.pass(200);
    page.act("add producer shop topic=orders rate=20");
    page.pass(2000);
    let count = |page: &mut Page| {
        let filter = MessageFilter { machine: None, with_routine: false, only_errors: false, count: 500 };
        let Answer::Messages(messages) = page.ask(Command::Messages { filter }) else {
            panic!("those are no messages")
        };
        messages.len()
    };
    let before = count(&mut page);
    page.desk.limit_bytes(50_000);
    let after = count(&mut page);
    assert!(before > 200 && after < 50, "{before} messages, and then {after}");
}
