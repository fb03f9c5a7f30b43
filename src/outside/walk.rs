//! Finds a repository's files, and reads no more of them than its keys call for.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};
use ignore::WalkBuilder;
use rayon::iter::Either;
use rayon::prelude::*;
use regex::regex;
use rustc_hash::FxHashSet;

use super::dbt_folders::DbtFolders;
use super::file::{File, Format, Place};
use super::found::{Found, Problem, ProblemKind, Readings};
use super::open::{holds_rely_in_any_encoding, open, read_bytes, unreadable};
use super::sql::Session;
use super::text::Text;
use super::{audit, contracts, dashboard, python};

pub struct Repository {
    /// The folders with a `dbt_project.yml`, without installed packages. dbt's own files in them are not read.
    pub dbt_projects: Vec<PathBuf>,
    files: Vec<Entry>,
    /// Folders that could not be listed.
    problems: Vec<Problem>,
}

struct Entry {
    path: PathBuf,
    format: Format,
    may_hold_key: bool,
}

impl Repository {
    /// Lists the files under `paths` that are neither hidden nor ignored by git, and looks in each for RELY.
    pub fn walk(paths: &[PathBuf]) -> Result<Self> {
        let absolute = |path: &PathBuf| {
            dunce::canonicalize(path).with_context(|| format!("cannot read {}", path.display()))
        };
        Ok(Self::list(paths.iter().map(absolute).collect::<Result<_>>()?, |_| true))
    }

    /// Like [`Self::walk`], but only notebooks, SQL and Python. `root` is absolute.
    pub fn walk_code(root: &Path) -> Self {
        Self::list(vec![root.to_owned()], Format::is_code)
    }

    fn list(roots: Vec<PathBuf>, is_wanted: fn(Format) -> bool) -> Self {
        let dbt = Arc::new(Mutex::new(DbtFolders::above(&roots)));
        let walks = roots.iter().flat_map(|root| {
            let dbt = dbt.clone();
            dbt.lock().expect("no thread panics").admits(root, root.is_dir());
            let admits = move |entry: &ignore::DirEntry| {
                let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
                dbt.lock().expect("no thread panics").admits(entry.path(), is_folder)
            };
            WalkBuilder::new(root).require_git(false).filter_entry(admits).build()
        });
        let entries = walks.par_bridge().map_init(Vec::new, |bytes, entry| match entry {
            Ok(entry) => Entry::new(entry, is_wanted, bytes).map(Either::Left),
            Err(ignore::Error::WithPath { path, err }) => {
                Some(Either::Right(unreadable(&path, err.to_string(), false)))
            }
            Err(cause) => Some(Either::Right(unreadable(&roots[0], cause.to_string(), false))),
        });
        let (mut files, problems): (Vec<_>, _) = entries.flatten_iter().collect();
        files.sort_unstable_by(|a, b| a.path.as_os_str().cmp(b.path.as_os_str()));
        files.dedup_by(|a, b| a.path.as_os_str() == b.path.as_os_str());
        let mut dbt = dbt.lock().expect("no thread panics");
        // The walk does not ask about a file that it starts from.
        let named: FxHashSet<_> = roots.iter().filter(|root| !dbt.admits(root, root.is_dir())).collect();
        files.retain(|file| !named.contains(&file.path));
        Self { dbt_projects: dbt.projects(), files, problems }
    }

    /// How many files are of a kind that is read.
    pub fn file_count(&self) -> usize {
        self.files.len()
    }

    /// Every key, from only the files that may declare one. The checks are those of these files alone.
    pub fn read_keys(&self) -> Found {
        self.key_readings().0.finish()
    }

    /// Every key and every check. With no key here or elsewhere no check can be blind, and none is looked for.
    pub fn read(&self, has_keys_elsewhere: bool) -> Found {
        let (readings, others) = self.key_readings();
        let has_keys =
            has_keys_elsewhere || !readings.run.keys.is_empty() || !readings.standalone.keys.is_empty();
        readings.merge(read_all(if has_keys { &others } else { &[] })).finish()
    }

    /// What the files that may declare a key hold, and the other files.
    fn key_readings(&self) -> (Readings, Vec<&Entry>) {
        let (mut next, mut others): (Vec<_>, Vec<_>) = self.files.iter().partition(|file| file.may_hold_key);
        let mut readings = read_all(&next);
        readings.run.problems.extend(self.problems.iter().cloned());
        // A file that imports or runs a helper such as `add_key(table)` does not itself say RELY.
        let mut sources: Vec<_> = readings.rely_sources.iter().cloned().collect();
        while !sources.is_empty() {
            let names: FxHashSet<_> = sources.iter().filter_map(|path| python::module_name(path)).collect();
            (next, others) = others.into_par_iter().partition(|file| file.may_load(&names));
            readings = readings.merge(read_all(&next));
            sources = next.iter().map(|file| file.path.clone()).collect();
        }
        (readings, others)
    }
}

fn read_all(files: &[&Entry]) -> Readings {
    files.par_iter().map(|file| file.read()).reduce(Readings::default, Readings::merge)
}

impl Entry {
    fn new(entry: ignore::DirEntry, is_wanted: fn(Format) -> bool, bytes: &mut Vec<u8>) -> Option<Self> {
        let format = Format::of(entry.path()).filter(|format| is_wanted(*format))?;
        let is_file = entry.file_type()?.is_file() || (entry.path_is_symlink() && entry.path().is_file());
        let path = is_file.then(|| entry.into_path())?;
        // A file that cannot be read is opened again, to name it.
        let may_hold_key = read_bytes(&path, bytes).is_err()
            || if format == Format::Json {
                audit::may_be_audit(bytes)
            } else {
                holds_rely_in_any_encoding(bytes)
            };
        (may_hold_key || format != Format::Json).then_some(Self { path, format, may_hold_key })
    }

    /// Does it name one of these modules or notebooks in an import or a `%run`?
    fn may_load(&self, names: &FxHashSet<&str>) -> bool {
        self.format.is_code()
            && open(&self.path).is_ok_and(|file| {
                let mut lines = regex!(r"(from |import |%run)[^\n]*").find_iter(&file.text);
                lines.any(|line| names.iter().any(|name| line.as_str().contains(name)))
            })
    }

    fn read(&self) -> Readings {
        let mut session = Session::default();
        match open(&self.path) {
            Ok(file) => {
                if let Err(cause) = read_file(&file, self.format, &mut session) {
                    session.found().report(ProblemKind::Unreadable, Place::start_of(&file), cause);
                }
            }
            Err(problem) => session.found().problems.push(problem),
        }
        session.readings
    }
}

fn read_file(file: &Arc<File>, format: Format, session: &mut Session) -> Result<(), String> {
    let text = Text::of_file(file);
    match format {
        Format::Sql | Format::Python | Format::OtherSource | Format::Jupyter => {
            python::read(file, format, session)
        }
        Format::Dashboard => dashboard::read_dashboard(&text, session),
        Format::Alert => dashboard::read_alert(&text, session),
        Format::Json => audit::read(&text, session.found()).map(drop),
        Format::Yaml if contracts::may_hold_checks(&text) => contracts::read(&text, session),
        Format::Yaml => {
            session.report_unread_keys(&text, "keys are not read from YAML outside dbt");
            Ok(())
        }
    }
}
