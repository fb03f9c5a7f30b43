//! Loads notebooks and modules: the file itself, what it runs with `%run`, and what it imports from the repository.

use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use regex::regex;

use super::interpreter::Interpreter;
use super::parse::{first_error, parse_with_errors, sound_statements};
use super::value::{Code, Context, Import, ScopeKind, Value, library};
use crate::outside::file::{File, Format, Place};
use crate::outside::found::ProblemKind;
use crate::outside::name::guessed;
use crate::outside::notebook::{Language, Notebook, unindented};
use crate::outside::open::open;
use crate::outside::suppression::Suppressions;
use crate::outside::text::Text;

/// How many files deep `%run` and imports are followed.
const MOST_NESTED: usize = 5;

/// The name by which another file imports or runs this one.
pub fn module_name(path: &Path) -> Option<&str> {
    let path = if path.ends_with("__init__.py") { path.parent()? } else { path };
    path.file_stem()?.to_str()
}

/// The folders around a file, from its own up to the repository's root.
pub fn folders_around(file: &Path) -> impl Iterator<Item = &Path> {
    let parent = |folder: &&'_ Path| (!folder.join(".git").exists()).then_some(());
    std::iter::successors(file.parent(), move |folder| parent(folder).and_then(|()| folder.parent()))
}

fn module_file(importer: &Path, name: &str) -> Option<PathBuf> {
    let relative = name.trim_start_matches('.');
    let folders: Vec<_> = match name.len() - relative.len() {
        0 => folders_around(importer).flat_map(|folder| [folder.to_owned(), folder.join("src")]).collect(),
        level => vec![importer.ancestors().nth(level)?.to_owned()],
    };
    let paths = folders.into_iter().map(|folder| folder.join(relative.replace('.', "/")));
    paths.flat_map(|path| [path.with_extension("py"), path.join("__init__.py")]).find(|path| path.is_file())
}

/// `%run` names a notebook without its extension, by a relative path or by its place in the workspace.
fn notebook_file(runner: &Path, name: &str) -> Option<PathBuf> {
    let paths: Vec<_> = if name.starts_with('/') {
        let tails = name
            .match_indices('/')
            .take(20)
            .map(|(at, _)| &name[at + 1..])
            .filter(|tail| !tail.starts_with('/'));
        tails.flat_map(|tail| folders_around(runner).map(move |folder| folder.join(tail))).collect()
    } else {
        vec![runner.parent()?.join(name)]
    };
    let files = paths.iter().flat_map(|path| {
        ["py", "sql", "ipynb", "scala", ""].map(|extension| path.with_added_extension(extension))
    });
    dunce::canonicalize(files.into_iter().find(|path| path.is_file())?).ok()
}

