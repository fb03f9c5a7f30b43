//! Compares a node's configs and hooks in the YAML with those in the manifest.

use std::borrow::Cow;

use super::comparison::{Compared, Comparison, require};
use crate::dbt::jinja::config_call::{Setting, hands_on_config, setting};
use crate::dbt::jinja::tags::tags;
use crate::dbt::manifest::{Node, Phase};
use crate::dbt::project::Entry;
use crate::dbt::project::compare::{same_text, same_value};
use crate::dbt::project::config::{self, Layers};
use crate::dbt::project::yaml::Yaml;
use crate::model::File;
use crate::text::{find_word, normalized};

impl Comparison<'_> {
    pub fn configs(&self, node: &'static Node, layers: &Layers, keys: &[&str]) -> Compared {
        keys.iter().try_for_each(|key| self.config(node, layers, key))
    }

    fn config(&self, node: &'static Node, layers: &Layers, key: &str) -> Compared {
        let (parsed, written) = (node.config(key), layers.get(key));
        let mut spellings = [key].into_iter().chain(config::adapter_spelling(key));
        let is_parsed = |value: Option<&Yaml>| match value.filter(|value| !value.is_null()) {
            Some(value) if key == "severity" => {
                same_text(&value.text().to_lowercase(), &parsed.text().to_lowercase())
            }
            Some(value) => same_value(&value.to_json(), &parsed.value()),
            None => {
                parsed.is_empty()
                    || parsed.text().eq_ignore_ascii_case(default(key))
                    || self.project.package(&node.package_name).is_none()
            }
        };
        // dbt itself disables a test that reads a disabled model.
        let is_disabled_by_dbt = || {
            key == "enabled"
                && node.is_test()
                && (!node.is_enabled() || node.is_dormant)
                && self.workspace.manifest.node(&node.id).is_some()
        };
        let is_same = is_parsed(written.map(|(value, _)| value))
            // dbt drops a null from a node's properties, and a weaker layer shows through.
            || (written.is_some_and(|(value, _)| value.is_null())
                && layers.0.iter().filter_map(|layer| layer.get(key)).any(|weaker| is_parsed(Some(weaker))))
            || (node.is_generic_test() && is_parsed(layers.of_generic_test(key)))
            || layers.of_version(key).is_some_and(|merged| same_value(&merged, &parsed.value()))
            || is_disabled_by_dbt()
            || (!written.is_some_and(|(_, layer)| layer.outranks_code)
                && spellings.any(|key| self.code_sets(node, key)));
        let file = written.map_or(self.project.root.project_file, |(_, layer)| layer.file);
        if is_same { Ok(()) } else { Err((file, format!("`{key}`"))) }
    }

    /// Might the node's code, which has not changed, set this config?
    fn code_sets(&self, node: &Node, key: &str) -> bool {
        let code = node.raw_code.text();
        if node.language == "python" {
            // dbt makes a Python model a table as if its code said so.
            return key == "materialized" || (code.contains(key) && code.contains("config"));
        }
        let code =
            if key.ends_with("hook") { (self.generated.without_hooks)(&code) } else { Cow::Borrowed(&*code) };
        let sets = |code: &str| {
            setting(code, key) != Setting::Unset || (key == "sql_header" && code.contains("set_sql_header"))
        };
        // A generic test's code only repeats its YAML.
        (!node.is_generic_test() && sets(&code))
            || self.macros_say(node, sets)
            || (tags(&code).any(|tag| hands_on_config(&tag)) && self.code_says(node, key))
    }

    pub fn code_sets_meta(&self, node: &Node, key: &str) -> bool {
        let is_in_vars = || {
            let vars = self.workspace.renderer.vars.0.to_string();
            self.workspace.computes(node, "meta") && find_word(&vars, key).is_some()
        };
        self.code_sets(node, "meta") && (self.code_says(node, key) || is_in_vars())
    }

    fn code_says(&self, node: &Node, word: &str) -> bool {
        let says = |code: &str| find_word(code, word).is_some();
        says(&node.raw_code.text()) || self.macros_say(node, says)
    }

    fn macros_say(&self, node: &Node, says: impl Fn(&str) -> bool) -> bool {
        let macros = self.workspace.namespace.reachable(&node.raw_code.text(), &node.package_name);
        macros.iter().any(|found| says(&found.macro_sql.text()))
    }

    pub fn hooks(
        &self,
        node: &Node,
        layers: &Layers,
        entry: Option<Entry>,
        phase: Phase,
        file: &'static File,
    ) -> Compared {
        let counts = |sql: &str| !self.generated.is_ignored || !(self.generated.is_hook)(sql);
        let (parsed, mut written) = (node.hooks(phase), layers.hooks(phase));
        written.retain(|hook| counts(hook.sql));
        // A version's hooks come before its model's, or replace them.
        let versioned = entry.filter(|_| written.iter().any(|hook| hook.layer.is_of_version));
        let mut remaining = parsed.iter();
        for hook in &written {
            let is_there = match versioned {
                // It may have rendered to a list of any length.
                _ if !hook.is_verbatim && hook.sql.contains("as_native") => true,
                Some(entry) => {
                    parsed.iter().any(|sql| became(hook, sql))
                        || std::ptr::eq(hook.layer.yaml, entry.yaml.get("config"))
                }
                None => remaining.any(|sql| became(hook, sql)),
            };
            require(is_there, hook.location.file, "hooks")?;
        }
        let is_from_code = |sql: &str| match (self.generated.is_hook)(sql) {
            true => self.code_says(node, (self.generated.hook_macro)(phase)),
            false => self.code_sets(node, phase.underscored()),
        };
        let lost = parsed
            .iter()
            .find(|sql| counts(sql) && !written.iter().any(|hook| became(hook, sql)) && !is_from_code(sql));
        let was_in_project_file = lost.is_some_and(|sql| (self.generated.is_project_file_hook)(sql));
        let file = if was_in_project_file { self.project.root.project_file } else { file };
        require(lost.is_none(), file, "hooks")
    }
}

/// dbt also reads a hook written as JSON.
fn became(written: &config::Hook, parsed: &str) -> bool {
    let json = serde_json::from_str::<serde_json::Value>(written.sql).unwrap_or_default();
    let sql = json["sql"].as_str().unwrap_or(written.sql);
    if written.is_verbatim { normalized(sql) == normalized(parsed) } else { same_text(sql, parsed) }
}

fn default(key: &str) -> &'static str {
    match key {
        "enabled" => "true",
        "materialized" => "view",
        "severity" => "error",
        "error_if" => "!= 0",
        "fail_calc" => "count(*)",
        _ => "",
    }
}
