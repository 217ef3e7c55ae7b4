//! Avro schemas, which of them can read which, and the reading itself.
//!
//! The registry's verdict and the reader share one set of rules ([`Type::branch_for`], [`Type::can_be_read_as`] and
//! [`Record::source_of`]), so data is readable wherever the registry said so. `apache-avro` cannot give that verdict:
//! it compares named types by name alone once they are reused or referenced, and ignores their aliases.
//!
//! Schemas and data come from strangers. Depth and work have bounds, and nothing is reserved on a length's word.

mod compatibility;
mod datum;
mod defaults;
mod parse;
mod read;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::fmt;

pub(crate) use compatibility::obstacles;
pub use datum::Datum;
pub(crate) use parse::Form;

/// A parsed schema, with every type that it refers to.
#[derive(Debug)]
pub struct Schema {
    nodes: Vec<Node>,
    root: usize,
    canonical: String,
}

/// Its children are places in [`Schema::nodes`]. Logical types are left out, since they do not change the bytes.
#[derive(Debug)]
enum Node {
    Primitive(Primitive),
    Array(usize),
    Map(usize),
    Union(Vec<usize>),
    Record(Name, Record),
    Enum(Name, Symbols),
    Fixed(Name, usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Primitive {
    Null,
    Boolean,
    Int,
    Long,
    Float,
    Double,
    Bytes,
    String,
}

#[derive(Clone, Debug)]
struct Name {
    full: String,
    /// Full names too.
    aliases: Vec<String>,
}

#[derive(Debug, Default)]
struct Record {
    fields: Vec<Field>,
    places: BTreeMap<String, usize>,
}

#[derive(Debug)]
struct Field {
    name: String,
    aliases: Vec<String>,
    node: usize,
    default: Option<serde_json::Value>,
}

#[derive(Debug)]
struct Symbols {
    listed: Vec<String>,
    places: BTreeMap<String, usize>,
    default: Option<usize>,
}

/// One node of a schema.
#[derive(Clone, Copy)]
struct Type<'a> {
    schema: &'a Schema,
    place: usize,
}

impl Schema {
    /// The text that the registry stores: no white space, and one spelling of each name and primitive.
    pub fn canonical(&self) -> &str {
        &self.canonical
    }

    fn root(&self) -> Type<'_> {
        Type { schema: self, place: self.root }
    }
}

impl Primitive {
    const NAMES: [(Self, &str); 8] = [
        (Self::Null, "null"),
        (Self::Boolean, "boolean"),
        (Self::Int, "int"),
        (Self::Long, "long"),
        (Self::Float, "float"),
        (Self::Double, "double"),
        (Self::Bytes, "bytes"),
        (Self::String, "string"),
    ];

    fn named(name: &str) -> Option<Self> {
        Self::NAMES.iter().find(|(_, known)| *known == name).map(|(primitive, _)| *primitive)
    }

    fn promotes_to(self, wider: Self) -> bool {
        use Primitive::{Bytes, Double, Float, Int, Long, String};
        matches!(
            (self, wider),
            (Int, Long | Float | Double) | (Long, Float | Double) | (Float, Double) | (Bytes, String) | (String, Bytes)
        )
    }
}

impl Node {
    /// No two branches of a union may have the same.
    fn label(&self) -> &str {
        match self {
            Self::Primitive(primitive) => Primitive::NAMES[*primitive as usize].1,
            Self::Array(_) => "array",
            Self::Map(_) => "map",
            Self::Union(_) => "union",
            Self::Record(name, _) | Self::Enum(name, _) | Self::Fixed(name, _) => &name.full,
        }
    }
}

impl Name {
    /// The namespace, which may be empty, and the rest.
    fn split(full: &str) -> (&str, &str) {
        full.rsplit_once('.').unwrap_or(("", full))
    }

    fn answers_to(&self, written: &Self) -> bool {
        Self::split(&self.full).1 == Self::split(&written.full).1 || self.aliases.contains(&written.full)
    }
}

impl Record {
    /// The place of the field of this, the writer's record, that a reader's field takes its value from.
    fn source_of(&self, wanted: &Field) -> Option<usize> {
        std::iter::once(&wanted.name).chain(&wanted.aliases).find_map(|name| self.places.get(name).copied())
    }
}

impl Symbols {
    /// What a reader makes of a symbol that was written.
    fn resolve(&self, written: &str) -> Option<&str> {
        self.places.get(written).copied().or(self.default).map(|place| self.listed[place].as_str())
    }
}

impl<'a> Type<'a> {
    fn node(self) -> &'a Node {
        &self.schema.nodes[self.place]
    }

    fn at(self, place: usize) -> Self {
        Self { place, ..self }
    }

    /// Judges the two types themselves, and not what is inside them. Neither is a union.
    fn can_be_read_as(self, reader: Type<'_>) -> bool {
        match (self.node(), reader.node()) {
            (Node::Primitive(written), Node::Primitive(wanted)) => written == wanted || written.promotes_to(*wanted),
            (Node::Array(_), Node::Array(_)) | (Node::Map(_), Node::Map(_)) => true,
            (Node::Record(written, _), Node::Record(wanted, _)) | (Node::Enum(written, _), Node::Enum(wanted, _)) => {
                wanted.answers_to(written)
            }
            (Node::Fixed(written, size), Node::Fixed(wanted, room)) => wanted.answers_to(written) && size == room,
            _ => false,
        }
    }

    /// Which of this union's `branches` takes what was written: its very type, or else the first that can read it.
    fn branch_for(self, branches: &[usize], written: Type<'_>) -> Option<usize> {
        let fits = |branch: &usize| written.can_be_read_as(self.at(*branch));
        let is_same = |branch: &usize| self.at(*branch).node().label() == written.node().label() && fits(branch);
        branches.iter().position(is_same).or_else(|| branches.iter().position(fits))
    }
}

impl fmt::Display for Type<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.node() {
            Node::Record(name, _) => write!(f, "record {}", name.full),
            Node::Enum(name, _) => write!(f, "enum {}", name.full),
            Node::Fixed(name, size) => write!(f, "fixed {} of {size} bytes", name.full),
            other => f.write_str(other.label()),
        }
    }
}

/// Keeps a walk over a schema or a datum within bounds, whatever cycles and counts it meets.
struct Allowance {
    steps: usize,
}

impl Allowance {
    const DEPTH: usize = 128;

    fn spend(&mut self, steps: usize, depth: usize) -> Result<(), String> {
        if depth > Self::DEPTH {
            return Err(format!("it is nested more than {} deep", Self::DEPTH));
        }
        self.steps = self.steps.checked_sub(steps).ok_or("it holds absurdly many values for its size")?;
        Ok(())
    }
}
