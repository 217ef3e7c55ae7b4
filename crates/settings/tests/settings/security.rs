//! Logins and the authorizer: what is read, what is refused, and that no password is ever printed.

use klamm_settings::{AdminSettings, Properties, SettingsError};
use klamm_wire::sasl::Login;
use proptest::prelude::*;

use crate::{PLAIN_NODE, read_node};

const MODULE: &str = "org.apache.kafka.common.security.plain.PlainLoginModule";
const AUTHORIZER: &str = "authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer";
const WITH_SASL: &str = "\
listeners=PLAINTEXT://127.0.0.1:9092,CONTROLLER://127.0.0.1:9093,APPS://127.0.0.1:9094
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,APPS:SASL_PLAINTEXT
sasl.enabled.mechanisms=PLAIN
listener.name.apps.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required \\
    user_ann=\"hunter2\" \\
    user_bo=\"hunter3\";
";

fn client(lines: &str) -> Result<Option<Login>, SettingsError> {
    let file = format!("bootstrap.servers=a:1\nsecurity.protocol=sasl_plaintext\nsasl.mechanism=PLAIN\n{lines}");
    AdminSettings::from_properties(&Properties::parse("f", file.as_bytes())?)
        .map(|(settings, _)| settings.client.credentials.login)
}

#[test]
fn a_login_is_read_as_users_write_it() {
    for (options, token) in [
        (r#"required username="ann" password="a b;c=d";"#, "\0ann\0a b;c=d"),
        ("REQUIRED \\\n  username = 'ann' \\\n  password='say \"hi\"' ;", "\0ann\0say \"hi\""),
        ("optional username=ann /* who */ password=p-1.x serviceName=kafka; // why", "\0ann\0p-1.x"),
        (r#"required username="añn" password="q\\"\\\\\\t\\101";"#, "\0añn\0q\"\\\tA"),
    ] {
        assert_eq!(client(&format!("sasl.jaas.config={MODULE} {options}")).unwrap().unwrap().plain_token(), token);
    }
}

#[test]
fn a_bad_login_is_explained_without_quoting_it() {
    for (value, words) in [
        ("hunter2".to_owned(), "must start with org.apache"),
        ("com.sun.security.auth.module.Krb5LoginModule required;".to_owned(), "the login modules that Klamm has"),
        (format!("{MODULE} required username=a password=hunter2 tokenauth=true;"), "no delegation tokens"),
        (format!("{MODULE} username=a password=hunter2;"), "followed by `required`"),
        (format!("{MODULE} required username=a password=\"hunter2\""), "must end with `;`"),
        (format!("{MODULE} required\n  username=a password=\"hunter2\";"), "end this one with \\"),
        (format!("{MODULE} required username=a password=\"hunter2;"), "the quote at character 86 is not closed"),
        (format!("{MODULE} required username=a password=my hunter2;"), "at character 89"),
        (format!("{MODULE} required password=hunter2;"), "needs username="),
        (format!("{MODULE} required username=hunter2 password='';"), "needs password="),
        (format!("{MODULE} required username=a password=b; hunter2 required;"), "one login module"),
    ] {
        let error = client(&format!("sasl.jaas.config={value}")).unwrap_err().to_string();
        assert!(error.starts_with("f:4: sasl.jaas.config: ") && error.contains(words), "{error}");
        assert!(!error.contains("hunter2"), "{error}");
    }
    for (lines, start) in [
        ("", "f: sasl.jaas.config: must be set"),
        ("sasl.mechanism=OAUTHBEARER", "f:4: sasl.mechanism: must be PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512"),
    ] {
        assert!(client(lines).unwrap_err().to_string().starts_with(start), "{lines}");
    }
}

#[test]
fn each_listener_has_its_own_users_and_no_password_shows() {
    let file = format!("{PLAIN_NODE}{WITH_SASL}{AUTHORIZER}\nsuper.users=User:ann; User:CN=a,OU=b");
    let (node, warnings) = read_node(&file).unwrap();
    assert_eq!(warnings, []);
    let users: Vec<_> =
        node.listeners.iter().map(|listener| listener.protection.users.verify(b"\0bo\0hunter3").ok()).collect();
    assert_eq!(users, [None, None, Some("bo")]);
    let authorizer = node.security.authorizer.as_ref().unwrap();
    assert_eq!(Vec::from_iter(&authorizer.super_users), ["User:CN=a,OU=b", "User:ann"]);
    let login = client(&format!("sasl.jaas.config={MODULE} required username=a password=hunter2;"));
    let all = format!("{node:?} {:?} {:?} {login:?}", node.describe(), Properties::parse("f", file.as_bytes()));
    assert!(!all.contains("hunter"), "{all}");
}

#[test]
fn a_node_whose_logins_cannot_work_or_would_be_weaker_is_refused() {
    let jaas = "listener.name.apps.plain.sasl.jaas.config";
    for (lines, key, words) in [
        ("sasl.enabled.mechanisms=PLAIN,OAUTHBEARER", "sasl.enabled.mechanisms", "must list only PLAIN"),
        (
            &format!(
                "inter.broker.listener.name=APPS\nsasl.mechanism.inter.broker.protocol=SCRAM-SHA-256\n\
                 listener.name.apps.scram-sha-256.sasl.jaas.config={MODULE} required username=a password=b;"
            ),
            "sasl.mechanism.inter.broker.protocol",
            "sasl.enabled.mechanisms must list too",
        ),
        (
            "listener.name.apps.sasl.enabled.mechanisms=GSSAPI",
            "listener.name.apps.sasl.enabled.mechanisms",
            "must list only PLAIN",
        ),
        (&format!("{jaas}={MODULE} required username=a password=b;"), jaas, "nobody could log in"),
        ("inter.broker.listener.name=APPS", "sasl.mechanism.inter.broker.protocol", "must be PLAIN"),
        ("inter.broker.listener.name=APPS\nsasl.mechanism.inter.broker.protocol=PLAIN", jaas, "needs username="),
        (
            "listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:SASL_PLAINTEXT,APPS:PLAINTEXT\n\
             sasl.mechanism.controller.protocol=PLAIN",
            "listener.name.controller.plain.sasl.jaas.config",
            "must be set",
        ),
        ("connections.max.reauth.ms=1000", "connections.max.reauth.ms", "cannot be honoured"),
        ("principal.builder.class=a.B", "principal.builder.class", "cannot be honoured"),
        (
            "listener.name.apps.plain.sasl.server.callback.handler.class=a.B",
            "listener.name.apps.plain.sasl.server.callback.handler.class",
            "cannot be honoured",
        ),
        (&format!("{AUTHORIZER}\nsuper.users=admin"), "super.users", "such as User:admin"),
    ] {
        let error = read_node(&format!("{PLAIN_NODE}{WITH_SASL}{lines}")).unwrap_err();
        assert!(error.key.as_deref() == Some(key) && error.reason.contains(words), "{error}");
    }
}

#[test]
fn security_settings_that_do_nothing_get_a_warning() {
    for (lines, words) in [
        ("super.users=User:ann", "everyone may do everything"),
        ("listener.name.plaintext.plain.sasl.jaas.config=x", "no listener of this node has a use for it"),
        (AUTHORIZER, "refuses its own nodes"),
        (&format!("{AUTHORIZER}\nsuper.users=User:a,User:b"), "separate principals with `;`"),
    ] {
        let (_, warnings) = read_node(&format!("{PLAIN_NODE}{lines}")).unwrap();
        assert!(matches!(&warnings[..], [only] if only.reason.contains(words)), "{warnings:?}");
    }
}

#[test]
fn an_open_cluster_is_warned_of_other_users_than_super_users_on_the_controllers_listener() {
    let jaas = "listener.name.controller.plain.sasl.jaas.config";
    for (is_open, super_users, expected) in
        [(true, "User:node", &[jaas][..]), (true, "User:node;User:ann", &[]), (false, "User:node", &[])]
    {
        let file = format!(
            "{PLAIN_NODE}{WITH_SASL}{AUTHORIZER}
            listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:SASL_PLAINTEXT,APPS:SASL_PLAINTEXT
            sasl.mechanism.controller.protocol=PLAIN
            {jaas}={MODULE} required username=node password=a user_node=a user_ann=b;
            allow.everyone.if.no.acl.found={is_open}
            super.users={super_users}"
        );
        let (_, warnings) = read_node(&file).unwrap();
        assert_eq!(Vec::from_iter(warnings.iter().map(|it| it.key.as_str())), expected, "{warnings:?}");
    }
}

proptest! {
    #[test]
    fn any_options_are_read_or_refused_and_never_printed(options in r#"(username|password|hunter2|é|[ =;"'/*]|\\\\[0-9n]?){0,12}"#) {
        let outcome = client(&format!("sasl.jaas.config={MODULE} required {options}"));
        prop_assert!(outcome.err().is_none_or(|error| !error.to_string().contains("hunter2")));
    }
}
