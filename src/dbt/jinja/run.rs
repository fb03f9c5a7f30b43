//! The state of one rendering: its limits, the inputs that it has read, and the statements that it has sent.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use minijinja::{Environment, Error, Value};

use super::namespace::Namespace;
use super::tags::is_template;
use super::translate::{ENTRY, failure, translate};
use crate::dbt::manifest::{Macro, Node};
use crate::memo::Memo;

/// Stands in rendered text for a value that only the warehouse or the command line has.
pub const UNKNOWN: &str = "__unknown__";
/// The input that stands for all values which exist only while dbt runs, such as a query's result.
pub const WAREHOUSE: &str = "warehouse";
/// Instructions for one template with all the macros that it calls.
pub const FUEL: u64 = 200_000;
const CALL_DEPTH: usize = 40;

/// Values to use for inputs such as `target.name` or `var:strict`, in place of their defaults.
pub type Assumptions = BTreeMap<String, Value>;

#[derive(Debug, Default)]
pub struct Rendered {
    pub text: String,
    /// SQL sent with `run_query` or `statement` on the way, or set as the `sql_header`.
    pub statements: Vec<String>,
    /// The hooks given to `config()`.
    pub hooks: Vec<String>,
    /// All that was given to `config()`.
    pub configs: Vec<(String, serde_json::Value)>,
    /// What was read that can differ between runs.
    pub inputs: BTreeSet<String>,
    /// Why the result is incomplete, if it is.
    pub failure: Option<String>,
    /// The failure is an error that the template raises on purpose.
    pub has_raised: bool,
    /// How many instructions it took.
    pub fuel_used: u64,
}

impl Rendered {
    /// All the SQL that is sent.
    pub fn scripts(&self) -> impl Iterator<Item = &str> {
        self.statements.iter().chain([&self.text]).map(String::as_str)
    }
}

/// The project's variables.
pub struct Vars(pub serde_json::Value);

impl Vars {
    /// A variable's value, as a node of `package` sees it.
    pub fn get(&self, name: &str, package: &str) -> Option<&serde_json::Value> {
        self.0[package].get(name).or(self.0.get(name))
    }

    /// Each name with its value, also those that are set for one package.
    pub fn all(&self) -> impl Iterator<Item = (&str, &serde_json::Value)> {
        let global = || self.0.as_object().into_iter().flatten();
        let scoped = global().filter_map(|(_, value)| value.as_object()).flatten();
        global().chain(scoped).map(|(name, value)| (name.as_str(), value))
    }
}

/// Values of the manifest, by their address. Hooks read `model.config` again under each variable that is tried.
pub(super) type Decoded = Memo<usize, Value>;

/// One rendering, shared by all the macros that it calls.
pub(super) struct Run {
    pub namespace: &'static Namespace,
    pub vars: &'static Vars,
    pub decoded: &'static Decoded,
    pub environment: &'static Environment<'static>,
    /// Gives the names that a template can use, such as `ref` and `this`.
    pub context: fn(&Arc<Self>) -> Value,
    pub node: &'static Node,
    pub assumptions: Assumptions,
    pub trace: Mutex<Trace>,
}

#[derive(Default)]
pub(super) struct Trace {
    pub rendered: Rendered,
    /// Set by `return()`, which then unwinds its macro with an error.
    pub returned: Option<Value>,
    depth: usize,
}

impl Run {
    pub fn trace(&self) -> MutexGuard<'_, Trace> {
        self.trace.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Reads a value that can differ between runs.
    pub fn input(&self, name: String, default: Value) -> Value {
        let value = self.assumptions.get(&name).cloned().unwrap_or(default);
        self.trace().rendered.inputs.insert(name);
        value
    }

    pub fn render(self: &Arc<Self>, template: &str) -> Result<String, Error> {
        self.nested(|| self.environment.render_str(&translate(template, false)?, (self.context)(self)))
    }

    pub fn call(self: &Arc<Self>, found: &Macro, arguments: &[Value]) -> Result<Value, Error> {
        let is_internal = self.namespace.manifest.is_internal(&found.package_name);
        let package = if is_internal { "dbt" } else { found.package_name.0 };
        let template = self.environment.get_template(&format!("{package}.{}", found.name))?;
        let result = self.nested(|| {
            template.render_captured((self.context)(self))?.with_state_mut(|state| {
                let entry = state.lookup(ENTRY).filter(|entry| !entry.is_undefined());
                let result = entry
                    .ok_or_else(|| failure(format!("`{}` has no body", found.name)))?
                    .call(state, arguments);
                self.trace().rendered.fuel_used += state.fuel_levels().map_or(0, |(used, _)| used);
                result
            })
        });
        self.trace().returned.take().map_or(result, Ok)
    }

    fn nested<T>(&self, render: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
        {
            let mut trace = self.trace();
            if trace.depth >= CALL_DEPTH || trace.rendered.fuel_used >= FUEL {
                return Err(failure("its macros do not come to an end"));
            }
            trace.depth += 1;
            trace.rendered.fuel_used += 10;
        }
        let result = render();
        self.trace().depth -= 1;
        result
    }

    /// dbt renders the strings in a test's arguments, and evaluates those that look like a call.
    pub fn argument(self: &Arc<Self>, value: &serde_json::Value) -> Result<Value, Error> {
        use serde_json::Value as Json;
        match value {
            Json::String(text) => {
                let text = text.trim();
                let is_call = ["ref", "source", "var", "env_var"].iter().any(|name| {
                    text.strip_prefix(name).is_some_and(|rest| rest.trim_start().starts_with('('))
                });
                let whole = text.strip_prefix("{{").and_then(|rest| rest.strip_suffix("}}"));
                match whole.filter(|inner| !inner.contains("{{")).or(is_call.then_some(text)) {
                    Some(expression) => self
                        .environment
                        .compile_expression_owned(expression.to_owned())?
                        .eval((self.context)(self)),
                    None if is_template(text) => self.render(text).map(Value::from),
                    None => Ok(text.into()),
                }
            }
            Json::Array(items) => items.iter().map(|item| self.argument(item)).collect(),
            other => Ok(minijinja::value::Serde(other).into()),
        }
    }
}
