//! A cluster that is fed from outside.
