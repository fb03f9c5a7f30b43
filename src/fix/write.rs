//! Writes all files or none.
//!
//! Each new text is first written and flushed beside its target, and each old file gets a second
//! name. Only then are they swapped, by renames, which need no space and can be undone.

use std::fs;
use std::io::{self, Write};

use anyhow::{Context, Error, Result, anyhow, bail};
use rayon::prelude::*;

use super::journal::{self, Entry};
use super::plan::Change;
use super::recover::free_journal;
use super::stage::in_order;
use crate::interrupt;

pub fn write(changes: &[Change]) -> Result<()> {
    let Some(Change { project_folder, .. }) = changes.first() else { return Ok(()) };
    let changes = in_order(changes);
    let entries: Vec<_> = changes
        .par_iter()
        .enumerate()
        .map(|(index, (stage, change))| Entry::new(index, *stage, change))
        .collect();
    interrupt::defer();
    let mut journal = free_journal(project_folder).map_err(unchanged)?;
    let unwritable = || journal::unwritable(project_folder);
    let mut prepare = || {
        journal.begin(&entries).with_context(unwritable)?;
        changes.par_iter().zip(&entries).try_for_each(|((_, change), entry)| put_beside(change, entry))?;
        interrupt::check()?;
        journal.mark_ready().with_context(unwritable)
    };
    let result = match prepare() {
        Ok(()) => swap(&entries)?,
        Err(cause) => Err(cause),
    };
    journal.close(&entries);
    result.map_err(unchanged)
}

fn unchanged(cause: Error) -> Error {
    anyhow!("{cause:#}\nNo file was changed.")
}

fn put_beside(Change { path, shown, old, new, .. }: &Change, entry: &Entry) -> Result<()> {
    interrupt::check()?;
    let metadata =
        old.map(|_| fs::metadata(path)).transpose().with_context(|| format!("cannot read {shown}"))?;
    if metadata.as_ref().is_some_and(|metadata| metadata.permissions().readonly()) {
        bail!("{shown} is read-only: make it writable, and run the command again");
    }
    if fs::read(path).ok().as_deref() != old.map(str::as_bytes) {
        bail!("{shown} changed while dbt-rely-fix was running: run the command again");
    }
    if let (None, Some(folder)) = (old, path.parent()) {
        fs::create_dir_all(folder).with_context(|| format!("cannot create the folder for {shown}"))?;
    }
    let prepare = || {
        if old.is_some() {
            fs::hard_link(path, entry.backup()).or_else(|_| fs::copy(path, entry.backup()).map(drop))?;
        }
        let Some(text) = new else { return Ok(()) };
        let mut file = fs::File::create_new(entry.staged())?;
        if let Some(metadata) = &metadata {
            keep_owner(&file, metadata);
            file.set_permissions(metadata.permissions())?;
        }
        file.write_all(text.as_bytes())?;
        file.sync_data()
    };
    prepare().with_context(|| format!("cannot write {shown}"))
}

/// Only a privileged user can give a file away, and only such a user needs to.
#[cfg(unix)]
fn keep_owner(file: &fs::File, metadata: &fs::Metadata) {
    use std::os::unix::fs::{MetadataExt, fchown};
    _ = fchown(file, Some(metadata.uid()), Some(metadata.gid()));
}

#[cfg(not(unix))]
fn keep_owner(_: &fs::File, _: &fs::Metadata) {}

/// The inner error is of a swap that was undone. After the outer one the journal must stay, for the next run.
fn swap(entries: &[Entry]) -> Result<Result<()>> {
    for (done, entry) in entries.iter().enumerate() {
        if let Err(cause) = entry.swap() {
            let cause = anyhow!("cannot replace {}: {cause}", entry.shown);
            return match entries[..done].iter().rev().try_for_each(undo) {
                Ok(()) => Ok(Err(cause)),
                Err(_) => bail!("{cause}\nSome files have changed. Correct that, and run the command again."),
            };
        }
    }
    Ok(Ok(()))
}

fn undo(entry: &Entry) -> io::Result<()> {
    if entry.old.is_some() { fs::rename(entry.backup(), &entry.path) } else { fs::remove_file(&entry.path) }
}
