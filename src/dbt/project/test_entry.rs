//! One item of a `data_tests` list, in any of its spellings.

use super::compare::{same_jinja, same_text, same_value};
use super::config::Layer;
use super::entry::Entry;
use super::yaml::{NULL, Yaml};
use crate::dbt::manifest::Node;
use crate::model::Location;
use crate::text::is_listed;

/// The keys of a test's body that dbt does not pass to its macro.
const NOT_ARGUMENTS: &str = "alias arguments column_name config database description enabled error_if \
    fail_calc group limit meta model name schema severity sql_header store_failures \
    store_failures_as tags test_name warn_if where";

pub struct TestEntry {
    /// With its package, if one is written.
    pub name: &'static str,
    pub location: Location,
    column: Option<&'static str>,
    body: &'static Yaml,
    /// dbt keeps the Jinja in a test's arguments as text, except that old releases render it under `versions`.
    is_verbatim: bool,
}

impl TestEntry {
    pub fn all(entry: &Entry) -> Vec<Self> {
        let read = |(column, item): (_, &'static Yaml)| {
            let (name, body) = match (item.find("test_name"), item.fields().first()) {
                (Some(name), _) => (name.text(), item),
                (None, Some(&named)) => named,
                (None, None) => (item.text(), &NULL),
            };
            Self { name, location: entry.at(item), column, body, is_verbatim: entry.version.is_null() }
        };
        entry.tests().into_iter().map(read).collect()
    }

    /// dbt merges `arguments` into the body before it looks for configs, so `arguments: {where: ...}` is one too.
    pub fn layers(&self) -> [Layer; 3] {
        let arguments = self.body.get("arguments");
        let config = arguments.find("config").unwrap_or(self.body.get("config"));
        [self.body, arguments, config].map(|yaml| Layer::of_properties(self.location.file, yaml))
    }

    /// Is `test` a call of this macro with these arguments?
    pub fn describes(&self, test: &Node) -> bool {
        let metadata = test.test_metadata.fields();
        let (namespace, name) = self.name.rsplit_once('.').unwrap_or(("", self.name));
        if metadata.get("name").text() != name || metadata.get("namespace").text() != namespace {
            return false;
        }
        let mut parsed = metadata.get("kwargs").fields();
        parsed.0.append(&mut parsed.get("arguments").fields().0);
        let written = |key| self.body.get("arguments").find(key).or_else(|| self.body.find(key));
        let written_keys =
            self.body.fields().into_iter().chain(self.body.get("arguments").fields()).map(|field| field.0);
        let mut keys = written_keys
            .chain(parsed.0.iter().map(|field| field.0.0))
            .filter(|key| !is_listed(key, NOT_ARGUMENTS));
        let is_same = |key| {
            let (written, parsed) = (written(key).unwrap_or(&NULL).to_json(), parsed.get(key).value());
            same_value(&written, &parsed) && (!self.is_verbatim || same_jinja(&written, &parsed))
        };
        let is_on_column = match self.column {
            Some(column) => {
                same_text(&column.replace('`', ""), &parsed.get("column_name").text().replace('`', ""))
            }
            None => is_same("column_name"),
        };
        is_on_column && keys.all(is_same)
    }
}
