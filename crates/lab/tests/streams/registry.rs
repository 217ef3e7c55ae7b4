//! The Schema Registry, its client and the Avro serde, on a simulated cluster.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use klamm_client::{Address, Bytes, Host};
use klamm_http::header::{CONTENT_TYPE, HeaderValue};
use klamm_lab::internal::REGISTRY_URL;
use klamm_lab::{App, Lab};
use klamm_registry::{Client, Server, Settings};
use klamm_streams::{ErrorKind, serdes};
use parking_lot::Mutex;
use serde_json::{Value, json};

fn lab(seed: u64) -> Lab {
    let mut lab = Lab::builder().set("transaction.state.log.num.partitions", 1).start(seed);
    lab.act("start registry");
    lab.act("wait 1s");
    lab
}

/// Each can read every other.
fn schema(field: &str) -> String {
    json!({"type": "record", "name": "R", "fields": [{"name": field, "type": "int", "default": 0}]}).to_string()
}

async fn call(host: &Host, machine: &str, line: &str, body: Value) -> Value {
    let (method, target) = line.split_once(' ').unwrap();
    let mut request = klamm_http::request(method.parse().unwrap(), target, body.to_string()).unwrap();
    request.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    let client = klamm_http::Client::new(host).timeout(Duration::from_secs(60));
    serde_json::from_slice(client.send(&Address::new(machine, 8081), request).await.unwrap().body()).unwrap()
}

fn ask(lab: &mut Lab, line: &str, body: Value) -> Value {
    lab.run(async |app| call(app.host(), "registry", line, body).await)
}

fn register(lab: &mut Lab, field: &str) -> Value {
    ask(lab, "POST /subjects/s/versions", json!({"schema": schema(field)}))
}

async fn second_registry(app: App) -> Result<(), String> {
    let listener = app.host().listen(&Address::new("second", 8081)).await.unwrap();
    let server = Server::start(app.host(), &Settings::new(app.bootstrap_servers())).await?;
    server.serve(listener, None, |_| Ok(())).await;
    Ok(())
}

#[test]
fn restart_rebuilds_everything_even_after_a_broker_is_lost() {
    let mut lab = lab(1);
    ["a", "b", "c"].iter().for_each(|field| drop(register(&mut lab, field)));
    ask(&mut lab, "PUT /config/s", json!({"compatibility": "FULL"}));
    for line in ["versions/2", "versions/3", "versions/3?permanent=true"] {
        assert!(ask(&mut lab, &format!("DELETE /subjects/s/{line}"), Value::Null).is_number());
    }
    let look = |lab: &mut Lab| ["GET /schemas?deleted=true", "GET /config/s"].map(|line| ask(lab, line, Value::Null));
    let before = look(&mut lab);
    assert_eq!(before[0].as_array().unwrap().len(), 2);
    for action in ["kill registry", "wipe leader _schemas-0", "start registry", "wait 20s"] {
        lab.act(action);
    }
    assert_eq!(look(&mut lab), before);
    assert_eq!(register(&mut lab, "d")["id"], 4);
}

#[test]
fn change_whose_commit_is_in_doubt_gets_the_reply_that_it_earned() {
    let mut lab = lab(1);
    for (field, fault) in [("a", "hold next end-txn reply"), ("b", "hold next end-txn request")] {
        let version = register(&mut lab, field)["version"].clone();
        // The client asks again by itself, and the registry gives up on it only if that goes unanswered too.
        (0..3).for_each(|_| lab.act(fault));
        let began = lab.now();
        // Deciding again would find the subject deleted already, and refuse.
        assert_eq!(ask(&mut lab, "DELETE /subjects/s", Value::Null), json!([version]));
        assert!(lab.now() - began >= Duration::from_secs(10), "the first attempt was not given up");
        lab.act("heal");
        assert_eq!(ask(&mut lab, "GET /subjects", Value::Null), json!([]));
    }
}

#[test]
fn registry_without_its_cluster_serves_what_it_knows_and_never_says_not_found() {
    let mut lab = lab(1);
    register(&mut lab, "a");
    lab.act("cut client registry all brokers");
    assert_eq!(ask(&mut lab, "GET /subjects/s/versions/latest", Value::Null)["id"], 1);
    assert_eq!(ask(&mut lab, "GET /schemas/ids/2", Value::Null)["error_code"], 50002);
    assert_eq!(register(&mut lab, "b")["error_code"], 50002);
    lab.act("heal");
    assert_eq!(register(&mut lab, "c")["id"], 2);
    assert_eq!(ask(&mut lab, "GET /schemas/ids/3", Value::Null)["error_code"], 40403);
}

#[test]
fn topic_that_would_lose_schemas_is_refused() {
    let mut lab = Lab::builder().start(1);
    for (topic, cause) in [("partitions=1", "cleanup.policy=delete"), ("partitions=2", "has 2 partitions")] {
        lab.act(&format!("create topic _schemas {topic}"));
        let refusal =
            lab.run(async |app| Server::start(app.host(), &Settings::new(app.bootstrap_servers())).await.err());
        assert!(refusal.as_ref().unwrap().contains(cause), "{refusal:?}");
        lab.act("delete topic _schemas");
    }
}

