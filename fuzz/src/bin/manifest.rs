//! The reading of a manifest's nodes, against serde_json on the whole text.

#![no_main]

use std::io::Cursor;

use dbt_rely_fix::dbt::manifest::Manifest;
use serde_json::Value;

const HEAD: &str = r#"{"metadata": {"dbt_schema_version": "/manifest/v12.json"}, "nodes": {
    "model.shop.a": {"name": "a", "config": {"enabled": true}}, "model.shop.b": {"#;

libfuzzer_sys::fuzz_target!(|fields: &str| {
    let text = format!("{HEAD}{fields}}}}}}}");
    let Ok(manifest) = Manifest::parse(Cursor::new(&text)) else {
        // Balanced fields cannot leave their node.
        return assert!(serde_json::from_str::<Value>(&format!("{{{fields}}}")).is_err());
    };
    for node in manifest.all_nodes() {
        _ = (node.config("meta").items(), node.column_list(), node.raw_code.text(), node.is_enabled());
    }
    // We take Python's numbers too.
    if !["NaN", "Infinity"].iter().any(|word| fields.contains(word)) {
        serde_json::from_str::<serde::de::IgnoredAny>(&text).unwrap();
    }
});
