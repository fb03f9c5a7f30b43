//! The live keys in a saved `audit --format json`.

use memchr::memmem;

use super::found::{Found, Key};
use super::json::Json;
use super::name::TableName;
use super::text::Text;

/// An audit does not hold the word RELY, so two fields of its keys give it away.
pub fn may_be_audit(bytes: &[u8]) -> bool {
    [b"\"declared\"".as_slice(), b"\"violations\""].iter().all(|field| memmem::find(bytes, field).is_some())
}

pub fn read(text: &Text, found: &mut Found) -> Result<(), String> {
    let audit = Json::parse(text)?;
    let name = |table: Json| TableName::default().resolve(&table.string().split('.').collect::<Vec<_>>());
    let key = |key: Json| {
        let (table, parent) = (key.get("table").text(), key.get("references").get("table"));
        Some(Key {
            table: name(key.get("table")),
            kind: serde_json::from_value(key.get("kind").string().into()).ok()?,
            columns: key.get("columns").items().into_iter().map(Json::string).collect(),
            parent: parent.exists().then(|| name(parent)),
            place: table.place(0..table.len())?,
            is_live: true,
        })
    };
    if audit.get("schemas").exists() {
        found.keys.extend(audit.get("keys").items().into_iter().filter_map(key));
    }
    Ok(())
}
