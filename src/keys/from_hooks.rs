//! Keys that hooks and `on-run-start` or `on-run-end` add, under any target or variable.

use std::borrow::Cow;
use std::collections::{BTreeSet, VecDeque};
use std::sync::{Arc, Mutex, PoisonError};

use minijinja::Value;
use rustc_hash::FxHashMap;

use super::ddl::{self, Statement};
use super::{Doubt, Key, Keys, Kind, Origin, Parent};
use crate::generated::Hook;
use crate::jinja::tags::{self, tags};
use crate::jinja::{Assumptions, UNKNOWN, is_template};
use crate::manifest::{Node, Phase};
use crate::project::Location;
use crate::project::compare::same_text;
use crate::sql;
use crate::workspace::Workspace;

/// How many combinations of inputs one hook is rendered under.
const RENDER_LIMIT: usize = 400;

/// What a hook and the macros that it can reach are written with.
#[derive(Default)]
struct Wording {
    has_key_ddl: bool,
    says_rely: bool,
    /// The strings that its conditions compare with.
    compared: BTreeSet<String>,
}

pub struct HookScanner<'a> {
    workspace: &'a Workspace,
    /// By package and hook, since one hook often serves a whole project.
    wordings: Mutex<FxHashMap<(&'static str, String), Arc<Wording>>>,
}

impl<'a> HookScanner<'a> {
    pub fn new(workspace: &'a Workspace) -> Self {
        Self { workspace, wordings: Mutex::default() }
    }

    pub fn may_add_key(&self, hook: &str, node: &Node) -> bool {
        Hook::parse(hook).is_none() && self.wording(hook, node).has_key_ddl
    }

    pub(super) fn find(&self, node: &'static Node, found: &mut Keys) {
        let hooks = match node.resource_type.0 {
            "operation" => vec![node.raw_code.text()],
            _ if node.is_relation() => Phase::BOTH.iter().flat_map(|phase| node.hooks(*phase)).collect(),
            _ => return,
        };
        for hook in hooks.iter().filter(|hook| self.may_add_key(hook, node)) {
            self.scan(hook, node, found, true);
        }
        // The manifest holds only the hooks that `config()` chose under the target that was parsed.
        if node.is_relation() && node.raw_code.0.contains("hook") {
            let code = node.raw_code.text();
            let others = tags(&code)
                .flat_map(|tag| tag.strings())
                .filter(|text| !hooks.contains(&Cow::Borrowed(text)));
            for hook in others.filter(|text| self.may_add_key(text, node)) {
                self.scan(&hook, node, found, !hooks.iter().any(|whole| whole.contains(&hook)));
            }
        }
    }

    fn scan(&self, hook: &str, node: &'static Node, found: &mut Keys, reports_doubts: bool) {
        let wording = self.wording(hook, node);
        let (statements, mut doubt) = self.statements(hook, node, &wording);
        let location = self.location(hook, node);
        for Statement { table, keys } in statements {
            let is_unknown = |names: &[String]| names.iter().any(|name| name.contains(UNKNOWN));
            let own = node.is_relation() && table.len() <= 3 && !table.is_empty();
            let own = own
                && table
                    .iter()
                    .rev()
                    .zip(node.relation().iter().rev())
                    .all(|(a, b)| crate::text::same_name(a, b));
            let target = if own { Some(node) } else { self.workspace.manifest.table(&table, node) };
            match target {
                _ if keys.is_empty()
                    || keys.iter().any(|key| is_unknown(&key.columns) || is_unknown(&key.parent)) =>
                {
                    doubt = Some("its columns cannot be worked out".to_owned());
                }
                None if table.is_empty() || is_unknown(&table) => {
                    doubt = Some("its table cannot be worked out".to_owned())
                }
                None => {
                    doubt = Some(format!(
                        "`{}` is no model, seed, snapshot or source of the project",
                        table.join(".")
                    ))
                }
                Some(target) => {
                    for ddl::Definition { kind, columns, parent: name, parent_columns, .. } in keys {
                        let is_computed = is_template(hook) && !hook.contains(&name.join("."));
                        let parent = (kind == Kind::ForeignKey).then_some(Parent {
                            node: None,
                            name,
                            columns: parent_columns,
                            is_computed,
                        });
                        let (origin, location) = (Origin::Hook, location.clone());
                        found.add(
                            self.workspace,
                            Key { node: target, kind, columns, parent, origin, location, narrowed: None },
                        );
                    }
                }
            }
        }
        if let Some(doubt) = doubt.filter(|_| reports_doubts) {
            found.unresolved.push(Doubt {
                node,
                location,
                subject: hook.to_owned(),
                reason: format!("a hook of `{}` may add a RELY key, but {doubt}", node.label()),
                remedy: "declare the keys that it adds in `meta.dbt_rely_fix.keys`, then ignore this rule here with a reason",
            });
        }
    }

