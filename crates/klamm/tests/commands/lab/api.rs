//! The HTTP API's guards, and its agreement with docs/openapi.yaml.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{JSON, Lab};

const OPENAPI: &str = include_str!("../../../../../docs/openapi.yaml");

/// The keys of the file that lie directly under a path of keys.
fn keys_under(path: &[&str]) -> BTreeSet<&'static str> {
    let (mut above, mut found) = (Vec::new(), BTreeSet::new());
    for line in OPENAPI.lines().filter(|line| !line.is_empty()) {
        let key = line.trim_start().split(':').next().unwrap().trim_matches('"');
        above.resize((line.len() - line.trim_start().len()) / 2, "");
        if above == path {
            found.insert(key);
        }
        above.push(key);
    }
    found
}

/// Such as `GET /api/status`.
fn documented_requests() -> BTreeSet<String> {
    let requests =
        |path| keys_under(&["paths", path]).into_iter().map(move |verb| format!("{} {path}", verb.to_uppercase()));
    keys_under(&["paths"]).into_iter().flat_map(requests).collect()
}

#[test]
fn routes_and_their_replies_are_those_of_the_file_that_the_lab_serves() {
    let lab = Lab::start(&["--brokers", "1"]);
    assert_eq!(lab.call("GET /api/openapi.yaml", ""), (200, OPENAPI.to_owned()));
    let (_, index) = lab.call("GET /api", "");
    let routes = index.lines().skip(2).map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "));
    assert_eq!(routes.collect::<BTreeSet<_>>(), documented_requests());

    for request in documented_requests() {
        let ((verb, path), (status, _)) = (request.split_once(' ').unwrap(), lab.call(&request, ""));
        let statuses = keys_under(&["paths", path, &verb.to_lowercase(), "responses"]);
        assert!(statuses.contains(status.to_string().as_str()), "{request} gave {status}");
    }

    for action in ["create topic orders", "add producer careless acks=1 enable.idempotence=false"] {
        lab.act(action);
    }
    lab.act("drop next produce reply");
    lab.act("send 1 records to orders from careless");
    let testimony = r#"{"topic": "orders", "group": "billing", "processed": [{"partition": 0, "offset": 0}]}"#;
    assert_eq!(lab.call("POST /api/testimony", testimony).0, 200);
    let reply = |request| serde_json::from_str::<Value>(&lab.call(request, "").1).unwrap();
    let audit = reply("GET /api/audit?require=no-loss");
    let (status, finding, group) = (reply("GET /api/status"), &audit["findings"][0], &audit["groups"][0]);
    for (schema, value) in [("Status", &status), ("Audit", &audit), ("Finding", finding), ("Group", group)] {
        let fields: BTreeSet<_> = value.as_object().unwrap().keys().map(String::as_str).collect();
        assert_eq!(fields, keys_under(&["components", "schemas", schema, "properties"]), "{schema}");
    }
}

#[test]
fn every_route_refuses_a_foreign_origin_or_host() {
    let mut lab = Lab::start(&["--brokers", "1", "--allow-host", "lab.test"]);
    let (kill, heal) = (r#"{"action": "kill broker 1"}"#, r#"{"action": "heal"}"#);
    let undocumented = ["GET /nowhere", "OPTIONS /api/actions"].map(str::to_owned);
    for request in documented_requests().into_iter().chain(undocumented) {
        for headers in [
            ["Host: localhost:80", "Origin: http://elsewhere.test"],
            ["Host: localhost:80", "Origin: http://localhost:81"],
            ["Host: localhost:80", "Origin: null"],
            ["Host: elsewhere.test", "Origin: http://elsewhere.test"],
            ["Host: elsewhere.test", "Accept: */*"],
        ] {
            assert_eq!(lab.request(&request, &[JSON, headers[0], headers[1]], kill).0, 403, "{request} {headers:?}");
        }
    }
    for headers in [["Host: [::1]:80", "Accept: */*"], ["Host: LAB.test:80", "Origin: http://lab.test:80"]] {
        assert_eq!(lab.request("POST /api/actions", &[JSON, headers[0], headers[1]], heal).0, 200);
    }
    lab.process.line_with("> heal");
    assert!(!lab.process.stderr().contains("> kill"));
}

#[test]
fn bad_request_gets_an_error_that_names_its_fault() {
    let lab = Lab::start(&["--brokers", "1"]);
    let check = |request: &str, body: &str, expected_status: u16, expected: &str| {
        let (status, reply) = lab.call(request, body);
        let reply: Value = serde_json::from_str(&reply).unwrap();
        assert!(status == expected_status && reply["error"].to_string().contains(expected), "{body}: {status} {reply}");
    };
    lab.act("create topic orders");
    check("POST /api/actions", "kill broker 1", 400, "JSON");
    check("POST /api/actions", r#"{"action": "kil broker 1"}"#, 400, "did you mean");
    check("POST /api/actions", r#"{"do": "heal"}"#, 400, "`action`");
    check("GET /api/actions", "", 405, "method");
    check("GET /api/audit?require=no-los", "", 400, "no-loss");
    check("GET /api/audit?requires=no-loss", "", 400, "`require`");
    check("POST /api/testimony", r#"{"topic": "orders", "send": []}"#, 400, "`sent`");
    check("POST /api/testimony", r#"{"topic": "orders", "sent": ["a"]}"#, 400, "record-id");
    check("GET /api/page", "", 400, "WebSocket");
    check("GET /api/nowhere", "", 404, "no such path");
    assert_eq!(lab.request("POST /api/actions", &["Content-Type: text/plain", "Host: localhost"], "{}").0, 415);
}
