//! Reads the files of the root project and of its installed packages.

use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use serde_json::{Map, Value};

use super::file::shown;
use super::package::{PROJECT_FILE, Package};
use super::yaml::{NULL, Yaml};
use crate::dbt::manifest::Node;
use crate::model::File;

pub struct Project {
    /// The root of the git repository, or the project folder outside one.
    pub repository: PathBuf,
    pub root: Package,
    /// Where packages are installed.
    pub packages_folder: PathBuf,
    pub packages: Vec<Package>,
    /// The content of `selectors.yml`.
    pub selectors: &'static Yaml,
}

impl Project {
    /// Reads the settings. [`Self::read_files`] reads the rest.
    pub fn open(folder: PathBuf) -> Result<Self> {
        let repository =
            folder.ancestors().find(|above| above.join(".git").exists()).unwrap_or(&folder).to_owned();
        let shown = shown(&folder, &repository).unwrap_or_default();
        let mut root = Package::open(folder, shown)?;
        root.vars_file = root.read_yaml("vars.yml")?;
        let packages_folder = root.folder.join(root.first_path("packages-install-path", "dbt_packages")?);
        Ok(Self { repository, root, packages_folder, packages: Vec::new(), selectors: &NULL })
    }

    pub fn read_files(&mut self) -> Result<()> {
        self.root.read_files()?;
        self.selectors = self.root.read_yaml("selectors.yml")?.map_or(&NULL, |(_, yaml)| yaml);
        let installed =
            fs::read_dir(&self.packages_folder).into_iter().flatten().flatten().map(|entry| entry.path());
        let mut folders: Vec<_> = installed.filter(|folder| folder.join(PROJECT_FILE).is_file()).collect();
        folders.sort();
        for folder in folders {
            // A local package is a link, and reviewers know it by its real place.
            let real = dunce::canonicalize(&folder)?;
            let shown = shown(&real, &self.repository).or_else(|| shown(&folder, &self.repository));
            let mut package = Package::open(real, shown.unwrap_or_else(|| folder.display().to_string()))?;
            package.read_files()?;
            self.packages.push(package);
        }
        Ok(())
    }

    /// The root project's variables. Under its name, a package also has those of its own that the root leaves unset.
    pub fn vars(&self) -> Value {
        let as_map = |value: Value| if let Value::Object(fields) = value { fields } else { Map::new() };
        let mut all = as_map(self.root.vars().1.to_json());
        for package in &self.packages {
            let written = package.vars().1;
            let mut own = as_map(written.to_json());
            let scoped = own.remove(&package.name).map(as_map).unwrap_or_default();
            own.extend(scoped);
            own.retain(|name, _| !all.contains_key(name));
            own.extend(all.get(&package.name).cloned().map(as_map).unwrap_or_default());
            if !own.is_empty() {
                all.insert(package.name.clone(), own.into());
            }
        }
        all.into()
    }

    pub fn all_packages(&self) -> impl Iterator<Item = &Package> {
        [&self.root].into_iter().chain(&self.packages)
    }

    /// None for a package that is not installed.
    pub fn package(&self, name: &str) -> Option<&Package> {
        self.all_packages().find(|package| package.name == name)
    }

    pub fn file(&self, package: &str, name: &str) -> Option<&'static File> {
        self.package(package)?.files.get(name).copied()
    }

    pub fn file_of(&self, node: &Node) -> Option<&'static File> {
        self.file(&node.package_name, &node.path)
    }
}
