//! Every RELY key that any supported adapter version, materialization mode or target can send.

pub mod constraint;
pub mod ddl;
mod from_code;
mod from_constraints;
mod from_hooks;
mod from_macros;
pub mod hook_data;
mod python;
mod scanner;
pub mod settings;
mod variants;
mod wording;

use anyhow::Result;
use rayon::prelude::*;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

pub use wording::Wordings;

use crate::dbt::manifest::Node;
use crate::dbt::project::Location;
use crate::dbt::workspace::Workspace;
use crate::text::{self, same_name};
use from_macros::RelyMacros;
use scanner::Scanner;
use settings::Suppression;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    PrimaryKey,
    Unique,
    ForeignKey,
}

impl std::fmt::Display for Kind {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(match self {
            Self::PrimaryKey => "primary key",
            Self::Unique => "unique key",
            Self::ForeignKey => "foreign key",
        })
    }
}

#[derive(Clone, Debug)]
pub struct Key {
    pub node: &'static Node,
    pub kind: Kind,
    pub columns: Vec<String>,
    /// For a foreign key.
    pub parent: Option<Parent>,
    pub origin: Origin,
    pub location: Location,
    /// The fewer columns that the default materialization sends, if it drops some.
    pub narrowed: Option<Vec<String>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    Constraint,
    /// A constraint that is RELY only under another target or variable.
    ConditionalConstraint,
    Hook,
    /// A statement that the node's own code or `sql_header` sends.
    Code,
    /// Made outside dbt, and declared in `meta`.
    Meta,
}

#[derive(Clone, Debug)]
pub struct Parent {
    /// None for a table outside the project.
    pub node: Option<&'static Node>,
    pub name: Vec<String>,
    pub columns: Vec<String>,
    /// The name came from Jinja, so it holds for this target only.
    pub is_computed: bool,
}

/// A place that says RELY and gives no key.
#[derive(Clone, Debug)]
pub struct Doubt {
    pub node: &'static Node,
    pub location: Location,
    /// What tells it from the node's other doubts.
    pub subject: String,
    pub reason: String,
    pub remedy: &'static str,
}

#[derive(Default)]
pub struct Keys {
    pub keys: Vec<Key>,
    /// RELY that never reaches a table.
    pub inert: Vec<Doubt>,
    /// RELY whose table or columns cannot be worked out.
    pub unresolved: Vec<Doubt>,
    pub suppressions: Vec<Suppression>,
}

impl Key {
    pub fn is_foreign(&self) -> bool {
        self.kind == Kind::ForeignKey
    }

    /// What the key promises, whichever way it is spelled.
    pub fn identity(&self) -> String {
        let mut columns: Vec<_> = self.columns.iter().map(|column| column.to_lowercase()).collect();
        columns.sort();
        let parent = self
            .parent
            .as_ref()
            .map(|parent| parent.node.map_or_else(|| parent.name.join("."), |n| n.id.to_string()));
        format!("{} {columns:?} {}", self.node.id, parent.unwrap_or_default().to_lowercase())
    }
}

impl std::fmt::Display for Key {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{} ({})", self.kind, self.columns.join(", "))
    }
}

impl Keys {
    pub fn find(workspace: &Workspace, wordings: &Wordings) -> Result<Self> {
        let scanner = Scanner { workspace, wordings };
        let macros = RelyMacros::new(workspace, wordings);
        let of_node = |&node: &&'static Node| {
            let mut found = Self::default();
            if !node.is_test() && node.is_enabled() {
                if text::has_rely_letters(node.json.0) || workspace.entry(node).is_some() {
                    from_constraints::find(workspace, node, &mut found);
                    settings::read(workspace, node, &mut found)?;
                }
                scanner.find_in_hooks(node, &mut found);
                scanner.find_in_code(node, &macros, &mut found);
            }
            Ok(found)
        };
        let parts: Vec<Result<Self>> = workspace
            .manifest
            .nodes
            .par_iter()
            // The models, which are all the work, come in one block.
            .with_max_len(256)
            .map(of_node)
            .filter(|found| !found.as_ref().is_ok_and(Self::is_empty))
            .collect();
        let mut all = Self::default();
        for part in parts {
            let mut part = part?;
            all.keys.append(&mut part.keys);
            all.inert.append(&mut part.inert);
            all.unresolved.append(&mut part.unresolved);
            all.suppressions.append(&mut part.suppressions);
        }
        macros.find(&mut all)?;
        let mut seen = FxHashSet::default();
        all.keys.retain(|key| seen.insert(key.identity()));
        all.keys.sort_by_key(|key| key.node.id.0);
        Ok(all)
    }

    pub fn is_empty(&self) -> bool {
        self.nodes().next().is_none()
    }

    /// Every node that says RELY or has settings, some more than once.
    pub fn nodes(&self) -> impl Iterator<Item = &'static Node> {
        let doubts = self.inert.iter().chain(&self.unresolved).map(|doubt| doubt.node);
        self.keys
            .iter()
            .map(|key| key.node)
            .chain(doubts)
            .chain(self.suppressions.iter().map(|ignored| ignored.node))
    }

    /// Records a key, or the doubt that it leaves.
    fn add(&mut self, workspace: &Workspace, mut key: Key) {
        let declared = column_names(key.node);
        for column in &mut key.columns {
            *column = declared
                .iter()
                .find(|name| same_name(name, column))
                .map_or(column.clone(), |name| name.to_string());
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
            Some(problem) => self.unresolved.push(Doubt {
                reason: format!("a RELY {} of `{}` {problem}", key.kind, key.node.label()),
                remedy: "write out the key's columns, and a foreign key's parent with its columns",
                subject: key.to_string(),
                node: key.node,
                location: key.location,
            }),
        }
    }
}

pub fn column_names(node: &Node) -> Vec<&'static str> {
    node.column_list().iter().map(|(name, _)| name.0).collect()
}
