//! The users who log in with SCRAM.

use std::collections::BTreeMap;

use klamm_wire::messages::alter_user_scram_credentials_request::{ScramCredentialDeletion, ScramCredentialUpsertion};
use klamm_wire::messages::{AlterUserScramCredentialsRequest, DescribeUserScramCredentialsRequest};
use klamm_wire::sasl::scram::{Hash, ITERATIONS};
use klamm_wire::sasl::{Mechanism, Secret};
use klamm_wire::text;

use super::Admin;
use crate::Error;

impl Admin {
    /// Sets a user's password for `SCRAM-SHA-256` or `SCRAM-SHA-512`, or with `None` removes it. Only a salted hash is
    /// sent, which is enough to log in to this cluster with, so use TLS. Connections that are open stay open.
    pub async fn set_scram_password(&self, user: &str, mechanism: &str, password: Option<&str>) -> Result<(), Error> {
        let Some(Mechanism::Scram(hash)) = Mechanism::named(mechanism) else {
            return Err(Error::invalid_use("the mechanism must be SCRAM-SHA-256 or SCRAM-SHA-512"));
        };
        let (mut request, name, mechanism) = (AlterUserScramCredentialsRequest::default(), text(user), hash.code());
        match password.map(Secret::new) {
            None => request.deletions.push(ScramCredentialDeletion { name, mechanism, ..Default::default() }),
            Some(password) => {
                let (salt, iterations) = (self.cluster.host.unguessable(), *ITERATIONS.start());
                let salted = self.cluster.host.blocking(move || hash.salt(&password, &salt, iterations)).await;
                request.upsertions.push(ScramCredentialUpsertion {
                    name,
                    mechanism,
                    iterations: iterations as i32,
                    salt: salt.to_vec().into(),
                    salted_password: salted.into(),
                    ..Default::default()
                });
            }
        }
        let subject = format!("the {hash} password of {user:?}");
        let attempt = || async {
            let reply = self.cluster.ask_any(&request, 0..=0).await?;
            let result = reply.results.first().ok_or_else(|| Error::unanswered(&subject))?;
            Error::check(result.error_code, &subject, result.error_message.as_ref())
        };
        self.cluster.retry(self.limit, "alter a password", attempt).await
    }

    /// Each user who has a password for SCRAM, and for which mechanisms.
    pub async fn list_scram_users(&self) -> Result<BTreeMap<String, Vec<String>>, Error> {
        let request = DescribeUserScramCredentialsRequest::default();
        let attempt = || async {
            let reply = self.cluster.ask_any(&request, 0..=0).await?;
            Error::check(reply.error_code, "the cluster's users", reply.error_message.as_ref())?;
            let users = reply.results.iter().filter(|result| result.error_code == 0).map(|result| {
                let hashes = result.credential_infos.iter().filter_map(|info| Hash::from_code(info.mechanism));
                let mut mechanisms: Vec<_> = hashes.map(|hash| hash.to_string()).collect();
                mechanisms.sort();
                (result.user.as_str().to_owned(), mechanisms)
            });
            Ok(users.collect())
        };
        self.cluster.retry(self.limit, "list users", attempt).await
    }
}
