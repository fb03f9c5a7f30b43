//! Gives each node exactly the hooks that its keys need, in the place that suits its kind.

use std::collections::BTreeMap;

use anyhow::Result;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::target::Targets;
use super::yaml::{self, Addition};
use super::{Plan, sql_line};
use crate::analysis::Analysis;
use crate::coverage::{Guard, Protection, guard};
use crate::generated::{Hook, PREFIX, line};
use crate::jinja::tags::{self, Tag};
use crate::manifest::{Node, Phase};
use crate::project::config::{self, Layers};
use crate::project::yaml::Yaml;
use crate::project::{File, PROJECT_FILE, Project, Role};
use crate::rules::Rule;
use crate::text;

/// The hooks that one node should have.
struct Wish {
    node: &'static Node,
    hooks: Vec<Hook>,
    /// The manifest shows working guards for all its keys.
    is_guarded: bool,
}

/// The edits to one YAML file. Each addition is for one node.
#[derive(Default)]
struct YamlEdits {
    removals: Vec<usize>,
    additions: Vec<(&'static Node, Addition)>,
}

struct Planner<'a> {
    analysis: &'a Analysis,
    project: &'a Project,
    targets: Targets<'a>,
    plan: &'a mut Plan,
    /// By the name of the file in the root project.
    yaml: BTreeMap<&'static str, YamlEdits>,
    touched: FxHashSet<&'static str>,
}

pub fn plan(analysis: &Analysis, project: &Project, plan: &mut Plan) -> Result<()> {
    let wishes = wishes(analysis, project);
    let mut planner = Planner {
        analysis,
        project,
        targets: Targets::new(project),
        plan,
        yaml: BTreeMap::new(),
        touched: FxHashSet::default(),
    };
    let mut by_file = FxHashMap::<&str, (&'static File, Vec<&Wish>)>::default();
    for wish in &wishes {
        let file = project.file_of(wish.node).filter(|file| takes_line(project, wish.node, file));
        let missing = planner.reconcile_yaml(wish, file.is_some());
        match file {
            Some(file) => by_file.entry(&file.name).or_insert((file, Vec::new())).1.push(wish),
            None => missing.into_iter().for_each(|hook| planner.add_to_yaml(wish.node, hook)),
        }
    }
    planner.edit_code(by_file.into_values().collect());
    planner.remove_orphans(project.root.settings);
    planner.edit_yaml()?;
    let is_changed = |wish: &&Wish| {
        planner.touched.contains(wish.node.id.0) && !planner.plan.obstacles.contains_key(wish.node.id.0)
    };
    let hooked = wishes
        .iter()
        .filter(is_changed)
        .map(|wish| (wish.node, wish.hooks.iter().map(|hook| hook.phase).collect()))
        .collect();
    planner.plan.hooked = hooked;
    Ok(())
}

/// A line in the SQL comes after all other hooks, and cannot spread through an anchor or to another version.
fn takes_line(project: &Project, node: &Node, file: &File) -> bool {
    node.package_name == project.root.name.as_str()
        && matches!(file.role, Role::Node | Role::Snapshots)
        && node.language != "python"
}

/// One for each selected node that has a key or may have a hook of ours.
fn wishes(analysis: &Analysis, project: &Project) -> Vec<Wish> {
    let workspace = &analysis.workspace;
    let keyed: FxHashMap<_, _> =
        analysis.by_node().map(|protections| (protections[0].key.node.id.0, protections)).collect();
    let is_project_wide = project.root.project_file.text.contains(PREFIX);
    let may_have_hook = |node: &Node| {
        let in_entry = || {
            workspace
                .entry(node)
                .is_some_and(|entry| entry.file.text[entry.yaml.resolved().span.clone()].contains(PREFIX))
        };
        is_project_wide
            || project.file_of(node).is_some_and(|file| file.role != Role::Yaml && file.text.contains(PREFIX))
            || in_entry()
    };
    let wish = |node: &'static Node| {
        let unique: Vec<&Protection> = keyed
            .get(node.id.0)
            .into_iter()
            .copied()
            .flatten()
            .filter(|found| !found.key.is_foreign())
            .collect();
        let keys: Vec<_> = unique.iter().map(|found| found.key.columns.clone()).collect();
        let phases = if keys.is_empty() || analysis.ignores(node, Rule::UnguardedWrite) {
            &[]
        } else {
            guard::needed(workspace, node)
        };
        let hooks = phases.iter().map(|&phase| Hook { phase, keys: keys.clone(), node: None }).collect();
        Wish {
            node,
            hooks,
            is_guarded: !phases.is_empty() && unique.iter().all(|found| found.guard == Guard::InPlace),
        }
    };
    let written = workspace
        .manifest
        .nodes
        .par_iter()
        .filter(|node| node.is_relation() && !node.is_source() && node.is_enabled());
    let concerned = written.filter(|node| {
        keyed.contains_key(node.id.0) || (may_have_hook(node) && analysis.selection.includes(workspace, node))
    });
    concerned.map(wish).collect()
}

