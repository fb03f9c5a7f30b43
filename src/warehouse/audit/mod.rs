//! Compares the catalog's RELY keys with the project's, and checks their rows. Only reads.

mod data;
mod drift;
mod remedy;
pub mod report;
mod scope;
mod survey;

use anyhow::Result;
use serde::Serialize;

use super::Dbt;
use super::catalog::LiveKey;
use super::scratch::Scratch;
use crate::analysis::Analysis;
use crate::dbt::project::Project;
use crate::dbt::selection::Selection;
use crate::text::count;
use data::Data;
use scope::Scope;
use survey::Survey;

pub struct Audit {
    schemas: Vec<String>,
    keys: Vec<AuditedKey>,
    findings: Vec<Finding>,
    has_read_rows: bool,
}

struct AuditedKey {
    live: LiveKey,
    node: Option<&'static str>,
    is_declared: bool,
    data: Data,
}

struct Finding {
    problem: Problem,
    /// A table, or the schema or catalog that the finding is about.
    subject: String,
    constraint: Option<String>,
    message: String,
    help: String,
    /// YAML or SQL to copy.
    lines: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
enum Problem {
    Duplicates,
    Orphans,
    UnknownKey,
    Unreadable,
    MissingKey,
    UnseenTables,
}

impl Problem {
    /// What is not in the catalog cannot make a query wrong.
    fn is_error(self) -> bool {
        !matches!(self, Self::MissingKey | Self::UnseenTables)
    }
}

impl Finding {
    fn new(problem: Problem, subject: &impl ToString, message: String, help: &str) -> Self {
        let (subject, help) = (subject.to_string(), help.to_owned());
        Self { problem, subject, constraint: None, message, help, lines: Vec::new() }
    }

    fn on_key(problem: Problem, key: &LiveKey, message: String, help: &str, lines: Vec<String>) -> Self {
        Self { constraint: Some(key.name.clone()), lines, ..Self::new(problem, &key.table, message, help) }
    }

    fn unreadable(subject: &impl ToString, cause: &str) -> Self {
        let message = format!("{} could not be audited: {cause}", subject.to_string());
        Self::new(
            Problem::Unreadable,
            subject,
            message,
            "Make it readable for this target, or narrow the audit with --select or --exclude.",
        )
    }
}

impl Audit {
    pub fn has_failed(&self) -> bool {
        self.findings.iter().any(|finding| finding.problem.is_error())
    }
}

/// `analysis` is of the whole project, since a table's key may be declared on a node that is not selected.
pub fn run(
    dbt: &Dbt,
    project: &Project,
    analysis: &Analysis,
    selection: &Selection,
    reads_rows: bool,
) -> Result<Audit> {
    let scope = Scope::new(analysis, selection);
    let mut findings = Vec::new();
    let survey = Survey::take(dbt, project, &scope, &mut findings)?;
    let live: Vec<_> = survey.keys().filter(|key| key.rely && scope.includes(&key.table)).collect();
    let data =
        if reads_rows { data::check(dbt, project, &live)? } else { vec![Data::NotChecked; live.len()] };
    let mut keys = Vec::new();
    for (live, data) in live.into_iter().zip(data) {
        let unknown = drift::unknown(live, &scope);
        let node = scope.node(&live.table).map(|node| node.id.0);
        findings.extend(broken(live, &data, &survey));
        keys.push(AuditedKey { live: live.clone(), node, is_declared: unknown.is_none(), data });
        findings.extend(unknown);
    }
    findings.extend(drift::missing(project, &scope, &survey));
    findings.sort_by_key(|finding| finding.problem);
    let schemas =
        scope.schemas().into_iter().map(|(catalog, schema)| format!("{catalog}.{schema}")).collect();
    Ok(Audit { schemas, keys, findings, has_read_rows: reads_rows })
}

fn scratch(project: &Project) -> Scratch {
    Scratch::new(&project.root, include_str!("../../../templates/warehouse/audit.sql"))
}

fn broken(key: &LiveKey, data: &Data, survey: &Survey) -> Option<Finding> {
    let table = &key.table;
    let (problem, defect) = match (data, &key.parent) {
        (Data::Clean | Data::NotChecked, _) => return None,
        (Data::Unreadable(cause), _) => {
            return Some(Finding { constraint: Some(key.name.clone()), ..Finding::unreadable(table, cause) });
        }
        (Data::Skipped, _) => {
            let message = format!("The optimizer answered the check of the {key} of {table} without a scan.");
            let help = "Its result means nothing, and `dbt-rely-fix verify` shows which checks are affected. To check the rows, go back to NORELY:";
            return Some(Finding::on_key(
                Problem::Unreadable,
                key,
                message,
                help,
                remedy::to_norely(key, survey.keys()),
            ));
        }
        (Data::Broken(rows), Some(parent)) => {
            (Problem::Orphans, format!("{} with no parent in {parent}", count(*rows, "row")))
        }
        (Data::Broken(keys), None) => (Problem::Duplicates, count(*keys, "duplicated key")),
    };
    let message = format!("{table} has {defect}, against its RELY {key}.");
    let help = "Queries can be wrong until the rows are repaired. These statements, which were not run, go back to NORELY:";
    Some(Finding::on_key(problem, key, message, help, remedy::to_norely(key, survey.keys())))
}
