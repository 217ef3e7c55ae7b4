use std::collections::BTreeMap;

use klamm_http::header::{CONTENT_TYPE, HeaderValue};
use serde_json::{Value, json};

use super::{Call, Code, Failure, Record, State};

/// A state and its topic. After each call, the topic must add up to that state, compacted or not.
#[derive(Default)]
struct Registry {
    state: State,
    topic: Vec<(String, Option<String>)>,
}

fn replay<'a>(records: impl Iterator<Item = &'a (String, Option<String>)>) -> State {
    let mut state = State::default();
    for (key, value) in records {
        let record = Record::decode(key.as_bytes(), value.as_deref().map(str::as_bytes)).unwrap();
        record.into_iter().for_each(|record| state.apply(record));
    }
    state
}

impl Registry {
    #[track_caller]
    fn call(&mut self, line: &str, body: &Value) -> Result<Value, Failure> {
        let (method, target) = line.split_once(' ').unwrap();
        let mut request = klamm_http::request(method.parse().unwrap(), target, body.to_string()).unwrap();
        request.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json; charset=UTF-8"));
        let decision = self.state.decide(&Call::read(&request)?)?;
        for record in decision.records {
            self.topic.push(record.encode());
            self.state.apply(record);
        }
        let last: BTreeMap<_, _> = self.topic.iter().enumerate().map(|(offset, (key, _))| (key, offset)).collect();
        let kept = self.topic.iter().enumerate().filter(|(offset, it)| last[&it.0] == *offset && it.1.is_some());
        assert_eq!(replay(self.topic.iter()), self.state, "{line}");
        assert_eq!(replay(kept.map(|(_, record)| record)), self.state, "{line}, after compaction");
        Ok(decision.reply)
    }

    /// Each step expects a failure's code, a reply that has an object's members, or else that very reply.
    #[track_caller]
    fn play(&mut self, steps: &[(&str, &Value, Result<Value, Code>)]) {
        for (step, (line, body, expected)) in steps.iter().enumerate() {
            let mut outcome = self.call(line, body);
            if let (Ok(Value::Object(reply)), Ok(Value::Object(wanted))) = (&mut outcome, expected) {
                reply.retain(|name, _| wanted.contains_key(name));
            }
            assert_eq!(&outcome.clone().map_err(|it| it.code), expected, "step {step}, {line}: {outcome:?}");
        }
    }
}

const NONE: &Value = &Value::Null;
const REGISTER: &str = "POST /subjects/s/versions";

fn submit(schema: Value) -> Value {
    json!({"schema": schema.to_string()})
}

/// A record with int fields. A name that ends in `?` has a default.
fn fields(names: &str) -> Value {
    let field = |name: &str| match name.strip_suffix('?') {
        Some(name) => json!({"name": name, "type": "int", "default": 0}),
        None => json!({"name": name, "type": "int"}),
    };
    submit(json!({"type": "record", "name": "R", "fields": Value::from_iter(names.split_whitespace().map(field))}))
}

fn with(mut body: Value, key: &str, value: Value) -> Value {
    body[key] = value;
    body
}

#[test]
fn equal_schemas_share_an_id_and_registering_again_changes_nothing() {
    let (string, spelt_out) = (submit(json!("string")), submit(json!({"type": "string"})));
    let mut registry = Registry::default();
    registry.play(&[
        ("POST /subjects/s", &string, Err(Code::SubjectNotFound)),
        (REGISTER, &spelt_out, Ok(json!({"id": 1, "version": 1, "schema": "\"string\""}))),
        (REGISTER, &string, Ok(json!({"id": 1, "version": 1}))),
        ("POST /subjects/a%2Fb/versions", &string, Ok(json!({"id": 1, "subject": "a/b"}))),
        (REGISTER, &submit(json!("bytes")), Ok(json!({"id": 2, "version": 2}))),
        ("POST /subjects/s", &spelt_out, Ok(json!({"id": 1, "version": 1}))),
        ("POST /subjects/s", &submit(json!("int")), Err(Code::SchemaNotFound)),
        ("GET /subjects", NONE, Ok(json!(["a/b", "s"]))),
        ("GET /subjects?subjectPrefix=a&offset=0&limit=-1", NONE, Ok(json!(["a/b"]))),
        ("GET /subjects/s/versions?offset=1&limit=1", NONE, Ok(json!([2]))),
        ("GET /subjects/s/versions/latest", NONE, Ok(json!({"id": 2, "schemaType": "AVRO"}))),
        ("GET /subjects/s/versions/1/schema", NONE, Ok(json!("string"))),
        ("GET /subjects/s/versions/3", NONE, Err(Code::VersionNotFound)),
        ("GET /subjects/s/versions/0", NONE, Err(Code::InvalidVersion)),
        ("GET /schemas/ids/2", NONE, Ok(json!({"schema": "\"bytes\""}))),
        ("GET /schemas/ids/3", NONE, Err(Code::SchemaNotFound)),
        ("GET /schemas/ids/1/subjects", NONE, Ok(json!(["a/b", "s"]))),
        ("GET /schemas/ids/2/versions", NONE, Ok(json!([{"subject": "s", "version": 2}]))),
        ("PUT /subjects", NONE, Err(Code::MethodNotAllowed)),
        ("GET /exporters", NONE, Err(Code::NoSuchRoute)),
        ("GET /subjects/%ff/versions", NONE, Err(Code::BadRequest)),
    ]);
    assert_eq!(registry.topic.len(), 3);
    let guid = registry.call("POST /subjects/s", &string).unwrap()["guid"].as_str().unwrap().to_owned();
    registry.play(&[(&format!("GET /schemas/guids/{guid}"), NONE, Ok(json!({"schema": "\"string\""})))]);
}

