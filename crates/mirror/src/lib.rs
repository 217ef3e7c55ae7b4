//! Copies topics between clusters, as MirrorMaker 2 does. This crate is internal to Klamm.
