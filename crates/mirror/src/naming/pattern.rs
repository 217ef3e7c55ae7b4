//! A list of regular expressions, of which one must match a whole name.

use std::fmt;

use regex::Regex;

const NOTHING: &str = "[a&&b]";

#[derive(Clone, Debug)]
pub(crate) struct Pattern(Regex);

impl Pattern {
    /// As in MirrorMaker 2, every comma ends an expression, and an empty list matches nothing.
    pub fn of_list(list: &str) -> Result<Self, String> {
        let items: Vec<_> = list.split(',').map(str::trim).filter(|item| !item.is_empty()).collect();
        let any = if items.is_empty() { NOTHING.to_owned() } else { items.join("|") };
        // Alone first, or a stray bracket could pair up with those around it.
        regex_automata::util::syntax::parse(&any).map_err(|error| explain(&error.to_string(), list))?;
        Regex::new(&format!("^(?:{any})$")).map(Self).map_err(|error| explain(&error.to_string(), list))
    }

    pub fn matches(&self, name: &str) -> bool {
        self.0.is_match(name)
    }

    pub fn expression(&self) -> &str {
        self.0.as_str()
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let list = &self.expression()["^(?:".len()..self.expression().len() - ")$".len()];
        f.write_str(if list == NOTHING { "(none)" } else { list })
    }
}

/// The library's message draws the expression over several lines, and gives the reason on the last.
fn explain(error: &str, list: &str) -> String {
    let reason = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
    let hint = match () {
        () if reason.contains("look-around") => "; leave names out with the setting that ends in .exclude",
        () if list.contains('{') => "; a comma always ends an expression",
        () if list.split(',').any(|item| item.trim().starts_with('*')) => "; write .* for any name",
        () => "",
    };
    format!("not a list of regular expressions ({reason}){hint}")
}
