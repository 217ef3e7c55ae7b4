//! What a set of settings does and does not survive.
