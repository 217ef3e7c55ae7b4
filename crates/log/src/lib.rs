//! Internal to Klamm: one partition on disk.
