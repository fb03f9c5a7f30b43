//! Another dbt project in the repository, whose models may be this one's sources.
//!
//! Its keys come from its files, so that they are the same in CI, where nobody has parsed it.

use std::cell::OnceCell;
use std::path::Path;

use anyhow::Result;
use rayon::prelude::*;

use super::unparsed;
use crate::dbt::command::MANIFEST;
use crate::dbt::locate;
use crate::dbt::manifest::{Manifest, Node};
use crate::dbt::project::{Project, Role};
use crate::keys::{self, Keys};
use crate::text::{find_word, has_rely_letters, same_name};

pub struct Sibling {
    pub project: &'static Project,
    manifest: OnceCell<Option<&'static Manifest>>,
}

impl Sibling {
    pub fn read(folder: &Path) -> Result<Self> {
        let mut project = Project::open(folder.to_owned())?;
        project.read_files()?;
        Ok(Self { project: Box::leak(Box::new(project)), manifest: OnceCell::new() })
    }

    pub fn keys(&self) -> Result<Keys> {
        let says_rely = self.project.all_packages().any(|package| {
            let may_key = |text: &str| has_rely_letters(text) || text.contains(keys::settings::META_KEY);
            may_key(package.project_file.text) || package.files.par_iter().any(|(_, file)| may_key(file.text))
        });
        if !says_rely {
            return Ok(Keys::default());
        }
        let workspace = unparsed::workspace(self.project)?;
        keys::find(&workspace)
    }

    pub fn has_model(&self, name: &str) -> bool {
        let mut files = self.project.root.files.values();
        files.any(|file| file.role == Role::Node && same_name(unparsed::stem(file), name))
    }

    /// Does the profile, or a manifest that happens to be there, show that `model` is built at `source`?
    pub fn builds(&self, model: &Node, source: &Node, reader: &Project) -> bool {
        let profile = |project: &Project| project.root.settings.get("profile").text();
        let written = source.json.get("unrendered_schema").text().replace(' ', "");
        let custom = model.config("schema").text();
        let in_target = format!("{{{{target.schema}}}}{}{custom}", if custom.is_empty() { "" } else { "_" });
        if profile(self.project) == profile(reader) && same_name(&written, &in_target) {
            return true;
        }
        let manifest = self.manifest.get_or_init(|| {
            Manifest::read(&locate::target_folder(self.project, None).ok()?.join(MANIFEST)).ok()
        });
        let built = manifest.and_then(|manifest| manifest.node(&model.id));
        built
            .is_some_and(|built| built.relation().iter().zip(source.relation()).all(|(a, b)| same_name(a, b)))
    }

    /// A table that the sibling also has as a source is its input, such as `raw.orders` for its model `orders`.
    pub fn reads(&self, source: &Node) -> bool {
        let [_, schema, table] = source.relation();
        let mut yaml = self.project.root.files.values().filter(|file| file.role == Role::Yaml);
        yaml.any(|file| {
            let sources = file.text.split_once("sources:").map_or("", |(_, sources)| sources);
            [schema, table].iter().all(|name| find_word(sources, name).is_some())
        })
    }
}
