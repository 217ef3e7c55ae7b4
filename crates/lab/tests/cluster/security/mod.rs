//! Logins and ACLs. The lab's own listeners ask for no login, so these tests start nodes themselves.
//!
//! With `KLAMM_TEST_SECURED=host:port`, those of `table` and `rules` run against that node instead, one at a time and
//! deleting its ACLs, as `cargo xtask client` has them do with Apache Kafka.

/// A struct whose other fields have their defaults.
macro_rules! with {
    ($($type:ident)::+ { $($field:ident $(: $value:expr)?),* $(,)? }) => {
        $($type)::+ { $($field $(: $value)?,)* ..Default::default() }
    };
}

mod clients;
mod internal;
mod login;
mod nodes;
mod row;
mod rows;
mod rules;
mod scram;
mod site;
mod table;
