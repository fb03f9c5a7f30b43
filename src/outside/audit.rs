//! The live keys in a saved `audit --format json`.

use std::path::Path;

use memchr::memmem;

use super::found::{Found, Key};
use super::json::Json;
use super::name::TableName;
use super::open::open;
use super::text::Text;

/// An audit does not hold the word RELY, so two fields of its keys give it away.
pub fn may_be_audit(bytes: &[u8]) -> bool {
    [b"\"declared\"".as_slice(), b"\"violations\""].iter().all(|field| memmem::find(bytes, field).is_some())
}

/// False for other JSON.
pub fn read(text: &Text, found: &mut Found) -> Result<bool, String> {
    let audit = Json::parse(text)?;
    let name = |table: Json| TableName::new(&table.string().split('.').collect::<Vec<_>>());
    let key = |key: Json| {
        let (table, parent) = (key.get("table").text(), key.get("references").get("table"));
        Some(Key {
            table: name(key.get("table")),
            kind: serde_json::from_value(key.get("kind").string().into()).ok()?,
            columns: key.get("columns").items().into_iter().map(Json::string).collect(),
            parent: parent.exists().then(|| name(parent)),
            parent_columns: Vec::new(),
            place: table.place(0..table.len())?,
            is_live: true,
        })
    };
    let is_audit = audit.get("schemas").exists() && audit.get("keys").exists();
    if is_audit {
        found.keys.extend(audit.get("keys").items().into_iter().filter_map(key));
    }
    Ok(is_audit)
}

/// The keys of an audit that the user names. It may be anywhere, and have any name.
pub fn audit_keys(path: &Path) -> anyhow::Result<Vec<Key>> {
    let mut found = Found::default();
    let file = open(path).map_err(|problem| problem.cause);
    let cause = match file.and_then(|file| read(&Text::of_file(&file), &mut found)) {
        Ok(true) => return Ok(found.keys),
        Ok(false) => "it has no `schemas` and `keys`".to_owned(),
        Err(cause) => cause,
    };
    anyhow::bail!(
        "{} is not a saved audit: {cause}\nSave one with `dbt-rely-fix audit --format json`.",
        path.display()
    )
}
