//! Renders a hook or a node's code, and reads the keys from the statements that it sends.

use super::found::{Keys, UnresolvedRely};
use super::leads::Leads;
use super::reach::{Reach, spells_key};
use super::reach_cache::ReachCache;
use super::variants::{Variants, guesses_option};
use super::{other_targets, words};
use crate::databricks::ddl::{self, Statement};
use crate::databricks::sql;
use crate::dbt::jinja::tags::tags;
use crate::dbt::jinja::{Assumptions, BRANCH, Rendered, UNKNOWN, WAREHOUSE, is_template};
use crate::dbt::key::Key;
use crate::dbt::manifest::Node;
use crate::dbt::workspace::Workspace;
use crate::model::{Kind, Location, Origin, Parent};
use crate::text::same_name;

pub struct Scanner<'a> {
    pub workspace: &'a Workspace,
    pub cache: &'a ReachCache,
    pub leads: &'a Leads,
}

impl Scanner<'_> {
    /// `own` is the part of the template whose RELY this scan must account for.
    pub fn scan(
        &self,
        template: &str,
        own: &str,
        node: &'static Node,
        origin: Origin,
        location: &dyn Fn() -> Location,
        all: &mut Keys,
    ) {
        if !self.leads.may_give_key(self.workspace, own, node) {
            return;
        }
        let mut reach = self.cache.of(own, node);
        let mut targets = vec![(Assumptions::new(), node)];
        if reach.reads_node && node.is_relation() {
            targets.append(&mut other_targets::in_other_targets(
                self.workspace,
                self.cache,
                self.leads,
                node,
                &mut reach,
            ));
        }
        if !reach.may_add_key() {
            return;
        }
        let (statements, mut cause) = self.statements(template, &targets, &reach, origin == Origin::Code);
        let mut found = Keys::default();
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
                let location = location();
                let key = Key { node: table, kind, columns, parent, origin, location, narrowed: None };
                found.add(self.workspace, key);
            }
        }
        if let Some(cause) = cause {
            found.append(self.unresolved(template, node, origin, location(), &cause));
        }
        all.account_for(reach.sources.iter().map(String::as_str).chain([node.id.0]), found);
    }

    pub fn unresolved(
        &self,
        code: &str,
        node: &'static Node,
        origin: Origin,
        location: Location,
        cause: &str,
    ) -> Keys {
        let sender = if origin == Origin::Hook { "a hook" } else { "the code" };
        let unresolved = UnresolvedRely {
            node,
            location,
            subject: code.to_owned(),
            reason: format!("{sender} of `{}` may add a RELY key, but {cause}", node.label()),
            remedy: UnresolvedRely::DECLARE_AND_IGNORE,
        };
        Keys { unresolved: vec![unresolved], ..Keys::default() }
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
    fn statements(
        &self,
        template: &str,
        targets: &[(Assumptions, &'static Node)],
        reach: &Reach,
        is_query: bool,
    ) -> (Vec<Statement>, Option<String>) {
        let (mut statements, mut cause, mut is_open) = (Vec::new(), None, false);
        let mut unsent: Vec<_> = reach.words(is_query).collect();
        let (says_rely, mut has_unknown_options, mut has_queried) = (!unsent.is_empty(), false, false);
        for (of_target, node) in targets {
            let variants = Variants::of(template, node, reach, self.workspace.renderer);
            for (assumptions, rendered) in &variants.renderings {
                let is_guessed = |statement: &Statement| {
                    [assumptions, of_target].iter().any(|made| self.is_guessed(statement, made, node))
                };
                has_unknown_options |= has_unknown_option(rendered);
                for script in rendered.scripts().filter(|script| words::has_word(script)) {
                    let mut sent = ddl::rely_statements(script);
                    sent.iter_mut()
                        .for_each(|statement| in_parsed_target(&mut statement.table, assumptions, node));
                    sent.retain(|statement| !is_guessed(statement));
                    // Our own guess, as in `alter table RELY.orders`, explains no word of the project's.
                    if !sent.is_empty() || !(guesses_option(assumptions) || guesses_option(of_target)) {
                        let phrase = words::phrase(&sql::code(script));
                        unsent.retain(|word| !phrase.contains(&word.phrase));
                    }
                    sent.retain(|statement| !statements.contains(statement));
                    statements.append(&mut sent);
                }
                // The hooks that a macro gives to `config()` are scanned on their own.
                for hook in rendered.hooks.iter().filter(|_| is_query && node.is_relation()) {
                    let of_hook = self.cache.of(hook, node);
                    unsent.retain(|word| !of_hook.words(false).any(|other| other.phrase == word.phrase));
                }
                // A guessed value may be of a type that the template was never meant to take, and what raises sends nothing.
                let mut inputs = assumptions.keys().chain(of_target.keys());
                let is_real = !rendered.has_raised && inputs.all(|input| input.starts_with(BRANCH));
                if let Some(failure) = rendered.failure.as_ref().filter(|_| is_real || statements.is_empty())
                {
                    cause.get_or_insert(format!("it cannot be rendered: {failure}"));
                }
            }
            if !variants.is_complete {
                cause.get_or_insert("it depends on too many variables".to_owned());
            }
            is_open |= variants.has_open_inputs(reach);
            has_queried |=
                variants.renderings.iter().any(|(_, rendered)| rendered.inputs.contains(WAREHOUSE));
        }
        // A macro's one RELY is sent once for each call, and a query's result may decide on a second call.
        let has_unsent_call =
            || (1..=self.repeated_calls(template, targets[0].1)).contains(&statements.len());
        if (is_open && !unsent.is_empty()) || (has_queried && has_unsent_call()) {
            cause.get_or_insert("only under a condition that cannot be worked out".to_owned());
        }
        let unknown = has_unknown_options.then(|| "a key's options exist only while dbt runs".to_owned());
        (statements, cause.filter(|_| says_rely).or(unknown))
    }

    /// How many statements the template sends if each call of a macro that leads to a RELY runs, but for one.
    /// 0 if no such macro is called twice.
    fn repeated_calls(&self, template: &str, node: &Node) -> usize {
        let macros = self.workspace.namespace.reachable(template, &node.package_name);
        let codes: Vec<_> =
            macros.iter().map(|found| found.macro_sql.text()).chain([template.into()]).collect();
        let (mut holders, mut repeats) = (0, 0);
        for (found, code) in
            macros.iter().zip(&codes).filter(|(_, code)| self.cache.of(code, node).says_rely())
        {
            let calls = codes.iter().flat_map(|code| tags(code));
            let calls = calls.filter(|tag| tag.keyword() != "macro" && tag.calls(&found.name));
            repeats += calls.count().saturating_sub(1);
            holders += usize::from(words::may_be_option(code));
        }
        if repeats == 0 { 0 } else { repeats + holders.saturating_sub(1) }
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

/// Does a value that is not known stand where RELY could, as in `add primary key (id) {{ row.options }}`?
pub fn has_unknown_option(rendered: &Rendered) -> bool {
    let mut scripts = rendered.scripts().filter(|script| script.contains(UNKNOWN) && spells_key(script));
    rendered.inputs.contains(WAREHOUSE)
        && scripts.any(|script| {
            let with = |option| ddl::rely_statements(&script.replace(UNKNOWN, option)).len();
            with("rely") > with("norely")
        })
}

/// Turns `prod.orders`, rendered with `prod` as a guess for the schema, into the name that the manifest has.
fn in_parsed_target(table: &mut [String], assumptions: &Assumptions, node: &Node) {
    for (input, guess) in assumptions {
        let (position, parsed) = match input.trim_start_matches("target.") {
            "schema" => (1, node.schema),
            "database" | "catalog" => (2, node.database),
            _ => continue,
        };
        if let Some(part) = table.iter_mut().nth_back(position).filter(|part| guess.as_str() == Some(part)) {
            *part = parsed.to_string();
        }
    }
}
