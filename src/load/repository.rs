//! The keys that the rest of the repository puts on this project's sources.
//!
//! A wrong key would make `apply` test a table that may rightly hold duplicates. So where only the table's own
//! name agrees, the key counts only if the source already has a test that fails on a duplicate of it.

mod sibling;
mod table_key;
pub mod unparsed;

use std::cell::OnceCell;
use std::path::Path;

use rustc_hash::FxHashSet;

pub use table_key::TableKey;

use crate::dbt::key::{Key, column_names};
use crate::dbt::manifest::Node;
use crate::dbt::project::Project;
use crate::dbt::workspace::Workspace;
use crate::keys::{Keys, UnresolvedRely};
use crate::model::{Kind, Location, Origin, Parent};
use crate::outside::{
    ByTable, Locations, Match, Problem, ProblemKind, Repository, TableName, is_ignored_in_file,
};
use crate::text::{find_word, same_name, same_names};
use crate::verbose::verbose;
use sibling::Sibling;
use table_key::name_in_manifest;

pub fn add_source_keys(workspace: &Workspace, keys: &mut Keys) {
    let sources = || workspace.manifest.nodes.iter().copied().filter(|node| node.is_source());
    let is_on_databricks = workspace.manifest.metadata.adapter_type == "databricks";
    let Some(project) = workspace.project.filter(|_| is_on_databricks && sources().next().is_some()) else {
        return;
    };
    let mut sources = Sources {
        workspace,
        all: sources().collect(),
        by_table: OnceCell::new(),
        known: keys.keys.iter().map(Key::identity).collect(),
        keys,
    };
    let repository = Repository::walk_code(&project.repository);
    sources.add_from_code(&repository, project);
    let is_own = |folder: &Path| project.all_packages().any(|package| package.folder == *folder);
    for folder in repository.dbt_projects.iter().filter(|folder| !is_own(folder)) {
        match Sibling::read(folder) {
            Ok(sibling) => sources.add_from_sibling(&sibling, project),
            Err(cause) => verbose!("left out the dbt project in {}: {cause:#}", folder.display()),
        }
    }
    keys.keys.sort_by_key(|key| key.node.id.0);
}

struct Sources<'a> {
    workspace: &'a Workspace,
    all: Vec<&'static Node>,
    by_table: OnceCell<ByTable<&'static Node>>,
    /// The identity of each of `keys`.
    known: FxHashSet<String>,
    keys: &'a mut Keys,
}

