//! Runs the repository's own functions and classes.

use std::rc::Rc;

use ruff_python_ast as ast;
use ruff_text_size::{Ranged, TextRange};

use super::interpreter::Interpreter;
use super::value::{Arguments, Context, Function, ScopeKind, Value, either};
use crate::outside::file::Place;

const MOST_NESTED: usize = 8;
/// A function that is read without its arguments follows fewer calls, since every function is read that way.
const MOST_NESTED_STANDALONE: usize = 3;
/// The methods that Python, unittest and pytest run before any other.
const SET_UP: [&str; 5] = ["__init__", "setUpClass", "setup_class", "setUp", "setup_method"];

impl Interpreter<'_> {
    pub(super) fn instantiate(&mut self, class: usize, arguments: &Arguments, range: TextRange) -> Value {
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
        for name in SET_UP {
            if let Some(Value::Function(set_up, _)) =
                instance.and_then(|instance| self.look_up(instance, name))
                && self.spend(10)
            {
                self.call_function(&set_up, &arguments, None);
            }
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
}
