//! The consumer's core, driven by hand.
