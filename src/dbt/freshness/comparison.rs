//! What all comparisons of the YAML with the manifest share. Each file beside this one adds some.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use crate::dbt::manifest::{Node, Phase};
use crate::dbt::project::Project;
use crate::dbt::workspace::Workspace;
use crate::model::File;

/// How to recognise what `apply` wrote, whose formats belong to a later layer.
pub struct GeneratedCode {
    /// If set, generated code may differ from the manifest, so `apply` can run twice on one parse.
    pub is_ignored: bool,
    pub folder: &'static str,
    pub is_file: fn(&str) -> bool,
    pub is_hook: fn(&str) -> bool,
    pub is_project_file_hook: fn(&str) -> bool,
    pub hook_macro: fn(Phase) -> &'static str,
    pub without_hooks: fn(&str) -> Cow<str>,
}

pub struct Comparison<'a> {
    pub workspace: &'a Workspace,
    pub project: &'a Project,
    pub generated: &'a GeneratedCode,
    /// Disabled tests, by the id of the model that they are on.
    pub disabled_tests: FxHashMap<&'static str, Vec<&'static Node>>,
}

/// An error is the first difference found: its file, and what differs, such as "hooks".
pub type Compared = Result<(), (&'static File, String)>;

pub fn require(is_same: bool, file: &'static File, subject: &str) -> Compared {
    if is_same { Ok(()) } else { Err((file, subject.to_owned())) }
}

impl<'a> Comparison<'a> {
    pub fn new(workspace: &'a Workspace, project: &'a Project, generated: &'a GeneratedCode) -> Self {
        let mut disabled_tests = FxHashMap::<_, Vec<_>>::default();
        for &test in workspace.manifest.disabled.iter().filter(|node| node.is_generic_test()) {
            let subject = workspace.subject(test).map_or("", |subject| subject.id.0);
            disabled_tests.entry(subject).or_default().push(test);
        }
        Self { workspace, project, generated, disabled_tests }
    }
}

pub fn has_computed_names(workspace: &Workspace, file: &File) -> bool {
    workspace.properties.with_computed_names.iter().any(|other| std::ptr::eq(*other, file))
}
