//! Whether one schema can read all that another can write.

use std::collections::{BTreeSet, VecDeque};

use super::{Allowance, Node, Record, Schema, Type};

const OBSTACLES_TOLD: usize = 10;
const STEPS: usize = 2_000_000;

/// What stands in the way, each under the name that Confluent gives its kind. Empty if nothing does.
pub(crate) fn obstacles(writer: &Schema, reader: &Schema) -> Vec<String> {
    let (seen, queue, found) = Default::default();
    let mut walk = Walk { seen, queue, found, allowance: Allowance { steps: STEPS } };
    walk.visit(Pair { written: writer.root(), wanted: reader.root(), field: None });
    // A queue and not recursion: types that name each other nest deeper than their JSON.
    while let Some(pair) = walk.queue.pop_front().filter(|_| walk.found.len() < OBSTACLES_TOLD) {
        if walk.compare(pair).is_err() {
            walk.found.push(format!("the schemas take more than {STEPS} steps to compare"));
            break;
        }
    }
    walk.found.truncate(OBSTACLES_TOLD);
    walk.found
}

#[derive(Clone, Copy)]
struct Pair<'a> {
    written: Type<'a>,
    wanted: Type<'a>,
    /// The nearest record and field of the reader that it lies in.
    field: Option<(&'a str, &'a str)>,
}

struct Walk<'a> {
    seen: BTreeSet<(usize, usize)>,
    queue: VecDeque<Pair<'a>>,
    found: Vec<String>,
    allowance: Allowance,
}

impl<'a> Walk<'a> {
    fn visit(&mut self, pair: Pair<'a>) {
        if self.seen.insert((pair.written.place, pair.wanted.place)) {
            self.queue.push_back(pair);
        }
    }

    fn report(&mut self, kind: &str, pair: Pair<'_>, cause: String) {
        let place = pair.field.map(|(record, field)| format!(" at {record}.{field}")).unwrap_or_default();
        self.found.push(format!("{kind}{place}: {cause}"));
    }

    fn compare(&mut self, pair: Pair<'a>) -> Result<(), String> {
        let Pair { written, wanted, .. } = pair;
        match (written.node(), wanted.node()) {
            (Node::Union(branches), _) => {
                self.allowance.spend(branches.len(), 0)?;
                branches.iter().for_each(|branch| self.visit(Pair { written: written.at(*branch), ..pair }));
            }
            (_, Node::Union(branches)) => {
                self.allowance.spend(branches.len(), 0)?;
                match wanted.branch_for(branches, written) {
                    Some(index) => self.visit(Pair { wanted: wanted.at(branches[index]), ..pair }),
                    None => self.report("MISSING_UNION_BRANCH", pair, format!("the reader's union lacks {written}")),
                }
            }
            nodes if !written.can_be_read_as(wanted) => {
                let kind = match nodes {
                    (Node::Fixed(_, size), Node::Fixed(_, room)) if size != room => "FIXED_SIZE_MISMATCH",
                    (Node::Fixed(..), Node::Fixed(..))
                    | (Node::Record(..), Node::Record(..))
                    | (Node::Enum(..), Node::Enum(..)) => "NAME_MISMATCH",
                    _ => "TYPE_MISMATCH",
                };
                self.report(kind, pair, format!("{written} cannot be read as {wanted}"));
            }
            (Node::Array(from), Node::Array(to)) | (Node::Map(from), Node::Map(to)) => {
                self.visit(Pair { written: written.at(*from), wanted: wanted.at(*to), ..pair });
            }
            (Node::Enum(_, from), Node::Enum(_, to)) => {
                self.allowance.spend(from.listed.len(), 0)?;
                if let Some(symbol) = from.listed.iter().find(|symbol| to.resolve(symbol).is_none()) {
                    let cause = format!("the reader's {wanted} has no {symbol}, and no default");
                    self.report("MISSING_ENUM_SYMBOLS", pair, cause);
                }
            }
            (Node::Record(_, from), Node::Record(_, to)) => self.compare_fields(pair, from, to)?,
            _ => {}
        }
        Ok(())
    }

    fn compare_fields(&mut self, pair: Pair<'a>, from: &'a Record, to: &'a Record) -> Result<(), String> {
        let Pair { written, wanted, .. } = pair;
        for field in &to.fields {
            self.allowance.spend(1 + field.aliases.len(), 0)?;
            let pair = Pair { field: Some((wanted.node().label(), &field.name)), ..pair };
            if let Some(source) = from.source_of(field) {
                self.visit(Pair {
                    written: written.at(from.fields[source].node),
                    wanted: wanted.at(field.node),
                    ..pair
                });
            } else if let Err(cause) = wanted.default_of(field, &mut self.allowance, 0) {
                self.report("READER_FIELD_MISSING_DEFAULT_VALUE", pair, format!("the writer lacks it, and {cause}"));
            }
        }
        Ok(())
    }
}