#[test]
fn each_level_looks_in_its_directions_and_as_far_back_as_it_says() {
    let levels =
        ["NONE", "BACKWARD", "BACKWARD_TRANSITIVE", "FORWARD", "FORWARD_TRANSITIVE", "FULL", "FULL_TRANSITIVE"];
    for (history, new, verdicts) in [
        (["", "a?"], "a? b?", "yyyyyyy"),
        (["", "a?"], "a", "yynyyyn"),
        (["a", "a?"], "", "yyyynyn"),
        (["a", "a b?"], "a c", "ynnyynn"),
        (["a", "a b?"], "b?", "yyynnnn"),
        (["a", "a b?"], "c", "ynnnnnn"),
    ] {
        for (level, verdict) in levels.into_iter().zip(verdicts.chars().map(|verdict| verdict == 'y')) {
            let mut registry = Registry::default();
            history.iter().for_each(|old| drop(registry.call(REGISTER, &fields(old)).unwrap()));
            registry.play(&[
                ("PUT /config/s", &json!({"compatibility": level}), Ok(json!({"compatibility": level}))),
                ("POST /compatibility/subjects/s/versions", &fields(new), Ok(json!({"is_compatible": verdict}))),
                (REGISTER, &fields(new), if verdict { Ok(json!({"version": 3})) } else { Err(Code::Incompatible) }),
            ]);
        }
    }
}

#[test]
fn verbose_test_names_the_version_and_the_field() {
    let mut registry = Registry::default();
    registry.call(REGISTER, &fields("a")).unwrap();
    let reply = registry.call("POST /compatibility/subjects/s/versions/1?verbose=True", &fields("a b")).unwrap();
    let told = "the new schema cannot read version 1: READER_FIELD_MISSING_DEFAULT_VALUE at R.b";
    assert!(reply["messages"][0].as_str().unwrap().starts_with(told), "{reply}");
}

#[test]
fn deleted_ids_stay_readable_until_a_hard_delete_and_are_never_given_again() {
    Registry::default().play(&[
        (REGISTER, &fields("a"), Ok(json!({"id": 1}))),
        (REGISTER, &fields("a b?"), Ok(json!({"id": 2}))),
        ("PUT /config/s", &json!({"compatibility": "full"}), Ok(json!({}))),
        ("DELETE /subjects/s/versions/2?permanent=true", NONE, Err(Code::VersionNotSoftDeleted)),
        ("DELETE /subjects/s/versions/latest", NONE, Ok(json!(2))),
        ("DELETE /subjects/s/versions/2", NONE, Err(Code::VersionSoftDeleted)),
        ("GET /subjects/s/versions", NONE, Ok(json!([1]))),
        ("GET /subjects/s/versions?deleted=true", NONE, Ok(json!([1, 2]))),
        ("GET /subjects/s/versions/2?deleted=true", NONE, Ok(json!({"deleted": true}))),
        ("GET /schemas/ids/2", NONE, Ok(json!({}))),
        (REGISTER, &fields("a b?"), Ok(json!({"id": 2, "version": 3}))),
        ("DELETE /subjects/s?permanent=true", NONE, Err(Code::SubjectNotSoftDeleted)),
        ("DELETE /subjects/s", NONE, Ok(json!([1, 3]))),
        ("DELETE /subjects/s", NONE, Err(Code::SubjectSoftDeleted)),
        ("GET /config/s", NONE, Err(Code::NoSubjectConfig)),
        ("GET /subjects", NONE, Ok(json!([]))),
        ("GET /subjects?deletedOnly=true", NONE, Ok(json!(["s"]))),
        ("POST /subjects/s?deleted=true", &fields("a"), Ok(json!({"id": 1}))),
        ("DELETE /subjects/s?permanent=true", NONE, Ok(json!([1, 3]))),
        ("GET /schemas/ids/2", NONE, Err(Code::SchemaNotFound)),
        ("DELETE /subjects/s", NONE, Err(Code::SubjectNotFound)),
        (REGISTER, &fields("c"), Ok(json!({"id": 3, "version": 1}))),
    ]);
}

