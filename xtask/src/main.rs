//! Chores: compatibility runs, benchmarks and planted bugs.

fn main() {}
