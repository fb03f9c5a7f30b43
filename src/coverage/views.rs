//! Reads a rendered query, and follows views and ephemeral models to the tables beneath.

use crate::databricks::query::Reader;
use crate::databricks::relation::Relation;
use crate::databricks::verdict::QueryFacts;
use crate::dbt::jinja::{Assumptions, BRANCH, Rendered};
use crate::dbt::key;
use crate::dbt::manifest::Node;
use crate::dbt::workspace::Workspace;
use crate::memo::Memo;
use crate::model::Table;
use crate::text::same_name;

/// How many views deep a table is followed.
const VIEW_DEPTH: usize = 100;

pub struct Views<'a> {
    workspace: &'a Workspace,
    known: Memo<&'static str, Relation>,
    tables: Memo<&'static str, &'static Table>,
}

impl<'a> Views<'a> {
    pub fn new(workspace: &'a Workspace) -> Self {
        Self { workspace, known: Memo::default(), tables: Memo::default() }
    }

    pub fn table(&self, node: &Node) -> &'static Table {
        self.tables.get(node.id.0, || Box::leak(Box::new(key::table(node))))
    }

    pub fn query(
        &self,
        node: &'static Node,
        rendered: Rendered,
        depth: usize,
    ) -> Result<(Relation, QueryFacts), String> {
        if let Some(failure) = rendered.failure {
            return Err(format!("it cannot be rendered: {failure}"));
        }
        let manifest = self.workspace.manifest;
        let tables = |name: &[String]| {
            let is_named = |parent: &&Node| {
                name.len() == 3 && parent.relation().iter().zip(name).all(|(a, b)| same_name(a, b))
            };
            let table = manifest.parents(node).find(is_named).or_else(|| manifest.table(name, node))?;
            Some(self.relation(table, depth + 1))
        };
        let mut reader = Reader::new(&tables);
        let mut relation = reader.read(&rendered.text)?;
        let unknown_because = rendered.inputs.iter().min_by_key(|input| input.starts_with(BRANCH));
        let unknown_because = unknown_because.map(|input| format!("its SQL depends on `{input}`"));
        if unknown_because.is_some() {
            relation.forget_rows();
        }
        let facts = reader.facts(&relation);
        Ok((relation, QueryFacts { unknown_because: unknown_because.or(facts.unknown_because), ..facts }))
    }

    /// A table, or a view as a query of the tables beneath it.
    pub fn relation(&self, node: &'static Node, depth: usize) -> Relation {
        let workspace = self.workspace;
        // A model that is a view here and a keyed table in production is judged as the table.
        let is_keyed_elsewhere = || node.has_rely_letters() && workspace.varies(node, "materialized");
        if !node.is_see_through() || depth > VIEW_DEPTH || is_keyed_elsewhere() {
            return Relation::of_table(self.table(node));
        }
        self.known.get(node.id.0, || self.view(node, depth))
    }

    fn view(&self, node: &'static Node, depth: usize) -> Relation {
        let workspace = self.workspace;
        let varies = |key| workspace.varies(node, key);
        let rendered = workspace.renderer.template(&node.raw_code.text(), node, &Assumptions::new());
        let mut relation = self.query(node, rendered, depth).map(|(result, _)| result).unwrap_or_else(|_| {
            // Where the SQL cannot be read, assume that columns keep their names.
            let parents = workspace.manifest.parents(node).map(|parent| self.relation(parent, depth + 1));
            let mut wildcards: Vec<_> = parents.flat_map(|parent| parent.tables()).collect();
            wildcards.sort_by_key(|table| table.id);
            wildcards.dedup();
            Relation { wildcards, ..Relation::default() }
        });
        // Under another target it may be a table that merges the duplicates away, or not be there to test.
        if varies("materialized") || varies("enabled") {
            relation.forget_rows();
        }
        relation
    }
}
