use klamm_host::Instant;
use klamm_lab::internal::{Session, Stamp};

use super::*;
use crate::protocol::{Life, Stride};

/// The trace hash that a script gives with nobody looking.
fn unfilmed(script: &Script) -> u64 {
    let mut session = Session::start(&script.setup).unwrap();
    let reach = |session: &mut Session, stamp: Stamp| {
        let (sim, time) = (session.cluster().sim(), Instant::ORIGIN + stamp.time());
        while sim.steps() < stamp.step && sim.step_by(time) {}
        if sim.now() < time {
            sim.run_until(time);
        }
        assert_eq!(session.stamp(), stamp);
    };
    for (stamp, input) in &script.inputs {
        reach(&mut session, *stamp);
        session.apply(input.clone());
    }
    reach(&mut session, script.end.unwrap().0);
    session.cluster().sim().trace_hash()
}

#[test]
fn no_looking_pausing_or_rewinding_changes_what_the_script_gives() {
    const ACTIONS: [&str; 12] = [
        "send 3 records to orders",
        "kill leader orders-0",
        "power-off broker 2",
        "isolate broker 3",
        "stop all controllers",
        "kill all controllers",
        "reset",
        "heal",
        "add consumer reader topic=orders group=billing",
        "add producer shop topic=orders rate=20",
        "wait until settled",
        "add broker",
    ];
    for seed in 0..3_u64 {
        let mut state = seed;
        let mut below = |bound: u64| {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
            (state >> 33) % bound
        };
        let mut page = Page::of(free_play(seed));
        page.act("create topic orders partitions=2");
        let (created, created_ms) = (page.clock().frame, page.clock().present_ms);
        for _ in 0..50 {
            let (frames, span_ms) = (page.desk.run.present().frame - created, page.clock().present_ms - created_ms);
            match below(12) {
                0..5 => drop(page.send(Command::Act { action: ACTIONS[below(12) as usize].to_owned() })),
                5 => drop(page.ask(Command::Pause)),
                6 | 7 => drop(page.ask(Command::Play)),
                8 => drop(page.attempt(Command::Step { stride: Stride::Message, is_backwards: true })),
                9 => drop(page.ask(Command::Speed { speed: [0.01, 1.0, 5.0][below(3) as usize] })),
                kind => {
                    let (frame, ms) = (created + frames - below(frames / 2 + 1), created_ms + span_ms * 0.77);
                    page.ask(Command::Seek {
                        to: if kind == 10 { Place::Frame { frame } } else { Place::Time { ms } },
                    });
                    let before = page.clock().clone();
                    page.ask(Command::Rewind);
                    assert_eq!(page.clock().present_ms, before.cursor_ms, "seed {seed}");
                    assert!(kind != 10 || page.clock().trace_hash == before.trace_hash, "seed {seed}");
                    page.ask(Command::Play);
                }
            }
            page.pass(below(500) as u32);
        }
        let script = page.script();
        assert_eq!(unfilmed(&script), script.end.unwrap().1, "seed {seed}");
    }
}

#[test]
fn rewinding_undoes_an_action_and_fails_those_that_it_discards() {
    let mut page = Page::of(free_play(1));
    let kept = page.send(Command::Act { action: "wait 3s".to_owned() });
    page.pass(400);
    let before = page.clock().frame;
    page.act("kill broker 1");
    let discarded = page.send(Command::Act { action: "wait 1h".to_owned() });
    page.pass(400);

    page.seek(before);
    let (rewind, play) = (page.send(Command::Rewind), page.send(Command::Play));
    assert_eq!((page.await_answer(play), page.await_answer(rewind)), (Ok(Answer::Done), Ok(Answer::Done)));
    assert_eq!(page.await_answer(discarded).unwrap_err(), "the run was rewound to before this action");
    assert_eq!(page.await_answer(kept), Ok(Answer::Act("3s passed".to_owned())));
    assert_eq!(page.scene.nodes["broker 1"].life, Life::Running);
}

#[test]
fn link_ends_on_the_sharers_hash_and_says_if_it_does_not() {
    let mut page = Page::of(free_play(7));
    page.act("create topic orders");
    page.act("send 2 records to orders");
    let frame = page.clock().frame - 3;
    page.act("kill broker 1");
    page.seek(frame);
    let Answer::Share(shared) = page.ask(Command::Share { is_whole: false }) else { panic!("no link") };
    assert_eq!((&shared.trace_hash, shared.actions), (&page.clock().trace_hash, 2));

    let opened = Page::on(Desk::open(&Opening::Link { link: shared.link }, BYTES).unwrap());
    assert_eq!((opened.remarks(), &opened.clock().trace_hash), (vec!["same trace"], &shared.trace_hash));
    assert!(opened.clock().is_at_present && !opened.clock().is_playing);

    let mut changed = page.script();
    changed.setup.seed += 1;
    assert_eq!(Page::on(Desk::of_script(changed, BYTES).unwrap()).remarks(), ["different trace"]);
}

#[test]
fn dropped_message_is_lost_where_it_was_sent() {
    let mut page = Page::of(free_play(8));
    page.act("create topic orders");
    page.act("send 1 record to orders");
    page.pass(400);
    let (traffic, film) = (&page.desk.run.crew.eyes.traffic, &page.desk.run.crew.film);
    let mut flying = (0..film.last().frame).flat_map(|frame| traffic.moving(None, film.moment(frame)));
    let reply = flying.find(|message| message.api == "Produce" && message.is_reply).unwrap();

    let Answer::DropMessage(told) = page.ask(Command::DropMessage { number: reply.number }) else { panic!() };
    assert!(told.contains("produce reply"), "{told}");
    assert!((page.clock().present_ms - reply.sent_ms).abs() < 5.0, "{:?} and {reply:?}", page.clock());
    assert!(page.clock().is_at_present && !page.clock().is_playing);
}
