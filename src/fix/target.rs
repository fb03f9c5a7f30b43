//! Decides whether a file may be written, and where it really is.

use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;

use super::plan::Change;
use crate::dbt::project::{self, Project};
use crate::memo::Memo;

pub struct Targets<'a> {
    project: &'a Project,
    /// For each file that links point at, how many do.
    linked: FxHashMap<PathBuf, usize>,
    packages_folder: PathBuf,
    folders: Memo<PathBuf, PathBuf>,
}

impl<'a> Targets<'a> {
    pub fn new(project: &'a Project) -> Self {
        let mut linked = FxHashMap::default();
        for package in project.all_packages() {
            for link in package.files.values().filter(|file| file.is_link) {
                *linked.entry(real(&package.folder.join(&link.name))).or_default() += 1;
            }
        }
        Self { project, linked, packages_folder: real(&project.packages_folder), folders: Memo::default() }
    }

    /// The change to the root project's file `name`, or why it must not be made.
    pub fn change(
        &self,
        name: &str,
        old: Option<&'static str>,
        new: Option<String>,
    ) -> Result<Change, String> {
        let Self { project, .. } = self;
        let written = project.root.folder.join(name);
        let is_link = project.root.files.get(name).is_none_or(|file| file.is_link) && old.is_some();
        let path = match (written.parent(), written.file_name()) {
            (Some(folder), Some(file)) if !is_link => {
                self.folders.get(folder.to_owned(), || real(folder)).join(file)
            }
            _ => real(&written),
        };
        let Some(shown) = shown(&path, &project.repository) else {
            return Err(format!("{name} is outside the repository"));
        };
        let is_read_directly = |package: &project::Package| {
            project::shown(&path, &package.folder)
                .is_some_and(|name| package.files.get(&*name).is_some_and(|file| !file.is_link))
        };
        let links = self.linked.get(&path).copied().unwrap_or_default();
        if path.starts_with(&self.packages_folder) {
            Err(format!("{name} is part of an installed package"))
        } else if links > 1 || (links == 1 && project.all_packages().any(is_read_directly)) {
            Err(format!("{name} is shared through a link, so an edit would reach other nodes"))
        } else {
            Ok(Change { path, shown, old, new, project_folder: project.root.folder.clone() })
        }
    }
}

/// The path from the repository root. None unless it is in the working tree.
pub fn shown(path: &Path, repository: &Path) -> Option<String> {
    project::shown(path, repository)
        .filter(|shown| !shown.split('/').any(|part| matches!(part, ".." | ".git")))
}

/// Resolves the links in the part of the path that exists.
pub fn real(path: &Path) -> PathBuf {
    dunce::canonicalize(path).unwrap_or_else(|_| match (path.parent(), path.file_name()) {
        (Some(folder), Some(name)) => real(folder).join(name),
        _ => path.to_owned(),
    })
}
