//! Expressions other than calls and operators.

use std::rc::Rc;

use ruff_python_ast::{self as ast, Comprehension, Expr, Number, Stmt};
use ruff_text_size::{Ranged, TextRange};

use super::interpreter::Interpreter;
use super::value::{Arguments, Import, ScopeKind, Value, either};
use crate::outside::name::{guessed, is_certain};

/// How deep expressions, blocks and calls may nest in all. It keeps the stack under 8 MiB in a debug build.
const DEPTH_LIMIT: usize = 600;

impl Interpreter<'_> {
    pub(super) fn nested(&mut self, read: impl FnOnce(&mut Self) -> Value) -> Value {
        if self.depth >= DEPTH_LIMIT {
            self.fuel = 0;
            return Value::Unknown;
        }
        self.spend(1);
        self.depth += 1;
        let value = read(self);
        self.depth -= 1;
        value
    }

    pub(super) fn value(&mut self, expression: &Expr) -> Value {
        self.nested(|this| this.evaluate(expression))
    }

    fn evaluate(&mut self, expression: &Expr) -> Value {
        match expression {
            Expr::NoneLiteral(_) => Value::None,
            Expr::BooleanLiteral(literal) => Value::Bool(literal.value),
            Expr::NumberLiteral(literal) => match &literal.value {
                Number::Int(whole) => {
                    whole.as_u64().map_or(Value::Unknown, |whole| Value::Number(whole as f64))
                }
                Number::Float(number) => Value::Number(*number),
                Number::Complex { .. } => Value::Unknown,
            },
            Expr::StringLiteral(literal) => self.literal(literal),
            Expr::FString(formatted) => self.f_string(formatted),
            Expr::Name(name) => self.name(&name.id),
            Expr::Attribute(field) => {
                let owner = self.value(&field.value);
                self.attribute(&owner, &field.attr, field.range())
            }
            Expr::Subscript(item) => {
                let (owner, index) = (self.value(&item.value), self.value(&item.slice));
                self.subscript(&owner, &index, item.range())
            }
            Expr::Call(call) => self.call(call),
            Expr::List(ast::ExprList { elts, .. })
            | Expr::Tuple(ast::ExprTuple { elts, .. })
            | Expr::Set(ast::ExprSet { elts, .. }) => {
                let items = self.values(elts);
                self.list(items)
            }
            Expr::Dict(dict) => self.dict_display(dict),
            Expr::ListComp(ast::ExprListComp { elt, generators, .. })
            | Expr::SetComp(ast::ExprSetComp { elt, generators, .. })
            | Expr::Generator(ast::ExprGenerator { elt, generators, .. }) => {
                let mut items = Vec::new();
                self.comprehension(generators, &mut |this| items.push(this.value(elt)));
                self.list(items)
            }
            Expr::DictComp(ast::ExprDictComp { key: Some(key), value, generators, .. }) => {
                let mut pairs = Vec::new();
                self.comprehension(generators, &mut |this| pairs.push((this.value(key), this.value(value))));
                self.dict(pairs)
            }
            Expr::BinOp(both) => {
                let (left, right) = (self.value(&both.left), self.value(&both.right));
                self.binary(&left, both.op, &right)
            }
            Expr::UnaryOp(unary) => self.unary(unary),
            Expr::BoolOp(chain) => self.boolean(chain),
            Expr::Compare(chain) => self.comparisons(chain),
            Expr::If(choice) => self.choice(choice),
            Expr::Named(named) => {
                let value = self.value(&named.value);
                self.assign(&named.target, value.clone());
                value
            }
            Expr::Lambda(lambda) => self.lambda(lambda),
            Expr::Await(ast::ExprAwait { value, .. })
            | Expr::Yield(ast::ExprYield { value: Some(value), .. }) => self.value(value),
            _ => Value::Unknown,
        }
    }

    /// The values of a list or of arguments, with each `*items` spread.
    pub(super) fn values(&mut self, expressions: &[Expr]) -> Vec<Value> {
        let mut values = Vec::new();
        for expression in expressions {
            let value = self.value(expression.as_starred_expr().map_or(expression, |items| &items.value));
            values.extend(if expression.is_starred_expr() { self.items(&value) } else { vec![value] });
        }
        values
    }

    fn dict_display(&mut self, dict: &ast::ExprDict) -> Value {
        let mut pairs = Vec::new();
        for item in &dict.items {
            let (key, value) = (item.key.as_ref().map(|key| self.value(key)), self.value(&item.value));
            pairs.extend(match key {
                Some(key) => vec![(key, value)],
                None => self.pairs(&value),
            });
        }
        self.dict(pairs)
    }

    fn lambda(&mut self, lambda: &ast::ExprLambda) -> Value {
        self.spend(usize::from(lambda.range().len()) / 16);
        let result = ast::StmtReturn {
            node_index: Default::default(),
            range: lambda.body.range(),
            value: Some(lambda.body.clone()),
        };
        let parameters = lambda.parameters.as_deref().cloned().unwrap_or_default();
        let function = Rc::new(self.function(&parameters, vec![Stmt::Return(result)], lambda.start()));
        self.functions.extend((self.loading.len() <= 1).then(|| function.clone()));
        Value::Function(function, None)
    }

    fn name(&mut self, name: &str) -> Value {
        match self.look_up(self.context.scope, name) {
            Some(Value::Import(import)) => self.resolve(import),
            Some(value) => value,
            None => {
                let library = self
                    .starred_library
                    .as_ref()
                    .filter(|_| name.starts_with(char::is_uppercase) && !matches!(name, "F" | "Window"));
                let name = library.map_or(name.into(), |library| format!("{library}.{name}").into());
                Value::Import(Rc::new(Import { name, importer: None }))
            }
        }
    }

    pub(super) fn attribute(&mut self, owner: &Value, name: &str, range: TextRange) -> Value {
        match owner {
            Value::Import(import) => self.resolve(import.member(name)),
            Value::Object(scope) => match (self.look_up(*scope, name), self.scopes[*scope].kind.clone()) {
                (Some(Value::Function(method, _)), ScopeKind::Instance) if !method.is_static => {
                    Value::Function(method, Some(*scope))
                }
                (Some(Value::Import(import)), _) => self.resolve(import),
                (None, ScopeKind::Module(package)) => self.module(&package.member(name)).unwrap_or_default(),
                (value, _) => value.unwrap_or_default(),
            },
            Value::Frame(_) if matches!(name, "write" | "rdd" | "schema" | "dtypes" | "na" | "stat") => {
                Value::Unknown
            }
            Value::Frame(_) if name == "columns" => "*".into(),
            Value::Rows(_) | Value::Counts(_) if matches!(name, "iloc" | "loc" | "values") => owner.clone(),
            Value::Frame(_) | Value::Row(_) | Value::Rows(_) => self.subscript(owner, &name.into(), range),
            Value::ToolObject(object) => self.copy_of_tool_object(*object),
            // An enum member's value.
            Value::Str(_) if name == "value" => owner.clone(),
            _ => Value::Unknown,
        }
    }

    pub(super) fn subscript(&mut self, owner: &Value, index: &Value, range: TextRange) -> Value {
        match (owner, index) {
            (Value::List(list), Value::Number(at)) => {
                let items = &self.lists[*list];
                let at = if *at < 0.0 { items.len() as f64 + at } else { *at };
                items.get(at as usize).cloned().unwrap_or_default()
            }
            (Value::Dict(dict), _) => match (self.entry(*dict, index), index) {
                (Some(Value::Str(name)), Value::Str(key)) if !is_certain(key) && !name.contains(' ') => {
                    guessed(&name).as_str().into()
                }
                (value, _) => value.unwrap_or_default(),
            },
            (Value::Frame(frame), Value::Str(name)) => frame.column(name),
            (Value::Frame(frame), Value::Column(_) | Value::List(_)) => {
                let method = if matches!(index, Value::List(_)) { "select" } else { "filter" };
                let arguments = Arguments { positional: vec![index.clone()], keywords: Vec::new() };
                self.frame_method(frame, method, &arguments, &self.place(range))
            }
            (Value::Rows(frame), Value::Number(_)) => Value::Row(frame.clone()),
            (Value::Row(frame) | Value::Rows(frame), Value::Str(name)) => {
                Value::Counts(frame.relation.column(name))
            }
            (Value::Row(frame), Value::Number(at)) => Value::Counts(frame.relation.column_at(*at as usize)),
            (Value::Counts(_), _) => owner.clone(),
            _ => Value::Unknown,
        }
    }

    fn comprehension(&mut self, generators: &[Comprehension], yields: &mut dyn FnMut(&mut Self)) {
        let Some((generator, inner)) = generators.split_first() else { return yields(self) };
        let collection = self.value(&generator.iter);
        let outer = self.context.clone();
        (self.context.scope, self.context.is_uncertain) =
            (self.scope(Some(outer.scope), ScopeKind::Plain), false);
        for item in self.items(&collection) {
            self.assign(&generator.target, item);
            if generator.ifs.iter().all(|test| self.condition(test) != Some(false)) {
                self.nested(|this| {
                    this.comprehension(inner, yields);
                    Value::None
                });
            }
            if !self.spend(1) {
                break;
            }
        }
        self.context = outer;
    }

    fn choice(&mut self, choice: &ast::ExprIf) -> Value {
        match self.condition(&choice.test) {
            Some(truth) if self.context.skips_dead_branches => {
                self.value(if truth { &choice.body } else { &choice.orelse })
            }
            truth => match (truth, self.value(&choice.body), self.value(&choice.orelse)) {
                (Some(true), value, _) | (Some(false), _, value) => value,
                (None, first, second) => either(first, &second),
            },
        }
    }
}
