//! Reads a text file.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};

/// Reads a UTF-8 file, and keeps its text until the process ends.
pub fn read(path: &Path, size_limit: u64) -> Result<&'static str> {
    let shown = path.display();
    let unreadable = || format!("cannot read {shown}");
    let file = File::open(path).with_context(unreadable)?;
    let size = file.metadata().with_context(unreadable)?.len();
    ensure!(size <= size_limit, "{shown} is over the size limit of {} MiB", size_limit >> 20);
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(size as usize).with_context(unreadable)?;
    file.take(size).read_to_end(&mut bytes).with_context(unreadable)?;
    str::from_utf8(bytes.leak())
        .map_err(|_| anyhow!("{shown} is not UTF-8 text\nSave it as UTF-8, which dbt needs too."))
}
