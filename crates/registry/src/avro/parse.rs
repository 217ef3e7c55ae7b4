//! From a schema's text to its nodes, and in the same pass to its canonical text.
//!
//! That text is Confluent's, except that custom properties are always sorted.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value};

use super::{Field, Name, Node, Primitive, Record, Schema, Symbols};

/// Each short name is expanded with its namespace, so a long one would multiply a schema's size.
const NAME_BYTES: usize = 512;
const ALIASES: usize = 64;
const ALL_NAMES_BYTES: usize = 8 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Form {
    AsWritten,
    /// Aliases are sorted too.
    Normal,
}

type Object = Map<String, Value>;
/// A node's place, and its text.
type Parsed = Result<(usize, String), String>;

impl Schema {
    /// `referenced` are the schemas whose types it may name, each after those that it needs itself.
    pub fn parse(text: &str, referenced: &[&str]) -> Result<Self, String> {
        Self::parse_to(Form::AsWritten, text, referenced)
    }

    pub(crate) fn parse_to(form: Form, text: &str, referenced: &[&str]) -> Result<Self, String> {
        let mut parser = Parser { form, nodes: Vec::new(), named: BTreeMap::new(), names_bytes: 0 };
        for text in referenced {
            parser.document(text).map_err(|cause| format!("in a referenced schema, {cause}"))?;
        }
        let (root, canonical) = parser.document(text)?;
        Ok(Self { nodes: parser.nodes, root, canonical })
    }
}

struct Parser {
    form: Form,
    nodes: Vec<Node>,
    named: BTreeMap<String, usize>,
    names_bytes: usize,
}

impl Parser {
    /// The JSON parser's limit of 128 levels also bounds the recursion here.
    fn document(&mut self, text: &str) -> Parsed {
        let json = serde_json::from_str(text).map_err(|error| match error.to_string() {
            cause if cause.starts_with("recursion limit") => "its JSON is nested 128 or more levels deep".to_owned(),
            cause => format!("it is not JSON: {cause}"),
        })?;
        self.any(&json, "")
    }

    fn any(&mut self, json: &Value, space: &str) -> Parsed {
        match json {
            Value::String(name) => self.by_name(name, space),
            Value::Array(branches) => self.union(branches, space),
            Value::Object(object) => self.object(object, space),
            other => Err(format!("{other} is not a type")),
        }
    }

    fn add(&mut self, node: Node) -> usize {
        self.nodes.push(node);
        self.nodes.len() - 1
    }

    fn by_name(&mut self, name: &str, space: &str) -> Parsed {
        if let Some(primitive) = Primitive::named(name) {
            return Ok((self.add(Node::Primitive(primitive)), quote(name)));
        }
        let found = self.named.get_key_value(&qualify(name, space)).or_else(|| self.named.get_key_value(name));
        let (full, place) = found.ok_or_else(|| format!("no type is named {name:?}"))?;
        let (own_space, short) = Name::split(full);
        let is_hidden = own_space.is_empty() && self.named.contains_key(&qualify(short, space)) && !space.is_empty();
        Ok((*place, quote(&if is_hidden { format!(".{short}") } else { relative(full, space).to_owned() })))
    }

    fn union(&mut self, branches: &[Value], space: &str) -> Parsed {
        let (mut places, mut texts, mut labels) = (Vec::new(), Vec::new(), BTreeSet::new());
        for branch in branches {
            let (place, text) = self.any(branch, space)?;
            if branch.is_array() {
                return Err("a union cannot hold a union directly".to_owned());
            }
            let label = self.nodes[place].label();
            if !labels.insert(label.to_owned()) {
                return Err(format!("a union has {label} twice"));
            }
            places.push(place);
            texts.push(text);
        }
        Ok((self.add(Node::Union(places)), format!("[{}]", texts.join(","))))
    }

    fn object(&mut self, object: &Object, space: &str) -> Parsed {
        let kind = text(object, "type")?.ok_or("a type has no \"type\"")?;
        let mut out = Members::of(object);
        out.put("type", &quote(kind));
        let place = match kind {
            "record" | "error" | "enum" | "fixed" => return self.named(kind, out, space),
            "array" | "map" => {
                let (key, node): (_, fn(usize) -> Node) =
                    if kind == "array" { ("items", Node::Array) } else { ("values", Node::Map) };
                let (inner, text) =
                    self.any(object.get(key).ok_or_else(|| format!("the {kind} has no {key:?}"))?, space)?;
                out.put(key, &text);
                self.add(node(inner))
            }
            name if object.len() == 1 || Primitive::named(name).is_none() => return self.by_name(name, space),
            primitive => self.by_name(primitive, space)?.0,
        };
        out.put_properties();
        Ok((place, out.finish()))
    }

