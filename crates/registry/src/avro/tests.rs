use proptest::prelude::*;
use serde_json::{Value, json};

use super::{Schema, obstacles};

fn parse(schema: &Value) -> Schema {
    Schema::parse(&schema.to_string(), &[]).unwrap()
}

fn record(name: &str, fields: Value) -> Value {
    json!({"type": "record", "name": name, "fields": fields})
}

fn with_field(kind: Value) -> Value {
    record("R", json!([{"name": "a", "type": kind}]))
}

fn with(mut schema: Value, key: &str, value: Value) -> Value {
    schema[key] = value;
    schema
}

fn suit(symbols: &[&str]) -> Value {
    json!({"type": "enum", "name": "Suit", "symbols": symbols})
}

fn fixed(name: &str, size: u32) -> Value {
    json!({"type": "fixed", "name": name, "size": size})
}

fn list(item: &str) -> Value {
    record("List", json!([{"name": "item", "type": item}, {"name": "next", "type": ["null", "List"]}]))
}

fn read(writer: &Value, reader: &Value, bytes: &[u8]) -> Result<Value, String> {
    parse(reader).read(&parse(writer), bytes).map(|datum| json!(datum))
}

#[test]
fn canonical_text_has_one_spelling_of_each_thing() {
    for (written, canonical) in [
        (r#"{ "type": "string" }"#, r#""string""#),
        (
            r#"{"scale":2,"type":"bytes","logicalType":"decimal"}"#,
            r#"{"type":"bytes","logicalType":"decimal","scale":2}"#,
        ),
        (
            r#"{"fields":[{"default":null,"order":"ascending","type":["null","a.R"],"name":"r"},
               {"name":"e","type":{"symbols":["X"],"namespace":"a","name":"E","type":"enum"}},
               {"name":"f","type":{"size":1,"namespace":"","name":"F","type":"fixed"}}],
               "aliases":["a.Old","b.Older"],"doc":"d","name":"a.R","type":"record"}"#,
            concat!(
                r#"{"type":"record","name":"R","namespace":"a","doc":"d","fields":["#,
                r#"{"name":"r","type":["null","R"],"default":null},"#,
                r#"{"name":"e","type":{"type":"enum","name":"E","symbols":["X"]}},"#,
                r#"{"name":"f","type":{"type":"fixed","name":"F","namespace":"","size":1}}],"aliases":["Old","b.Older"]}"#,
            ),
        ),
    ] {
        assert_eq!(Schema::parse(written, &[]).unwrap().canonical(), canonical);
        assert_eq!(Schema::parse(canonical, &[]).unwrap().canonical(), canonical);
    }
}

