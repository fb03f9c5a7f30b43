//! Finds a repository's files, and reads no more of them than its keys call for.

use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};

use anyhow::{Context, Result};
use ignore::{WalkBuilder, WalkState};
use rayon::prelude::*;
use regex::regex;
use rustc_hash::{FxHashMap, FxHashSet};

use super::file::{File, Format, Place};
use super::found::{Found, Problem, ProblemKind, Readings};
use super::open::{holds_rely_in_any_encoding, open, read_bytes, unreadable};
use super::sql::Session;
use super::text::Text;
use super::{audit, contracts, dashboard, python};
use crate::dbt::project::PROJECT_FILE;

/// The settings that name the folders which dbt reads or writes, with their defaults.
const DBT_FOLDERS: &[(&str, &str)] = &[
    ("model-paths", "models"),
    ("macro-paths", "macros"),
    ("test-paths", "tests"),
    ("snapshot-paths", "snapshots"),
    ("seed-paths", "seeds"),
    ("analysis-paths", "analyses"),
    ("target-path", "target"),
    ("packages-install-path", "dbt_packages"),
];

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
        let roots = paths.iter().map(absolute).collect::<Result<Vec<_>>>()?;
        let (sender, receiver) = mpsc::channel();
        if let Some((first, others)) = roots.split_first() {
            let mut walk = WalkBuilder::new(first);
            others.iter().for_each(|root| _ = walk.add(root));
            walk.require_git(false).build_parallel().run(|| {
                let (sender, mut bytes) = (&sender, Vec::new());
                Box::new(move |entry| {
                    if let Some(entry) = entry.map(|entry| Entry::new(entry, &mut bytes)).transpose() {
                        _ = sender.send(entry);
                    }
                    WalkState::Continue
                })
            });
        }
        let (mut files, mut problems) = (Vec::new(), Vec::new());
        for entry in receiver.try_iter() {
            match entry {
                Ok(entry) => files.push(entry),
                Err(ignore::Error::WithPath { path, err }) => {
                    problems.push(unreadable(&path, err.to_string(), false))
                }
                Err(cause) => problems.push(unreadable(&roots[0], cause.to_string(), false)),
            }
        }
        files.sort_unstable_by(|a, b| a.path.as_os_str().cmp(b.path.as_os_str()));
        files.dedup_by(|a, b| a.path.as_os_str() == b.path.as_os_str());

        let project_files =
            files.iter().filter(|file| file.format == Format::Yaml && file.path.ends_with(PROJECT_FILE));
        let mut dbt_projects: Vec<_> =
            project_files.filter_map(|file| Some(file.path.parent()?.to_owned())).collect();
        let above = roots.iter().flat_map(|root| root.ancestors().skip(1)).collect::<FxHashSet<_>>();
        let above = above.into_iter().filter(|folder| folder.join(PROJECT_FILE).is_file());
        let owned: FxHashMap<_, _> =
            dbt_projects.iter().map(PathBuf::as_path).chain(above).flat_map(dbt_folders).collect();
        if !owned.is_empty() {
            let owner = |path: &Path| path.ancestors().find_map(|folder| owned.get(folder));
            dbt_projects.retain(|project| owner(project) != Some(&"packages-install-path"));
            files.retain(|file| match owner(&file.path) {
                None => !file.path.ends_with(PROJECT_FILE),
                // dbt runs no notebook, and no Python but models: a project's `tests` may hold pytest's too.
                Some(&"model-paths" | &"target-path" | &"packages-install-path") => false,
                Some(_) => !matches!(file.format, Format::Sql | Format::Yaml),
            });
        }
        Ok(Self { dbt_projects, files, problems })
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

/// dbt's folders in a project, each with the setting that names it.
fn dbt_folders(project: &Path) -> Vec<(PathBuf, &'static str)> {
    let text = std::fs::read_to_string(project.join(PROJECT_FILE)).unwrap_or_default();
    let settings: serde_json::Value = yaml_serde::from_str(&text).unwrap_or_default();
    let folders = DBT_FOLDERS.iter().flat_map(|&(setting, default)| {
        let names = match &settings[setting] {
            serde_json::Value::Array(names) => names.iter().filter_map(|name| name.as_str()).collect(),
            name => vec![name.as_str().unwrap_or(default)],
        };
        names.into_iter().map(move |name| (project.join(name), setting))
    });
    folders.collect()
}

fn read_all(files: &[&Entry]) -> Readings {
    files.par_iter().map(|file| file.read()).reduce(Readings::default, Readings::merge)
}

impl Entry {
    fn new(entry: ignore::DirEntry, bytes: &mut Vec<u8>) -> Option<Self> {
        let format = Format::of(entry.path())?;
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
        let is_code = matches!(self.format, Format::Python | Format::Jupyter | Format::Sql);
        is_code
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
        Format::Json => audit::read(&text, session.found()),
        Format::Yaml if contracts::may_hold_checks(&text) => contracts::read(&text, session),
        Format::Yaml => {
            session.report_unread_keys(&text, "keys are not read from YAML outside dbt");
            Ok(())
        }
    }
}
