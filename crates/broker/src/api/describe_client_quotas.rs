//! DescribeClientQuotas v0-1: the quotas that this broker goes by.

use std::collections::BTreeMap;

use klamm_rpc::Incoming;
use klamm_wire::acl::Operation;
use klamm_wire::messages::describe_client_quotas_request::ComponentData;
use klamm_wire::messages::describe_client_quotas_response::{EntityData, EntryData, ValueData};
use klamm_wire::messages::{DescribeClientQuotasRequest, DescribeClientQuotasResponse};
use klamm_wire::quota::{self, CLIENT_ID, IP, QuotaEntity, QuotaKind, QuotaName, USER};
use klamm_wire::{ErrorCode, text};

use super::{Caller, Handled, reply_later, reply_now};

const MATCH_EXACT: i8 = 0;
const MATCH_DEFAULT: i8 = 1;
const MATCH_ANY: i8 = 2;

/// By type of entity, the name that it must have. With `None`, any name or the default will do.
type Filter = BTreeMap<&'static str, Option<QuotaName>>;

pub(super) fn handle(caller: &mut Caller, incoming: Incoming) -> Handled {
    let request: DescribeClientQuotasRequest = incoming.decode()?;
    let denied = |code| (code, "Cluster authorization failed.".to_owned());
    let admitted = caller.access().cluster(Operation::DescribeConfigs).map_err(denied);
    let filter = match admitted.and_then(|()| filter(&request.components)) {
        Ok(filter) => filter,
        Err((code, message)) => {
            let (error_code, error_message) = (code.code(), Some(message.into()));
            let response = DescribeClientQuotasResponse { error_code, error_message, ..Default::default() };
            return reply_now(&incoming, &response);
        }
    };
    let quotas = caller.broker.snapshot().image.quotas().clone();
    let describe = move || {
        let selected = quotas.iter().filter(|(entity, _)| selects(&filter, request.strict, entity));
        let (error_message, entries) = (Some(text("")), Some(selected.map(described).collect()));
        DescribeClientQuotasResponse { error_message, entries, ..Default::default() }
    };
    reply_later(&incoming, caller.broker.host.blocking(describe))
}

fn filter(components: &[ComponentData]) -> Result<Filter, (ErrorCode, String)> {
    let invalid = |message: String| Err((ErrorCode::InvalidRequest, message));
    let mut filter = Filter::new();
    for component in components {
        let given = component.entity_type.as_str();
        let Some(kind) = [USER, CLIENT_ID, IP].into_iter().find(|kind| *kind == given) else {
            let code = if given.is_empty() { ErrorCode::InvalidRequest } else { ErrorCode::UnsupportedVersion };
            return Err((code, format!("Unsupported entity type: the types are {USER}, {CLIENT_ID} and {IP}")));
        };
        let name = match (component.match_type, &component.r#match) {
            (MATCH_EXACT, Some(name)) => Some(QuotaName::Named(name.as_str().to_owned())),
            (MATCH_DEFAULT, None) => Some(QuotaName::Default),
            (MATCH_ANY, None) => None,
            (MATCH_EXACT..=MATCH_ANY, _) => {
                return invalid("An exact match needs a name, and no other takes one".into());
            }
            (other, _) => return invalid(format!("Unknown match type {other}")),
        };
        if filter.insert(kind, name).is_some() {
            return invalid(format!("Entity type {kind} cannot appear more than once in the filter."));
        }
    }
    if filter.contains_key(IP) && filter.len() > 1 {
        return invalid(format!("A filter on {IP} cannot be combined with one on {USER} or {CLIENT_ID}"));
    }
    Ok(filter)
}

/// A strict filter passes over entities that have a type which it does not name.
fn selects(filter: &Filter, is_strict: bool, entity: &QuotaEntity) -> bool {
    let halves = [(USER, &entity.user), (CLIENT_ID, &entity.client_id), (IP, &None)];
    halves.into_iter().all(|(kind, half)| match filter.get(kind) {
        Some(wanted) => half.is_some() && (wanted.is_none() || wanted == half),
        None => half.is_none() || !is_strict,
    })
}

fn described((entity, rates): (&QuotaEntity, &BTreeMap<QuotaKind, u64>)) -> EntryData {
    let part = |(entity_type, entity_name)| EntityData { entity_type, entity_name, ..Default::default() };
    let values = rates.iter().map(|(kind, &rate)| ValueData {
        key: text(kind.key()),
        value: kind.value_of(rate),
        ..Default::default()
    });
    EntryData { entity: quota::parts(entity).map(part).collect(), values: values.collect(), ..Default::default() }
}
