//! `ssl.principal.mapping.rules`: from a certificate's subject to a user's name.

use std::sync::Arc;

use regex::Regex;

use crate::SettingsError;
use crate::given::Given;

const KEY: &str = "ssl.principal.mapping.rules";
const FORM: &str = "expected DEFAULT or RULE:pattern/replacement/, perhaps with L or U behind it, parted by commas";

/// The first rule that fits decides. The default leaves every subject as it is.
#[derive(Clone, Debug)]
pub struct PrincipalRules {
    text: Arc<str>,
    rules: Arc<[Rule]>,
}

#[derive(Debug)]
enum Rule {
    Default,
    Replace { whole: Regex, pattern: Regex, replacement: String, case: fn(&str) -> String },
}

pub(super) fn of_listener(given: &mut Given<'_>, listener: &str) -> Result<PrincipalRules, SettingsError> {
    let (key, text) = given.for_listener(Some(listener), KEY)?;
    PrincipalRules::parse(&text).map_err(|reason| given.invalid(&key, &reason))
}

impl PrincipalRules {
    /// `None` if no rule fits, or leaves a name.
    pub fn name_of(&self, subject: &str) -> Option<String> {
        let name = self.rules.iter().find_map(|rule| match rule {
            Rule::Default => Some(subject.to_owned()),
            Rule::Replace { whole, pattern, replacement, case } => {
                whole.is_match(subject).then(|| case(&pattern.replace_all(subject, replacement)))
            }
        });
        name.filter(|name| !name.is_empty())
    }

    fn parse(text: &str) -> Result<Self, String> {
        let (mut rules, mut rest) = (Vec::new(), text);
        loop {
            let (rule, after) = match rest.trim_start().strip_prefix("DEFAULT") {
                Some(after) => (Rule::Default, after),
                None => Rule::read(rest.trim_start().strip_prefix("RULE:").ok_or(FORM)?)?,
            };
            rules.push(rule);
            match after.trim_start().strip_prefix(',') {
                Some(more) => rest = more,
                None if after.trim().is_empty() => return Ok(Self { text: text.into(), rules: rules.into() }),
                None => return Err(FORM.to_owned()),
            }
        }
    }
}

impl Rule {
    /// Also gives what follows it.
    fn read(text: &str) -> Result<(Self, &str), String> {
        let (pattern, rest) = up_to_slash(text).ok_or(FORM)?;
        let (replacement, rest) = up_to_slash(rest).ok_or(FORM)?;
        let (case, rest): (fn(&str) -> String, _) = match rest.split_at_checked(1) {
            Some(("L", rest)) => (str::to_lowercase, rest),
            Some(("U", rest)) => (str::to_uppercase, rest),
            _ => (str::to_owned, rest),
        };
        let compile = |pattern: &str| {
            Regex::new(pattern).map_err(|_| "a pattern is malformed, or uses look-around or back-references".to_owned())
        };
        let (pattern, whole) = (compile(pattern)?, compile(&format!("^(?:{pattern})$"))?);
        let replacement = from_javas(replacement, pattern.captures_len())?;
        Ok((Self::Replace { whole, pattern, replacement, case }, rest))
    }
}

fn up_to_slash(text: &str) -> Option<(&str, &str)> {
    let mut is_escaped = false;
    text.split_once(|next| {
        let is_end = next == '/' && !is_escaped;
        is_escaped = next == '\\' && !is_escaped;
        is_end
    })
}

/// In Java, `$1x` is the first group and an x, and a backslash quotes.
fn from_javas(replacement: &str, groups: usize) -> Result<String, String> {
    let (mut ours, mut rest) = (String::new(), replacement.chars());
    while let Some(next) = rest.next() {
        match next {
            '$' => match rest.next().and_then(|digit| digit.to_digit(10)).filter(|&group| (group as usize) < groups) {
                Some(group) => ours += &format!("${{{group}}}"),
                None => return Err("a $ must be followed by the number of one of its pattern's groups".to_owned()),
            },
            '\\' => ours.extend(rest.next().map(|quoted| if quoted == '$' { "$$".to_owned() } else { quoted.into() })),
            _ => ours.push(next),
        }
    }
    Ok(ours)
}

impl Default for PrincipalRules {
    fn default() -> Self {
        Self { text: "DEFAULT".into(), rules: Arc::new([Rule::Default]) }
    }
}

impl PartialEq for PrincipalRules {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

impl Eq for PrincipalRules {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_rule_that_fits_the_whole_subject_names_the_user() {
        let text =
            r"RULE:^CN=(.*?),OU=Apps.*$/$1/, RULE:CN=([^,]*),O=(a\/b)/$1x\$@$2/U,RULE:CN=(.*),O=L/$1/L,RULE:CN=x//";
        let rules = PrincipalRules::parse(text).unwrap();
        for (subject, name) in [
            ("CN=till,OU=Apps,O=L", Some("till")),
            ("CN=ann,O=a/b", Some("ANNX$@A/B")),
            ("CN=Bo,O=L", Some("bo")),
            ("CN=Bo,O=L,C=AT", None),
            ("CN=x", None),
        ] {
            assert_eq!(rules.name_of(subject).as_deref(), name, "{subject}");
        }
        assert_eq!(PrincipalRules::parse(&format!("{text},DEFAULT")).unwrap().name_of("O=z").unwrap(), "O=z");
        for bad in ["", "RULE:a/b", "RULE:a/b/X", "RULE:(/b/", "RULE:a)|(b/c/", "RULE:a/$1/", "DEFAULT,", "default"] {
            assert!(PrincipalRules::parse(bad).is_err(), "{bad}");
        }
    }
}
