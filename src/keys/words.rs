//! Each whole-word `rely` in a template or in Python, and whether its place shows that it is harmless.

use std::ops::Range;

use regex::regex;

use super::pieces::{COMMENT, MESSAGE, NAME, Piece, pieces};
use crate::databricks::{ddl, sql};
use crate::outside::{RelyUse, rely_words};
use crate::text::has_rely_letters;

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

/// Finds the word also where strings spell it in parts, as `'RE' ~ 'LY'` does, and after an escape such as `\n`.
pub fn spans(text: &str) -> impl Iterator<Item = Range<usize>> {
    let pattern = || {
        regex!(
            r#"(?ix-u) r (\\?['"][\s~+,]*\\?['"])? e (\\?['"][\s~+,]*\\?['"])? l (\\?['"][\s~+,]*\\?['"])? y \b"#
        )
    };
    // That pattern alone would stop at each "re".
    let may_match = has_rely_letters(text) || regex!(r#"(?i-u)['"](e?l)?y\b"#).is_match(text);
    let matches = may_match.then(|| pattern().find_iter(text)).into_iter().flatten();
    matches.map(|found| found.range()).filter(|span| {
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
