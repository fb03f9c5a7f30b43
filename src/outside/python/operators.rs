//! Python's operators, on plain values, columns and counts.

use ruff_python_ast::{self as ast, BoolOp, CmpOp, Operator, UnaryOp};

use super::columns::operation;
use super::interpreter::Interpreter;
use super::value::{Value, either};
use crate::outside::name::{UNKNOWN, is_certain};
use crate::outside::sql::Operand;

impl Interpreter<'_> {
    pub(super) fn unary(&mut self, unary: &ast::ExprUnaryOp) -> Value {
        match (unary.op, self.value(&unary.operand)) {
            (UnaryOp::Not, value) => self.truth(&value).map_or(Value::Unknown, |truth| Value::Bool(!truth)),
            (UnaryOp::USub, Value::Number(number)) => Value::Number(-number),
            (UnaryOp::Invert, column @ Value::Column(_)) => operation(&Value::None, "not", &column),
            _ => Value::Unknown,
        }
    }

    pub(super) fn boolean(&mut self, chain: &ast::ExprBoolOp) -> Value {
        let stops_at = chain.op == BoolOp::Or;
        let values: Vec<_> = chain.values.iter().map(|value| self.value(value)).collect();
        let result = values.into_iter().rev().reduce(|rest, value| match self.truth(&value) {
            Some(truth) if truth == stops_at => value,
            Some(_) => rest,
            None if !stops_at && self.truth(&rest) == Some(false) => rest,
            None if !stops_at => Value::Unknown,
            // `dbutils.widgets.get("catalog") or "main"`
            None if &**value.text() == UNKNOWN && matches!(value, Value::Str(_)) => {
                either(Value::Unknown, &rest)
            }
            None => either(value, &rest),
        });
        result.unwrap_or_default()
    }

    pub(super) fn comparisons(&mut self, chain: &ast::ExprCompare) -> Value {
        let (mut left, mut result) = (self.value(&chain.operands[0]), Value::Unknown);
        for (operator, right) in chain.ops.iter().zip(chain.comparators()) {
            let right = self.value(right);
            result = self.compare(&left, *operator, &right);
            left = right;
        }
        if chain.ops.len() == 1 { result } else { Value::Unknown }
    }

    pub(super) fn compare(&mut self, left: &Value, operator: CmpOp, right: &Value) -> Value {
        let is_identity = matches!(operator, CmpOp::Is | CmpOp::IsNot | CmpOp::In | CmpOp::NotIn);
        if !is_identity && let Some(value) = self.on_query_values(left, operator.as_str(), right) {
            return value;
        }
        let truth = match (operator, left, right) {
            (CmpOp::Eq | CmpOp::Is | CmpOp::NotEq | CmpOp::IsNot, ..) => left.equals(right),
            (CmpOp::In | CmpOp::NotIn, Value::Str(part), Value::Str(whole)) => {
                (is_certain(part) && is_certain(whole)).then(|| whole.contains(&***part))
            }
            (CmpOp::In | CmpOp::NotIn, _, _) => {
                let answers: Option<Vec<_>> =
                    self.items(right).iter().map(|item| item.equals(left)).collect();
                answers.filter(|answers| !answers.is_empty()).map(|answers| answers.contains(&true))
            }
            (CmpOp::Gt, Value::Number(a), Value::Number(b))
            | (CmpOp::Lt, Value::Number(b), Value::Number(a)) => Some(a > b),
            _ => None,
        };
        let is_negated = matches!(operator, CmpOp::NotEq | CmpOp::IsNot | CmpOp::NotIn);
        truth.map_or(Value::Unknown, |truth| Value::Bool(truth != is_negated))
    }

    /// An operator on columns, or on the counts that queries gave.
    fn on_query_values(&mut self, left: &Value, operator: &str, right: &Value) -> Option<Value> {
        let operand = |value: &Value| match value {
            Value::Number(number) => Some(Operand::Number(*number)),
            Value::Counts(counts) => Some(Operand::Counts(counts.clone())),
            _ => None,
        };
        match (left, right) {
            (Value::Column(_), _) | (_, Value::Column(_)) => Some(operation(left, operator, right)),
            (Value::Counts(_), _) | (_, Value::Counts(_)) => {
                Some(Value::Counts(self.session.compare(&operand(left)?, operator, &operand(right)?)))
            }
            _ => None,
        }
    }

    pub(super) fn binary(&mut self, left: &Value, operator: Operator, right: &Value) -> Value {
        match (left, operator, right) {
            (Value::Str(template), Operator::Mod, _) => self.percent_format(template, right),
            (Value::Str(_), Operator::Add, _) | (_, Operator::Add, Value::Str(_)) => {
                self.joined(&[left.text(), right.text()], &"".into())
            }
            (Value::List(_), Operator::Add, _) | (_, Operator::Add, Value::List(_)) => {
                let items = [self.items(left), self.items(right)].concat();
                self.list(items)
            }
            (Value::Dict(_), Operator::BitOr, _) => {
                let pairs = [self.pairs(left), self.pairs(right)].concat();
                self.dict(pairs)
            }
            _ => self.on_query_values(left, operator.as_str(), right).unwrap_or_default(),
        }
    }
}
