//! What a shard can be asked, and what it answers. `id` is always a transactional id.

use std::collections::BTreeSet;
use std::sync::Arc;

use klamm_events::TransactionView;
use klamm_shard::Call;
use klamm_wire::batch::Outcome;
use klamm_wire::{ProducerId, TopicPartition};

use crate::{Producer, Transactions, Version};

/// Takes the id over, and fences whoever had it. The reply is `None` if the request must come again with `fresh`.
#[derive(Clone, Debug)]
pub struct Init {
    pub id: Arc<str>,
    pub timeout_ms: i32,
    /// What a producer that is already running believes that it has (KIP-360).
    pub held: Option<Producer>,
    /// A producer id that nobody has.
    pub fresh: Option<ProducerId>,
}

/// Adds partitions to the open transaction, and begins one if there is none.
#[derive(Clone, Debug)]
pub struct Add {
    pub id: Arc<str>,
    pub producer: Producer,
    pub partitions: Vec<TopicPartition>,
    pub version: Version,
}

/// Asks of each partition whether it is in the open transaction.
#[derive(Clone, Debug)]
pub struct Verify {
    pub id: Arc<str>,
    pub producer: Producer,
    pub partitions: Vec<TopicPartition>,
}

/// Commits or aborts. The reply is what the producer goes on with.
#[derive(Clone, Debug)]
pub struct End {
    pub id: Arc<str>,
    pub producer: Producer,
    pub outcome: Outcome,
    pub version: Version,
}

#[derive(Clone, Debug)]
pub struct Describe {
    pub id: Arc<str>,
}

/// An empty set filters nothing out.
#[derive(Clone, Debug, Default)]
pub struct List {
    pub states: Arc<BTreeSet<String>>,
    pub producers: Arc<BTreeSet<ProducerId>>,
    pub began_over_ms_ago: Option<i64>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Listing {
    pub id: Arc<str>,
    pub producer: ProducerId,
    pub state: &'static str,
}

/// Waits for decisions that lack markers, with numbers above `after`. It changes nothing, so it can be repeated.
/// Only the latest such request waits: the one before it is answered with none.
#[derive(Clone, Debug)]
pub struct NextDecisions {
    pub after: u64,
}

/// A transaction that is committed or aborted, and what its markers must say.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Decision {
    /// Counts a shard's decisions from 1, and means nothing to its successor.
    pub number: u64,
    pub id: Arc<str>,
    pub producer: Producer,
    pub outcome: Outcome,
    pub version: Version,
    pub partitions: Vec<TopicPartition>,
    /// The producer has run out of epochs, so the decision is complete only once [`Marked`] has brought a new id.
    pub needs_successor: bool,
}

/// These partitions have replicated the decision's marker, or need none. It can be repeated.
#[derive(Clone, Debug)]
pub struct Marked {
    pub number: u64,
    pub partitions: Vec<TopicPartition>,
    pub successor: Option<ProducerId>,
}

macro_rules! calls {
    ($($call:ident -> $reply:ty;)*) => {
        #[derive(Debug)]
        pub enum Request {
            $($call($call),)*
        }

        #[derive(Debug)]
        pub enum Reply {
            $($call($reply),)*
        }

        $(
            impl From<$call> for Request {
                fn from(call: $call) -> Self {
                    Self::$call(call)
                }
            }

            impl Call<Transactions> for $call {
                type Reply = $reply;

                fn reply(reply: Reply) -> $reply {
                    match reply {
                        Reply::$call(reply) => reply,
                        other => panic!("{} was answered with {other:?}", stringify!($call)),
                    }
                }
            }
        )*
    };
}

calls! {
    Init -> Option<Producer>;
    Add -> ();
    Verify -> Vec<bool>;
    End -> Producer;
    Describe -> TransactionView;
    List -> Vec<Listing>;
    NextDecisions -> Vec<Decision>;
    Marked -> ();
}
