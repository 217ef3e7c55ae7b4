//! Example applications of `klamm-streams`.
