//! Keys that hooks and `on-run-start` or `on-run-end` add, under any target or variable.

use std::borrow::Cow;

use super::found::Keys;
use super::scanner::Scanner;
use super::variants::Variants;
use crate::databricks::ddl;
use crate::dbt::jinja::is_template;
use crate::dbt::jinja::tags::tags;
use crate::dbt::manifest::{Node, Phase};
use crate::dbt::project::compare::same_text;
use crate::model::{Location, Origin};

impl Scanner<'_> {
    pub fn find_in_hooks(&self, node: &'static Node, found: &mut Keys) {
        let mut hooks = match node.resource_type.0 {
            "operation" => vec![node.raw_code.text()],
            _ if node.is_relation() => Phase::BOTH.iter().flat_map(|phase| node.hooks(*phase)).collect(),
            _ => return,
        };
        // Where dbt renders a hook while it parses, the manifest holds it for one target only.
        for hook in self.written_in_yaml(node).into_iter().chain(self.chosen_in_code(node, found)) {
            if !hooks.contains(&hook) {
                hooks.push(hook);
            }
        }
        for hook in hooks.iter().filter(|hook| self.hint_cache.may_add_key(hook, node)) {
            self.scan(hook, node, Origin::Hook, self.location(hook, node), found);
        }
    }

    fn written_in_yaml(&self, node: &Node) -> Vec<Cow<'static, str>> {
        if !node.is_relation() || self.workspace.entry(node).is_none() {
            return Vec::new();
        }
        let layers = self.workspace.layers(node);
        let hooks = layers.all_hooks();
        hooks.filter(|hook| !hook.is_verbatim && is_template(hook.sql)).map(|hook| hook.sql.into()).collect()
    }

    /// The hooks that the node's `config()` calls can choose.
    fn chosen_in_code(&self, node: &'static Node, found: &mut Keys) -> Vec<Cow<'static, str>> {
        let workspace = self.workspace;
        if !node.is_relation()
            || !Phase::BOTH.iter().any(|phase| workspace.computes(node, phase.underscored()))
        {
            return Vec::new();
        }
        let code = node.raw_code.text();
        let hints = self.hint_cache.of(&code, node);
        if !hints.has_key_ddl() {
            return Vec::new();
        }
        let Variants { renderings, is_complete } = Variants::of(&code, node, &hints, workspace.renderer);
        let mut cause = (!is_complete).then(|| "it depends on too many variables".to_owned());
        let mut hooks = Vec::new();
        for (assumptions, rendered) in renderings {
            if assumptions.is_empty() && rendered.hooks.is_empty() {
                cause = cause.or(rendered.failure.map(|failure| format!("it cannot be rendered: {failure}")));
            }
            let is_guessed = |hook: &String| {
                ddl::rely_statements(hook).iter().any(|sent| self.is_guessed(sent, &assumptions, node))
            };
            hooks.extend(rendered.hooks.into_iter().filter(|hook| !is_guessed(hook)).map(Cow::Owned));
        }
        if let Some(cause) = cause.filter(|_| hints.says_rely) {
            let location = self.location("config()", node);
            found.unresolved.push(self.unresolved("config()", node, Origin::Hook, location, &cause));
        }
        hooks
    }

    fn location(&self, hook: &str, node: &Node) -> Location {
        let workspace = self.workspace;
        let layers = workspace.layers(node);
        let in_yaml = layers.all_hooks().map(|hook| (hook.sql, hook.location));
        let package = workspace.package(node);
        let on_run = package.into_iter().filter(|_| !node.is_relation()).flat_map(|package| {
            let hooks = package.on_run_hooks();
            hooks.map(|hook| (hook.text(), package.project_file.at(hook.resolved().span.clone())))
        });
        let written = on_run
            .chain(in_yaml)
            .filter(|(sql, _)| same_text(sql, hook))
            .min_by_key(|(sql, _)| sql.trim() != hook.trim());
        let in_code = || {
            let file = workspace.file_location(node).file;
            let tag = tags(file.text)
                .filter(|tag| tag.strings().any(|text| text == hook) || tag.body.contains("hook"));
            Some(file.at(tag.min_by_key(|tag| !tag.strings().any(|text| text == hook))?.span))
        };
        let exact = written.clone().filter(|(sql, _)| sql.trim() == hook.trim()).map(|found| found.1);
        let found = exact.or_else(in_code).or(written.map(|found| found.1));
        found.unwrap_or_else(|| workspace.location(node)).at_rely()
    }
}
