//! Compares the `meta` and configs from which a hook may take a key.

use super::properties::{Comparison, Same, require};
use crate::jinja::is_template;
use crate::keys::hook_data::{is_rely_ddl, strings};
use crate::keys::settings::{META_KEY, written_meta};
use crate::manifest::{Json, Node, Phase};
use crate::project::compare::same_value;
use crate::project::yaml::Yaml;
use crate::project::{Entry, File};
use crate::workspace::Workspace;

/// One value that a hook can read, as the YAML has it now and as the manifest has it.
struct Datum {
    /// The config that the node's code would have to set to replace it.
    config: &'static str,
    written: &'static Yaml,
    file: &'static File,
    parsed: Json,
}

impl Datum {
    fn says_rely(&self) -> bool {
        strings(&self.written.to_json()).into_iter().any(is_rely_ddl)
    }
}

impl Comparison<'_> {
    pub fn hook_data(&self, node: &'static Node) -> Same {
        if node.is_source() || !self.wordings.is_read_by_hooks(node) {
            return Ok(());
        }
        // Any value may name the key's columns.
        let mut hooks = Phase::BOTH.into_iter().flat_map(|phase| node.hooks(phase));
        let has_key = hooks.any(|hook| self.wordings.may_take_key_from_node(&hook, node));
        data(self.workspace, node).iter().filter(|datum| has_key || datum.says_rely()).try_for_each(|datum| {
            let is_same = same_value(&datum.written.to_json(), &datum.parsed.value());
            require(is_same || self.code_sets(node, datum.config), datum.file, "values that a hook reads")
        })
    }
}

pub fn says_rely(workspace: &Workspace, node: &Node) -> bool {
    data(workspace, node).iter().any(Datum::says_rely)
}

fn data(workspace: &Workspace, node: &Node) -> Vec<Datum> {
    let (layers, entry) = (workspace.layers(node), workspace.entry(node));
    let metas = layers
        .0
        .iter()
        .filter_map(|layer| layer.get("meta"))
        .chain(entry.map(|entry| entry.yaml.get("meta")));
    let meta = metas.flat_map(Yaml::fields).filter(|(key, _)| *key != META_KEY).filter_map(|(key, _)| {
        let (written, file) = written_meta(workspace, node, key)?;
        Some(Datum { config: "meta", written, file, parsed: node.meta(key) })
    });
    // dbt merges or converts its own configs, so only texts that say RELY are compared.
    let names =
        layers.0.iter().flat_map(|layer| layer.yaml.fields()).map(|(key, _)| key.trim_start_matches('+'));
    let configs = names.filter(|name| !name.ends_with("hook") && *name != "tags").filter_map(|config| {
        let (written, layer) = layers.get(config)?;
        let datum = Datum { config, written, file: layer.file, parsed: node.config(config) };
        is_rely_ddl(written.text()).then_some(datum)
    });
    meta.chain(configs).chain(entry.into_iter().flat_map(|entry| of_columns(node, entry))).collect()
}

fn of_columns(node: &Node, entry: Entry) -> Vec<Datum> {
    let mut data = Vec::new();
    for column in entry.applied_columns() {
        let name = column.get("name").text();
        let parsed = node.column_list().iter().find(|(parsed, _)| *parsed == name).map(|(_, parsed)| *parsed);
        if parsed.is_none() && is_template(name) {
            continue;
        }
        let metas = [column.get("config").get("meta"), column.get("meta")];
        let parsed_metas = [parsed.unwrap_or_default().get("config"), parsed.unwrap_or_default()]
            .map(|owner| owner.get("meta"));
        for (key, _) in metas.into_iter().flat_map(Yaml::fields) {
            let (written, parsed) = (
                metas[0].get(key).or(metas[1].get(key)),
                parsed_metas[0].get(key).or(parsed_metas[1].get(key)),
            );
            data.push(Datum { config: "columns", written, file: entry.file, parsed });
        }
    }
    data
}
