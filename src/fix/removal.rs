//! The changes that take out all that `apply` wrote. They come from the files alone, with no manifest.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use rustc_hash::{FxHashMap, FxHashSet};

use super::calls::{self, Call};
use super::plan::Change;
use super::target::Targets;
use super::yaml;
use crate::dbt::jinja::tags;
use crate::dbt::project::{self, Package, Project};
use crate::generated::{FORMAT, PREFIX, Stamp, line};
use crate::model::{File, Role};
use crate::text;

#[derive(Default)]
pub struct Removal {
    /// Ordered by path.
    pub changes: Vec<Change>,
    /// What only a person can take out: a place, and why.
    pub left: Vec<String>,
    /// The macro files that stay because what is left calls them.
    pub needed: Vec<&'static str>,
}

pub fn removal(project: &Project) -> Result<Removal> {
    let (targets, mut removal) = (Targets::new(project), Removal::default());
    let (mut deletions, mut calls) = (BTreeMap::new(), Vec::new());
    for file in files(&project.root)? {
        let stamp = Stamp::read(file.text);
        if stamp.as_ref().is_some_and(|stamp| stamp.format > FORMAT) {
            bail!("{} is from a newer release of dbt-rely-fix\nUpgrade dbt-rely-fix.", file.shown);
        }
        let new = match &stamp {
            Some(stamp) if stamp.is_intact() || stamp.is_only_reformatted() => Ok(None),
            Some(_) => Err("it was edited since it was generated, so delete it yourself".to_owned()),
            None => without_hooks(file).map(Some).map_err(|cause| format!("{cause:#}")),
        };
        let is_changed = |new: &Option<String>| new.as_deref() != Some(file.text);
        let change =
            |new| is_changed(&new).then(|| targets.change(&file.name, Some(file.text), new)).transpose();
        match new.and_then(change) {
            Ok(Some(change)) if change.new.is_none() => _ = deletions.insert(&*file.shown, change),
            Ok(change) => {
                let text = change.as_ref().and_then(|change| change.new.as_deref());
                calls.extend(calls::in_file(file, text.unwrap_or(file.text)));
                removal.changes.extend(change);
            }
            Err(reason) => {
                removal.left.push(format!("{}: {reason}", file.shown));
                calls.extend(calls::in_file(file, file.text).map(|call| Call { place: None, ..call }));
            }
        }
    }
    calls.extend(project.packages.iter().flat_map(calls::out_of_package));
    removal.keep_called(calls, &mut deletions);
    removal.changes.extend(deletions.into_values());
    removal.changes.sort_by(|a, b| a.shown.cmp(&b.shown));
    removal.changes.dedup_by(|a, b| a.path == b.path);
    Ok(removal)
}

impl Removal {
    /// Takes the files that define the called macros out of `deletions`, and those that they call in turn.
    fn keep_called(&mut self, mut calls: Vec<Call>, deletions: &mut BTreeMap<&'static str, Change>) {
        let macros_of = |(file, change): (&&'static str, &Change)| {
            let file = *file;
            tags::blocks(change.old.unwrap_or_default()).into_iter().map(move |block| (block.name, file))
        };
        let defined: FxHashMap<_, _> = deletions.iter().flat_map(macros_of).collect();
        calls.retain(|call| defined.contains_key(&*call.name));
        let explain = |call: &Call| Some(format!("{}: it calls `{}`", call.place.as_ref()?, call.name));
        self.left.extend(calls.iter().filter_map(explain));
        let mut names: Vec<_> = calls.iter().map(|call| &*call.name).collect();
        while let Some(name) = names.pop() {
            if let Some((file, change)) = defined.get(name).and_then(|file| deletions.remove_entry(file)) {
                names.extend(calls::names(change.old.unwrap_or_default()).map(|name| name.as_str()));
                self.needed.push(file);
            }
        }
        self.needed.sort_unstable();
    }
}

fn without_hooks(file: &File) -> Result<String> {
    match file.role {
        _ if !file.text.contains(PREFIX) => Ok(file.text.to_owned()),
        Role::Yaml => yaml::without_our_hooks(file.text),
        _ => {
            let mut code = line::removed(file.text).into_owned();
            let snapshots = tags::blocks(&code).into_iter().filter(|block| block.keyword == "snapshot");
            for inside in snapshots.map(|block| block.inside).rev().collect::<Vec<_>>() {
                let original = line::removed(&code[inside.clone()]).into_owned();
                code.replace_range(inside, &original);
            }
            Ok(code)
        }
    }
}

/// The files that dbt reads, with the analyses and those that `.dbtignore` hides for now. Ordered by name.
fn files(root: &Package) -> Result<Vec<&'static File>> {
    let mut files: Vec<_> = root.files.values().copied().chain([root.project_file]).collect();
    let mut seen: FxHashSet<_> = files.iter().map(|file| file.name.clone()).collect();
    for (setting, default) in [
        ("macro-paths", "macros"),
        ("model-paths", "models"),
        ("snapshot-paths", "snapshots"),
        ("seed-paths", "seeds"),
        ("test-paths", "tests"),
        ("analysis-paths", "analyses"),
        ("function-paths", "functions"),
    ] {
        for top in root.paths(setting, default)? {
            let folder = root.folder.join(&top);
            for entry in
                ignore::WalkBuilder::new(&folder).standard_filters(false).hidden(true).build().flatten()
            {
                let name = project::join(&top, &project::shown(entry.path(), &folder).unwrap_or_default());
                let role = match name.rsplit('.').next().map(str::to_ascii_lowercase).as_deref() {
                    Some("yml" | "yaml") => Role::Yaml,
                    Some("sql" | "py") => Role::Node,
                    _ => continue,
                };
                // We write only UTF-8, so a file that cannot be read as that is none of ours.
                if entry.path().is_file()
                    && seen.insert(name.clone())
                    && let Ok(text) = text::read(entry.path(), u64::MAX)
                {
                    let shown = project::join(&root.shown, &name);
                    files.push(Box::leak(Box::new(File::new(name, shown, role, text))));
                }
            }
        }
    }
    files.sort_by_key(|file| &file.name);
    Ok(files)
}
