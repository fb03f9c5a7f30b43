//! Plants a duplicate and an orphan under RELY keys, and sees which of the project's checks find them.

mod checks;
mod compute;
mod macros;
mod trial;

use std::collections::BTreeSet;

use anyhow::Result;
use rustc_hash::FxHashSet;

pub use compute::Compute;
pub use trial::{Trial, Verdict};

use crate::analysis::Analysis;
use crate::dbt::command::Dbt;
use crate::dbt::project::Project;
use crate::model::{Finding, Rule};
use crate::{fix, rules};

pub struct Verification {
    /// The target's own compute.
    pub default: Compute,
    /// Those that `databricks_compute` names.
    pub named: Vec<Compute>,
    /// The nodes that need a guard and have none that works.
    pub unguarded: Vec<String>,
    /// The nodes with a key that no tried or safe test covers.
    pub untested: Vec<String>,
    /// The nodes that may send a RELY key that could not be worked out.
    pub unresolved: Vec<String>,
    pub findings: Vec<Finding>,
}

pub fn run(dbt: &Dbt, project: &Project, analysis: &Analysis) -> Result<Verification> {
    let run_on = |name| Compute::run(dbt, project, analysis, name);
    let default = run_on(None)?;
    let named: Vec<_> = compute::named(analysis).into_iter().map(Some).map(run_on).collect::<Result<_>>()?;
    let checks = checks::all(analysis);

    // Of what `check` reports, these fail `verify` too: no result on scratch tables can make up for them.
    let uncovered = analysis.protections.iter().filter(|protection| !checks::cover(&checks, protection));
    let uncovered: FxHashSet<_> = uncovered.map(|protection| protection.key.identity()).collect();
    let mut gaps = rules::findings(analysis);
    gaps.retain(|gap| match gap.rule {
        Rule::UNTESTED_KEY | Rule::UNTESTED_FOREIGN_KEY => uncovered.contains(&gap.subject),
        Rule::UNRESOLVED_RELY => analysis.unresolved.iter().any(|found| found.subject == gap.subject),
        rule => rule == Rule::UNGUARDED_WRITE && gap.is_error(),
    });
    fix::mark_unfixable(analysis, &mut gaps);
    let location = project.root.project_file.at(0..0);
    let of_trials = [&default].into_iter().chain(&named).flat_map(|compute| compute.findings(&location));
    Ok(Verification {
        unguarded: labels(analysis, &gaps, &[Rule::UNGUARDED_WRITE]),
        untested: labels(analysis, &gaps, &[Rule::UNTESTED_KEY, Rule::UNTESTED_FOREIGN_KEY]),
        unresolved: labels(analysis, &gaps, &[Rule::UNRESOLVED_RELY]),
        findings: of_trials.chain(gaps).collect(),
        default,
        named,
    })
}

/// The names of the nodes that break one of these rules.
fn labels(analysis: &Analysis, findings: &[Finding], rules: &[Rule]) -> Vec<String> {
    let broken = findings.iter().filter(|finding| rules.contains(&finding.rule));
    let ids: BTreeSet<_> = broken.map(|finding| finding.node).collect();
    // A macro is no node of the manifest, and its id ends with its name.
    let label = |id: &str| match analysis.workspace.manifest.node(id) {
        Some(node) => node.label(),
        None => id.rsplit('.').next().unwrap_or(id).to_owned(),
    };
    ids.into_iter().map(label).collect()
}
