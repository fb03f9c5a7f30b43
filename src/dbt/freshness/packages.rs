//! Packages that the project lists, and that are neither in the manifest nor installed.

use anyhow::Result;
use rustc_hash::FxHashSet;

use super::changes::Change;
use crate::dbt::manifest::Manifest;
use crate::dbt::project::{Package, Project};

/// Only a local package's name is known before `dbt deps`, so the others are counted.
pub fn changes(manifest: &Manifest, project: &Project) -> Result<Vec<Change>> {
    let mut changes = Vec::new();
    for name in ["packages.yml", "dependencies.yml"] {
        let Some((file, yaml)) = project.root.read_yaml(name)? else { continue };
        let parsed = manifest.all_nodes().map(|node| node.package_name.0);
        let parsed = parsed.chain(manifest.macros.iter().map(|found| found.package_name.0));
        let mut known: FxHashSet<_> =
            parsed.chain(project.packages.iter().map(|package| &*package.name)).collect();
        known.retain(|name| !manifest.is_internal(name) && *name != project.root.name);

        let listed = yaml.get("packages").items();
        let places = listed.iter().map(|item| {
            ["package", "git", "private", "tarball", "local", "subdirectory"].map(|key| item.get(key).text())
        });
        let folders = listed.iter().filter_map(|item| item.find("local"));
        let mut local = folders
            .filter_map(|folder| Package::open(project.root.folder.join(folder.text()), String::new()).ok());
        if places.collect::<FxHashSet<_>>().len() > known.len()
            || local.any(|package| !known.contains(&*package.name))
        {
            changes.push((
                file.shown.clone(),
                "lists a package that the manifest lacks, so run `dbt deps` first".to_owned(),
            ));
        }
    }
    Ok(changes)
}
