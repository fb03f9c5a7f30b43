//! Writes all files or none.
//!
//! Each new text is first written and flushed beside its target, and each old file gets a second
//! name. Only then are they swapped, by renames, which need no space and can be undone.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Error, Result, anyhow, bail};
use rayon::prelude::*;
use tempfile::{Builder, TempPath};

use super::plan::Change;
use crate::generated::FOLDER;
use crate::interrupt;

/// Dropping it removes its temporary files.
struct Staged<'a> {
    change: &'a Change,
    new: Option<TempPath>,
    backup: Option<TempPath>,
}

pub fn write(changes: &[Change]) -> Result<()> {
    interrupt::defer();
    let mut created = Vec::new();
    let result = create_folders(changes, &mut created)
        .and_then(|()| changes.par_iter().map(stage).collect())
        .map_err(unchanged)
        .and_then(swap);
    // Removing a folder fails unless it is empty.
    let emptied =
        changes.iter().filter(|change| change.new.is_none()).filter_map(|change| change.path.parent());
    let emptied = emptied.filter(|folder| folder.ends_with(FOLDER));
    for folder in created.iter().rev().map(PathBuf::as_path).chain(emptied) {
        _ = fs::remove_dir(folder);
    }
    result
}

fn unchanged(cause: Error) -> Error {
    anyhow!("{cause:#}\nNo file was changed.")
}

fn create_folders(changes: &[Change], created: &mut Vec<PathBuf>) -> Result<()> {
    for change in changes.iter().filter(|change| change.old.is_none()) {
        let missing: Vec<_> = change.path.ancestors().skip(1).take_while(|folder| !folder.exists()).collect();
        for folder in missing.into_iter().rev() {
            fs::create_dir(folder)
                .with_context(|| format!("cannot create the folder for {}", change.shown))?;
            created.push(folder.to_owned());
        }
    }
    Ok(())
}

fn stage(change: &Change) -> Result<Staged<'_>> {
    interrupt::check()?;
    let Change { path, shown, old, new } = change;
    let metadata =
        old.map(|_| fs::metadata(path)).transpose().with_context(|| format!("cannot read {shown}"))?;
    if metadata.as_ref().is_some_and(|metadata| metadata.permissions().readonly()) {
        bail!("{shown} is read-only: make it writable, and run the command again");
    }
    if fs::read(path).ok().as_deref() != old.map(str::as_bytes) {
        bail!("{shown} changed while dbt-rely-fix was running: run the command again");
    }
    let prepare = || {
        let (mut builder, folder) = (Builder::new(), path.parent().unwrap_or(Path::new(".")));
        builder.prefix(".dbt-rely-fix-");
        let second_name = |name: &Path| fs::hard_link(path, name).or_else(|_| fs::copy(path, name).map(drop));
        let backup =
            old.map(|_| builder.make_in(folder, second_name)).transpose()?.map(|file| file.into_temp_path());
        let new = new.as_ref().map(|text| {
            let mut file = builder.make_in(folder, |name| fs::File::create_new(name))?;
            if let Some(metadata) = &metadata {
                keep_owner(file.as_file(), metadata);
                file.as_file().set_permissions(metadata.permissions())?;
            }
            file.as_file_mut().write_all(text.as_bytes())?;
            file.as_file().sync_data().map(|()| file.into_temp_path())
        });
        std::io::Result::Ok(Staged { change, new: new.transpose()?, backup })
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

fn swap(mut staged: Vec<Staged>) -> Result<()> {
    interrupt::check().map_err(unchanged)?;
    for done in 0..staged.len() {
        let Change { path, shown, .. } = staged[done].change;
        let swapped = match staged[done].new.take() {
            Some(file) => file.persist(path).map_err(|failed| failed.error),
            None => fs::remove_file(path),
        };
        if let Err(cause) = swapped {
            let cause = anyhow!("cannot replace {shown}: {cause}");
            let left: Vec<_> = staged.drain(..done).filter_map(|file| undo(file).err()).collect();
            return Err(if left.is_empty() {
                unchanged(cause)
            } else {
                anyhow!("{cause}\n{}", left.join("\n"))
            });
        }
    }
    Ok(())
}

/// An old file that cannot be put back keeps its second name, and the error says which.
fn undo(Staged { change, backup, .. }: Staged) -> Result<(), String> {
    let Change { path, shown, .. } = change;
    let Some(backup) = backup else {
        return fs::remove_file(path).map_err(|_| format!("{shown} was created, and could not be removed."));
    };
    backup.persist(path).map_err(|mut failed| {
        failed.path.disable_cleanup(true);
        format!("{shown} could not be restored. Its old text is in {}.", failed.path.display())
    })
}
