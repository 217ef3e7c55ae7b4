//! What real properties files are found to survive.

use klamm_lab::internal::Concern::{Availability, Duplicates, Loss, Order};
use klamm_lab::internal::FaultClass::{self, *};
use klamm_lab::internal::Party::{Consumer, Producer};
use klamm_lab::internal::{
    AssessmentRow, Assessor, Concern, ConfigFile, ConfigFiles, Dialect, Harm, Party, Remedy, Scenario,
};
use klamm_settings::Properties;
use serde_json::{Value, json};

const STOCK: &str = include_str!("../../../settings/tests/settings/stock.properties");

/// The server's, the topic's, the producer's and the consumer's. An empty one is not given.
fn files(texts: [&str; 4]) -> ConfigFiles {
    let parse = |role: ConfigFile| {
        let text = Some(texts[role as usize]).filter(|text| !text.is_empty())?;
        Some(Properties::parse(&format!("{role}.properties"), text.as_bytes()).unwrap())
    };
    ConfigFiles { properties: ConfigFile::ALL.map(parse), dialect: None }
}

fn assessor(texts: [&str; 4]) -> Assessor {
    Assessor::new(files(texts)).unwrap()
}

/// What was read, without any fault run.
fn reading(texts: [&str; 4]) -> Value {
    serde_json::to_value(assessor(texts).conclude(vec![])).unwrap()
}

fn harm(row: &AssessmentRow, side: Party, concern: Concern) -> Option<Harm> {
    row.evidence(side, concern).map(|evidence| evidence.harm)
}

fn fix(row: &AssessmentRow, side: Party, concern: Concern) -> Option<Vec<String>> {
    match row.evidence(side, concern).unwrap().fix.as_ref().unwrap() {
        Remedy::Confirmed { changes, .. } => {
            Some(changes.iter().map(|it| format!("{}={}", it.key, it.value)).collect())
        }
        Remedy::NoneFound { .. } => None,
        Remedy::NotSought => panic!("the search ran out of time"),
    }
}

fn assert_scenarios_pass(row: &AssessmentRow) {
    for evidence in row.cells.iter().filter_map(|cell| cell.evidence.as_ref()) {
        let scenario = Scenario::parse(&evidence.file, evidence.scenario.as_bytes()).unwrap();
        assert!(evidence.scenario.contains("- expect: "));
        let report = scenario.run(scenario.seed.unwrap()).unwrap();
        assert!(report.passed, "{report}");
    }
}

#[test]
fn each_rung_of_the_durability_ladder_survives_what_the_one_below_does_not() {
    macro_rules! rung {
        ($($name:literal),*) => {{
            let [producer, topic] = [$(include_str!(concat!("../../../../examples/ladder/", $name, ".properties"))),*];
            assessor(["", topic, producer, ""])
        }};
    }
    let rungs = [
        rung!("acks-0", "min-isr-1"),
        rung!("acks-1", "min-isr-1"),
        rung!("acks-all", "min-isr-1"),
        rung!("acks-all", "min-isr-2"),
        rung!("idempotent", "min-isr-2"),
    ];
    let steps: [(usize, FaultClass, Concern, Harm); 5] = [
        (0, LostReply, Loss, Harm::Dropped),
        (1, BrokerKilled, Loss, Harm::Lost),
        (2, SplitThenCrash, Loss, Harm::Lost),
        (3, LostReply, Duplicates, Harm::Duplicated),
        (3, RefusedRequest, Order, Harm::Reordered),
    ];
    for (below, class, concern, suffered) in steps {
        let found = |rung: usize| harm(&rungs[rung].survey(class).unwrap(), Producer, concern);
        assert_eq!((found(below), found(below + 1)), (Some(suffered), None), "rung {below}: {class}: {concern}");
    }
}

#[test]
fn a_fix_is_in_the_files_own_dialect_and_holds_all_that_it_needs() {
    let row = assessor(["", "", "request.required.acks=1\nmax.in.flight=20", ""]).assess(RefusedRequest).unwrap();
    let wanted = ["enable.idempotence=true", "max.in.flight=5", "request.required.acks=all"];
    assert_eq!(fix(&row, Producer, Order).unwrap(), wanted);
    assert_scenarios_pass(&row);
}

#[test]
fn a_crash_makes_javas_consumer_repeat_and_librdkafkas_skip() {
    let consumer = "session.timeout.ms=6000\nheartbeat.interval.ms=1000\nauto.commit.interval.ms=2000";
    let crash = |dialect| {
        let files = ConfigFiles { dialect: Some(dialect), ..files(["", "", "", consumer]) };
        Assessor::new(files).unwrap().assess(ConsumerCrash).unwrap()
    };
    let java = crash(Dialect::Java);
    assert_eq!((harm(&java, Consumer, Loss), harm(&java, Producer, Duplicates)), (None, None));
    assert_eq!(fix(&java, Consumer, Duplicates), None);
    let librdkafka = crash(Dialect::Librdkafka);
    assert_eq!(fix(&librdkafka, Consumer, Loss).unwrap(), ["enable.auto.offset.store=false"]);
    assert_scenarios_pass(&librdkafka);
}

