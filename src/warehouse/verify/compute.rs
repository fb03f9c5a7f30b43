//! One round of the checks on one compute: plant the defects, run the checks, and drop the tables.

use std::collections::BTreeSet;
use std::time::SystemTime;

use anyhow::{Result, anyhow};
use serde_json::json;

use super::trial::{self, Trial};
use super::{checks, macros};
use crate::analysis::Analysis;
use crate::dbt::command::Dbt;
use crate::dbt::jinja::literal;
use crate::dbt::project::Project;
use crate::model::{Finding, Location};
use crate::text;
use crate::warehouse::catalog::{Table, described_keys};
use crate::warehouse::scratch::{ProbeResults, Scratch, unrendered};

/// Each table that a run can make, the child before its parent. Only a blind guard lets the last two be built.
const TABLES: [&str; 5] = ["child", "parent", "history", "guard", "guard_join"];
const PLANT: &str = "plant";

const SETTING: &str = "databricks_compute";

pub struct Compute {
    /// None for the target's own.
    pub name: Option<String>,
    pub target: String,
    pub schema: String,
    pub trials: Vec<Trial>,
    /// Does DESCRIBE show the planted RELY, as `audit` needs it to?
    pub shows_rely: bool,
}

/// The computes beside the target's own on which a keyed node is built or tested.
pub fn named(analysis: &Analysis) -> BTreeSet<String> {
    let nodes = analysis
        .protections
        .iter()
        .flat_map(|protection| protection.tests.iter().map(|test| test.test).chain([protection.key.node]));
    nodes.map(|node| node.config(SETTING).text().into_owned()).filter(|name| !name.is_empty()).collect()
}

impl Compute {
    pub fn run(dbt: &Dbt, project: &Project, analysis: &Analysis, name: Option<String>) -> Result<Self> {
        let seed = format!("{:?} {} {name:?}", SystemTime::now(), std::process::id());
        let prefix = format!("rely_fix_verify_{}_", &text::sha256(&seed)[..12]);
        let checks = checks::all(analysis);

        let mut scratch = scratch(project, analysis, &prefix);
        macros::copy(project, &analysis.workspace, &mut scratch);
        scratch.add_probe(PLANT, "probe_plant()");
        for check in checks.iter().filter(|check| check.is_present) {
            check.add_to(&mut scratch, &prefix);
            scratch.add_model(
                &check.model(&prefix),
                &format!("-- depends_on: {{{{ builtins.ref('{PLANT}') }}}}"),
            );
        }
        if let Some(name) = &name {
            scratch.settings["models"] = json!({format!("+{SETTING}"): unrendered(name)});
        }
        // This saves a start of dbt. dbt 2 starts at once, and loses every model's result if such a hook fails.
        if !scratch.is_dbt_2 {
            scratch.settings["on-run-end"] = json!(format!("{{{{ {} }}}}", drop_call(false)));
        }

        let (mut results, place) = (ProbeResults::default(), place(name.as_deref()));
        let ran =
            scratch.run_into(&mut results, dbt, &format!("Running the checks on scratch tables{place}"));
        match (ran, clean_up(dbt, project, analysis, &prefix, &results)) {
            (Err(cause), Err(leftover)) => return Err(anyhow!("{cause:#}\n{leftover}")),
            (ran, cleaned) => ran.and(cleaned)?,
        }

        let planted = |topic| {
            let remedy = match name {
                Some(_) => "The target needs that name under `compute`, and the right to use it.",
                None => "The target needs a Unity Catalog schema in which it may create tables.",
            };
            results
                .rows(PLANT, topic)
                .map_err(|cause| anyhow!("cannot create the scratch tables{place}: {cause}\n{remedy}"))
        };
        let described = described_keys(&Table::new(["", "", "parent"]), planted("description")?);
        let mut target = planted("target")?.concat().into_iter();
        Ok(Self {
            target: target.next().unwrap_or_default(),
            schema: target.next().unwrap_or_default(),
            trials: checks.into_iter().map(|check| Trial::judge(check, &results, &prefix)).collect(),
            shows_rely: described.is_ok_and(|keys| keys.iter().any(|key| key.rely)),
            name,
        })
    }

    pub fn applies_rewrites(&self) -> Option<bool> {
        trial::applies_rewrites(&self.trials)
    }

    pub fn findings(&self, location: &Location) -> Vec<Finding> {
        let mut findings = trial::findings(&self.trials, self.shows_rely, location);
        if let Some(name) = &self.name {
            for finding in &mut findings {
                finding.message = format!("on the compute `{name}`, {}", finding.message);
                finding.subject += &format!(" on {name}");
            }
        }
        findings
    }
}

fn place(name: Option<&str>) -> String {
    name.map(|name| format!(" on the compute `{name}`")).unwrap_or_default()
}

fn scratch(project: &Project, analysis: &Analysis, prefix: &str) -> Scratch {
    let mut scratch = Scratch::new(
        &project.root,
        analysis.workspace.manifest,
        include_str!("../../../templates/warehouse/verify.sql"),
    );
    // No variable, which `--vars` or the project could set to the name of a table that is not ours.
    scratch.add("macros/probes.sql", &format!("{{% macro probe_prefix() %}}{prefix}{{% endmacro %}}"));
    scratch
}

fn drop_call(with_schema: bool) -> String {
    format!("probe_drop({}, {with_schema})", literal::list(&TABLES))
}

/// Drops what the run's last hook did not. The run logs its target first, so that we know tables may exist.
fn clean_up(
    dbt: &Dbt,
    project: &Project,
    analysis: &Analysis,
    prefix: &str,
    results: &ProbeResults,
) -> Result<()> {
    let made_schema = results.has("schema");
    if !made_schema && (results.has("dropped") || !results.has("target")) {
        return Ok(());
    }
    let mut scratch = scratch(project, analysis, prefix);
    scratch.add_probe("drop", &drop_call(made_schema));
    let dropped = scratch.run(dbt, "Dropping the scratch tables");
    dropped.and_then(|results| results.outcome("drop").map_err(|message| anyhow!(message))).map_err(|cause| {
        let schema = if made_schema { " This run also created that schema." } else { "" };
        anyhow!("cannot clean up: {cause:#}\nIn the target schema, drop any table named {prefix}*.{schema}")
    })
}
