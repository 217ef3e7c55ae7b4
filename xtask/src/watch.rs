//! Reading a server's HTTP port.

use std::time::Duration;

use anyhow::Result;

/// The status and the body.
pub fn get(url: &str) -> Result<(u16, String)> {
    let config = ureq::Agent::config_builder().http_status_as_error(false).proxy(None);
    let mut reply = config.timeout_global(Some(Duration::from_secs(20))).build().new_agent().get(url).call()?;
    Ok((reply.status().as_u16(), reply.body_mut().read_to_string()?))
}

/// The sum of the samples whose name and labels start with `start`. `None` if there is none.
pub fn sum(metrics: &str, start: &str) -> Option<f64> {
    let is_meant = |rest: &&str| start.contains('{') || rest.starts_with([' ', '{']);
    let samples = metrics.lines().filter_map(|line| line.strip_prefix(start).filter(is_meant));
    samples.filter_map(|rest| rest.rsplit(' ').next()?.parse::<f64>().ok()).reduce(|sum, value| sum + value)
}
