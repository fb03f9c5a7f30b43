//! Rewrites dbt's dialect of Jinja into minijinja's.

use minijinja::{Error, ErrorKind};

use super::tags::{self, Kind, Tag, Token};
use super::{config_call, literal};

/// The name under which a translated macro is defined. Its own name then goes through the
/// context like any other, which keeps recursion within the limits.
pub const ENTRY: &str = "__entry";

/// Starts the name of an input that is the outcome of a condition.
pub const BRANCH: &str = "if ";

const SIZE_LIMIT: usize = 256 << 10;
/// The time to compile a chain of operators grows with the square of its length.
const TOKENS_PER_TAG: usize = 5_000;

pub fn translate(template: &str, is_macro: bool) -> Result<String, Error> {
    if template.len() > SIZE_LIMIT {
        return Err(failure(format!("its Jinja is over {} KiB", SIZE_LIMIT >> 10)));
    }
    if tags::tags(template)
        .any(|tag| tag.body.len() > TOKENS_PER_TAG && tag.tokens().count() > TOKENS_PER_TAG)
    {
        return Err(failure(format!("a Jinja tag has over {TOKENS_PER_TAG} tokens")));
    }
    let mutates = [".append(", ".extend(", ".update("].iter().any(|call| template.contains(call));
    Ok(tags::replace(template, |tag| {
        let original = &template[tag.span.clone()];
        if tag.kind != Kind::Statement {
            return original.to_owned();
        }
        let open = if original.starts_with("{%-") { "{%-" } else { "{%" };
        let close = if original.ends_with("-%}") { "-%}" } else { "%}" };
        let body = tag.body.trim_end_matches(':');
        let rest = body.get(tag.keyword().len()..).unwrap_or_default();
        let statement = match (tag.keyword(), rest.split_once('=')) {
            ("macro" | "test" | "data_test", _) if is_macro && tag.depth == 0 => {
                let signature = &rest[rest.find('(').unwrap_or(rest.len())..];
                let thaw = |name| format!(" %}}{{% set {name} = {name} | mutable");
                let thawed: String = parameters(tag).into_iter().filter(|_| mutates).map(thaw).collect();
                format!("macro {ENTRY}{signature}{thawed}")
            }
            ("endtest" | "enddata_test", _) => "endmacro".to_owned(),
            (keyword @ ("if" | "elif"), _) if is_open_condition(tag) => {
                format!("{keyword} __branch({}, ({rest}))", literal::string(rest.trim()))
            }
            ("do", _) => format!("set _ = {rest}"),
            ("set", Some((name, value))) if mutates && tag.depth == tag.depth_after => {
                format!("set {name} = ({value}) | mutable")
            }
            _ => body.to_owned(),
        };
        format!("{open} {statement} {close}")
    }))
}

/// Does the condition read nothing but the target, variables and flags? Then some run may take either branch.
pub fn is_open_condition(tag: &Tag) -> bool {
    use Token::{Name, Symbol};
    let tokens: Vec<_> = tag.tokens().collect();
    let mut is_open = false;
    for at in 1..tokens.len() {
        match tokens[at - 1..] {
            [_, Name("target"), Symbol('.'), Name("type"), ..] => return false,
            [_, Name("target" | "var" | "env_var" | "flags"), ..] => is_open = true,
            [Symbol('.' | '|') | Name("is"), ..]
            | [_, Name("and" | "or" | "not" | "in" | "is" | "execute"), ..] => {}
            [_, Name(word), ..] if !config_call::is_constant(word) => return false,
            _ => {}
        }
    }
    is_open
}

/// The parameter names in a macro's opening tag.
pub fn parameters<'a>(tag: &Tag<'a>) -> Vec<&'a str> {
    let (mut names, mut depth, mut previous) = (Vec::new(), 0, Token::Symbol(' '));
    for token in tag.tokens() {
        match (previous, token) {
            (_, Token::Symbol('(' | '[' | '{')) => depth += 1,
            (_, Token::Symbol(')' | ']' | '}')) => depth -= 1,
            (Token::Symbol('(' | ','), Token::Name(name)) if depth == 1 => names.push(name),
            _ => {}
        }
        previous = token;
    }
    names
}

pub(super) fn failure(reason: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidOperation, reason.into())
}
