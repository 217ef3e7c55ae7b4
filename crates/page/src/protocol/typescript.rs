//! Keeps the page's types equal to the protocol's.

use std::any::TypeId;
use std::collections::{BTreeMap, BTreeSet};

use ts_rs::{Config, TS, TypeVisitor};

use super::{Notification, Request};

const FILE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../web/src/protocol.ts");
const HEADING: &str = "// Made from crates/page/src/protocol by: UPDATE_DOCS=1 cargo test -p klamm-page typescript\n";

struct Declarations {
    config: Config,
    seen: BTreeSet<TypeId>,
    by_name: BTreeMap<String, String>,
}

impl TypeVisitor for Declarations {
    fn visit<T: TS + 'static + ?Sized>(&mut self) {
        if T::output_path().is_some() && self.seen.insert(TypeId::of::<T>()) {
            let text = format!("\n{}export {}\n", T::docs().unwrap_or_default(), T::decl(&self.config));
            self.by_name.insert(T::ident(&self.config), text.replace(" \n", "\n"));
            T::visit_dependencies(self);
            T::visit_generics(self);
        }
    }
}

#[test]
#[allow(clippy::disallowed_methods, reason = "it reads a file of the repository")]
fn the_page_has_the_protocols_types() {
    // Offsets and counts stay far below 2^53, and seeds and hashes travel as text.
    let config = Config::new().with_large_int("number");
    let mut found = Declarations { config, seen: BTreeSet::new(), by_name: BTreeMap::new() };
    found.visit::<Request>();
    found.visit::<Notification>();
    let text = HEADING.to_owned() + &found.by_name.into_values().collect::<String>();
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(FILE, &text).unwrap();
    }
    assert!(std::fs::read_to_string(FILE).unwrap() == text, "web/src/protocol.ts is out of date\n{HEADING}");
}
