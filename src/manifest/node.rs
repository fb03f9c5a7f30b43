//! Models, seeds, snapshots, tests, operations and sources, and the macros beside them.

use std::borrow::Cow;
use std::sync::OnceLock;

use serde::Deserialize;

use super::json::{Fields, Json, Text, nullable};

#[derive(Debug, Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'static"))]
pub struct Node {
    #[serde(skip)]
    pub id: Text,
    /// The whole node, for the fields that few nodes are asked for.
    #[serde(skip)]
    pub json: Json,
    pub name: Text,
    pub resource_type: Text,
    pub package_name: Text,
    pub original_file_path: Text,
    pub patch_path: Text,
    pub database: Text,
    pub schema: Text,
    alias: Text,
    identifier: Text,
    pub source_name: Text,
    pub version: Text,
    pub language: Text,
    pub fqn: Json,
    pub raw_code: Json,
    pub columns: Json,
    pub constraints: Json,
    meta: Json,
    config: Json,
    pub unrendered_config: Json,
    pub test_metadata: Json,
    pub attached_node: Text,
    #[serde(deserialize_with = "nullable")]
    pub depends_on: DependsOn,
    #[serde(skip)]
    config_fields: OnceLock<Fields>,
    #[serde(skip)]
    column_fields: OnceLock<Fields>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'static"))]
pub struct DependsOn {
    #[serde(deserialize_with = "nullable")]
    pub nodes: Vec<Text>,
}

impl PartialEq for Node {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

/// When a hook runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    Pre,
    Post,
}

impl Phase {
    pub const BOTH: [Self; 2] = [Self::Pre, Self::Post];

    pub fn hyphenated(self) -> &'static str {
        match self {
            Self::Pre => "pre-hook",
            Self::Post => "post-hook",
        }
    }

    pub fn underscored(self) -> &'static str {
        match self {
            Self::Pre => "pre_hook",
            Self::Post => "post_hook",
        }
    }
}

impl Node {
    pub fn config(&self, key: &str) -> Json {
        let fields = || {
            let mut fields = self.config.fields();
            fields.0.retain(|(_, value)| !value.0.is_empty());
            fields.0.shrink_to_fit();
            fields
        };
        self.config_fields.get_or_init(fields).get(key)
    }

    /// Each column by its name.
    pub fn column_list(&self) -> &[(Text, Json)] {
        &self.column_fields.get_or_init(|| self.columns.fields()).0
    }

    pub fn meta(&self, key: &str) -> Json {
        self.meta.get(key).or(self.config("meta").get(key))
    }

    pub fn is_enabled(&self) -> bool {
        !self.config.after_keys("enabled").any(|value| value.starts_with("false"))
            || self.config("enabled").0 != "false"
    }

    pub fn is_test(&self) -> bool {
        self.resource_type == "test"
    }

    pub fn is_generic_test(&self) -> bool {
        self.is_test() && !self.test_metadata.is_empty()
    }

    pub fn is_source(&self) -> bool {
        self.resource_type == "source"
    }

    /// Can `ref()` or `source()` name this node?
    pub fn is_relation(&self) -> bool {
        matches!(self.resource_type.0, "model" | "seed" | "snapshot" | "source")
    }

    /// Does a query of this node read the tables beneath it?
    pub fn is_see_through(&self) -> bool {
        self.resource_type == "model" && matches!(&*self.config("materialized").text(), "view" | "ephemeral")
    }

    /// Catalog, schema and table.
    pub fn relation(&self) -> [&'static str; 3] {
        let table = [self.identifier, self.alias].into_iter().find(|name| !name.is_empty());
        [self.database.0, self.schema.0, table.unwrap_or(self.name).0]
    }

    /// The name that dbt's selectors use.
    pub fn label(&self) -> String {
        match (self.source_name.0, self.version.0) {
            ("", "") => self.name.to_string(),
            ("", version) => format!("{}.v{version}", self.name),
            (source, _) => format!("{source}.{}", self.name),
        }
    }

    /// The node's file, relative to its package.
    pub fn path(&self) -> Cow<'static, str> {
        clean_path(self.original_file_path.0)
    }

    /// The package and the path of the YAML file that describes the node.
    pub fn properties_path(&self) -> Option<(&'static str, Cow<'static, str>)> {
        let own_file = self.is_source().then_some(self.original_file_path.0);
        let path = own_file.or(Some(self.patch_path.0).filter(|path| !path.is_empty()))?;
        let (package, path) = path.split_once("://").unwrap_or((self.package_name.0, path));
        Some((package, clean_path(path)))
    }

    /// The unrendered SQL of the node's hooks, in the order in which they run.
    pub fn hooks(&self, phase: Phase) -> Vec<Cow<'static, str>> {
        if self.config.after_keys("hook").all(|value| value.starts_with("[]")) {
            return Vec::new();
        }
        let hooks = self.config(phase.hyphenated()).or(self.config(phase.underscored())).items();
        hooks.into_iter().map(|hook| hook.get("sql").or(hook).text()).collect()
    }
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'static"))]
pub struct Macro {
    #[serde(skip)]
    pub id: Text,
    pub name: Text,
    pub package_name: Text,
    pub original_file_path: Text,
    pub macro_sql: Json,
    pub depends_on: Json,
}

/// One spelling for a relative path, wherever the manifest was made: `./a\b/` is `a/b`.
pub fn clean_path(path: &str) -> Cow<'_, str> {
    let parts = || path.split(['/', '\\']);
    if !path.contains('\\') && parts().all(|part| !matches!(part, "" | ".")) {
        return Cow::Borrowed(path);
    }
    let root = if path.starts_with('/') { "/" } else { "" };
    Cow::Owned(
        root.to_owned() + &parts().filter(|part| !matches!(*part, "" | ".")).collect::<Vec<_>>().join("/"),
    )
}
