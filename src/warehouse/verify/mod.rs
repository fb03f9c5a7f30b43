//! Plants a duplicate and an orphan under RELY keys, and sees which of the project's checks find them.

mod checks;
mod macros;
pub mod report;

use std::time::SystemTime;

use anyhow::{Result, anyhow};
use serde::Serialize;
use serde_json::json;

use super::Dbt;
use super::catalog::{Table, described_keys};
use super::scratch::{Facts, Scratch};
use crate::analysis::Analysis;
use crate::coverage::Protection;
use crate::jinja::literal;
use crate::manifest::Node;
use crate::project::Project;
use crate::rules::Rule;
use crate::text;
use checks::{BUILT_IN, Check, Method};

/// Each table that a run can make, the child before its parent. Only a blind guard lets the last two be built.
const TABLES: [&str; 5] = ["child", "parent", "history", "guard", "guard_join"];
const PLANT: &str = "plant";

pub struct Verification {
    target: String,
    schema: String,
    trials: Vec<Trial>,
    /// The nodes that need a guard and have none that works.
    unguarded: Vec<String>,
    /// The nodes with a key that no tried or safe test covers.
    untested: Vec<String>,
    /// The nodes that may send a RELY key that could not be worked out.
    unresolved: Vec<String>,
    /// Does DESCRIBE show the planted RELY, as `audit` needs it to?
    shows_rely: bool,
}

struct Trial {
    check: Check,
    result: Verdict,
    scans: Option<bool>,
    /// dbt's message, if the check could not run.
    error: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Verdict {
    Caught,
    Blind,
    Missing,
    Failed,
}

impl Verification {
    pub fn has_failed(&self) -> bool {
        [&self.unguarded, &self.untested, &self.unresolved].iter().any(|nodes| !nodes.is_empty())
            || self.trials.iter().any(Trial::is_error)
    }

    /// None if the built-in test, which shows it, could not run.
    fn applies_rewrites(&self) -> Option<bool> {
        let built_in = self.trials.iter().find(|trial| trial.check.id == BUILT_IN)?;
        built_in.error.is_none().then_some(built_in.result == Verdict::Blind)
    }
}

impl Trial {
    fn is_error(&self) -> bool {
        self.check.is_needed && self.result != Verdict::Caught
    }

    fn judge(check: Check, facts: &Facts, prefix: &str) -> Self {
        let model = check.model(prefix);
        let caught = match check.method {
            Method::Test(_) => facts.count(&model).map(|rows| rows > 0),
            // A hook's error must be its own: any other would stop the write as well.
            Method::Guard { .. } | Method::TableCheck => match facts.outcome(&model) {
                Err(message) if message.contains(&format!("{model} has 1 duplicated key")) => Ok(true),
                outcome => outcome.map(|()| false),
            },
        };
        let (result, error) = match caught {
            _ if !check.is_present => (Verdict::Missing, None),
            Ok(true) => (Verdict::Caught, None),
            Ok(false) => (Verdict::Blind, None),
            Err(message) => (Verdict::Failed, Some(message)),
        };
        Self { scans: facts.scans(&model, check.tables), check, result, error }
    }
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

    let mut facts = Facts::default();
    let ran = scratch.run_into(&mut facts, dbt, "Running the checks on scratch tables");
    match (ran, clean_up(dbt, project, &prefix, &facts)) {
        (Err(cause), Err(leftover)) => return Err(anyhow!("{cause:#}\n{leftover}")),
        (ran, cleaned) => ran.and(cleaned)?,
    }

    let planted = |topic| {
        facts.rows(PLANT, topic).map_err(|cause| {
            anyhow!("cannot create the scratch tables: {cause}\nThe target needs a Unity Catalog schema in which it may create tables.")
        })
    };
    let described = described_keys(&Table::new(["", "", "parent"]), planted("description")?);
    let mut target = planted("target")?.concat().into_iter();
    let unguarded = (analysis.protections.iter())
        .filter(|protection| protection.guard.is_broken())
        .map(|protection| (protection.key.node, Rule::UnguardedWrite));
    let untested = (analysis.protections.iter())
        .filter(|protection| !checks::cover(&checks, protection))
        .map(|Protection { key, .. }| {
            (key.node, if key.is_foreign() { Rule::UntestedForeignKey } else { Rule::UntestedKey })
        });
    let untested = labels(analysis, untested);
    let unresolved = analysis.unresolved.iter().map(|doubt| (doubt.node, Rule::UnresolvedRely));
    Ok(Verification {
        target: target.next().unwrap_or_default(),
        schema: target.next().unwrap_or_default(),
        trials: checks.into_iter().map(|check| Trial::judge(check, &facts, &prefix)).collect(),
        unguarded: labels(analysis, unguarded),
        untested,
        unresolved: labels(analysis, unresolved),
        shows_rely: described.is_ok_and(|keys| keys.iter().any(|key| key.rely)),
    })
}

/// The nodes that do not ignore the rule that they break.
fn labels<'a>(analysis: &Analysis, broken: impl Iterator<Item = (&'a Node, Rule)>) -> Vec<String> {
    let counted = broken.filter(|(node, rule)| !analysis.ignores(&node.id, *rule));
    let mut labels: Vec<_> = counted.map(|(node, _)| node.label()).collect();
    labels.dedup();
    labels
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

/// Drops what the run's last hook did not. That the tables are next is told before the first is made.
fn clean_up(dbt: &Dbt, project: &Project, prefix: &str, facts: &Facts) -> Result<()> {
    let made_schema = facts.has("schema");
    if !made_schema && (facts.has("dropped") || !facts.has("target")) {
        return Ok(());
    }
    let mut scratch = scratch(project, prefix);
    scratch.add_probe("drop", &drop_call(made_schema));
    let dropped = scratch.run(dbt, "Dropping the scratch tables");
    dropped.and_then(|facts| facts.outcome("drop").map_err(|message| anyhow!(message))).map_err(|cause| {
        let schema = if made_schema { " This run also created that schema." } else { "" };
        anyhow!("cannot clean up: {cause:#}\nIn the target schema, drop any table named {prefix}*.{schema}")
    })
}