#[test]
fn a_crashed_transaction_is_read_unless_the_consumer_reads_committed() {
    let row = assessor(["", "", "transactional.id=pay-1", ""]).assess(ProducerCrash).unwrap();
    assert_eq!(harm(&row, Consumer, Duplicates), Some(Harm::ReadAborted));
    assert_eq!(fix(&row, Consumer, Duplicates).unwrap(), ["isolation.level=read_committed"]);
    assert_eq!(harm(&row, Producer, Loss), None);
}

#[test]
fn a_min_isr_with_no_replica_to_spare_blocks_writes() {
    let strict = assessor(["", "min.insync.replicas=3", "", ""]).assess(BrokerKilled).unwrap();
    assert_eq!(fix(&strict, Producer, Availability).unwrap(), ["min.insync.replicas=2"]);
    assert_scenarios_pass(&strict);
}

#[test]
fn lingering_hides_no_loss() {
    for (producer, class) in [("acks=1\nlinger.ms=20", BrokerKilled), ("acks=1\nlinger.ms=100", DiskLost)] {
        let row = assessor(["", "", producer, ""]).survey(class).unwrap();
        assert_eq!(harm(&row, Producer, Loss), Some(Harm::Lost), "{producer}");
    }
}

#[test]
fn a_fix_that_leaves_a_milder_harm_is_named_with_it() {
    let assessor = assessor(["", "", "message.timeout.ms=30000\ntransactional.id=x", "enable.partition.eof=false"]);
    let row = assessor.assess(RackLost).unwrap();
    assert_eq!(harm(&row, Producer, Availability), Some(Harm::Blocked));
    assert_eq!(fix(&row, Producer, Availability).unwrap(), ["broker.rack=ITS-RACK"]);
    let said = assessor.conclude(vec![row]).to_string().split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(said.contains("A milder harm remains after") && said.contains(" FAILED)."), "{said}");
}

#[test]
fn a_consumer_with_a_stale_position_gets_its_time_to_recover() {
    // Whether a position ends up stale is a matter of timing, which the interval moves.
    let mut rows = (0..12).map(|step| {
        let consumer = format!("auto.commit.interval.ms={}", 5000 - 100 * step);
        let row = assessor(["", "", "acks=1\nretries=0", &consumer]).survey(PowerLoss).unwrap();
        assert_eq!((harm(&row, Producer, Loss), harm(&row, Consumer, Availability)), (Some(Harm::Lost), None));
        row
    });
    let waits = "try: wait until consumer billing received";
    let stale = rows.find(|row| row.evidence(Producer, Loss).unwrap().scenario.contains(waits));
    assert_scenarios_pass(&stale.expect("some position is stale"));
}

#[test]
fn keys_that_only_end_like_a_setting_are_left_out() {
    let keys = [
        "schema.registry.request.timeout.ms",
        "spring.kafka.properties.schema.registry.retry.backoff.ms",
        "confluent.monitoring.interceptor.acks",
        "vault.client.http.retries",
        "spring.kafka.consumer.properties.request.timeout.ms",
        "spring.kafka.bootstrap-servers",
    ];
    let producer = keys.map(|key| format!("{key}=1\n")).concat();
    assert_eq!(reading(["", "", &producer, ""])["inputs"][2]["left_out"], json!({"not Kafka's": keys}));
}

#[test]
fn syncing_and_waiting_for_followers_cost_latency() {
    let median = |topic, producer| reading(["", topic, producer, ""])["latency"]["median_ms"].as_f64().unwrap();
    let rising = [median("", "acks=0"), median("", "acks=1"), median("", "acks=all"), median("flush.messages=1", "")];
    assert!(rising.is_sorted_by(|less, more| less + 1.0 < *more), "{rising:?}");
}

