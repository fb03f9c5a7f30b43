//! `diff --format markdown`: a review comment for someone who has never heard of RELY.

use minijinja::context;
use minijinja::value::Serde;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::markup::{Fitted, ROOM, code, fenced, fit, render};
use super::terminal::Colour;
use super::{markdown, patch};
use crate::analysis::Analysis;
use crate::coverage::Protection;
use crate::databricks::verdict::Verdict;
use crate::dbt::manifest::Phase;
use crate::fix::{Change, Plan};
use crate::generated::Stamp;
use crate::model::Finding;

/// `left` holds the errors that the plan does not clear.
pub fn comment(analysis: &Analysis, plan: &Plan, left: &[Finding]) -> String {
    let errors = markdown::table(left.iter(), ROOM / 4);
    let rows = key_rows(analysis, plan);
    let (key_count, keys) = (rows.len(), fit(rows, ROOM / 3));
    let is_generated =
        |change: &&Change| change.new.as_deref().or(change.old).and_then(Stamp::read).is_some();
    let (generated, own): (Vec<_>, Vec<_>) = plan.changes.iter().partition(is_generated);
    let room = ROOM - errors.text.len() - keys.text.len();
    let own_patch = blocks(&own, room);
    let generated_patch = blocks(&generated, room - own_patch.text.len());
    let has_hook = |phase| plan.hooked.iter().any(|(_, phases)| phases.contains(&phase));
    let values = context! {
        files => plan.changes.len(),
        key_count,
        keys => Serde(keys),
        has_override => plan.macros.contains(&"databricks__test_unique"),
        has_guard => has_hook(Phase::Pre),
        has_table_check => has_hook(Phase::Post),
        error_count => left.len(),
        errors => Serde(errors),
        patches => Serde([("Your files", own.len(), own_patch), ("Generated tests and macros", generated.len(), generated_patch)]),
    };
    render(include_str!("../../templates/review.md"), values)
}

/// One for each key whose protection changes.
fn key_rows(analysis: &Analysis, plan: &Plan) -> Vec<String> {
    let tested: FxHashSet<_> = plan.tested.iter().collect();
    let hooked: FxHashMap<_, _> = plan.hooked.iter().map(|(node, phases)| (node.id.0, &phases[..])).collect();
    let row = |Protection { key, tests, .. }: &Protection| {
        let is_healed = !plan.macros.is_empty()
            && tests.iter().any(|test| test.verdict == Verdict::Blind && test.after_apply != Verdict::Blind);
        let changes = [
            is_healed.then_some("Its existing test sees duplicates again."),
            tested.contains(&key.identity()).then_some(match key.is_foreign() {
                true => "A new test finds rows with no parent.",
                false => "A new test finds duplicates.",
            }),
            hooked.get(key.node.id.0).filter(|_| !key.is_foreign()).map(|phases| match phases {
                [] => "Its guard is **removed**.",
                [Phase::Pre] => "A guard runs before each write.",
                [Phase::Post] => "A table check runs after each write.",
                _ => "A guard runs before each write, and a table check after it.",
            }),
        ];
        let changes = changes.into_iter().flatten().collect::<Vec<_>>().join("<br>");
        let (table, columns) = (code(&key.node.label()), code(&key.columns.join(", ")));
        (!changes.is_empty()).then(|| format!("| {table} | {} {columns} | {changes} |\n", key.kind))
    };
    analysis.protections.par_iter().filter_map(row).collect()
}

fn blocks(changes: &[&Change], room: usize) -> Fitted {
    let block = |change: &&Change| fenced("diff", &patch::file(change, Colour::Off)) + "\n";
    fit(changes.par_iter().map(block).collect::<Vec<_>>(), room)
}
