//! DescribeUserScramCredentials v0: who has a password for which mechanism. Naming nobody asks about everybody.

use std::collections::BTreeMap;

use klamm_rpc::Incoming;
use klamm_wire::acl::Operation;
use klamm_wire::messages::describe_user_scram_credentials_response::{
    CredentialInfo, DescribeUserScramCredentialsResult,
};
use klamm_wire::messages::{DescribeUserScramCredentialsRequest, DescribeUserScramCredentialsResponse};
use klamm_wire::sasl::scram::Hash;
use klamm_wire::{ErrorCode, text};

use super::{Caller, Handled, reply_now};

const MAX_USERS: usize = 100_000;

pub(super) fn handle(caller: &mut Caller, incoming: Incoming) -> Handled {
    let request: DescribeUserScramCredentialsRequest = incoming.decode()?;
    let users = request.users.unwrap_or_default();
    let refuse = |code: ErrorCode, message: &str| {
        let (error_code, error_message) = (code.code(), Some(text(message)));
        reply_now(&incoming, &DescribeUserScramCredentialsResponse { error_code, error_message, ..Default::default() })
    };
    if let Err(code) = caller.access().cluster(Operation::Describe) {
        return refuse(code, "Cluster authorization failed.");
    }
    if users.len() > MAX_USERS {
        return refuse(ErrorCode::PolicyViolation, &format!("Name at most {MAX_USERS} users at once."));
    }
    let mut mentions = BTreeMap::<&str, usize>::new();
    users.iter().for_each(|user| *mentions.entry(user.name.as_str()).or_default() += 1);
    let snapshot = caller.broker.snapshot();
    if users.is_empty() {
        mentions.extend(snapshot.image.scram_credentials().map(|(user, ..)| (user, 1)));
    }
    let results = mentions.into_iter().map(|(user, count)| {
        let info = |hash: Hash| {
            let iterations = snapshot.image.scram_credential(user, hash)?.iterations as i32;
            Some(CredentialInfo { mechanism: hash.code(), iterations, ..Default::default() })
        };
        let credential_infos = Vec::from_iter([Hash::Sha256, Hash::Sha512].into_iter().filter_map(info));
        let result = DescribeUserScramCredentialsResult { user: text(user), ..Default::default() };
        let (code, message) = match count {
            1 if !credential_infos.is_empty() => {
                return DescribeUserScramCredentialsResult {
                    error_message: Some(text("")),
                    credential_infos,
                    ..result
                };
            }
            1 => (ErrorCode::ResourceNotFound, "Attempt to describe a user credential that does not exist"),
            _ => (ErrorCode::DuplicateResource, "The request names this user more than once"),
        };
        DescribeUserScramCredentialsResult { error_code: code.code(), error_message: Some(text(message)), ..result }
    });
    let (error_message, results) = (Some(text("")), results.collect());
    reply_now(&incoming, &DescribeUserScramCredentialsResponse { error_message, results, ..Default::default() })
}
