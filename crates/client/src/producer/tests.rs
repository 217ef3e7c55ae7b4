//! The producer's core, driven by hand.
