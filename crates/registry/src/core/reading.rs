//! How versions and ids are shown.

use serde_json::{Value, json};

use super::{Code, Failure, State, Version};

pub(super) fn describe(version: &Version) -> Value {
    let mut description = json!(version);
    description["schemaType"] = version.definition.schema_type.as_deref().unwrap_or("AVRO").into();
    description
}

/// Without what belongs to one subject.
pub(super) fn describe_schema(version: &Version) -> Value {
    let mut description = describe(version);
    if let Some(members) = description.as_object_mut() {
        members.retain(|name, _| !matches!(name.as_str(), "subject" | "version" | "id" | "deleted"));
    }
    description
}

/// An Avro schema is JSON itself.
pub(super) fn bare_schema(version: &Version) -> Value {
    let text = &version.definition.schema;
    serde_json::from_str(text).unwrap_or_else(|_| text.as_str().into())
}

impl State {
    /// At least one version, soft-deleted or not.
    pub(super) fn with_id(&self, id: &str) -> Result<Vec<&Version>, Failure> {
        let holders = id.parse().ok().map(|id| Vec::from_iter(self.holders(id))).filter(|found| !found.is_empty());
        holders.ok_or_else(|| Code::SchemaNotFound.because(format_args!("Schema {id} not found")))
    }
}
