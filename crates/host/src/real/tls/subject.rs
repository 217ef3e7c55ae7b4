//! A certificate's subject as Java spells it (RFC 2253), so that the principals in existing ACLs keep their meaning.

use x509_parser::asn1_rs::{FromDer, Tag, ToDer};
use x509_parser::certificate::X509Certificate;
use x509_parser::x509::{AttributeTypeAndValue, RelativeDistinguishedName};

/// Any other attribute goes by its number, with its value in hexadecimal.
const KEYWORDS: [(&str, &str); 9] = [
    ("2.5.4.3", "CN"),
    ("2.5.4.6", "C"),
    ("2.5.4.7", "L"),
    ("2.5.4.8", "ST"),
    ("2.5.4.9", "STREET"),
    ("2.5.4.10", "O"),
    ("2.5.4.11", "OU"),
    ("0.9.2342.19200300.100.1.1", "UID"),
    ("0.9.2342.19200300.100.1.25", "DC"),
];

pub(super) fn of(der: &[u8]) -> Option<String> {
    let (_, certificate) = X509Certificate::from_der(der).ok()?;
    let part =
        |set: &RelativeDistinguishedName<'_>| Some(set.iter().map(attribute).collect::<Option<Vec<_>>>()?.join("+"));
    let mut parts = certificate.subject().iter_rdn().map(part).collect::<Option<Vec<_>>>()?;
    parts.reverse();
    Some(parts.join(","))
}

fn attribute(attribute: &AttributeTypeAndValue<'_>) -> Option<String> {
    let (number, value) = (attribute.attr_type().to_id_string(), attribute.attr_value());
    let keyword = KEYWORDS.iter().find(|(known, _)| *known == number).map(|(_, keyword)| *keyword);
    let is_text = [Tag::Utf8String, Tag::PrintableString, Tag::Ia5String, Tag::T61String].contains(&value.tag());
    Some(match (keyword, str::from_utf8(value.data)) {
        (Some(keyword), Ok(text)) if is_text => format!("{keyword}={}", escaped(text)),
        _ => {
            let digits: Vec<_> = value.to_der_vec().ok()?.iter().map(|byte| format!("{byte:02x}")).collect();
            format!("{}=#{}", keyword.unwrap_or(&number), digits.concat())
        }
    })
}

/// Without this, a name that holds a comma could pass for another.
fn escaped(text: &str) -> String {
    let blanks = [' ', '\r'];
    let inner = text.len() - text.trim_start_matches(blanks).len()..text.trim_end_matches(blanks).len();
    let spelt = text.char_indices().map(|(at, character)| match character {
        '\0' => r"\00".to_owned(),
        _ if ",=+<>#;\"\\".contains(character) || !inner.contains(&at) => format!(r"\{character}"),
        _ => character.to_string(),
    });
    spelt.collect()
}
