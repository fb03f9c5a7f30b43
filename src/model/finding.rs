//! What every rule reports and every format prints.

use serde::Serialize;

use super::key::{Key, Origin};
use super::location::Location;
use super::rule::Rule;
use super::table::Named;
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
    /// The user must fix it by hand.
    Manual,
}

#[derive(Clone, Debug)]
pub struct Finding {
    pub rule: Rule,
    pub severity: Severity,
    /// dbt's `unique_id`. Empty if the finding is about no node.
    pub node: &'static str,
    /// Tells apart the findings of one rule on one node. It holds no line number, so fingerprints survive edits.
    pub subject: String,
    /// The key as a message names it: "the primary key (id) of `orders`". Empty if the finding is about no key.
    pub key: String,
    /// Where RELY is declared.
    pub location: Location,
    pub message: String,
    /// A few words to print beside the caret.
    pub label: &'static str,
    pub notes: Vec<String>,
    pub help: String,
    pub remedy: Remedy,
    /// SQL or YAML for the user to copy.
    pub lines: Vec<String>,
    pub in_catalog: Option<CatalogObject>,
}

/// What a finding of `audit` is about.
#[derive(Clone, Debug)]
pub struct CatalogObject {
    /// A table, a schema or a catalog.
    pub name: String,
    pub constraint: Option<String>,
}

impl Finding {
    /// An error on no node, which the user must fix by hand.
    pub fn new(rule: Rule, location: Location, message: String, help: &str) -> Self {
        Self {
            rule,
            severity: Severity::Error,
            node: "",
            subject: String::new(),
            key: String::new(),
            location,
            message,
            label: "",
            notes: Vec::new(),
            help: help.to_owned(),
            remedy: Remedy::Manual,
            lines: Vec::new(),
            in_catalog: None,
        }
    }

    /// An error at the key's RELY, which the user must fix by hand.
    pub fn at_key(rule: Rule, key: &Key<impl Named>, message: String, help: &str) -> Self {
        let label = match key.origin {
            Origin::Constraint => "taken on trust",
            Origin::ConditionalConstraint => "for some targets",
            Origin::Hook | Origin::Code => "adds a RELY key",
            Origin::Meta => "a RELY key",
        };
        let finding = Self::new(rule, key.location.clone(), message, help);
        // An id such as `model.shop.orders.v2` starts with the kind and the package.
        let id = key.node.id();
        let name = format!("the {key} of `{}`", id.splitn(3, '.').last().unwrap_or(id));
        Self { node: id, subject: key.identity(), key: name, label, ..finding }
    }

    pub fn fixed_by_apply(self) -> Self {
        Self { remedy: Remedy::Apply, ..self }
    }

    pub fn warning(self) -> Self {
        Self { severity: Severity::Warning, ..self }
    }

    /// Says why `apply` cannot fix the finding after all.
    pub fn mark_manual(&mut self, reason: &str) {
        (self.remedy, self.help) = (Remedy::Manual, format!("`apply` cannot fix this: {reason}"));
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    /// Is it about a key as the files declare it? All such findings on one key are shown together.
    pub fn is_about_key(&self) -> bool {
        !self.key.is_empty() && self.in_catalog.is_none() && self.lines.is_empty()
    }

    /// False where the location only names a file, as for a key that is in the catalog and in no file.
    pub fn has_place(&self) -> bool {
        self.location.span != (0..0)
    }

    pub fn level(&self) -> &'static str {
        if self.is_error() { "error" } else { "warning" }
    }

    pub fn is_fixable(&self) -> bool {
        self.remedy == Remedy::Apply
    }

    /// Distinct for each finding, and the same when lines move.
    pub fn fingerprint(&self) -> String {
        sha256(&format!("{}\0{}\0{}", self.rule, self.node, self.subject))[..32].to_owned()
    }

    pub fn order(&self) -> impl Ord {
        (&self.location.file.shown, self.location.span.start, self.node, self.rule, &self.subject)
    }
}
