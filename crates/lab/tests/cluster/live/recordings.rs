//! A recording replays to the same trace, or says why it cannot.

use std::time::Duration;

use bytes::Bytes;
use klamm_lab::internal::{
    Input, Output, Recorder, RecordingError, RecordingHeader, Replay, ReplayEnd, Session, Setup, Stage,
};

/// ApiVersions v0, with correlation id 7 and no client id.
const REQUEST: &[u8] = &[0, 0, 0, 10, 0, 18, 0, 0, 0, 0, 0, 7, 0xff, 0xff];

struct Run {
    session: Session,
    recorder: Recorder<Vec<u8>>,
}

impl Run {
    fn start() -> Self {
        let setup = Setup::new(Stage::Topology { name: "single".to_owned(), brokers: None }, 5);
        let setup = Setup { outside: vec![("localhost".to_owned(), 9092)], ..setup };
        let session = Session::start(&setup).unwrap();
        Self { session, recorder: Recorder::new(Vec::new(), &RecordingHeader { build: "test".into(), setup }).unwrap() }
    }

    fn apply(&mut self, input: Input) {
        self.recorder.input(&self.session, &input).unwrap();
        self.session.apply(input);
    }

    /// Ends with a checkpoint.
    fn wait(&mut self, milliseconds: u64) {
        self.session.run_until(self.session.cluster().sim().now() + Duration::from_millis(milliseconds));
        self.recorder.checkpoint(&self.session).unwrap();
    }

    fn connect(&mut self, connection: u64) {
        self.apply(Input::Opened { connection, client: "billing".to_owned(), broker: 1 });
    }

    fn replies(&mut self) -> Vec<Bytes> {
        self.session.take_outputs().into_iter().filter_map(reply).collect()
    }

    fn finish(self) -> Vec<u8> {
        self.recorder.finish(&self.session).unwrap()
    }
}

fn reply(output: Output) -> Option<Bytes> {
    if let Output::Reply { bytes, .. } = output { Some(bytes) } else { None }
}

fn replay(recording: &[u8]) -> Result<ReplayEnd, RecordingError> {
    Ok(Replay::open(recording)?.run_until(Duration::MAX, |_, _| {})?.expect("it runs to the end"))
}

#[test]
fn client_that_reads_slowly_is_held_to_a_few_chunks_and_hears_the_same_in_a_replay() {
    let mut run = Run::start();
    run.connect(1);
    run.apply(Input::Received { connection: 1, bytes: REQUEST.repeat(1000).into() });
    run.wait(100);
    // Kept, unlike those of the replay, since whether they are must make no difference.
    let mut heard = run.replies();
    assert_eq!(heard.len(), klamm_lab::internal::CHUNKS_ON_THEIR_WAY);
    for _ in 0..8 {
        run.apply(Input::Written { connection: 1 });
        // The next input comes in the middle of an instant.
        run.session.cluster().sim().step();
        run.apply(Input::Calendar(1_800_000_000_000));
        run.wait(7);
        heard.extend(run.replies());
    }
    assert_eq!(heard[0][4..8], [0, 0, 0, 7]);

    let (recording, mut heard_again) = (run.finish(), Vec::new());
    let listen = |_: &Session, output| heard_again.extend(reply(output).map(|bytes| bytes.to_vec()));
    let ending = Replay::open(&recording[..]).unwrap().run_until(Duration::MAX, listen).unwrap();
    assert!(ending == Some(ReplayEnd::Same) && heard_again == heard);
}

#[test]
fn replay_can_stop_at_any_time_and_go_on() {
    let mut run = Run::start();
    run.wait(1000);
    let killed_at = run.session.stamp().time();
    run.apply(Input::Act { call: 1, action: "kill broker 1".to_owned() });
    run.wait(1000);
    let recording = run.finish();

    let mut replay = Replay::open(&recording[..]).unwrap();
    for (time, is_running) in [(killed_at - Duration::from_nanos(1), true), (killed_at, false)] {
        assert_eq!(replay.run_until(time, |_, _| {}).unwrap(), None);
        assert_eq!(replay.session().stamp().time(), time);
        assert_eq!(replay.session().cluster().sim().machine("broker-1").is_running(), is_running);
    }
    assert_eq!(replay.run_until(Duration::MAX, |_, _| {}).unwrap(), Some(ReplayEnd::Same));
}

#[test]
fn abandoned_wait_ends_and_any_other_action_is_still_carried_out() {
    let mut run = Run::start();
    for (call, action) in [(1, "wait 1h"), (2, "create topic orders")] {
        run.apply(Input::Act { call, action: action.to_owned() });
        run.apply(Input::Abandon { call });
    }
    run.wait(1000);
    run.apply(Input::Poll);
    assert!(!run.session.is_busy());
    assert_eq!(run.session.cluster().partitions().len(), 1);
    assert_eq!(replay(&run.finish()).unwrap(), ReplayEnd::Same);
}

#[test]
fn input_that_went_unrecorded_is_placed_between_two_checkpoints() {
    let mut run = Run::start();
    run.connect(1);
    run.wait(500);
    let confirmed = run.session.stamp();
    run.session.apply(Input::Received { connection: 1, bytes: Bytes::from_static(REQUEST) });
    run.wait(500);
    let noticed = run.session.stamp();
    run.wait(500);
    assert_eq!(replay(&run.finish()).unwrap(), ReplayEnd::Diverged { confirmed, noticed });
}

#[test]
fn every_cut_is_cut_short_and_every_changed_byte_is_refused() {
    let header_bytes = Run::start().finish().len() - 40;
    let mut run = Run::start();
    run.apply(Input::Closed { connection: 9 });
    run.wait(1);
    let whole = run.finish();
    assert_eq!(replay(&whole).unwrap(), ReplayEnd::Same);
    assert!(matches!(replay(&[&whole[..], b"\n"].concat()), Err(RecordingError::Damaged(_))));

    // Each place past the header costs the start of a cluster, so only every third is tried there.
    for place in (0..whole.len()).filter(|place| *place < header_bytes || place % 3 == 0) {
        match replay(&whole[..place]) {
            Err(RecordingError::Foreign | RecordingError::Empty) | Ok(ReplayEnd::CutShort { .. }) => {}
            other => panic!("cut at {place}: {other:?}"),
        }
        let mut changed = whole.clone();
        changed[place] ^= 0x10;
        match (place, replay(&changed)) {
            (..8, Err(RecordingError::Foreign)) | (8..12, Err(RecordingError::Version(_))) => {}
            (_, Err(RecordingError::Damaged(start))) if start <= place as u64 => {}
            (_, other) => panic!("changed at {place}: {other:?}"),
        }
    }
}
