//! What a properties file says about one node, with a model's version applied.

use rustc_hash::FxHashSet;
use serde_json::Value;

use super::yaml::{NULL, Yaml};
use crate::dbt::manifest::Node;
use crate::model::{File, Location};

#[derive(Clone, Copy)]
pub struct Entry {
    pub package: &'static str,
    pub file: &'static File,
    /// The top-level key, such as `models`.
    pub section: &'static str,
    pub yaml: &'static Yaml,
    /// For a source's table, the source. A source with `overrides` is one entry, and its own source. Otherwise null.
    pub source: &'static Yaml,
    /// For a versioned model, its item in `versions`. Otherwise null.
    pub version: &'static Yaml,
}

fn tests_of(owner: &'static Yaml) -> &'static Yaml {
    owner.get("data_tests").or(owner.get("tests"))
}

/// How dbt lays a version's config over its model's.
pub fn merged(weaker: Value, stronger: Value) -> Value {
    match (weaker, stronger) {
        (Value::Array(weaker), Value::Array(stronger)) => [stronger, weaker].concat().into(),
        (Value::Object(mut fields), Value::Object(stronger)) => {
            for (key, value) in stronger {
                let field = fields.entry(key).or_insert(Value::Null);
                *field = merged(field.take(), value);
            }
            fields.into()
        }
        (_, stronger) => stronger,
    }
}

impl Entry {
    pub fn text(&self) -> &'static str {
        &self.file.text[self.yaml.resolved().span.clone()]
    }

    /// Then some of its text may stand anywhere in the file.
    pub fn has_alias(&self) -> bool {
        let text = self.text();
        text.match_indices('*').any(|(at, _)| {
            text[..at].ends_with([' ', '[', '{', ',']) && !text[at + 1..].starts_with([' ', '*'])
        })
    }

    pub fn name(&self) -> &'static str {
        self.yaml.get("name").text()
    }

    pub fn fits(&self, node: &Node) -> bool {
        match (self.section, node.resource_type.0) {
            ("sources", "source") => {
                node.source_name == self.source.get("name").text() && self.source.find("overrides").is_none()
            }
            ("data_tests", "test") => !node.is_generic_test(),
            (section, kind) => kind != "source" && section.strip_suffix('s') == Some(kind),
        }
    }

    pub fn for_version(self, version: &str) -> Self {
        let is_it = |item: &&Yaml| {
            let written = item.get("v").text();
            written == version || written.parse::<f64>().is_ok_and(|number| version.parse() == Ok(number))
        };
        let versions = if version.is_empty() { &[] } else { self.yaml.get("versions").items() };
        Self { version: versions.iter().find(is_it).unwrap_or(&NULL), ..self }
    }

    pub fn at(&self, value: &Yaml) -> Location {
        self.file.at(value.resolved().span.clone())
    }

    /// The `config` blocks that apply, the strongest last.
    pub fn configs(&self) -> [&'static Yaml; 3] {
        [self.source, self.yaml, self.version].map(|owner| owner.get("config"))
    }

    pub fn meta(&self, key: &str) -> &'static Yaml {
        let [_, own, version] = self.configs().map(|config| config.get("meta").get(key));
        version.or(own).or(self.yaml.get("meta").get(key))
    }

    /// The model's value with its version's merged in, as dbt does it. None if neither has the key.
    pub fn merged_meta(&self, key: &str) -> Option<Value> {
        let [_, own, version] = self.configs();
        let metas = [self.yaml, own, version].map(|owner| owner.get("meta"));
        metas.into_iter().filter_map(|meta| meta.find(key)).map(Yaml::to_json).reduce(merged)
    }

    /// A version's own list replaces the model's.
    pub fn constraints(&self) -> &'static [Yaml] {
        let own = self.version.get("constraints").items();
        if own.is_empty() { self.yaml.get("constraints").items() } else { own }
    }

    /// A later column replaces the properties of an earlier one of its name, and adds to its tests.
    pub fn columns(&self) -> Vec<&'static Yaml> {
        let (own, filters): (Vec<_>, Vec<_>) =
            self.version.get("columns").items().iter().partition(|c| c.find("name").is_some());
        let is_kept = |column: &&Yaml| {
            let lists = |filter: &Yaml, key, all: &[&str]| {
                let mut names = filter.get(key).items().iter().map(Yaml::text);
                names.any(|name| name == column.get("name").text() || all.contains(&name))
            };
            let keeps = |filter| lists(filter, "include", &["*", "all"]) && !lists(filter, "exclude", &[]);
            filters.iter().copied().all(keeps)
        };
        self.yaml.get("columns").items().iter().filter(is_kept).chain(own).collect()
    }

    /// The last column of each name.
    pub fn applied_columns(&self) -> impl Iterator<Item = &'static Yaml> {
        let mut seen = FxHashSet::default();
        self.columns().into_iter().rev().filter(move |column| seen.insert(column.get("name").text()))
    }

    /// Each generic test, with the name of its column.
    pub fn tests(&self) -> Vec<(Option<&'static str>, &'static Yaml)> {
        let on_columns = self.columns().into_iter().flat_map(|column| {
            tests_of(column).items().iter().map(move |test| (Some(column.get("name").text()), test))
        });
        on_columns
            .chain(tests_of(self.version).or(tests_of(self.yaml)).items().iter().map(|test| (None, test)))
            .collect()
    }
}
