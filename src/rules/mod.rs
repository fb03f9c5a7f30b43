//! One file per rule: keys and coverage in, findings out.

mod blind_test;
mod finding;
mod inert_rely;
mod outdated_macros;
mod unguarded_write;
mod unresolved_rely;
mod untested_foreign_key;
mod untested_key;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

pub use finding::{Finding, Remedy, Severity};

use crate::analysis::Analysis;

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, clap::ValueEnum,
)]
#[serde(rename_all = "kebab-case")]
pub enum Rule {
    BlindTest,
    UntestedKey,
    UnguardedWrite,
    UntestedForeignKey,
    UnresolvedRely,
    OutdatedMacros,
    InertRely,
}

type Check = fn(&Analysis) -> Vec<Finding>;

impl Rule {
    pub const ALL: [Self; 7] = [
        Self::BlindTest,
        Self::UntestedKey,
        Self::UnguardedWrite,
        Self::UntestedForeignKey,
        Self::UnresolvedRely,
        Self::OutdatedMacros,
        Self::InertRely,
    ];

    fn definition(self) -> (&'static str, Check) {
        match self {
            Self::BlindTest => ("blind-test", blind_test::check),
            Self::UntestedKey => ("untested-key", untested_key::check),
            Self::UnguardedWrite => ("unguarded-write", unguarded_write::check),
            Self::UntestedForeignKey => ("untested-foreign-key", untested_foreign_key::check),
            Self::UnresolvedRely => ("unresolved-rely", unresolved_rely::check),
            Self::OutdatedMacros => ("outdated-macros", outdated_macros::check),
            Self::InertRely => ("inert-rely", inert_rely::check),
        }
    }

    pub fn name(self) -> &'static str {
        self.definition().0
    }

    /// The rule's section of the manual, in Markdown, without its heading.
    pub fn explanation(self) -> &'static str {
        let mut sections = include_str!("../../docs/rules.md").split("\n## ");
        sections.find_map(|section| section.strip_prefix(self.name())).unwrap_or_default().trim()
    }

    /// The first paragraph of the explanation, on one line.
    pub fn summary(self) -> String {
        self.explanation().lines().take_while(|line| !line.is_empty()).collect::<Vec<_>>().join(" ")
    }
}

impl std::fmt::Display for Rule {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.pad(self.name())
    }
}

/// Every finding that is not ignored, in the order of the files.
pub fn findings(analysis: &Analysis) -> Vec<Finding> {
    let mut findings: Vec<_> = Rule::ALL.par_iter().flat_map(|rule| rule.definition().1(analysis)).collect();
    findings.retain(|finding| !analysis.ignores(finding.node, finding.rule));
    findings.sort_by(|a, b| a.order().cmp(&b.order()));
    findings.dedup_by(|a, b| a.order() == b.order());
    findings
}
