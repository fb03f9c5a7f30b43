//! What the search for RELY found: keys, RELY that gives no key, and ignored rules.

use rustc_hash::FxHashMap;

use crate::dbt::constraint;
use crate::dbt::key::{Key, column_names};
use crate::dbt::manifest::Node;
use crate::dbt::workspace::Workspace;
use crate::model::{Finding, Location, Rule};
use crate::text::same_name;

/// A place that may send RELY, but whose table or columns cannot be worked out.
#[derive(Clone, Debug)]
pub struct UnresolvedRely {
    pub node: &'static Node,
    pub location: Location,
    /// Tells it apart from others on the same node, such as the text of the hook.
    pub subject: String,
    pub reason: String,
    pub remedy: &'static str,
}

/// RELY that never reaches a table is described by the same fields.
pub type InertRely = UnresolvedRely;

impl UnresolvedRely {
    pub(super) const DECLARE_AND_IGNORE: &str =
        "declare the keys that it adds in `meta.dbt_rely_fix.keys`, then ignore this rule here with a reason";

    pub fn finding(&self, rule: Rule) -> Finding {
        let finding = Finding::new(rule, self.location.clone(), self.reason.clone(), self.remedy);
        Finding { node: self.node.id.0, subject: self.subject.clone(), ..finding }
    }
}

/// How a `rely` ended. Of two ends of one word, the later counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    Harmless(&'static str),
    Key,
    Unresolved,
}

impl std::fmt::Display for Outcome {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Harmless(place) => write!(f, "harmless: {place}"),
            Self::Key => f.write_str("a key"),
            Self::Unresolved => f.write_str("unresolved"),
        }
    }
}

pub(super) const NEVER_SENT: Outcome = Outcome::Harmless("in no statement that gives a RELY key");

#[derive(Default)]
pub struct Keys {
    pub keys: Vec<Key>,
    pub inert: Vec<InertRely>,
    /// RELY in a statement that Databricks will refuse.
    pub invalid: Vec<InertRely>,
    pub unresolved: Vec<UnresolvedRely>,
    pub suppressions: Vec<Suppression>,
    /// By the id of a node or macro, or the name of a value: how the RELY in it ended. Only for what was read.
    pub(super) outcomes: FxHashMap<String, Outcome>,
}

impl Keys {
    pub(super) fn append(&mut self, mut other: Self) {
        self.keys.append(&mut other.keys);
        self.inert.append(&mut other.inert);
        self.invalid.append(&mut other.invalid);
        self.unresolved.append(&mut other.unresolved);
        self.suppressions.append(&mut other.suppressions);
        other.outcomes.iter().for_each(|(source, outcome)| self.record(source, *outcome));
    }

    /// Adds what came of reading `sources`.
    pub(super) fn account_for<'a>(&mut self, sources: impl Iterator<Item = &'a str>, result: Self) {
        let outcome = match (result.unresolved.is_empty(), result.keys.is_empty()) {
            (false, _) => Outcome::Unresolved,
            (true, false) => Outcome::Key,
            (true, true) => NEVER_SENT,
        };
        sources.for_each(|source| self.record(source, outcome));
        self.append(result);
    }

    pub(super) fn record(&mut self, source: &str, outcome: Outcome) {
        match self.outcomes.get_mut(source) {
            Some(known) => *known = outcome.max(*known),
            None => _ = self.outcomes.insert(source.to_owned(), outcome),
        }
    }

    /// Every node that says RELY or has settings, some more than once.
    pub fn nodes(&self) -> impl Iterator<Item = &'static Node> {
        let without_key =
            self.inert.iter().chain(&self.invalid).chain(&self.unresolved).map(|found| found.node);
        let ignoring = self.suppressions.iter().map(|ignored| ignored.node);
        self.keys.iter().map(|key| key.node).chain(without_key).chain(ignoring)
    }

    /// Records a key. One whose columns or parent are unknown is recorded as unresolved.
    pub(super) fn add(&mut self, workspace: &Workspace, mut key: Key) {
        let declared = column_names(key.node);
        for column in &mut key.columns {
            if let Some(name) = declared.iter().find(|name| same_name(name, column)) {
                *column = name.to_string();
            }
        }
        let mut problem = key.columns.is_empty().then_some("names no columns");
        if let Some(parent) = &mut key.parent {
            parent.node = parent.node.or_else(|| workspace.manifest.table(&parent.name, key.node));
            if parent.columns.is_empty() {
                parent.columns = parent.node.map(constraint::primary_key).unwrap_or_default();
            }
            if parent.columns.len() != key.columns.len() || (parent.node.is_none() && parent.name.is_empty())
            {
                problem = problem.or(Some("does not say which table and columns it refers to"));
            }
        }
        match problem {
            None => self.keys.push(key),
            Some(problem) => self.unresolved.push(UnresolvedRely {
                reason: format!("a RELY {} of `{}` {problem}", key.kind, key.node.label()),
                remedy: "write out the key's columns, and a foreign key's parent with its columns",
                subject: key.to_string(),
                node: key.node,
                location: key.location,
            }),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Suppression {
    pub node: &'static Node,
    pub rule: Rule,
    pub reason: String,
}

impl Suppression {
    pub fn order(&self) -> (&'static str, Rule) {
        (self.node.id.0, self.rule)
    }
}