    fn named(&mut self, kind: &str, mut out: Members<'_>, outer_space: &str) -> Parsed {
        let object = out.object;
        let written = text(object, "name")?.ok_or_else(|| format!("a type of kind {kind} has no name"))?;
        let full = qualify(written, text(object, "namespace")?.unwrap_or(outer_space));
        let (space, short) = Name::split(&full);
        if full.len() > NAME_BYTES {
            return Err(format!("the name of a {kind} is over {NAME_BYTES} bytes"));
        }
        full.split('.').try_for_each(check_name)?;
        if Primitive::named(&full).is_some() || self.named.contains_key(&full) {
            return Err(format!("the type {full} is defined twice"));
        }
        out.put("name", &quote(short));
        out.skip("namespace");
        if space != outer_space {
            out.put("namespace", &quote(space));
        }
        out.copy("doc");
        let aliases: Vec<_> = self.aliases(object)?.iter().map(|alias| qualify(alias, space)).collect();
        self.names_bytes += full.len() + aliases.iter().map(String::len).sum::<usize>();
        if self.names_bytes > ALL_NAMES_BYTES {
            return Err(format!("its full names and aliases come to over {ALL_NAMES_BYTES} bytes"));
        }
        let spelt = aliases.iter().map(|it| match Name::split(it) {
            ("", short) if !space.is_empty() => format!(".{short}"),
            _ => relative(it, space).to_owned(),
        });
        let spelt: Vec<_> = spelt.collect();
        let name = Name { full: full.clone(), aliases };
        // A record's fields may name it.
        let place = self.add(Node::Record(name.clone(), Record::default()));
        self.named.insert(full.clone(), place);
        let node = match kind {
            "enum" => symbols(&mut out).map(|symbols| Node::Enum(name, symbols)),
            "fixed" => size(&mut out).map(|size| Node::Fixed(name, size)),
            _ => self.record(&mut out, space).map(|record| Node::Record(name, record)),
        };
        self.nodes[place] = node.map_err(|cause| format!("in {short}, {cause}"))?;
        out.skip("aliases");
        out.put_properties();
        out.put_list("aliases", &spelt);
        Ok((place, out.finish()))
    }

    fn record(&mut self, out: &mut Members<'_>, space: &str) -> Result<Record, String> {
        let fields = out.object.get("fields").and_then(Value::as_array).ok_or("\"fields\" is not a list")?;
        let (mut record, mut texts) = (Record::default(), Vec::new());
        for field in fields {
            let (field, text) = self.field(field.as_object().ok_or("a field is not an object")?, space)?;
            if record.places.insert(field.name.clone(), record.fields.len()).is_some() {
                return Err(format!("two fields are named {}", field.name));
            }
            record.fields.push(field);
            texts.push(text);
        }
        out.put("fields", &format!("[{}]", texts.join(",")));
        Ok(record)
    }

    fn field(&mut self, object: &Object, space: &str) -> Result<(Field, String), String> {
        let name = text(object, "name")?.ok_or("a field has no name")?;
        check_name(name)?;
        let (node, type_text) =
            self.any(object.get("type").ok_or_else(|| format!("field {name} has no type"))?, space)?;
        let mut out = Members::of(object);
        out.copy("name");
        out.put("type", &type_text);
        out.copy("doc");
        out.copy("default");
        match text(object, "order")?.map(str::to_ascii_lowercase).as_deref() {
            None | Some("ascending") => out.skip("order"),
            Some(order @ ("descending" | "ignore")) => out.put("order", &quote(order)),
            Some(order) => return Err(format!("field {name} has the unknown order {order:?}")),
        }
        let aliases = self.aliases(object)?;
        out.put_list("aliases", &aliases);
        out.put_properties();
        Ok((Field { name: name.to_owned(), aliases, node, default: object.get("default").cloned() }, out.finish()))
    }

