//! Renders a hook or a node's code, and reads the keys from the statements that it sends.

use super::found::{Keys, UnresolvedRely};
use super::hints::HintCache;
use super::variants::Variants;
use crate::databricks::ddl::{self, Statement};
use crate::dbt::jinja::{Assumptions, BRANCH, UNKNOWN, is_template};
use crate::dbt::key::Key;
use crate::dbt::manifest::Node;
use crate::dbt::workspace::Workspace;
use crate::model::{Kind, Location, Origin, Parent};
use crate::text::same_name;

pub struct Scanner<'a> {
    pub workspace: &'a Workspace,
    pub hint_cache: &'a HintCache,
}

impl Scanner<'_> {
    pub fn scan(
        &self,
        template: &str,
        node: &'static Node,
        origin: Origin,
        location: Location,
        found: &mut Keys,
    ) {
        let (statements, mut cause) = self.statements(template, node);
        for statement in statements {
            let table = match self.table(&statement, node) {
                Ok(table) => table,
                Err(reason) => {
                    cause = Some(reason);
                    continue;
                }
            };
            for ddl::Definition { kind, columns, parent: name, parent_columns, .. } in statement.keys {
                let is_computed = is_template(template) && !template.contains(&name.join("."));
                let parent = Parent { node: None, name, columns: parent_columns, is_computed };
                let parent = (kind == Kind::ForeignKey).then_some(parent);
                let location = location.clone();
                let key = Key { node: table, kind, columns, parent, origin, location, narrowed: None };
                found.add(self.workspace, key);
            }
        }
        found.unresolved.extend(cause.map(|cause| self.unresolved(template, node, origin, location, &cause)));
    }

    pub fn unresolved(
        &self,
        code: &str,
        node: &'static Node,
        origin: Origin,
        location: Location,
        cause: &str,
    ) -> UnresolvedRely {
        let sender = if origin == Origin::Hook { "a hook" } else { "the code" };
        UnresolvedRely {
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

    /// The statements with RELY that the template can send, and why there may be others.
    fn statements(&self, template: &str, node: &'static Node) -> (Vec<Statement>, Option<String>) {
        let hints = self.hint_cache.of(template, node);
        let variants = Variants::of(template, node, &hints, self.workspace.renderer);
        let (mut statements, mut cause) = (Vec::new(), None);
        for (assumptions, rendered) in &variants.renderings {
            let sent = rendered.statements.iter().chain([&rendered.text]);
            for statement in sent.flat_map(|sql| ddl::rely_statements(sql)) {
                if !statements.contains(&statement) && !self.is_guessed(&statement, assumptions, node) {
                    statements.push(statement);
                }
            }
            // A guessed value may be of a type that the template was never meant to take, and what raises sends nothing.
            let is_real = !rendered.has_raised && assumptions.keys().all(|input| input.starts_with(BRANCH));
            if let Some(failure) = rendered.failure.as_ref().filter(|_| is_real || statements.is_empty()) {
                cause.get_or_insert(format!("it cannot be rendered: {failure}"));
            }
        }
        if !variants.is_complete {
            cause.get_or_insert("it depends on too many variables".to_owned());
        } else if statements.is_empty() && variants.has_open_inputs(&hints) {
            cause.get_or_insert("only under a condition that cannot be worked out".to_owned());
        }
        (statements, cause.filter(|_| hints.says_rely))
    }

    /// We try values for variables to reach each `if`. A statement with such a value in a name is not real.
    pub fn is_guessed(&self, statement: &Statement, assumptions: &Assumptions, node: &Node) -> bool {
        let is_real =
            !statement.keys.is_empty() && self.workspace.manifest.table(&statement.table, node).is_some();
        let guesses = assumptions.iter().filter(|(input, _)| !input.starts_with(BRANCH));
        guesses.map(|(_, guess)| guess.to_string().to_lowercase()).any(|guess| {
            let names = statement.keys.iter().flat_map(ddl::Definition::names).chain(&statement.table);
            let mut names = names.map(|name| name.to_lowercase());
            names.any(|name| if is_real { name == guess } else { name.contains(&guess) })
        })
    }
}
