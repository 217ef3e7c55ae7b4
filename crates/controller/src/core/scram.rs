//! AlterUserScramCredentials. As in Kafka, a request may change each user once, whichever the mechanism.

use std::collections::BTreeMap;

use klamm_events::ControllerEvent;
use klamm_metadata::{Access, Record};
use klamm_wire::acl::Operation;
use klamm_wire::messages::alter_user_scram_credentials_request::ScramCredentialUpsertion;
use klamm_wire::messages::alter_user_scram_credentials_response::AlterUserScramCredentialsResult;
use klamm_wire::messages::{AlterUserScramCredentialsRequest, AlterUserScramCredentialsResponse};
use klamm_wire::sasl::scram::{Credential, Hash, ITERATIONS};
use klamm_wire::{ErrorCode, text};

use super::Core;
use super::admin::{Refused, denied, outcome_fields, refuse};

const MAX_PER_REQUEST: usize = 10_000;
const MAX_CREDENTIALS: usize = 100_000;
/// Of a name, and of a salt.
const MAX_BYTES: usize = 1000;

/// A mechanism's number, and the new password unless it is a removal.
type Change<'a> = (i8, Option<&'a ScramCredentialUpsertion>);

impl Core {
    pub(super) fn alter_scram(
        &mut self,
        request: &AlterUserScramCredentialsRequest,
        access: &Access,
    ) -> AlterUserScramCredentialsResponse {
        let mut changes = BTreeMap::<&str, Vec<Change<'_>>>::new();
        for deletion in &request.deletions {
            changes.entry(deletion.name.as_str()).or_default().push((deletion.mechanism, None));
        }
        for upsertion in &request.upsertions {
            changes.entry(upsertion.name.as_str()).or_default().push((upsertion.mechanism, Some(upsertion)));
        }
        let mut admitted = access.cluster(Operation::Alter).map_err(denied);
        if admitted.is_ok() && changes.len() > MAX_PER_REQUEST {
            admitted = refuse(ErrorCode::PolicyViolation, format!("Name at most {MAX_PER_REQUEST} at once."));
        }
        let results = changes.into_iter().map(|(user, changes)| {
            let (error_code, error_message) =
                outcome_fields(admitted.clone().and_then(|()| self.alter_user(user, &changes)));
            AlterUserScramCredentialsResult { user: text(user), error_code, error_message, ..Default::default() }
        });
        AlterUserScramCredentialsResponse { results: results.collect(), ..Default::default() }
    }

    fn alter_user(&mut self, user: &str, changes: &[Change<'_>]) -> Result<(), Refused> {
        let (hash, credential) = self.judge_change(user, changes[0])?;
        if changes.len() > 1 {
            return refuse(
                ErrorCode::DuplicateResource,
                "A user credential cannot be altered twice in the same request",
            );
        }
        let (user, is_set) = (user.to_owned(), credential.is_some());
        self.write(Record::ScramCredential { user: user.clone(), hash, credential });
        self.report(ControllerEvent::ScramCredentialChanged { user, mechanism: hash.to_string(), is_set });
        Ok(())
    }

    fn judge_change(&self, user: &str, (mechanism, new): Change<'_>) -> Result<(Hash, Option<Credential>), Refused> {
        let unacceptable = |message: &str| refuse(ErrorCode::UnacceptableCredential, message);
        if user.is_empty() {
            return unacceptable("Username must not be empty");
        }
        let Some(hash) = Hash::from_code(mechanism) else {
            return refuse(ErrorCode::UnsupportedSaslMechanism, "Unknown SCRAM mechanism");
        };
        let exists = self.image.scram_credential(user, hash).is_some();
        let Some(new) = new else {
            let missing = "Attempt to delete a user credential that does not exist";
            return if exists { Ok((hash, None)) } else { refuse(ErrorCode::ResourceNotFound, missing) };
        };
        match u32::try_from(new.iterations).unwrap_or(0) {
            few if few < *ITERATIONS.start() => unacceptable("Too few iterations"),
            many if many > *ITERATIONS.end() => unacceptable("Too many iterations"),
            _ if user.len().max(new.salt.len()) > MAX_BYTES => {
                unacceptable(&format!("A name and a salt may have at most {MAX_BYTES} bytes"))
            }
            _ if !exists && self.image.scram_credentials().len() >= MAX_CREDENTIALS => refuse(
                ErrorCode::PolicyViolation,
                format!("There are {MAX_CREDENTIALS} credentials, which is the limit."),
            ),
            iterations => Ok((hash, Some(Credential::new(hash, &new.salted_password, &new.salt, iterations)))),
        }
    }
}