impl Planner<'_> {
    /// Marks our outdated hooks in the node's YAML for removal, and returns the hooks that the YAML lacks.
    fn reconcile_yaml(&mut self, wish: &Wish, takes_line: bool) -> Vec<Hook> {
        let layers: Layers = self.analysis.workspace.layers(wish.node);
        let mut missing = Vec::new();
        for phase in Phase::BOTH {
            let written: Vec<_> =
                layers.hooks(phase).into_iter().map(|hook| (Hook::parse(hook.sql), hook)).collect();
            let mut wanted = wish.hooks.iter().find(|hook| hook.phase == phase);
            for (position, (ours, written_hook)) in written.iter().enumerate().rev() {
                let Some(ours) = ours.as_ref().filter(|hook| hook.applies_to(wish.node)) else { continue };
                let is_last = takes_line
                    || phase == Phase::Post
                    || (written_hook.layer.outranks_code
                        && written[position..].iter().all(|later| later.0.is_some()));
                let is_ours_to_edit = self.is_in_root(written_hook.location.file)
                    && (ours.node.is_some()
                        || (!written_hook.layer.in_project_file && wish.node.version.is_empty()));
                if wanted.is_some_and(|wanted| ours.has_keys_of(wanted))
                    && (is_last || (wish.is_guarded && !is_ours_to_edit))
                {
                    wanted = None;
                } else if is_ours_to_edit {
                    self.yaml
                        .entry(&written_hook.location.file.name)
                        .or_default()
                        .removals
                        .push(written_hook.location.span.start);
                    self.touched.insert(wish.node.id.0);
                }
            }
            missing.extend(wanted.cloned());
        }
        // A package's own code may set the guard.
        missing
            .retain(|hook| !(wish.is_guarded && wish.node.raw_code.0.contains(Hook::macro_name(hook.phase))));
        missing
    }

    fn is_in_root(&self, file: &File) -> bool {
        let root = &self.project.root;
        std::ptr::eq(file, root.project_file)
            || root.files.get(&*file.name).is_some_and(|own| std::ptr::eq(*own, file))
    }

    fn add_to_yaml(&mut self, node: &'static Node, hook: Hook) {
        let is_own = node.package_name == self.project.root.name.as_str() && node.version.is_empty();
        let entry = self.analysis.workspace.entry(node).filter(|entry| is_own && self.is_in_root(entry.file));
        let Some(entry) = entry else { return self.add_to_project_file(node, hook) };
        let path = [entry.section, node.name.0, "config"].map(str::to_owned).into();
        self.yaml.entry(&entry.file.name).or_default().additions.push((node, Addition { path, hook }));
        self.touched.insert(node.id.0);
    }

    /// A path there also matches a folder of the same name, so the hook names its node.
    fn add_to_project_file(&mut self, node: &'static Node, hook: Hook) {
        let folders = node.fqn.items().into_iter().map(|folder| folder.text().into_owned());
        let path = [config::section(node).to_owned()].into_iter().chain(folders).collect();
        let hook = Hook { node: Some(node.id.to_string()), ..hook };
        self.yaml.entry(PROJECT_FILE).or_default().additions.push((node, Addition { path, hook }));
        self.touched.insert(node.id.0);
    }

    /// Marks the hooks whose node is gone.
    fn remove_orphans(&mut self, level: &Yaml) {
        let manifest = self.analysis.workspace.manifest;
        let is_gone = |id: &String| {
            manifest.node(id).is_none() && !manifest.disabled.iter().any(|node| node.id == id.as_str())
        };
        for (_, value) in level.fields().into_iter().filter(|_| self.analysis.selection.is_everything()) {
            self.remove_orphans(value);
            for item in value.items().iter().filter(|item| {
                Hook::parse(item.text()).and_then(|hook| hook.node).is_some_and(|id| is_gone(&id))
            }) {
                self.yaml.entry(PROJECT_FILE).or_default().removals.push(item.span.start);
            }
        }
    }

    fn edit_code(&mut self, files: Vec<(&'static File, Vec<&Wish>)>) {
        let edit = |(file, wishes): (&'static File, Vec<&Wish>)| {
            let (mut text, mut nodes) = (file.text.to_owned(), Vec::new());
            for wish in wishes {
                let block = tags::blocks(&text)
                    .into_iter()
                    .find(|block| block.keyword == "snapshot" && wish.node.name == block.name);
                let region = block.map_or(0..text.len(), |block| block.inside);
                let code = self.code_with_hooks(&text[region.clone()], wish, text::newline(file.text));
                if code != text[region.clone()] {
                    text.replace_range(region, &code);
                    nodes.push(wish.node.id.0);
                }
            }
            (!nodes.is_empty()).then(|| (nodes, self.targets.change(&file.name, Some(file.text), Some(text))))
        };
        for (nodes, change) in files.into_par_iter().filter_map(edit).collect::<Vec<_>>() {
            self.touched.extend(&nodes);
            match change {
                Ok(change) => self.plan.changes.push(change),
                Err(reason) => self.plan.obstacles.extend(nodes.into_iter().map(|id| (id, reason.clone()))),
            }
        }
    }

    fn code_with_hooks(&self, code: &str, wish: &Wish, newline: &str) -> String {
        let (namespace, parsed) = (self.analysis.workspace.namespace, wish.node.raw_code.text());
        // The user has placed a working guard in a way of their own.
        let is_in_place = || {
            let in_yaml = || {
                Phase::BOTH
                    .into_iter()
                    .flat_map(|phase| self.analysis.workspace.layers(wish.node).hooks(phase))
                    .filter_map(|hook| Hook::parse(hook.sql))
            };
            wish.hooks.iter().all(|hook| {
                parsed.contains(Hook::macro_name(hook.phase)) || in_yaml().any(|ours| ours.has_keys_of(hook))
            })
        };
        if wish.is_guarded && line::removed(&parsed) == parsed && is_in_place() {
            return code.to_owned();
        }
        let configures = |tag: &Tag| {
            let reached = namespace.reachable(&format!("{{{{ {} }}}}", tag.body), &wish.node.package_name);
            tag.tokens().next().is_some()
                && reached
                    .iter()
                    .any(|found| found.macro_sql.0.contains("config(") && found.macro_sql.0.contains("hook"))
        };
        sql_line::with_hooks(code, &wish.hooks, newline, &configures)
    }

    /// What a properties file cannot take goes to the project file, so that one comes last.
    fn edit_yaml(&mut self) -> Result<()> {
        let for_project = self.yaml.remove(PROJECT_FILE).unwrap_or_default();
        let properties = std::mem::replace(&mut self.yaml, BTreeMap::from([(PROJECT_FILE, for_project)]));
        for (name, edits) in properties {
            for (node, addition, _) in self.edit_yaml_file(self.project.root.files[name], edits) {
                self.add_to_project_file(node, addition.hook);
            }
        }
        let edits = self.yaml.remove(PROJECT_FILE).unwrap_or_default();
        for (node, Addition { path, hook }, reason) in
            self.edit_yaml_file(self.project.root.project_file, edits)
        {
            let reason = format!(
                "{reason}, so add \"{hook}\" as the last {} of {} in {PROJECT_FILE}",
                hook.phase.hyphenated(),
                path.join(" > ")
            );
            self.plan.obstacles.insert(node.id.0, reason);
        }
        Ok(())
    }

    /// Returns the additions that were not made, each with the reason.
    fn edit_yaml_file(
        &mut self,
        file: &'static File,
        edits: YamlEdits,
    ) -> Vec<(&'static Node, Addition, String)> {
        if edits.removals.is_empty() && edits.additions.is_empty() {
            return Vec::new();
        }
        let (nodes, additions): (Vec<_>, Vec<_>) = edits.additions.into_iter().unzip();
        let edited = yaml::edit(file.text, file.name == PROJECT_FILE, &edits.removals, &additions)
            .map_err(|cause| format!("{cause:#}"));
        let (refused, reason) = match edited.and_then(|edited| {
            Ok((self.targets.change(&file.name, Some(file.text), Some(edited.text))?, edited.refused))
        }) {
            Ok((change, refused)) => {
                self.plan.changes.extend(Some(change).filter(|change| change.new.as_deref() != change.old));
                (refused, "an edit there could spread through an anchor, or would replace a value".to_owned())
            }
            Err(reason) => ((0..nodes.len()).collect(), reason),
        };
        refused.into_iter().map(|index| (nodes[index], additions[index].clone(), reason.clone())).collect()
    }
}
