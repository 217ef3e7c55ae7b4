//! librdkafka's names, values and defaults, put in the terms of the Java client, which are those of Klamm's own.

use klamm_settings::Kind;

use super::{ConfigFile, Read, Reading};

/// Not a setting of Java's: whether a record counts as done once it is handed to the app.
pub(in crate::assess) const OFFSET_STORE: &str = "enable.auto.offset.store";
pub(super) const OWN_RESETS: [&str; 5] = ["smallest", "beginning", "largest", "end", "error"];
const FOR_EVER: &str = "2147483647";

/// A setting's Java name, librdkafka's names for it, and librdkafka's default where it is not Java's.
type Row = (&'static str, &'static [&'static str], Option<&'static str>);

const CLIENT: &[Row] = &[
    ("metadata.max.age.ms", &["topic.metadata.refresh.interval.ms"], None),
    ("reconnect.backoff.ms", &["reconnect.backoff.ms"], Some("100")),
    ("reconnect.backoff.max.ms", &["reconnect.backoff.max.ms"], Some("10000")),
    ("retry.backoff.ms", &["retry.backoff.ms"], None),
    ("retry.backoff.max.ms", &["retry.backoff.max.ms"], None),
    ("socket.connection.setup.timeout.ms", &["socket.connection.setup.timeout.ms"], Some("30000")),
];

const PRODUCER: &[Row] = &[
    ("acks", &["acks", "request.required.acks"], None),
    ("enable.idempotence", &["enable.idempotence"], Some("false")),
    ("retries", &["retries", "message.send.max.retries"], None),
    ("delivery.timeout.ms", &["message.timeout.ms", "delivery.timeout.ms"], Some("300000")),
    ("request.timeout.ms", &["request.timeout.ms", "socket.timeout.ms"], None),
    ("linger.ms", &["linger.ms", "queue.buffering.max.ms"], None),
    ("batch.size", &["batch.size"], Some("1000000")),
    ("buffer.memory", &["queue.buffering.max.kbytes"], Some("1073741824")),
    ("max.request.size", &["message.max.bytes"], Some("1000000")),
    (IN_FLIGHT, &[IN_FLIGHT, "max.in.flight"], Some("1000000")),
    ("compression.type", &["compression.type", "compression.codec"], None),
    ("transactional.id", &["transactional.id"], None),
    ("transaction.timeout.ms", &["transaction.timeout.ms"], None),
];
const IN_FLIGHT: &str = "max.in.flight.requests.per.connection";

const CONSUMER: &[Row] = &[
    ("request.timeout.ms", &["socket.timeout.ms"], Some("60000")),
    ("group.instance.id", &["group.instance.id"], None),
    ("group.protocol", &["group.protocol"], None),
    ("session.timeout.ms", &["session.timeout.ms"], None),
    ("heartbeat.interval.ms", &["heartbeat.interval.ms"], None),
    ("max.poll.interval.ms", &["max.poll.interval.ms"], None),
    // A poll returns one record.
    ("max.poll.records", &[], Some("1")),
    ("enable.auto.commit", &["enable.auto.commit", "auto.commit.enable"], None),
    ("auto.commit.interval.ms", &["auto.commit.interval.ms"], None),
    (OFFSET_STORE, &[OFFSET_STORE], None),
    ("auto.offset.reset", &["auto.offset.reset"], None),
    ("isolation.level", &["isolation.level"], Some("read_committed")),
    ("fetch.min.bytes", &["fetch.min.bytes"], None),
    ("fetch.max.wait.ms", &["fetch.wait.max.ms"], None),
    ("fetch.max.bytes", &["fetch.max.bytes"], None),
    ("max.partition.fetch.bytes", &["max.partition.fetch.bytes", "fetch.message.max.bytes"], None),
];

/// Known to librdkafka, and of no use here.
const OTHERS: &str = "\
    allow.auto.create.topics api.version.fallback.ms api.version.request api.version.request.timeout.ms \
    batch.num.messages bootstrap.servers broker.address.family broker.address.ttl broker.version.fallback \
    builtin.features check.crcs client.dns.lookup client.id client.rack compression.level connections.max.idle.ms \
    consume.callback.max.messages coordinator.query.interval.ms debug delivery.report.only.error \
    enable.gapless.guarantee enable.metrics.push enable.partition.eof enable.random.seed \
    enable.ssl.certificate.verification fetch.error.backoff.ms fetch.queue.backoff.ms group.id group.protocol.type \
    group.remote.assignor internal.termination.signal log.connection.close log.queue log.thread.name log_level \
    max.in.flight max.in.flight.requests.per.connection message.copy.max.bytes message.max.bytes \
    metadata.broker.list metadata.max.age.ms metadata.recovery.rebootstrap.trigger.ms metadata.recovery.strategy \
    offset.store.method partition.assignment.strategy partitioner plugin.library.paths \
    queue.buffering.backpressure.threshold queue.buffering.max.messages queued.max.messages.kbytes \
    queued.min.messages queuing.strategy receive.message.max.bytes request.timeout.ms sasl.mechanisms sasl.password \
    sasl.username socket.keepalive.enable socket.max.fails socket.nagle.disable socket.receive.buffer.bytes \
    socket.send.buffer.bytes ssl.ca.location ssl.ca.pem ssl.certificate.location ssl.certificate.pem \
    ssl.key.location ssl.key.pem statistics.interval.ms sticky.partitioning.linger.ms topic.blacklist \
    topic.metadata.propagation.max.ms topic.metadata.refresh.fast.interval.ms topic.metadata.refresh.sparse";

fn rows(role: ConfigFile) -> impl Iterator<Item = &'static Row> {
    CLIENT.iter().chain(if role == ConfigFile::Producer { PRODUCER } else { CONSUMER })
}

