//! Prometheus's text format.

use std::collections::BTreeMap;
use std::fmt::{self, Display, Write};

pub const CONTENT_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";

pub type Labels<'a> = [(&'static str, &'a dyn Display)];

/// The format wants a metric's samples together, in whatever order they are found.
#[derive(Default)]
pub struct Exposition(BTreeMap<&'static str, String>);

impl Exposition {
    /// A name that ends in `_total` is a counter's, and any other a gauge's.
    pub fn add(&mut self, (name, help): (&'static str, &str), labels: &Labels<'_>, value: impl Display) {
        let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
        sample(self.family(name, kind, help), name, labels, value);
    }

    /// `counts` has one more class than there are `bounds`.
    pub fn add_histogram(
        &mut self,
        (name, help): (&'static str, &str),
        labels: &Labels<'_>,
        (bounds, counts): (&[f64], &[u64]),
        sum: f64,
    ) {
        let (out, mut so_far) = (self.family(name, "histogram", help), 0);
        for (bound, count) in bounds.iter().map(f64::to_string).chain(["+Inf".to_owned()]).zip(counts) {
            so_far += count;
            sample(out, &format!("{name}_bucket"), &[labels, &[("le", &bound)]].concat(), so_far);
        }
        sample(out, &format!("{name}_sum"), labels, sum);
        sample(out, &format!("{name}_count"), labels, so_far);
    }

    fn family(&mut self, name: &'static str, kind: &str, help: &str) -> &mut String {
        self.0.entry(name).or_insert_with(|| format!("# HELP {name} {help}\n# TYPE {name} {kind}\n"))
    }
}

fn sample(out: &mut String, name: &str, labels: &Labels<'_>, value: impl Display) {
    let quoted = |text: String| text.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
    let labels = Vec::from_iter(labels.iter().map(|(key, text)| format!("{key}=\"{}\"", quoted(text.to_string()))));
    let _ = match labels.is_empty() {
        true => writeln!(out, "{name} {value}"),
        false => writeln!(out, "{name}{{{}}} {value}", labels.join(",")),
    };
}

impl Display for Exposition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.values().try_for_each(|family| f.write_str(family))
    }
}