/// Gives the trace hash.
fn race_two_registries(seed: u64) -> u64 {
    let mut lab = lab(seed);
    lab.spawn("second", second_registry);
    let given = Arc::new(Mutex::new(BTreeMap::new()));
    for machine in ["registry", "second"] {
        let given = Arc::clone(&given);
        lab.spawn(&format!("{machine}-user"), move |app| {
            let given = Arc::clone(&given);
            async move {
                let client = Client::new(app.host(), &format!("http://{machine}:8081"))?;
                for field in (0..20).map(|number| format!("{machine}{number}")) {
                    let id = client.with_patience(Duration::from_secs(300)).register("s", &schema(&field)).await?;
                    assert_eq!(given.lock().insert(id, field), None, "the id {id} was given twice");
                }
                Ok::<_, klamm_registry::Error>(())
            }
        });
    }
    let faults = [
        ["pause registry", "resume registry"],
        ["kill leader _schemas-0", "start all brokers"],
        ["kill app second", "start app second"],
        ["isolate leader _schemas-0", "heal"],
        ["kill registry", "start registry"],
        ["kill transaction-coordinator registry-_schemas", "start all brokers"],
    ];
    for (round, [fault, repair]) in (1..).zip(faults) {
        lab.wait_until(|| given.lock().len() >= round * 5);
        lab.act(&format!("wait {}ms", 1 + seed % 12));
        [fault, "wait 12s", repair].iter().for_each(|action| lab.act(action));
    }
    ["registry-user", "second-user"].iter().for_each(|user| lab.join(user));
    let lists =
        ["registry", "second"].map(|it| lab.run(async |app| call(app.host(), it, "GET /schemas", json!({})).await));
    assert_eq!(lists[0], lists[1]);
    let kept = lists[0].as_array().unwrap();
    assert_eq!(BTreeSet::from_iter(kept.iter().map(|it| it["version"].as_i64().unwrap())), (1..=40).collect());
    for version in kept {
        let field = &given.lock()[&(version["id"].as_i64().unwrap() as i32)];
        assert!(version["schema"].as_str().unwrap().contains(&format!("\"{field}\"")), "{version}");
    }
    lab.trace_hash()
}

#[test]
fn two_registries_never_give_one_id_or_version_twice() {
    let hashes = Vec::from_iter((0..6).map(race_two_registries));
    assert_eq!(race_two_registries(0), hashes[0]);
}

#[test]
fn serde_tells_bad_bytes_from_a_registry_that_is_down() {
    let mut lab = lab(1);
    // Each read has a new client, with nothing cached.
    let read = |lab: &mut Lab, bytes: &Bytes| {
        lab.run(async |app| {
            let serde = serdes::avro::<i64>(&Client::new(app.host(), REGISTRY_URL).unwrap(), r#""long""#).unwrap();
            serde.decode_value(app.host(), "t", Some(bytes)).await.map_err(|error| error.kind())
        })
    };
    let bytes = lab.run(async |app| {
        let (host, bytes) = (app.host(), Bytes::from_static(&[0, 0, 0, 0, 1, 14]));
        let serde = serdes::avro::<i32>(&Client::new(host, REGISTRY_URL).unwrap(), r#""int""#).unwrap();
        let unknown = serde.decode_value(host, "t", Some(&bytes)).await.unwrap_err();
        assert_eq!(unknown.to_string(), "cannot read a value of t: the registry has no schema with the id 1");
        assert_eq!(serde.encode_value(host, "t", &7).await, Ok(Some(bytes.clone())));
        assert_eq!(serde.decode_value(host, "t", Some(&bytes)).await, Ok(7));
        bytes
    });
    lab.act("kill registry");
    assert_eq!(read(&mut lab, &bytes), Err(ErrorKind::Unavailable));
    lab.act("reset");
    assert_eq!(read(&mut lab, &bytes), Ok(7));
}

#[test]
fn serde_reads_a_writers_schema_through_its_references() {
    let mut lab = lab(1);
    let refers = |schema: Value, to: &[&str]| {
        let references = Value::from_iter(to.iter().map(|it| json!({"name": it, "subject": it, "version": 1})));
        json!({"schema": schema.to_string(), "references": references})
    };
    let unit = json!({"type": "enum", "name": "Unit", "symbols": ["G", "KG"]});
    let weight = |unit: &Value| json!({"type": "record", "name": "Weight", "fields": [{"name": "unit", "type": unit}]});
    ask(&mut lab, "POST /subjects/unit/versions", refers(unit.clone(), &[]));
    ask(&mut lab, "POST /subjects/weight/versions", refers(weight(&json!("Unit")), &["unit"]));
    ask(&mut lab, "POST /subjects/t-value/versions", refers(json!(["Unit", "Weight"]), &["weight", "unit"]));
    let read = lab.run(async |app| {
        let registry = Client::new(app.host(), REGISTRY_URL).unwrap();
        let serde = serdes::avro::<Value>(&registry, &weight(&unit).to_string()).unwrap();
        serde.decode_value(app.host(), "t", Some(&Bytes::from_static(&[0, 0, 0, 0, 3, 2, 2]))).await
    });
    assert_eq!(read, Ok(json!({"unit": "KG"})));
}
