//! Internal to Klamm: what the group coordinator decides.
