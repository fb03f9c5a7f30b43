//! Works out the edits that protect every key, and writes all of them or none.

mod calls;
mod files;
mod hooks;
mod journal;
mod plan;
mod python_call;
mod recover;
mod removal;
pub mod sql_line;
mod stage;
mod target;
mod write;
pub mod yaml;

use anyhow::{Context, Result};

pub use plan::{Change, Plan};
pub use recover::recover;
pub use removal::{Removal, removal};
pub use write::write;

use crate::analysis::Analysis;
use crate::model::{Finding, Remedy, Role};
use crate::text::count;
use crate::verbose::verbose;
use files::Files;
use target::Targets;

/// Works out what the files should hold, and plans an edit only where they differ.
pub fn plan(analysis: &Analysis) -> Result<Plan> {
    let project = analysis.workspace.project.context("there is no project to change")?;
    let mut plan = Plan::default();
    // Another adapter's manifest may hide every key, so nothing may be removed because of it.
    if analysis.workspace.manifest.metadata.adapter_type != "databricks" {
        return Ok(plan);
    }
    let targets = Targets::new(project);
    let files = |role, setting| Files::new(&project.root, &targets, role, setting);
    hooks::plan(analysis, project, &targets, &mut plan);
    files::tests::plan(analysis, files(Role::Node, ("test-paths", "tests")), &mut plan)?;
    // The macros come last, since the hooks and tests decide which are needed.
    files::macros::plan(analysis, project, files(Role::Macros, ("macro-paths", "macros")), &mut plan)?;
    plan.changes.sort_by(|a, b| a.shown.cmp(&b.shown));
    verbose!("`apply` has {} to change", count(plan.changes.len(), "file"));
    Ok(plan)
}

/// A rule says whether `apply` knows a fix. This takes that back where the edit cannot be made.
pub fn mark_unfixable(analysis: &Analysis, findings: &mut [Finding]) {
    let needs_apply = |finding: &Finding| finding.remedy != Remedy::Manual;
    if analysis.workspace.project.is_none() || !findings.iter().any(needs_apply) {
        return;
    }
    let reason = match plan(analysis) {
        Ok(plan) => {
            plan.mark_unfixable(findings);
            if !plan.changes.is_empty() {
                return;
            }
            "it has nothing left to write".to_owned()
        }
        Err(refusal) => refusal.to_string().replace('\n', ". "),
    };
    for finding in findings.iter_mut().filter(|finding| needs_apply(finding)) {
        finding.mark_manual(&reason);
    }
}
