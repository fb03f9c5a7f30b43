//! The dispatched tests that we can replace with a window, and when that is safe to do.

use super::trust::stamp_of;
use crate::dbt::jinja::tags::tags;
use crate::dbt::jinja::{PREFIXES, parameters};
use crate::dbt::manifest::Macro;
use crate::dbt::workspace::Workspace;
use crate::generated::{FOLDER, macros};

#[derive(Debug, PartialEq, Eq)]
pub struct Override {
    /// The package that owns the test, which is also its dispatch namespace.
    pub package: &'static str,
    pub test: &'static str,
}

pub const UNIQUE: &Override = &Override { package: "dbt", test: "unique" };
/// dbt 2.0 can merge a model's `unique` tests into this one.
pub const AGGREGATED_UNIQUE: &Override = &Override { package: "dbt", test: "aggregated_unique" };
pub const ALL: [&Override; 5] = [
    UNIQUE,
    AGGREGATED_UNIQUE,
    &Override { package: "dbt_utils", test: "unique_combination_of_columns" },
    &Override { package: "dbt_constraints", test: "primary_key" },
    &Override { package: "dbt_constraints", test: "unique_key" },
];

impl Override {
    pub fn macro_name(&self) -> String {
        format!("databricks__test_{}", self.test)
    }

    /// The macro that `adapter.dispatch` picks for this test now.
    pub fn winner(&self, workspace: &Workspace) -> Option<&'static Macro> {
        let namespace = workspace.namespace;
        namespace.dispatch(&format!("test_{}", self.test), Some(self.package), &namespace.root)
    }

    pub fn is_stock(&self, workspace: &Workspace, found: &Macro) -> bool {
        found.package_name == self.package || workspace.manifest.is_internal(&found.package_name)
    }

    /// Does the project use this test? `unique` always counts, since a table may get RELY outside dbt.
    pub fn is_used(&self, workspace: &Workspace) -> bool {
        let manifest = workspace.manifest;
        match self {
            UNIQUE => true,
            AGGREGATED_UNIQUE => manifest.metadata.dbt_version.starts_with("2."),
            _ => {
                let mut tests = manifest.nodes.iter().filter(|node| node.test_metadata.0.contains(self.test));
                workspace.namespace.has_package(self.package)
                    && tests.any(|test| test.test_metadata.get("name").text() == self.test)
            }
        }
    }

    /// Would our macro run in place of the stock one, and in place of nothing else?
    pub fn can_install(&self, workspace: &Workspace) -> bool {
        let (namespace, name) = (workspace.namespace, format!("test_{}", self.test));
        let root = namespace.root.as_str();
        let is_generated = |found: &Macro| {
            let is_deleted =
                workspace.project.is_some_and(|project| project.file(root, found.path.0).is_none());
            stamp_of(workspace, found).is_some()
                || (is_deleted && found.path.contains(FOLDER))
                || macros::definition(&found.name)
                    .is_some_and(|ours| ours == found.macro_sql.text() && workspace.project.is_none())
        };
        let users = |package: &str| {
            let variants = PREFIXES.map(|prefix| namespace.qualified(package, &format!("{prefix}__{name}")));
            variants.into_iter().flatten().find(|found| !is_generated(found))
        };
        let order = namespace.search_order(self.package);
        let Some(position) = order.iter().position(|package| *package == root) else { return false };
        let displaced = order[position..].iter().find_map(|package| users(package));
        // Another package that dispatches the same name would find our macro as well.
        let is_shared = || {
            workspace.manifest.macros.iter().any(|found| {
                found.name == name.as_str()
                    && !self.is_stock(workspace, found)
                    && found.macro_sql.0.contains("dispatch")
                    && users(&found.package_name).is_some()
            })
        };
        order[..position].iter().all(|package| users(package).is_none())
            && displaced.is_none_or(|found| self.is_stock(workspace, found) && self.takes_arguments_of(found))
            && !is_shared()
    }

    /// A later version of the package may pass arguments that our macro does not take.
    fn takes_arguments_of(&self, stock: &Macro) -> bool {
        let names = |code: &str| tags(code).next().map(|tag| parameters(&tag).len()).unwrap_or_default();
        names(&stock.macro_sql.text()) <= names(macros::definition(&self.macro_name()).unwrap_or_default())
    }
}
