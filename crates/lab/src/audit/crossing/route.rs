//! What a mirror's settings ask of it. They are read here a second time, so that a mistake in the mirror's own rules
//! for choosing and naming topics shows as a broken promise.

use std::time::Duration;

use regex::Regex;

/// One direction between the two clusters.
#[derive(Clone, Debug)]
pub(crate) struct Route {
    pub source: String,
    pub target: String,
    pub reads_committed: bool,
    /// How soon a new topic or partition is looked for, if ever.
    pub refresh: Option<Duration>,
    pub positions_topic: String,
    pub checkpoints_topic: String,
    keeps_names: bool,
    separator: String,
    topics: Vec<Regex>,
    excluded: Vec<Regex>,
}

impl Route {
    /// `pairs` are settings that the mirror has accepted. Of two with one key, the later counts.
    pub fn read(pairs: &[(String, String)], source: &str, target: &str, reads_committed: bool) -> Self {
        let exact = |key: &str| pairs.iter().rfind(|(known, _)| known == key).map(|(_, value)| value.trim());
        let of_flow = |key: &str| exact(&format!("{source}->{target}.{key}"));
        let get = |key: &str, default| of_flow(key).or(exact(key)).unwrap_or(default);
        let is_on = |key| !get(key, "true").eq_ignore_ascii_case("false");
        let patterns = |list: &str| {
            let items = list.split(',').map(str::trim).filter(|item| !item.is_empty());
            items.filter_map(|item| Regex::new(&format!("^(?:{item})$")).ok()).collect()
        };
        let separator = get("replication.policy.separator", ".");
        let joint = if is_on("replication.policy.internal.topic.separator.enabled") { separator } else { "." };
        let positions = "offset.storage.topic";
        let positions = of_flow(positions).or(exact(&format!("{target}.{positions}"))).or(exact(positions));
        let refresh = get("refresh.topics.interval.seconds", "600").parse().ok().filter(|seconds| *seconds > 0);
        Self {
            source: source.to_owned(),
            target: target.to_owned(),
            reads_committed,
            refresh: refresh.filter(|_| is_on("refresh.topics.enabled")).map(Duration::from_secs),
            positions_topic: match positions {
                None | Some("") => format!("mm2-offsets.{source}.internal"),
                Some(name) => name.to_owned(),
            },
            checkpoints_topic: [source, "checkpoints", "internal"].join(joint),
            keeps_names: get("replication.policy.class", "").ends_with("IdentityReplicationPolicy"),
            separator: separator.to_owned(),
            topics: patterns(get("topics", ".*")),
            excluded: patterns(get("topics.exclude", r".*\.replica")),
        }
    }

    pub fn name(&self) -> String {
        format!("{}->{}", self.source, self.target)
    }

    pub fn machine(&self) -> String {
        format!("mirror-{}-{}", self.source, self.target)
    }

    /// Whether a topic of the source is to be copied.
    pub fn expects(&self, topic: &str) -> bool {
        let matches = |patterns: &[Regex]| patterns.iter().any(|pattern| pattern.is_match(topic));
        let between = |text: &str| format!("{0}{text}{0}", self.separator);
        let (prefixes, _) = topic.rsplit_once(&self.separator).unwrap_or_default();
        let is_from_target = !self.keeps_names && between(prefixes).contains(&between(&self.target));
        let is_hidden = topic.starts_with("__") || topic.starts_with('.');
        matches(&self.topics) && !(matches(&self.excluded) || is_from_target || is_hidden || self.owns(topic))
    }

    pub fn copy_name(&self, topic: &str) -> String {
        if self.keeps_names { topic.to_owned() } else { format!("{}{}{topic}", self.source, self.separator) }
    }

    /// The topic whose copy would have this name.
    pub fn original_name<'a>(&self, copy: &'a str) -> Option<&'a str> {
        if self.keeps_names { Some(copy) } else { copy.strip_prefix(&self.source)?.strip_prefix(&self.separator) }
    }

    /// Whether a mirror keeps heartbeats, checkpoints, offset syncs or positions under this name.
    pub fn owns(&self, topic: &str) -> bool {
        fn before<'a>(text: &'a str, word: &str, separator: &str) -> Option<&'a str> {
            text.strip_suffix(word)?.strip_suffix(separator)
        }
        let is_internal = [&self.separator, "."].into_iter().any(|joint| {
            before(topic, "internal", joint)
                .is_some_and(|rest| rest.starts_with("mm2") || before(rest, "checkpoints", joint).is_some())
        });
        let is_heartbeats = topic == "heartbeats" || before(topic, "heartbeats", &self.separator).is_some();
        is_internal || is_heartbeats || topic == self.positions_topic
    }
}

/// What a topic is called without the prefixes that copying puts before it.
pub(in crate::audit) fn root<'a>(routes: &[Route], mut topic: &'a str) -> &'a str {
    let shorter = |topic: &'a str| routes.iter().filter_map(|it| it.original_name(topic)).find(|it| *it != topic);
    while let Some(original) = shorter(topic) {
        topic = original;
    }
    topic
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_chooses_and_names_topics_as_the_mirror_does() {
        let variants = [
            "",
            "topics=orders, pay.*;topics.exclude=payroll",
            "topics=orders;west->east.topics=west\\..*;replication.policy.class=IdentityReplicationPolicy",
            "replication.policy.separator=_",
        ];
        let topics = "orders payments payroll west.orders east.orders a.east.orders northeast.orders east east_orders \
                      a.replica __consumer_offsets .hidden west.checkpoints.internal mm2-offsets.west.internal";
        for variant in variants {
            let common = "clusters=west,east;west->east.enabled=true;west.bootstrap.servers=a:1;\
                          east.bootstrap.servers=b:1";
            let pairs = common.split(';').chain(variant.split(';')).filter_map(|pair| pair.split_once('='));
            let pairs = Vec::from_iter(pairs.map(|(key, value)| (key.to_owned(), value.to_owned())));
            let config = klamm_mirror::Config::from_pairs(&pairs).unwrap();
            let (flow, route) = (&config.flows()[0], Route::read(&pairs, "west", "east", false));
            assert_eq!(route.checkpoints_topic, flow.checkpoints_topic());
            assert!(route.owns(&route.checkpoints_topic) && route.owns(&flow.remote_name("heartbeats")));
            for topic in topics.split(' ').filter(|topic| !route.owns(topic)) {
                assert_eq!(route.expects(topic), flow.copies(topic), "{topic} under {variant:?}");
                assert_eq!(route.copy_name(topic), flow.remote_name(topic));
                assert_eq!(route.original_name(&route.copy_name(topic)), Some(topic));
            }
        }
    }
}
