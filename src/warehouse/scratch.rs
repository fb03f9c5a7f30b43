//! A dbt project in a temporary folder, with the user's profile and none of their models or hooks.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use crate::dbt::command::{Dbt, temporary_folder};
use crate::dbt::jinja::{is_template, literal};
use crate::dbt::manifest::Manifest;
use crate::dbt::project::{PROJECT_FILE, Package};
use crate::generated::macros;
use crate::progress::Step;
use crate::verbose::verbose;

const FACT: &str = "dbt-rely-fix-fact ";
const RUN: [&str; 3] = ["run", "--no-fail-fast", "--no-defer"];

pub type Rows = Vec<Vec<String>>;

pub struct Scratch {
    pub settings: Value,
    pub is_dbt_2: bool,
    files: BTreeMap<String, String>,
}

/// What the probes of a run logged, and how each model ended.
#[derive(Default)]
pub struct ProbeResults {
    /// By model and topic.
    logged: BTreeMap<(String, String), Rows>,
    /// By model: dbt's message, unless it succeeded.
    outcomes: BTreeMap<String, Option<String>>,
    pub adapter_version: String,
}

/// These settings of a package, as they are written.
pub fn settings_of(package: &Package, names: &[&str]) -> Value {
    let settings = names.iter().map(|name| (*name, package.settings.get(name).to_json()));
    settings.filter(|(_, value)| !value.is_null()).chain([("name", json!(package.name))]).collect()
}

/// dbt renders most YAML, so a name that looks like Jinja is written as Jinja that gives it.
pub fn unrendered(name: &str) -> String {
    if is_template(name) { format!("{{{{ {} }}}}", literal::string(name)) } else { name.to_owned() }
}

impl Scratch {
    pub fn new(root: &Package, manifest: &Manifest, own_macros: &str) -> Self {
        let settings = settings_of(root, &["profile", "flags", "quoting", "vars"]);
        let is_dbt_2 = manifest.metadata.dbt_version.starts_with("2.");
        let mut scratch = Self { settings, is_dbt_2, files: BTreeMap::new() };
        scratch.add("macros/probes.sql", include_str!("../../templates/warehouse/probe.sql"));
        scratch.add("macros/probes.sql", own_macros);
        scratch
    }

    /// Appends to a file.
    pub fn add(&mut self, path: &str, text: &str) {
        *self.files.entry(path.to_owned()).or_default() += &format!("{text}\n");
    }

    /// Adds these macros of ours and all that they call, as far as they are `wanted`.
    pub fn add_shipped(&mut self, names: &[&str], wanted: impl Fn(&str) -> bool) {
        let needed = macros::files_for(names.iter().copied()).into_iter().flat_map(macros::defined_in);
        for text in needed.filter(|name| wanted(name)).filter_map(macros::definition) {
            self.add("macros/shipped.sql", text);
        }
    }

    pub fn add_model(&mut self, name: &str, code: &str) {
        self.add(&format!("models/{name}.sql"), code);
    }

    /// A model that only evaluates a Jinja expression.
    pub fn add_probe(&mut self, name: &str, expression: &str) {
        let code = format!("{{% if execute %}}{{% do {expression} %}}{{% endif %}}");
        self.add_model(name, &format!("{{{{ config(materialized='probe') }}}}\n{code}"));
    }

    pub fn run(&self, dbt: &Dbt, title: &str) -> Result<ProbeResults> {
        let mut results = ProbeResults::default();
        self.run_into(&mut results, dbt, title).map(|()| results)
    }

    /// Like [`Self::run`], but `results` keeps what was logged before a failure.
    pub fn run_into(&self, results: &mut ProbeResults, dbt: &Dbt, title: &str) -> Result<()> {
        let folder = temporary_folder()?;
        self.write(folder.path()).context("cannot write a temporary dbt project")?;
        let (step, mut done) = (Step::start(title), 0);
        let output = folder.path().join("target");
        let models = self.files.keys().filter(|path| path.starts_with("models/")).count();
        // dbt 2 warns of this flag, which `warn_error` would make an error.
        let words: Vec<_> =
            RUN.into_iter().chain((!self.is_dbt_2).then_some("--no-populate-cache")).collect();
        let path = dbt.run(&words, folder.path(), &output, "run_results.json", &step, |event| {
            results.read_event(event);
            if event["info"]["name"] == "LogModelResult" {
                done += 1;
                step.advance(done, models as u64);
            }
        })?;
        let artifact = serde_json::from_slice(&fs::read(path)?).context("cannot read dbt's results")?;
        results.read_run_results(&artifact);
        Ok(())
    }

