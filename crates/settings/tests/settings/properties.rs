//! The syntax of a file. Where a test speaks of Java, `java.util.Properties` gives the same entries.

use klamm_settings::Properties;
use proptest::prelude::*;

fn parse(bytes: &[u8]) -> Properties {
    Properties::parse("f", bytes).unwrap()
}

#[track_caller]
fn check(file: impl AsRef<[u8]>, expected: &[(&str, &str)]) {
    assert_eq!(parse(file.as_ref()).iter().collect::<Vec<_>>(), expected);
}

fn refusal(bytes: &[u8]) -> String {
    Properties::parse("f", bytes).unwrap_err().to_string()
}

#[test]
fn keys_end_where_java_ends_them() {
    for file in ["a=1", "a:1", "a 1", "a\t1", "a\x0c1", "  a = 1", "a : 1", "a=1\n", "a=0\na=1"] {
        check(file, &[("a", "1")]);
    }
    check("a", &[("a", "")]);
    check("=1", &[("", "1")]);
    check("a==1", &[("a", "=1")]);
    check("a = : 1", &[("a", ": 1")]);
    check("a b=1", &[("a", "b=1")]);
    check("a=1  ", &[("a", "1  ")]);
    check(r"a\=b\:c\ d=1", &[("a=b:c d", "1")]);
    check(r"a\\=1", &[(r"a\", "1")]);
}

#[test]
fn comments_are_whole_lines_as_in_java() {
    check("# a=1\n  ! b=2\n\n \t\nc=3 # kept", &[("c", "3 # kept")]);
    check("# does not continue \\\na=1", &[("a", "1")]);
    check("a=1,\\\n# 2", &[("a", "1,# 2")]);
}

#[test]
fn lines_continue_as_in_java() {
    check("a=1,\\\n    2,\\\r\n\t3", &[("a", "1,2,3")]);
    check("a\\\n  b=1", &[("ab", "1")]);
    check("a=1\\\\\nb=2", &[("a", r"1\"), ("b", "2")]);
    check("a=1\\\\\\\nb=2", &[("a", r"1\b=2")]);
    check("a=1\\\n\nb=2", &[("a", "1"), ("b", "2")]);
    check("a=1\\", &[("a", "1")]);
}

#[test]
fn escapes_are_those_of_java() {
    check(r"a=\t\n\r\f\q\\", &[("a", "\t\n\r\x0cq\\")]);
    check(r"a=\u00e9\uD83D\ude00", &[("a", "é😀")]);
    check(r"a=\ 1", &[("a", " 1")]);
}

#[test]
fn every_line_ending_gives_the_same_entries_and_line_numbers() {
    for ending in ["\n", "\r\n", "\r"] {
        let properties = parse("# c\na=1\\\n 2\n\nb=3\n".replace('\n', ending).as_bytes());
        assert_eq!(properties.iter().collect::<Vec<_>>(), [("a", "12"), ("b", "3")]);
        assert_eq!([properties.origin("a").line, properties.origin("b").line], [Some(2), Some(5)]);
    }
}

#[test]
fn files_are_read_in_the_encodings_that_editors_write() {
    let utf16 = |bytes: fn(u16) -> [u8; 2]| "\u{feff}a=é\r\n".encode_utf16().flat_map(bytes).collect::<Vec<_>>();
    let files =
        ["a=é".into(), "\u{feff}a=é".into(), b"a=\xe9".to_vec(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)];
    for file in files {
        check(file, &[("a", "é")]);
    }
    check("\u{feff}# comment\na=1", &[("a", "1")]);
}

#[test]
fn what_cannot_be_read_is_refused_with_its_place() {
    assert_eq!(
        refusal(b"a=1\nlog.dirs=C:\\users\\kafka"),
        r"f:2: log.dirs: \u needs four hexadecimal digits; write a backslash itself as \\"
    );
    assert_eq!(refusal(b"a\0=\x001\0"), "f: the file holds NUL bytes, so it is not text; save it as UTF-8");
    assert_eq!(refusal(b"\xff\xfea\0="), "f: the file starts as UTF-16, but is damaged or cut short");
}

#[test]
fn an_override_wins_and_is_named_as_the_origin() {
    let mut properties = parse(b"a=1");
    properties.set_assignment("--override", "a=x=y").unwrap();
    assert_eq!((properties.get("a"), &*properties.origin("a").to_string()), (Some("x=y"), "--override"));
    let error = properties.set_assignment("--override", "a").unwrap_err();
    assert_eq!(error.to_string(), "--override: a: expected KEY=VALUE");
}

proptest! {
    #[test]
    fn any_entry_survives_being_escaped(key in "[^\\x00]{0,12}", value in "[^\\x00]{0,12}") {
        let escape = |text: &str| text.encode_utf16().map(|unit| format!("\\u{unit:04x}")).collect::<String>();
        check(format!("{}={}", escape(&key), escape(&value)), &[(&key, &value)]);
    }

    #[test]
    fn the_only_fault_of_a_text_is_a_bad_escape(file in "[ \t\r\n=:#!\\\\ua0é]{0,40}") {
        if let Err(error) = Properties::parse("f", file.as_bytes()) {
            prop_assert!(error.reason.starts_with(r"\u") && error.origin.line.is_some(), "{error}");
        }
    }
}
