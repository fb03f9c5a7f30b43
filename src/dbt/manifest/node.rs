//! Models, seeds, snapshots, tests, operations and sources, and the macros beside them.

use std::borrow::Cow;
use std::sync::OnceLock;

use super::json::{Fields, Json, Text};
use crate::text::has_rely_letters;

#[derive(Clone, Debug, Default)]
pub struct Node {
    pub id: Text,
    /// The whole node, for the fields that few nodes are asked for. Empty for a generic test.
    pub json: Json,
    pub name: Text,
    pub resource_type: Text,
    pub package_name: Text,
    /// The node's file, relative to its package.
    pub path: Text,
    /// The YAML file that patched it, and that file's package if the manifest names one.
    pub patch_path: Text,
    patch_package: Text,
    pub database: Text,
    pub schema: Text,
    alias: Text,
    identifier: Text,
    pub source_name: Text,
    pub version: Text,
    pub language: Text,
    pub fqn: Json,
    pub tags: Json,
    pub raw_code: Json,
    pub columns: Json,
    pub constraints: Json,
    meta: Json,
    config: Json,
    pub unrendered_config: Json,
    pub test_metadata: Json,
    pub attached_node: Text,
    /// The ids of the nodes that it depends on.
    pub parents: Vec<Text>,
    /// The arguments of its `ref()` and `source()` calls.
    pub refs: Json,
    pub sources: Json,
    /// The parsed target disables it, but another may not, so it counts as enabled.
    pub is_dormant: bool,
    config_fields: OnceLock<Fields>,
    column_fields: OnceLock<Fields>,
    has_rely_letters: OnceLock<bool>,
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
    pub(super) fn new(id: Text) -> Self {
        Self { id, ..Self::default() }
    }

    /// Takes one field of the node's JSON.
    pub(super) fn set(&mut self, key: &str, value: Json) {
        match key {
            "name" => self.name = value.short_text(),
            "resource_type" => self.resource_type = value.short_text(),
            "package_name" => self.package_name = value.short_text(),
            "original_file_path" => self.path = path(value.short_text().0),
            "patch_path" => {
                let written = value.short_text().0;
                let (package, file) = written.split_once("://").unwrap_or(("", written));
                (self.patch_package, self.patch_path) = (Text(package), path(file));
            }
            "database" => self.database = value.short_text(),
            "schema" => self.schema = value.short_text(),
            "alias" => self.alias = value.short_text(),
            "identifier" => self.identifier = value.short_text(),
            "source_name" => self.source_name = value.short_text(),
            "version" => self.version = value.short_text(),
            "language" => self.language = value.short_text(),
            "attached_node" => self.attached_node = value.short_text(),
            "refs" => self.refs = value,
            "sources" => self.sources = value,
            "fqn" => self.fqn = value,
            "tags" => self.tags = value,
            "raw_code" => self.raw_code = value,
            "columns" => self.columns = value,
            "constraints" => self.constraints = value,
            "meta" => self.meta = value,
            "config" => self.config = value,
            "unrendered_config" => self.unrendered_config = value,
            "test_metadata" => self.test_metadata = value,
            "depends_on" => {
                self.parents = value.get("nodes").items().into_iter().map(Json::short_text).collect()
            }
            _ => {}
        }
    }

    pub fn woken(&self, parents: Vec<Text>) -> Self {
        Self { is_dormant: true, parents, ..self.clone() }
    }

