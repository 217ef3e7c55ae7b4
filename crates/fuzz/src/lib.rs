//! The fuzz targets, which `cargo xtask fuzz` runs. This crate is internal to Klamm.
//!
//! A target takes any bytes, and panics if a parser does, or breaks a promise. Its test gives it its seeds, and the
//! inputs under `found/` that once made it fail.
//!
//! A seed gets past the parser, and a damaged one is refused without a panic:
//!
//! ```
//! let target = klamm_fuzz::target("batches").expect("one of TARGETS");
//! let seed = &(target.seeds)()[0];
//!
//! assert!((target.run)(seed));
//! assert!(!(target.run)(&seed[..10]));
//! ```

mod batches;
mod frames;
mod links;
mod properties;
mod recovery;
mod scenarios;

pub struct Target {
    pub name: &'static str,
    /// Says whether the input got past the parser, which shows that the seeds are worth starting from.
    pub run: fn(&[u8]) -> bool,
    pub seeds: fn() -> Vec<Vec<u8>>,
}

macro_rules! targets {
    ($($name:ident),*) => {
        pub const TARGETS: &[Target] = &[$(Target { name: stringify!($name), run: $name::run, seeds: $name::seeds }),*];

        #[cfg(test)]
        mod tests {$(
            #[test]
            fn $name() {
                super::check(stringify!($name));
            }
        )*}
    };
}

targets!(batches, frames, links, properties, recovery, scenarios);

pub fn target(name: &str) -> Option<&'static Target> {
    TARGETS.iter().find(|target| target.name == name)
}

#[cfg(test)]
#[allow(clippy::disallowed_methods)]
fn check(name: &str) {
    let Target { run, seeds, .. } = target(name).unwrap();
    for seed in seeds() {
        assert!(run(&seed), "a seed is refused: {}", seed.escape_ascii());
    }
    let found = std::fs::read_dir(format!("{}/found/{name}", env!("CARGO_MANIFEST_DIR")));
    for file in found.into_iter().flatten() {
        run(&std::fs::read(file.unwrap().path()).unwrap());
    }
}
