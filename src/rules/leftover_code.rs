use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::Analysis;
use crate::analysis::possibly_keyed::PossiblyKeyed;
use crate::coverage::{Guard, Protection};
use crate::dbt::manifest::{Node, Phase};
use crate::generated::{Hook, PREFIX, Stamp, test};
use crate::model::{Finding, Rule};
use crate::text::same_names;

pub const RULE: Rule = Rule("leftover-code");

const HELP: &str = "run `dbt-rely-fix apply` to remove it";

pub fn check(analysis: &Analysis) -> Vec<Finding> {
    let Analysis { workspace, selection, protections, .. } = analysis;
    if !workspace.manifest.macros.iter().any(|found| found.name.starts_with(PREFIX)) {
        return Vec::new();
    }
    let (root, possibly_keyed) = (workspace.namespace.root.as_str(), PossiblyKeyed::new(analysis));
    let is_known = |node: &Node| selection.includes(workspace, node) && !possibly_keyed.may_have_more(node);
    let by_node: FxHashMap<_, _> = analysis.by_node().map(|keys| (keys[0].key.node.id.0, keys)).collect();
    let tests = protections.iter().flat_map(|protection| &protection.tests);
    let in_use: FxHashSet<_> = tests.map(|found| found.test.id.0).collect();

    let of_node = |&node: &&'static Node| {
        if !node.is_test() {
            let keys = by_node.get(node.id.0).copied().unwrap_or_default();
            return Phase::BOTH
                .into_iter()
                .find_map(|phase| hook(analysis, node, keys, phase))
                .filter(|_| is_known(node));
        }
        let is_unused = !node.is_generic_test() && node.package_name == root && !in_use.contains(node.id.0);
        let call = is_unused.then(|| test::call(&node.raw_code.text()))??;
        let table = test::table(workspace, &call, node).filter(|table| is_known(table))?;
        let file = workspace.file_location(node).file;
        let header = file.at(0..Stamp::read(file.text).map_or(0, |stamp| file.text.len() - stamp.body.len()));
        let message =
            format!("the generated test `{}` is for a key that `{}` no longer has", node.name, table.label());
        Some(Finding {
            node: table.id.0,
            subject: node.name.to_string(),
            ..Finding::new(RULE, header, message, HELP)
        })
    };
    let found = workspace.manifest.nodes.par_iter().filter(|node| node.is_enabled()).filter_map(of_node);
    found.map(|finding| finding.warning().fixed_by_apply()).collect()
}

fn hook(analysis: &Analysis, node: &'static Node, keys: &[Protection], phase: Phase) -> Option<Finding> {
    let unique = || keys.iter().filter(|found| !found.key.is_foreign());
    let is_key = |columns: &Vec<String>| unique().any(|found| same_names(&found.key.columns, columns));
    // `unguarded-write` reports a hook that names other columns in place of the key's.
    if unique().any(|found| found.guard == Guard::OtherColumns(phase)) {
        return None;
    }
    let (sql, what) = node.hooks(phase).into_iter().find_map(|sql| {
        let hook = Hook::parse(&sql).filter(|hook| hook.applies_to(node))?;
        let what = match hook.keys.iter().find(|columns| !is_key(columns)) {
            Some(columns) => format!("checks ({}), which is no RELY key", columns.join(", ")),
            None if phase == Phase::Pre && unique().all(|found| !found.write.checks.contains(&phase)) => {
                "checks before a write where that can stop a good one".to_owned()
            }
            None => return None,
        };
        Some((sql, what))
    })?;
    let workspace = &analysis.workspace;
    let in_yaml =
        workspace.layers(node).hooks(phase).into_iter().find(|written| written.sql.trim() == sql.trim());
    let location = in_yaml.map(|written| written.location).unwrap_or_else(|| {
        let (code, name) = (workspace.code_location(node), Hook::macro_name(phase));
        let start = code.file.text[code.span.clone()].find(name).map(|at| code.span.start + at);
        code.file.at(start.map_or(0..0, |start| start..start + name.len()))
    });
    let message = format!("a {} of `{}` {what}", phase.hyphenated(), node.label());
    Some(Finding {
        node: node.id.0,
        subject: phase.hyphenated().to_owned(),
        ..Finding::new(RULE, location, message, HELP)
    })
}
