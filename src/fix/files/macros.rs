//! The macros that the project uses, and no others.

use anyhow::{Result, bail};
use memchr::memmem::Finder;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::Files;
use crate::analysis::Analysis;
use crate::coverage::overrides::{self, Override};
use crate::dbt::project::Project;
use crate::fix::plan::Plan;
use crate::generated::{PREFIX, Stamp, macros};
use crate::model::{File, Role};

pub fn plan(analysis: &Analysis, project: &Project, mut files: Files, plan: &mut Plan) -> Result<()> {
    let (overrides, called) = (wanted_overrides(analysis, &files), called(analysis, project, plan));
    // The guards of the nodes that are not selected may be newer than the manifest.
    let may_be_in_use = !analysis.selection.is_everything() && files.present.contains_key("incremental.sql");
    let incremental = (plan.guards_increment || may_be_in_use).then_some(macros::INCREMENTAL);
    for index in macros::files_for(overrides.iter().chain(&called).map(String::as_str).chain(incremental)) {
        for name in macros::defined_in(index) {
            if let Some(file) = users_definition(analysis, project, name) {
                bail!(
                    "{} defines `{name}`, a macro that dbt-rely-fix needs to generate\n\
                     Rename or delete it, and run `dbt parse`.",
                    file.shown
                );
            }
        }
        let (name, body) = macros::FILES[index];
        if let Some(change) = files.write(name, body)? {
            plan.changes.push(change);
            plan.macros.extend(macros::defined_in(index));
        }
    }
    for file in files.present.values() {
        plan.changes.push(files.delete(file)?);
    }
    Ok(())
}

/// An override comes with a selected key. It stays while any target may have a key, since the key, the
/// test or the dbt version that needs it need not show in this manifest.
fn wanted_overrides(analysis: &Analysis, files: &Files) -> Vec<String> {
    let workspace = &analysis.workspace;
    let is_selected = analysis.protections.iter().any(|protection| !protection.key.is_foreign());
    let mut disabled = workspace.manifest.disabled.iter().filter(|node| node.is_relation());
    let may_have_key = analysis.has_unique_key
        || !analysis.unresolved.is_empty()
        || !analysis.selection.is_everything()
        || disabled.any(|node| node.has_rely_letters());
    let is_present = |found: &Override| {
        let opening = format!("macro {}(", found.macro_name());
        files.present.values().any(|file| file.text.contains(&opening))
    };
    let is_wanted = |found: &&Override| {
        let is_used = analysis.overrides.contains(found);
        let still_works = || workspace.namespace.has_package(found.package) && found.can_install(workspace);
        (is_used && is_selected) || (may_have_key && is_present(found) && (is_used || still_works()))
    };
    overrides::ALL.into_iter().filter(is_wanted).map(Override::macro_name).collect()
}

/// Whatever names a macro of ours once the plan is carried out keeps it, the user's own code included.
fn called(analysis: &Analysis, project: &Project, plan: &Plan) -> FxHashSet<String> {
    let replaced: FxHashSet<_> =
        plan.changes.iter().filter_map(|change| Some(change.old?.as_ptr())).collect();
    let is_kept = |file: &&File| {
        let is_our_macro = file.role == Role::Macros && Stamp::read(file.text).is_some();
        !is_our_macro && !replaced.contains(&file.text.as_ptr())
    };
    let on_disk = project
        .all_packages()
        .flat_map(|package| package.files.values().copied().chain([package.project_file]));
    // These are not read from disk.
    let manifest = analysis.workspace.manifest;
    let analyses = manifest.all_nodes().filter(|node| node.resource_type == "analysis");
    let texts: Vec<_> = (on_disk.filter(is_kept).map(|file| file.text))
        .chain(analyses.map(|node| node.raw_code.0))
        .chain(plan.changes.iter().filter_map(|change| change.new.as_deref()))
        .collect();
    let finder = Finder::new(PREFIX);
    let names = texts.par_iter().flat_map_iter(|text| {
        let word = |at| text[at..].split(|c: char| !c.is_ascii_alphanumeric() && c != '_').next();
        finder.find_iter(text.as_bytes()).filter_map(word)
    });
    names.collect::<FxHashSet<_>>().into_iter().map(str::to_owned).collect()
}

fn users_definition(analysis: &Analysis, project: &Project, name: &str) -> Option<&'static File> {
    let found = analysis.workspace.namespace.qualified(&project.root.name, name)?;
    let file = *project.root.files.get(found.path.0)?;
    Stamp::read(file.text).is_none().then_some(file)
}
