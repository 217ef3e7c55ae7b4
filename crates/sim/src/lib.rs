//! Internal to Klamm: a simulated world of machines, driven by one seed.
