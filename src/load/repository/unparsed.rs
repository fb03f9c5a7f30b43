//! Reads a dbt project that dbt has not parsed, by drafting the part of its manifest that declares keys.
//!
//! The usual search for keys then runs on the draft. Only a profile gives the catalog and the schema of a
//! model, so the draft has neither.

use anyhow::Result;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde_json::{Map, Value, json};

use crate::dbt::jinja::literal::Call;
use crate::dbt::jinja::tags::{blocks, tags};
use crate::dbt::jinja::{Renderer, is_template};
use crate::dbt::manifest::{Manifest, Node, Phase};
use crate::dbt::project::config::{Layers, adapter_spelling};
use crate::dbt::project::yaml::Yaml;
use crate::dbt::project::{Entry, File, Package, Project, Properties, Role};
use crate::dbt::workspace::Workspace;

/// Stands for the catalog or the schema that a profile would give.
pub const OF_TARGET: &str = "__target__";
/// The configs that name a table.
const NAMING: [&str; 5] = ["alias", "schema", "database", "target_schema", "target_database"];
/// The configs that decide whether a table gets a key, besides hooks.
const KEYING: [&str; 6] =
    ["enabled", "materialized", "contract", "persist_constraints", "sql_header", "meta"];

/// The project's files must have been read.
pub fn workspace(project: &'static Project) -> Result<Workspace> {
    let mut properties = Properties::read(project)?;
    // dbt's layers of config are looked up by node, so a first draft has only names and paths.
    let mut nodes: Vec<_> = project.all_packages().flat_map(|package| nodes(package, &properties)).collect();
    let outline = manifest(project, &nodes, &[])?;
    for word in ["alias", "schema:", "database:", "catalog:"] {
        properties.include(outline.nodes.iter().copied(), word)?;
    }
    nodes.par_iter_mut().for_each(|json| {
        if let Some(node) = outline.node(text(&json["unique_id"])).filter(|node| node.is_relation()) {
            describe(json, project, node, properties.entry(node));
        }
    });
    let macros: Vec<_> = project.all_packages().flat_map(macros).collect();
    let mut workspace = Workspace::of_manifest(manifest(project, &nodes, &macros)?);
    let vars = project.root.settings.get("vars").to_json();
    workspace.renderer = Box::leak(Box::new(Renderer::new(workspace.namespace, vars)));
    (workspace.project, workspace.properties) = (Some(project), properties);
    Ok(workspace)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn manifest(project: &Project, nodes: &[Value], macros: &[Value]) -> Result<&'static Manifest> {
    #[derive(serde::Serialize)]
    struct Draft<'a> {
        metadata: Value,
        nodes: std::collections::BTreeMap<&'a str, &'a Value>,
        macros: std::collections::BTreeMap<&'a str, &'a Value>,
    }
    let [nodes, macros] =
        [nodes, macros].map(|items| items.iter().map(|item| (text(&item["unique_id"]), item)).collect());
    let metadata = json!({
        "dbt_schema_version": "/manifest/v12.json", "adapter_type": "databricks", "project_name": project.root.name,
    });
    Manifest::parse(&*serde_json::to_vec(&Draft { metadata, nodes, macros })?)
}

fn node(package: &Package, kind: &str, name: &str, file: &File, code: &str) -> Value {
    let folders = file.name.split('/').skip(1).take(file.name.matches('/').count().saturating_sub(1));
    let fqn: Vec<_> = [&*package.name].into_iter().chain(folders).chain([name]).collect();
    json!({
        "unique_id": format!("{kind}.{}.{name}", package.name), "resource_type": kind, "name": name, "fqn": fqn,
        "package_name": package.name, "original_file_path": file.name, "database": OF_TARGET, "schema": OF_TARGET,
        "language": if file.name.ends_with(".py") { "python" } else { "sql" }, "raw_code": code,
    })
}

pub fn stem(file: &File) -> &str {
    let name = file.name.rsplit('/').next().unwrap_or_default();
    name.rsplit_once('.').map_or(name, |(stem, _)| stem)
}

fn nodes(package: &Package, properties: &Properties) -> Vec<Value> {
    let entries = || properties.entries().filter(|entry| entry.package == package.name);
    let versions: FxHashMap<_, _> = entries().flat_map(version_files).collect();
    let model_paths = package.paths("model-paths", "models").unwrap_or_default();
    let mut nodes = Vec::new();
    for file in package.files.values() {
        match file.role {
            Role::Node if model_paths.iter().any(|path| file.name.starts_with(path)) => {
                let (name, version) = versions.get(stem(file)).copied().unwrap_or((stem(file), ""));
                let mut model = node(package, "model", name, file, file.text);
                if !version.is_empty() {
                    model["unique_id"] = json!(format!("{}.v{version}", text(&model["unique_id"])));
                    model["alias"] = json!(format!("{name}_v{}", version.replace('.', "_")));
                    model["version"] = json!(version);
                }
                nodes.push(model);
            }
            Role::Seed => nodes.push(node(package, "seed", stem(file), file, "")),
            Role::Snapshots => nodes.extend(
                blocks(file.text)
                    .into_iter()
                    .map(|block| node(package, "snapshot", block.name, file, &file.text[block.inside])),
            ),
            _ => {}
        }
    }
    let in_yaml =
        entries().filter(|entry| entry.section == "snapshots" && entry.yaml.find("relation").is_some());
    nodes.extend(in_yaml.map(|entry| node(package, "snapshot", entry.name(), entry.file, "")));
    nodes.extend(entries().filter(|entry| entry.section == "sources").map(|entry| source(package, entry)));
    nodes.extend(package.on_run_hooks().enumerate().map(|(number, hook)| {
        node(package, "operation", &format!("on-run-{number}"), package.project_file, hook.text())
    }));
    nodes
}

