//! Finishes or undoes the write of a run that was killed.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, Result};

use super::journal::{self, Entry, Journal};
use super::target;
use crate::text::{first_few, printable, sha256};

/// Comes before anything reads the project, and says on stderr what it did. Without a journal it is one `stat`.
pub fn recover(project_folder: &Path) -> Result<()> {
    if project_folder.join(journal::NAME).exists() {
        free_journal(project_folder)?.close(&[]);
    }
    Ok(())
}

/// The locked journal, once the work that it lists is settled.
pub fn free_journal(project_folder: &Path) -> Result<Journal> {
    let journal = Journal::lock(project_folder).with_context(|| journal::unwritable(project_folder))?;
    let (mut entries, is_ready) = journal.read();
    // A journal can come with a clone, so it reaches no further than `apply` does.
    let folder = dunce::canonicalize(project_folder)?;
    let repository = folder.ancestors().find(|above| above.join(".git").exists()).unwrap_or(&folder);
    entries.retain_mut(|entry| {
        entry.path = target::real(&repository.join(&entry.shown));
        target::shown(&entry.path, repository).as_ref() == Some(&entry.shown)
    });
    let outcome = match is_ready.then(|| finish(&entries)).transpose()? {
        None => "It had changed no file.".to_owned(),
        Some(edited) if edited.is_empty() => "Its changes are now complete.".to_owned(),
        Some(edited) => format!(
            "Run that command again to complete it, because of later edits to {}.",
            printable(&first_few(&edited, 3))
        ),
    };
    entries.iter().for_each(Entry::clean_up);
    if !entries.is_empty() {
        _ = writeln!(io::stderr(), "An earlier `apply` or `remove` was stopped while it wrote. {outcome}");
    }
    Ok(journal)
}

/// Swaps the files that still wait, and returns those that someone has edited since. An edited file stays as it
/// is, and holds back the later stages: a model that keeps its hook must keep the macros too.
fn finish(entries: &[Entry]) -> Result<Vec<String>> {
    let mut edited = Vec::new();
    for stage in entries.chunk_by(|a, b| a.stage == b.stage) {
        for entry in stage {
            let is_staged = entry.new.is_none() || holds(&entry.staged(), &entry.new);
            if is_staged && holds(&entry.path, &entry.old) {
                entry.swap().with_context(|| {
                    format!("cannot replace {}, to finish a run that was stopped", entry.shown)
                })?;
            } else if !holds(&entry.path, &entry.new) {
                edited.push(entry.shown.clone());
            }
        }
        if !edited.is_empty() {
            break;
        }
    }
    Ok(edited)
}

/// Does the file have this checksum or, for None, not exist?
fn holds(path: &Path, checksum: &Option<String>) -> bool {
    match fs::read_to_string(path) {
        Ok(text) => Some(sha256(&text)) == *checksum,
        Err(cause) => cause.kind() == ErrorKind::NotFound && checksum.is_none(),
    }
}
