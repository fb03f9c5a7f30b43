//! What `apply` says after its diff.

use crate::analysis::Analysis;
use crate::fix::Plan;
use crate::text::{count, first_few};

/// How many nodes the summary names.
const NAMED: usize = 10;

pub fn summary(analysis: &Analysis, plan: &Plan, errors_left: usize) -> String {
    let has_keys = !analysis.protections.is_empty() || errors_left > 0;
    let mut paragraphs = vec![match plan.changes.len() {
        0 if has_keys => "Nothing to change.".to_owned(),
        0 => "No RELY keys found. Nothing to change.".to_owned(),
        files => format!("Changed {}.", count(files, "file")),
    }];
    let modified: Vec<_> = plan.modified_nodes(analysis).iter().map(|node| node.label()).collect();
    if !modified.is_empty() {
        paragraphs.push(format!("Now `state:modified`: {}.", first_few(&modified, NAMED)));
    }
    if plan.macros.iter().any(|name| name.starts_with("databricks__")) {
        paragraphs.push("The tests whose macro is overridden are `state:modified` too.".to_owned());
    }
    if errors_left > 0 {
        paragraphs.push(format!("Left for you: {}, shown above.", count(errors_left, "error")));
    }
    let mut text = super::paragraphs(&paragraphs);
    if !plan.changes.is_empty() {
        text += "\nNext:\n";
        text += "  dbt-rely-fix check   confirm that every key is protected\n";
        text += "  dbt test             find duplicates that are already there\n";
        if plan.changes.iter().any(|change| change.old.is_none()) {
            text += "  git add              the new files too: the hooks and tests need them\n";
        }
    }
    text
}
