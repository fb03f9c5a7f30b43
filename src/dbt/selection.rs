//! `--select` and `--exclude`: globs on the names and paths of nodes.

use anyhow::{Result, bail};
use glob::Pattern;

use super::manifest::{Node, clean_path};
use super::project::join;
use super::workspace::Workspace;

#[derive(Default)]
pub struct Selection {
    pub select: Vec<Pattern>,
    pub exclude: Vec<Pattern>,
}

impl Selection {
    pub fn is_everything(&self) -> bool {
        self.select.is_empty() && self.exclude.is_empty()
    }

    pub fn includes(&self, workspace: &Workspace, node: &Node) -> bool {
        let any = |patterns: &[Pattern]| patterns.iter().any(|pattern| matches(pattern, workspace, node));
        (self.select.is_empty() || any(&self.select)) && !any(&self.exclude)
    }

    /// A misspelt selector would check nothing, and pass.
    pub fn validate(&self, workspace: &Workspace) -> Result<()> {
        for pattern in &self.select {
            let mut nodes = workspace.manifest.nodes.iter().filter(|node| !node.is_test());
            if !nodes.any(|node| matches(pattern, workspace, node)) {
                bail!(
                    "--select `{pattern}` matches no model, seed, snapshot or source\nGive a name, a path or a glob such as 'models/marts/*'."
                );
            }
        }
        Ok(())
    }
}

/// A pattern also matches all that is below a folder. Paths count from the project or the repository.
fn matches(pattern: &Pattern, workspace: &Workspace, node: &Node) -> bool {
    let matches_path = |path: &str| {
        pattern.matches(path) || path.match_indices('/').any(|(end, _)| pattern.matches(&path[..end]))
    };
    let folder = workspace.package(node).map_or("", |package| &package.shown);
    let mut paths = [node.path.0].into_iter().chain(node.properties_path().map(|(_, path)| path));
    [node.name.0, node.id.0, &node.label()].iter().any(|name| pattern.matches(name))
        || paths.any(|path| matches_path(path) || matches_path(&join(folder, path)))
}

pub fn parse_pattern(text: &str) -> Result<Pattern, glob::PatternError> {
    Pattern::new(&clean_path(text))
}
