//! Internal to Klamm: the controller and its quorum.
