//! The names that dbt gives a template, as far as a manifest can supply them.

use std::fmt;
use std::sync::Arc;

use minijinja::value::{Enumerator, Object, Serde, ValueKind};
use minijinja::{Error, State, Value};

use super::run::{Run, UNKNOWN, WAREHOUSE};
use super::tags::is_template;
use super::translate::{BRANCH, failure};
use crate::databricks::sql;
use crate::dbt::manifest::{Json, Macro, Node, Phase};
use crate::text::is_listed;

/// dbt's functions that are imitated here.
const FUNCTIONS: &str = "ref source var env_var return log print render run_query statement set_sql_header \
    is_incremental get_where_subquery should_store_failures __branch";
/// Names whose values exist only while dbt runs.
const RUN_TIME: &str = "api builtins compiled_code context database_schemas dbt_version flags fromjson \
    fromyaml graph invocation_args_dict invocation_id load_relation load_result local_md5 modules \
    results run_started_at schemas selected_resources sql tojson toyaml";

pub fn context(run: &Arc<Run>) -> Value {
    DbtObject::Context.value(run)
}

#[derive(Clone, Debug)]
enum DbtObject {
    Context,
    Function(String),
    Macro(&'static Macro),
    Package(String),
    Relation(&'static Node),
    Model,
    Adapter,
    Config,
    Target,
    /// A run-time value. All that is derived from it is one too.
    Opaque,
}

struct Bound(DbtObject, Arc<Run>);

impl fmt::Debug for Bound {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl DbtObject {
    fn value(self, run: &Arc<Run>) -> Value {
        Value::from_object(Bound(self, run.clone()))
    }
}

fn json(value: Json) -> Value {
    Serde(value.value()).into()
}

/// An argument by position or by name.
fn argument(arguments: &[Value], position: usize, name: &str) -> Option<Value> {
    let named = arguments.last().filter(|last| last.is_kwargs()).and_then(|named| named.get_attr(name).ok());
    let positional = arguments.get(position).filter(|value| !value.is_kwargs()).cloned();
    positional.or(named).filter(|value| !value.is_undefined())
}

fn text(arguments: &[Value], position: usize, name: &str) -> Option<String> {
    argument(arguments, position, name).filter(|value| !value.is_none()).map(|value| value.to_string())
}

impl Bound {
    fn global(&self, name: &str) -> Option<Value> {
        let Self(_, run) = self;
        let namespace = run.namespace;
        let found = namespace.bare(name, &run.node.package_name);
        let object = match (name, found) {
            ("execute", _) => return Some(true.into()),
            ("database" | "schema", _) => return Some(self.place(name, run.node)),
            ("project_name", _) => return Some(namespace.root.as_str().into()),
            ("model", _) => DbtObject::Model,
            ("this", _) => DbtObject::Relation(run.node),
            ("adapter", _) => DbtObject::Adapter,
            ("config", _) => DbtObject::Config,
            ("target", _) => DbtObject::Target,
            (_, Some(own)) if !namespace.manifest.is_internal(&own.package_name) => DbtObject::Macro(own),
            _ if is_listed(name, FUNCTIONS) => DbtObject::Function(name.to_owned()),
            ("exceptions", _) => DbtObject::Package(name.to_owned()),
            _ if is_listed(name, RUN_TIME) => {
                self.opaque();
                DbtObject::Opaque
            }
            _ if namespace.has_package(name) => DbtObject::Package(name.to_owned()),
            _ => DbtObject::Macro(found?),
        };
        Some(object.value(run))
    }

    fn function(&self, name: &str, state: &mut State, arguments: &[Value]) -> Result<Value, Error> {
        let Self(_, run) = self;
        let first = || text(arguments, 0, "name").unwrap_or_default();
        Ok(match name {
            "ref" | "source" => DbtObject::Relation(self.referenced(name, arguments)?).value(run),
            "var" | "env_var" => {
                let first = first();
                let set = run.vars.get(&first, &run.node.package_name).filter(|_| name == "var");
                let set = match set.and_then(serde_json::Value::as_str).filter(|text| is_template(text)) {
                    // dbt renders a variable that is a string. One that fails here stays as it is written.
                    Some(text) => Some(run.render(text).unwrap_or_else(|_| text.to_owned()).into()),
                    None => set.map(|value| Serde(value).into()),
                };
                let default = set.or(argument(arguments, 1, "default"));
                run.input(format!("{name}:{first}"), default.unwrap_or(UNKNOWN.into()))
            }
            "is_incremental" | "should_store_failures" => run.input(name.to_owned(), false.into()),
            "__branch" => {
                run.input(format!("{BRANCH}{}", first()), arguments.get(1).cloned().unwrap_or_default())
            }
            "return" => {
                run.trace().returned = Some(arguments.first().cloned().unwrap_or_default());
                return Err(failure("`return` outside a macro"));
            }
            "render" => run.render(&first())?.into(),
            "get_where_subquery" => match run.namespace.replacement(name, &run.node.package_name) {
                Some(own) => run.call(own, arguments)?,
                None => arguments.first().cloned().unwrap_or_default(),
            },
            "run_query" => self.send(text(arguments, 0, "sql").unwrap_or_default()),
            "statement" | "set_sql_header" => {
                let body = argument(arguments, usize::MAX, "caller").unwrap_or_default().call(state, &[])?;
                self.send(body.to_string());
                "".into()
            }
            _ => "".into(),
        })
    }

    fn send(&self, statement: String) -> Value {
        self.1.trace().rendered.statements.push(statement);
        DbtObject::Opaque.value(&self.1)
    }

    fn referenced(&self, function: &str, arguments: &[Value]) -> Result<&'static Node, Error> {
        let names: Vec<_> = arguments.iter().filter_map(Value::as_str).collect();
        let version = text(arguments, usize::MAX, "v").or(text(arguments, usize::MAX, "version"));
        let found = self.1.namespace.manifest.referenced(function, &names, version.as_deref(), self.1.node);
        found.ok_or_else(|| failure(format!("{function}({}) is not in the manifest", names.join(", "))))
    }

    /// A node's `database` or `schema`, which the target decides.
    fn place(&self, part: &str, node: &Node) -> Value {
        self.1.input(part.to_owned(), if part == "schema" { node.schema } else { node.database }.0.into())
    }

    fn configure(&self, arguments: &[Value]) -> Value {
        let keys = Phase::BOTH.into_iter().flat_map(|phase| [phase.underscored(), phase.hyphenated()]);
        for given in keys.filter_map(|key| arguments.last()?.get_attr(key).ok()) {
            let is_list = given.kind() == ValueKind::Seq;
            let hooks = if is_list { given.try_iter().into_iter().flatten().collect() } else { vec![given] };
            for hook in hooks {
                let sql = hook.get_attr("sql").ok().filter(|sql| !sql.is_undefined()).unwrap_or(hook);
                self.1.trace().rendered.hooks.extend(sql.as_str().map(str::to_owned));
            }
        }
        if let Some(Ok(serde_json::Value::Object(given))) = arguments.last().map(serde_json::to_value) {
            self.1.trace().rendered.configs.extend(given);
        }
        if let Some(header) = arguments.last().and_then(|given| given.get_attr("sql_header").ok()) {
            self.1.trace().rendered.statements.extend(header.as_str().map(str::to_owned));
        }
        "".into()
    }

    fn opaque(&self) -> Value {
        self.1.input(WAREHOUSE.to_owned(), false.into())
    }
}

impl Object for Bound {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        let Self(object, run) = &**self;
        Some(match (object, key.as_str().unwrap_or_default()) {
            (DbtObject::Context, name) => return self.global(name),
            (DbtObject::Package(package), name) => {
                DbtObject::Macro(run.namespace.qualified(package, name)?).value(run)
            }
            (DbtObject::Model, part @ ("database" | "schema")) => self.place(part, run.node),
            (DbtObject::Model, name) if !run.node.is_generic_test() => {
                let field = Some(run.node.field(name)).filter(|field| !field.0.is_empty())?;
                run.decoded.get(field.0.as_ptr().addr(), || json(field))
            }
            (DbtObject::Relation(node), "database" | "catalog") => self.place("database", node),
            (DbtObject::Relation(node), "schema") => self.place("schema", node),
            (DbtObject::Relation(node), "identifier" | "name" | "table") => node.relation()[2].into(),
            (DbtObject::Target, "type") => "databricks".into(),
            (DbtObject::Target, name) => {
                let default = match name {
                    "database" | "catalog" => run.node.database.0,
                    "schema" => run.node.schema.0,
                    _ => UNKNOWN,
                };
                run.input(format!("target.{name}"), default.into())
            }
            _ => {
                self.opaque();
                DbtObject::Opaque.value(run)
            }
        })
    }

    fn call(self: &Arc<Self>, state: &mut State, arguments: &[Value]) -> Result<Value, Error> {
        match &self.0 {
            DbtObject::Macro(found) => self.1.call(found, arguments),
            DbtObject::Function(name) => self.function(name, state, arguments),
            DbtObject::Config => Ok(self.configure(arguments)),
            _ => Ok(self.get_value(&Value::UNDEFINED).unwrap_or_default()),
        }
    }

    fn call_method(
        self: &Arc<Self>,
        state: &mut State,
        method: &str,
        arguments: &[Value],
    ) -> Result<Value, Error> {
        let Self(object, run) = &**self;
        let first = text(arguments, 0, "macro_name").unwrap_or_default();
        let or_default = |value: Json| match value.0 {
            "" => argument(arguments, 1, "default").unwrap_or(().into()),
            _ => json(value),
        };
        Ok(match (object, method) {
            (DbtObject::Adapter, "dispatch") => {
                let namespace = text(arguments, 1, "macro_namespace");
                let found = run.namespace.dispatch(&first, namespace.as_deref(), &run.node.package_name);
                DbtObject::Macro(found.ok_or_else(|| failure(format!("nothing implements `{first}`")))?)
                    .value(run)
            }
            (DbtObject::Adapter, "quote") => format!("`{first}`").into(),
            (DbtObject::Adapter, "type") => "databricks".into(),
            (DbtObject::Adapter, "execute") => self.send(text(arguments, 0, "sql").unwrap_or_default()),
            (DbtObject::Config, "get" | "require") => or_default(run.node.config(&first)),
            (DbtObject::Config, "meta_get" | "meta_require") => or_default(run.node.meta(&first)),
            (DbtObject::Model, "get") if !run.node.is_generic_test() => or_default(run.node.json.get(&first)),
            (DbtObject::Target, "get") => self.get_value(&first.into()).unwrap_or_default(),
            (DbtObject::Relation(node), "render") => sql::quoted_name(&node.relation()).into(),
            (DbtObject::Package(name), "warn") if name == "exceptions" => "".into(),
            (DbtObject::Package(name), _) if name == "exceptions" => {
                run.trace().rendered.has_raised = true;
                return Err(failure("it raises an error"));
            }
            _ => {
                let member = self.get_value(&method.into());
                member.ok_or_else(|| failure(format!("it calls `{method}`")))?.call(state, arguments)?
            }
        })
    }

    fn is_true(self: &Arc<Self>) -> bool {
        !matches!(self.0, DbtObject::Opaque) || self.opaque().is_true()
    }

    fn enumerator_len(self: &Arc<Self>) -> Option<usize> {
        Some(self.is_true().into())
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        self.opaque();
        self.1.trace().rendered.failure =
            Some("it loops over values that exist only while dbt runs".to_owned());
        Enumerator::Empty
    }

    fn render(self: &Arc<Self>, f: &mut fmt::Formatter) -> fmt::Result {
        if let DbtObject::Relation(node) = self.0 {
            return f.write_str(&sql::quoted_name(&node.relation()));
        }
        self.opaque();
        f.write_str(UNKNOWN)
    }
}
