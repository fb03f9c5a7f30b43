//! The one step that turns a project and its manifest into a result that never changes again.
//!
//! Parsing all YAML would take most of the run time. So the keys are found first, and then only the YAML that
//! can change a verdict on them is parsed and compared with the manifest.

mod disabled_tests;
mod hook_data;
mod new_entries;
pub mod repository;
mod stale_yaml;
mod watched;

use anyhow::{Result, bail};
use rayon::prelude::*;

use crate::dbt::dormant;
use crate::dbt::freshness::comparison::{Comparison, GeneratedCode};
use crate::dbt::freshness::{changes, code, packages};
use crate::dbt::manifest::{Manifest, Node, Phase};
use crate::dbt::project::Project;
use crate::dbt::workspace::Workspace;
use crate::generated::{FOLDER, Hook, Stamp, line};
use crate::keys::{self, Keys, Leads, ReachCache};
use crate::text::count;
use crate::verbose::verbose;
use watched::Watched;

/// A manifest that matches the files, and the RELY keys in both.
pub struct Loaded {
    pub workspace: Workspace,
    pub keys: Keys,
}

/// Whether what `apply` wrote since the parse makes the manifest stale.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OwnOutput {
    Counts,
    Ignored,
}

/// Fails if the manifest is stale. With no project, the manifest is taken on trust.
pub fn load(
    project: Option<Project>,
    read_manifest: impl FnOnce() -> Result<&'static Manifest> + Send,
    own_output: OwnOutput,
) -> Result<Loaded> {
    let workspace = match project {
        Some(project) => Workspace::read(project, read_manifest)?,
        None => Workspace::of_manifest(read_manifest()?),
    };
    let disabled = workspace.manifest.disabled.iter().copied().filter(|node| node.is_relation());
    let workspace = workspace.with_yaml_of(disabled, "enabled")?;
    match dormant::woken(&workspace) {
        Some(manifest) => examine(workspace.with_manifest(manifest), own_output),
        None => examine(workspace, own_output),
    }
}

/// Like [`load`], but without the nodes that this target disables, which dbt can neither run nor test.
pub fn load_target(project: Project, manifest: &'static Manifest) -> Result<Loaded> {
    examine(Workspace::read(project, || Ok(manifest))?, OwnOutput::Counts)
}

fn examine(workspace: Workspace, own_output: OwnOutput) -> Result<Loaded> {
    let (manifest, project) = (workspace.manifest, workspace.project);
    let nodes = count(manifest.nodes.len(), "node");
    verbose!("read a manifest of dbt {} with {nodes}", manifest.metadata.dbt_version);

    let (generated, cache) = (generated_code(own_output), ReachCache::new(workspace.renderer));
    let leads = Leads::find(&workspace, &cache);
    // A hook may take its key from a value whose Jinja is only in the YAML.
    let is_read = |node: &&Node| {
        let mut hooks = Phase::BOTH.into_iter().flat_map(|phase| node.hooks(phase));
        node.is_relation()
            && workspace.entry(node).is_none()
            && hooks.any(|hook| {
                leads.may_give_key(&workspace, &hook, node) && !cache.fields_of_key(&hook, node).is_empty()
            })
    };
    let read_by_hooks: Vec<_> = manifest.nodes.par_iter().copied().filter(is_read).collect();
    let workspace = workspace.with_yaml_of(read_by_hooks.into_iter(), "{")?;
    let (changed_code, keys) = rayon::join(
        || project.map(|project| code::changes(manifest, project, &generated)).unwrap_or_default(),
        || keys::find_with(&workspace, &cache, &leads),
    );
    if let Ok(keys) = &keys {
        require_databricks(&workspace, keys)?;
    }
    changes::require_none(changed_code)?;
    let mut keys = keys?;
    let Some(project) = project else { return Ok(Loaded { workspace, keys }) };

    repository::add_source_keys(&workspace, &mut keys);

    let mut watched = Watched::new(&workspace, &keys);
    let workspace = workspace.with_yaml_of(watched.described(), "")?;
    let workspace = workspace.with_yaml_of(watched.readers.iter().copied(), "materialized")?;
    let declaring = watched.newly_declaring(&workspace, &cache, &leads);
    watched.add(&declaring);
    let workspace = workspace.with_yaml_of(declaring.into_iter(), "")?;

    let changed = stale_yaml::changes(&Comparison::new(&workspace, project, &generated), &cache, &watched);
    changes::require_none(
        [
            changed,
            new_entries::changes(&workspace),
            disabled_tests::changes(&workspace),
            packages::changes(manifest, project)?,
        ]
        .concat(),
    )?;
    verbose!("the manifest matches all code, and the YAML of {}", count(watched.described().count(), "node"));
    Ok(Loaded { workspace, keys })
}

fn generated_code(own_output: OwnOutput) -> GeneratedCode {
    GeneratedCode {
        is_ignored: own_output == OwnOutput::Ignored,
        folder: FOLDER,
        is_file: |text| Stamp::read(text).is_some(),
        is_hook: |sql| Hook::parse(sql).is_some(),
        is_project_file_hook: |sql| Hook::parse(sql).is_some_and(|hook| hook.node.is_some()),
        hook_macro: Hook::macro_name,
        without_hooks: line::removed,
    }
}

fn require_databricks(workspace: &Workspace, keys: &Keys) -> Result<()> {
    let adapter = workspace.manifest.metadata.adapter_type;
    let mut nodes =
        keys.keys.iter().map(|key| key.node).chain(keys.unresolved.iter().map(|found| found.node));
    if let Some(node) = nodes.next().filter(|_| adapter != "databricks") {
        bail!(
            "`{}` has a RELY key, but the manifest was parsed with the `{adapter}` adapter\n\
             Which test macros run depends on the adapter, so run `dbt parse` with a Databricks target.",
            node.label()
        );
    }
    Ok(())
}
