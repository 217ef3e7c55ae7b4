//! Verdicts on one partition and its copy, from their records alone.

use std::collections::{HashMap, HashSet};

use anyhow::{Context, Result, bail, ensure};

#[derive(Clone, Copy, Debug, serde::Deserialize)]
pub struct Record {
    pub offset: i64,
    /// No two records of a run share one.
    timestamp: i64,
    /// Of the key, the value and the headers. It tells null from empty.
    digest: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Copied {
    /// How many of the source's records, from its first on, are in the copy.
    pub records: usize,
    pub repeats: usize,
}

impl Record {
    fn identity(&self) -> (i64, u32) {
        (self.timestamp, self.digest)
    }
}

/// Fails if the copy has a record that the source has not, or one that comes before an earlier record of the source.
pub fn compare(source: &[Record], copy: &[Record]) -> Result<Copied> {
    let places: HashMap<_, _> = source.iter().enumerate().map(|(place, it)| (it.identity(), place)).collect();
    ensure!(places.len() == source.len(), "the source has a record twice");
    let mut records = 0;
    for record in copy {
        let strange = || format!("offset {} of the copy was altered, or should not be there", record.offset);
        let place = *places.get(&record.identity()).with_context(strange)?;
        ensure!(
            place <= records,
            "offset {} of the copy is the source's {}, but its {} has not been copied",
            record.offset,
            source[place].offset,
            source[records].offset
        );
        records = records.max(place + 1);
    }
    Ok(Copied { records, repeats: copy.len() - records })
}

/// An offset sync says where one record is on both sides.
pub fn require_same_record(source: &[Record], copy: &[Record], upstream: i64, downstream: i64) -> Result<()> {
    let at = |log: &[Record], offset| Some(log[log.binary_search_by_key(&offset, |it| it.offset).ok()?].identity());
    let is_same = at(source, upstream).is_some_and(|record| at(copy, downstream) == Some(record));
    ensure!(is_same, "offset {upstream} of the source and {downstream} of the copy are not the same record");
    Ok(())
}

/// A reader that moves from `upstream` to `downstream` must still meet every record that it had not read.
pub fn require_no_skip(source: &[Record], copy: &[Record], upstream: i64, downstream: i64) -> Result<()> {
    let end = copy.last().map_or(0, |last| last.offset + 1);
    ensure!(downstream <= end, "{upstream} was translated to {downstream}, beyond the copy's end of {end}");
    let ahead: HashSet<_> = copy.iter().filter(|it| it.offset >= downstream).map(Record::identity).collect();
    match source.iter().find(|it| it.offset >= upstream && !ahead.contains(&it.identity())) {
        Some(it) => bail!("{upstream} was translated to {downstream}, which skips the source's {}", it.offset),
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A letter is a record, its capital the same one altered, and a dot an offset without a record.
    fn log(text: &str) -> Vec<Record> {
        let record =
            |(offset, it): (i64, u8)| Record { offset, timestamp: it.to_ascii_lowercase().into(), digest: it.into() };
        (0..).zip(text.bytes()).filter(|(_, it)| *it != b'.').map(record).collect()
    }

    #[test]
    fn a_copy_may_lag_and_repeat_but_nothing_else() {
        let verdict = |copy| compare(&log("ab.cd"), &log(copy)).ok().map(|it| (it.records, it.repeats));
        assert_eq!(["abcd", "ab", "abcbcd"].map(verdict), [Some((4, 0)), Some((2, 0)), Some((4, 2))]);
        assert_eq!(["bcd", "abd", "acbd", "aBcd", "abcde"].map(verdict), [None; 5]);
    }

    #[test]
    fn a_translation_may_fall_short_but_not_overshoot() {
        let (source, copy) = (log("..ab.cd"), log("ababcd"));
        let is_safe = |upstream, downstream| require_no_skip(&source, &copy, upstream, downstream).is_ok();
        assert!(is_safe(4, 0) && is_safe(4, 4) && is_safe(3, 3) && is_safe(7, 6));
        assert!(!is_safe(4, 5) && !is_safe(3, 4) && !is_safe(7, 7));
        let is_same = |upstream, downstream| require_same_record(&source, &copy, upstream, downstream).is_ok();
        assert!(is_same(3, 1) && is_same(3, 3));
        assert!(!is_same(3, 2) && !is_same(4, 9));
    }
}
