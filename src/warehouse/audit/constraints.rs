//! Which of a node's `constraints` makes a key, and whether this dbt sends its RELY.

use super::scope::Scope;
use crate::databricks::ddl;
use crate::dbt::constraint::Constraint;
use crate::dbt::manifest::Node;
use crate::model::Kind;
use crate::text::same_names;

/// The first dbt-databricks that sends a constraint of `type: custom`.
const SENDS_CUSTOM: [u32; 2] = [1, 9];
/// The first whose default materialization sends a primary key's expression.
const SENDS_RELY: [u32; 3] = [1, 12, 2];

/// The constraint in the manifest that makes this key, RELY or not.
pub fn making(node: &Node, kind: Kind, columns: &[String]) -> Option<Constraint> {
    Constraint::parsed(node).into_iter().find(|constraint| {
        let is_defined = |text: &str| {
            ddl::definitions(text).iter().any(|key| {
                let named = if key.columns.is_empty() { &constraint.columns } else { &key.columns };
                key.kind == kind && same_names(named, columns)
            })
        };
        match &*constraint.kind {
            // A table has only one.
            "primary_key" => kind == Kind::PrimaryKey,
            "foreign_key" => {
                (kind == Kind::ForeignKey && same_names(&constraint.columns, columns))
                    || is_defined(&format!("FOREIGN KEY {}", constraint.expression))
            }
            _ => is_defined(&constraint.expression),
        }
    })
}

/// The dbt that builds the project.
pub struct Engine<'a> {
    dbt_version: &'a str,
    /// Empty for dbt 2, which has the adapter built in.
    adapter_version: &'a str,
    uses_materialization_v2: bool,
}

impl<'a> Engine<'a> {
    pub fn new(scope: &Scope, adapter_version: &'a str) -> Self {
        let flag = scope.project.root.settings.get("flags").get("use_materialization_v2");
        let dbt_version = scope.analysis.workspace.manifest.metadata.dbt_version.0;
        Self { dbt_version, adapter_version, uses_materialization_v2: flag.to_json() == true }
    }

    /// Why RELY in a constraint of this `type` would not reach the table.
    pub fn drops_rely(&self, constraint_type: &str) -> Option<String> {
        let Self { dbt_version, adapter_version, .. } = *self;
        match constraint_type {
            _ if self.uses_materialization_v2 => None,
            "primary_key" if dbt_version.starts_with("2.") => Some(format!(
                "the default materialization of dbt {dbt_version} may drop RELY from a primary key, as that of \
                 2.0.0-alpha.4 does. With `type: custom` it is sent"
            )),
            "primary_key" if self.is_before(&SENDS_RELY) => Some(format!(
                "dbt-databricks {adapter_version} drops RELY from a primary key. From 1.12.2 it is sent, so an \
                 upgrade switches it on"
            )),
            "custom" if self.is_before(&SENDS_CUSTOM) => Some(format!(
                "dbt-databricks {adapter_version} leaves out a constraint of `type: custom`. From 1.9.0 it is \
                 sent, so an upgrade switches it on"
            )),
            _ => None,
        }
    }

    fn is_before(&self, version: &[u32]) -> bool {
        let numbers: Vec<u32> =
            self.adapter_version.split(['.', '-']).map_while(|part| part.parse().ok()).collect();
        !numbers.is_empty() && numbers[..] < *version
    }
}

#[cfg(test)]
mod tests {
    use super::Engine;

    #[test]
    fn each_engine_drops_its_own_kinds_of_constraint() {
        for (dbt_version, adapter_version, uses_materialization_v2, dropped) in [
            ("1.8.9", "1.8.7", false, [true, true, false]),
            ("1.10.1", "1.10.19", false, [true, false, false]),
            ("1.10.1", "1.10.19", true, [false; 3]),
            ("1.12.0", "1.12.1", false, [true, false, false]),
            ("1.12.0", "1.12.2", false, [false; 3]),
            ("1.13.0", "1.13.0-b1", false, [false; 3]),
            ("2.0.0-alpha.4", "", false, [true, false, false]),
        ] {
            let engine = Engine { dbt_version, adapter_version, uses_materialization_v2 };
            let kinds = ["primary_key", "custom", "foreign_key"];
            assert_eq!(kinds.map(|kind| engine.drops_rely(kind).is_some()), dropped, "{adapter_version}");
        }
    }
}
