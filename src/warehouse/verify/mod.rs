//! Plants a duplicate and an orphan under RELY keys, and sees which of the project's checks find them.

mod checks;
mod macros;
mod trial;

use std::collections::BTreeSet;
use std::time::SystemTime;

use anyhow::{Result, anyhow};
use rustc_hash::FxHashSet;
use serde_json::json;

pub use trial::{Trial, Verdict};

use super::catalog::{Table, described_keys};
use super::scratch::{ProbeResults, Scratch};
use crate::analysis::Analysis;
use crate::dbt::command::Dbt;
use crate::dbt::jinja::literal;
use crate::dbt::project::Project;
use crate::model::{Finding, Rule};
use crate::{fix, rules, text};

/// Each table that a run can make, the child before its parent. Only a blind guard lets the last two be built.
const TABLES: [&str; 5] = ["child", "parent", "history", "guard", "guard_join"];
const PLANT: &str = "plant";

pub struct Verification {
    pub target: String,
    pub schema: String,
    pub trials: Vec<Trial>,
    /// The nodes that need a guard and have none that works.
    pub unguarded: Vec<String>,
    /// The nodes with a key that no tried or safe test covers.
    pub untested: Vec<String>,
    /// The nodes that may send a RELY key that could not be worked out.
    pub unresolved: Vec<String>,
    /// Does DESCRIBE show the planted RELY, as `audit` needs it to?
    pub shows_rely: bool,
    pub applies_rewrites: Option<bool>,
    pub findings: Vec<Finding>,
}

pub fn run(dbt: &Dbt, project: &Project, analysis: &Analysis) -> Result<Verification> {
    let seed = format!("{:?} {}", SystemTime::now(), std::process::id());
    let prefix = format!("rely_fix_verify_{}_", &text::sha256(&seed)[..12]);
    let checks = checks::all(analysis);

    let mut scratch = scratch(project, &prefix);
    macros::copy(project, &analysis.workspace, &mut scratch);
    scratch.add_probe(PLANT, "probe_plant()");
    for check in checks.iter().filter(|check| check.is_present) {
        check.add_to(&mut scratch, &prefix);
        scratch
            .add_model(&check.model(&prefix), &format!("-- depends_on: {{{{ builtins.ref('{PLANT}') }}}}"));
    }
    scratch.settings["on-run-end"] = json!(format!("{{{{ {} }}}}", drop_call(false)));

    let mut results = ProbeResults::default();
    let ran = scratch.run_into(&mut results, dbt, "Running the checks on scratch tables");
    match (ran, clean_up(dbt, project, &prefix, &results)) {
        (Err(cause), Err(leftover)) => return Err(anyhow!("{cause:#}\n{leftover}")),
        (ran, cleaned) => ran.and(cleaned)?,
    }

    let planted = |topic| {
        results.rows(PLANT, topic).map_err(|cause| {
            anyhow!("cannot create the scratch tables: {cause}\nThe target needs a Unity Catalog schema in which it may create tables.")
        })
    };
    let described = described_keys(&Table::new(["", "", "parent"]), planted("description")?);
    let mut target = planted("target")?.concat().into_iter();
    let shows_rely = described.is_ok_and(|keys| keys.iter().any(|key| key.rely));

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
    let trials: Vec<_> = checks.into_iter().map(|check| Trial::judge(check, &results, &prefix)).collect();
    Ok(Verification {
        target: target.next().unwrap_or_default(),
        schema: target.next().unwrap_or_default(),
        unguarded: labels(analysis, &gaps, &[Rule::UNGUARDED_WRITE]),
        untested: labels(analysis, &gaps, &[Rule::UNTESTED_KEY, Rule::UNTESTED_FOREIGN_KEY]),
        unresolved: labels(analysis, &gaps, &[Rule::UNRESOLVED_RELY]),
        findings: [trial::findings(&trials, shows_rely, &project.root.project_file.at(0..0)), gaps].concat(),
        applies_rewrites: trial::applies_rewrites(&trials),
        shows_rely,
        trials,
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

fn scratch(project: &Project, prefix: &str) -> Scratch {
    let mut scratch = Scratch::new(&project.root, include_str!("../../../templates/warehouse/verify.sql"));
    // No variable, which `--vars` or the project could set to the name of a table that is not ours.
    scratch.add("macros/probes.sql", &format!("{{% macro probe_prefix() %}}{prefix}{{% endmacro %}}"));
    scratch
}

fn drop_call(with_schema: bool) -> String {
    format!("probe_drop({}, {with_schema})", literal::list(&TABLES))
}

/// Drops what the run's last hook did not. The run logs its target first, so that we know tables may exist.
fn clean_up(dbt: &Dbt, project: &Project, prefix: &str, results: &ProbeResults) -> Result<()> {
    let made_schema = results.has("schema");
    if !made_schema && (results.has("dropped") || !results.has("target")) {
        return Ok(());
    }
    let mut scratch = scratch(project, prefix);
    scratch.add_probe("drop", &drop_call(made_schema));
    let dropped = scratch.run(dbt, "Dropping the scratch tables");
    dropped.and_then(|results| results.outcome("drop").map_err(|message| anyhow!(message))).map_err(|cause| {
        let schema = if made_schema { " This run also created that schema." } else { "" };
        anyhow!("cannot clean up: {cause:#}\nIn the target schema, drop any table named {prefix}*.{schema}")
    })
}
