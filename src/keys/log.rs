//! What `--verbose` says about each `rely` in the project's files.

use std::collections::BTreeMap;
use std::ops::Range;

use super::found::{Keys, NEVER_SENT, Outcome};
use super::pieces::{COMMENT, NAME};
use super::words::{self, Word};
use super::yaml_values::{YamlValue, yaml_values};
use crate::dbt::manifest::{Node, Text};
use crate::dbt::project::{Package, Project};
use crate::dbt::workspace::Workspace;
use crate::model::{File, Location, Role};
use crate::verbose::verbose;

/// Prints each `rely` in the project's files, with how it ended.
pub fn print(workspace: &Workspace, found: &Keys) {
    let mut lines = BTreeMap::new();
    for package in workspace.project.into_iter().flat_map(Project::all_packages) {
        let settings = [package.project_file].into_iter().chain(package.vars_file.map(|(file, _)| file));
        for file in package.files.values().copied().chain(settings).filter(|file| words::has_word(file.text))
        {
            let outcomes = match file.role {
                Role::Yaml => in_yaml(file, found),
                _ => in_code(workspace, package, file, found),
            };
            lines.extend(
                outcomes
                    .into_iter()
                    .map(|(span, outcome)| ((&file.shown, span.start), (file.at(span), outcome))),
            );
        }
    }
    for (location, outcome) in lines.values() {
        verbose!("{location}: `{}` is {outcome}", &location.file.text[location.span.clone()]);
    }
}

fn in_yaml(file: &'static File, found: &Keys) -> Vec<(Range<usize>, Outcome)> {
    // `--verbose` must not fail where the command itself does not.
    let Ok(yaml) = file.parse_yaml() else { return Vec::new() };
    let values = yaml_values(file, "", Box::leak(Box::new(yaml)));
    let outcome = |span: &Range<usize>| {
        let of_value = |value: &YamlValue| {
            let is_here = |place: &Location| {
                std::ptr::eq(place.file, file) && value.yaml.span.contains(&place.span.start)
            };
            let is_key = found.keys.iter().any(|key| is_here(&key.location));
            let is_unresolved = found.unresolved.iter().any(|unresolved| is_here(&unresolved.location));
            let reported = is_unresolved.then_some(Outcome::Unresolved).or(is_key.then_some(Outcome::Key));
            reported.or(value.outcome(found)).unwrap_or(NEVER_SENT)
        };
        let is_key = file.text[span.end..].split_whitespace().next().is_some_and(|rest| rest.ends_with(':'));
        let holders = values.iter().filter(|value| value.yaml.span.contains(&span.start));
        holders.map(of_value).max().unwrap_or(Outcome::Harmless(if is_key { NAME } else { COMMENT }))
    };
    words::spans(file.text).map(|span| (span.clone(), outcome(&span))).collect()
}

fn in_code(
    workspace: &Workspace,
    package: &Package,
    file: &File,
    found: &Keys,
) -> Vec<(Range<usize>, Outcome)> {
    let manifest = workspace.manifest;
    let is_here = |owner: Text, path: Text| owner == package.name.as_str() && path == file.name.as_str();
    let place = |node: &Node| (workspace.code_location(node).span, found.outcomes.get(node.id.0));
    let nodes = manifest.all_nodes().filter(|node| is_here(node.package_name, node.path)).map(place);
    let macros = manifest.macros.iter().filter(|found| is_here(found.package_name, found.path));
    let owners: Vec<_> = nodes.chain(macros.map(|found| place(&found.as_node()))).collect();
    let outcome = |word: Word| {
        let of_owner = owners
            .iter()
            .filter(|(span, _)| span.contains(&word.span.start))
            .filter_map(|owner| owner.1)
            .max();
        (word.span, word.harmless.map(Outcome::Harmless).or(of_owner.copied()).unwrap_or(NEVER_SENT))
    };
    words::in_code(file.text, file.name.ends_with(".py")).into_iter().map(outcome).collect()
}
