//! The last step: a value that says RELY, and that nothing is known to read, is unresolved.

use std::fs;

use rayon::prelude::*;
use regex::regex;

use super::found::{Keys, Outcome, Suppression, UnresolvedRely};
use super::reach::spells_key;
use super::yaml_values::{YamlValue, yaml_values};
use super::{values, words};
use crate::dbt::manifest::{Macro, Node, Text};
use crate::dbt::project::{Package, Project};
use crate::dbt::workspace::Workspace;
use crate::model::{File, Location, Rule};
use crate::text::is_listed;

/// The top-level keys of properties whose values a template can read. Under others, users keep anchors.
const SECTIONS: &str = "models seeds snapshots sources data_tests exposures functions";

/// A larger seed is data. dbt does not read it while parsing either.
const SEED_LIMIT: u64 = 1 << 20;

pub fn find(workspace: &Workspace, found: &mut Keys) {
    find_in_yaml(workspace, found);
    find_in_configs(workspace, found);
    let seeds = workspace.manifest.nodes.par_iter().filter(|node| node.resource_type == "seed");
    found.unresolved.par_extend(seeds.filter_map(|seed| in_seed(workspace, seed)));
}

fn find_in_yaml(workspace: &Workspace, found: &mut Keys) {
    let of_package = |package: &'static Package| {
        let vars = package.vars_file.map(|(file, yaml)| (package.name.as_str(), file, "", yaml));
        [(package.name.as_str(), package.project_file, "", package.settings)].into_iter().chain(vars)
    };
    let settings = workspace.project.into_iter().flat_map(Project::all_packages).flat_map(of_package);
    let sections = workspace.properties.sections().filter(|(.., section, _)| is_listed(section, SECTIONS));
    let trees: Vec<_> = settings.chain(sections).collect();
    let unexplained = trees.into_par_iter().flat_map_iter(|(package, file, section, yaml)| {
        let is_unexplained = |value: &YamlValue| value.outcome(found).is_none();
        yaml_values(file, section, yaml).into_iter().filter(is_unexplained).map(move |value| (package, value))
    });
    for (package, YamlValue { file, yaml, path, has_computed_name }) in unexplained.collect::<Vec<_>>() {
        let (location, name) =
            (file.at(yaml.span.clone()).at_rely(), path.last().copied().unwrap_or_default());
        let id = Text(format!("value.{package}.{}.{}", file.name, path.join(".")).leak());
        let of_file = Macro {
            id,
            name: Text(name),
            package_name: Text(package),
            path: Text(&file.name),
            ..Macro::default()
        };
        let node = &*Box::leak(Box::new(of_file.as_node()));
        let ignored =
            ignore_comment(&location).map(|reason| Suppression { node, rule: Rule::UNRESOLVED_RELY, reason });
        found.suppressions.extend(ignored);
        let cause = if has_computed_name {
            "the name of its entry may differ by target"
        } else {
            "what reads it cannot be worked out"
        };
        found.unresolved.push(UnresolvedRely {
            node,
            location,
            subject: yaml.text().to_owned(),
            reason: format!("`{name}` says RELY, but {cause}"),
            remedy: "remove it, or declare the keys that it gives in `meta.dbt_rely_fix.keys` and put \
                `# dbt-rely-fix: ignore[unresolved-rely] REASON` above the value",
        });
    }
}

/// The values that a node's code gives to `config()`.
fn find_in_configs(workspace: &Workspace, found: &mut Keys) {
    for &node in workspace
        .manifest
        .nodes
        .iter()
        .filter(|node| node.has_rely_letters() && words::has_word(node.raw_code.0))
    {
        for (field, text) in values::saying_rely(node) {
            let is_meta = !node.meta(field).is_empty();
            let is_name = !is_meta && words::in_template(&text).iter().all(|word| word.is_alone);
            if !found.outcomes.contains_key(field) && node.raw_code.0.contains(field) && !is_name {
                found.outcomes.insert(node.id.to_string(), Outcome::Unresolved);
                found.unresolved.push(UnresolvedRely {
                    node,
                    location: workspace.code_location(node).at_rely(),
                    subject: text,
                    reason: format!(
                        "`{field}` of `{}` says RELY, but what reads it cannot be worked out",
                        node.label()
                    ),
                    remedy: UnresolvedRely::DECLARE_AND_IGNORE,
                });
            }
        }
    }
}

/// A macro can read statements from a seed's table and send them. A cell that only says "rely" is data.
fn in_seed(workspace: &Workspace, seed: &'static Node) -> Option<UnresolvedRely> {
    let listed = workspace.project?.file_of(seed)?;
    // dbt reports a seed that it cannot read.
    let path = workspace.package(seed)?.folder.join(&listed.name);
    let text = fs::metadata(&path)
        .ok()
        .filter(|file| file.len() <= SEED_LIMIT)
        .and_then(|_| fs::read_to_string(path).ok())?;
    let word = words::spans(&text).find(|word| {
        let cell = text[..word.start].rsplit(['"', '\n']).next().unwrap_or_default();
        spells_key(cell) && words::may_be_option(&text[word.start - cell.len()..word.end])
    })?;
    let file = File::new(listed.name.clone(), listed.shown.clone(), listed.role, text.leak());
    Some(UnresolvedRely {
        node: seed,
        location: Box::leak(Box::new(file)).at(word),
        subject: listed.name.clone(),
        reason: format!(
            "a row of `{}` holds a RELY key, but what reads it cannot be worked out",
            seed.label()
        ),
        remedy: UnresolvedRely::DECLARE_AND_IGNORE,
    })
}

/// The reason in a comment on the word's line, or above the key of its value.
fn ignore_comment(word: &Location) -> Option<String> {
    let text = word.file.text;
    let end = text[word.span.end..].find('\n').map_or(text.len(), |at| word.span.end + at);
    let comment = regex!(r"#[ \t]*dbt-rely-fix:[ \t]*ignore\[unresolved-rely\][ \t]*(\S.*)");
    let mut lines = text[..end].lines().rev();
    let own = lines.next()?;
    let indent = |line: &str| line.len() - line.trim_start().len();
    // A block's text is indented below its `|` or `>`.
    let block = lines.clone().position(|line| indent(line) < indent(own) && !line.trim().is_empty());
    let opens_block = |at: &usize| {
        lines
            .clone()
            .nth(*at)
            .is_some_and(|line| line.trim_end().trim_end_matches(['-', '+']).ends_with(['|', '>']))
    };
    let above = block.filter(opens_block).map_or(0, |at| at + 1);
    let above = lines.nth(above).filter(|line| line.trim_start().starts_with('#'));
    [own].into_iter().chain(above).find_map(|line| Some(comment.captures(line)?[1].trim().to_owned()))
}
