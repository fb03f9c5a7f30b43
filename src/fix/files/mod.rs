//! The files that are wholly ours, and the rules for replacing them.

pub mod macros;
pub mod tests;

use std::collections::BTreeMap;

use anyhow::{Result, anyhow, bail};

use super::plan::Change;
use super::target::Targets;
use crate::dbt::manifest::clean_path;
use crate::dbt::project::{Package, join};
use crate::generated::{FOLDER, FORMAT, Stamp, stamped};
use crate::model::{File, Role};
use crate::text;

/// Our files of one kind.
pub struct Files<'a> {
    root: &'a Package,
    targets: &'a Targets<'a>,
    /// The setting that names their folder, and its default.
    setting: (&'static str, &'static str),
    /// By file name, wherever the user keeps them. Writing one takes it out.
    present: BTreeMap<&'static str, &'static File>,
    folder: Option<String>,
}

impl<'a> Files<'a> {
    pub fn new(
        root: &'a Package,
        targets: &'a Targets,
        role: Role,
        setting: (&'static str, &'static str),
    ) -> Self {
        let ours = root.files.values().filter(|file| file.role == role && Stamp::read(file.text).is_some());
        let present = ours.map(|file| (file.name.rsplit('/').next().unwrap_or_default(), *file)).collect();
        Self { root, targets, setting, present, folder: None }
    }

    /// None if the file is as it should be.
    fn write(&mut self, name: &str, body: &str) -> Result<Option<Change>> {
        let present = self.present.remove(name);
        let (name, newline) = match present {
            Some(file) if is_current(file, body) => return Ok(None),
            Some(file) => (replaceable(file)?.name.clone(), text::newline(file.text)),
            None => (self.free_place(name)?, text::newline(self.root.project_file.text)),
        };
        self.change(&name, present, Some(stamped(body).replace('\n', newline))).map(Some)
    }

    fn delete(&self, file: &'static File) -> Result<Change> {
        self.change(&file.name, Some(replaceable(file)?), None)
    }

    /// Where a new file goes.
    fn free_place(&mut self, name: &str) -> Result<String> {
        let (root, (setting, default)) = (self.root, self.setting);
        let folder = match &mut self.folder {
            Some(folder) => folder,
            unknown => unknown.insert(root.first_path(setting, default)?),
        };
        let name = clean_path(&format!("{}/{FOLDER}/{name}", if folder.is_empty() { "." } else { folder }))
            .into_owned();
        let shown = || join(&root.shown, &name);
        if root.ignores(&name) {
            bail!(
                "dbt would not read {}, because .dbtignore excludes it\nLet dbt read the `{FOLDER}` folder.",
                shown()
            );
        }
        if root.folder.join(&name).symlink_metadata().is_ok() {
            bail!(
                "{} exists, and dbt-rely-fix did not generate it\nMove or rename it, and run `dbt parse`.",
                shown()
            );
        }
        Ok(name)
    }

    fn change(&self, name: &str, old: Option<&'static File>, new: Option<String>) -> Result<Change> {
        let change = self.targets.change(name, old.map(|file| file.text), new);
        change.map_err(|reason| {
            anyhow!("{reason}\nName a folder of the repository first in `{}`.", self.setting.0)
        })
    }
}

fn is_current(file: &File, body: &str) -> bool {
    Stamp::read(file.text).is_some_and(|stamp| stamp.is_of(body))
}

fn replaceable(file: &'static File) -> Result<&'static File> {
    match Stamp::read(file.text) {
        Some(stamp) if stamp.format > FORMAT => {
            bail!("{} is from a newer release of dbt-rely-fix\nUpgrade dbt-rely-fix.", file.shown)
        }
        Some(stamp) if stamp.is_intact() => Ok(file),
        _ => bail!(
            "{} was edited since it was generated\n\
             Move your edits to a file of your own, delete this one, and run `dbt-rely-fix apply`.",
            file.shown
        ),
    }
}
