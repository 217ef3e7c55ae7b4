mod checking;
#[path = "../commands/running.rs"]
#[allow(dead_code)]
mod running;
