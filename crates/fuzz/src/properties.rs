//! Properties files, and the settings of each kind that they hold. No message may quote the line that follows them.

use klamm_mirror::Config;
use klamm_settings::{
    ConsumerSettings, NodeSettings, ProducerSettings, Properties, Scope, SettingsError, StreamsSettings, Warning,
};

const SECRET: &str = "hunter2";
const CLIENT: &str = "bootstrap.servers=a:1\napplication.id=app\n";
const MIRROR: &str = "clusters=a,b\na.bootstrap.servers=a:1\nb.bootstrap.servers=b:1\na->b.enabled=true\n";
const NODE: &str = "node.id=1\nprocess.roles=broker,controller\nlisteners=PLAINTEXT://a:1,CONTROLLER://a:2\n\
                    controller.listener.names=CONTROLLER\ncontroller.quorum.voters=1@a:2\nlog.dirs=/data\n";
const MODULE: &str = "org.apache.kafka.common.security.plain.PlainLoginModule required";

/// Whether it was accepted, and all that was said of it.
type Verdict = (bool, String);
type Read<T> = Result<(T, Vec<Warning>), SettingsError>;

/// The first byte chooses the kind of file, and the rest follows what that kind cannot do without.
pub fn run(input: &[u8]) -> bool {
    let Some((kind, lines)) = input.split_first() else { return false };
    let file = |start: &str| [start.as_bytes(), lines, b"\nssl.key.password=", SECRET.as_bytes()].concat();
    let (is_accepted, said) = match kind % 6 {
        0 => judge(&file(NODE), NodeSettings::from_properties),
        1 => judge(&file(CLIENT), ProducerSettings::from_properties),
        2 => judge(&file(CLIENT), ConsumerSettings::from_properties),
        3 => judge(&file(CLIENT), StreamsSettings::from_properties),
        4 => match Config::parse("f", &file(MIRROR)) {
            Ok(config) => (true, config.warnings().concat()),
            Err(error) => (false, error.to_string()),
        },
        _ => (Properties::parse("f", lines).is_ok(), String::new()),
    };
    let is_told_on_purpose =
        String::from_utf8_lossy(lines).replace(|c: char| !c.is_ascii_alphanumeric(), "").contains("unter2");
    assert!(is_told_on_purpose || !said.to_lowercase().contains(SECRET), "{said}");
    is_accepted
}

fn judge<T>(file: &[u8], read: fn(&Properties) -> Read<T>) -> Verdict {
    match Properties::parse("f", file).and_then(|properties| read(&properties)) {
        Ok((_, warnings)) => (true, warnings.iter().map(Warning::to_string).collect()),
        Err(error) => (false, error.to_string()),
    }
}

pub fn seeds() -> Vec<Vec<u8>> {
    let secured = format!(
        "listener.security.protocol.map=PLAINTEXT:SASL_SSL,CONTROLLER:SSL\ninter.broker.listener.name=PLAINTEXT\n\
         sasl.enabled.mechanisms=PLAIN\nsasl.mechanism.inter.broker.protocol=PLAIN\nssl.keystore.location=k\n\
         listener.name.plaintext.plain.sasl.jaas.config={MODULE} username=a password='b\\\\101' /* c */ user_a=\"b\";\n\
         ssl.principal.mapping.rules=RULE:^CN=(.*?),O=a$/$1/L,DEFAULT\nsuper.users=User:a;User:b"
    );
    let login =
        format!("security.protocol=SASL_SSL\nsasl.mechanism=PLAIN\nsasl.jaas.config={MODULE} username=a password=b;");
    let mut seeds = vec![
        (0, secured),
        (
            0,
            "advertised.listeners=PLAINTEXT://[::1]:3\n# c\nlog.retention.hours : 1\\\n  2\r\nbroker.rack \\u00e9"
                .to_owned(),
        ),
        (1, login.clone()),
        (2, "group.id=g\ngroup.protocol=consumer".to_owned()),
        (3, format!("{login}\nprocessing.guarantee=exactly_once_v2\nproducer.linger.ms=5\ntopic.retention.ms=1")),
        (
            4,
            "a->b.topics=x.*, y{2}\nb->a.enabled=true\ntopics.exclude=z\na.consumer.isolation.level=read_committed"
                .to_owned(),
        ),
    ];
    // Every setting, with its default.
    for (kind, scope) in [(0, Scope::Node), (1, Scope::Producer), (2, Scope::Consumer), (3, Scope::Streams)] {
        let lines = scope.settings().filter_map(|setting| Some(format!("{}={}", setting.name, setting.default?)));
        seeds.extend(lines.map(|line| (kind, line)));
    }
    let utf16 = [5, 0xFF, 0xFE, b'a', 0, b'=', 0, b'b', 0].to_vec();
    let all = seeds.into_iter().map(|(kind, lines)| [vec![kind], lines.into_bytes()].concat()).chain([utf16]);
    // Some defaults do not go with the rest of these files.
    all.enumerate().filter(|(place, seed)| *place < 6 || run(seed)).map(|(_, seed)| seed).collect()
}