#[test]
fn referenced_types_are_compared_by_their_fields_and_cannot_be_deleted() {
    let user = |version| {
        let schema = submit(json!({"type": "record", "name": "User", "fields": [{"name": "r", "type": "R"}]}));
        with(schema, "references", json!([{"name": "R", "subject": "r", "version": version}]))
    };
    Registry::default().play(&[
        (REGISTER, &user(1), Err(Code::InvalidSchema)),
        ("PUT /config/r", &json!({"compatibility": "NONE"}), Ok(json!({}))),
        ("POST /subjects/r/versions", &fields("a"), Ok(json!({"id": 1}))),
        (REGISTER, &user(-1), Ok(json!({"id": 2, "references": user(1)["references"]}))),
        ("POST /subjects/r/versions", &fields("b"), Ok(json!({"id": 3}))),
        (REGISTER, &user(2), Err(Code::Incompatible)),
        ("GET /subjects/r/versions/1/referencedby", NONE, Ok(json!([2]))),
        ("DELETE /subjects/r", NONE, Err(Code::StillReferenced)),
        ("DELETE /subjects/s", NONE, Ok(json!([1]))),
        ("DELETE /subjects/r/versions/1", NONE, Ok(json!(1))),
        ("DELETE /subjects/r/versions/1?permanent=true", NONE, Err(Code::StillReferenced)),
        ("DELETE /subjects/s?permanent=true", NONE, Ok(json!([1]))),
        ("DELETE /subjects/r/versions/1?permanent=true", NONE, Ok(json!(1))),
    ]);
}

#[test]
fn modes_allow_what_they_say() {
    let mode = |name| json!({"mode": name});
    let import = |names, id, version| with(with(fields(names), "id", json!(id)), "version", json!(version));
    Registry::default().play(&[
        (REGISTER, &fields("a"), Ok(json!({"id": 1}))),
        (REGISTER, &import("b", 7, 2), Err(Code::NotPermitted)),
        ("PUT /mode", &mode("SIDEWAYS"), Err(Code::InvalidMode)),
        ("PUT /mode", &mode("READONLY"), Ok(mode("READONLY"))),
        ("GET /mode/s", NONE, Err(Code::NoSubjectMode)),
        ("GET /mode/s?defaultToGlobal=true", NONE, Ok(mode("READONLY"))),
        (REGISTER, &fields("a"), Ok(json!({"id": 1}))),
        (REGISTER, &fields("a b?"), Err(Code::NotPermitted)),
        ("DELETE /subjects/s", NONE, Err(Code::NotPermitted)),
        ("PUT /config", &json!({"compatibility": "NONE"}), Err(Code::NotPermitted)),
        ("PUT /mode/s", &mode("IMPORT"), Err(Code::NotPermitted)),
        ("PUT /mode/s?force=true", &mode("IMPORT"), Ok(mode("IMPORT"))),
        (REGISTER, &fields("b"), Err(Code::NotPermitted)),
        (REGISTER, &import("b", 1, 2), Err(Code::NotPermitted)),
        (REGISTER, &import("b", 7, 1), Err(Code::NotPermitted)),
        (REGISTER, &import("b", 7, 5), Ok(json!({"id": 7, "version": 5}))),
        ("PUT /mode/s", &mode("READWRITE"), Ok(json!({}))),
        (REGISTER, &fields("b c?"), Ok(json!({"id": 8, "version": 6}))),
        ("PUT /mode", &mode("READONLY_OVERRIDE"), Ok(json!({}))),
        (REGISTER, &fields("b d?"), Err(Code::NotPermitted)),
        ("DELETE /mode/s", NONE, Ok(mode("READWRITE"))),
        ("PUT /mode?force=true", &mode("IMPORT"), Ok(json!({}))),
        (REGISTER, &import("e", i32::MAX, 7), Ok(json!({}))),
        ("DELETE /mode", NONE, Ok(mode("IMPORT"))),
        (REGISTER, &fields("e f?"), Err(Code::NotPermitted)),
    ]);
}

