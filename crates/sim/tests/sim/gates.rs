//! A gate's power over frames, and connections that fall silent.

use std::io::ErrorKind;
use std::sync::Arc;

use bytes::Bytes;
use klamm_host::Instant;
use klamm_sim::{Frame, Gate, Opening, Passage};
use parking_lot::Mutex;

use crate::{MINUTE, Pair, SECOND, pattern, receive, send};

/// Each frame that was judged, with the client's openings at that time.
type Seen = Arc<Mutex<Vec<(Bytes, Vec<Opening>)>>>;

/// Gives the next frames these passages.
struct Script(Vec<Passage>, Seen);

impl Gate for Script {
    fn judge(&mut self, _: Instant, frame: Frame<'_>) -> Passage {
        self.1.lock().push((frame.bytes.clone(), frame.client_openings.iter().copied().collect()));
        self.0.remove(0)
    }

    fn is_spent(&self) -> bool {
        self.0.is_empty()
    }
}

fn gate(pair: &Pair, passages: &[Passage]) -> Seen {
    let seen = Seen::default();
    pair.sim.network().set_gate(Script(passages.to_vec(), Arc::clone(&seen)));
    seen
}

fn framed(bodies: &[&[u8]]) -> Vec<u8> {
    bodies.iter().flat_map(|body| [&(body.len() as u32).to_be_bytes()[..], body].concat()).collect()
}

#[test]
fn gate_finds_the_next_border_wherever_it_is_set_and_however_the_bytes_are_written() {
    let stream = framed(&[b"first frame", b"", b"third frame", b"fourth"]);
    for set_at in 1..=15 {
        for piece in [1, 3, 100] {
            let pair @ Pair { client, server, .. } = &Pair::new();
            pair.finish(send(&client.stream, &stream[..set_at])).unwrap();
            let seen = gate(pair, &[Passage::Pass, Passage::Replace("3".into())]);
            stream[set_at..].chunks(piece).for_each(|bytes| pair.finish(send(&client.stream, bytes)).unwrap());
            let wanted = framed(&[b"first frame", b"", b"3", b"fourth"]);
            assert_eq!(pair.finish(receive(&server.stream, wanted.len())).unwrap(), wanted);
            assert_eq!(seen.lock()[1], ("third frame".into(), vec![*b"first fr", *b"third fr"]));
        }
    }
}

#[test]
fn frame_larger_than_the_window_passes_a_gate() {
    let pair @ Pair { client, server, .. } = &Pair::new();
    gate(pair, &[Passage::Delay(SECOND)]);
    let (stream, start) = (framed(&[&pattern(2 << 20), b"after"]), pair.sim.now());
    let (sent, received) =
        pair.finish(async { tokio::join!(send(&client.stream, &stream), receive(&server.stream, stream.len())) });
    assert!(sent.is_ok() && received.unwrap() == stream);
    assert!((SECOND..2 * SECOND).contains(&(pair.sim.now() - start)));
}

#[test]
fn held_frame_arrives_well_before_the_news_that_its_sender_has_gone() {
    let endings: [fn(&Pair); 3] = [
        |pair| pair.client.machine.kill(),
        |pair| _ = pair.client.machine.power_off(),
        |pair| pair.sim.network().reset_between(&pair.client.machine, &pair.server.machine),
    ];
    for end in endings {
        let pair @ Pair { sim, client, server, .. } = &Pair::new();
        gate(pair, &[Passage::Hold]);
        pair.finish(send(&client.stream, &framed(&[b"late"]))).unwrap();
        end(pair);
        assert!(pair.hangs(receive(&server.stream, 8)));
        assert_eq!((sim.network().held_frames(), sim.network().release(), sim.network().held_frames()), (1, 1, 0));
        assert_eq!(pair.finish(receive(&server.stream, 8)).unwrap(), framed(&[b"late"]));
        assert!(sim.block_on(SECOND, receive(&server.stream, 1)).is_err());
    }
}

#[test]
fn break_lets_earlier_frames_arrive_and_fails_both_ends() {
    let pair @ Pair { client, server, .. } = &Pair::new();
    gate(pair, &[Passage::Pass, Passage::Break]);
    pair.finish(send(&client.stream, &framed(&[b"kept", b"lost", b"lost too"]))).unwrap();
    assert_eq!(pair.finish(receive(&server.stream, 8)).unwrap(), framed(&[b"kept"]));
    for end in [server, client] {
        assert_eq!(pair.finish(receive(&end.stream, 1)).unwrap_err().kind(), ErrorKind::ConnectionReset);
    }
}

#[test]
fn hurry_ends_a_delay() {
    let pair @ Pair { sim, client, server, .. } = &Pair::new();
    gate(pair, &[Passage::Delay(10 * MINUTE)]);
    pair.finish(send(&client.stream, &framed(&[b"late"]))).unwrap();
    assert!(pair.hangs(receive(&server.stream, 8)));
    sim.network().hurry();
    assert!(sim.block_on(SECOND, receive(&server.stream, 8)).is_ok());
}

#[test]
fn severed_connection_is_silent_until_healing_resets_it() {
    let pair @ Pair { sim, client, server, listener } = &Pair::new();
    sim.network().sever(&client.machine);
    pair.finish(send(&client.stream, b"ping")).unwrap();
    assert!(pair.hangs(receive(&server.stream, 4)) && pair.hangs(receive(&client.stream, 1)));
    assert!(pair.finish(client.host.connect(&listener.address())).is_ok());
    sim.network().heal_all();
    assert_eq!(pair.finish(receive(&server.stream, 4)).unwrap_err().kind(), ErrorKind::ConnectionReset);
}
