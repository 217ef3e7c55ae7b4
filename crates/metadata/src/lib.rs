//! Internal to Klamm: the cluster's records and the image they add up to.
