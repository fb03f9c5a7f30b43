//! Which tables an audit covers, and what the project says of them.

use std::collections::{BTreeMap, BTreeSet};

use crate::analysis::Analysis;
use crate::dbt::key::Key;
use crate::dbt::manifest::Node;
use crate::dbt::project::Project;
use crate::dbt::selection::Selection;
use crate::warehouse::catalog::Table;
use crate::warehouse::scratch::Scratch;

pub struct Scope<'a> {
    pub project: &'a Project,
    pub analysis: &'a Analysis,
    /// Each table of the project, and whether a node that names it is selected.
    tables: BTreeMap<Table, (&'static Node, bool)>,
    declared: BTreeMap<Table, Vec<&'a Key>>,
    /// Without `--select`, a table that is no node counts too.
    takes_others: bool,
}

impl<'a> Scope<'a> {
    pub fn new(project: &'a Project, analysis: &'a Analysis, selection: &Selection) -> Self {
        let workspace = &analysis.workspace;
        let mut tables = BTreeMap::new();
        let is_stored =
            |node: &&Node| node.is_relation() && node.config("materialized").text() != "ephemeral";
        // Models come before sources, so a table that is both goes by its model.
        let mut nodes: Vec<_> = workspace.manifest.nodes.iter().copied().filter(is_stored).collect();
        nodes.sort_by_key(|node| node.is_source());
        for node in nodes.into_iter().filter(|node| node.is_enabled()) {
            tables.entry(Table::new(node.relation())).or_insert((node, false)).1 |=
                selection.includes(workspace, node);
        }
        let mut declared = BTreeMap::<_, Vec<_>>::new();
        for key in analysis.protections.iter().map(|protection| &protection.key) {
            declared.entry(Table::new(key.node.relation())).or_default().push(key);
        }
        Self { project, analysis, tables, declared, takes_others: selection.select.is_empty() }
    }

    /// An empty scratch project with the macros that `audit` queries through.
    pub fn scratch(&self) -> Scratch {
        Scratch::new(
            &self.project.root,
            self.analysis.workspace.manifest,
            include_str!("../../../templates/warehouse/audit.sql"),
        )
    }

    pub fn selected(&self) -> impl Iterator<Item = (&Table, &'static Node)> {
        self.tables.iter().filter(|(_, entry)| entry.1).map(|(table, entry)| (table, entry.0))
    }

    /// Catalog and schema. The Hive metastore has no keys.
    pub fn schemas(&self) -> BTreeSet<(&str, &str)> {
        let schemas = self.selected().map(|(table, _)| (&*table.0[0], &*table.0[1]));
        schemas.filter(|(catalog, _)| !matches!(*catalog, "" | "hive_metastore")).collect()
    }

    pub fn includes(&self, table: &Table) -> bool {
        let is_near = || self.selected().any(|(other, _)| other.0[..2] == table.0[..2]);
        self.tables.get(table).map_or_else(|| self.takes_others && is_near(), |entry| entry.1)
    }

    pub fn node(&self, table: &Table) -> Option<&'static Node> {
        self.tables.get(table).map(|entry| entry.0)
    }

    pub fn declared(&self, table: &Table) -> &[&'a Key] {
        self.declared.get(table).map_or(&[], Vec::as_slice)
    }
}
