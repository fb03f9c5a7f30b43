//! Compares what the YAML says of a node now with what the manifest says.

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde_json::Value;

use super::watched::Watched;
use super::{Change, DELETED, OwnOutput};
use crate::coverage::{strictness, write};
use crate::generated::PREFIX;
use crate::keys::constraint::Constraint;
use crate::keys::settings::{self, META_KEY, written_meta};
use crate::keys::{Wordings, column_names};
use crate::manifest::{Node, Phase};
use crate::project::compare::{same_text, same_value};
use crate::project::yaml::Yaml;
use crate::project::{Entry, File, Project, join};
use crate::workspace::Workspace;

pub struct Comparison<'a> {
    pub workspace: &'a Workspace,
    pub project: &'a Project,
    pub wordings: &'a Wordings,
    pub own_output: OwnOutput,
    /// Disabled tests, by the id of the model that they are on.
    pub disabled_tests: FxHashMap<&'static str, Vec<&'static Node>>,
}

/// The first difference found: the file, and the subject.
pub type Same = Result<(), (&'static File, String)>;

pub fn require(is_same: bool, file: &'static File, subject: &str) -> Same {
    if is_same { Ok(()) } else { Err((file, subject.to_owned())) }
}

impl<'a> Comparison<'a> {
    pub fn new(
        workspace: &'a Workspace,
        project: &'a Project,
        wordings: &'a Wordings,
        own_output: OwnOutput,
    ) -> Self {
        let mut disabled_tests = FxHashMap::<_, Vec<_>>::default();
        for &test in workspace.manifest.disabled.iter().filter(|node| node.is_generic_test()) {
            let subject = workspace.subject(test).map_or("", |subject| subject.id.0);
            disabled_tests.entry(subject).or_default().push(test);
        }
        Self { workspace, project, wordings, own_output, disabled_tests }
    }

    pub fn changes(&self, watched: &Watched) -> Vec<Change> {
        let workspace = self.workspace;
        let configs =
            |node: &'static Node, keys: &[&str]| (node, self.configs(node, &workspace.layers(node), keys));

        let relations = watched.relations.par_iter().map(|(_, node)| *node);
        let tests = watched.singular_tests.par_iter();
        let tests =
            tests.filter(|test| self.own_output == OwnOutput::Counts || !test.raw_code.0.contains(PREFIX));
        // Of two nodes of one name, the properties are the enabled one's.
        let disabled =
            workspace.manifest.disabled.par_iter().filter(|node| workspace.manifest.node(&node.id).is_none());
        let disabled = disabled.filter(|node| watched.disabled.contains(node.id.0));
        let compared = relations
            .map(|node| (node, self.node(node)))
            .chain(tests.map(|test| configs(test, &strictness::CONFIGS)))
            .chain(watched.readers.par_iter().map(|node| configs(node, &["materialized"])))
            .chain(disabled.map(|node| configs(node, &["enabled"])));
        compared.filter_map(|(node, same)| same.err().map(|found| self.change(node, found))).collect()
    }

    fn change(&self, node: &Node, (file, subject): (&File, String)) -> Change {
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

    fn node(&self, node: &'static Node) -> Same {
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
        self.meta(node, META_KEY, file, "settings in `meta`")?;
        self.hook_data(node, file)?;
        let (layers, mut keys) = (workspace.layers(node), vec!["enabled"]);
        keys.extend(write::configs().filter(|_| node.resource_type == "model"));
        keys.extend((!node.is_source()).then_some("persist_constraints"));
        self.configs(node, &layers, &keys)?;
        self.table_name(node, &layers, entry, file)?;
        if !node.is_source() {
            Phase::BOTH.into_iter().try_for_each(|phase| self.hooks(node, &layers, entry, phase, file))?;
        }
        self.tests(node, entry, file)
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

    fn constraints(&self, node: &Node, entry: Option<Entry>, file: &'static File) -> Same {
        let (written, parsed) = (Constraint::written(self.workspace, node), Constraint::parsed(node));
        for (constraint, location) in written.iter().filter(|(constraint, _)| constraint.may_rely()) {
            require(parsed.iter().any(|parsed| constraint.became(parsed)), location.file, "constraints")?;
        }
        for key in parsed.iter().filter(|parsed| parsed.says_rely()) {
            let is_written = written.iter().any(|(constraint, _)| constraint.became(key));
            require(
                is_written || (key.is_legacy && self.code_sets_meta(node, "constraints")),
                file,
                "constraints",
            )?;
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

    pub fn meta(&self, node: &Node, key: &str, file: &'static File, subject: &str) -> Same {
        let written = written_meta(self.workspace, node, key);
        let parsed = settings::parsed_meta(node, key);
        let is_same = same_value(&written.map_or(Value::Null, |(yaml, _)| yaml.to_json()), &parsed)
            || self
                .workspace
                .entry(node)
                .and_then(|entry| entry.merged_meta(key))
                .is_some_and(|merged| same_value(&merged, &parsed))
            || self.code_sets_meta(node, key);
        require(is_same, written.map_or(file, |(_, file)| file), subject)
    }
}

pub fn has_computed_names(workspace: &Workspace, file: &File) -> bool {
    workspace.properties.with_computed_names.iter().any(|other| std::ptr::eq(*other, file))
}
