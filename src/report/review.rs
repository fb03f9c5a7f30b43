//! `diff --format markdown`: a review comment for someone who has never heard of RELY.

use minijinja::context;
use minijinja::value::Serde;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

use super::markup::{Fitted, ROOM, code, fenced, fit, render};
use super::terminal::Colour;
use super::{changes, markdown, patch};
use crate::analysis::Analysis;
use crate::coverage::Protection;
use crate::databricks::verdict::Verdict;
use crate::dbt::manifest::Phase;
use crate::fix::{Change, Plan};
use crate::generated::Hook;
use crate::model::Finding;

#[derive(Serialize)]
struct Models {
    count: usize,
    /// The names that fit.
    text: String,
    left_out: usize,
}

/// `left` holds the errors that the plan does not clear.
pub fn comment(analysis: &Analysis, plan: &Plan, left: &[Finding]) -> String {
    let errors = markdown::table(left.iter(), ROOM / 4);
    let [guarded, checked_after, unguarded] = models_to_decide_on(plan, ROOM / 2);
    let named: usize = [&guarded, &checked_after, &unguarded].map(|models| models.text.len()).iter().sum();
    let room = ROOM - errors.text.len() - named;
    let rows = key_rows(analysis, plan);
    let (key_count, keys) = (rows.len(), fit(rows, room / 8 * 7));
    let (generated, own) = changes::generated_and_own(&plan.changes);
    let room = room - keys.text.len();
    let own_patch = blocks(&own, room);
    let generated_patch = blocks(&generated, room - own_patch.text.len());
    let values = context! {
        files => plan.changes.len(),
        key_count,
        keys => Serde(keys),
        has_override => plan.macros.contains(&"databricks__test_unique"),
        guarded => Serde(guarded),
        checked_after => Serde(checked_after),
        unguarded => Serde(unguarded),
        error_count => left.len(),
        errors => Serde(errors),
        patches => Serde([("Your files", own.len(), own_patch), ("Generated tests and macros", generated.len(), generated_patch)]),
    };
    render(include_str!("../../templates/review.md"), values)
}

/// The models that gain a guard, those that now get only the table check, and those that lose both. A hook that is
/// only rewritten costs nothing new.
fn models_to_decide_on(plan: &Plan, room: usize) -> [Models; 3] {
    let mut names: [Vec<String>; 3] = Default::default();
    let mut hooked: Vec<_> = plan.hooked.iter().collect();
    hooked.sort_by_cached_key(|(node, _)| node.label());
    for (node, phases) in hooked {
        let had = |phase| Hook::is_on(node, phase);
        let list = match phases[..] {
            [] => 2,
            [Phase::Post] if had(Phase::Pre) || !had(Phase::Post) => 1,
            _ if phases.contains(&Phase::Pre) && !had(Phase::Pre) => 0,
            _ => continue,
        };
        names[list].push(format!("{}, ", code(&node.label())));
    }
    // The lists share the room by their lengths.
    let total = names.iter().flatten().map(String::len).sum::<usize>().max(1);
    names.map(|names| {
        let (count, share) = (names.len(), names.iter().map(String::len).sum::<usize>() * room / total);
        let Fitted { text, left_out } = fit(names, share);
        Models { count, text: text.trim_end_matches(", ").to_owned(), left_out }
    })
}

/// One for each key whose protection changes. The cells are short, so that 500 rows fit.
fn key_rows(analysis: &Analysis, plan: &Plan) -> Vec<String> {
    let tested: FxHashSet<_> = plan.tested.iter().collect();
    let hooked: FxHashMap<_, _> = plan.hooked.iter().map(|(node, phases)| (node.id.0, &phases[..])).collect();
    let row = |Protection { key, tests, .. }: &Protection| {
        let is_healed = !plan.macros.is_empty()
            && tests.iter().any(|test| test.verdict == Verdict::Blind && test.after_apply != Verdict::Blind);
        let test = match (is_healed, tested.contains(&key.identity())) {
            (true, true) => "repaired, new",
            (true, false) => "repaired",
            (false, true) => "new",
            (false, false) => "",
        };
        let check = match hooked.get(key.node.id.0).filter(|_| !key.is_foreign()) {
            None => "",
            Some([]) => "**removed**",
            Some([Phase::Pre]) => "before",
            Some([Phase::Post]) => "after",
            Some(_) => "before, after",
        };
        let (table, columns) = (code(&key.node.label()), code(&key.columns.join(", ")));
        let has_changed = !test.is_empty() || !check.is_empty();
        has_changed.then(|| format!("| {table} | {} {columns} | {test} | {check} |\n", key.kind))
    };
    analysis.protections.par_iter().filter_map(row).collect()
}

fn blocks(changes: &[&Change], room: usize) -> Fitted {
    let block = |change: &&Change| fenced("diff", &patch::file(change, Colour::Off)) + "\n";
    fit(changes.par_iter().map(block).collect::<Vec<_>>(), room)
}
