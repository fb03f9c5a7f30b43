//! Which of the project's macros are ours and unedited, so that their behaviour is known.

use rustc_hash::FxHashMap;

use crate::dbt::manifest::Macro;
use crate::dbt::workspace::Workspace;
use crate::generated::{PREFIX, Stamp, macros, same_code};

pub struct Trust {
    /// For each macro of ours, the macros of ours that it calls.
    calls: FxHashMap<&'static str, Vec<String>>,
    root: &'static str,
}

impl Trust {
    pub fn new(workspace: &Workspace) -> Self {
        let root = workspace.namespace.root.as_str();
        let candidates = workspace
            .manifest
            .macros
            .iter()
            .filter(|found| found.package_name == root && found.macro_sql.0.contains(PREFIX));
        let calls = candidates.filter(|found| is_ours(workspace, found)).map(|found| {
            (found.name.0, macros::called_in(&found.macro_sql.text()).map(str::to_owned).collect())
        });
        let mut calls: FxHashMap<_, Vec<_>> = calls.collect();
        // A macro is only as good as those that it calls.
        while let Some(broken) = calls
            .iter()
            .find(|(_, called)| called.iter().any(|name| !calls.contains_key(name.as_str())))
            .map(|(name, _)| *name)
        {
            calls.remove(broken);
        }
        Self { calls, root }
    }

    pub fn trusts(&self, found: &Macro) -> bool {
        found.package_name == self.root && self.calls.contains_key(found.name.0)
    }
}

/// An older release's file counts too: `outdated-macros` reports it, once.
fn is_ours(workspace: &Workspace, found: &Macro) -> bool {
    match workspace.project {
        Some(_) => stamp_of(workspace, found).is_some_and(|stamp| stamp.is_intact()),
        None => {
            macros::definition(&found.name).is_some_and(|shipped| same_code(shipped, &found.macro_sql.text()))
        }
    }
}

pub fn stamp_of(workspace: &Workspace, found: &Macro) -> Option<Stamp<'static>> {
    let file = workspace.project?.file(&found.package_name, found.path.0)?;
    Stamp::read(file.text)
}
