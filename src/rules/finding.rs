//! What every rule reports and every format prints.

use serde::Serialize;

use super::Rule;
use crate::dbt::project::Location;
use crate::keys::{Doubt, Key, Origin};
use crate::text::sha256;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Warning,
    Error,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Remedy {
    /// `apply` clears the finding.
    Apply,
    /// `apply` turns the error into a warning, by adding a test beside the one it cannot reach.
    ApplyBeside,
    Person,
}

#[derive(Clone, Debug)]
pub struct Finding {
    pub rule: Rule,
    pub severity: Severity,
    /// dbt's `unique_id`.
    pub node: &'static str,
    /// What tells the finding from the node's others of its rule. It holds no position.
    pub subject: String,
    /// Where RELY is declared.
    pub location: Location,
    pub message: String,
    /// A few words for that place.
    pub label: &'static str,
    pub notes: Vec<String>,
    pub help: String,
    pub remedy: Remedy,
}

impl Finding {
    /// An error that `apply` clears.
    pub(super) fn on_key(rule: Rule, key: &Key, message: String, help: &str) -> Self {
        let label = match key.origin {
            Origin::Constraint => "taken on trust",
            Origin::ConditionalConstraint => "for some targets",
            Origin::Hook | Origin::Code => "adds a RELY key",
            Origin::Meta => "a RELY key",
        };
        let (node, subject, location, help) =
            (key.node.id.0, key.identity(), key.location.clone(), help.to_owned());
        Self {
            rule,
            severity: Severity::Error,
            node,
            subject,
            location,
            message,
            label,
            notes: Vec::new(),
            help,
            remedy: Remedy::Apply,
        }
    }

    pub(super) fn of_doubt(rule: Rule, severity: Severity, doubt: &Doubt) -> Self {
        let Doubt { node, location, subject, reason: message, remedy } = doubt.clone();
        let help = remedy.to_owned();
        Self {
            rule,
            severity,
            node: node.id.0,
            subject,
            location,
            message,
            label: "",
            notes: Vec::new(),
            help,
            remedy: Remedy::Person,
        }
    }

    /// Hands the finding to a person, with the reason why `apply` cannot clear it.
    pub fn leave_to_person(&mut self, reason: &str) {
        (self.remedy, self.help) = (Remedy::Person, format!("`apply` cannot fix this: {reason}"));
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    pub fn is_fixable(&self) -> bool {
        self.remedy == Remedy::Apply
    }

    /// Distinct for each finding, and the same when lines move.
    pub fn fingerprint(&self) -> String {
        sha256(&format!("{}\0{}\0{}", self.rule, self.node, self.subject))[..32].to_owned()
    }

    pub(super) fn order(&self) -> impl Ord {
        (&self.location.file.shown, self.location.span.start, self.node, self.rule, &self.subject)
    }
}
