//! Reading the properties files that commands are given.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use klamm_settings::Properties;

const MAX_BYTES: u64 = 1 << 20;

pub fn read(path: &Path) -> Result<Properties> {
    Ok(Properties::parse(&path.to_string_lossy(), &read_bytes(path)?)?)
}

pub fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes))
        .with_context(|| format!("cannot read {path:?}"))?;
    ensure!(bytes.len() as u64 <= MAX_BYTES, "{path:?} is over 1 MiB, too large for a properties file");
    Ok(bytes)
}
