//! Each whole-word `rely` in a template or in Python, and whether its place shows that it is harmless.

use std::ops::Range;

use regex::regex;

use super::settings::META_KEY;
use crate::databricks::{ddl, sql};
use crate::dbt::jinja::tags::{self, Kind, Tag, Token};
use crate::outside::{RelyUse, rely_words};
use crate::text::is_listed;

pub const COMMENT: &str = "a comment";
pub const NAME: &str = "a name";
const MESSAGE: &str = "a message";

/// The functions whose first argument is the name of something.
const LOOKUPS: &str = "var env_var get require meta_get meta_require ref source";

#[derive(Clone, Debug, Default)]
pub struct Word {
    pub span: Range<usize>,
    /// What its place shows it to be, such as "a comment". None if it may be the option of a key.
    pub harmless: Option<&'static str>,
    /// The SQL that leads up to it, such as ` unique ( code ) rely `, by which a rendering shows that it was sent.
    pub phrase: String,
    /// It is a whole string, as a column's name in a list is.
    pub is_alone: bool,
    /// It is in no tag, macro or `{% set %}` block. In a model, that is the query.
    pub is_top_level: bool,
}

/// A stretch of text between tags, or the inside of a string. It has the length of its source.
pub struct Piece {
    start: usize,
    pub text: String,
    pub harmless: Option<&'static str>,
    is_top_level: bool,
}

/// Finds the word also where strings spell it in parts, as `'RE' ~ 'LY'` does, and after an escape such as `\n`.
pub fn spans(text: &str) -> impl Iterator<Item = Range<usize>> {
    let pattern = regex!(
        r#"(?ix-u) r (\\?['"][\s~+,]*\\?['"])? e (\\?['"][\s~+,]*\\?['"])? l (\\?['"][\s~+,]*\\?['"])? y \b"#
    );
    pattern.find_iter(text).map(|found| found.range()).filter(|span| {
        let before = &text[..span.start];
        !before.ends_with(|c: char| c.is_alphanumeric() || c == '_')
            || matches!(before.as_bytes(), [.., b'\\', b'n' | b'r' | b't'])
    })
}

/// A cheap test that rules most text out. It also works on text that is still a JSON string.
pub fn has_word(text: &str) -> bool {
    spans(text).next().is_some()
}

/// Does a template or a plain value have a word that may be the option of a key?
pub fn may_be_option(text: &str) -> bool {
    in_template(text).iter().any(|word| word.harmless.is_none())
}

pub fn in_code(code: &str, is_python: bool) -> Vec<Word> {
    if is_python { in_python(code) } else { in_template(code) }
}

pub fn in_template(template: &str) -> Vec<Word> {
    let pieces = if has_word(template) { pieces(template) } else { Vec::new() };
    let word = |span: Range<usize>| {
        let holds =
            |piece: &&Piece| piece.text.get(span.start.wrapping_sub(piece.start)..).is_some_and(starts_word);
        match pieces.iter().find(holds) {
            Some(Piece { harmless: harmless @ Some(_), .. }) => {
                Word { span, harmless: *harmless, ..Word::default() }
            }
            _ if span.len() > 4 => Word { span, ..Word::default() },
            Some(piece) => {
                let found = in_sql(&piece.text, span.start - piece.start);
                Word { span, is_top_level: piece.is_top_level, ..found }
            }
            None => Word { span, harmless: Some(NAME), ..Word::default() },
        }
    };
    spans(template).map(word).collect()
}

/// A piece has blanks where its tags were.
fn starts_word(text: &str) -> bool {
    text.starts_with(['r', 'R'])
}

/// In Python that does not parse, no word is harmless.
pub fn in_python(source: &str) -> Vec<Word> {
    let parsed = if has_word(source) { rely_words(source).unwrap_or_default() } else { Vec::new() };
    let word = |span: Range<usize>| {
        let harmless = match parsed.iter().find(|word| word.span == span).map(|word| &word.used_in) {
            Some(RelyUse::Comment) => Some(COMMENT),
            Some(RelyUse::Docstring) => Some("a docstring"),
            Some(RelyUse::Message) => Some(MESSAGE),
            // The Databricks SDK makes a key of `PrimaryKeyConstraint(..., rely=True)`.
            Some(RelyUse::Identifier) => (!source.contains("KeyConstraint")).then_some(NAME),
            Some(RelyUse::String(value)) => {
                let words = spans(value).map(|span| in_sql(value, span.start));
                return Word { span, ..words.min_by_key(|word| word.harmless).unwrap_or_default() };
            }
            None => None,
        };
        Word { span, harmless, ..Word::default() }
    };
    spans(source).map(word).collect()
}