impl Interpreter<'_> {
    pub(super) fn notebook(&mut self, file: &Arc<File>, format: Format) -> Result<(), String> {
        let notebook = Notebook::parse(Text::of_file(file), format)?;
        if let Some((catalog, schema)) = &notebook.start {
            self.session.start_in(catalog, schema);
        }
        notebook.widgets.iter().for_each(|(name, value)| self.session.set_default(name, value));
        self.loading.push(file.path.clone());
        for (language, text) in notebook.cells {
            match language {
                Language::Sql => self.sql_cell(&text),
                Language::Python => self.python_cell(file, unindented(text)),
                Language::Run => self.run_notebook(&file.path, &text),
                Language::Unsupported => self.session.report_unread_keys(&text, "Scala and R are not read"),
            }
        }
        self.loading.pop();
        Ok(())
    }

    pub(super) fn sql_cell(&mut self, text: &Text) {
        self.last_result = self.session.run(text);
        let frame = self.new_frame(self.last_result.clone());
        self.scopes[self.context.scope].names.insert("_sqldf".to_owned(), frame);
    }

    fn python_cell(&mut self, file: &Arc<File>, text: Text) {
        let error = match parse_with_errors(&text) {
            Ok(parsed) => {
                let suppressions = Suppressions::new(&text, self.session.found());
                let code = Rc::new(Code { file: file.clone(), text: text.clone(), suppressions });
                let outer = std::mem::replace(&mut self.context.code, code);
                sound_statements(&parsed).for_each(|statement| _ = self.statement(statement));
                self.context.code = outer;
                first_error(&parsed)
            }
            Err(error) => Some(error),
        };
        if let Some(error) = error {
            let place = text.place(error.span).unwrap_or_else(|| Place::start_of(file));
            self.session.found().report(ProblemKind::Unreadable, place, error.cause);
        }
    }

    /// pytest gives a test file the fixtures of each `conftest.py` around it. The nearest wins.
    pub(super) fn load_fixtures(&mut self, file: &Path) {
        if module_name(file).is_some_and(|name| name.starts_with("test_") || name.ends_with("_test")) {
            for folder in folders_around(file).collect::<Vec<_>>().into_iter().rev() {
                let outer = self.context.scope;
                self.context.scope = self.scope(None, ScopeKind::Plain);
                // As for an import, the other file's functions are not this one's own.
                self.loading.push(file.to_owned());
                self.load(&folder.join("conftest.py"));
                self.loading.pop();
                self.context.scope = outer;
            }
        }
    }

    /// Reads another file into the current scope. The walk reports it if it does not parse.
    fn load(&mut self, path: &Path) {
        if self.loading.len() < MOST_NESTED
            && !self.loading.iter().any(|loading| loading == path)
            && let (Ok(file), Some(format)) = (open(path), Format::of(path))
            && self.spend(file.text.len() / 8 + 100)
        {
            let outer = (self.session.ignored.take(), std::mem::take(&mut self.is_in_message));
            _ = self.notebook(&file, format);
            (self.session.ignored, self.is_in_message) = outer;
        }
    }

    /// `command` is what follows `%run`, such as `./setup $catalog="main"`.
    pub(super) fn run_notebook(&mut self, runner: &Path, command: &str) {
        let Some(name) = regex!(r#"\A\s*(?:"([^"]*)"|'([^']*)'|(\S+))"#).captures(command) else { return };
        for argument in regex!(r#"\$(\w+)\s*=\s*(?:"([^"]*)"|'([^']*)'|(\S+))"#).captures_iter(command) {
            let (_, [name, value]) = argument.extract();
            // `$catalog=$catalog` passes a widget on.
            let value = value
                .strip_prefix('$')
                .map_or_else(|| value.to_owned(), |widget| guessed(self.session.variable(widget)));
            self.session.set_variable(name, &value);
        }
        if let Some(path) = notebook_file(runner, name.extract::<1>().1[0]) {
            self.load(&path);
        }
    }

    /// What an import names in the repository. A module is read only when something in it is used.
    pub(super) fn resolve(&mut self, import: Rc<Import>) -> Value {
        let (module, member) = import.name.rsplit_once('.').unwrap_or_default();
        let module = if module.chars().all(|c| c == '.') {
            &import.name[..import.name.len() - member.len()]
        } else {
            module
        };
        if let Some(module) = self.module(&import) {
            return module;
        }
        let module = Rc::new(Import { name: module.into(), importer: import.importer.clone() });
        match (!member.is_empty()).then(|| self.module(&module)).flatten() {
            Some(Value::Object(scope)) => match self.look_up(scope, member) {
                // A package's `__init__.py` often only passes names on.
                Some(Value::Import(inner)) => self.nested(|this| this.resolve(inner)),
                value => value.unwrap_or_default(),
            },
            _ => Value::Import(import),
        }
    }

    pub(super) fn module(&mut self, import: &Rc<Import>) -> Option<Value> {
        let root = import.name.split('.').next().unwrap_or_default();
        let is_library =
            matches!(root, "pyspark" | "dlt" | "os" | "databricks") || library(&import.name).is_some();
        let importer = &import.importer.as_ref().filter(|_| !is_library)?.path;
        let path = self.module_files.entry((importer.clone(), import.name.clone()));
        let path =
            path.or_insert_with(|| dunce::canonicalize(module_file(importer, &import.name)?).ok()).clone()?;
        if let Some(module) = self.modules.get(&path) {
            return Some(module.clone());
        }
        let scope = self.scope(None, ScopeKind::Module(import.clone()));
        self.modules.insert(path.clone(), Value::Object(scope));
        let context =
            Context { scope, is_uncertain: false, skips_dead_branches: false, ..self.context.clone() };
        let (outer, called_from) =
            (std::mem::replace(&mut self.context, context), self.session.called_from.take());
        self.load(&path);
        (self.context, self.session.called_from) = (outer, called_from);
        Some(Value::Object(scope))
    }
}
