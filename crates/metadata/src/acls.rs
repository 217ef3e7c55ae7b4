//! The cluster's ACLs, kept so that those which bear on a name are found without looking at the others.

use std::sync::Arc;

use imbl::{OrdMap, OrdSet};
use klamm_wire::acl::{self, Acl, AclFilter, Pattern, Resource, WILDCARD};

/// By the name or the prefix in their patterns. No entry is empty.
type ByName = OrdMap<String, OrdSet<Acl>>;

/// Cloning is cheap, and so is comparing clones.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Acls(Arc<Index>);

#[derive(Clone, Debug, Default, PartialEq, Eq)]
struct Index {
    literal: OrdMap<Resource, ByName>,
    prefixed: OrdMap<Resource, ByName>,
    count: usize,
}

impl Acls {
    pub fn count(&self) -> usize {
        self.0.count
    }

    pub fn iter(&self) -> impl Iterator<Item = &Acl> {
        self.0.literal.values().chain(self.0.prefixed.values()).flat_map(ByName::values).flatten()
    }

    pub fn contains(&self, acl: &Acl) -> bool {
        self.named(acl.resource, acl.pattern.name()).any(|acls| acls.contains(acl))
    }

    pub fn matching(&self, filter: &AclFilter) -> Vec<&Acl> {
        let is_selected = |acl: &&Acl| filter.matches(acl);
        match acl::sole_name(filter) {
            Some((resource, name)) => self.named(resource, name).flatten().filter(is_selected).collect(),
            None => self.iter().filter(is_selected).collect(),
        }
    }

    /// Those whose patterns cover `name`.
    pub(crate) fn covering<'a>(&'a self, resource: Resource, name: &'a str) -> impl Iterator<Item = &'a Acl> {
        let (literal, prefixed) = (self.0.literal.get(&resource), self.0.prefixed.get(&resource));
        let whole = [name, WILDCARD].into_iter().filter_map(move |name| literal?.get(name));
        // No prefix that is left to find is longer than `rest`, so each sorts at or before it.
        let mut rest = Some(name);
        let partial = std::iter::from_fn(move || {
            loop {
                let (before, acls) = prefixed?.get_prev(rest?)?;
                let shared = before.bytes().zip(name.bytes()).take_while(|(one, other)| one == other).count();
                let is_prefix = shared == before.len();
                rest = shared.checked_sub(is_prefix.into()).map(|end| &name[..name.floor_char_boundary(end)]);
                if is_prefix {
                    return Some(acls);
                }
            }
        });
        whole.chain(partial).flatten()
    }

    fn named(&self, resource: Resource, name: &str) -> impl Iterator<Item = &OrdSet<Acl>> + use<'_> {
        [&self.0.literal, &self.0.prefixed].map(|side| side.get(&resource)?.get(name)).into_iter().flatten()
    }

    /// Adds it or removes it, whether or not it was there.
    pub(crate) fn set(&mut self, acl: &Acl, is_present: bool) {
        let Index { literal, prefixed, count } = Arc::make_mut(&mut self.0);
        let side = if matches!(acl.pattern, Pattern::Literal(_)) { literal } else { prefixed };
        let mut by_name = side.remove(&acl.resource).unwrap_or_default();
        let mut acls = by_name.remove(acl.pattern.name()).unwrap_or_default();
        *count -= acls.len();
        if is_present {
            acls.insert(acl.clone())
        } else {
            acls.remove(acl)
        };
        *count += acls.len();
        if !acls.is_empty() {
            by_name.insert(acl.pattern.name().to_owned(), acls);
        }
        if !by_name.is_empty() {
            side.insert(acl.resource, by_name);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use klamm_wire::acl::Operation;

    use super::*;

    #[test]
    fn the_index_finds_what_a_scan_finds_and_forgets_what_is_removed() {
        let names = ["", "*", "a", "aa", "ab", "aba", "abb", "b", "aè", "aé", "aéb"];
        for (kind, chosen) in (0..1 << names.len()).flat_map(|chosen| [(true, chosen), (false, chosen)]) {
            let pattern = |name: &str| if kind { Pattern::prefixed(name) } else { Pattern::literal(name) };
            let present = (0..).zip(names).filter(|(place, _)| chosen >> place & 1 == 1);
            let all: Vec<_> = present
                .map(|(_, name)| Acl::allow("User:a", Operation::Read, Resource::Topic, pattern(name)))
                .collect();
            let mut acls = Acls::default();
            all.iter().chain(&all).for_each(|acl| acls.set(acl, true));
            for name in names {
                let expected: BTreeSet<_> = all.iter().filter(|acl| acl.pattern.covers(name)).collect();
                assert_eq!(acls.covering(Resource::Topic, name).collect::<BTreeSet<_>>(), expected);
                assert_eq!(acls.covering(Resource::Group, name).count(), 0);
            }
            assert_eq!(acls.count(), all.len());
            all.iter().for_each(|acl| acls.set(acl, false));
            assert_eq!(acls, Acls::default());
        }
    }
}
