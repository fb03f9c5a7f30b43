//! One folder with a `dbt_project.yml`: the root project or an installed package.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::file::{self, SIZE_LIMIT};
use super::yaml::{NULL, Yaml};
use crate::dbt::jinja::{SearchOrders, is_template};
use crate::dbt::manifest::clean_path;
use crate::memo::Memo;
use crate::model::{File, Role};
use crate::text;
use crate::verbose::verbose;

pub const PROJECT_FILE: &str = "dbt_project.yml";

pub struct Package {
    pub name: String,
    pub folder: PathBuf,
    /// The folder relative to the repository root.
    pub shown: String,
    pub project_file: &'static File,
    pub settings: &'static Yaml,
    /// `vars.yml`, which dbt reads only in the root project.
    pub vars_file: Option<(&'static File, &'static Yaml)>,
    pub files: FxHashMap<&'static str, &'static File>,
    ignored: Gitignore,
    /// By the address of a level of `settings`.
    configs: Memo<usize, &'static Yaml>,
}

impl Package {
    /// Reads the settings. [`Self::read_files`] reads the rest.
    pub fn open(folder: PathBuf, shown: String) -> Result<Self> {
        let text = text::read(&folder.join(PROJECT_FILE), SIZE_LIMIT)?;
        let project_file =
            File::new(PROJECT_FILE.to_owned(), file::join(&shown, PROJECT_FILE), Role::Yaml, text);
        let project_file: &'static File = Box::leak(Box::new(project_file));
        let settings: &'static Yaml = Box::leak(Box::new(project_file.parse_yaml()?));
        let mut ignored = GitignoreBuilder::new("");
        let ignore_file = folder.join(".dbtignore");
        if ignore_file.is_file() {
            for line in text::without_bom(text::read(&ignore_file, SIZE_LIMIT)?).lines() {
                ignored
                    .add_line(None, line)
                    .with_context(|| format!("cannot read {}", ignore_file.display()))?;
            }
        }
        let (name, files, ignored) = (String::new(), FxHashMap::default(), ignored.build()?);
        let mut package = Self {
            name,
            folder,
            shown,
            project_file,
            settings,
            vars_file: None,
            files,
            ignored,
            configs: Memo::default(),
        };
        package.name = package.render(settings.get("name"))?;
        if package.name.is_empty() {
            bail!("{} has no `name`\nIs it a dbt project file?", project_file.shown);
        }
        Ok(package)
    }

    /// A YAML file beside the project file, if it exists.
    pub fn read_yaml(&self, name: &str) -> Result<Option<(&'static File, &'static Yaml)>> {
        if !self.folder.join(name).is_file() {
            return Ok(None);
        }
        let file = &*Box::leak(Box::new(self.read(name.to_owned(), Role::Yaml, false)?));
        Ok(Some((file, Box::leak(Box::new(file.parse_yaml()?)))))
    }

    /// Those of `vars.yml` if it has any, else those of the project file.
    pub fn vars(&self) -> (&'static File, &'static Yaml) {
        let own = self.vars_file.map(|(file, yaml)| (file, yaml.get("vars")));
        own.filter(|(_, vars)| !vars.fields().is_empty())
            .unwrap_or((self.project_file, self.settings.get("vars")))
    }

    /// One level of the settings without its folders, of which there may be hundreds.
    pub fn configs_in(&self, level: &'static Yaml) -> &'static Yaml {
        // Without the plus, a map is a folder.
        let is_config = |key: &str, value: &Yaml| key.starts_with('+') || !value.is_map();
        self.configs.get(std::ptr::from_ref(level).addr(), || Box::leak(Box::new(level.filtered(is_config))))
    }

    /// Settings may call `env_var` and `var`.
    fn render(&self, value: &Yaml) -> Result<String> {
        if !is_template(value.text()) {
            return Ok(value.text().to_owned());
        }
        let mut environment = minijinja::Environment::new();
        environment.set_fuel(Some(10_000));
        environment.set_undefined_behavior(minijinja::UndefinedBehavior::Strict);
        let or_undefined = |value: Option<String>| value.map(minijinja::Value::from).unwrap_or_default();
        environment.add_function("env_var", move |name: &str, default| {
            or_undefined(std::env::var(name).ok().or(default))
        });
        // The project file sees the variables of `vars.yml`, but not its own.
        let vars = self.vars_file.map_or(&NULL, |(_, yaml)| yaml.get("vars"));
        environment.add_function("var", move |name: &str, default| {
            or_undefined(vars.find(name).map(|value| value.text().to_owned()).or(default))
        });
        environment.render_str(value.text(), ()).map_err(|cause| {
            let (place, text, cause) = (self.project_file.at(value.span.clone()), value.text(), cause.kind());
            anyhow::anyhow!("{place}: cannot work out `{text}`: {cause}\nSet the variables that it reads.")
        })
    }

    /// The folders of a setting such as `model-paths`.
    pub fn paths(&self, setting: &str, default: &str) -> Result<Vec<String>> {
        match self.settings.get(setting) {
            unset if unset.is_null() => Ok(vec![default.to_owned()]),
            paths => {
                paths.items().iter().map(|path| Ok(clean_path(&self.render(path)?).into_owned())).collect()
            }
        }
    }

    pub fn first_path(&self, setting: &str, default: &str) -> Result<String> {
        let first = self.paths(setting, default)?.into_iter().next();
        first.with_context(|| {
            format!("`{setting}` is empty in {}\nName a folder there.", self.project_file.shown)
        })
    }

    pub fn search_orders(&self) -> Result<SearchOrders> {
        let mut orders = SearchOrders::default();
        for entry in self.settings.get("dispatch").items() {
            let names = entry.get("search_order").items().iter();
            let order = names.map(|name| self.render(name)).collect::<Result<_>>()?;
            orders.entry(self.render(entry.get("macro_namespace"))?).or_insert(order);
        }
        Ok(orders)
    }

    pub fn on_run_hooks(&self) -> impl Iterator<Item = &'static Yaml> {
        ["on-run-start", "on-run-end"].into_iter().flat_map(|key| self.settings.get(key).items())
    }