#[test]
fn normalizing_sorts_aliases_and_checks_defaults() {
    let aliased = |aliases| submit(json!({"type": "fixed", "name": "F", "size": 1, "aliases": aliases}));
    let bad = submit(json!({"type": "record", "name": "R", "fields": [{"name": "a", "type": "int", "default": ""}]}));
    Registry::default().play(&[
        (REGISTER, &aliased(["B", "A"]), Ok(json!({"id": 1}))),
        ("POST /subjects/s", &aliased(["A", "B"]), Err(Code::SchemaNotFound)),
        ("POST /subjects/s?normalize=true", &aliased(["A", "B"]), Ok(json!({"id": 1}))),
        ("POST /subjects/t/versions", &bad, Ok(json!({"id": 2}))),
        ("PUT /config", &json!({"normalize": true}), Ok(json!({"normalize": true}))),
        ("POST /subjects/u/versions", &bad, Err(Code::InvalidSchema)),
        ("DELETE /config", NONE, Ok(json!({"compatibilityLevel": "BACKWARD", "normalize": true}))),
    ]);
}

#[test]
fn bad_requests_get_confluents_codes_and_write_nothing() {
    let documented = |doc: String| submit(json!({"type": "fixed", "name": "F", "size": 1, "doc": doc}));
    let deep = format!("{}\"int\"{}", r#"{"type":"array","items":"#.repeat(20_000), "}".repeat(20_000));
    let mut registry = Registry::default();
    registry.play(&[
        (REGISTER, &json!("text"), Err(Code::BadRequest)),
        (REGISTER, &json!({}), Err(Code::InvalidSchema)),
        (REGISTER, &json!({"schema": "{"}), Err(Code::InvalidSchema)),
        (REGISTER, &json!({"schema": deep}), Err(Code::InvalidSchema)),
        (REGISTER, &with(fields("a"), "schemaType", json!("PROTOBUF")), Err(Code::InvalidSchema)),
        (REGISTER, &with(fields("a"), "ruleSet", json!({"domainRules": [{}]})), Err(Code::InvalidSchema)),
        (REGISTER, &with(fields("a"), "version", json!(2)), Err(Code::InvalidSchema)),
        (REGISTER, &documented("x".repeat(1_000_000)), Err(Code::SchemaTooLarge)),
        (REGISTER, &documented("\"".repeat(300_000)), Err(Code::SchemaTooLarge)),
        ("POST /subjects/a%0Ab/versions", &fields("a"), Err(Code::InvalidSubject)),
        ("PUT /config", &json!({"compatibility": "SOME"}), Err(Code::InvalidLevel)),
        ("PUT /config", &json!({"compatibilityGroup": "major"}), Err(Code::InvalidLevel)),
    ]);
    assert!(registry.topic.is_empty());
    let form = klamm_http::request(klamm_http::Method::POST, "/subjects/s/versions", "{}").unwrap();
    assert_eq!(Call::read(&form).unwrap_err().response().status(), 415);
}

#[test]
fn records_are_in_confluents_format() {
    let theirs = [
        (r#"{"keytype":"NOOP","magic":0}"#, None),
        (r#"{"keytype":"CONFIG","subject":null,"magic":0}"#, Some(r#"{"compatibilityLevel":"FULL"}"#)),
        (
            r#"{"keytype":"SCHEMA","subject":"s","version":1,"magic":1}"#,
            Some(r#"{"subject":"s","version":1,"id":4,"schema":"{\"type\":\"int\",\"z\":1,\"a\":2}","deleted":false}"#),
        ),
        (
            r#"{"keytype":"SCHEMA","subject":"p","version":1,"magic":1}"#,
            Some(r#"{"subject":"p","version":1,"id":5,"schemaType":"PROTOBUF","schema":"message M {}","ts":3}"#),
        ),
    ];
    let topic = theirs.map(|(key, value)| (key.to_owned(), value.map(str::to_owned))).to_vec();
    let mut registry = Registry { state: replay(topic.iter()), topic };
    registry.play(&[
        ("GET /config", NONE, Ok(json!({"compatibilityLevel": "FULL"}))),
        ("GET /schemas/ids/5", NONE, Ok(json!({"schemaType": "PROTOBUF", "ts": 3}))),
        (REGISTER, &submit(json!({"type": "int", "a": 2, "z": 1})), Ok(json!({"id": 4}))),
        (REGISTER, &submit(json!("int")), Ok(json!({"id": 6}))),
    ]);
    let (key, value) = registry.topic.last().unwrap();
    assert_eq!(key, r#"{"keytype":"SCHEMA","subject":"s","version":2,"magic":1}"#);
    let value: Value = serde_json::from_str(value.as_ref().unwrap()).unwrap();
    let guid = &value["guid"];
    assert_eq!(
        value,
        json!({"subject": "s", "version": 2, "id": 6, "guid": guid, "schema": "\"int\"", "deleted": false})
    );
}
