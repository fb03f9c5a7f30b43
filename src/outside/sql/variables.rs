//! Fills in what SQL leaves to widgets, variables and templates.

use regex::regex;

use super::Session;
use crate::databricks::sql::{self, Kind, Token};
use crate::outside::name::{UNKNOWN, guessed};
use crate::outside::text::Text;

/// A variable that is set from itself could double at each statement.
const LONGEST_VALUE: usize = 4 << 10;

impl Session {
    pub fn variable(&self, name: &str) -> &str {
        self.variables.get(&name.to_lowercase()).map_or(UNKNOWN, String::as_str)
    }

    pub fn set_variable(&mut self, name: &str, value: &str) {
        let value = if value.len() > LONGEST_VALUE { UNKNOWN } else { value };
        self.variables.insert(name.to_lowercase(), value.to_owned());
    }

    /// A widget's default is a guess, and does not replace a value that the widget already has.
    pub fn set_default(&mut self, name: &str, default: &str) {
        if self.variable(name) == UNKNOWN {
            self.set_variable(name, &guessed(default));
        }
    }

    /// Replaces `${name}`, `$name`, `{{ name }}` and `{name}`, and drops other Jinja tags.
    pub(super) fn fill(&self, text: &Text) -> Text {
        let placeholder = regex!(
            r"\$\{([\w.: -]*)\}|\{\{([^{}\n]*)\}\}|\{([\w.\[\]]*)\}|\B\$([A-Za-z_]\w*)|\{%[^{}]*%\}|\{#[^{}]*#\}"
        );
        text.replace_all(placeholder, |found| {
            found
                .iter()
                .skip(1)
                .flatten()
                .next()
                .map_or(" ", |name| self.variable(name.as_str().trim()))
                .into()
        })
    }

    /// Replaces each `IDENTIFIER(...)` by the name that it gives.
    pub(super) fn fill_identifiers(&self, text: Text) -> Text {
        if !regex!(r"(?i)identifier\s*\(").is_match(&text) {
            return text;
        }
        let (tokens, mut filled, mut from, mut at) = (sql::code(&text), Text::default(), 0, 0);
        while let Some(token) = tokens.get(at) {
            at += 1;
            if token.is("identifier") && tokens.get(at).is_some_and(|next| next.is("(")) {
                let inner = bracketed(&tokens[at..]);
                filled.push_part(&text, from..token.span.start);
                filled.push(&self.string(&text, inner));
                at += inner.len() + 2;
                from = tokens.get(at - 1).map_or(text.len(), |bracket| bracket.span.end);
            }
        }
        filled.push_part(&text, from..text.len());
        filled
    }

    /// The value of strings and variables that are joined by `||` or `concat`.
    pub(super) fn string(&self, text: &Text, expression: &[Token]) -> Text {
        let mut value = Text::default();
        for (at, token) in expression.iter().enumerate() {
            let is_call = expression.get(at + 1).is_some_and(|next| next.is("("));
            match token.kind {
                Kind::String => {
                    let inner = token.text.trim_start_matches(['r', 'R']).get(1..).unwrap_or_default();
                    let inner = inner.strip_suffix(['\'', '"']).unwrap_or(inner);
                    value.push(
                        &text.decoded(token.span.clone(), &inner.replace("\\'", "'").replace("\\n", "\n")),
                    );
                }
                Kind::Word if token.is("concat") || token.is("getArgument") => {}
                Kind::Word if is_call => return UNKNOWN.into(),
                Kind::Word | Kind::Backticked => value.push_str(self.variable(token.text.trim_matches('`'))),
                Kind::Symbol | Kind::Comment => {}
            }
        }
        if value.is_empty() { UNKNOWN.into() } else { value }
    }
}

/// What the bracket that opens `tokens` holds.
pub fn bracketed<'a>(tokens: &'a [Token<'a>]) -> &'a [Token<'a>] {
    let mut depth = 0;
    let end = tokens.iter().position(|token| {
        depth += i32::from(token.is("(")) - i32::from(token.is(")"));
        depth == 0
    });
    tokens.get(1..end.unwrap_or(tokens.len())).unwrap_or_default()
}
