//! The RELY of nodes that stay disabled: those that no target builds, and the twins of an enabled node.

use super::found::{Keys, Outcome};
use super::from_macros::RelyMacros;
use super::scanner::Scanner;
use crate::dbt::dormant::may_be_enabled;
use crate::dbt::manifest::Node;
use crate::model::{Location, Origin};

impl Scanner<'_> {
    pub fn find_in_disabled(&self, node: &'static Node, macros: &RelyMacros, found: &mut Keys) {
        if !macros.leads.are_in(node.json.0) && self.workspace.entry(node).is_none() {
            return;
        }
        let mut own = Keys::default();
        self.find_in_constraints(node, &mut own);
        self.find_in_hooks(node, &mut own);
        self.find_in_code(node, macros, &mut own);
        // Two files may give one name, each for its own targets. Only the enabled one can be judged.
        let is_known = |place: &Location| {
            found
                .keys
                .iter()
                .any(|key| std::ptr::eq(key.location.file, place.file) && key.location.span == place.span)
        };
        let mut places = own
            .keys
            .iter()
            .map(|key| &key.location)
            .chain(own.unresolved.iter().map(|found| &found.location));
        let place = places.find(|place| !is_known(place)).cloned();
        let outcome = match place.filter(|_| may_be_enabled(self.workspace, node)) {
            Some(place) => {
                let cause = "this target disables its file";
                found.append(self.unresolved(&node.raw_code.text(), node, Origin::Code, place, cause));
                Outcome::Unresolved
            }
            None => Outcome::Harmless("in a node that no target builds"),
        };
        own.outcomes.keys().for_each(|source| found.record(source, outcome));
    }
}