/// The word at `at` in a fragment of SQL, in which `?` stands for any text.
fn in_sql(text: &str, at: usize) -> Word {
    let is_read = |token: &sql::Token| token.kind != sql::Kind::Comment || token.span.contains(&at);
    let tokens: Vec<_> = sql::tokens(text).filter(is_read).collect();
    let (before, rest) = tokens.split_at(tokens.partition_point(|token| token.span.end <= at));
    let Some((own, after)) = rest.split_first() else { return Word::default() };
    let harmless = match own.kind {
        sql::Kind::Comment => Some(COMMENT),
        sql::Kind::Word | sql::Kind::Symbol => {
            (!ddl::may_be_option(before, own, after)).then_some("prose or a name")
        }
        // A query may build a statement for another to run, and a fragment may start within quotes.
        _ => {
            let inside = own.text.replace(['\'', '"', '`'], " ");
            let is_closed = own.text.len() > 1 && own.text.ends_with(['\'', '"', '`']);
            let word = in_sql(&inside, at - own.span.start);
            word.harmless.or((word.is_alone && is_closed && tokens.len() > 1).then_some("a string in SQL"))
        }
    };
    let is_plain = |token: &&sql::Token| token.kind == sql::Kind::Word || "(),".contains(token.text);
    let mut lead: Vec<_> = before.iter().rev().take_while(is_plain).take(8).cloned().collect();
    // The first word may be the end of a placeholder or of a longer name.
    lead.pop();
    lead.reverse();
    Word { harmless, phrase: phrase(&lead) + "rely ", is_alone: tokens.len() == 1, ..Word::default() }
}

/// One spelling for all layouts of the same SQL.
pub fn phrase(tokens: &[sql::Token]) -> String {
    tokens.iter().fold(" ".to_owned(), |phrase, token| phrase + &token.text.to_lowercase() + " ")
}

/// All the text that a template can put out. A statement ends a piece, since a branch may end a comment.
pub fn pieces(template: &str) -> Vec<Piece> {
    let new = |start, is_top_level| Piece { start, text: String::new(), harmless: None, is_top_level };
    let (mut pieces, mut open, mut at, mut blocks) = (Vec::new(), new(0, true), 0, Vec::new());
    for tag in tags::tags(template) {
        let (source, start) = (&template[tag.span.clone()], tag.span.start);
        open.text += &template[at..start];
        at = tag.span.end;
        match tag.kind {
            Kind::Raw => pieces.extend(nested(&blank_raw(source), start, None)),
            Kind::Comment => {
                pieces.push(Piece { text: source.into(), harmless: Some(COMMENT), ..new(start, false) })
            }
            _ => pieces.append(&mut strings(template, &tag)),
        }
        open.text += if tag.kind == Kind::Comment { " " } else { "?" };
        open.text += &" ".repeat(source.len() - 1);
        if tag.kind == Kind::Statement {
            blocks.resize(tag.depth_after, tag.keyword());
            let is_top_level = blocks.iter().all(|block| matches!(*block, "if" | "for" | "snapshot"));
            pieces
                .push(std::mem::replace(&mut open, Piece { text: "?".into(), ..new(at - 1, is_top_level) }));
        }
    }
    open.text += &template[at..];
    pieces.push(open);
    pieces
}

fn blank_raw(block: &str) -> String {
    regex!(r"\{%[-+]?\s*(end)?raw")
        .replace_all(block, |tag: &regex::Captures| format!("{{%{}", " ".repeat(tag[0].len() - 2)))
        .into()
}

/// A string may be a template itself, as a hook is.
fn nested(text: &str, start: usize, harmless: Option<&'static str>) -> impl Iterator<Item = Piece> + use<> {
    pieces(text).into_iter().map(move |piece| Piece {
        start: start + piece.start,
        harmless: harmless.or(piece.harmless),
        is_top_level: false,
        ..piece
    })
}