    pub fn ignores(&self, name: &str) -> bool {
        !self.ignored.is_empty()
            && !name.starts_with('/')
            && self.ignored.matched_path_or_any_parents(name, false).is_ignore()
    }

    pub fn read_files(&mut self) -> Result<()> {
        let mut found = Vec::new();
        for (setting, default, role) in [
            ("macro-paths", "macros", Role::Macros),
            ("snapshot-paths", "snapshots", Role::Snapshots),
            ("model-paths", "models", Role::Node),
            ("test-paths", "tests", Role::Node),
            ("seed-paths", "seeds", Role::Seed),
            ("analysis-paths", "analyses", Role::Yaml),
        ] {
            for top in self.paths(setting, default)? {
                let mut names = Vec::new();
                list(&self.folder, &top, &mut names)?;
                for (name, is_link) in names.into_iter().filter(|(name, _)| !self.ignores(name)) {
                    let role = self.role(name[top.len()..].trim_start_matches('/'), setting, role);
                    found.extend(role.map(|role| (name, role, is_link)));
                }
            }
        }
        let files = found.into_par_iter().map(|(name, role, is_link)| self.read(name, role, is_link));
        for file in &*files.collect::<Result<Vec<_>>>()?.leak() {
            self.files.entry(&file.name).or_insert(file);
        }
        let files = text::count(self.files.len(), "file");
        verbose!("read {files} of `{}` in {}", self.name, self.folder.display());
        Ok(())
    }

    fn read(&self, name: String, role: Role, is_link: bool) -> Result<File> {
        let text = if role == Role::Seed { "" } else { text::read(&self.folder.join(&name), SIZE_LIMIT)? };
        let shown = file::join(&self.shown, &name);
        let mut file = File::new(name, shown, role, text);
        file.is_link = is_link;
        Ok(file)
    }

    /// How dbt reads the file `name` below a folder of `setting`. `role` is for the usual files there.
    fn role(&self, name: &str, setting: &str, role: Role) -> Option<Role> {
        let (mut stem, mut extension) = name.rsplit_once('.')?;
        if matches!(extension, "j2" | "jinja" | "jinja2")
            && self.settings.get("flags").get("allow_jinja_file_extensions").to_json() == true
        {
            (stem, extension) = stem.rsplit_once('.')?;
        }
        match (extension.to_ascii_lowercase().as_str(), setting) {
            _ if setting == "test-paths" && stem.starts_with("fixtures/") => None,
            ("yml" | "yaml", _) if name != PROJECT_FILE => Some(Role::Yaml),
            ("sql", "test-paths") if stem.starts_with("generic/") => Some(Role::Macros),
            ("sql", "seed-paths" | "analysis-paths") => None,
            ("sql", _) | ("py", "model-paths") | ("csv", "seed-paths") => Some(role),
            _ => None,
        }
    }
}

/// Lists the files below `root/folder`, and whether each is a link. Like dbt, it enters no linked
/// folder and skips editors' scratch files.
fn list(root: &Path, folder: &str, found: &mut Vec<(String, bool)>) -> Result<()> {
    let path = root.join(folder);
    if !path.is_dir() {
        return Ok(());
    }
    for entry in fs::read_dir(&path).with_context(|| format!("cannot read {}", path.display()))? {
        let entry = entry?;
        let (kind, file_name) = (entry.file_type()?, entry.file_name());
        let file_name = file_name.to_string_lossy();
        let name = if folder.is_empty() { file_name.to_string() } else { format!("{folder}/{file_name}") };
        if kind.is_dir() {
            list(root, &name, found)?;
        } else if !file_name.starts_with(['.', '#', '~']) && (kind.is_file() || entry.path().is_file()) {
            found.push((name, kind.is_symlink()));
        }
    }
    Ok(())
}
