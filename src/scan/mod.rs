//! `scan`: the RELY keys of a whole repository, and the duplicate checks outside dbt that they blind.

mod blind_check;
mod dbt_keys;
mod problems;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rustc_hash::FxHashSet;

use crate::load::repository::TableKey;
use crate::model::Finding;
use crate::outside::{Locations, Place, Repository, audit_keys};
use crate::text::count;
use crate::verbose::verbose;

pub struct Scan {
    pub file_count: usize,
    pub project_count: usize,
    pub keys: Vec<TableKey>,
    pub findings: Vec<Finding>,
    /// The findings that a comment suppresses, each with its reason.
    pub ignored: Vec<(Finding, String)>,
}

/// Judges the checks under `paths`. Keys come from the whole repository, since they are declared in other files.
pub fn scan(paths: &[PathBuf], audits: &[PathBuf]) -> Result<Scan> {
    let paths = paths.iter().map(|path| absolute(path)).collect::<Result<Vec<_>>>()?;
    let here = absolute(Path::new("."))?;
    let mut roots: Vec<_> = paths.iter().map(|path| repository_root(path, &here).to_owned()).collect();
    let mut locations = Locations::new(roots.first().filter(|root| root.is_dir()).unwrap_or(&here));
    // A path that is named is read even if git ignores it.
    roots.extend(paths.iter().cloned());
    let mut seen = FxHashSet::default();
    roots.retain(|root| seen.insert(root.clone()));
    let repository = Repository::walk(&roots)?;

    let paths: FxHashSet<_> = paths.iter().map(PathBuf::as_path).collect();
    let is_asked_for = |path: &Path| path.ancestors().any(|folder| paths.contains(folder));
    let (mut keys, mut findings) = (Vec::new(), Vec::new());
    for folder in &repository.dbt_projects {
        let (own_keys, problems) = dbt_keys::read(folder, &locations);
        keys.extend(own_keys);
        findings.extend(problems.into_iter().filter_map(|found| within(is_asked_for(folder), found)));
    }
    let mut live = Vec::new();
    for audit in audits {
        live.extend(audit_keys(&absolute(audit)?)?);
    }
    let mut found = repository.read(!keys.is_empty() || !live.is_empty());
    keys.extend(found.keys.into_iter().chain(live).map(|key| TableKey::outside_dbt(key, &mut locations)));
    let mut seen = FxHashSet::default();
    keys.retain(|key| seen.insert((key.location.to_string(), key.names.clone(), key.columns.clone())));
    for TableKey { location, kind, columns, names, .. } in &keys {
        verbose!("{location}: found the RELY {kind} ({}) of {}", columns.join(", "), names[0]);
    }

    for problem in &found.problems {
        let finding = problems::finding(problem, &mut locations);
        findings.extend(finding.and_then(|found| within(is_asked_for(&problem.place.file.path), found)));
    }
    let is_in_paths = |place: &Place| is_asked_for(&place.file.path);
    found
        .checks
        .retain(|check| is_in_paths(&check.place) || check.called_from.as_ref().is_some_and(is_in_paths));
    verbose!("judging {}", count(found.checks.len(), "duplicate check"));
    let mut ignored = Vec::new();
    for (finding, reason) in blind_check::findings(&found.checks, &keys, &mut locations) {
        match reason {
            Some(reason) => ignored.push((finding, reason)),
            None => findings.push(finding),
        }
    }
    findings.sort_by(|a, b| a.order().cmp(&b.order()).then(b.severity.cmp(&a.severity)));
    findings.dedup_by(|a, b| a.order() == b.order());
    let (file_count, project_count) = (repository.file_count(), repository.dbt_projects.len());
    Ok(Scan { file_count, project_count, keys, findings, ignored })
}

fn absolute(path: &Path) -> Result<PathBuf> {
    dunce::canonicalize(path).with_context(|| format!("cannot read {}", path.display()))
}

/// Outside git, the current folder stands for the repository of a file under it.
fn repository_root<'a>(path: &'a Path, here: &'a Path) -> &'a Path {
    let in_git = path.ancestors().find(|folder| folder.join(".git").exists());
    in_git.unwrap_or(if path.is_file() && path.starts_with(here) { here } else { path })
}

/// Outside the paths that were asked for, only a key that may be missed matters, and it fails nothing.
fn within(is_asked_for: bool, finding: Finding) -> Option<Finding> {
    if is_asked_for { Some(finding) } else { finding.is_error().then(|| finding.warning()) }
}
