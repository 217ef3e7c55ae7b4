//! Keeps the tables of `docs/settings.md` equal to the table in the code.

#![allow(clippy::disallowed_methods)]

use std::fmt::Write;

use klamm_settings::{Effect, Scope, Setting};

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/settings.md");
const MARKER: &str = "<!-- To write the rest of this page again: UPDATE_DOCS=1 cargo test -p klamm-settings -->\n";

#[test]
fn the_manual_lists_what_is_acted_on_and_what_is_refused() {
    let page = std::fs::read_to_string(PAGE).unwrap();
    let (prose, written) = page.split_once(MARKER).expect("the page has its marker");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(PAGE, format!("{prose}{MARKER}{}", tables())).unwrap();
    } else {
        assert!(written == tables(), "docs/settings.md is out of date {MARKER}");
    }
}

fn tables() -> String {
    let clients = [Scope::Producer, Scope::Consumer, Scope::Admin];
    let is_common = |setting: &&Setting| clients.iter().all(|scope| scope.find(setting.name) == Some(setting));
    let own = |scope: Scope| scope.settings().filter(move |setting| !is_common(setting));
    [
        table("Nodes", Scope::Node.settings()),
        table("Topics", Scope::Topic.settings()),
        table("Groups", Scope::Group.settings()),
        table("Every client", Scope::Admin.settings().filter(is_common)),
        table("Producers", own(Scope::Producer)),
        table("Consumers", own(Scope::Consumer)),
        table("Admin clients", own(Scope::Admin)),
        table("Streams", Scope::Streams.settings()),
    ]
    .concat()
}

fn table(title: &str, settings: impl Iterator<Item = &'static Setting>) -> String {
    let mut table = format!("\n## {title}\n\n| Setting | Default | Meaning |\n|---|---|---|\n");
    for setting in settings.filter(|setting| !matches!(setting.effect, Effect::Ignored(_))) {
        let default = match setting.default {
            _ if setting.required => "required".to_owned(),
            None | Some("") => String::new(),
            Some("9223372036854775807" | "2147483647") => "no limit".to_owned(),
            Some(value) => format!("`{}`", value.replace(',', "`, `")),
        };
        writeln!(table, "| `{}` | {default} | {} |", setting.name, setting.documentation()).unwrap();
    }
    table
}
