//! AlterUserScramCredentials v0, which the controller answers.

use std::collections::BTreeSet;

use klamm_rpc::Incoming;
use klamm_wire::messages::alter_user_scram_credentials_response::AlterUserScramCredentialsResult;
use klamm_wire::messages::{AlterUserScramCredentialsRequest, AlterUserScramCredentialsResponse};
use klamm_wire::text;

use super::forwarding::NO_TIMEOUT;
use super::{Caller, Handled, reply_later};

pub(super) fn handle(caller: &mut Caller, incoming: Incoming) -> Handled {
    let (relay, version) = (caller.relay(), incoming.header.version);
    let request: AlterUserScramCredentialsRequest = incoming.decode()?;
    reply_later(&incoming, async move {
        relay.forward(&request, version, NO_TIMEOUT).await.unwrap_or_else(|unanswered| {
            let removed = request.deletions.iter().map(|it| it.name.as_str());
            let users = BTreeSet::from_iter(removed.chain(request.upsertions.iter().map(|it| it.name.as_str())));
            let results = users.into_iter().map(|user| {
                let (error_code, error_message) = (unanswered.code(), unanswered.message());
                AlterUserScramCredentialsResult { user: text(user), error_code, error_message, ..Default::default() }
            });
            AlterUserScramCredentialsResponse { results: results.collect(), ..Default::default() }
        })
    })
}
