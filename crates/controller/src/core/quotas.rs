//! AlterClientQuotas. The changes to one entity are made together or not at all.

use std::collections::{BTreeMap, BTreeSet};

use klamm_events::ControllerEvent;
use klamm_metadata::{Access, Record};
use klamm_wire::ErrorCode;
use klamm_wire::acl::Operation;
use klamm_wire::messages::alter_client_quotas_request::{EntityData, EntryData, OpData};
use klamm_wire::messages::{AlterClientQuotasRequest, AlterClientQuotasResponse, alter_client_quotas_response};
use klamm_wire::quota::{self, QuotaEntity, QuotaKind, QuotaName};

use super::Core;
use super::admin::{Refused, denied, outcome_fields, refuse};

const MAX_PER_REQUEST: usize = 10_000;
const MAX_ENTITIES: usize = 100_000;
const MAX_NAME_BYTES: usize = 1000;
/// Kafka's other quota for users and client ids.
const UNSUPPORTED_KEY: &str = "controller_mutation_rate";

impl Core {
    pub(super) fn alter_client_quotas(
        &mut self,
        request: &AlterClientQuotasRequest,
        access: &Access,
    ) -> AlterClientQuotasResponse {
        let mut admitted = access.cluster(Operation::AlterConfigs).map_err(denied);
        if admitted.is_ok() && request.entries.len() > MAX_PER_REQUEST {
            admitted = refuse(ErrorCode::PolicyViolation, format!("Name at most {MAX_PER_REQUEST} at once."));
        }
        let entities: Vec<_> =
            request.entries.iter().map(|entry| admitted.clone().and_then(|()| entity(entry))).collect();
        let mut seen = BTreeSet::new();
        let repeated: BTreeSet<_> = entities.iter().flatten().filter(|entity| !seen.insert(*entity)).collect();
        let mut entries = Vec::new();
        for (entry, entity) in request.entries.iter().zip(&entities) {
            let outcome = match entity {
                Err(refused) => Err(refused.clone()),
                Ok(entity) if repeated.contains(entity) => invalid(format!("Ignoring duplicate entity: {entity}")),
                Ok(entity) => self.alter_quotas_of(entity, &entry.ops, request.validate_only),
            };
            let (error_code, error_message) = outcome_fields(outcome);
            let entity = entry.entity.iter().map(echo).collect();
            entries.push(alter_client_quotas_response::EntryData {
                error_code,
                error_message,
                entity,
                ..Default::default()
            });
        }
        AlterClientQuotasResponse { entries, ..Default::default() }
    }

    fn alter_quotas_of(&mut self, entity: &QuotaEntity, ops: &[OpData], validate_only: bool) -> Result<(), Refused> {
        let (mut changes, quotas) = (changes(ops)?, self.image.quotas());
        changes.retain(|&kind, rate| quotas.rate(entity, kind) != *rate);
        if !changes.is_empty() && quotas.of(entity).is_none() && quotas.entity_count() >= MAX_ENTITIES {
            return refuse(
                ErrorCode::PolicyViolation,
                format!("{MAX_ENTITIES} entities have quotas, which is the limit."),
            );
        }
        for (kind, rate) in changes.into_iter().filter(|_| !validate_only) {
            self.write(Record::Quota { entity: entity.clone(), kind, rate });
            self.report(ControllerEvent::QuotaChanged { entity: entity.to_string(), quota: kind, rate });
        }
        Ok(())
    }
}

fn invalid<T>(message: String) -> Result<T, Refused> {
    refuse(ErrorCode::InvalidRequest, message)
}

fn entity(entry: &EntryData) -> Result<QuotaEntity, Refused> {
    let parts = entry.entity.iter().map(|part| (part.entity_type.clone(), part.entity_name.clone()));
    let entity = quota::entity(parts).or_else(invalid)?;
    let is_long =
        |half: &Option<QuotaName>| matches!(half, Some(QuotaName::Named(name)) if name.len() > MAX_NAME_BYTES);
    if is_long(&entity.user) || is_long(&entity.client_id) {
        return invalid(format!("A user or a client id with a quota may have at most {MAX_NAME_BYTES} bytes"));
    }
    Ok(entity)
}

/// As in Kafka, removing what is not set succeeds, whatever its key.
fn changes(ops: &[OpData]) -> Result<BTreeMap<QuotaKind, Option<u64>>, Refused> {
    let (mut keys, mut changes) = (BTreeSet::new(), BTreeMap::new());
    for op in ops {
        let key = op.key.as_str();
        if !keys.insert(key) {
            return invalid(format!("Duplicate quota key {key}"));
        }
        match QuotaKind::of_key(key) {
            Some(kind) => changes.insert(kind, (!op.remove).then(|| rate(kind, op.value)).transpose()?),
            None if op.remove => continue,
            None if key == UNSUPPORTED_KEY => {
                let enforced = QuotaKind::ALL.map(QuotaKind::key).join(", ");
                return invalid(format!("Klamm does not enforce {key}, only {enforced}"));
            }
            None => return invalid(format!("Invalid configuration key {key}")),
        };
    }
    Ok(changes)
}

fn rate(kind: QuotaKind, value: f64) -> Result<u64, Refused> {
    let key = kind.key();
    if value.is_nan() || value <= 0.0 {
        invalid(format!("Quota {key} must be greater than 0"))
    } else if kind == QuotaKind::RequestPercentage {
        Ok(kind.rate_of(value))
    } else if value > i64::MAX as f64 {
        invalid(format!("Proposed value for {key} is too large for a LONG."))
    } else if value.fract() != 0.0 {
        invalid(format!("{key} cannot be a fractional value."))
    } else {
        Ok(value as u64)
    }
}

fn echo(part: &EntityData) -> alter_client_quotas_response::EntityData {
    let (entity_type, entity_name) = (part.entity_type.clone(), part.entity_name.clone());
    alter_client_quotas_response::EntityData { entity_type, entity_name, ..Default::default() }
}
