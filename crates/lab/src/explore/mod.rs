//! The search for failures.
