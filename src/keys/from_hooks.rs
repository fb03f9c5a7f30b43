//! Keys that hooks and `on-run-start` or `on-run-end` add, under any target or variable.

use std::borrow::Cow;

use super::ddl::{self, Statement};
use super::variants::Variants;
use super::wording::Wordings;
use super::{Doubt, Key, Keys, Kind, Origin, Parent};
use crate::jinja::tags::tags;
use crate::jinja::{Assumptions, BRANCH, UNKNOWN, is_template};
use crate::manifest::{Node, Phase};
use crate::project::Location;
use crate::project::compare::same_text;
use crate::text::same_name;
use crate::workspace::Workspace;

/// Renders a template, and reads the keys from what it sends.
pub struct Scanner<'a> {
    pub workspace: &'a Workspace,
    pub wordings: &'a Wordings,
}

impl Scanner<'_> {
    pub fn find(&self, node: &'static Node, found: &mut Keys) {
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
        for hook in hooks.iter().filter(|hook| self.wordings.may_add_key(hook, node)) {
            self.scan(hook, node, Origin::Hook, self.location(hook, node), found);
        }
    }

    fn written_in_yaml(&self, node: &Node) -> Vec<Cow<'static, str>> {
        if !node.is_relation() || self.workspace.entry(node).is_none() {
            return Vec::new();
        }
        let layers = self.workspace.layers(node);
        let hooks = Phase::BOTH.into_iter().flat_map(|phase| layers.hooks(phase));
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
        let wording = self.wordings.of(&code, node);
        if !wording.has_key_ddl() {
            return Vec::new();
        }
        let Variants { renderings, is_complete } = Variants::of(&code, node, &wording, workspace.renderer);
        let mut doubt = (!is_complete).then(|| "it depends on too many variables".to_owned());
        let mut hooks = Vec::new();
        for (assumptions, rendered) in renderings {
            if assumptions.is_empty() && rendered.hooks.is_empty() {
                doubt = doubt.or(rendered.failure.map(|failure| format!("it cannot be rendered: {failure}")));
            }
            let is_guessed = |hook: &String| {
                ddl::rely_statements(hook)
                    .iter()
                    .any(|statement| self.is_guessed(statement, &assumptions, node))
            };
            hooks.extend(rendered.hooks.into_iter().filter(|hook| !is_guessed(hook)).map(Cow::Owned));
        }
        if let Some(doubt) = doubt.filter(|_| wording.says_rely) {
            let location = self.location("config()", node);
            found.unresolved.push(self.doubt("config()", node, Origin::Hook, location, &doubt));
        }
        hooks
    }

    pub fn scan(
        &self,
        hook: &str,
        node: &'static Node,
        origin: Origin,
        location: Location,
        found: &mut Keys,
    ) {
        let (statements, mut doubt) = self.statements(hook, node);
        for statement in statements {
            let table = match self.table(&statement, node) {
                Ok(table) => table,
                Err(reason) => {
                    doubt = Some(reason);
                    continue;
                }
            };
            for ddl::Definition { kind, columns, parent: name, parent_columns, .. } in statement.keys {
                let is_computed = is_template(hook) && !hook.contains(&name.join("."));
                let parent = Parent { node: None, name, columns: parent_columns, is_computed };
                let parent = (kind == Kind::ForeignKey).then_some(parent);
                let location = location.clone();
                let key = Key { node: table, kind, columns, parent, origin, location, narrowed: None };
                found.add(self.workspace, key);
            }
        }
        found.unresolved.extend(doubt.map(|doubt| self.doubt(hook, node, origin, location, &doubt)));
    }

    pub fn doubt(
        &self,
        code: &str,
        node: &'static Node,
        origin: Origin,
        location: Location,
        cause: &str,
    ) -> Doubt {
        let sender = if origin == Origin::Hook { "a hook" } else { "the code" };
        Doubt {
            node,
            location,
            subject: code.to_owned(),
            reason: format!("{sender} of `{}` may add a RELY key, but {cause}", node.label()),
            remedy: "declare the keys that it adds in `meta.dbt_rely_fix.keys`, then ignore this rule here with a reason",
        }
    }

    /// The node that gets the statement's keys, or why that is not known.
    fn table(&self, statement: &Statement, node: &'static Node) -> Result<&'static Node, String> {
        let Statement { table, keys } = statement;
        let is_unknown = |names: &[String]| names.iter().any(|name| name.contains(UNKNOWN));
        if keys.is_empty() || keys.iter().any(|key| is_unknown(&key.columns) || is_unknown(&key.parent)) {
            return Err("its columns cannot be worked out".to_owned());
        }
        if table.is_empty() || is_unknown(table) {
            return Err("its table cannot be worked out".to_owned());
        }
        let is_own = node.is_relation()
            && table.len() <= 3
            && table.iter().rev().zip(node.relation().iter().rev()).all(|(a, b)| same_name(a, b));
        let found = if is_own { Some(node) } else { self.workspace.manifest.table(table, node) };
        found.ok_or_else(|| {
            format!("`{}` is no model, seed, snapshot or source of the project", table.join("."))
        })
    }

    /// The statements with RELY that the hook can send, and why there may be others.
    fn statements(&self, hook: &str, node: &'static Node) -> (Vec<Statement>, Option<String>) {
        let wording = self.wordings.of(hook, node);
        let variants = Variants::of(hook, node, &wording, self.workspace.renderer);
        let (mut statements, mut doubt) = (Vec::new(), None);
        for (assumptions, rendered) in &variants.renderings {
            let sent = rendered.statements.iter().chain([&rendered.text]);
            for statement in sent.flat_map(|sql| ddl::rely_statements(sql)) {
                if !statements.contains(&statement) && !self.is_guessed(&statement, assumptions, node) {
                    statements.push(statement);
                }
            }
            // A guessed value may be of a type that the hook was never meant to take, and what raises sends nothing.
            let is_real = !rendered.has_raised && assumptions.keys().all(|input| input.starts_with(BRANCH));
            if let Some(failure) = rendered.failure.as_ref().filter(|_| is_real || statements.is_empty()) {
                doubt.get_or_insert(format!("it cannot be rendered: {failure}"));
            }
        }
        if !variants.is_complete {
            doubt.get_or_insert("it depends on too many variables".to_owned());
        } else if statements.is_empty() && variants.has_open_inputs(&wording) {
            doubt.get_or_insert("only under a condition that cannot be worked out".to_owned());
        }
        (statements, doubt.filter(|_| wording.says_rely))
    }

    /// A guess serves to take a branch. One that lands in a name makes a statement that is never sent.
    fn is_guessed(&self, statement: &Statement, assumptions: &Assumptions, node: &Node) -> bool {
        let is_real =
            !statement.keys.is_empty() && self.workspace.manifest.table(&statement.table, node).is_some();
        let guesses = assumptions.iter().filter(|(input, _)| !input.starts_with(BRANCH));
        guesses.map(|(_, guess)| guess.to_string().to_lowercase()).any(|guess| {
            let names =
                statement.keys.iter().flat_map(|key| [&key.columns, &key.parent, &key.parent_columns]);
            let mut names = names.chain([&statement.table]).flatten().map(|name| name.to_lowercase());
            names.any(|name| if is_real { name == guess } else { name.contains(&guess) })
        })
    }

    fn location(&self, hook: &str, node: &Node) -> Location {
        let workspace = self.workspace;
        let layers = workspace.layers(node);
        let in_yaml = Phase::BOTH
            .into_iter()
            .flat_map(|phase| layers.hooks(phase))
            .map(|hook| (hook.sql, hook.location));
        let package = workspace.project.and_then(|project| project.package(&node.package_name));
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
        exact
            .or_else(in_code)
            .or(written.map(|found| found.1))
            .unwrap_or_else(|| workspace.location(node))
            .narrowed()
    }
}