pub(super) fn knows(role: ConfigFile, key: &str) -> bool {
    java_name(role, key).is_some() || OTHERS.split(' ').any(|known| known == key)
}

pub(super) fn java_name(role: ConfigFile, key: &str) -> Option<&'static str> {
    rows(role).find(|(_, names, _)| names.contains(&key)).map(|(java, ..)| *java)
}

pub(super) fn suggest(role: ConfigFile, key: &str) -> Option<&'static str> {
    crate::action::suggestion(key, rows(role).flat_map(|(_, names, _)| names.iter().copied()))
}

impl Reading {
    /// What this file calls, or would call, the setting that Java calls `java`.
    pub fn spelling<'a>(&self, java: &'a str) -> &'a str {
        let row = rows(self.role).find(|row| row.0 == java && self.dialect == Some(super::Dialect::Librdkafka));
        let names = row.map_or(&[][..], |row| row.1);
        names.iter().find(|name| self.has(name)).or(names.first()).copied().unwrap_or(java)
    }

    pub(super) fn take_from_librdkafka(&mut self, key: &str, java: &'static str) -> Read {
        let given = self.value(key)?.to_ascii_lowercase();
        let is_flag = self.role.scope().find(java).is_none_or(|setting| setting.kind == Kind::Boolean);
        let number = given.parse::<f64>().ok().filter(|number| number.is_finite());
        let value = match (java, given.as_str(), number) {
            (_, "true" | "t" | "1", _) if is_flag => "true".to_owned(),
            (_, "false" | "f" | "0", _) if is_flag => "false".to_owned(),
            _ if is_flag => return Err(self.error(key, "must be true or false")),
            ("auto.offset.reset", "smallest" | "beginning", _) => "earliest".to_owned(),
            ("auto.offset.reset", "largest" | "end", _) => "latest".to_owned(),
            ("auto.offset.reset", "error", _) => "none".to_owned(),
            ("delivery.timeout.ms", "0", _) | ("metadata.max.age.ms", "-1", _) => FOR_EVER.to_owned(),
            ("linger.ms", _, Some(ms)) => ms.round().to_string(),
            ("buffer.memory", _, Some(kilobytes)) => (kilobytes * 1024.0).to_string(),
            // The broker's timeout and the client's are one setting in Java, and the shorter of them strikes first.
            ("request.timeout.ms", _, Some(ms)) => self.number(java).map_or(ms, |it| ms.min(it as f64)).to_string(),
            _ => given,
        };
        if java == OFFSET_STORE {
            self.used.insert(key.to_owned(), value);
            return Ok(());
        }
        if java != "request.timeout.ms" {
            self.refuse_second_name(key, java)?;
        }
        self.take(key, java, &value)
    }

    pub(super) fn add_librdkafka_defaults(&mut self) {
        if self.has("transactional.id") && self.role == ConfigFile::Producer {
            self.fall_back("enable.idempotence", "true");
            self.fall_back("delivery.timeout.ms", self.number("transaction.timeout.ms").unwrap_or(60_000));
        }
        if self.values.get("enable.idempotence") == Some("true") {
            self.fall_back(IN_FLIGHT, 5);
        }
        for (java, _, default) in rows(self.role) {
            default.iter().for_each(|default| self.fall_back(java, default));
        }
        // A request waits no longer than its first record may.
        if let Some(delivery) = self.number("delivery.timeout.ms") {
            let left = delivery.saturating_sub(self.number("linger.ms").unwrap_or(5)).max(1);
            if left < self.number("request.timeout.ms").unwrap_or(30_000) {
                self.values.set(&self.values.origin("delivery.timeout.ms").to_string(), "request.timeout.ms", left);
            }
        }
        if self.number("auto.commit.interval.ms") == Some(0) {
            self.values.set("librdkafka", "enable.auto.commit", "false");
        }
    }

    pub fn number(&self, java: &str) -> Option<u64> {
        self.values.get(java)?.parse().ok()
    }

    fn fall_back(&mut self, java: &str, value: impl ToString) {
        if self.values.get(java).is_none() {
            self.values.set("librdkafka's defaults", java, value);
        }
    }
}
