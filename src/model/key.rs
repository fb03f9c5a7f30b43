//! A RELY key, and where it is declared.

use serde::{Deserialize, Serialize};

use super::location::Location;
use super::table::Named;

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
pub struct Key<T> {
    /// The table that has the key.
    pub node: T,
    pub kind: Kind,
    pub columns: Vec<String>,
    /// For a foreign key.
    pub parent: Option<Parent<T>>,
    pub origin: Origin,
    pub location: Location,
    /// The columns that are really sent, if dbt's default materialization drops some of the key's.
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
pub struct Parent<T> {
    /// None for a table outside the project.
    pub node: Option<T>,
    pub name: Vec<String>,
    pub columns: Vec<String>,
    /// The name came from Jinja, so it holds for this target only.
    pub is_computed: bool,
}

impl<T: Named> Key<T> {
    pub fn is_foreign(&self) -> bool {
        self.kind == Kind::ForeignKey
    }

    /// The same for every spelling of one key, whatever the order and letter case of its columns.
    pub fn identity(&self) -> String {
        let mut columns: Vec<_> = self.columns.iter().map(|column| column.to_lowercase()).collect();
        columns.sort();
        let name = |parent: &Parent<T>| parent.node.map_or_else(|| parent.name.join("."), |n| n.id().into());
        let parent = self.parent.as_ref().map(name);
        format!("{} {columns:?} {}", self.node.id(), parent.unwrap_or_default().to_lowercase())
    }
}

impl<T> std::fmt::Display for Key<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{} ({})", self.kind, self.columns.join(", "))
    }
}
