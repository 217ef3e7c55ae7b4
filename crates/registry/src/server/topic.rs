//! Making sure of the topic that holds the schemas.

use klamm_client::{Admin, ConfigResource, Error, ErrorCode, NewTopic};

const REPLICAS: usize = 3;

/// Creates it if it is missing. One that could lose or reorder schemas is refused.
pub(super) async fn ensure(admin: &Admin, name: &str) -> Result<(), String> {
    let failed = |error: Error| format!("cannot prepare the topic {name}: {error}");
    if !admin.list_topics().await.map_err(failed)?.iter().any(|topic| topic.as_str() == name) {
        let replicas = admin.describe_cluster().await.map_err(failed)?.brokers.len().clamp(1, REPLICAS) as i16;
        let topic = NewTopic::new(name).partitions(1).replication_factor(replicas).set("cleanup.policy", "compact");
        match admin.create_topic(topic.set("unclean.leader.election.enable", false)).await {
            Ok(_) => return Ok(()),
            Err(error) if error.code() == Some(ErrorCode::TopicAlreadyExists) => {}
            Err(error) => return Err(failed(error)),
        }
    }
    let partitions = admin.describe_topic(name).await.map_err(failed)?.partitions.len();
    if partitions != 1 {
        return Err(format!("the topic {name} has {partitions} partitions, and schemas need exactly one"));
    }
    let configs = admin.describe_configs(ConfigResource::Topic(name.into())).await.map_err(failed)?;
    match configs.get("cleanup.policy").and_then(|entry| entry.value.as_deref()).unwrap_or_default() {
        "compact" => Ok(()),
        policy => Err(format!("the topic {name} has cleanup.policy={policy}, which loses schemas; set it to compact")),
    }
}
