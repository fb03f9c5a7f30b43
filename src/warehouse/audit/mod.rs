//! Compares the catalog's RELY keys with the project's, and checks their rows. Only reads.

mod candidates;
mod constraints;
mod data;
mod drift;
mod findings;
mod live_keys;
mod remedy;
mod scope;

use anyhow::Result;

pub use candidates::Candidate;
pub use data::Data;

use super::catalog::LiveKey;
use crate::analysis::Analysis;
use crate::dbt::command::Dbt;
use crate::dbt::project::Project;
use crate::dbt::selection::Selection;
use crate::model::Finding;
use live_keys::LiveCatalog;
use scope::Scope;

pub struct Audit {
    pub schemas: Vec<String>,
    pub keys: Vec<AuditedKey>,
    pub findings: Vec<Finding>,
    pub has_read_rows: bool,
    /// None unless they were asked for.
    pub candidates: Option<Vec<Candidate>>,
}

/// The keys whose rows are checked.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rows {
    None,
    UnderRely,
    UnderEveryKey,
}

pub struct AuditedKey {
    pub live: LiveKey,
    pub node: Option<&'static str>,
    pub is_declared: bool,
    pub data: Data,
}

/// `analysis` is of the whole project, since a table's key may be declared on a node that is not selected.
pub fn run(
    dbt: &Dbt,
    project: &Project,
    analysis: &Analysis,
    selection: &Selection,
    rows: Rows,
) -> Result<Audit> {
    let scope = Scope::new(project, analysis, selection);
    let mut findings = Vec::new();
    let catalog = LiveCatalog::read(dbt, &scope, &mut findings)?;
    let is_wanted = |key: &&LiveKey| (key.rely || rows == Rows::UnderEveryKey) && scope.includes(&key.table);
    let live: Vec<_> = catalog.keys().filter(is_wanted).collect();
    let has_read_rows = rows != Rows::None;
    let data =
        if has_read_rows { data::check(dbt, &scope, &live)? } else { vec![Data::NotChecked; live.len()] };
    let (mut keys, mut candidates) = (Vec::new(), Vec::new());
    for (live, data) in live.into_iter().zip(data) {
        if !live.rely {
            candidates.push(Candidate::new(live, data, &scope, &catalog));
            continue;
        }
        let unknown = drift::unknown(live, &scope);
        let node = scope.node(&live.table).map(|node| node.id.0);
        findings.extend(data::finding(live, &data, &scope, &catalog));
        keys.push(AuditedKey { live: live.clone(), node, is_declared: unknown.is_none(), data });
        findings.extend(unknown);
    }
    findings.extend(drift::missing(&scope, &catalog));
    findings.sort_by_key(|finding| finding.rule);
    let schemas =
        scope.schemas().into_iter().map(|(catalog, schema)| format!("{catalog}.{schema}")).collect();
    Ok(Audit {
        schemas,
        keys,
        findings,
        has_read_rows,
        candidates: (rows == Rows::UnderEveryKey).then_some(candidates),
    })
}
