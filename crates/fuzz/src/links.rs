//! Share links, and the start of the run that one describes.

use std::time::Duration;

use klamm_lab::internal::{Input, Session, Setup, Stage, Stamp};
use klamm_page::protocol::Opening;
use klamm_page::{Desk, Script, seal};

const FILM_BYTES: usize = 1 << 20;
const TICKS: usize = 2;

/// After an even byte comes a link, and after an odd one what a link has inside its checksum.
pub fn run(input: &[u8]) -> bool {
    let link = match input.split_first() {
        Some((way, script)) if way % 2 == 1 => seal(script),
        Some((_, link)) => String::from_utf8_lossy(link).into_owned(),
        None => return false,
    };
    let Ok(mut desk) = Desk::open(&Opening::Link { link }, FILM_BYTES) else { return false };
    desk.join(0);
    (0..TICKS).for_each(|_| _ = desk.tick(Duration::ZERO));
    true
}

pub fn seeds() -> Vec<Vec<u8>> {
    let stages = [
        Stage::Topology { name: "single".to_owned(), brokers: Some(1) },
        Stage::File { name: "f".to_owned(), contents: b"cluster: {topology: single}\nsteps: [wait 1s]".to_vec() },
    ];
    let script = |stage| {
        let setup = Setup { settings: vec![("num.partitions".to_owned(), "2".to_owned())], ..Setup::new(stage, 1) };
        let start = Session::start(&setup).expect("the set-up is valid").stamp();
        let act = Input::Act { call: 1, action: "create topic orders".to_owned() };
        let inputs = [Input::Calendar(setup.calendar_ms), act, Input::Poll, Input::Abandon { call: 1 }, Input::Advance];
        let end = Stamp { step: start.step + 50, nanos: start.nanos + 1_000_000_000 };
        let script = Script { setup, inputs: inputs.map(|input| (start, input)).into(), end: Some((end, 0)) };
        postcard::to_stdvec(&script).expect("a script is plain data")
    };
    let scripts = stages.map(script);
    let link = [&[0], seal(&scripts[0]).as_bytes()].concat();
    scripts.into_iter().map(|script| [vec![1], script].concat()).chain([link]).collect()
}
