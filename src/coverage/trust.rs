//! Which of the project's and packages' macros are ours and unedited, so that their behaviour is known.

use rustc_hash::FxHashMap;

use crate::dbt::manifest::Macro;
use crate::dbt::workspace::Workspace;
use crate::generated::{PREFIX, Stamp, macros, same_code};

pub struct Trust {
    /// For each macro of ours, by package and name, the macros of ours that it calls.
    calls: FxHashMap<(&'static str, &'static str), Vec<String>>,
}

impl Trust {
    pub fn new(workspace: &Workspace) -> Self {
        let candidates = workspace.manifest.macros.iter().filter(|found| {
            (found.name.starts_with(PREFIX) || found.name.starts_with("databricks__test_"))
                && found.macro_sql.0.contains(PREFIX)
        });
        let calls = candidates.filter(|found| is_ours(workspace, found)).map(|found| {
            let called = macros::called_in(&found.macro_sql.text()).map(str::to_owned).collect();
            ((found.package_name.0, found.name.0), called)
        });
        let mut calls: FxHashMap<_, Vec<_>> = calls.collect();
        // A macro is only as good as those that it calls.
        while let Some(broken) = calls.iter().find_map(|(&(package, name), called)| {
            called
                .iter()
                .any(|name| !calls.contains_key(&(package, name.as_str())))
                .then_some((package, name))
        }) {
            calls.remove(&broken);
        }
        Self { calls }
    }

    pub fn trusts(&self, found: &Macro) -> bool {
        self.calls.contains_key(&(found.package_name.0, found.name.0))
    }
}

/// An older release's file counts too: `outdated-macros` reports it, once.
fn is_ours(workspace: &Workspace, found: &Macro) -> bool {
    match workspace.project.and_then(|project| project.package(&found.package_name)) {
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
