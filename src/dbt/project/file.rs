//! The paths of project files, and their YAML.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};

use super::yaml::Yaml;
use crate::model::File;

pub const SIZE_LIMIT: u64 = 256 << 20;

impl File {
    pub fn parse_yaml(&self) -> Result<Yaml> {
        Yaml::parse(self.text, 0..self.text.len()).map_err(|cause| {
            anyhow!("{} is not valid YAML: {cause}\nCorrect it, and run `dbt parse`.", self.shown)
        })
    }
}

/// Joins without touching the disk: `a/b` and `../c` give `a/c`.
pub fn join(folder: &str, path: &str) -> String {
    let mut parts = Vec::new();
    for part in folder.split('/').chain(path.split('/')).filter(|part| !matches!(*part, "" | ".")) {
        if part == ".." && parts.last().is_some_and(|last| *last != "..") {
            parts.pop();
        } else {
            parts.push(part);
        }
    }
    parts.join("/")
}

/// A path below `root` as reports show it.
pub fn shown(path: &Path, root: &Path) -> Option<String> {
    let parts: PathBuf = path.strip_prefix(root).ok()?.into();
    Some(parts.iter().map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/"))
}
