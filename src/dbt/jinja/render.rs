//! Renders a node's templates with the project's macros, and records what the result depends on.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use minijinja::value::Kwargs;
use minijinja::{Environment, Error, ErrorKind, Value};

use super::context::context;
use super::mutable::mutable;
use super::namespace::Namespace;
use super::translate::{ENTRY, translate};
use crate::dbt::manifest::{Macro, Node};

/// Stands in rendered text for a value that only the warehouse or the command line has.
pub const UNKNOWN: &str = "__unknown__";
/// Instructions for one template with all the macros that it calls.
const FUEL: u64 = 200_000;
const CALL_DEPTH: usize = 40;

/// Values to use for inputs such as `target.name` or `var:strict`, in place of their defaults.
pub type Assumptions = BTreeMap<String, Value>;

pub struct Renderer {
    pub namespace: &'static Namespace,
    /// The `vars` of `dbt_project.yml`.
    pub vars: serde_json::Value,
    environment: Environment<'static>,
}

#[derive(Debug, Default)]
pub struct Rendered {
    pub text: String,
    /// SQL sent with `run_query` or `statement` on the way, or set as the `sql_header`.
    pub statements: Vec<String>,
    /// The hooks given to `config()`.
    pub hooks: Vec<String>,
    /// What was read that can differ between runs.
    pub inputs: BTreeSet<String>,
    /// Why the result is incomplete, if it is.
    pub failure: Option<String>,
    /// The failure is an error that the template raises on purpose.
    pub has_raised: bool,
}

impl Renderer {
    pub fn new(namespace: &'static Namespace, vars: serde_json::Value) -> Self {
        let mut environment = Environment::new();
        environment.set_fuel(Some(FUEL));
        environment.set_auto_escape_callback(|_| minijinja::AutoEscape::None);
        environment.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
        environment.add_filter("mutable", mutable);
        for conversion in ["as_text", "as_bool", "as_number", "as_native"] {
            environment.add_filter(conversion, |value: Value| value);
        }
        environment.set_loader(move |name| {
            let found = name.split_once('.').and_then(|(package, name)| namespace.qualified(package, name));
            found.map(|found| translate(&found.macro_sql.text(), true)).transpose()
        });
        Self { namespace, vars, environment }
    }

    /// A variable's value in `dbt_project.yml`, as a node of `package` sees it.
    pub fn var(&self, name: &str, package: &str) -> Option<&serde_json::Value> {
        self.vars[package].get(name).or(self.vars.get(name))
    }

    /// Renders a template as dbt would for `node`.
    pub fn template(
        &'static self,
        template: &str,
        node: &'static Node,
        assumptions: &Assumptions,
    ) -> Rendered {
        self.run(node, assumptions, |run| run.render(template).map(Value::from))
    }

    /// Renders a generic test: its macro, called with the arguments from the YAML.
    pub fn generic_test(&'static self, test: &'static Node, found: &'static Macro) -> Rendered {
        self.run(test, &Assumptions::new(), |run| {
            let arguments = test.test_metadata.get("kwargs").fields().0.into_iter();
            let arguments = arguments.map(|(name, value)| Ok((name.0, run.argument(&value.value())?)));
            run.call(found, &[arguments.collect::<Result<Kwargs, Error>>()?.into()])
        })
    }

    /// Renders an implementation of dbt's `unique`, which takes its arguments by position.
    pub fn unique_test(&'static self, test: &'static Node, found: &'static Macro) -> Rendered {
        self.run(test, &Assumptions::new(), |run| {
            let argument = |name| run.argument(&test.test_metadata.get("kwargs").get(name).value());
            run.call(found, &[argument("model")?, argument("column_name")?])
        })
    }

    fn run(
        &'static self,
        node: &'static Node,
        assumptions: &Assumptions,
        render: impl FnOnce(&Arc<Run>) -> Result<Value, Error>,
    ) -> Rendered {
        let run =
            Arc::new(Run { renderer: self, node, assumptions: assumptions.clone(), trace: Mutex::default() });
        let result = render(&run).map(|value| value.to_string());
        let mut rendered = std::mem::take(&mut run.trace().rendered);
        match result {
            Ok(text) => rendered.text = text,
            Err(error) => {
                rendered.failure = Some(error.detail().map_or(error.kind().to_string(), str::to_owned))
            }
        }
        rendered
    }
}

/// One rendering, shared by all the macros that it calls.
pub(super) struct Run {
    pub renderer: &'static Renderer,
    pub node: &'static Node,
    assumptions: Assumptions,
    trace: Mutex<Trace>,
}

#[derive(Default)]
pub(super) struct Trace {
    pub rendered: Rendered,
    /// Set by `return()`, which then unwinds its macro with an error.
    pub returned: Option<Value>,
    depth: usize,
    fuel_used: u64,
}

pub(super) fn failure(reason: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidOperation, reason.into())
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
        self.nested(|| self.renderer.environment.render_str(&translate(template, false)?, context(self)))
    }

    pub fn call(self: &Arc<Self>, found: &Macro, arguments: &[Value]) -> Result<Value, Error> {
        let package = if self.renderer.namespace.manifest.is_internal(&found.package_name) {
            "dbt"
        } else {
            found.package_name.0
        };
        let template = self.renderer.environment.get_template(&format!("{package}.{}", found.name))?;
        let result = self.nested(|| {
            template.render_captured(context(self))?.with_state_mut(|state| {
                let entry = state.lookup(ENTRY).filter(|entry| !entry.is_undefined());
                let result = entry
                    .ok_or_else(|| failure(format!("`{}` has no body", found.name)))?
                    .call(state, arguments);
                self.trace().fuel_used += state.fuel_levels().map_or(0, |(used, _)| used);
                result
            })
        });
        self.trace().returned.take().map_or(result, Ok)
    }

    fn nested<T>(&self, render: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
        {
            let mut trace = self.trace();
            if trace.depth >= CALL_DEPTH || trace.fuel_used >= FUEL {
                return Err(failure("its macros do not come to an end"));
            }
            trace.depth += 1;
            trace.fuel_used += 10;
        }
        let result = render();
        self.trace().depth -= 1;
        result
    }

    /// dbt renders the strings in a test's arguments, and evaluates those that look like a call.
    fn argument(self: &Arc<Self>, value: &serde_json::Value) -> Result<Value, Error> {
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
                        .renderer
                        .environment
                        .compile_expression_owned(expression.to_owned())?
                        .eval(context(self)),
                    None if super::is_template(text) => self.render(text).map(Value::from),
                    None => Ok(text.into()),
                }
            }
            Json::Array(items) => items.iter().map(|item| self.argument(item)).collect(),
            other => Ok(minijinja::value::Serde(other).into()),
        }
    }
}