    /// The statements with RELY that the hook can send, and why there may be others.
    fn statements(
        &self,
        hook: &str,
        node: &'static Node,
        wording: &Wording,
    ) -> (Vec<Statement>, Option<String>) {
        let guesses: Vec<Value> = [true.into(), false.into(), "RELY".into()]
            .into_iter()
            .chain(wording.compared.iter().map(Value::from))
            .collect();
        let (mut statements, mut doubt, mut has_inputs) = (Vec::new(), None, false);
        let (mut pending, mut tried) = (VecDeque::from([Assumptions::new()]), BTreeSet::new());
        while let Some(assumptions) = pending.pop_front() {
            let rendered = self.workspace.renderer.template(hook, node, &assumptions);
            // A guess serves to take a branch. One that lands in a name makes a statement that is never sent.
            let is_guessed = |statement: &Statement| {
                let names =
                    statement.keys.iter().flat_map(|key| [&key.columns, &key.parent, &key.parent_columns]);
                let mut names = names.chain([&statement.table]).flatten();
                let is_real = self.workspace.manifest.table(&statement.table, node).is_some()
                    && !statement.keys.is_empty();
                !assumptions.is_empty()
                    && names.any(|name| {
                        assumptions.values().any(|guess| {
                            if is_real {
                                name.eq_ignore_ascii_case(&guess.to_string())
                            } else {
                                name.to_lowercase().contains(&guess.to_string().to_lowercase())
                            }
                        })
                    })
            };
            for statement in
                rendered.statements.iter().chain([&rendered.text]).flat_map(|sql| ddl::rely_statements(sql))
            {
                if !statements.contains(&statement) && !is_guessed(&statement) {
                    statements.push(statement);
                }
            }
            has_inputs |= !rendered.inputs.is_empty();
            if assumptions.is_empty() || statements.is_empty() {
                doubt = doubt.or(rendered.failure.map(|failure| format!("it cannot be rendered: {failure}")));
            }
            for input in rendered.inputs.iter().filter(|input| !assumptions.contains_key(*input)) {
                for guess in
                    if input == "warehouse" || input == "is_incremental" { &guesses[..1] } else { &guesses }
                {
                    let mut more = assumptions.clone();
                    more.insert(input.clone(), guess.clone());
                    if tried.len() >= RENDER_LIMIT {
                        doubt = doubt.or(Some("it depends on too many variables".to_owned()));
                    } else if tried.insert(more.clone()) {
                        pending.push_back(more);
                    }
                }
            }
        }
        if statements.is_empty() && has_inputs {
            doubt = doubt.or(Some("only under a condition that cannot be worked out".to_owned()));
        }
        (statements, doubt.filter(|_| wording.says_rely))
    }

    fn wording(&self, hook: &str, node: &Node) -> Arc<Wording> {
        let wordings = || self.wordings.lock().unwrap_or_else(PoisonError::into_inner);
        let id = (node.package_name.0, hook.to_owned());
        if let Some(known) = wordings().get(&id) {
            return known.clone();
        }
        let macros = self.workspace.namespace.reachable(hook, &node.package_name);
        let (mut wording, mut words) = (Wording::default(), BTreeSet::new());
        for template in macros.iter().map(|found| found.macro_sql.text()).chain([hook.into()]) {
            let mut pieces = vec![tags::replace(&template, |_| " ".to_owned())];
            for tag in tags(&template) {
                pieces.extend(tag.strings());
                let tokens: Vec<_> = tag.tokens().collect();
                if tokens.iter().any(|token| matches!(token, tags::Token::Name("if" | "elif"))) {
                    wording.compared.extend(
                        tag.strings()
                            .filter(|text| text.len() < 40 && !text.is_empty() && !sql::says_rely(text)),
                    );
                }
            }
            // `execute immediate` keeps its statement in a string.
            let pieces = pieces.iter().map(|piece| {
                if piece.to_lowercase().contains("immediate") {
                    piece.replace(['\'', '"'], " ")
                } else {
                    piece.clone()
                }
            });
            for piece in pieces {
                words.extend(
                    sql::tokens(&piece).filter(|t| t.kind == sql::Kind::Word).map(|t| t.text.to_lowercase()),
                );
            }
        }
        let has = |wanted: &[&str]| wanted.iter().any(|word| words.contains(*word));
        wording.says_rely = has(&["rely"]);
        wording.has_key_ddl =
            has(&["alter", "create", "replace"]) && has(&["primary", "unique", "references", "constraint"]);
        wordings().entry(id).or_insert(Arc::new(wording)).clone()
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
            let hooks =
                ["on-run-start", "on-run-end"].into_iter().flat_map(|key| package.settings.get(key).items());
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
