//! Works out a call's arguments, and what it calls.

use ruff_python_ast::{self as ast, Expr};
use ruff_text_size::{Ranged, TextRange};

use super::interpreter::Interpreter;
use super::rely_words::is_message_sink;
use super::value::{Arguments, ScopeKind, Value, library};
use crate::outside::name::plain;

/// The last name in `a.b.c` or `a.b.c()`.
fn last_name(expression: &Expr) -> &str {
    match expression.as_call_expr().map_or(expression, |call| &call.func) {
        Expr::Name(name) => &name.id,
        Expr::Attribute(field) => &field.attr,
        _ => "",
    }
}

impl Interpreter<'_> {
    pub(super) fn arguments(&mut self, arguments: &ast::Arguments) -> Arguments {
        let (positional, mut keywords) = (self.values(&arguments.args), Vec::new());
        for keyword in &arguments.keywords {
            let value = self.value(&keyword.value);
            keywords.extend(match &keyword.arg {
                Some(name) => vec![(name.to_string(), value)],
                None => self.keywords(&value),
            });
        }
        Arguments { positional, keywords }
    }

    /// What `**value` passes.
    pub(super) fn keywords(&mut self, value: &Value) -> Vec<(String, Value)> {
        self.pairs(value).into_iter().rev().map(|(name, value)| (plain(&name.text()), value)).collect()
    }

    pub(super) fn call(&mut self, call: &ast::ExprCall) -> Value {
        let method = call.func.as_attribute_expr();
        // `df.na.drop()` and `df.na.fill()` leave the same table to count.
        if let Some(Expr::Attribute(nulls)) = method.map(|method| &*method.value)
            && &nulls.attr == "na"
        {
            return self.value(&nulls.value);
        }
        let target = self.value(method.map_or(&call.func, |method| &method.value));
        let was_in_message = self.is_in_message;
        self.is_in_message |= is_message_sink(&call.func);
        let arguments = self.arguments(&call.arguments);
        self.is_in_message = was_in_message;
        if is_message_sink(&call.func) {
            self.show_together(&arguments.positional);
        }
        let Some(method) = method else { return self.apply(&target, &arguments, call, call.range()) };
        self.method(&target, method, &arguments, call)
    }

    fn method(
        &mut self,
        owner: &Value,
        method: &ast::ExprAttribute,
        arguments: &Arguments,
        call: &ast::ExprCall,
    ) -> Value {
        let (name, range) = (method.attr.as_str(), TextRange::new(method.attr.start(), call.end()));
        match owner {
            Value::Str(text) => self.string_method(text, name, arguments),
            Value::List(_) | Value::Dict(_) => self.collection_method(owner, name, arguments),
            Value::Frame(frame) => self.frame_method(frame, name, arguments, &self.place(range)),
            Value::Grouped(frame, groups) => self.grouped_method(frame, groups, name, arguments),
            Value::Column(column) => self.column_method(column, name, arguments),
            Value::Row(_) if name == "get" => self.subscript(owner, &arguments.first(), range),
            Value::Window(_) if name == "partitionBy" => self.window(arguments),
            Value::Window(_) => owner.clone(),
            Value::Row(_) | Value::Counts(_) if matches!(name, "asDict" | "item" | "max") => owner.clone(),
            Value::ToolObject(object) => self.tool_call(*object, name, arguments, &self.place(range)),
            Value::Object(class) if let Some(object) = self.pandera_model(*class) => {
                self.tool_call(object, name, arguments, &self.place(range))
            }
            Value::Unknown if name == "map" => self.map(arguments, &self.place(range)),
            _ => match self.attribute(owner, name, range) {
                // A class method.
                Value::Function(function, None)
                    if let Value::Object(class) = owner
                        && matches!(self.scopes[*class].kind, ScopeKind::Class(..))
                        && function.parameters.args.first().is_some_and(|first| first.name() == "cls") =>
                {
                    self.apply(&Value::Function(function, Some(*class)), arguments, call, range)
                }
                function @ (Value::Function(..) | Value::Object(_)) => {
                    self.apply(&function, arguments, call, range)
                }
                function => self
                    .platform_method(last_name(&method.value), name, arguments)
                    .unwrap_or_else(|| self.apply(&function, arguments, call, range)),
            },
        }
    }

    fn apply(
        &mut self,
        function: &Value,
        arguments: &Arguments,
        call: &ast::ExprCall,
        range: TextRange,
    ) -> Value {
        match function {
            Value::Function(function, instance) => {
                let mut arguments = arguments.clone();
                arguments.positional.splice(..0, instance.map(Value::Object));
                self.call_function(function, &arguments, Some(self.place(range)))
            }
            Value::Object(class) => self.instantiate(*class, arguments, range),
            Value::ToolObject(object) => self.tool_call(*object, "validate", arguments, &self.place(range)),
            Value::Import(import) => {
                let name = import.name.rsplit('.').next().unwrap_or_default();
                if let Some(tool) = library(&import.name) {
                    let object = self.tool_object(tool);
                    self.tool_call(object, name, arguments, &self.place(range))
                } else if matches!(name, "PrimaryKeyConstraint" | "ForeignKeyConstraint") {
                    self.sdk_constraint(name, arguments, call)
                } else if name == "TableConstraint" {
                    arguments.all().find(|value| matches!(value, Value::Str(_))).cloned().unwrap_or_default()
                } else {
                    self.column_function(&import.name, arguments)
                        .unwrap_or_else(|| self.builtin(&import.name, arguments, &self.place(range)))
                }
            }
            _ => Value::Unknown,
        }
    }
}
