//! Notes the dbt projects that a walk meets, and keeps it out of the files that dbt itself reads or writes.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;

use super::file::Format;
use crate::dbt::project::{PROJECT_FILE, Package};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Owned {
    /// dbt runs no notebook, and no Python but models: a project's `tests` may hold pytest's too.
    SqlAndYaml,
    Everything,
}

/// The settings that name dbt's folders, with their defaults.
const FOLDERS: &[(&str, &str, Owned)] = &[
    ("macro-paths", "macros", Owned::SqlAndYaml),
    ("test-paths", "tests", Owned::SqlAndYaml),
    ("snapshot-paths", "snapshots", Owned::SqlAndYaml),
    ("seed-paths", "seeds", Owned::SqlAndYaml),
    ("analysis-paths", "analyses", Owned::SqlAndYaml),
    ("model-paths", "models", Owned::Everything),
    ("target-path", "target", Owned::Everything),
    ("packages-install-path", "dbt_packages", Owned::Everything),
];

#[derive(Default)]
pub struct DbtFolders {
    projects: BTreeSet<PathBuf>,
    owned: FxHashMap<PathBuf, Owned>,
}

impl DbtFolders {
    /// Starts with the projects around the places where the walk starts.
    pub fn above(roots: &[PathBuf]) -> Self {
        let mut folders = Self::default();
        let above: BTreeSet<_> = roots.iter().flat_map(|root| root.ancestors().skip(1)).collect();
        above.into_iter().for_each(|folder| _ = folders.admits(folder, true));
        folders.projects.clear();
        folders
    }

    /// Should the walk read this file, or enter this folder? Ask about a folder before what is in it.
    pub fn admits(&mut self, path: &Path, is_folder: bool) -> bool {
        let around = path.ancestors().take_while(|_| !self.owned.is_empty());
        match around.filter_map(|folder| self.owned.get(folder)).max() {
            Some(Owned::Everything) => false,
            _ if is_folder => {
                if path.join(PROJECT_FILE).is_file() && self.projects.insert(path.to_owned()) {
                    self.add(path);
                }
                true
            }
            Some(Owned::SqlAndYaml) => !matches!(Format::of(path), Some(Format::Sql | Format::Yaml)),
            None => !path.ends_with(PROJECT_FILE),
        }
    }

    pub fn projects(&self) -> Vec<PathBuf> {
        self.projects.iter().cloned().collect()
    }

    /// Whoever reads the project's keys reports a project file that cannot be read.
    fn add(&mut self, project: &Path) {
        let package = Package::open(project.to_owned(), String::new()).ok();
        for &(setting, default, owned) in FOLDERS {
            let names = package.as_ref().and_then(|package| package.paths(setting, default).ok());
            let names = names.unwrap_or_else(|| vec![default.to_owned()]);
            self.owned.extend(names.iter().map(|name| (project.join(name), owned)));
        }
    }
}
