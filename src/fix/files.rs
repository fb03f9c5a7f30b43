//! The files that are wholly ours: a test for each key that lacks one, and the macros in use.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, anyhow, bail};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::Plan;
use super::target::Targets;
use crate::analysis::Analysis;
use crate::generated::{FOLDER, FORMAT, PREFIX, Stamp, macros, same_code, stamped, test};
use crate::jinja::literal::Call;
use crate::jinja::tags;
use crate::project::{File, Project, Role, join};
use crate::rules::Rule;
use crate::text;

/// Our files of one kind, by file name, wherever the user keeps them.
type Present = BTreeMap<&'static str, &'static File>;

pub fn plan(analysis: &Analysis, project: &Project, plan: &mut Plan) -> Result<()> {
    let ours = |role| -> Present {
        let files =
            project.root.files.values().filter(|file| file.role == role && Stamp::read(file.text).is_some());
        files.map(|file| (file.name.rsplit('/').next().unwrap_or_default(), *file)).collect()
    };
    let files = Files {
        project,
        targets: Targets::new(project),
        newline: text::newline(project.root.project_file.text),
    };
    plan_tests(analysis, &files, ours(Role::Node), plan)?;
    plan_macros(analysis, &files, ours(Role::Macros), plan)
}

fn plan_tests(analysis: &Analysis, files: &Files, mut present: Present, plan: &mut Plan) -> Result<()> {
    let (workspace, root) = (&analysis.workspace, &files.project.root);
    let wanted = analysis.protections.par_iter().filter_map(|protection| {
        let (key, name) = (&protection.key, test::file_name(&protection.key));
        let rule = if key.is_foreign() { Rule::UntestedForeignKey } else { Rule::UntestedKey };
        let is_needed = present.contains_key(&*name) || !protection.will_be_covered();
        (is_needed && !analysis.ignores(key.node, rule) && test::obstacle(workspace, key).is_none())
            .then(|| (name, test::body(key, root), key))
    });
    let wanted: Vec<_> = wanted.collect();
    let folder = if wanted.is_empty() { String::new() } else { root.first_path("test-paths", "tests")? };
    for (name, body, key) in wanted {
        if files.write(&folder, &name, present.remove(&*name), &body, plan)? {
            plan.tested.push(key.identity());
        }
    }
    // A test stays while its model is out of sight: not selected, or disabled under this target.
    for file in present.into_values() {
        let call = tags::tags(file.text)
            .find(|tag| tag.body.starts_with(PREFIX))
            .and_then(|tag| Call::parse(tag.body));
        let tables: Vec<_> =
            call.into_iter().flat_map(|call| call.positional).filter_map(Call::from_value).collect();
        let is_disabled = |table: &Call| {
            let is_named = |node: &crate::manifest::Node| {
                table.positional.last().is_some_and(|name| name == node.name.0)
            };
            workspace.manifest.disabled.iter().any(is_named)
                && workspace.called(table, &Default::default()).is_none()
        };
        let is_selected = || {
            tables
                .first()
                .and_then(|table| workspace.called(table, &Default::default()))
                .is_some_and(|node| analysis.selection.includes(workspace, node))
        };
        if (analysis.selection.is_everything() || is_selected()) && !tables.iter().any(is_disabled) {
            files.delete(file, plan)?;
        }
    }
    Ok(())
}