fn strings(template: &str, tag: &Tag) -> Vec<Piece> {
    use Token::{Name, String, Symbol};
    let tokens: Vec<_> = tag.tokens().collect();
    // For each open bracket, why the strings in it are harmless.
    let (mut found, mut brackets) = (Vec::new(), Vec::new());
    let is_test = tag.keyword() != "for";
    for (at, token) in tokens.iter().enumerate() {
        let (before, after, around) = (&tokens[..at], &tokens[at + 1..], brackets.last().copied().flatten());
        match (before, token) {
            ([.., Name("log" | "print")] | [.., Name("exceptions"), Symbol('.'), Name(_)], Symbol('(')) => {
                brackets.push(Some(MESSAGE))
            }
            ([.., Name("in")], Symbol('(' | '[')) if is_test => brackets.push(Some("a comparison")),
            ([.., Symbol('.' | '|'), Name("format")], Symbol('(')) => brackets.push(around),
            ([.., Name(_)], Symbol('(')) => brackets.push(None),
            ([.., Name(key) | String(key), Symbol('=' | ':')], Symbol('{')) if key.contains(META_KEY) => {
                brackets.push(Some("a setting of dbt-rely-fix"))
            }
            (_, Symbol('(' | '[' | '{')) => brackets.push(around),
            (_, Symbol(')' | ']' | '}')) => _ = brackets.pop(),
            (_, String(literal)) => {
                let is_alone = matches!(after, [Symbol(')' | ']' | ',' | ':'), ..]);
                let harmless = match (before, after) {
                    ([.., Symbol('=' | '!'), Symbol('=')], _)
                    | (
                        _,
                        [Symbol('=' | '!'), Symbol('='), ..]
                        | [Name("in"), ..]
                        | [Name("not"), Name("in"), ..],
                    ) => Some("a comparison"),
                    ([.., Name(function), Symbol('(')], _) if is_alone && is_listed(function, LOOKUPS) => {
                        Some(NAME)
                    }
                    ([.., Name("description"), Symbol('=')], _) => Some("a description"),
                    _ => around,
                };
                let inside = literal.get(1..literal.len() - 1).unwrap_or_default();
                let start = template.substr_range(inside).unwrap_or_default().start;
                let unescaped = regex!(r#"\\[nrt'"\\]"#).replace_all(inside, |escape: &regex::Captures| {
                    let letter = &escape[0][1..];
                    format!(
                        " {}",
                        if "nr".contains(letter) {
                            "\n"
                        } else if letter == "t" {
                            " "
                        } else {
                            letter
                        }
                    )
                });
                found.extend(nested(&unescaped, start, harmless));
            }
            _ => {}
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_that_may_reach_a_key_is_never_harmless() {
        for template in [
            "RELY",
            "alter table t add primary key (id) /* c */ Rely",
            "alter table t add foreign key (a) references s.t rely on delete no action",
            "{{ key }} rely on {{ action }}",
            "id int primary key rely comment 'x'",
            "{% if dev %}--{% endif %} {{ key }} rely",
            "-- {{ run_query('alter table t add unique (a) rely') }}",
            "{% set ddl = 'alter table %s add %s rely' % (a, b) %}",
            "{% set ddl = 'alter table t add KEYS rely'.replace('KEYS', key) %}",
            "{{ 'unique (a)\\nrely' }}",
            "{{ 'RE' ~ 'LY' }}",
            "{{ var('option', 'RELY') }}",
            "{% for option in ['RELY'] %}{% endfor %}",
            "{{ log(run_query('alter table t add unique (a) rely')) }}",
            r#"{{ "' primary key rely)" }}"#,
            "{{ '`) rely' }}",
            "select 'alter table t add unique (' || name || ') rely' from keys",
            r#"{{ config(post_hook="{{ add(\"RELY\") }}") }}"#,
            "{% raw %}{{ add('RELY') }}{% endraw %}",
            "{{ 'é' }} größe unique rely",
        ] {
            assert!(may_be_option(template), "{template}");
        }
    }

    #[test]
    fn comments_messages_names_and_prose_are_harmless() {
        for template in [
            "-- unique (a) rely",
            "/* {{ this }} unique (a) rely */",
            "{# {{ 'RELY' }} #}",
            "{{ log('unique (a) RELY: ' ~ (this), info=true) }}",
            "{{ exceptions.warn('{} RELY'.format(key)) }}",
            "{% if rely and option == 'RELY' and 'RELY' in ddl or a in ['RELY'] %}{% endif %}",
            "{{ add(rely=var('rely')) }}",
            "select t.rely, rely, `rely`, 'RELY' from t where rely > 0",
            "check (rely > 0)",
            "Reports rely on it, and we rely heavily upon {{ them }}",
            "This key is no longer RELY",
            "ignore unresolved-rely",
            "{% set dbt_rely_fix = {'ignore': {'inert-rely': 'unique (a) RELY'}} %}",
        ] {
            assert!(has_word(template) && !may_be_option(template), "{template}");
        }
        assert!(!has_word("NORELY entirely relying rely_fix"));
    }

    #[test]
    fn python_is_read_with_its_own_grammar() {
        let may_send = |source| in_python(source).iter().any(|word| word.harmless.is_none());
        assert!(may_send("a = {'k':\n '''unique (a) RELY'''}"));
        assert!(may_send("a = \"x int comment 'no # 1', primary key (x) RELY\""));
        assert!(may_send("PrimaryKeyConstraint(rely=True)"));
        assert!(may_send("def broken(: # rely"));
        assert!(!may_send("'''unique (a) RELY'''\nrely = 'we rely on it' # unique (a) RELY\nprint('RELY')"));
    }
}
