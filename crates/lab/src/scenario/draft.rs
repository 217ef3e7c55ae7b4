//! Writes scenario files. What the lab makes up, it runs by reading the same text that it hands to the user.

use std::fmt;

use indexmap::IndexMap;

use super::{Scenario, ScenarioError};

/// Keys and values as the file has them. A list is written `1,2,3`.
pub type Table = IndexMap<String, String>;

/// A scenario as text in sections. `Display` writes the file.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Draft {
    pub title: String,
    pub about: String,
    pub cluster: Table,
    pub settings: Table,
    pub topics: IndexMap<String, Table>,
    pub producers: IndexMap<String, Table>,
    pub consumers: IndexMap<String, Table>,
    pub processors: IndexMap<String, Table>,
    pub steps: Vec<DraftStep>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum DraftStep {
    Do(String),
    Try(String),
    Say(String),
    Expect(String),
}

impl Draft {
    pub fn scenario(&self, name: &str) -> Result<Scenario, ScenarioError> {
        Scenario::parse(name, self.to_string().as_bytes())
    }
}

impl fmt::Display for Draft {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (key, text) in [("title", &self.title), ("about", &self.about)] {
            if !text.is_empty() {
                writeln!(f, "{key}: {}", Scalar(text))?;
            }
        }
        for (key, table) in [("cluster", &self.cluster), ("settings", &self.settings)] {
            if !table.is_empty() {
                writeln!(f, "\n{key}:")?;
                write_table(f, "  ", table)?;
            }
        }
        let named = [
            ("topics", &self.topics),
            ("producers", &self.producers),
            ("consumers", &self.consumers),
            ("processors", &self.processors),
        ];
        for (key, tables) in named.into_iter().filter(|(_, tables)| !tables.is_empty()) {
            writeln!(f, "\n{key}:")?;
            for (name, table) in tables {
                writeln!(f, "  {}:{}", Scalar(name), if table.is_empty() { " {}" } else { "" })?;
                write_table(f, "    ", table)?;
            }
        }
        writeln!(f, "\nsteps:")?;
        self.steps.iter().try_for_each(|step| match step {
            DraftStep::Do(action) => writeln!(f, "  - {}", Scalar(action)),
            DraftStep::Try(action) => writeln!(f, "  - try: {}", Scalar(action)),
            DraftStep::Say(text) => writeln!(f, "  - say: {}", Scalar(text)),
            DraftStep::Expect(condition) => writeln!(f, "  - expect: {}", Scalar(condition)),
        })
    }
}

fn write_table(f: &mut fmt::Formatter<'_>, indent: &str, table: &Table) -> fmt::Result {
    table.iter().try_for_each(|(key, value)| writeln!(f, "{indent}{}: {}", Scalar(key), Scalar(value)))
}

/// Text that YAML reads back as it is: plain where that is safe, and else quoted as in JSON.
struct Scalar<'a>(&'a str);

impl fmt::Display for Scalar<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_tame = |c: char| c.is_ascii_alphanumeric() || " .,_-=/()'".contains(c);
        let starts_well = self.0.trim_start_matches('-').starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_');
        if starts_well && self.0.chars().all(is_tame) && !self.0.ends_with(' ') && !self.0.eq_ignore_ascii_case("null")
        {
            return f.write_str(self.0);
        }
        f.write_str(&serde_json::to_string(self.0).map_err(|_| fmt::Error)?)
    }
}
