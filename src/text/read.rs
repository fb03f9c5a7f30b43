//! Reads files. None is mapped: dbt rewrites them in place, which would kill a process that maps one.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};
use memmap2::MmapMut;
use rayon::prelude::*;

/// How much of a large file one task reads: one huge page.
const PART: usize = 2 << 20;

/// Reads a UTF-8 file, and keeps its text until the process ends.
pub fn read(path: &Path, size_limit: u64) -> Result<&'static str> {
    let shown = path.display();
    let bytes = read_up_to(path, size_limit).with_context(|| format!("cannot read {shown}"))?;
    let Some(bytes) = bytes else { bail!("{shown} is over the size limit of {} MiB", size_limit >> 20) };
    str::from_utf8(bytes)
        .map_err(|_| anyhow!("{shown} is not UTF-8 text\nSave it as UTF-8, which dbt needs too."))
}

fn read_up_to(path: &Path, size_limit: u64) -> io::Result<Option<&'static [u8]>> {
    let file = File::open(path)?;
    let before = file.metadata()?;
    let size = before.len() as usize;
    if before.len() > size_limit {
        return Ok(None);
    }
    if size < 2 * PART {
        // A pipe has no size, so the limit applies to the reading too.
        let mut bytes = Vec::with_capacity(size + 1);
        let length = file.take(size_limit + 1).read_to_end(&mut bytes)?;
        return Ok((length as u64 <= size_limit).then_some(bytes.leak()));
    }
    let bytes = read_in_parts(path, size);
    let after = file.metadata()?;
    if (after.len(), after.modified().ok()) != (before.len(), before.modified().ok()) {
        return Err(io::Error::other("it is being rewritten\nRun the command again when dbt has finished."));
    }
    bytes.map(Some)
}

/// Faulting in fresh memory costs more than the copy, so this uses all cores and huge pages.
fn read_in_parts(path: &Path, size: usize) -> io::Result<&'static [u8]> {
    let memory = Box::leak(Box::new(MmapMut::map_anon(size)?));
    #[cfg(target_os = "linux")]
    let _ = memory.advise(memmap2::Advice::HugePage);
    memory.par_chunks_mut(PART).enumerate().try_for_each(|(index, part)| {
        let mut file = File::open(path)?;
        file.seek(SeekFrom::Start((index * PART) as u64))?;
        file.read_exact(part)
    })?;
    Ok(memory)
}