    fn aliases(&self, object: &Object) -> Result<Vec<String>, String> {
        let mut aliases = texts(object, "aliases")?.unwrap_or_default();
        if aliases.len() > ALIASES {
            return Err(format!("a name has more than {ALIASES} aliases"));
        }
        if self.form == Form::Normal {
            aliases.sort();
        }
        Ok(aliases)
    }
}

fn symbols(out: &mut Members<'_>) -> Result<Symbols, String> {
    let listed = texts(out.object, "symbols")?.ok_or("\"symbols\" is missing")?;
    let mut places = BTreeMap::new();
    for (place, symbol) in listed.iter().enumerate() {
        check_name(symbol)?;
        if places.insert(symbol.clone(), place).is_some() {
            return Err(format!("the symbol {symbol} is listed twice"));
        }
    }
    let find = |symbol| places.get(symbol).copied().ok_or_else(|| format!("the default {symbol:?} is not a symbol"));
    let default = text(out.object, "default")?.map(find).transpose()?;
    out.copy("symbols");
    out.copy("default");
    Ok(Symbols { listed, places, default })
}

fn size(out: &mut Members<'_>) -> Result<usize, String> {
    out.copy("size");
    let size = out.object.get("size").and_then(Value::as_u64).filter(|size| i32::try_from(*size).is_ok());
    Ok(size.ok_or("\"size\" is not a number of bytes")? as usize)
}

/// Writes an object's members in the order of the calls.
struct Members<'a> {
    object: &'a Object,
    done: Vec<&'static str>,
    written: Vec<String>,
}

impl<'a> Members<'a> {
    fn of(object: &'a Object) -> Self {
        Self { object, done: Vec::new(), written: Vec::new() }
    }

    fn skip(&mut self, key: &'static str) {
        self.done.push(key);
    }

    fn put(&mut self, key: &'static str, json: &str) {
        self.skip(key);
        self.written.push(format!("\"{key}\":{json}"));
    }

    fn copy(&mut self, key: &'static str) {
        if let Some(value) = self.object.get(key) {
            self.put(key, &value.to_string());
        }
    }

    fn put_list(&mut self, key: &'static str, items: &[String]) {
        if items.is_empty() { self.skip(key) } else { self.put(key, &Value::from(items).to_string()) }
    }

    /// Whatever has not been written or skipped.
    fn put_properties(&mut self) {
        let rest = BTreeMap::from_iter(self.object.iter().filter(|(key, _)| !self.done.contains(&key.as_str())));
        self.written.extend(rest.iter().map(|(key, value)| format!("{}:{value}", quote(key))));
    }

    fn finish(self) -> String {
        format!("{{{}}}", self.written.join(","))
    }
}

fn quote(text: &str) -> String {
    Value::from(text).to_string()
}

fn text<'a>(object: &'a Object, key: &str) -> Result<Option<&'a str>, String> {
    let value = object.get(key).filter(|value| !value.is_null());
    value.map(|value| value.as_str().ok_or_else(|| format!("{key:?} is not a string"))).transpose()
}

fn texts(object: &Object, key: &str) -> Result<Option<Vec<String>>, String> {
    let read = |list: &Value| list.as_array()?.iter().map(|item| item.as_str().map(str::to_owned)).collect();
    let list = |value| Option::ok_or_else(read(value), || format!("{key:?} is not a list of strings"));
    object.get(key).map(list).transpose()
}

fn qualify(name: &str, space: &str) -> String {
    if name.contains('.') || space.is_empty() {
        name.strip_prefix('.').unwrap_or(name).to_owned()
    } else {
        format!("{space}.{name}")
    }
}

/// The shortest spelling of a full name inside a namespace.
fn relative<'a>(full: &'a str, space: &str) -> &'a str {
    match Name::split(full) {
        (own, short) if own == space && Primitive::named(short).is_none() => short,
        _ => full,
    }
}

/// Letters of any alphabet are allowed, as in Java.
fn check_name(name: &str) -> Result<(), String> {
    let begins_well = name.starts_with(|c: char| c.is_alphabetic() || c == '_');
    if begins_well && name.len() <= NAME_BYTES && name.chars().all(|c| c.is_alphanumeric() || c == '_') {
        return Ok(());
    }
    Err(format!("{name:?} is not a name: up to {NAME_BYTES} letters, digits and underscores, with no digit first"))
}
