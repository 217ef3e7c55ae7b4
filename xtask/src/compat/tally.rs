//! Prints each check's outcome as it comes, and counts them.

use std::time::Duration;

use anyhow::Result;

#[derive(Default)]
pub struct Tally {
    pub passed: usize,
    pub failed: usize,
    pub not_judged: usize,
}

impl Tally {
    /// For a check that counts neither way.
    pub fn pass_over(&mut self, what: &str, why: &str) {
        self.not_judged += 1;
        println!("  -       {what} ({why})");
    }

    pub fn count(&mut self, what: &str, outcome: &Result<()>, took: Duration) {
        match outcome {
            Ok(()) => {
                self.passed += 1;
                println!("  ok      {what} ({:.1} s)", took.as_secs_f64());
            }
            Err(error) => {
                self.failed += 1;
                println!("  FAILED  {what}: {error:#}");
            }
        }
    }
}
