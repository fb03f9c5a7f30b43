//! Calls: to the repository's own functions, and to Spark, widgets and the Databricks SDK.

use std::rc::Rc;

use ruff_python_ast::{self as ast, CmpOp, Expr};
use ruff_text_size::{Ranged, TextRange};

use super::interpreter::Interpreter;
use super::rely_words::is_message_sink;
use super::value::{Arguments, Context, Function, ScopeKind, Value, either, library};
use crate::outside::file::Place;
use crate::outside::name::plain;
use crate::outside::sql::Relation;
use crate::outside::text::Text;

const MOST_NESTED: usize = 8;
/// A function that is read without its arguments follows fewer calls, since every function is read that way.
const MOST_NESTED_STANDALONE: usize = 3;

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
        let target = self.value(method.map_or(&call.func, |method| &method.value));
        let was_in_message = self.is_in_message;
        self.is_in_message |= is_message_sink(&call.func);
        let arguments = self.arguments(&call.arguments);
        self.is_in_message = was_in_message;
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

    fn instantiate(&mut self, class: usize, arguments: &Arguments, range: TextRange) -> Value {
        if let Some(object) = self.pandera_model(class) {
            return self.tool_call(object, "validate", arguments, &self.place(range));
        }
        let ScopeKind::Class(fields, _) = self.scopes[class].kind.clone() else { return Value::Unknown };
        let instance = self.scope(Some(class), ScopeKind::Instance);
        if let Some(Value::Function(initialise, _)) = self.look_up(class, "__init__") {
            let mut arguments = arguments.clone();
            arguments.positional.insert(0, Value::Object(instance));
            self.call_function(&initialise, &arguments, Some(self.place(range)));
        } else {
            // A dataclass or a named tuple.
            self.spend(fields.len());
            let given =
                fields.into_iter().zip(arguments.positional.clone()).chain(arguments.keywords.clone());
            self.scopes[instance].names.extend(given);
        }
        Value::Object(instance)
    }

    /// `from` is the call. Without it, a parameter that is not given is unknown, and has no default.
    pub(super) fn call_function(
        &mut self,
        function: &Rc<Function>,
        arguments: &Arguments,
        from: Option<Place>,
    ) -> Value {
        let most_nested = if self.session.is_standalone { MOST_NESTED_STANDALONE } else { MOST_NESTED };
        let is_recursive = self.calls.iter().any(|caller| Rc::ptr_eq(caller, function));
        if from.is_some() && (self.calls.len() >= most_nested || is_recursive || !self.spend(10)) {
            return Value::Unknown;
        }
        let scope = self.scope(Some(function.context.scope), ScopeKind::Plain);
        let context = Context {
            code: function.context.code.clone(),
            scope,
            is_uncertain: false,
            skips_dead_branches: from.is_some(),
            tool: self.context.tool,
        };
        let outer = (std::mem::replace(&mut self.context, context), self.returned.take());
        let (ignored, called_from) = (self.session.ignored.clone(), self.session.called_from.clone());
        self.session.ignored = function.ignored.clone().or(ignored.clone());
        self.session.called_from = called_from.clone().or(from);
        self.calls.push(function.clone());

        self.bind_parameters(&function.parameters, arguments);
        self.block(&function.body);

        self.calls.pop();
        (self.session.ignored, self.session.called_from) = (ignored, called_from);
        self.context = outer.0;
        std::mem::replace(&mut self.returned, outer.1).unwrap_or_default()
    }

    pub(super) fn call_without_arguments(&mut self, function: &Rc<Function>) -> Value {
        // A method's `self` has at least what its class defines.
        let instance = function
            .class
            .filter(|_| !function.is_static)
            .map(|class| self.scope(Some(class), ScopeKind::Instance));
        let arguments =
            Arguments { positional: instance.map(Value::Object).into_iter().collect(), keywords: Vec::new() };
        if let Some(Value::Function(initialise, _)) =
            instance.and_then(|instance| self.look_up(instance, "__init__"))
            && self.spend(10)
        {
            self.call_function(&initialise, &arguments, None);
        }
        self.call_function(function, &arguments, None)
    }

    fn bind_parameters(&mut self, parameters: &ast::Parameters, arguments: &Arguments) {
        let positions = parameters.posonlyargs.len() + parameters.args.len();
        let mut bound = Vec::new();
        for (at, parameter) in parameters.iter_non_variadic_params().enumerate() {
            let given =
                arguments.get(if at < positions { at } else { usize::MAX }, parameter.name()).cloned();
            let given = given.or_else(|| {
                let fixture = self.fixtures.get(parameter.name().as_str())?.clone();
                Some(self.call_function(&fixture, &Arguments::default(), Some(self.place(parameter.range()))))
            });
            let value =
                given.unwrap_or_else(|| match parameter.default().map(|default| self.value(default)) {
                    Some(default) if self.context.skips_dead_branches => default,
                    // A caller that is not seen may pass another value.
                    default => either(Value::Unknown, &default.unwrap_or_default()),
                });
            bound.push((parameter.name().to_string(), value));
        }
        if let Some(rest) = &parameters.vararg {
            bound.push((
                rest.name.to_string(),
                self.list(arguments.positional.get(positions..).unwrap_or_default().to_vec()),
            ));
        }
        if let Some(rest) = &parameters.kwarg {
            let others = arguments.keywords.iter().filter(|keyword| !parameters.includes(&keyword.0));
            let others = others.map(|(name, value)| (name.as_str().into(), value.clone())).collect();
            bound.push((rest.name.to_string(), self.dict(others)));
        }
        self.scopes[self.context.scope].names.extend(bound);
    }

    /// The methods of `spark`, `dbutils` and their like, which go by name, since these are passed around freely.
    fn platform_method(&mut self, owner: &str, method: &str, arguments: &Arguments) -> Option<Value> {
        let (first, second) = (arguments.first(), arguments.positional.get(1).cloned().unwrap_or_default());
        let name = || arguments.all().next().unwrap_or(&Value::Unknown).text();
        match (owner, method) {
            ("widgets", "text" | "dropdown" | "combobox" | "multiselect") => {
                self.session.set_default(&arguments.text(0, "name"), &arguments.text(1, "defaultValue"));
            }
            ("widgets", "get" | "getArgument") | ("conf", "get") => {
                if let Value::Str(default) = &second {
                    self.session.set_default(&name(), default);
                }
                return Some(self.session.variable(&name()).into());
            }
            ("conf", "set") => self.session.set_variable(&name(), &second.text()),
            (_, "setCurrentCatalog") => self.send(&["use catalog `".into(), first, "`".into()]),
            (_, "setCurrentDatabase") => self.send(&["use schema ".into(), first]),
            (_, "sql" | "execute") if matches!(arguments.all().next(), Some(Value::Str(_))) => {
                return Some(self.spark_sql(&name(), arguments));
            }
            (_, "fetchone" | "fetchall") => {
                let Value::Frame(frame) = self.new_frame(self.last_result.clone()) else { return None };
                return Some(if method == "fetchone" { Value::Row(frame) } else { Value::Rows(frame) });
            }
            ("readStream", "table") => {}
            (_, "table") | ("dlt" | "dp", "read")
                if matches!(first, Value::Str(_)) || matches!(owner, "spark" | "read") =>
            {
                return Some(self.new_frame(self.session.table(&name())));
            }
            ("DeltaTable", "forName") => return Some(self.new_frame(self.session.table(&second.text()))),
            // A view of rows that are not followed still hides a table of the same name.
            (_, "createOrReplaceTempView" | "createTempView") => {
                self.session.add_temporary_view(&name(), Relation::default())
            }
            ("table_constraints", "create") => {
                let [table, constraint] = [(0, "full_name_arg"), (1, "constraint")]
                    .map(|(at, name)| Value::Str(arguments.text(at, name)));
                self.send(&["alter table ".into(), table, " add ".into(), constraint]);
            }
            (_, "create_streaming_table") => {
                self.pipeline_table(Value::Str(arguments.text(0, "name")), arguments)
            }
            (_, "assertEqual" | "assertEquals" | "assertNotEqual") => {
                _ = self.compare(&first, CmpOp::Eq, &second)
            }
            (_, "assertLessEqual" | "assertGreater") => _ = self.compare(&first, CmpOp::Gt, &second),
            (_, "partitionBy") => return Some(self.window(arguments)),
            _ => return None,
        }
        Some(Value::Unknown)
    }

    pub(super) fn send(&mut self, pieces: &[Value]) {
        let mut statement = Text::default();
        pieces.iter().for_each(|piece| statement.push(&piece.text()));
        if self.spend(statement.len() / 16) {
            self.session.run(&statement);
        }
    }

    fn spark_sql(&mut self, script: &Text, arguments: &Arguments) -> Value {
        let named = arguments.get(1, "args").map(|named| self.keywords(named)).unwrap_or_default();
        for (name, value) in arguments.keywords.iter().chain(&named) {
            if let Value::Frame(frame) = value {
                let view = format!("__argument_{name}");
                self.session.add_temporary_view(&view, frame.relation.clone());
                self.session.set_variable(name, &view);
            } else {
                self.session.set_variable(name, &value.text());
            }
        }
        // Without fuel, the string is still read once, at the end.
        self.last_result =
            if self.spend(script.len() / 4) { self.session.run(script) } else { Relation::default() };
        self.new_frame(self.last_result.clone())
    }

    /// The SDK's constraint as DDL, with its RELY at the argument `rely=True`.
    fn sdk_constraint(&mut self, class: &str, arguments: &Arguments, call: &ast::ExprCall) -> Value {
        let is_primary = class == "PrimaryKeyConstraint";
        let rely = arguments.get(if is_primary { 2 } else { 4 }, "rely");
        if rely.is_none_or(|rely| self.truth(rely) == Some(false)) {
            return Value::Unknown;
        }
        let columns =
            self.column_names(arguments.get(1, "child_columns").unwrap_or(&Value::Unknown)).join(", ");
        let mut ddl = Text::from(&*match is_primary {
            true => format!("primary key ({columns}) "),
            false => format!("foreign key ({columns}) references {} ", &**arguments.text(2, "parent_table")),
        });
        let keyword = call.arguments.find_keyword("rely").map_or(call.range(), Ranged::range);
        ddl.push(&Text::at("RELY", &self.place(keyword)));
        self.string(ddl)
    }
}
