//! Splits SQL into statements, and finds the part of each that matters.
//!
//! Only queries go to the parser, which rejects much of Databricks' other SQL.

use std::ops::Range;

use regex::regex;

use super::variables::bracketed;
use super::{Relation, Session};
use crate::databricks::ddl;
use crate::databricks::sql::{self, Kind, Token};
use crate::outside::found::{ProblemKind, Tool};
use crate::outside::name::Part;
use crate::outside::suppression::Suppressions;
use crate::outside::text::Text;

fn span(tokens: &[Token]) -> Range<usize> {
    tokens.first().zip(tokens.last()).map_or(0..0, |(first, last)| first.span.start..last.span.end)
}

fn position(tokens: &[Token], words: &[&str]) -> Option<usize> {
    tokens.iter().position(|token| words.iter().any(|word| token.is(word)))
}

/// The tokens after the first of `words`.
fn after<'a>(tokens: &'a [Token<'a>], words: &[&str]) -> &'a [Token<'a>] {
    position(tokens, words).map_or(&[], |at| &tokens[at + 1..])
}

/// The tokens from the first that is none of `words`.
fn skipping<'a>(tokens: &'a [Token<'a>], words: &[&str]) -> &'a [Token<'a>] {
    &tokens[tokens.iter().take_while(|token| words.iter().any(|word| token.is(word))).count()..]
}

/// The query in a statement such as `CREATE TABLE t AS SELECT ...`, if it is outside all brackets.
fn top_query<'a>(tokens: &'a [Token<'a>]) -> Option<&'a [Token<'a>]> {
    let mut depth = 0;
    let start = (0..tokens.len()).find(|&at| {
        let is = |ahead: usize, word| tokens.get(at + ahead).is_some_and(|token| token.is(word));
        let opens_query =
            is(0, "(") && (is(1, "select") || is(1, "with")) && (at == 0 || tokens[at - 1].is("as"));
        let is_start = depth == 0
            && (is(0, "select")
                || (is(0, "from") && (at == 0 || tokens[at - 1].is("as")))
                || (is(0, "with") && (is(1, "recursive") || is(2, "as") || is(2, "(")))
                || opens_query);
        depth += i32::from(is(0, "(")) - i32::from(is(0, ")"));
        is_start
    })?;
    Some(&tokens[start..])
}

/// A string or comment that is never closed hides the rest of the script.
fn unclosed(text: &str) -> Option<Range<usize>> {
    let closed = format!("{text}\n;");
    sql::tokens(&closed).last().filter(|last| !last.is(";")).map(|last| last.span.start..text.len())
}

impl Session {
    pub fn run_as(&mut self, script: &Text, tool: Tool) -> Relation {
        // The body of a Python function is no SQL, and may hold a lone quote.
        let script = &script.replace_all(regex!(r"(?is)\bas\s*\$\$.*?\$\$"), |_| "as ''".into());
        let suppressions = Suppressions::new(script, self.found());
        if let Some(place) =
            unclosed(script).and_then(|span| script.place(span)).filter(|_| !self.is_standalone)
        {
            self.found().report(
                ProblemKind::Unreadable,
                place,
                "a quote or comment in its SQL is never closed",
            );
        }
        let (outer, mut result) = (self.ignored.clone(), Relation::default());
        let tokens = sql::code(script);
        for tokens in tokens.split(|token| token.is(";")).filter(|tokens| !tokens.is_empty()) {
            self.ignored = suppressions.reason(span(tokens)).or(outer.clone());
            let statement = self.fill_identifiers(self.fill(&script.part(span(tokens))));
            result = self.statement(&statement, tool);
        }
        self.ignored = outer;
        result
    }

    fn statement(&mut self, text: &Text, tool: Tool) -> Relation {
        let tokens = sql::code(text);
        let tokens = skipping(&tokens, &["begin", "atomic"]);
        let is = |at: usize, word| tokens.get(at).is_some_and(|token| token.is(word));
        if let Some(at) = (0..tokens.len()).find(|&at| is(at, "execute") && is(at + 1, "immediate")) {
            return self.execute_immediate(text, &tokens[at + 2..], tool);
        }
        if is(0, "use") || (is(0, "set") && is(1, "catalog") && !is(2, "=")) {
            self.use_statement(text, &tokens[1..]);
        } else if is(0, "create") && is(1, "widget") {
            let default = after(tokens, &["default"]).get(..1).map(|default| self.string(text, default));
            if let (Some(name), Some(default)) = (tokens.get(3).and_then(Token::identifier), default) {
                self.set_default(&name, &default);
            }
        } else {
            if is(0, "declare") || is(0, "set") {
                self.assignment(text, tokens);
            }
            self.read_keys(text, tokens);
            return self.queries(text, tokens, tool);
        }
        Relation::default()
    }

    fn execute_immediate(&mut self, text: &Text, rest: &[Token], tool: Tool) -> Relation {
        let script = self.string(text, &rest[..position(rest, &["into", "using"]).unwrap_or(rest.len())]);
        let result = self.run_string(&script, tool);
        // The statement may be made by a function that is not followed.
        for string in rest.chunks(1).filter(|token| token[0].kind == Kind::String) {
            self.read_standalone(&self.string(text, string));
        }
        result
    }

    fn use_statement(&mut self, text: &Text, rest: &[Token]) {
        let name = skipping(rest, &["catalog", "schema", "database", "namespace"]);
        let name = match name.first() {
            Some(first) if first.kind == Kind::String || first.is(":") => {
                ddl::table_name(&self.string(text, name))
            }
            // A catalog's name may have a hyphen without backticks.
            _ => text[span(name)].split('.').map(|part| part.trim().trim_matches('`').to_owned()).collect(),
        };
        match &name[..] {
            [catalog] if rest.first().is_some_and(|word| word.is("catalog")) => {
                (self.current.catalog, self.current.schema) = (Part::new(catalog), Part::Omitted);
            }
            [schema] => self.current.schema = Part::new(schema),
            [catalog, schema] => {
                (self.current.catalog, self.current.schema) = (Part::new(catalog), Part::new(schema))
            }
            _ => {}
        }
    }

    /// `DECLARE name DEFAULT 'a'` and `SET VAR name = 'a'`, or the setting `SET my.name = a`.
    fn assignment(&mut self, text: &Text, tokens: &[Token]) {
        let is_dotted = tokens.get(2).is_some_and(|token| token.is("."));
        let rest = if is_dotted {
            &tokens[1..]
        } else {
            skipping(&tokens[1..], &["or", "replace", "variable", "var"])
        };
        let (name, value) = (ddl::table_name(&text[span(rest)]).join("."), after(rest, &["=", "default"]));
        let is_setting = tokens[0].is("set") && rest.len() + 1 == tokens.len();
        let is_bare = is_setting && value.iter().all(|token| token.kind != Kind::String);
        let filled = if is_bare { text.part(span(value)) } else { self.string(text, value) };
        self.set_variable(&name, &filled);
        // A variable keeps no place, so a statement in one is read here.
        if filled.contains(' ') {
            self.read_standalone(&filled);
        }
    }

    fn queries(&mut self, text: &Text, tokens: &[Token], tool: Tool) -> Relation {
        // `IF (SELECT ...) > (SELECT ...) THEN` compares outside any query.
        let then = position(tokens, &["then"]).filter(|_| tokens[0].is("if") || tokens[0].is("elseif"));
        if let Some(then) = then {
            let mut condition = Text::from("select ");
            condition.push_part(text, span(&tokens[1..then]));
            self.query(&condition, tool);
        }
        let tokens = &tokens[then.unwrap_or(0)..];
        let Some(query) = top_query(tokens) else {
            // `SET VAR n = (SELECT ...)`, or the source of a MERGE.
            if let Some(at) = tokens.windows(2).position(|pair| pair[0].is("(") && pair[1].is("select")) {
                self.query(&text.part(span(bracketed(&tokens[at..]))), tool);
            }
            return Relation::default();
        };
        let head = &tokens[..tokens.len() - query.len()];
        let expectations =
            head.windows(2).enumerate().filter(|(_, pair)| pair[0].is("expect") && pair[1].is("("));
        let expectations: Vec<_> =
            expectations.map(|(at, _)| span(bracketed(&head[at + 1..]))).take(1000).collect();
        let tool = if expectations.is_empty() { tool } else { Tool::LakeflowSql };
        let result = self.query(&text.part(span(query)), tool);
        for condition in expectations {
            let Some(place) = text.place(condition.clone()) else { continue };
            self.derive(&format!("select * from l where {}", &text[condition]), &[&result], &place, tool);
        }
        let name = skipping(after(head, &["view"]), &["if", "not", "exists"]);
        if !name.is_empty() && position(head, &["materialized"]).is_none() && self.depth == 0 {
            let name = ddl::table_name(&text[span(name)]);
            match (&name[..], position(head, &["temp", "temporary"])) {
                ([name], Some(_)) => self.add_temporary_view(name, result.clone()),
                _ => _ = self.views.insert(self.current.resolve(&name), result.clone()),
            }
        }
        result
    }
}
