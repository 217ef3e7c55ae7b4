use super::*;
use crate::protocol::{Life, Stride};

#[test]
fn every_frame_is_restored_as_it_was_shown() {
    let mut page = Page::of(free_play(1));
    page.act("create topic orders partitions=3");
    page.act("add producer shop topic=orders rate=50");
    let mut shown = Vec::new();
    for turn in 0..300 {
        if turn == 100 {
            page.act("kill broker 2");
        }
        page.tick();
        shown.push((page.clock().frame, page.clock().trace_hash.clone(), page.scene.clone()));
    }
    assert!(page.clock().frame > 300, "too few frames to need a second keyframe");
    for (frame, hash, scene) in shown.into_iter().rev().step_by(3) {
        page.seek(frame);
        assert_eq!((page.clock().frame, &page.clock().trace_hash), (frame, &hash));
        assert!(page.scene == scene, "frame {frame} differs");
    }
}

#[test]
fn looking_back_stops_the_cluster_and_playing_on_returns_to_it() {
    let mut page = Page::of(free_play(2));
    page.pass(1000);
    let present_ms = page.clock().present_ms;
    page.ask(Command::Seek { to: Place::Time { ms: present_ms - 500.0 } });
    page.pass(400);
    assert_eq!(
        (page.clock().present_ms, page.clock().is_at_present, page.clock().is_playing),
        (present_ms, false, false)
    );

    page.ask(Command::Speed { speed: 2.0 });
    page.ask(Command::Play);
    page.pass(200);
    assert!(!page.clock().is_at_present && page.clock().cursor_ms > present_ms - 250.0);
    page.pass(600);
    assert!(page.clock().is_at_present && page.clock().is_playing);
    assert!((800.0..1200.0).contains(&(page.clock().present_ms - present_ms)), "{:?}", page.clock());
}

#[test]
fn action_taken_while_paused_begins_and_lets_no_time_pass() {
    let mut page = Page::of(free_play(3));
    page.ask(Command::Pause);
    let present_ms = page.clock().present_ms;
    page.act("kill broker 1");
    let creation = page.send(Command::Act { action: "create topic orders replication-factor=2".to_owned() });
    page.pass(400);
    assert_eq!(page.scene.nodes["broker 1"].life, Life::Down);
    assert_eq!((page.clock().present_ms, page.clock().actions.len()), (present_ms, 1));

    page.ask(Command::Play);
    assert!(matches!(page.await_answer(creation), Ok(Answer::Act(_))));
}

#[test]
fn steps_run_the_cluster_to_the_next_message_and_go_back_over_the_same_ones() {
    let mut page = Page::of(free_play(4));
    page.act("create topic orders");
    page.act("send 1 record to orders");
    page.pass(1000);
    page.ask(Command::Pause);
    page.send(Command::Act { action: "send 1 record to orders".to_owned() });
    let mut step = |is_backwards| {
        page.ask(Command::Step { stride: Stride::Message, is_backwards });
        assert!(!page.clock().is_playing);
        page.clock().cursor_ms
    };
    let there = [step(false), step(false), step(false)];
    assert!(there[0] < there[1] && there[1] < there[2], "{there:?}");
    assert_eq!([step(true), step(true), step(false)], [there[1], there[0], there[1]]);
}

#[test]
fn step_finds_the_next_event_or_says_that_none_comes() {
    let mut page = Page::of(free_play(5));
    page.ask(Command::Pause);
    let step = Command::Step { stride: Stride::Event, is_backwards: false };
    assert_eq!(page.attempt(step.clone()).unwrap_err(), "nothing of note happened in 60 s; take an action");

    page.act("kill broker 3");
    let killed_ms = page.clock().present_ms;
    page.ask(step);
    assert!((1.0..5000.0).contains(&(page.clock().present_ms - killed_ms)), "{:?}", page.clock());
}

#[test]
fn page_gets_one_update_for_each_time_that_it_asks() {
    let mut desk = Page::of(free_play(6)).desk;
    desk.join(2);
    let updates = |desk: &mut Desk| {
        for _ in 0..10 {
            desk.tick(TICK);
        }
        desk.take_notifications().iter().filter(|(viewer, _)| *viewer == 2).count()
    };
    assert_eq!([updates(&mut desk), updates(&mut desk)], [1, 0]);
    desk.receive(2, Request { id: 0, command: Command::Next });
    assert_eq!([updates(&mut desk), updates(&mut desk)], [1, 0]);
}
