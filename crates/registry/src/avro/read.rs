//! Reading Avro's binary encoding, from the schema that wrote it into the one that reads it.

use std::borrow::Cow;

use super::{Allowance, Datum, Node, Primitive, Record, Schema, Type};

/// Nulls and defaults take no bytes, so the bytes alone do not bound the values.
const FREE_VALUES: usize = 100_000;
const VALUES_PER_BYTE: usize = 8;
/// Searching this many branches of a union counts as one value.
const BRANCHES_PER_VALUE: usize = 64;

impl Schema {
    /// Reads all of `bytes`, which `writer` wrote, as a value of this schema.
    pub fn read<'a>(&'a self, writer: &'a Self, bytes: &'a [u8]) -> Result<Datum<'a>, String> {
        let allowance = Allowance { steps: FREE_VALUES.saturating_add(bytes.len().saturating_mul(VALUES_PER_BYTE)) };
        let mut reader = Reader { rest: bytes, allowance };
        let datum = reader.value(writer.root(), self.root(), 0)?;
        match reader.rest.len() {
            0 => Ok(datum),
            extra => Err(format!("{extra} bytes are left after its end")),
        }
    }
}

struct Reader<'a> {
    rest: &'a [u8],
    allowance: Allowance,
}

impl<'a> Reader<'a> {
    fn value(&mut self, written: Type<'a>, wanted: Type<'a>, depth: usize) -> Result<Datum<'a>, String> {
        self.allowance.spend(1, depth)?;
        let written = match written.node() {
            Node::Union(branches) => written.at(*self.choice(branches, "branch of a union")?),
            _ => written,
        };
        let mismatch = || format!("{written} cannot be read as {wanted}");
        if let Node::Union(branches) = wanted.node() {
            self.allowance.spend(branches.len() / BRANCHES_PER_VALUE, depth)?;
            let index = wanted.branch_for(branches, written).ok_or_else(mismatch)?;
            let datum = self.value(written, wanted.at(branches[index]), depth)?;
            return Ok(Datum::Branch(index as u32, Box::new(datum)));
        }
        match (written.node(), wanted.node()) {
            _ if !written.can_be_read_as(wanted) => Err(mismatch()),
            (Node::Primitive(from), Node::Primitive(to)) => self.primitive(*from, *to),
            (Node::Fixed(_, size), _) => Ok(Datum::Bytes(Cow::Borrowed(self.take(*size)?))),
            (Node::Enum(_, from), Node::Enum(_, to)) => {
                let symbol = self.choice(&from.listed, "symbol of an enum")?;
                to.resolve(symbol).map(Datum::Text).ok_or_else(|| format!("{wanted} has no {symbol}, and no default"))
            }
            (Node::Array(from), Node::Array(to)) => {
                self.blocks(|this| this.value(written.at(*from), wanted.at(*to), depth + 1)).map(Datum::Array)
            }
            (Node::Map(from), Node::Map(to)) => self
                .blocks(|this| Ok((this.text()?, this.value(written.at(*from), wanted.at(*to), depth + 1)?)))
                .map(Datum::Entries),
            (Node::Record(_, from), Node::Record(_, to)) => self.record((written, from), (wanted, to), depth + 1),
            _ => Err(mismatch()),
        }
    }

    fn record(
        &mut self,
        (written, from): (Type<'a>, &'a Record),
        (wanted, to): (Type<'a>, &'a Record),
        depth: usize,
    ) -> Result<Datum<'a>, String> {
        let is_in_step = from.fields.iter().map(|it| &it.name).eq(to.fields.iter().map(|it| &it.name));
        let mut entries = Vec::with_capacity(to.fields.len());
        if is_in_step {
            for (source, field) in from.fields.iter().zip(&to.fields) {
                let datum = self.value(written.at(source.node), wanted.at(field.node), depth);
                entries.push((field.name.as_str(), datum.map_err(|cause| within(&field.name, cause))?));
            }
            return Ok(Datum::Entries(entries));
        }
        let mut takers = vec![Vec::new(); from.fields.len()];
        for (place, field) in to.fields.iter().enumerate() {
            let datum = match from.source_of(field) {
                Some(source) => {
                    takers[source].push(place);
                    Datum::Null
                }
                None => wanted.default_of(field, &mut self.allowance, depth)?,
            };
            entries.push((field.name.as_str(), datum));
        }
        for (source, takers) in from.fields.iter().zip(takers) {
            let (start, own_type) = (self.rest, written.at(source.node));
            let placed = |cause| within(&source.name, cause);
            if takers.is_empty() {
                self.value(own_type, own_type, depth).map_err(placed)?;
            }
            // By an alias, two fields may take the same one.
            for place in takers {
                self.rest = start;
                entries[place].1 = self.value(own_type, wanted.at(to.fields[place].node), depth).map_err(placed)?;
            }
        }
        Ok(Datum::Entries(entries))
    }

    fn blocks<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T, String>) -> Result<Vec<T>, String> {
        let mut items = Vec::new();
        loop {
            let count = self.long()?;
            if count == 0 {
                return Ok(items);
            }
            if count.unsigned_abs() > self.allowance.steps as u64 {
                return Err(format!("it claims {} items, absurdly many for its size", count.unsigned_abs()));
            }
            // A negative count is followed by the block's size.
            if count < 0 {
                self.long()?;
            }
            for _ in 0..count.unsigned_abs() {
                items.push(item(self)?);
            }
        }
    }

    fn primitive(&mut self, written: Primitive, wanted: Primitive) -> Result<Datum<'a>, String> {
        Ok(match (written, wanted) {
            (Primitive::Null, _) => Datum::Null,
            (Primitive::Boolean, _) => match self.array()? {
                [byte @ (0 | 1)] => Datum::Boolean(byte == 1),
                [byte] => return Err(format!("{byte} is not a boolean")),
            },
            (Primitive::Int | Primitive::Long, _) => match (self.long()?, wanted) {
                (number, _) if written == Primitive::Int && i32::try_from(number).is_err() => {
                    return Err(format!("{number} is too large for an int"));
                }
                (number, Primitive::Float) => Datum::Float(number as f32),
                (number, Primitive::Double) => Datum::Double(number as f64),
                (number, _) => Datum::Integer(number),
            },
            (Primitive::Float, Primitive::Float) => Datum::Float(f32::from_le_bytes(self.array()?)),
            (Primitive::Float, _) => Datum::Double(f32::from_le_bytes(self.array()?).into()),
            (Primitive::Double, _) => Datum::Double(f64::from_le_bytes(self.array()?)),
            (Primitive::Bytes | Primitive::String, Primitive::String) => Datum::Text(self.text()?),
            (Primitive::Bytes | Primitive::String, _) => Datum::Bytes(Cow::Borrowed(self.bytes()?)),
        })
    }

    fn choice<'b, T>(&mut self, among: &'b [T], what: &str) -> Result<&'b T, String> {
        let index = self.long()?;
        let chosen = usize::try_from(index).ok().and_then(|index| among.get(index));
        chosen.ok_or_else(|| format!("it has {index} as the {what}, of {}", among.len()))
    }

    fn text(&mut self) -> Result<&'a str, String> {
        str::from_utf8(self.bytes()?).map_err(|_| "a string is not UTF-8".to_owned())
    }

    fn bytes(&mut self) -> Result<&'a [u8], String> {
        let length = self.long()?;
        self.take(usize::try_from(length).map_err(|_| format!("it has the length {length}"))?)
    }

    fn long(&mut self) -> Result<i64, String> {
        let mut zigzag = 0u64;
        for shift in (0..64).step_by(7) {
            let [byte] = self.array()?;
            if shift == 63 && byte > 1 {
                break;
            }
            zigzag |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok((zigzag >> 1) as i64 ^ -((zigzag & 1) as i64));
            }
        }
        Err("a number has more than 64 bits".to_owned())
    }

    fn array<const SIZE: usize>(&mut self) -> Result<[u8; SIZE], String> {
        Ok(self.take(SIZE)?.try_into().expect("as many bytes were taken"))
    }

    fn take(&mut self, length: usize) -> Result<&'a [u8], String> {
        let left = self.rest.len();
        self.rest.split_off(..length).ok_or_else(|| format!("it is cut short: {length} bytes are due, and {left} left"))
    }
}

/// Names the innermost field only.
fn within(field: &str, cause: String) -> String {
    if cause.starts_with("in field ") { cause } else { format!("in field {field}, {cause}") }
}
