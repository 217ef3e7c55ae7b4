//! Internal to Klamm: what the leader and the followers of a partition decide.
