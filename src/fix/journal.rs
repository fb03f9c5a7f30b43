//! The record of a write in progress, from which the next run can finish it if this one is killed.
//!
//! It is one file in the project folder, locked while its writer lives. Its first line lists the files. A second
//! line is added once every new text is on disk: before that line no file has changed.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, ErrorKind, Seek, Write};
use std::path::{Path, PathBuf};

use same_file::Handle;
use serde::{Deserialize, Serialize};

use super::plan::Change;
use super::stage::Stage;
use crate::generated::FOLDER;
use crate::text::sha256;

pub const NAME: &str = ".dbt-rely-fix-journal";
const READY: &str = "ready";

/// One file of a write.
#[derive(Serialize, Deserialize)]
pub struct Entry {
    /// From the repository root, so that the repository may move.
    pub shown: String,
    pub stage: Stage,
    /// The checksums of the two texts. None where there is no file.
    pub old: Option<String>,
    pub new: Option<String>,
    /// How many of the folders above it go if they end up empty: those made for it, or our own folder.
    folders: usize,
    /// Sets its temporary files apart from all others.
    id: (u32, usize),
    #[serde(skip)]
    pub path: PathBuf,
}

impl Entry {
    pub fn new(index: usize, stage: Stage, change: &Change) -> Self {
        let folders = match change.path.parent() {
            // `macros/` or `tests/` above it stays, since it may have been there before `apply`.
            Some(folder) if change.new.is_none() && folder.ends_with(FOLDER) => 1,
            _ => change.path.ancestors().skip(1).take_while(|folder| !folder.exists()).count(),
        };
        Self {
            folders,
            shown: change.shown.clone(),
            stage,
            old: change.old.map(sha256),
            new: change.new.as_deref().map(sha256),
            id: (std::process::id(), index),
            path: change.path.clone(),
        }
    }

    /// Where the new text waits.
    pub fn staged(&self) -> PathBuf {
        self.beside("new")
    }

    /// The second name of the old file.
    pub fn backup(&self) -> PathBuf {
        self.beside("old")
    }

    fn beside(&self, extension: &str) -> PathBuf {
        self.path.with_file_name(format!(".dbt-rely-fix-{}-{}.{extension}", self.id.0, self.id.1))
    }

    /// Gives the file its new state in one step.
    pub fn swap(&self) -> io::Result<()> {
        if self.new.is_some() { fs::rename(self.staged(), &self.path) } else { fs::remove_file(&self.path) }
    }

    /// Deletes the temporary files and the empty folders.
    pub fn clean_up(&self) {
        _ = fs::remove_file(self.staged());
        _ = fs::remove_file(self.backup());
        for folder in self.path.ancestors().skip(1).take(self.folders) {
            if fs::remove_dir(folder).is_err() && folder.exists() {
                break;
            }
        }
    }
}

pub fn unwritable(project_folder: &Path) -> String {
    format!("cannot write {}", project_folder.join(NAME).display())
}

pub struct Journal {
    path: PathBuf,
    file: File,
}

impl Journal {
    /// Opens the journal or starts an empty one. Waits while another run is writing.
    pub fn lock(project_folder: &Path) -> io::Result<Self> {
        let path = project_folder.join(NAME);
        if path.is_symlink() {
            return Err(io::Error::other("it is a link"));
        }
        loop {
            let file = File::options().read(true).write(true).create(true).truncate(false).open(&path)?;
            // Some network drives have no locks. One run at a time still works there.
            _ = file.lock();
            // The run that we waited for has deleted the file that we opened.
            match Handle::from_path(&path) {
                Ok(named) if named == Handle::from_file(file.try_clone()?)? => {
                    return Ok(Self { path, file });
                }
                Err(cause) if cause.kind() != ErrorKind::NotFound => return Err(cause),
                _ => {}
            }
        }
    }

    /// The entries, without their `path`, and whether they were ready. A first line that was cut short has none.
    pub fn read(&self) -> (Vec<Entry>, bool) {
        let mut lines = BufReader::new(&self.file).lines().map_while(Result::ok);
        let entries = lines.next().and_then(|line| serde_json::from_str(&line).ok());
        (entries.unwrap_or_default(), lines.next().is_some_and(|line| line == READY))
    }

    /// Comes before the first temporary file is made.
    pub fn begin(&mut self, entries: &[Entry]) -> io::Result<()> {
        self.file.set_len(0)?;
        self.file.rewind()?;
        self.append(serde_json::to_string(entries)?)
    }

    pub fn mark_ready(&mut self) -> io::Result<()> {
        self.append(READY.to_owned())
    }

    fn append(&mut self, line: String) -> io::Result<()> {
        self.file.write_all((line + "\n").as_bytes())?;
        self.file.sync_data()
    }

    /// The journal goes last, since only it knows the temporary files.
    pub fn close(self, entries: &[Entry]) {
        entries.iter().for_each(Entry::clean_up);
        _ = fs::remove_file(&self.path);
    }
}
