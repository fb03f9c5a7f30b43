//! Renders a node's templates with the project's macros, and records what the result depends on.

use std::sync::{Arc, Mutex};

use minijinja::value::Kwargs;
use minijinja::{Environment, Error, Value};

use super::context::context;
use super::mutable::mutable;
use super::namespace::Namespace;
use super::run::{Assumptions, Decoded, FUEL, Rendered, Run, Vars};
use super::translate::translate;
use crate::dbt::manifest::{Macro, Node};

pub struct Renderer {
    pub namespace: &'static Namespace,
    pub vars: Vars,
    environment: Environment<'static>,
    decoded: Decoded,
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
        Self { namespace, vars: Vars(vars), environment, decoded: Decoded::default() }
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
        let Self { namespace, vars, environment, decoded } = self;
        let (assumptions, trace) = (assumptions.clone(), Mutex::default());
        let run = Arc::new(Run { namespace, vars, decoded, environment, context, node, assumptions, trace });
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
