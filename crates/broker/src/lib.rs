//! Internal to Klamm: the broker, and the node that runs it.
