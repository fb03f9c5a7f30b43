//! The lines that a finding gives to copy. None of them is ever run.

use serde_json::{Value, json};

use crate::databricks::sql;
use crate::keys::settings::META_KEY;
use crate::model::Kind;
use crate::text::same_names;
use crate::warehouse::catalog::LiveKey;
use crate::warehouse::scratch::unrendered;

pub fn to_norely<'a>(key: &'a LiveKey, all: impl Iterator<Item = &'a LiveKey>) -> Vec<String> {
    replace(key, all, |_| false)
}

/// The foreign keys that refer to it come back as they were, since their rows are another question.
pub fn to_rely<'a>(key: &'a LiveKey, all: impl Iterator<Item = &'a LiveKey>) -> Vec<String> {
    replace(key, all, |added| added == key || added.rely)
}

/// RELY cannot be changed in place, and a key cannot be dropped while a foreign key refers to it.
/// With no CASCADE, a foreign key that is not among `all` makes the drop fail, and is not lost.
fn replace<'a>(
    key: &'a LiveKey,
    all: impl Iterator<Item = &'a LiveKey>,
    is_rely: impl Fn(&LiveKey) -> bool,
) -> Vec<String> {
    let refers = |other: &&LiveKey| {
        key.parent.is_none()
            && other.parent.as_ref() == Some(&key.table)
            && same_names(&other.parent_columns, &key.columns)
    };
    let children: Vec<_> = all.filter(refers).collect();
    let alter = |key: &LiveKey, verb, rest: String| {
        format!("ALTER TABLE {}\n  {verb} CONSTRAINT {}{rest};", key.table.quoted(), sql::quoted(&key.name))
    };
    let drops = children.iter().chain([&key]).map(|key| alter(key, "DROP", String::new()));
    let adds = [&key]
        .into_iter()
        .chain(&children)
        .map(|key| alter(key, "ADD", format!(" {}", definition(key, is_rely(key)))));
    drops.chain(adds).collect()
}

pub fn definition(key: &LiveKey, is_rely: bool) -> String {
    let words = match key.kind {
        Kind::PrimaryKey => "PRIMARY KEY",
        Kind::Unique => "UNIQUE",
        Kind::ForeignKey => "FOREIGN KEY",
    };
    let references = key.parent.as_ref().map(|parent| {
        let columns: Vec<_> = key.parent_columns.iter().map(|column| sql::quoted(column)).collect();
        format!("\n  REFERENCES {} ({})", parent.quoted(), columns.join(", "))
    });
    let option = if is_rely { "RELY" } else { "NORELY" };
    format!("{words} {}{} {option}", key.written_columns, references.unwrap_or_default())
}

/// The YAML that declares the key. Its values are JSON, which YAML reads as it is.
pub fn meta(key: &LiveKey) -> Vec<String> {
    let names = |names: &[String]| names.iter().map(|name| unrendered(name)).collect::<Value>();
    let mut fields = vec![("type", json!(key.kind)), ("columns", names(&key.columns))];
    if let Some(parent) = &key.parent {
        // The parts left out are the child's in every target.
        let shared = parent.0[..2].iter().zip(&key.table.0).take_while(|(a, b)| a == b).count();
        fields.push(("to", json!(unrendered(&sql::quoted_name(&parent.0[shared..])))));
        fields.push(("to_columns", names(&key.parent_columns)));
    }
    let fields: Vec<_> = fields.iter().map(|(name, value)| format!("{name}: {value}")).collect();
    let yaml =
        format!("config:\n  meta:\n    {META_KEY}:\n      keys:\n        - {}", fields.join("\n          "));
    yaml.lines().map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::warehouse::catalog::tests::describe;

    #[test]
    fn a_name_that_looks_like_jinja_renders_to_itself() {
        let key = describe("orders", &[("pk", "PRIMARY KEY (id, `{{ 1 + 1 }}`) RELY")]).unwrap();
        let yaml: Value = yaml_serde::from_str(&meta(&key[0]).join("\n")).unwrap();
        let columns = yaml["config"]["meta"][META_KEY]["keys"][0]["columns"].as_array().unwrap();
        let render =
            |name: &Value| minijinja::Environment::new().render_str(name.as_str().unwrap(), ()).unwrap();
        assert_eq!(columns.iter().map(render).collect::<Vec<_>>(), ["id", "{{ 1 + 1 }}"]);
    }

    #[test]
    fn drops_foreign_keys_first_and_adds_them_last() {
        let parent = describe("users", &[("pk", "PRIMARY KEY (id, ts TIMESERIES) RELY")]).unwrap();
        let children = [
            ("fk", "FOREIGN KEY (a, b) REFERENCES users (id, ts) RELY"),
            ("other", "FOREIGN KEY (c) REFERENCES users (email) RELY"),
        ];
        let children = describe("orders", &children).unwrap();
        assert_eq!(
            to_norely(&parent[0], children.iter()).join(" ").replace("\n ", "").replace("`main`.`shop`.", ""),
            "ALTER TABLE `orders` DROP CONSTRAINT `fk`; ALTER TABLE `users` DROP CONSTRAINT `pk`; \
             ALTER TABLE `users` ADD CONSTRAINT `pk` PRIMARY KEY (id, ts TIMESERIES) NORELY; \
             ALTER TABLE `orders` ADD CONSTRAINT `fk` FOREIGN KEY (a, b) REFERENCES `users` (`id`, `ts`) NORELY;"
        );
        assert_eq!(to_norely(&children[0], children.iter()).len(), 2);
    }
}
