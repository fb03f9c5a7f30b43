//! Loads the project with its own manifest, and runs `dbt parse` first where that is needed.

use std::fs::{self, File, TryLockError};
use std::path::Path;

use anyhow::{Error, Result, anyhow, bail};

use crate::dbt::command::{Dbt, MANIFEST};
use crate::dbt::freshness::changes::Stale;
use crate::dbt::manifest::Manifest;
use crate::dbt::project::Project;
use crate::generated::FOLDER;
use crate::load::{Loaded, OwnOutput, load};
use crate::progress::Step;
use crate::verbose::verbose;

const LOCK: &str = "dbt-rely-fix.lock";

pub struct OwnManifest<'a> {
    /// The project's folder.
    pub folder: &'a Path,
    /// Where dbt writes the manifest.
    pub target: &'a Path,
    pub own_output: OwnOutput,
}

enum Stored {
    Fresh(Box<Loaded>),
    /// A few words that say why, and the full error.
    NeedsParse(&'static str, Error),
}

impl OwnManifest<'_> {
    /// Parses only if the stored manifest is missing or stale. dbt is not looked for until then.
    pub fn load<'a>(&self, project: Project, dbt: impl FnOnce() -> Result<Dbt<'a>>) -> Result<Loaded> {
        let cause = match self.stored(project)? {
            Stored::Fresh(loaded) => return Ok(*loaded),
            Stored::NeedsParse(_, cause) => cause,
        };
        let dbt = dbt().map_err(|missing| anyhow!("{cause:#}\nIt was not run for you: {missing}"))?;
        let _lock = self.lock();
        // Another run, such as a second pre-commit hook, may have parsed in the meantime.
        match self.stored(self.project()?)? {
            Stored::Fresh(loaded) => Ok(*loaded),
            Stored::NeedsParse(reason, cause) => {
                verbose!("{}", format!("{cause:#}").replace('\n', " "));
                self.parsed(&dbt, &format!("{reason}. Running `dbt parse`"))
            }
        }
    }

    pub fn parse_and_load(&self, dbt: &Dbt) -> Result<Loaded> {
        let _lock = self.lock();
        self.parsed(dbt, "Running `dbt parse`")
    }

    fn stored(&self, project: Project) -> Result<Stored> {
        let (path, name) = (self.target.join(MANIFEST), project.root.name.clone());
        let mut reason = None;
        let read = || {
            verbose!("reading {}", path.display());
            let manifest = Manifest::read(&path);
            reason = match manifest.as_ref().map(|manifest| manifest.metadata.project_name) {
                Err(_) if !path.exists() => Some("There is no manifest"),
                Err(_) => Some("The manifest cannot be read"),
                Ok(parsed) if !parsed.is_empty() && parsed != name.as_str() => {
                    Some("The manifest is of another project")
                }
                Ok(_) => None,
            };
            manifest
        };
        match (load(Some(project), read, self.own_output), reason) {
            (Ok(loaded), _) => Ok(Stored::Fresh(Box::new(loaded))),
            (Err(cause), Some(reason)) => Ok(Stored::NeedsParse(reason, cause)),
            (Err(cause), None) if cause.is::<Stale>() => {
                Ok(Stored::NeedsParse("The manifest is stale", cause))
            }
            (Err(cause), None) => Err(cause),
        }
    }

    fn parsed(&self, dbt: &Dbt, title: &str) -> Result<Loaded> {
        let parsed = dbt.parse(self.target, &Step::start(title));
        let loaded = match parsed {
            Ok(()) => {
                load(Some(self.project()?), || Manifest::read(&self.target.join(MANIFEST)), self.own_output)
            }
            Err(failure) => {
                let manifest = self.despite_old_test(dbt, failure)?;
                load(Some(self.project()?), || Ok(manifest), self.own_output)
            }
        };
        loaded.map_err(|cause| if cause.is::<Stale>() { still_stale(&cause) } else { cause })
    }

    /// After a model is renamed, its generated test refers to a model that is gone. dbt only warns of that, but
    /// under `warn_error` it stops the very parse that `apply` needs in order to replace the test.
    fn despite_old_test(&self, dbt: &Dbt, failure: Error) -> Result<&'static Manifest> {
        let text = format!("{failure:#}");
        let names_test = |word: &str| word.contains(&format!("/{FOLDER}/")) && word.contains(".sql");
        let is_missing_node =
            ["was not found", "not found in project", "is disabled"].iter().any(|cause| text.contains(cause));
        if !is_missing_node || !text.replace('\\', "/").split_whitespace().any(names_test) {
            return Err(failure);
        }
        if self.own_output == OwnOutput::Counts {
            bail!(
                "{text}\nThat test is generated, and its table is gone. Run `dbt-rely-fix apply` to replace it."
            );
        }
        let step = Step::start("A generated test is out of date. Parsing without `warn_error`");
        dbt.manifest_despite_warnings(&step).map_err(|second| {
            verbose!("{}", format!("{second:#}").replace('\n', " "));
            anyhow!("{text}\nThat test is generated, and its table is gone. Delete it, and run this again.")
        })
    }

    /// Loading uses up a project, and its files may have changed since.
    fn project(&self) -> Result<Project> {
        Project::open(self.folder.to_owned())
    }

    /// Waits until no other run parses. The system frees the lock when the file closes, even after a crash.
    /// Where there can be no lock, the worst outcome is a second parse.
    fn lock(&self) -> Option<File> {
        if !self.target.exists() {
            fs::create_dir_all(self.target).ok()?;
            // A folder that we made must not show up in `git status`.
            _ = fs::write(self.target.join(".gitignore"), "*\n");
        }
        let file = File::create(self.target.join(LOCK)).ok()?;
        let mut step = None;
        while let Err(TryLockError::WouldBlock) = file.try_lock() {
            step.get_or_insert_with(|| Step::start("Waiting for the `dbt parse` of another run")).tick();
            std::thread::sleep(std::time::Duration::from_millis(50));
        }
        Some(file)
    }
}

/// The error's own advice is to parse, which has just been done.
fn still_stale(stale: &Error) -> Error {
    let text = stale.to_string();
    let files: String =
        text.lines().filter(|line| line.starts_with(' ')).map(|line| format!("{line}\n")).collect();
    anyhow!(
        "the manifest is stale even after `dbt parse`\n{files}\
         If no file changed during the parse, dbt reads these otherwise than this tool\n\
         does. Please report that, with the output of --verbose."
    )
}
