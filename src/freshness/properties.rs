//! Compares what the YAML says of a node now with what the manifest says.

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde_json::Value;

use super::{Change, OwnOutput};
use crate::coverage::{guard, strictness};
use crate::generated::{Hook, line};
use crate::keys::HookScanner;
use crate::keys::constraint::Constraint;
use crate::keys::settings::{self, META_KEY, written_meta};
use crate::manifest::{Node, Phase};
use crate::project::compare::{same_text, same_value};
use crate::project::config::Layers;
use crate::project::{Entry, File, Project, TestEntry};
use crate::text::{has_rely_letters, normalized};
use crate::workspace::Workspace;

pub struct Comparison<'a> {
    workspace: &'a Workspace,
    project: &'a Project,
    own_output: OwnOutput,
    hooks: HookScanner<'a>,
    /// Disabled tests, by the id of the model that they are on.
    disabled_tests: FxHashMap<&'static str, Vec<&'static Node>>,
}

/// The first difference found: the file, and the subject.
type Same = Result<(), (&'static File, String)>;

fn require(is_same: bool, file: &'static File, subject: &str) -> Same {
    if is_same { Ok(()) } else { Err((file, subject.to_owned())) }
}

impl<'a> Comparison<'a> {
    pub fn new(workspace: &'a Workspace, project: &'a Project, own_output: OwnOutput) -> Self {
        let mut disabled_tests = FxHashMap::<_, Vec<_>>::default();
        for test in workspace.manifest.disabled.iter().filter(|node| node.is_generic_test()) {
            disabled_tests
                .entry(workspace.subject(test).map_or("", |subject| subject.id.0))
                .or_default()
                .push(test);
        }
        Self { workspace, project, own_output, hooks: HookScanner::new(workspace), disabled_tests }
    }

    pub fn changes(
        &self,
        watched: &FxHashMap<&str, &'static Node>,
        singular_tests: &[&'static Node],
        readers: &[&'static Node],
        disabled: &[&'static Node],
    ) -> Vec<Change> {
        let workspace = self.workspace;
        let is_project_wide = self.project.all_packages().any(|package| {
            package.project_file.text.contains("hook") || has_rely_letters(package.project_file.text)
        });
        let matters = |node: &&'static Node| {
            watched.contains_key(node.id.0)
                || ((is_project_wide || workspace.entry(node).is_some()) && self.may_declare(node))
        };
        let configs = |node: &'static Node, keys: &[(&str, &str)]| {
            (node, self.configs(node, &workspace.layers(node), keys))
        };
        let relations = workspace.manifest.nodes.par_iter().filter(|node| node.is_relation()).filter(matters);
        let compared = relations
            .map(|node| (node, self.node(node)))
            .chain(
                singular_tests
                    .par_iter()
                    .filter(|test| {
                        self.own_output == OwnOutput::Counts
                            || !test.raw_code.0.contains(crate::generated::PREFIX)
                    })
                    .map(|test| configs(test, &strictness::CONFIGS)),
            )
            .chain(
                readers
                    .par_iter()
                    .map(|node| configs(node, &[("materialized", default_materialization(node))])),
            )
            .chain(
                disabled
                    .par_iter()
                    .filter(|node| has_rely_letters(node.json.0) || self.may_declare(node))
                    .map(|node| configs(node, &[("enabled", "true")])),
            );
        let mut changes: Vec<_> = compared
            .filter_map(|(node, same)| {
                same.err().map(|(file, subject)| {
                    (
                        file.shown.clone(),
                        format!("`{}` has other {subject} than in the manifest", node.label()),
                    )
                })
            })
            .collect();
        changes.extend(
            self.unknown_tables()
                .map(|entry| (entry.file.shown.clone(), format!("`{}` is new", entry.name()))),
        );
        changes
    }

    /// Does the YAML now give the node something that could be a key?
    fn may_declare(&self, node: &Node) -> bool {
        let (workspace, layers) = (self.workspace, self.workspace.layers(node));
        Constraint::written(workspace, node).iter().any(|(constraint, _)| constraint.may_rely())
            || written_meta(workspace, node, META_KEY).is_some()
            || Phase::BOTH
                .into_iter()
                .flat_map(|phase| layers.hooks(phase))
                .any(|hook| self.hooks.may_add_key(hook.sql, node))
    }

    /// Sources and YAML snapshots have no file of their own that would show them as new.
    fn unknown_tables(&self) -> impl Iterator<Item = &Entry> {
        let manifest = self.workspace.manifest;
        let is_candidate = |entry: &&Entry| {
            let text = |yaml: &crate::project::yaml::Yaml| &entry.file.text[yaml.resolved().span.clone()];
            let may_declare = text(entry.yaml).contains(META_KEY)
                || (entry.section == "snapshots" && has_rely_letters(text(entry.yaml)));
            (entry.section == "sources" || entry.yaml.find("relation").is_some())
                && may_declare
                && !self.has_computed_names(entry.file)
        };
        let candidates: Vec<_> = self.workspace.properties.entries().filter(is_candidate).collect();
        let mut by_name = FxHashMap::<_, Vec<_>>::default();
        for node in manifest
            .nodes
            .iter()
            .chain(&manifest.disabled)
            .filter(|node| !candidates.is_empty() && node.is_relation())
        {
            by_name.entry(node.name.0).or_default().push(node);
        }
        candidates.into_iter().filter(move |entry| {
            entry.source.find("overrides").is_none()
                && !by_name.get(entry.name()).into_iter().flatten().any(|node| entry.fits(node))
        })
    }

    fn has_computed_names(&self, file: &File) -> bool {
        self.workspace.properties.with_computed_names.iter().any(|other| std::ptr::eq(*other, file))
    }

    /// The file that described the node when it was parsed.
    fn described_in(&self, node: &Node) -> Option<&'static File> {
        node.properties_path().and_then(|(package, path)| self.project.file(package, &path))
    }

    fn node(&self, node: &'static Node) -> Same {
        let (workspace, entry) = (self.workspace, self.workspace.entry(node));
        let file = entry
            .map(|entry| entry.file)
            .or(self.described_in(node))
            .unwrap_or(self.project.root.project_file);
        let is_overridden_source = node.is_source() && !node.patch_path.is_empty();
        if self.project.package(&node.package_name).is_none()
            || is_overridden_source
            || (entry.is_none() && self.has_computed_names(file))
        {
            return Ok(());
        }
        require(entry.is_some() || node.properties_path().is_none(), file, "properties")?;
        if let Some(entry) = entry.filter(|_| node.resource_type == "model") {
            require(
                entry.version.is_null() == node.version.is_empty()
                    && (node.version.is_empty() == entry.yaml.get("versions").items().is_empty()),
                file,
                "versions",
            )?;
        }
        let (written, parsed) = (Constraint::written(workspace, node), Constraint::parsed(node));
        let is_set_in_code = |key| self.code_mentions(node, key);
        for (constraint, location) in written.iter().filter(|(constraint, _)| constraint.may_rely()) {
            require(parsed.iter().any(|parsed| constraint.became(parsed)), location.file, "constraints")?;
        }
        let mut keys = parsed
            .iter()
            .filter(|parsed| parsed.says_rely() && !(parsed.is_legacy && is_set_in_code("constraints")));
        require(
            keys.all(|parsed| written.iter().any(|(constraint, _)| constraint.became(parsed))),
            file,
            "constraints",
        )?;
        let settings = written_meta(workspace, node, META_KEY);
        let is_same =
            same_value(&settings.map_or(Value::Null, |(yaml, _)| yaml.to_json()), &settings::parsed(node));
        require(
            is_same || is_set_in_code(META_KEY),
            settings.map_or(file, |(_, file)| file),
            "settings in `meta`",
        )?;

        let layers = workspace.layers(node);
        let defaults = [
            ("enabled", "true"),
            ("materialized", default_materialization(node)),
            ("persist_constraints", "null"),
        ];
        let others = guard::configs()
            .filter(|key| *key != "materialized" && node.resource_type == "model")
            .map(|key| (key, "null"));
        self.configs(
            node,
            &layers,
            &defaults
                .into_iter()
                .take(if node.is_source() { 1 } else { 3 })
                .chain(others)
                .collect::<Vec<_>>(),
        )?;
        if !node.is_source() {
            Phase::BOTH.into_iter().try_for_each(|phase| self.hooks(node, &layers, entry, phase, file))?;
        }
        self.tests(node, entry, file)
    }

    /// Each key comes with dbt's default for it, as JSON.
    fn configs(&self, node: &'static Node, layers: &Layers, keys: &[(&str, &str)]) -> Same {
        keys.iter().try_for_each(|&(key, default)| {
            let (parsed, written) = (node.config(key), layers.get(key));
            let is_same = match written.filter(|(value, _)| !value.is_null()) {
                Some((value, _)) if key == "severity" => {
                    same_text(&value.text().to_lowercase(), &parsed.text().to_lowercase())
                }
                Some((value, _)) => same_value(&value.to_json(), &parsed.value()),
                None => {
                    parsed.is_empty()
                        || parsed.0.eq_ignore_ascii_case(default)
                        || self.project.package(&node.package_name).is_none()
                }
            };
            // dbt itself disables a test that reads a disabled model.
            let is_disabled_by_dbt = || {
                key == "enabled"
                    && node.is_test()
                    && !node.is_enabled()
                    && self.workspace.manifest.node(&node.id).is_some()
            };
            let is_set_in_code =
                || !written.is_some_and(|(_, layer)| layer.outranks_code) && self.code_mentions(node, key);
            if is_same || is_disabled_by_dbt() || is_set_in_code() {
                return Ok(());
            }
            let file = written.map(|(_, layer)| layer.file).or(self.described_in(node));
            Err((file.unwrap_or(self.project.root.project_file), format!("`{key}`")))
        })
    }

    /// Might the node's code, which has not changed, set this config?
    fn code_mentions(&self, node: &Node, word: &str) -> bool {
        let code = node.raw_code.text();
        let code = line::removed(&code);
        let sets =
            |code: &str| code.contains(word) && (code.contains("config") || code.contains("set_sql_header"));
        // A generic test's code only repeats its YAML.
        (!node.is_generic_test() && sets(&code))
            || self
                .workspace
                .namespace
                .reachable(&code, &node.package_name)
                .iter()
                .any(|found| sets(found.macro_sql.0))
    }

    fn hooks(
        &self,
        node: &Node,
        layers: &Layers,
        entry: Option<Entry>,
        phase: Phase,
        file: &'static File,
    ) -> Same {
        let counts = |sql: &str| self.own_output == OwnOutput::Counts || Hook::parse(sql).is_none();
        let mut parsed = node.hooks(phase);
        parsed.retain(|sql| counts(sql));
        let mut written = layers.hooks(phase);
        written.retain(|hook| counts(hook.sql));
        // Only these places keep a hook's Jinja as text. dbt also reads a hook written as JSON.
        let is_it = |hook: &crate::project::config::Hook, sql: &str| {
            let is_version =
                entry.is_some_and(|entry| std::ptr::eq(hook.layer.yaml, entry.version.get("config")));
            let is_verbatim =
                hook.layer.in_project_file || (hook.layer.get(phase.underscored()).is_some() && !is_version);
            hook.sql.starts_with("{\"")
                || if is_verbatim {
                    normalized(hook.sql) == normalized(sql)
                } else {
                    same_text(hook.sql, sql)
                }
        };
        // A version's hooks come before its model's, or replace them.
        let is_versioned = entry.is_some_and(|entry| {
            entry.version.get("config").fields().iter().any(|field| field.0.ends_with("hook"))
        });
        let mut remaining = parsed.iter();
        for hook in &written {
            let is_there = match is_versioned {
                true => {
                    parsed.iter().any(|sql| is_it(hook, sql))
                        || entry.is_some_and(|entry| std::ptr::eq(hook.layer.yaml, entry.yaml.get("config")))
                }
                false => remaining.any(|sql| is_it(hook, sql)),
            };
            require(is_there, hook.location.file, "hooks")?;
        }
        let is_from_code = |sql: &str| match Hook::parse(sql) {
            Some(_) => {
                node.raw_code.0.contains(Hook::macro_name(phase))
                    || self.code_mentions(node, Hook::macro_name(phase))
            }
            None => self.code_mentions(node, "hook"),
        };
        let lost =
            parsed.iter().find(|sql| !written.iter().any(|hook| is_it(hook, sql)) && !is_from_code(sql));
        let was_in_project_file =
            lost.and_then(|sql| Hook::parse(sql)).is_some_and(|hook| hook.node.is_some());
        require(
            lost.is_none(),
            if was_in_project_file { self.project.root.project_file } else { file },
            "hooks",
        )
    }

    fn tests(&self, node: &'static Node, entry: Option<Entry>, file: &'static File) -> Same {
        let can_matter =
            |name: &str| !matches!(name.trim_start_matches("dbt."), "not_null" | "accepted_values");
        let mut written: Vec<_> = entry.iter().flat_map(TestEntry::all).collect();
        written.retain(|test| can_matter(test.name));
        let is_on_node = |test: &&'static Node| {
            test.is_generic_test()
                && can_matter(&test.test_metadata.get("name").text())
                && self.workspace.subject(test) == Some(node)
        };
        let disabled = self.disabled_tests.get(node.id.0).into_iter().flatten().copied();
        // Tests in another file come from an entry that dbt does not apply to the node.
        let parsed = self.workspace.manifest.children(node).chain(disabled).filter(is_on_node);
        let parsed: Vec<_> = parsed
            .filter(|test| {
                entry.is_some()
                    || self.project.file_of(test).is_none_or(|file| !file.text.contains(node.name.0))
            })
            .collect();
        let mut is_used = vec![false; written.len()];
        for test in parsed {
            let mut outcome = require(false, file, "tests");
            for (index, written) in written.iter().enumerate().filter(|(_, written)| written.describes(test))
            {
                let same = self.configs(
                    test,
                    &Layers::around(self.project, test, written.layers()),
                    &strictness::CONFIGS,
                );
                is_used[index] |= same.is_ok();
                outcome = outcome.or(same.map_err(|(set_in, _)| {
                    let is_set = !std::ptr::eq(set_in, self.project.root.project_file)
                        || self.project.root.project_file.text.contains("tests:");
                    (if is_set { set_in } else { file }, "test configs".to_owned())
                }));
            }
            outcome?;
        }
        require(is_used.into_iter().all(|is_used| is_used), file, "tests")
    }
}

fn default_materialization(node: &Node) -> &'static str {
    match (node.resource_type.0, node.language.0) {
        ("seed", _) => "\"seed\"",
        ("snapshot", _) => "\"snapshot\"",
        (_, "python") => "\"table\"",
        _ => "\"view\"",
    }
}
