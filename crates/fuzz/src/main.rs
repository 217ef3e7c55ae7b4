//! libFuzzer on the target that `KLAMM_FUZZ_TARGET` names. It puts the target's seeds in `./corpus`.

#![no_main]
#![allow(clippy::disallowed_methods, clippy::disallowed_types)]

use std::sync::LazyLock;

use klamm_fuzz::Target;

static TARGET: LazyLock<&Target> = LazyLock::new(|| {
    let name = std::env::var("KLAMM_FUZZ_TARGET").unwrap_or_default();
    klamm_fuzz::target(&name).expect("KLAMM_FUZZ_TARGET names a target")
});

fn sow() {
    for (number, seed) in (TARGET.seeds)().into_iter().enumerate() {
        // There is no such folder when one input is tried again.
        let _ = std::fs::write(format!("corpus/seed-{number}"), seed);
    }
}

libfuzzer_sys::fuzz_target!(init: sow(), |input: &[u8]| {
    (TARGET.run)(input);
});
