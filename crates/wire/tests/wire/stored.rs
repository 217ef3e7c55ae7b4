//! The envelope of Klamm's own files tells damage, a torn write and a newer version apart.

use klamm_wire::stored::{Format, StoredError};

use crate::from_hex;

const FORMAT: Format = Format { name: "example", version: 2 };

type Value = (u64, String);

#[test]
fn the_bytes_on_disk_do_not_change() {
    let file = from_hex("4b4c414d7335673b000200000005e1ae7c838ba2c661ac02026869");
    assert_eq!(FORMAT.seal(&(300_u64, "hi")), file);
    assert_eq!(FORMAT.open::<Value>(&file), Ok((300, "hi".to_owned())));
}

#[test]
fn any_flipped_bit_is_damage() {
    let sound = FORMAT.seal_bytes(b"payload");
    for bit in 0..sound.len() * 8 {
        let mut file = sound.to_vec();
        file[bit / 8] ^= 1 << (bit % 8);
        assert!(matches!(FORMAT.open_bytes(&file), Err(StoredError::Damaged { .. })), "bit {bit}");
    }
}

#[test]
fn any_beginning_is_a_torn_write() {
    let sound = FORMAT.seal_bytes(b"payload");
    for length in 0..sound.len() {
        assert_eq!(FORMAT.open_bytes(&sound[..length]), Err(StoredError::Truncated { name: "example" }));
    }
}

#[test]
fn an_older_version_opens_and_a_newer_one_says_what_to_do() {
    let file = |version| Format { version, ..FORMAT }.seal_bytes(b"payload");
    assert_eq!(FORMAT.open_bytes(&file(1)).unwrap().version, 1);
    let error = FORMAT.open_bytes(&file(3)).unwrap_err();
    assert!(error.is_newer() && error.to_string().ends_with("reads up to 2: run a newer Klamm"), "{error}");
}

#[test]
fn sound_bytes_of_another_shape_are_refused_with_the_reason() {
    let value = FORMAT.seal(&(1_u64, "hi"));
    for (file, reason) in [
        (Format { name: "other", version: 9 }.seal(&(1_u64, "hi")), "it is another kind of file"),
        ("version=1\n".into(), "it does not start as Klamm's files do"),
        (value.repeat(2).into(), "bytes follow its end"),
        (FORMAT.seal(&(1_u64, "hi", 3)), "bytes follow its value"),
        (FORMAT.seal(&1_u64), "its value does not decode"),
    ] {
        let error = FORMAT.open::<Value>(&file).unwrap_err().to_string();
        assert!(error.starts_with(&format!("the example data is damaged: {reason}")), "{error}");
    }
}

#[test]
fn a_torn_tail_is_told_from_damage_in_the_middle() {
    let read = |file: &[u8]| {
        let mut entries = FORMAT.entries(file);
        let sound: Vec<u8> = entries.by_ref().flatten().map(|entry| entry.payload[0]).collect();
        (sound, entries.position(), entries.sound_entry_follows())
    };
    let mut file = [1, 2, 3].map(|number| FORMAT.seal_bytes(&[number])).concat();
    let each = file.len() / 3;
    assert_eq!(read(&file), (vec![1, 2, 3], 3 * each, false));
    assert_eq!(read(&file[..3 * each - 1]), (vec![1, 2], 2 * each, false));
    file[2 * each - 1] ^= 1;
    assert_eq!(read(&file), (vec![1], each, true));
}