fn plan_macros(analysis: &Analysis, files: &Files, mut present: Present, plan: &mut Plan) -> Result<()> {
    let (project, root) = (files.project, &files.project.root);
    let is_selected = analysis.protections.iter().any(|protection| !protection.key.is_foreign());
    let overrides: Vec<_> = analysis.overrides.iter().map(|found| found.macro_name()).collect();
    let overrides = overrides.iter().map(String::as_str).filter(|name| {
        analysis.has_unique_key
            && (is_selected
                || present
                    .values()
                    .any(|file| tags::blocks(file.text).iter().any(|block| block.name == *name)))
    });

    // Whatever calls a macro of ours once the plan is carried out keeps it, the user's own code included.
    let changed: FxHashMap<_, _> =
        plan.changes.iter().filter_map(|change| Some((change.old?.as_ptr(), change))).collect();
    let on_disk = project
        .all_packages()
        .flat_map(|package| package.files.values().copied().chain([package.project_file]));
    let kept = on_disk.filter(|file| {
        !changed.contains_key(&file.text.as_ptr())
            && !(file.role == Role::Macros && Stamp::read(file.text).is_some())
    });
    let texts: Vec<_> = kept
        .map(|file| file.text)
        .chain(plan.changes.iter().filter_map(|change| change.new.as_deref()))
        .collect();
    let finder = memchr::memmem::Finder::new(PREFIX);
    let called: BTreeSet<_> = texts
        .par_iter()
        .flat_map_iter(|text| {
            finder.find_iter(text.as_bytes()).filter_map(|at| Some(text[at..].split_once('(')?.0))
        })
        .collect();
    let is_users = |name: &&str| {
        let found = analysis.workspace.namespace.qualified(&root.name, name);
        let file =
            found.and_then(|found| root.files.get(&*crate::manifest::clean_path(&found.original_file_path)));
        file.filter(|file| Stamp::read(file.text).is_none()).copied()
    };
    let wanted = macros::files_for(called.into_iter().chain(overrides));

    let folder = if wanted.is_empty() { String::new() } else { root.first_path("macro-paths", "macros")? };
    for index in wanted {
        if let Some((name, file)) = macros::defined_in(index).find_map(|name| Some((name, is_users(&name)?)))
        {
            bail!(
                "{} defines `{name}`, a macro that dbt-rely-fix needs to generate\nRename or delete it, and run `dbt parse`.",
                file.shown
            );
        }
        let (name, body) = macros::FILES[index];
        if files.write(&folder, name, present.remove(name), body, plan)? {
            plan.macros.extend(macros::defined_in(index));
        }
    }
    present.into_values().try_for_each(|file| files.delete(file, plan))
}

struct Files<'a> {
    project: &'a Project,
    targets: Targets<'a>,
    newline: &'static str,
}

impl Files<'_> {
    /// Returns whether the file changes.
    fn write(
        &self,
        folder: &str,
        name: &str,
        present: Option<&'static File>,
        body: &str,
        plan: &mut Plan,
    ) -> Result<bool> {
        let root = &self.project.root;
        let (name, newline) = match present {
            Some(file)
                if Stamp::read(file.text).is_some_and(|stamp| {
                    stamp.format == FORMAT && stamp.is_intact() && same_code(stamp.body, body)
                }) =>
            {
                return Ok(false);
            }
            Some(file) => (replaceable(file)?.name.clone(), text::newline(file.text)),
            None => (
                format!("{folder}/{FOLDER}/{name}")
                    .trim_start_matches(if folder.is_empty() { "/" } else { "\0" })
                    .to_owned(),
                self.newline,
            ),
        };
        let shown = join(&root.shown, &name);
        if root.ignores(&name) {
            bail!(
                "dbt would not read {shown}, because .dbtignore excludes it\nLet dbt read the `{FOLDER}` folder."
            );
        }
        if present.is_none() && root.folder.join(&name).symlink_metadata().is_ok() {
            bail!(
                "{shown} exists, and dbt-rely-fix did not generate it\nMove or rename it, and run `dbt parse`."
            );
        }
        self.change(&name, present, Some(stamped(body).replace('\n', newline)), plan).map(|()| true)
    }

    fn delete(&self, file: &'static File, plan: &mut Plan) -> Result<()> {
        self.change(&file.name, Some(replaceable(file)?), None, plan)
    }

    fn change(
        &self,
        name: &str,
        old: Option<&'static File>,
        new: Option<String>,
        plan: &mut Plan,
    ) -> Result<()> {
        let change = self.targets.change(name, old.map(|file| file.text), new);
        plan.changes.push(change.map_err(|reason| {
            anyhow!("{reason}\nName a folder of the repository first in `macro-paths` and `test-paths`.")
        })?);
        Ok(())
    }
}

fn replaceable(file: &'static File) -> Result<&'static File> {
    match Stamp::read(file.text) {
        Some(stamp) if stamp.format > FORMAT => {
            bail!("{} is from a newer release of dbt-rely-fix\nUpgrade dbt-rely-fix.", file.shown)
        }
        Some(stamp) if stamp.is_intact() => Ok(file),
        _ => bail!(
            "{} was edited since it was generated, and nothing was changed\nMove your edits to a file of your own, delete this one, and run the command again.",
            file.shown
        ),
    }
}
