//! The ids of machines in a scene.

use crate::shot::client_id;

/// The id for the source of a view or an event, or for the name of a simulated machine: `broker 1`, `controller 2`,
/// or `client` and a client's name as it really is. `None` for the machine from which the lab itself acts.
pub fn machine_id(name: &str) -> Option<String> {
    if name == "lab" {
        return None;
    }
    if let Some(quoted) = name.strip_prefix("client \"").and_then(|rest| rest.strip_suffix('"')) {
        return Some(client_id(&unescape(quoted)));
    }
    Some(match name.split_once(['-', ' ']) {
        Some((kind @ ("broker" | "controller"), number)) if number.parse::<u32>().is_ok() => format!("{kind} {number}"),
        _ => client_id(name),
    })
}

/// The id of the node that runs a broker.
pub fn broker_id(number: i32) -> String {
    format!("broker {number}")
}

/// Undoes what `{:?}` does to a string.
fn unescape(escaped: &str) -> String {
    let (mut text, mut rest) = (String::new(), escaped.chars());
    while let Some(character) = rest.next() {
        text.extend(match (character == '\\').then(|| rest.next()).flatten() {
            None => Some(character),
            Some('n') => Some('\n'),
            Some('r') => Some('\r'),
            Some('t') => Some('\t'),
            Some('0') => Some('\0'),
            Some('u') => {
                let digits: String = rest.by_ref().skip(1).take_while(|digit| *digit != '}').collect();
                u32::from_str_radix(&digits, 16).ok().and_then(char::from_u32)
            }
            itself => itself,
        });
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sources_and_machines_have_the_same_ids() {
        let ids = ["broker 1", "broker-1", "controller-2", "shop", "broker-x", "lab"].map(machine_id);
        let wanted = [Some("broker 1"), Some("broker 1"), Some("controller 2"), Some("client shop")];
        assert_eq!(ids[..4], wanted.map(|id| id.map(str::to_owned)));
        assert_eq!(ids[4..], [Some("client broker-x".to_owned()), None]);
    }

    #[test]
    fn an_odd_client_id_is_restored() {
        for name in ["lab", "broker 1", "", "a \"b\" \\n 'c'", "\u{1b}[0m\n\0\t\r", "e\u{301} 客户"] {
            assert_eq!(machine_id(&format!("client {name:?}")), Some(client_id(name)));
        }
    }
}
