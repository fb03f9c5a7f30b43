//! Decorators that say how a function is run: Lakeflow's datasets and expectations, and pytest's own.

use std::rc::Rc;

use ruff_python_ast::{self as ast, Expr};
use ruff_text_size::Ranged;

use super::interpreter::Interpreter;
use super::value::{Arguments, Function, Value};
use crate::outside::found::Tool;

impl Interpreter<'_> {
    pub(super) fn decorators(&mut self, definition: &ast::StmtFunctionDef, function: &Rc<Function>) {
        let (mut conditions, mut view, mut is_dataset) = (Vec::new(), None, false);
        for decorator in &definition.decorator_list {
            let (callee, arguments) = match &decorator.expression {
                Expr::Call(call) => (&*call.func, self.arguments(&call.arguments)),
                bare => (bare, Arguments::default()),
            };
            let Value::Import(import) = self.value(callee) else { continue };
            let (module, name) = import.name.rsplit_once('.').unwrap_or_default();
            let dataset = arguments.get(0, "name").cloned().unwrap_or(definition.name.as_str().into());
            match name {
                "fixture" => {
                    self.fixtures.insert(definition.name.to_string(), function.clone());
                    continue;
                }
                "parametrize" => self.parametrize(function, &arguments, decorator),
                _ if !matches!(module, "dlt" | "dp" | "pyspark.pipelines") => continue,
                "table" | "create_table" | "materialized_view" => self.pipeline_table(dataset, &arguments),
                "view" | "temporary_view" => view = Some(dataset),
                _ if name.starts_with("expect_all") => {
                    conditions.extend(self.pairs(&arguments.first()).into_iter().map(|pair| pair.1.text()));
                }
                _ if name.starts_with("expect") => conditions.push(arguments.text(1, "inv")),
                _ => {}
            }
            is_dataset |= name != "parametrize";
        }
        if !is_dataset || !self.spend(10) {
            return;
        }
        let tool = if conditions.is_empty() { Tool::PySpark } else { Tool::LakeflowPython };
        let outer = (std::mem::replace(&mut self.context.tool, tool), self.session.called_from.clone());
        let place = self.place(definition.name.range());
        let result = self.call_function(function, &Arguments::default(), Some(place.clone()));
        (self.context.tool, self.session.called_from) = outer;
        let relation =
            if let Value::Frame(frame) = result { frame.relation.clone() } else { Default::default() };
        // An expectation is a comparison outside the query.
        for condition in conditions {
            self.spend(20);
            self.session.derive(
                &format!("select * from l where {}", &**condition),
                &[&relation],
                &place,
                tool,
            );
        }
        if let Some(name) = view {
            self.session.add_temporary_view(&name.text(), relation);
        }
    }

    /// A dataset's `schema` is the column list of its CREATE TABLE.
    pub(super) fn pipeline_table(&mut self, name: Value, arguments: &Arguments) {
        if let Some(schema @ Value::Str(_)) = arguments.keyword("schema") {
            self.send(&["create table ".into(), name, " (".into(), schema.clone(), "\n)".into()]);
        }
    }

    fn parametrize(&mut self, test: &Rc<Function>, arguments: &Arguments, decorator: &ast::Decorator) {
        let names = self.flattened(&[arguments.first()]);
        let names: Vec<_> = names.iter().take(100).map(|name| name.text().to_string()).collect();
        let names = names.join(",");
        let names: Vec<_> = names.split(',').map(|name| name.trim().to_owned()).take(100).collect();
        for case in self.items(arguments.get(1, "argvalues").unwrap_or(&Value::Unknown)) {
            let values = if names.len() == 1 { vec![case] } else { self.items(&case) };
            let arguments =
                Arguments { positional: Vec::new(), keywords: names.iter().cloned().zip(values).collect() };
            self.call_function(test, &arguments, Some(self.place(decorator.range())));
        }
    }
}
