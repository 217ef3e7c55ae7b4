//! The typed operators that a topology is written in.
