//! Whatever its layout, the manifest must read as one JSON value does.

use std::io::Cursor;

use dbt_rely_fix::dbt::manifest::{Manifest, Node};
use serde_json::{Value, json};

/// With text that looks like the start of an entry, and sections that we do not use.
fn manifest() -> Value {
    let node = |index: usize| {
        let decoys = (0..index % 3).map(|decoy| {
            (format!("model.shop.decoy_{decoy}"), json!({"name": "décoy 🦆", "version": -1.5e-7}))
        });
        json!({
            "name": format!("n{index}"),
            "version": index / 2,
            "raw_code": r#"select '"model.shop.quoted": {"name": "é"}, '"#.repeat(index % 7 * 20),
            "config": {"enabled": index % 5 < 3, "meta": decoys.collect::<Value>()},
            "depends_on": {"nodes": [format!("model.shop.n{}", index / 3)]},
            "test_metadata": (index % 4 > 1).then(|| json!({"name": "unique"})),
        })
    };
    let section = |kind: &str, range: std::ops::Range<usize>, entry: &dyn Fn(usize) -> Value| -> Value {
        range.map(|index| (format!("{kind}.shop.n{index}"), entry(index))).collect()
    };
    json!({
        "metadata": {"dbt_schema_version": "https://schemas.getdbt.com/dbt/manifest/v12.json"},
        "disabled": section("model", 300..400, &|index| json!([node(index), node(index + 1)])),
        "macros": section("macro", 0..300, &|index| json!({"name": index, "macro_sql": "ß".repeat(index % 200)})),
        "nodes": section("model", 0..300, &node),
        "parent_map": section("model", 0..90, &|_| json!(["model.shop.n0"])),
        "unknown": section("model", 400..500, &node),
        "version": 12,
    })
}

fn read_node(node: &&Node) -> Value {
    let parents: Vec<_> = node.parents.iter().map(|id| id.0).collect();
    let config = ["enabled", "meta"].map(|key| node.config(key).value());
    json!([
        node.id.0,
        node.name.0,
        node.version.0,
        node.raw_code.text(),
        config,
        parents,
        node.test_metadata.value()
    ])
}

fn expected_node((id, node): (&String, &Value)) -> Value {
    let config = ["enabled", "meta"].map(|key| &node["config"][key]);
    let (version, parents) = (node["version"].to_string(), &node["depends_on"]["nodes"]);
    json!([id, node["name"], version, node["raw_code"], config, parents, node["test_metadata"]])
}

#[test]
fn reads_the_same_in_any_layout() {
    let value = manifest();
    let entries = |section: &str| value[section].as_object().unwrap().iter();
    let disabled = entries("disabled")
        .flat_map(|(id, list)| list.as_array().unwrap().iter().map(move |node| (id, node)));
    let (nodes, disabled): (Vec<_>, Vec<_>) =
        (entries("nodes").map(expected_node).collect(), disabled.map(expected_node).collect());
    for text in [value.to_string(), format!("{value:#}").replace('\n', "\r\n")] {
        for start in ["", " \n", "\u{feff}"] {
            let read = Manifest::parse(Cursor::new(format!("{start}{text}"))).unwrap();
            assert!(read.nodes.iter().map(read_node).eq(nodes.iter().cloned()), "nodes, after {start:?}");
            assert!(
                read.disabled.iter().map(read_node).eq(disabled.iter().cloned()),
                "disabled, after {start:?}"
            );
            let macros = read.macros.iter().map(|found| (found.id.0, found.macro_sql.value()));
            assert!(
                macros.eq(entries("macros").map(|(id, found)| (id.as_str(), found["macro_sql"].clone())))
            );
        }
    }
}

#[test]
fn damage_anywhere_is_refused() {
    let text = manifest().to_string().into_bytes();
    for at in (0..text.len()).step_by(text.len() / 23) {
        assert!(Manifest::parse(Cursor::new(&text[..at])).is_err(), "cut at {at}");
        for byte in [b'\0', 0xff] {
            let damaged = [&text[..at], &[byte], &text[at..]].concat();
            assert!(Manifest::parse(Cursor::new(damaged)).is_err(), "{byte} at {at}");
        }
    }
}

#[test]
fn python_s_non_finite_numbers_are_read() {
    let text = manifest().to_string();
    for number in ["NaN", "-Infinity"] {
        let read = Manifest::parse(Cursor::new(text.replace("-1.5e-7", number))).unwrap();
        assert_eq!((read.nodes.len(), read.disabled.len()), (300, 200));
        let meta = read.node("model.shop.n1").unwrap().config("meta").value();
        assert_eq!(meta, json!({"model.shop.decoy_0": {"name": "décoy 🦆", "version": 0}}));
    }
}

#[test]
fn escapes_in_keys_and_unusual_values_are_read() {
    let text = r#"{"metadata": {"dbt_schema_version": "/manifest/v12.json"}, "disabled": null, "nodes": {
        "model.shop.caf\u00e9": {"n": 123456789012345678901234567890,
        "columns": {"": {}, "a \"b\"": {}, "\ud83e\udd86": {}}}}}"#;
    let node = Manifest::parse(Cursor::new(text)).unwrap().node("model.shop.café").unwrap();
    assert!(node.column_list().iter().map(|column| column.0.0).eq(["", "a \"b\"", "🦆"]));
}

#[test]
fn a_value_nested_without_end_is_refused() {
    let text = format!(r#"{{"nodes": {{"a": {{"meta": {}{}}}}}}}"#, "[".repeat(1 << 20), "]".repeat(1 << 20));
    assert!(Manifest::parse(Cursor::new(text)).err().unwrap().to_string().contains("recursion limit"));
}
