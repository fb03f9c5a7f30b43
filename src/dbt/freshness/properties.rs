//! Compares what the YAML says of a node now with what the manifest says.

use serde_json::Value;

use super::changes::{Change, DELETED};
use super::comparison::{Compared, Comparison, has_computed_names, require};
use crate::dbt::constraint::Constraint;
use crate::dbt::key::column_names;
use crate::dbt::manifest::Node;
use crate::dbt::meta::{parsed_meta, written_meta};
use crate::dbt::project::compare::{same_text, same_value};
use crate::dbt::project::yaml::Yaml;
use crate::dbt::project::{Entry, join};
use crate::model::File;

impl Comparison<'_> {
    /// Names the file in which a difference was found.
    pub fn change(&self, node: &Node, (file, subject): (&File, String)) -> Change {
        let what = format!("`{}` differs from the manifest in its {subject}", node.label());
        let described = node.properties_path().and_then(|(package, path)| {
            Some(join(&self.project.package(package)?.shown, path)).filter(|path| *path != file.shown)
        });
        match described {
            Some(path) if self.described_in(node).is_none() => (path, DELETED.to_owned()),
            // The manifest does not say which of the two held a setting that is gone.
            Some(path) => (file.shown.clone(), format!("{what}, through this file or {path}")),
            None => (file.shown.clone(), what),
        }
    }

    /// The file that described the node when it was parsed.
    fn described_in(&self, node: &Node) -> Option<&'static File> {
        node.properties_path().and_then(|(package, path)| self.project.file(package, path))
    }

    /// Compares the node's `versions` and `constraints`, and then calls `more` with its YAML file.
    pub fn node(&self, node: &'static Node, more: impl FnOnce(&'static File) -> Compared) -> Compared {
        let (workspace, entry) = (self.workspace, self.workspace.entry(node));
        let file = entry.map(|entry| entry.file).or(self.described_in(node));
        let file = file.unwrap_or(self.project.root.project_file);
        if self.project.package(&node.package_name).is_none()
            || workspace.properties.is_overridden(node)
            || (entry.is_none() && has_computed_names(workspace, file))
        {
            return Ok(());
        }
        require(entry.is_some() || node.properties_path().is_none(), file, "properties")?;
        if let Some(entry) = entry.filter(|_| node.resource_type == "model") {
            require(self.has_same_versions(node, entry), file, "versions")?;
        }
        self.constraints(node, entry, file)?;
        more(file)
    }

    /// The latest version decides which model a test's plain `ref()` reads.
    fn has_same_versions(&self, node: &Node, entry: Entry) -> bool {
        let versions = entry.yaml.get("versions").items();
        if node.version.is_empty() || entry.version.is_null() {
            return node.version.is_empty() && versions.is_empty();
        }
        let manifest = self.workspace.manifest;
        let is_item = |version: &str, item: &Yaml| std::ptr::eq(entry.for_version(version).version, item);
        let is_parsed = |item: &Yaml| {
            let id = format!("model.{}.{}.v{}", node.package_name, node.name, item.get("v").text());
            let mut all = manifest.all_nodes();
            manifest.node(&id).is_some()
                || all.any(|other| other.name == node.name && is_item(&other.version, item))
        };
        let latest = entry.for_version(&node.json.get("latest_version").text()).version.get("v");
        let number = |version: &Yaml| version.text().parse::<f64>().ok();
        let is_latest = match entry.yaml.get("latest_version") {
            unset if unset.is_null() => versions.iter().all(|item| {
                number(item.get("v")).zip(number(latest)).is_none_or(|(other, latest)| other <= latest)
            }),
            written => {
                same_text(written.text(), latest.text())
                    || number(written).is_some_and(|n| Some(n) == number(latest))
            }
        };
        is_latest && versions.iter().all(is_parsed)
    }

    fn constraints(&self, node: &Node, entry: Option<Entry>, file: &'static File) -> Compared {
        let (written, parsed) = (Constraint::written(self.workspace, node), Constraint::parsed(node));
        for (constraint, location) in written.iter().filter(|(constraint, _)| constraint.may_rely()) {
            require(parsed.iter().any(|parsed| constraint.became(parsed)), location.file, "constraints")?;
        }
        for key in parsed.iter().filter(|parsed| parsed.says_rely()) {
            let is_written = written.iter().any(|(constraint, _)| constraint.became(key));
            let is_in_code = || key.is_legacy && self.code_sets_meta(node, "constraints");
            require(is_written || is_in_code(), file, "constraints")?;
            // The adapter leaves a primary key's column out unless `columns` lists it.
            if let Some(entry) = entry.filter(|_| key.kind == "primary_key") {
                let (now, then) = (entry.columns(), column_names(node));
                let is_listed =
                    |name: &str| now.iter().any(|column| same_text(column.get("name").text(), name));
                let is_same = |name: &String| match then.contains(&name.as_str()) {
                    true => is_listed(name),
                    false => now.iter().all(|column| column.get("name").text() != name),
                };
                require(key.columns.iter().all(is_same), file, "columns")?;
            }
        }
        Ok(())
    }

    pub fn meta(&self, node: &Node, key: &str, file: &'static File, subject: &str) -> Compared {
        let written = written_meta(self.workspace, node, key);
        let parsed = parsed_meta(node, key);
        let merged = || self.workspace.entry(node)?.merged_meta(key);
        let is_same = same_value(&written.map_or(Value::Null, |(yaml, _)| yaml.to_json()), &parsed)
            || merged().is_some_and(|merged| same_value(&merged, &parsed))
            || self.code_sets_meta(node, key);
        require(is_same, written.map_or(file, |(_, file)| file), subject)
    }
}
