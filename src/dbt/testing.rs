//! Small projects and manifests for unit tests.

use std::fs;

use serde_json::{Map, Value, json};
use tempfile::TempDir;

use super::manifest::Manifest;
use super::workspace::Workspace;

pub fn folder(files: &[(&str, &str)]) -> TempDir {
    let folder = TempDir::new().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    folder
}

/// A node of the project `shop`, in the schema `main.lab`. `fields` adds to its JSON.
pub fn node(kind: &str, name: &str, fields: Value) -> Value {
    let mut node = json!({
        "unique_id": format!("{kind}.shop.{name}"), "name": name, "resource_type": kind, "package_name": "shop",
        "original_file_path": format!("{kind}s/{name}.sql"), "database": "main", "schema": "lab",
        "fqn": ["shop", name], "language": "sql", "raw_code": "select 1", "config": {"materialized": "table"},
    });
    node.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    node
}

/// A manifest of these nodes, without the project's files.
pub fn workspace(nodes: &[Value]) -> Workspace {
    let by_id = |node: &Value| (node["unique_id"].as_str().unwrap().to_owned(), node.clone());
    let metadata = json!({"dbt_schema_version": "/manifest/v12.json", "adapter_type": "databricks", "project_name": "shop"});
    let manifest =
        json!({"metadata": metadata, "nodes": nodes.iter().map(by_id).collect::<Map<_, _>>(), "macros": {}});
    let folder = folder(&[("manifest.json", &manifest.to_string())]);
    Workspace::of_manifest(Manifest::read(&folder.path().join("manifest.json")).unwrap())
}