/// The names that the files of a versioned model can have, each with the model and the version.
fn version_files(entry: &Entry) -> Vec<(String, (&'static str, &'static str))> {
    let (name, versions) = (entry.name(), entry.yaml.get("versions").items());
    let latest = versions.last().map(|last| entry.yaml.get("latest_version").or(last.get("v")).text());
    let files = versions.iter().map(|version| {
        let (number, file) = (version.get("v").text(), version.get("defined_in").text());
        (if file.is_empty() { format!("{name}_v{number}") } else { file.to_owned() }, (name, number))
    });
    latest.map(|latest| (name.to_owned(), (name, latest))).into_iter().chain(files).collect()
}

fn source(package: &Package, entry: &Entry) -> Value {
    let (source, mut table) = (entry.source, node(package, "source", entry.name(), entry.file, ""));
    let source_name = source.get("name").text();
    table["unique_id"] = json!(format!("source.{}.{source_name}.{}", package.name, entry.name()));
    table["source_name"] = json!(source_name);
    for (field, written) in [
        ("database", source.get("database").or(source.get("catalog"))),
        ("schema", source.get("schema").or(source.get("name"))),
        ("identifier", entry.yaml.get("identifier").or(entry.yaml.get("name"))),
    ] {
        if !written.is_null() && !is_template(written.text()) {
            table[field] = json!(written.text());
        }
    }
    table
}

fn macros(package: &Package) -> Vec<Value> {
    let files = package.files.values().filter(|file| file.role == Role::Macros);
    let blocks = files.flat_map(|file| blocks(file.text).into_iter().map(move |block| (file, block)));
    let macros = blocks.filter(|(_, block)| block.keyword == "macro").map(|(file, block)| {
        let mut found = node(package, "macro", block.name, file, "");
        found["macro_sql"] = json!(file.text[block.span]);
        found
    });
    macros.collect()
}

/// Adds what the YAML and the `config()` calls say.
fn describe(json: &mut Value, project: &Project, node: &Node, entry: Option<Entry>) {
    let (layers, code) = (Layers::of(project, node, entry.as_ref()), node.raw_code.text());
    let calls = tags(&code).filter(|tag| tag.calls("config")).filter_map(|tag| Call::parse(tag.body));
    let in_code: Map<_, _> = calls.flat_map(|call| call.named).collect();
    let mut config =
        json!({"materialized": if node.resource_type == "model" { "view" } else { node.resource_type.0 }});
    for key in NAMING.into_iter().chain(KEYING) {
        let literal = in_code.get(key).or_else(|| in_code.get(adapter_spelling(key)?)).cloned();
        match literal.or_else(|| Some(layers.get(key)?.0.to_json())) {
            // dbt would render these, with values that only a run has.
            Some(value) if NAMING.contains(&key) && (!value.is_string() || is_template(text(&value))) => {}
            Some(value) => config[key] = value,
            None => {}
        }
    }
    for phase in Phase::BOTH {
        let own = in_code.get(phase.underscored()).into_iter();
        let own = own.flat_map(|hooks| hooks.as_array().map_or(std::slice::from_ref(hooks), Vec::as_slice));
        let own = own.filter_map(|hook| hook.get("sql").unwrap_or(hook).as_str());
        let hooks = layers.hooks(phase).into_iter().map(|hook| hook.sql).chain(own);
        config[phase.hyphenated()] = hooks.map(|sql| json!({"sql": sql})).collect();
    }
    if config["alias"].is_string() {
        json["alias"] = config["alias"].clone();
    }
    json["config"] = config;
    if let Some(entry) = entry {
        let columns = entry.columns().into_iter().map(|column| {
            let mut fields = column.to_json();
            if column.is_map() {
                fields["constraints"] = constraints(column.get("constraints").items());
            }
            (column.get("name").text(), fields)
        });
        json["columns"] = columns.collect();
        json["constraints"] = constraints(entry.constraints());
        json["meta"] = entry.yaml.get("meta").to_json();
    }
}

/// dbt drops the fields that it does not know, such as `rely: true`.
fn constraints(written: &[Yaml]) -> Value {
    let fields = ["type", "expression", "columns", "to", "to_columns"];
    let kept =
        |item: &Yaml| fields.iter().map(|field| (*field, item.get(field).to_json())).collect::<Value>();
    written.iter().map(kept).collect()
}
