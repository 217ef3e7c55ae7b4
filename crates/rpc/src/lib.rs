//! Internal to Klamm: connections that carry requests and replies.
