//! The cluster's client quotas, and which of them holds for a client.

use std::collections::BTreeMap;

use imbl::OrdMap;
use klamm_wire::quota::{QuotaEntity, QuotaKind, QuotaName};

/// In the unit of each kind.
type Rates = BTreeMap<QuotaKind, u64>;

/// Clones share their memory. No entry is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Quotas(OrdMap<QuotaEntity, Rates>);

/// The quota that holds for a client.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Allowance {
    pub rate: u64,
    pub set_for: QuotaEntity,
    /// Those who count together. It has the client's own names, also where a default applies.
    pub shared_by: QuotaEntity,
}

impl Quotas {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn entity_count(&self) -> usize {
        self.0.len()
    }

    /// Whether one is an unchanged clone of the other. It takes constant time.
    pub fn is_same(&self, other: &Self) -> bool {
        self.0.ptr_eq(&other.0)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&QuotaEntity, &Rates)> {
        self.0.iter()
    }

    pub fn of(&self, entity: &QuotaEntity) -> Option<&Rates> {
        self.0.get(entity)
    }

    pub fn rate(&self, entity: &QuotaEntity, kind: QuotaKind) -> Option<u64> {
        self.of(entity)?.get(&kind).copied()
    }

    /// The user decides first and the client id second: for each, its own name, then the default, then neither. As in
    /// Kafka, no quota for client ids holds for a client that gives none.
    pub fn allowance(&self, kind: QuotaKind, user: &str, client_id: &str) -> Option<Allowance> {
        let named = |name: &str| QuotaName::Named(name.to_owned());
        let choices = |name: &str| {
            let given = (!name.is_empty()).then(|| [Some(named(name)), Some(QuotaName::Default)]);
            given.into_iter().flatten().chain([None])
        };
        let mut entities = choices(user)
            .flat_map(|user| choices(client_id).map(move |client_id| QuotaEntity { user: user.clone(), client_id }));
        entities.find_map(|entity| {
            let rate = self.rate(&entity, kind)?;
            let user = entity.user.is_some().then(|| named(user));
            let client_id = entity.client_id.is_some().then(|| named(client_id));
            Some(Allowance { rate, set_for: entity, shared_by: QuotaEntity { user, client_id } })
        })
    }

    pub(crate) fn set(&mut self, entity: &QuotaEntity, kind: QuotaKind, rate: Option<u64>) {
        let mut rates = self.0.remove(entity).unwrap_or_default();
        match rate {
            Some(rate) => rates.insert(kind, rate),
            None => rates.remove(&kind),
        };
        if !rates.is_empty() {
            self.0.insert(entity.clone(), rates);
        }
    }
}

#[cfg(test)]
mod tests {
    use QuotaKind::{ConsumerByteRate, ProducerByteRate};

    use super::*;

    /// `*` is the default, and `-` neither.
    fn entity((user, client_id): (&str, &str)) -> QuotaEntity {
        let half = |name| match name {
            "-" => None,
            "*" => Some(QuotaName::Default),
            name => Some(QuotaName::Named(name.to_owned())),
        };
        QuotaEntity { user: half(user), client_id: half(client_id) }
    }

    #[test]
    fn each_quota_gives_way_to_the_next_in_kafkas_order() {
        let order = [
            (("ann", "shop"), ("ann", "shop")),
            (("ann", "*"), ("ann", "shop")),
            (("ann", "-"), ("ann", "-")),
            (("*", "shop"), ("ann", "shop")),
            (("*", "*"), ("ann", "shop")),
            (("*", "-"), ("ann", "-")),
            (("-", "shop"), ("-", "shop")),
            (("-", "*"), ("-", "shop")),
        ];
        let mut quotas = Quotas::default();
        for (rate, (set_for, _)) in (1..).zip(order) {
            quotas.set(&entity(set_for), ProducerByteRate, Some(rate));
        }
        let rate_of = |kind, user, client_id| quotas.allowance(kind, user, client_id).map(|it| it.rate);
        assert_eq!(rate_of(ConsumerByteRate, "ann", "shop"), None);
        assert_eq!(rate_of(ProducerByteRate, "bob", "till"), Some(5));
        assert_eq!(rate_of(ProducerByteRate, "ann", ""), Some(3));
        for (rate, (set_for, shared_by)) in (1..).zip(order) {
            let expected = Allowance { rate, set_for: entity(set_for), shared_by: entity(shared_by) };
            assert_eq!(quotas.allowance(ProducerByteRate, "ann", "shop"), Some(expected));
            let before = quotas.clone();
            quotas.set(&entity(set_for), ProducerByteRate, None);
            assert!(!quotas.is_same(&before));
        }
        assert!(quotas.is_empty());
    }
}
