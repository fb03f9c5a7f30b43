//! Keys as the catalog has them, read from DESCRIBE TABLE EXTENDED.

use std::fmt;

use crate::databricks::{ddl, sql};
use crate::model::Kind;

/// Catalog, schema and table, in lower case as Unity Catalog stores them.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Table(pub [String; 3]);

impl Table {
    pub fn new(parts: [&str; 3]) -> Self {
        Self(parts.map(str::to_lowercase))
    }

    /// A name of one to three parts, with the rest taken from this table.
    pub fn resolve(&self, name: &[String]) -> Self {
        let mut parts = self.0.clone();
        for (part, given) in parts.iter_mut().rev().zip(name.iter().rev()) {
            *part = given.to_lowercase();
        }
        Self(parts)
    }

    pub fn quoted(&self) -> String {
        sql::quoted_name(&self.0)
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.0.join(".").trim_start_matches('.'))
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LiveKey {
    pub table: Table,
    pub name: String,
    pub kind: Kind,
    pub columns: Vec<String>,
    pub parent: Option<Table>,
    /// Empty if the definition leaves the parent's primary key implied.
    pub parent_columns: Vec<String>,
    pub rely: bool,
    /// The column list as it was described, which keeps TIMESERIES.
    pub written_columns: String,
}

impl fmt::Display for LiveKey {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} ({})", self.kind, self.columns.join(", "))
    }
}

/// A constraint that cannot be understood might be RELY, so it is an error.
pub fn described_keys(table: &Table, rows: &[Vec<String>]) -> Result<Vec<LiveKey>, String> {
    let rows: Vec<_> =
        rows.iter().filter_map(|row| Some((row.first()?.trim(), row.get(1)?.trim()))).collect();
    let section = rows.iter().skip_while(|row| **row != ("# Constraints", "")).skip(1);
    section
        .take_while(|(_, definition)| !definition.is_empty())
        .filter(|(_, definition)| !sql::tokens(definition).next().is_some_and(|token| token.is("check")))
        .map(|(name, definition)| {
            key(table, name, definition)
                .ok_or_else(|| format!("the constraint `{name}` has an unknown form: {definition}"))
        })
        .collect()
}

fn key(table: &Table, name: &str, text: &str) -> Option<LiveKey> {
    let ddl::Definition { kind, columns, parent, parent_columns, rely } = ddl::definitions(text).pop()?;
    let tokens = sql::code(text);
    let first = |symbol| tokens.iter().find(|token| token.is(symbol));
    let is_foreign = kind == Kind::ForeignKey;
    if columns.is_empty() || is_foreign == parent.is_empty() {
        return None;
    }
    // An option that the grammar does not know may stand before RELY.
    let mut options = tokens.iter().rev().take_while(|token| !token.is(")"));
    Some(LiveKey {
        table: table.clone(),
        name: name.to_owned(),
        kind,
        columns,
        parent: is_foreign.then(|| table.resolve(&parent)),
        parent_columns,
        rely: rely || options.any(|token| token.is("rely")),
        written_columns: text.get(first("(")?.span.start..first(")")?.span.end)?.to_owned(),
    })
}

#[cfg(test)]
pub mod tests {
    use super::*;

    pub fn describe(table: &str, constraints: &[(&str, &str)]) -> Result<Vec<LiveKey>, String> {
        let before = [("id", "bigint"), ("", ""), ("Comment", "UNIQUE (id) RELY"), ("# Constraints", "")];
        let after = [("", ""), ("# Other", ""), ("x", "UNIQUE (id) RELY")];
        let rows = before.iter().chain(constraints).chain(&after);
        let rows: Vec<_> = rows.map(|(name, text)| vec![name.to_string(), text.to_string()]).collect();
        described_keys(&Table::new(["main", "shop", table]), &rows)
    }

    #[test]
    fn reads_rely_in_each_spelling() {
        for (text, rely) in [
            ("PRIMARY KEY (`id`)", false),
            ("PRIMARY KEY (id) NOT ENFORCED NORELY", false),
            ("PRIMARY KEY (`id`) RELY", true),
            ("PRIMARY KEY (id) NOT ENFORCED RELY", true),
            ("CONSTRAINT pk PRIMARY KEY (id) rely not enforced", true),
            ("UNIQUE (`id`) SOME NEW OPTION RELY", true),
        ] {
            let keys = describe("orders", &[("pk", text)]).unwrap();
            assert_eq!((keys.len(), &*keys[0].columns[0], keys[0].rely), (1, "id", rely), "{text}");
        }
        assert!(!describe("orders", &[("rely", "PRIMARY KEY (rely)")]).unwrap()[0].rely);
    }

    #[test]
    fn reads_columns_and_parents() {
        let keys = describe(
            "orders",
            &[
                ("a,(b)", "PRIMARY KEY (`a``b)`, `ts` TIMESERIES) RELY"),
                ("positive", "CHECK (id > 0)"),
                ("fk", "FOREIGN KEY (`user`) REFERENCES `Other`.`default`.`users` (`user_id`) RELY"),
                ("near", "FOREIGN KEY (user) REFERENCES users"),
            ],
        )
        .unwrap();
        assert_eq!(keys[0].columns, ["a`b)", "ts"]);
        assert_eq!(keys[0].written_columns, "(`a``b)`, `ts` TIMESERIES)");
        assert_eq!(keys[1].parent, Some(Table::new(["other", "default", "users"])));
        assert_eq!(keys[1].parent_columns, ["user_id"]);
        assert_eq!(keys[2].parent, Some(Table::new(["main", "shop", "users"])));
    }

    #[test]
    fn refuses_what_it_cannot_read() {
        for text in ["PRIMARY KEY RELY", "FOREIGN KEY (a) RELY", "NATURAL KEY (a) RELY", "UNIQUE (a + 1)"] {
            assert!(describe("orders", &[("key", text)]).is_err(), "{text}");
        }
    }
}