#[test]
fn invalid_schema_is_refused_with_its_cause() {
    let twice = json!([{"name": "a", "type": "int"}, {"name": "a", "type": "int"}]);
    let aliased = |n| with(fixed(&format!("{}.F{n}", "a".repeat(500)), 1), "aliases", json!(vec!["A"; 64]));
    for (schema, cause) in [
        (Value::from_iter((0..300).map(aliased)).to_string(), "names and aliases come to over"),
        ("{".to_owned(), "not JSON"),
        ("7".to_owned(), "7 is not a type"),
        ("[".repeat(100_000), "128 or more levels"),
        (r#""Order""#.to_owned(), "no type is named \"Order\""),
        (r#"{"type":"array"}"#.to_owned(), "no \"items\""),
        (r#"["int",["null"]]"#.to_owned(), "union directly"),
        (r#"["int",{"type":"int","logicalType":"date"}]"#.to_owned(), "int twice"),
        (record("1st", json!([])).to_string(), "\"1st\" is not a name"),
        (record("R", twice).to_string(), "two fields are named a"),
        (with_field(record("R", json!([]))).to_string(), "R is defined twice"),
        (suit(&["A", "A"]).to_string(), "listed twice"),
        (with(suit(&["A"]), "default", json!("B")).to_string(), "not a symbol"),
        (with(fixed("F", 1), "size", json!(-1)).to_string(), "\"size\""),
    ] {
        let refusal = Schema::parse(&schema, &[]).unwrap_err();
        assert!(refusal.contains(cause), "{refusal}");
    }
}

#[test]
fn verdicts_follow_the_rules_of_resolution() {
    let inner = |kind| record("Inner", json!([{"name": "n", "type": kind}]));
    let pair = |a, b| record("R", json!([{"name": "a", "type": a}, {"name": "b", "type": b}]));
    let defaulted = |kind, default| record("R", json!([{"name": "b", "type": kind, "default": default}]));
    let only_b = |kind| record("R", json!([{"name": "b", "type": kind}]));
    let decimal = |scale| json!({"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": scale});
    let empty = |name| record(name, json!([]));
    for (writer, reader, obstacle) in [
        (json!("int"), json!("double"), ""),
        (json!("long"), json!("float"), ""),
        (json!("string"), json!("bytes"), ""),
        (json!("long"), json!("int"), "TYPE_MISMATCH"),
        (json!("double"), json!("float"), "TYPE_MISMATCH"),
        (decimal(2), decimal(3), ""),
        (json!({"type": "map", "values": "int"}), json!({"type": "map", "values": "string"}), "TYPE_MISMATCH"),
        (json!("int"), json!(["null", "long"]), ""),
        (json!(["int", "long"]), json!("long"), ""),
        (json!(["null", "int"]), json!("int"), "TYPE_MISMATCH"),
        (json!(["null", "int", "string"]), json!(["int", "null"]), "MISSING_UNION_BRANCH"),
        (suit(&["A"]), suit(&["B", "A"]), ""),
        (suit(&["A", "B"]), suit(&["A"]), "MISSING_ENUM_SYMBOLS"),
        (suit(&["A", "B"]), with(suit(&["A"]), "default", json!("A")), ""),
        (fixed("F", 1), fixed("F", 2), "FIXED_SIZE_MISMATCH"),
        (empty("a.R"), empty("b.R"), ""),
        (empty("Old"), empty("New"), "NAME_MISMATCH"),
        (empty("Old"), with(empty("New"), "aliases", json!(["Old"])), ""),
        (with(empty("New"), "aliases", json!(["Old"])), empty("Old"), "NAME_MISMATCH"),
        (with_field(json!("int")), empty("R"), ""),
        (empty("R"), with_field(json!("int")), "READER_FIELD_MISSING_DEFAULT_VALUE at R.a"),
        (empty("R"), defaulted(json!(["null", "int"]), json!(null)), ""),
        (empty("R"), defaulted(json!("string"), json!(null)), "READER_FIELD_MISSING_DEFAULT_VALUE"),
        (empty("R"), defaulted(json!("R"), json!({})), "READER_FIELD_MISSING_DEFAULT_VALUE"),
        (with_field(json!("int")), record("R", json!([{"name": "b", "type": "int", "aliases": ["a"]}])), ""),
        (list("int"), list("long"), ""),
        (list("long"), list("int"), "TYPE_MISMATCH at List.item"),
        // One schema defines the type where the other only names it.
        (pair(inner("int"), json!("Inner")), only_b(inner("long")), ""),
        (pair(inner("long"), json!("Inner")), only_b(inner("int")), "TYPE_MISMATCH at Inner.n"),
    ] {
        let found = obstacles(&parse(&writer), &parse(&reader)).join("; ");
        assert!(
            found.starts_with(obstacle) && found.is_empty() == obstacle.is_empty(),
            "{writer} as {reader}: {found}"
        );
    }
}

#[test]
fn chain_of_names_far_deeper_than_its_json_needs_no_stack() {
    let chain = |end: &str| {
        let link = |n: u32| if n == 0 { end.to_owned() } else { format!("L{}", n - 1) };
        let links = (0..10_000).map(|n| record(&format!("L{n}"), json!([{"name": "a", "type": link(n)}])));
        Schema::parse(r#""L9999""#, &[&Value::from_iter(links).to_string()]).unwrap()
    };
    assert_eq!(obstacles(&chain("long"), &chain("int")), ["TYPE_MISMATCH at L0.a: long cannot be read as int"]);
    assert!(chain("int").read(&chain("int"), &[0]).unwrap_err().contains("nested more than 128 deep"));
}

#[test]
fn data_is_resolved_into_the_readers_shape() {
    let writer = record(
        "Old",
        json!([
            {"name": "gone", "type": {"type": "array", "items": "string"}},
            {"name": "count", "type": "int"},
            {"name": "suit", "type": suit(&["A", "B"])},
            {"name": "note", "type": ["null", "bytes"]},
        ]),
    );
    let fields = json!([
        {"name": "note", "type": ["string", "null"]},
        {"name": "total", "type": "double", "aliases": ["count"]},
        {"name": "count", "type": "long"},
        {"name": "suit", "type": with(suit(&["C", "A"]), "default", json!("C"))},
        {"name": "tags", "type": {"type": "map", "values": ["null", "int"]}, "default": {"k": 1}},
    ]);
    let reader = with(record("New", fields), "aliases", json!(["Old"]));
    // The array's one block has a negative count, and so a size.
    let bytes = [1, 4, 2, b'x', 0, 5, 2, 2, 4, b'h', b'i'];
    let expected = json!({"note": "hi", "total": -3.0, "count": -3, "suit": "C", "tags": {"k": 1}});
    assert_eq!(read(&writer, &reader, &bytes), Ok(expected));
}

#[test]
fn bad_data_is_refused_with_its_cause() {
    let huge = [0xfe, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0x7f];
    let nulls = json!({"type": "array", "items": "null"});
    for (schema, bytes, cause) in [
        (json!("int"), vec![], "cut short"),
        (json!("int"), vec![2, 0, 0], "2 bytes are left"),
        (json!("int"), huge.to_vec(), "too large for an int"),
        (json!("long"), vec![0xff; 11], "more than 64 bits"),
        (json!("boolean"), vec![2], "2 is not a boolean"),
        (json!("string"), vec![1], "the length -1"),
        (json!("string"), vec![2, 0xff], "not UTF-8"),
        (with_field(json!("bytes")), huge.to_vec(), "in field a, it is cut short"),
        (json!(["null", "int"]), vec![4], "2 as the branch"),
        (suit(&["A"]), vec![1], "-1 as the symbol"),
        (nulls.clone(), huge.to_vec(), "absurdly many"),
        (nulls, [0xfe, 0x7f].repeat(100), "absurdly many"),
        (list("null"), vec![2; 100_000], "nested more than 128 deep"),
    ] {
        let refusal = read(&schema, &schema, &bytes).unwrap_err();
        assert!(refusal.contains(cause), "{schema}: {refusal}");
    }
}

/// Few names, so that two schemas often nearly match.
fn schemas() -> impl Strategy<Value = Value> {
    let leaves = ["null", "boolean", "int", "long", "bytes", "R"].map(Value::from).into_iter();
    let leaves = Vec::from_iter(leaves.chain([suit(&["A"]), suit(&["B", "A"]), fixed("F", 1)]));
    prop::sample::select(leaves).prop_recursive(3, 8, 3, |inner| {
        let field = |(name, (kind, default)): (&str, (Value, Option<Value>))| {
            default.into_iter().fold(json!({"name": name, "type": kind}), |field, it| with(field, "default", it))
        };
        let defaults = prop::option::of(prop::sample::select(vec![json!(null), json!(1)]));
        let fields = prop::collection::btree_map(prop::sample::select(vec!["a", "b"]), (inner.clone(), defaults), 0..3);
        prop_oneof![
            inner.clone().prop_map(|items| json!({"type": "array", "items": items})),
            prop::collection::vec(inner, 1..3).prop_map(Value::from),
            fields.prop_map(move |fields| record("R", fields.into_iter().map(field).collect())),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 200,
        rng_seed: prop::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn whatever_is_called_compatible_can_be_read(
        schemas in prop::collection::vec(schemas(), 12),
        data in prop::collection::vec(prop::collection::vec(prop::sample::select(vec![0u8, 1, 2]), 0..5), 40),
    ) {
        let schemas: Vec<_> = schemas.iter().filter_map(|it| Schema::parse(&it.to_string(), &[]).ok()).collect();
        for writer in &schemas {
            prop_assert!(obstacles(writer, writer).is_empty());
            for reader in schemas.iter().filter(|reader| obstacles(writer, reader).is_empty()) {
                for bytes in data.iter().filter(|bytes| writer.read(writer, bytes).is_ok()) {
                    prop_assert!(reader.read(writer, bytes).is_ok(), "{} as {}", writer.canonical, reader.canonical);
                }
            }
        }
    }
}
