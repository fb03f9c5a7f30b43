//! Writes users' text as Jinja literals, and reads calls whose arguments are literals.

use minijinja::machinery::ast::{CallArg, Expr};
use minijinja::machinery::parse_expr;
use serde_json::{Map, Value};

/// A single-quoted string. Whatever could mean something to Jinja or YAML is escaped, so the
/// literal may itself stand inside a double-quoted string of either.
pub fn string(text: &str) -> String {
    let escaped = text.chars().map(|c| match c {
        _ if c.is_alphanumeric() || c > '\u{ffff}' || "_ .-`$".contains(c) => c.to_string(),
        _ => format!("\\u{:04x}", u32::from(c)),
    });
    format!("'{}'", escaped.collect::<String>())
}

pub fn list<S: AsRef<str>>(texts: &[S]) -> String {
    format!("[{}]", texts.iter().map(|text| string(text.as_ref())).collect::<Vec<_>>().join(", "))
}

/// Text made of the literals above as a double-quoted string, which reads the same in Jinja and YAML.
pub fn nested(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\"))
}

pub fn unquote(literal: &str) -> Option<String> {
    if !literal.contains('\\') {
        return literal[1..].strip_suffix(&literal[..1]).map(str::to_owned);
    }
    value(&parse_expr(literal).ok()?).as_str().map(str::to_owned)
}

/// The value of a literal. Null for anything else.
pub fn parse(expression: &str) -> Value {
    syntax(expression).as_ref().map(value).unwrap_or_default()
}

fn syntax(expression: &str) -> Option<Expr<'_>> {
    // The parser limits nesting, but a long chain of operators nests without it.
    const LONGEST: usize = 1 << 16;
    parse_expr(Some(expression).filter(|e| e.len() < LONGEST)?).ok()
}

/// A call of a plain name. An argument that is no literal is null, except that a call
/// is a value that [`Call::from_value`] reads.
#[derive(Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct Call {
    pub name: String,
    pub positional: Vec<Value>,
    pub named: Map<String, Value>,
}

impl Call {
    pub fn parse(expression: &str) -> Option<Self> {
        Self::of(&syntax(expression)?)
    }

    fn of(expression: &Expr) -> Option<Self> {
        let Expr::Call(parsed) = expression else { return None };
        let Expr::Var(name) = &parsed.expr else { return None };
        let mut call = Self { name: name.id.to_owned(), ..Self::default() };
        for argument in &parsed.args {
            match argument {
                CallArg::Pos(argument) => call.positional.push(value(argument)),
                CallArg::Kwarg(key, argument) => _ = call.named.insert((*key).to_owned(), value(argument)),
                _ => return None,
            }
        }
        Some(call)
    }

    pub fn from_value(value: Value) -> Option<Self> {
        value.is_object().then(|| serde_json::from_value(value).ok())?
    }
}

fn value(expression: &Expr) -> Value {
    match expression {
        Expr::Const(constant) => serde_json::to_value(&constant.value).unwrap_or_default(),
        Expr::List(list) => list.items.iter().map(value).collect(),
        Expr::Map(map) => {
            let keys = map.keys.iter().map(|key| value(key).as_str().unwrap_or_default().to_owned());
            keys.zip(map.values.iter().map(value)).collect()
        }
        other => serde_json::to_value(Call::of(other)).unwrap_or_default(),
    }
}