    fn write(&self, folder: &Path) -> std::io::Result<()> {
        for (path, text) in &self.files {
            let path = folder.join(path);
            fs::create_dir_all(path.parent().unwrap_or(folder))?;
            fs::write(path, text)?;
        }
        fs::write(folder.join(PROJECT_FILE), self.settings.to_string())
    }
}

impl ProbeResults {
    fn read_event(&mut self, event: &Value) {
        if let Some(version) = event["data"]["adapter_version"].as_str() {
            self.adapter_version = version.trim_start_matches('=').to_owned();
        }
        // dbt 2 gives the cause of a model's failure only in its log.
        if event["info"]["name"] == "Generic"
            && event["info"]["level"] == "error"
            && let Some(id) = event["data"]["node_info"]["unique_id"].as_str()
        {
            let message = event["info"]["msg"].as_str().unwrap_or_default();
            self.outcomes.insert(name_in(id).to_owned(), Some(cause_in(message)));
        }
        let fact = event["info"]["msg"].as_str().and_then(|message| message.strip_prefix(FACT));
        if let Some((model, topic, rows)) = fact.and_then(|fact| serde_json::from_str(fact).ok()) {
            self.logged.insert((model, topic), rows);
        }
    }

    fn read_run_results(&mut self, results: &Value) {
        for result in results["results"].as_array().into_iter().flatten() {
            let text = |field: &str| result[field].as_str().unwrap_or_default();
            let model = name_in(text("unique_id"));
            let failure = (text("status") != "success").then(|| cause_in(text("message")));
            verbose!("the scratch model {model} ended with {}", failure.as_deref().unwrap_or("success"));
            self.outcomes.entry(model.to_owned()).or_insert(failure);
        }
    }

    /// dbt's message if the model failed. A model that dbt says nothing of did not succeed.
    pub fn outcome(&self, model: &str) -> Result<(), String> {
        match self.outcomes.get(model) {
            Some(None) => Ok(()),
            Some(Some(message)) if !message.is_empty() => Err(message.clone()),
            _ => Err("dbt did not run the query".to_owned()),
        }
    }

    pub fn rows(&self, model: &str, topic: &str) -> Result<&Rows, String> {
        self.logged
            .get(&(model.to_owned(), topic.to_owned()))
            .ok_or_else(|| self.outcome(model).err().unwrap_or("dbt's log holds no result".to_owned()))
    }

    /// Has any model or hook logged this topic?
    pub fn has(&self, topic: &str) -> bool {
        self.logged.keys().any(|logged| logged.1 == topic)
    }

    /// How many rows a test returned.
    pub fn count(&self, model: &str) -> Result<usize, String> {
        let cell = self.rows(model, "count")?.concat().concat();
        cell.parse().map_err(|_| format!("the warehouse gave `{cell}` for a count"))
    }

    /// Does the model's query scan that many tables? None if there is no plan to tell from.
    pub fn scans(&self, model: &str, tables: usize) -> Option<bool> {
        Some(super::plan::scans(&self.rows(model, "plan").ok()?.concat().join("\n"))? >= tables)
    }
}

fn name_in(unique_id: &str) -> &str {
    unique_id.rsplit('.').next().unwrap_or_default()
}

/// dbt's message without the lines that point into the scratch project, and without a query plan.
fn cause_in(message: &str) -> String {
    let is_frame = |line: &&str| {
        line.is_empty()
            || line.ends_with(".sql)")
            || line.ends_with(" Error")
            || line.starts_with("compiled ")
    };
    let mut lines = Vec::new();
    let before_trace = message.split("\n(in ").next().unwrap_or_default();
    for line in before_trace.lines().map(str::trim).filter(|line| !is_frame(line)) {
        lines.push(line);
        if line.contains("SQLSTATE") {
            break;
        }
    }
    if lines.is_empty() { message.trim().to_owned() } else { lines.join(" ") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn silence_is_no_success() {
        let mut results = ProbeResults::default();
        results.read_event(&json!({"info": {"msg": format!(r#"{FACT}["a", "count", [["3"]]]"#)}}));
        results.read_run_results(&json!({"results": [
            {"unique_id": "model.shop.a", "status": "success"},
            {"unique_id": "model.shop.mute", "status": "success"},
            {"unique_id": "model.shop.skipped", "status": "skipped", "message": null},
            {"unique_id": "model.shop.denied", "status": "error", "message":
                "Runtime Error in model denied (models/denied.sql)\n  Database Error\n    No. SQLSTATE: 42501\n+- Plan"},
        ]}));
        assert_eq!(results.count("a"), Ok(3));
        assert_eq!(results.count("denied"), Err("No. SQLSTATE: 42501".to_owned()));
        assert!(results.count("mute").is_err());
        assert!(results.outcome("skipped").is_err() && results.outcome("absent").is_err());
    }
}
