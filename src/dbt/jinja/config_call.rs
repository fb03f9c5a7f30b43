//! Which configs the `config()` calls of a template set, read without rendering it.

use regex::regex;

use super::tags::Token::{self, Name, String, Symbol};
use super::tags::{Tag, tags};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Setting {
    Unset,
    Literal,
    /// Set inside a block, to more than a literal, or by a dict that may hold any key.
    Computed,
}

/// A cheap test that rules most code out. It also works on code that is still a JSON string.
pub fn may_set(code: &str, key: &str) -> bool {
    let by_dict = regex!(r"(?-u)\*\*|config\s*\((\s|\\[nrt])*(\{|\w+\s*[(\[.)|]|\w+\\[nr])");
    code.contains("config") && (code.contains(key) || by_dict.is_match(code))
}

/// How the code sets `key`. A hyphen in a key counts as an underscore.
pub fn setting(code: &str, key: &str) -> Setting {
    let mut setting = Setting::Unset;
    for tag in tags(code).filter(|tag| tag.body.contains("config")) {
        let tokens: Vec<_> = tag.tokens().collect();
        for at in 0..tokens.len() {
            let found = match &tokens[at..] {
                [Name("config"), Symbol('('), Symbol('{'), rest @ ..]
                | [Name("config"), Symbol('('), rest @ ..] => {
                    items(rest).map(|item| of_item(item, key)).max().unwrap_or(Setting::Unset)
                }
                [Name("config"), Symbol('.'), Name("set"), Symbol('('), name, ..] if is_key(name, key) => {
                    Setting::Computed
                }
                _ => continue,
            };
            let is_conditional = tag.depth > 0 || at > 1 || is_followed_by_condition(&tokens[at..]);
            let may_vary = found == Setting::Literal && is_conditional;
            setting = setting.max(if may_vary { Setting::Computed } else { found });
        }
    }
    setting
}

/// The code without its `config()` calls, and without the variables that nothing else reads.
pub fn without_configs(code: &str) -> std::string::String {
    fn assigned<'a>(tag: &Tag<'a>) -> Option<Token<'a>> {
        tag.tokens().nth(1).filter(|_| matches!(tag.keyword(), "set" | "do"))
    }
    let is_config = |tag: &Tag| {
        let call = tag.tokens().skip(usize::from(tag.keyword() == "do"));
        call.take(2).eq([Name("config"), Symbol('(')])
    };
    let all: Vec<_> = tags(code).collect();
    let (configs, others): (Vec<_>, Vec<_>) = all.iter().partition(|tag| is_config(tag));
    let serves_config = |name: Token| {
        let reads = |tag: &&Tag| assigned(tag) != Some(name) && tag.tokens().any(|token| token == name);
        configs.iter().any(|tag| tag.tokens().any(|token| token == name)) && !others.iter().any(reads)
    };
    let (mut kept, mut at, mut cut_depth) = (std::string::String::new(), 0, None);
    for tag in &all {
        if cut_depth.is_none() && (is_config(tag) || assigned(tag).is_some_and(serves_config)) {
            kept += &code[at..tag.span.start];
            cut_depth = Some(tag.depth);
        }
        // A `{% set %}` block is cut up to its end.
        if cut_depth.take_if(|depth| *depth == tag.depth_after).is_some() {
            at = tag.span.end;
        }
    }
    kept + &code[at..]
}

/// Does the tag give `config` itself to a variable or a macro, which can then call it by another name?
pub fn hands_on_config(tag: &Tag) -> bool {
    let tokens: Vec<_> =
        if tag.body.contains("config") { tag.tokens().chain([Symbol(')')]).collect() } else { Vec::new() };
    tokens
        .windows(3)
        .any(|three| matches!(three, [Symbol('(' | ',' | '='), Name("config"), Symbol(')' | ',')]))
}

/// Does the tag give the name `config` another meaning?
pub fn hides_config(tag: &Tag) -> bool {
    let mut targets = tag.tokens().take_while(|token| !matches!(token, Symbol('=' | '(' | '.')));
    matches!(tag.keyword(), "set" | "macro") && targets.any(|token| token == Name("config"))
}

/// The tokens, each with how many brackets are open after it.
fn with_depth<'a>(tokens: &'a [Token]) -> impl Iterator<Item = (i32, &'a Token<'a>)> {
    tokens.iter().scan(0, |depth, token| {
        *depth += i32::from(matches!(token, Symbol('(' | '[' | '{')));
        *depth -= i32::from(matches!(token, Symbol(')' | ']' | '}')));
        Some((*depth, token))
    })
}

fn is_followed_by_condition(call: &[Token]) -> bool {
    with_depth(call).any(|found| found == (0, &Name("if")))
}

/// The comma-separated items up to the closing bracket.
fn items<'a>(tokens: &'a [Token]) -> impl Iterator<Item = &'a [Token<'a>]> {
    let mut start = 0;
    let inside = with_depth(tokens).take_while(|(depth, _)| *depth >= 0).count();
    let commas = with_depth(&tokens[..inside]).enumerate().filter(|(_, found)| *found == (0, &Symbol(',')));
    let ends = commas.map(|(at, _)| at).chain([inside]);
    ends.map(move |end| &tokens[std::mem::replace(&mut start, end + 1)..end]).filter(|item| !item.is_empty())
}

fn of_item(item: &[Token], key: &str) -> Setting {
    match item {
        [name @ Name(_), Symbol('='), value @ ..] | [name @ String(_), Symbol(':'), value @ ..] => {
            match (is_key(name, key), value.iter().all(is_literal)) {
                (false, _) => Setting::Unset,
                (true, true) => Setting::Literal,
                (true, false) => Setting::Computed,
            }
        }
        _ => Setting::Computed,
    }
}

fn is_key(token: &Token, key: &str) -> bool {
    matches!(token, Name(name) | String(name) if name.trim_matches(['\'', '"']).replace('-', "_") == key)
}

fn is_literal(token: &Token) -> bool {
    !matches!(token, Name(word) if !is_constant(word))
}

pub(super) fn is_constant(word: &str) -> bool {
    word.parse::<u64>().is_ok() || matches!(&*word.to_lowercase(), "true" | "false" | "none")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tells_literals_from_what_can_vary() {
        for (code, expected) in [
            ("{{ config(a=1) }} -- key=1", Setting::Unset),
            ("{{ config(meta={'key': var('x')}, a=f(key=1),) }}", Setting::Unset),
            ("{{ config.get('key') }}{# config(key=1) #}", Setting::Unset),
            ("{{ config(a=var('x'), key=['a', 'b']) }}", Setting::Literal),
            ("{% do config({'key': none}) %}", Setting::Literal),
            ("{{ config(key='a' if b else 'c') }}", Setting::Computed),
            ("{{ config(key='a') if b }}", Setting::Computed),
            ("{% if b %}{{ config(key='a') }}{% endif %}", Setting::Computed),
            ("{{ config(**settings) }}", Setting::Computed),
            ("{{ config(settings) }}", Setting::Computed),
            ("{{ config.set('key', 1) }}", Setting::Computed),
        ] {
            assert_eq!(setting(code, "key"), expected, "{code}");
        }
    }
}
