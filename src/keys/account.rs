//! The last step: a `rely` that nothing has explained is unresolved, and `--verbose` shows how each one ended.

use std::collections::BTreeMap;
use std::ops::Range;

use rayon::prelude::*;
use regex::regex;

use super::found::{Keys, NEVER_SENT, Outcome, Suppression, UnresolvedRely};
use super::settings::META_KEY;
use super::values;
use super::words::{self, COMMENT, NAME, Word};
use crate::dbt::jinja::is_template;
use crate::dbt::manifest::{Macro, Node, Text};
use crate::dbt::project::yaml::{Kind, Yaml};
use crate::dbt::project::{Package, Project};
use crate::dbt::workspace::Workspace;
use crate::model::{File, Location, Role, Rule};
use crate::text::is_listed;
use crate::verbose::verbose;

/// The top-level keys of properties whose values a template can read. Under others, users keep anchors.
const SECTIONS: &str = "models seeds snapshots sources data_tests exposures functions";

/// A value in YAML with a `rely` in it.
struct Scalar {
    file: &'static File,
    yaml: &'static Yaml,
    /// The keys that lead to it.
    path: Vec<&'static str>,
    /// It is in an entry whose name, and so whose node, may differ by target.
    may_move: bool,
}

/// Reports each value that says RELY, and that nothing is known to read.
pub fn find_unexplained(workspace: &Workspace, found: &mut Keys) {
    let of_package = |package: &'static Package| {
        let vars = package.vars_file.map(|(file, yaml)| (package.name.as_str(), file, "", yaml));
        [(package.name.as_str(), package.project_file, "", package.settings)].into_iter().chain(vars)
    };
    let settings = workspace.project.into_iter().flat_map(Project::all_packages).flat_map(of_package);
    let sections = workspace.properties.sections().filter(|(.., section, _)| is_listed(section, SECTIONS));
    let trees: Vec<_> = settings.chain(sections).collect();
    let unexplained = trees.into_par_iter().flat_map_iter(|(package, file, section, yaml)| {
        let is_unexplained = |scalar: &Scalar| scalar.outcome(found).is_none();
        scalars(file, section, yaml).into_iter().filter(is_unexplained).map(move |scalar| (package, scalar))
    });
    for (package, Scalar { file, yaml, path, may_move }) in unexplained.collect::<Vec<_>>() {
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
        let cause = if may_move {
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
    // What is left in the manifest was set in code.
    for &node in workspace.manifest.nodes.iter().filter(|node| words::has_word(node.raw_code.0)) {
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

fn scalars(file: &'static File, section: &'static str, yaml: &'static Yaml) -> Vec<Scalar> {
    fn walk(at: &mut Scalar, yaml: &'static Yaml, found: &mut Vec<Scalar>) {
        let yaml = yaml.resolved();
        match &yaml.kind {
            Kind::List(items, _) => items.iter().for_each(|item| walk(at, item, found)),
            Kind::Map(..) => {
                let (outer, name) = (at.may_move, yaml.get("name").text());
                at.may_move |= at.path.len() == 1
                    && is_template(name)
                    && (name.contains("target") || name.contains("var"));
                for (key, value) in yaml.fields() {
                    at.path.push(key.trim_start_matches('+'));
                    walk(at, value, found);
                    at.path.pop();
                }
                at.may_move = outer;
            }
            _ if words::has_word(yaml.text()) => found.push(Scalar { yaml, path: at.path.clone(), ..*at }),
            _ => {}
        }
    }
    let path = [section].into_iter().filter(|section| !section.is_empty()).collect();
    let mut found = Vec::new();
    walk(&mut Scalar { file, yaml, path, may_move: false }, yaml, &mut found);
    found
}

impl Scalar {
    /// None if nothing explains it.
    fn outcome(&self, found: &Keys) -> Option<Outcome> {
        let is_under = |keys: &str| self.path.iter().any(|key| is_listed(key, keys));
        let is_free_form = is_under("meta vars");
        if is_under(META_KEY) {
            return Some(Outcome::Harmless("a setting of dbt-rely-fix"));
        } else if self.path.last() == Some(&"description") && !is_under("vars") {
            return Some(Outcome::Harmless("a description"));
        }
        let words = words::in_template(self.yaml.text());
        let Word { harmless, is_alone, .. } =
            words.into_iter().min_by_key(|word| (word.harmless, word.is_alone))?;
        let is_constraint = is_under("constraint constraints") && self.path.last() == Some(&"expression");
        let is_sent = is_under("pre-hook pre_hook post-hook post_hook on-run-start on-run-end sql_header");
        let is_scanned = (is_constraint && !is_under("vars")) || (is_sent && !is_free_form);
        let read = self.path.iter().skip(1).filter_map(|key| found.outcomes.get(*key)).max();
        match harmless {
            Some(place) => Some(Outcome::Harmless(place)),
            None if self.may_move => None,
            None if is_scanned => Some(NEVER_SENT),
            None if read.is_some() => read.copied(),
            None if is_alone && (!is_free_form || is_under("constraints")) => Some(Outcome::Harmless(NAME)),
            None => None,
        }
    }
}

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
    let scalars = scalars(file, "", Box::leak(Box::new(yaml)));
    let outcome = |span: &Range<usize>| {
        let of_scalar = |scalar: &Scalar| {
            let is_here = |place: &Location| {
                std::ptr::eq(place.file, file) && scalar.yaml.span.contains(&place.span.start)
            };
            let is_key = found.keys.iter().any(|key| is_here(&key.location));
            let is_unresolved = found.unresolved.iter().any(|unresolved| is_here(&unresolved.location));
            let reported = is_unresolved.then_some(Outcome::Unresolved).or(is_key.then_some(Outcome::Key));
            reported.or(scalar.outcome(found)).unwrap_or(NEVER_SENT)
        };
        let is_key = file.text[span.end..].split_whitespace().next().is_some_and(|rest| rest.ends_with(':'));
        let holders = scalars.iter().filter(|scalar| scalar.yaml.span.contains(&span.start));
        holders.map(of_scalar).max().unwrap_or(Outcome::Harmless(if is_key { NAME } else { COMMENT }))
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
