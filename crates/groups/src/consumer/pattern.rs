//! Subscriptions by regular expression. A pattern is in RE2's syntax, and must match the whole of a topic's name.

use std::collections::BTreeSet;
use std::sync::Arc;

use klamm_metadata::{Access, Acls, Image};
use klamm_wire::acl::{Operation, Resource};
use klamm_wire::{ErrorCode, TopicName};
use regex::bytes::{Regex, RegexBuilder};

use super::Draft;
use crate::records::{ConsumerRecord, Matches};
use crate::{MAX_COMPILED_PATTERN_BYTES, MAX_PATTERNS, Refused};

const MAX_UNICODE_PATTERN_BYTES: usize = 1024;

impl Draft<'_, '_> {
    /// From now on, `pattern` matches what `access` may describe.
    pub(super) fn lend_rights(&mut self, pattern: &Arc<str>, access: Access) {
        // No record holds rights, so after a load the pattern has been passed over until now.
        if self.group.pattern_rights.insert(pattern.clone(), access).is_none()
            && self.group.matches.contains_key(pattern)
        {
            (self.group.metadata_seen, self.group.topics_matched) = (None, None);
        }
    }

    pub(super) fn add_pattern(&mut self, pattern: &Arc<str>) -> Result<(), Refused> {
        let invalid = |why: &str| {
            let reason = format!("The pattern `{pattern:.255}` cannot be used: {why}.");
            Refused::new(ErrorCode::InvalidRegularExpression, reason)
        };
        if self.group.matches.len() >= MAX_PATTERNS {
            return Err(invalid(&format!("the group already has {MAX_PATTERNS} others")));
        }
        // All but the last line of the error repeat the pattern.
        let last_line =
            |error: regex::Error| error.to_string().lines().last().unwrap_or_default().replace("error: ", "");
        let regex = compile(pattern).map_err(|error| invalid(last_line(error).trim_end_matches('.')))?;
        let access = self.group.pattern_rights.get(pattern).cloned().ok_or_else(|| invalid("no member has sent it"))?;
        if self.group.matches.is_empty() {
            self.group.topics_matched = Some(fingerprint(self.turn.image));
        }
        self.record_matches(pattern, matching(&regex, self.turn.image, &access));
        Ok(())
    }

    /// Forgets the patterns that no member has, and matches the others again if topics or ACLs have changed. Returns
    /// whether one of them now matches other topics.
    pub(super) fn match_patterns(&mut self) -> bool {
        for pattern in self.group.matches.clone().keys() {
            if !self.group.pattern_readers.contains_key(pattern) {
                self.record(ConsumerRecord::Matches(pattern.clone(), None));
                self.group.pattern_rights.remove(pattern);
            }
        }
        if self.group.pattern_readers.is_empty() {
            return false;
        }
        let present = Some(fingerprint(self.turn.image));
        if self.group.topics_matched == present {
            return false;
        }
        self.group.topics_matched = present;
        let mut has_changed = false;
        for pattern in self.group.pattern_readers.clone().keys() {
            let Some(access) = self.group.pattern_rights.get(pattern) else { continue };
            let topics = compile(pattern).map(|regex| matching(&regex, self.turn.image, access)).unwrap_or_default();
            if self.group.matches.get(pattern).is_none_or(|before| before.topics != topics) {
                self.record_matches(pattern, topics);
                has_changed = true;
            }
        }
        has_changed
    }

    fn record_matches(&mut self, pattern: &Arc<str>, topics: BTreeSet<TopicName>) {
        let matches = Matches { topics, metadata_offset: self.turn.image.offset(), at: self.turn.calendar };
        self.record(ConsumerRecord::Matches(pattern.clone(), Some(Arc::new(matches))));
    }
}

/// Changes when a topic is created or deleted, since ids are random, and when an ACL is.
fn fingerprint(image: &Image) -> (u128, Acls) {
    (image.topics().fold(0, |sum, topic| sum.wrapping_add(topic.id.0)), image.acls().clone())
}

fn matching(regex: &Regex, image: &Image, access: &Access) -> BTreeSet<TopicName> {
    let access = access.under(image.acls());
    let is_match = |name: &&TopicName| {
        regex.is_match(name.as_bytes()) && access.allows(Operation::Describe, Resource::Topic, name)
    };
    image.topics().map(|topic| &topic.name).filter(is_match).cloned().collect()
}

fn compile(pattern: &str) -> Result<Regex, regex::Error> {
    // Names are ASCII, and classes such as `\w` are far smaller that way. Only the likes of `\pL` need Unicode.
    // Folding the case of such a class takes milliseconds, which the size limit does not count.
    let may_use_unicode = pattern.len() <= MAX_UNICODE_PATTERN_BYTES && !names_flag(pattern, 'i');
    // RE2 has neither, and either would get round that rule.
    if let Some(flag) = ['u', 'x'].into_iter().find(|&flag| names_flag(pattern, flag)) {
        return Err(regex::Error::Syntax(format!("there is no flag `{flag}`")));
    }
    let build = |text: &str| {
        let with = |unicode| RegexBuilder::new(text).unicode(unicode).size_limit(MAX_COMPILED_PATTERN_BYTES).build();
        with(false).or_else(|error| if may_use_unicode { with(true) } else { Err(error) })
    };
    let pattern = without_quoting(pattern);
    // Alone first, or `a)(b` would pair up with the brackets around it.
    build(&pattern)?;
    build(&format!(r"\A(?:{pattern})\z"))
}

/// Whether `flag` is among the letters after any `(?`.
fn names_flag(pattern: &str, flag: char) -> bool {
    let is_flag = |letter: &char| letter.is_ascii_alphabetic() || *letter == '-';
    pattern.split("(?").skip(1).any(|rest| rest.chars().take_while(is_flag).any(|letter| letter == flag))
}

/// Spells out `\Q…\E`, which Java's `Pattern.quote` writes and the library does not read.
fn without_quoting(mut rest: &str) -> String {
    let mut plain = String::new();
    while let Some((before, after)) = rest.split_once('\\') {
        plain.push_str(before);
        if let Some(quoted) = after.strip_prefix('Q') {
            let literal;
            (literal, rest) = quoted.split_once(r"\E").unwrap_or((quoted, ""));
            plain.push_str(&regex::escape(literal));
        } else {
            let escaped;
            (escaped, rest) = after.split_at(after.chars().next().map_or(0, char::len_utf8));
            plain.extend(["\\", escaped]);
        }
    }
    plain + rest
}

#[cfg(test)]
mod tests {
    use super::compile;

    #[test]
    fn unicode_classes_are_refused_where_they_would_be_slow_to_compile() {
        let long = r"\pL?".repeat(300);
        let patterns =
            [r"\pL+", r"(?i)ORDERS-\w+", r"(?P<unit>a)", r"(?i)\p{Any}", r"(?iu)\p{Any}", r"(?x)( ?i)\pL", &long];
        assert_eq!(patterns.map(|pattern| compile(pattern).is_ok()), [true, true, true, false, false, false, false]);
    }
}
