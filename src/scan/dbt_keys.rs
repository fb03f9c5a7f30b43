//! The keys of a dbt project: from its manifest if that is fresh, and otherwise from its files.

use std::path::Path;

use anyhow::Result;

use super::problems::UNREAD_FILE;
use crate::dbt::command::MANIFEST;
use crate::dbt::locate;
use crate::dbt::manifest::Manifest;
use crate::dbt::project::{PROJECT_FILE, Package, Project};
use crate::keys::{self, Keys, UnresolvedRely};
use crate::load::repository::{TableKey, unparsed};
use crate::load::{OwnOutput, load};
use crate::model::{Finding, Location, Origin, Role, Rule};
use crate::outside::{Locations, holds_rely};
use crate::verbose::verbose;

/// The keys, and a finding for each thing that may hide one.
pub fn read(folder: &Path, locations: &Locations) -> (Vec<TableKey>, Vec<Finding>) {
    let found = from_manifest(folder, locations).or_else(|cause| {
        verbose!("reading the files in {}, since {cause:#}", folder.display());
        from_files(folder, locations)
    });
    let Keys { keys, unresolved, suppressions, .. } = match found {
        Ok(keys) => keys,
        Err(cause) => return (Vec::new(), vec![unread(folder, &cause, locations)]),
    };
    let is_ignored = |found: &UnresolvedRely| {
        suppressions.iter().any(|ignored| ignored.node == found.node && ignored.rule == Rule::UNRESOLVED_RELY)
    };
    // What a notebook says about a source is found in that notebook.
    let keys = keys.iter().filter(|key| key.origin != Origin::Meta || key.location.file.role == Role::Yaml);
    let (mut keys, mut warnings): (Vec<_>, _) = (keys.map(TableKey::of_dbt).collect(), Vec::new());
    for found in unresolved.iter().filter(|found| !found.node.is_source()) {
        let spelled_out = TableKey::spelled_out(found);
        // It is for `check` to fail on these.
        if spelled_out.is_empty() && !is_ignored(found) {
            warnings.push(found.finding(Rule::UNRESOLVED_RELY).warning());
        }
        keys.extend(spelled_out);
    }
    (keys, warnings)
}

/// The project as if it stood alone, since the scan reads the rest of the repository once for all projects.
fn open(folder: &Path, locations: &Locations) -> Result<Project> {
    let root = Package::open(folder.to_owned(), locations.shown(folder))?;
    Ok(Project { repository: folder.to_owned(), root, ..Project::open(folder.to_owned())? })
}

fn from_manifest(folder: &Path, locations: &Locations) -> Result<Keys> {
    let project = open(folder, locations)?;
    let manifest = Manifest::read(&locate::target_folder(&project, None)?.join(MANIFEST))?;
    Ok(load(Some(project), || Ok(manifest), OwnOutput::Ignored)?.keys)
}

fn from_files(folder: &Path, locations: &Locations) -> Result<Keys> {
    let mut project = open(folder, locations)?;
    project.read_files()?;
    let workspace = unparsed::workspace(Box::leak(Box::new(project)))?;
    keys::find(&workspace)
}

fn unread(folder: &Path, cause: &anyhow::Error, locations: &Locations) -> Finding {
    let location = Location::unread(locations.shown(&folder.join(PROJECT_FILE)));
    let cause = format!("{cause:#}");
    let message =
        format!("the keys of this dbt project cannot be read: {}", cause.lines().next().unwrap_or_default());
    let help = "correct the project, or list its folder in a `.ignore` file";
    let finding = Finding {
        subject: location.file.shown.clone(),
        ..Finding::new(UNREAD_FILE, location, message, help)
    };
    if says_rely(folder) { finding } else { finding.warning() }
}

fn says_rely(folder: &Path) -> bool {
    let mut files = ignore::WalkBuilder::new(folder).require_git(false).build().flatten();
    files.any(|file| file.path().is_file() && std::fs::read(file.path()).is_ok_and(holds_rely))
}
