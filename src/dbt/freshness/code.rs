//! Compares SQL and Python files with their text in the manifest.

use std::borrow::Cow;
use std::path::Path;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::changes::{Change, DELETED};
use super::comments::without_comments;
use super::comparison::GeneratedCode;
use crate::dbt::jinja::tags;
use crate::dbt::manifest::{Macro, Manifest, Node};
use crate::dbt::project::{Package, Project, join};
use crate::model::{File, Role};
use crate::text::{self, normalized};

/// What the manifest took from one file.
#[derive(Default)]
struct Parsed {
    nodes: Vec<&'static Node>,
    macros: Vec<&'static Macro>,
}

/// A package that is not installed cannot have been edited, so the manifest is trusted for it.
pub fn changes(manifest: &'static Manifest, project: &Project, generated: &GeneratedCode) -> Vec<Change> {
    project.all_packages().flat_map(|package| package_changes(manifest, package, generated)).collect()
}

fn package_changes(manifest: &'static Manifest, package: &Package, generated: &GeneratedCode) -> Vec<Change> {
    let mut parsed = FxHashMap::<&str, Parsed>::default();
    let mut on_run = Vec::new();
    for node in manifest.all_nodes().filter(|node| node.package_name == package.name.as_str()) {
        match node.resource_type.0 {
            "operation" => on_run.push(node),
            "model" | "seed" | "snapshot" | "test" if !node.is_generic_test() => {
                parsed.entry(node.path.0).or_default().nodes.push(node)
            }
            _ => {}
        }
    }
    for &found in manifest.macros.iter().filter(|found| found.package_name == package.name.as_str()) {
        parsed.entry(found.path.0).or_default().macros.push(found);
    }
    let macro_paths = package.paths("macro-paths", "macros").unwrap_or_default();
    let is_generic = |file: &File| {
        file.role == Role::Macros
            && !macro_paths.iter().any(|folder| Path::new(&file.name).starts_with(folder))
    };
    let compare = |file: &File| {
        let known = parsed.get(file.name.as_str());
        let is_ours = generated.is_ignored && (generated.is_file)(file.text);
        let what = if known.is_some() { "edited" } else { "new" };
        (!is_ours && !matches(file, known.unwrap_or(&Parsed::default()), is_generic(file), generated))
            .then(|| (file.shown.clone(), what.to_owned()))
    };
    let mut changes: Vec<_> = package.files.par_iter().filter_map(|(_, file)| compare(file)).collect();
    for name in parsed.keys().filter(|name| !package.files.contains_key(*name)) {
        if !(generated.is_ignored && name.contains(generated.folder)) {
            changes.push((join(&package.shown, name), DELETED.to_owned()));
        }
    }
    if !has_same_operations(package, &on_run) {
        let what = "`on-run-start` or `on-run-end` has changed";
        changes.push((package.project_file.shown.clone(), what.to_owned()));
    }
    changes
}

fn matches(file: &File, parsed: &Parsed, is_generic: bool, generated: &GeneratedCode) -> bool {
    let same = |written: &str, parsed: &str| match generated.is_ignored {
        true => same_code(&(generated.without_hooks)(written), &(generated.without_hooks)(parsed)),
        false => same_code(written, parsed),
    };
    let blocks = |keywords: &'static [&str]| {
        tags::blocks(file.text).into_iter().filter(|block| keywords.contains(&block.keyword))
    };
    match file.role {
        Role::Yaml => true,
        Role::Seed => !parsed.nodes.is_empty(),
        Role::Node => match parsed.nodes.first() {
            Some(node) => same(file.text, &node.raw_code.text()) || has_checksum(file, node),
            None => normalized(file.text).is_empty(),
        },
        Role::Snapshots => {
            let is_parsed = |block: &tags::Block| {
                let mut named = parsed.nodes.iter().filter(|node| node.name == block.name);
                let texts = [&block.inside, &block.span].map(|part| &file.text[part.clone()]);
                named.any(|node| texts.iter().any(|text| same(text, &node.raw_code.text())))
            };
            blocks(&["snapshot"]).try_fold(0, |count, block| is_parsed(&block).then_some(count + 1))
                == Some(parsed.nodes.len())
        }
        Role::Macros => {
            let texts: FxHashMap<_, _> =
                parsed.macros.iter().map(|found| (found.name.0, found.macro_sql.text())).collect();
            let is_parsed = |block: tags::Block| {
                let is_it = |text: &Cow<str>| same_code(&file.text[block.span.clone()], text);
                texts.get(block.name).is_some_and(is_it) || texts.values().any(is_it)
            };
            // Among the generic tests, dbt passes over every other block.
            let keywords = &["test", "data_test", "macro", "materialization"];
            let keywords = if is_generic { &keywords[..2] } else { keywords };
            blocks(keywords).try_fold(0, |count, block| is_parsed(block).then_some(count + 1))
                == Some(parsed.macros.len())
        }
    }
}

fn same_code(written: &str, parsed: &str) -> bool {
    let (written, parsed) = (normalized(written), normalized(parsed));
    written == parsed || without_comments(&written) == without_comments(&parsed)
}

/// Early dbt 2.0 builds leave the text out of the manifest.
fn has_checksum(file: &File, node: &Node) -> bool {
    let collapsed = || file.text.split_whitespace().collect::<Vec<_>>().join(" ");
    let texts = || [file.text.to_owned(), file.text.trim().to_owned(), collapsed()];
    node.raw_code.text() == "--placeholder--"
        && texts().iter().any(|text| node.json.get("checksum").get("checksum").text() == text::sha256(text))
}

fn has_same_operations(package: &Package, parsed: &[&Node]) -> bool {
    let written = package.on_run_hooks();
    let written: Vec<_> = written.map(|hook| normalized(hook.text())).collect();
    written.len() == parsed.len()
        && parsed.iter().all(|node| written.contains(&normalized(&node.raw_code.text())))
}