    /// The node as it would be with these fields in the manifest.
    pub fn with_json(&self, json: &serde_json::Value) -> &'static Self {
        let mut node = Self { json: Json(json.to_string().leak()), ..Self::new(self.id) };
        node.json.fields().0.into_iter().for_each(|(key, value)| node.set(&key, value));
        Box::leak(Box::new(node))
    }

    /// Any field of the node's JSON.
    pub fn field(&self, key: &str) -> Json {
        if key == "config" { self.config } else { self.json.get(key) }
    }

    pub fn config(&self, key: &str) -> Json {
        let fields = || {
            let mut fields = self.config.fields();
            fields.0.retain(|(_, value)| !value.0.is_empty());
            fields.0.shrink_to_fit();
            fields
        };
        self.config_fields.get_or_init(fields).get(key)
    }

    /// A cheap test that rules most nodes out.
    pub fn has_rely_letters(&self) -> bool {
        *self.has_rely_letters.get_or_init(|| has_rely_letters(self.json.0))
    }

    /// The maps in which a user can keep values: its configs, and the `meta` of itself, its source and its columns.
    /// Those without `is_wanted` text are left out, unparsed.
    pub fn user_values(&self, is_wanted: impl Fn(&str) -> bool) -> Vec<Json> {
        let mut maps = Vec::new();
        if is_wanted(self.config.0) {
            maps.extend([self.config, self.config("meta")]);
        }
        maps.extend(self.is_source().then(|| self.json.get("source_meta")));
        if self.columns.after_keys("meta").any(|value| !value.starts_with("{}")) && is_wanted(self.columns.0)
        {
            let columns = self.column_list().iter().filter(|(_, column)| is_wanted(column.0));
            maps.extend(
                columns.flat_map(|(_, column)| [column.get("meta"), column.get("config").get("meta")]),
            );
        }
        maps
    }

    /// Each column by its name.
    pub fn column_list(&self) -> &[(Text, Json)] {
        &self.column_fields.get_or_init(|| self.columns.fields()).0
    }

    pub fn meta(&self, key: &str) -> Json {
        let in_config = if self.config.0.contains(key) || !key.is_ascii() {
            self.config("meta")
        } else {
            Json::default()
        };
        self.meta.get(key).or(in_config.get(key))
    }

    pub fn is_enabled(&self) -> bool {
        self.is_dormant
            || !self.config.after_keys("enabled").any(|value| value.starts_with("false"))
            || self.config("enabled").0 != "false"
    }

    pub fn has_contract(&self) -> bool {
        self.config("contract").get("enforced").is_true()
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

    /// A table name with the parts that it leaves out taken from this node.
    pub fn in_full<'a>(&self, name: &'a [String]) -> impl Iterator<Item = &'a str> + use<'a> {
        let implied = self.relation().into_iter().take(3usize.saturating_sub(name.len()));
        implied.chain(name.iter().map(String::as_str))
    }

    /// The name that dbt's selectors use.
    pub fn label(&self) -> String {
        match (self.source_name.0, self.version.0) {
            ("", "") => self.name.to_string(),
            ("", version) => format!("{}.v{version}", self.name),
            (source, _) => format!("{source}.{}", self.name),
        }
    }

    /// The package and the path of the YAML file that describes the node.
    pub fn properties_path(&self) -> Option<(&'static str, &'static str)> {
        match (self.patch_package.0, self.patch_path.0) {
            _ if self.is_source() => Some((self.package_name.0, self.path.0)),
            (_, "") => None,
            ("", path) => Some((self.package_name.0, path)),
            named => Some(named),
        }
    }

    /// A quick first look, which leaves the configs unparsed.
    pub fn has_text_config(&self, key: &str) -> bool {
        self.config.after_keys(key).any(|value| value.starts_with('"'))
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

#[derive(Debug, Default)]
pub struct Macro {
    pub id: Text,
    pub name: Text,
    pub package_name: Text,
    /// The macro's file, relative to its package.
    pub path: Text,
    pub macro_sql: Json,
    pub depends_on: Json,
}

impl Macro {
    /// A dispatched macro is called without its adapter prefix.
    pub fn called_name(&self) -> &'static str {
        self.name.0.split_once("__").map_or(self.name.0, |(_, name)| name)
    }

    /// The name and the adapter, if this is a materialization.
    pub fn materialization(&self) -> Option<(&'static str, &'static str)> {
        self.name.0.strip_prefix("materialization_")?.rsplit_once('_')
    }

    /// The macro as something that dbt runs, and that a finding can be about.
    pub fn as_node(&self) -> Node {
        let Self { id, name, package_name, path, macro_sql: raw_code, .. } = *self;
        Node { id, name, resource_type: Text("macro"), package_name, path, raw_code, ..Node::default() }
    }

    /// Like [`Node::set`].
    pub(super) fn set(&mut self, key: &str, value: Json) {
        match key {
            "name" => self.name = value.short_text(),
            "package_name" => self.package_name = value.short_text(),
            "original_file_path" => self.path = path(value.short_text().0),
            "macro_sql" => self.macro_sql = value,
            "depends_on" => self.depends_on = value,
            _ => {}
        }
    }
}

fn path(written: &'static str) -> Text {
    clean_path(written).into()
}

/// One spelling for a relative path, wherever the manifest was made: `./a\b/` is `a/b`.
pub fn clean_path(path: &str) -> Cow<'_, str> {
    let is_plain = |part: &[u8]| !matches!(part, b"" | b".");
    if !path.contains('\\') && path.as_bytes().split(|byte| *byte == b'/').all(is_plain) {
        return Cow::Borrowed(path);
    }
    let root = if path.starts_with('/') { "/" } else { "" };
    let parts: Vec<_> = path.split(['/', '\\']).filter(|part| is_plain(part.as_bytes())).collect();
    Cow::Owned(root.to_owned() + &parts.join("/"))
}