#[test]
fn every_key_is_accounted_for_and_no_secret_gets_out() {
    let producer = "bootstrap.servers=hunter2.example:9092\nacks=1\nsecurity.protocol=SASL_SSL\n\
        sasl.jaas.config=x required \\\n  password=\"hunter2\";\nssl.keystore.key=-----BEGIN\nhunter2+Zm9v==\nhunter2\n\
        value.serializer=com.hunter2.Json\nschema.registry.url=https://u:hunter2@r\npartitioner.class=hunter2.P\n\
        client.id=hunter2\nauto.offset.reset=earliest";
    let server = format!("{STOCK}\nlistener.name.a.plain.sasl.jaas.config=hunter2\nbroker.rack=hunter2");
    let consumer = "sasl.username=hunter2\nsasl.password=hunter2\ngroup.id=hunter2\ngroup.instance.id=hunter2";
    let texts = [&server, "", producer, consumer];
    let assessor = assessor(texts);
    let rows = vec![assessor.survey(RefusedRequest).unwrap()];
    let assessment = assessor.conclude(rows);
    let json = serde_json::to_value(&assessment).unwrap();
    assert!(assessment.findings().count() > 0 && !format!("{assessment}{json}").contains("hunter2"));
    assert!(assessment.to_string().lines().all(|line| line.len() <= 100));
    for (given, input) in files(texts).properties.iter().zip(json["inputs"].as_array().unwrap()) {
        let left_out = input["left_out"].as_object().unwrap().values().map(|keys| keys.as_array().unwrap().len());
        let told = input["used"].as_object().unwrap().len() + left_out.sum::<usize>();
        assert_eq!(told, given.iter().flat_map(Properties::iter).count());
    }
    assert_eq!([2, 3].map(|client| &json["inputs"][client]["dialect"]), ["java", "librdkafka"]);
}

#[test]
fn the_dialect_decides_the_defaults() {
    let is_idempotent = |producer| reading(["", "", producer, ""])["cluster"]["idempotent"].clone();
    assert_eq!(is_idempotent("key.serializer=a.B"), true);
    assert_eq!(is_idempotent("queue.buffering.max.ms=0.5\nmessage.timeout.ms=0"), false);
    assert_eq!(is_idempotent("sasl.mechanisms=PLAIN\ntransactional.id=a\ntransaction.timeout.ms=10000"), true);
}

#[test]
fn awkward_settings_are_scaled_and_it_is_said() {
    let server = "broker.session.timeout.ms=3600000\nreplica.fetch.wait.max.ms=0";
    let json = reading([server, "partitions=1000\nreplication.factor=9", "", "auto.offset.reset=none"]);
    assert_eq!([&json["cluster"]["partitions"], &json["cluster"]["brokers"]], [3, 5]);
    let notes = ["1000 partitions", "9 replicas"].iter().zip([3, 5]);
    let notes: Vec<_> = notes.map(|(what, to)| format!("{what} are scaled to {to} to keep the runs quick")).collect();
    assert_eq!(json["inputs"][1]["notes"], json!(notes));
    assert!(json["inputs"][0]["notes"][0].as_str().unwrap().starts_with("broker.session.timeout.ms is scaled to 1m"));
}

#[test]
fn bad_input_is_refused_with_its_place_and_without_its_value() {
    for (texts, wanted) in [
        (
            ["", "\nmin.insync.replica=2", "", ""],
            "topic.properties:2: min.insync.replica: unknown; did you mean min.in",
        ),
        (
            ["", "", "spring.kafka.producer.acks=1", ""],
            "producer.properties:1: spring.kafka.producer.acks: is not Kafka's own name; write acks,",
        ),
        (["", "", "spring.kafka.producer.transaction-id-prefix=hunter2", ""], "write transactional.id,"),
        (["", "", "spring.kafka.producer.properties[linger.ms]=9", ""], "write linger.ms,"),
        (["", "", "shop.acks=1", ""], "write acks,"),
        (["", "", "", "spring.kafka.consumer.enable-auto-commit=false"], "write enable.auto.commit,"),
        (["", "", "", "spring.kafka.consumer.auto-commit-interval=1s"], "write auto.commit.interval.ms,"),
        (["KAFKA_MIN_INSYNC_REPLICAS=1", "", "", ""], "write min.insync.replicas,"),
        (["", "partitons=2", "", ""], "topic.properties:1: partitons: unknown; did you mean partitions?"),
        (["", "", "mesage.timeout.ms=1\ndebug=all", ""], ":1: mesage.timeout.ms: unknown; did you mean message.time"),
        (["", "", "acks=all\\\nsasl.password=hunter2", ""], "producer.properties:1: acks: is neither a number nor"),
        (["", "", "acks=${hunter2}", ""], "acks: holds a placeholder"),
        (["", "", "acks=1\nenable.idempotence=true", ""], "producer.properties:1: acks: must be all when"),
        (["", "", "acks=1\nrequest.required.acks=0", ""], "sets what producer.properties:1 already does"),
        (["", "", "max.block.ms=1\nmessage.timeout.ms=9", ""], "choose with --dialect"),
        (["", "max.message.bytes=1", "", ""], "even without a fault: the producer got MESSAGE_TOO_LARGE"),
        (["transaction.max.timeout.ms=1000", "", "transactional.id=a", ""], "INVALID_TRANSACTION_TIMEOUT"),
        (["", "", "", "session.timeout.ms=4000"], "INVALID_SESSION_TIMEOUT"),
    ] {
        let error = Assessor::new(files(texts)).err().expect(wanted).to_string();
        assert!(error.contains(wanted) && !error.contains("hunter2"), "{error}");
    }
}