impl Sources<'_> {
    fn add_from_code(&mut self, repository: &Repository, project: &Project) {
        let (mut found, mut locations) = (repository.read_keys(), Locations::new(&project.repository));
        // A foreign key that names no parent columns needs its parent's primary key first.
        found.keys.sort_by_key(|key| key.kind == Kind::ForeignKey);
        for key in found.keys {
            self.add(&TableKey::outside_dbt(key, &mut locations), |_| None);
        }
        for problem in found.problems.iter().filter(|problem| may_hide_key(problem)) {
            let text = problem.place.file.text.to_lowercase();
            let is_named = |name: &&str| find_word(&text, &name.to_lowercase()).is_some();
            let names_it = |source: &Node| source.relation()[1..].iter().all(is_named);
            self.add_unresolved(names_it, &locations.of(&problem.place), &problem.cause);
        }
    }

    fn add_from_sibling(&mut self, sibling: &Sibling, project: &Project) {
        let found = match sibling.keys() {
            Ok(found) => found,
            Err(cause) => {
                let (place, cause) = (sibling.project.root.project_file.at(0..0), cause.to_string());
                let is_model = |source: &Node| sibling.has_model(source.relation()[2]);
                return self.add_unresolved(is_model, &place, cause.lines().next().unwrap_or_default());
            }
        };
        for key in &found.keys {
            self.add(&TableKey::of_dbt(key), |source| {
                let is_built = sibling.builds(key.node, source, project);
                (is_built || sibling.reads(source)).then_some(is_built)
            });
        }
        found.unresolved.iter().flat_map(TableKey::spelled_out).for_each(|key| self.add(&key, |_| None));
    }

    /// The sources that one of these names may mean, each with its best match.
    fn named(&self, key_names: &[TableName]) -> Vec<(Match, &'static Node)> {
        let by_table = self
            .by_table
            .get_or_init(|| self.all.iter().map(|&source| (name_in_manifest(source), source)).collect());
        let found = key_names.iter().flat_map(|name| by_table.find(name));
        let mut found: Vec<_> = found.map(|(how, _, source)| (how, *source)).collect();
        found.sort_by_key(|(how, source)| (source.id.0, std::cmp::Reverse(*how)));
        found.dedup_by_key(|(_, source)| source.id.0);
        found
    }

    /// `is_its_table` settles a guess, if it can.
    fn add(&mut self, key: &TableKey, is_its_table: impl Fn(&Node) -> Option<bool>) {
        for (how, source) in self.named(&key.names) {
            let (place, kind) = (&key.location, key.kind);
            let is_keyed = how > Match::Guess
                || is_its_table(source).unwrap_or_else(|| self.is_tested_as_unique(source, key));
            match self.on_source(key, source).filter(|_| is_keyed) {
                Some(key) if self.known.insert(key.identity()) => {
                    verbose!("{place}: found the RELY {key} of {}", source.id);
                    self.keys.keys.push(key);
                }
                Some(_) => {}
                None => verbose!("{place}: too little is known to put this RELY {kind} on {}", source.id),
            }
        }
    }

    fn is_tested_as_unique(&self, source: &'static Node, key: &TableKey) -> bool {
        let mut tests = self.workspace.manifest.children(source).filter(|child| child.is_generic_test());
        key.kind != Kind::ForeignKey
            && tests.any(|test| {
                let (name, arguments) =
                    (test.test_metadata.get("name").text(), test.test_metadata.get("kwargs"));
                let columns = ["combination_of_columns", "column_names", "column_list", "column_name"]
                    .iter()
                    .map(|argument| arguments.get(argument))
                    .find(|columns| !columns.is_empty());
                let columns = columns.iter().flat_map(|columns| columns.items());
                let columns: Vec<_> = columns.map(|name| name.text().trim_matches('`').to_owned()).collect();
                (name.contains("unique") || name == "primary_key")
                    && same_names(&columns, &key.columns)
                    && test.config("where").is_empty()
                    && !test.config("severity").text().eq_ignore_ascii_case("warn")
            })
    }

    /// None for a foreign key whose parent is not known well enough to test it.
    fn on_source(&self, key: &TableKey, node: &'static Node) -> Option<Key> {
        let parent = if key.kind == Kind::ForeignKey { Some(self.parent(key)?) } else { None };
        let described = column_names(node);
        let spelled = |column: &String| {
            described
                .iter()
                .find(|name| same_name(name, column))
                .map_or(column.clone(), |name| name.to_string())
        };
        let (columns, location) = (key.columns.iter().map(spelled).collect(), key.location.clone());
        Some(Key { node, kind: key.kind, columns, parent, origin: Origin::Meta, location, narrowed: None })
    }

    /// Only another source will do: the project may have no right to read any other table.
    fn parent(&self, key: &TableKey) -> Option<Parent<&'static Node>> {
        let (_, source) = self.named(&key.parent_names).into_iter().find(|(how, _)| *how > Match::Guess)?;
        let is_primary = |known: &&Key| known.node == source && known.kind == Kind::PrimaryKey;
        let columns = match &key.parent_columns[..] {
            [] => self.keys.keys.iter().find(is_primary)?.columns.clone(),
            columns => columns.to_vec(),
        };
        let is_whole = columns.len() == key.columns.len();
        is_whole.then(|| Parent { node: Some(source), name: Vec::new(), columns, is_computed: false })
    }

    fn add_unresolved(&mut self, is_concerned: impl Fn(&Node) -> bool, location: &Location, cause: &str) {
        let concerned = self.all.iter().copied().filter(|source| is_concerned(source));
        self.keys.unresolved.extend(concerned.map(|node| UnresolvedRely {
            node,
            location: location.clone(),
            subject: location.file.shown.clone(),
            reason: format!("this may put a RELY key on `{}`, but {cause}", node.label()),
            remedy: "correct it, or declare the source's keys in `meta.dbt_rely_fix.keys` and ignore this rule \
                on the source",
        }));
    }
}

/// A file that does not parse counts only if it spells RELY as SQL does, since comments say "rely" too.
fn may_hide_key(problem: &Problem) -> bool {
    let text = &problem.place.file.text;
    match problem.kind {
        ProblemKind::UnresolvedRely => !is_ignored_in_file(text, "unresolved-rely"),
        ProblemKind::Unreadable => {
            regex::regex!(r"\bRELY\b|\brely=True|(?i:(\)|key|enforced)\s+rely\b)").is_match(text)
                && !is_ignored_in_file(text, "unread-file")
        }
        ProblemKind::UnreadableQuery | ProblemKind::MissingReason => false,
    }
}
