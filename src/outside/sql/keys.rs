//! The RELY keys that a statement declares.

use regex::regex;

use super::Session;
use crate::databricks::ddl;
use crate::databricks::sql::Token;
use crate::model::Kind;
use crate::outside::found::{Key, ProblemKind};
use crate::outside::name::{Part, UNKNOWN, plain};
use crate::outside::text::Text;

impl Session {
    pub(super) fn read_keys(&mut self, text: &Text, tokens: &[Token]) {
        let words: Vec<_> = tokens.iter().filter(|token| token.is("rely")).collect();
        let (Some(last_word), [first, .., last]) = (words.last(), tokens) else { return };
        let statement = ddl::rely_statements(&text[first.span.start..last.span.end]).pop();
        // A string may be prose, such as "a constraint that we rely on".
        let may_be_prose = self.is_standalone && last_word.text != "RELY";
        let names_key = || {
            tokens
                .windows(2)
                .any(|pair| pair[1].is("key") && (pair[0].is("primary") || pair[0].is("foreign")))
        };
        let ends_option =
            || tokens.windows(2).any(|pair| pair[1].is("rely") && !pair[0].is("(") && !pair[0].is(","));
        let is_unexplained = !may_be_prose && (statement.is_some() || (names_key() && ends_option()));
        let ddl::Statement { table, keys } = statement.unwrap_or_default();
        let table = self.current.resolve(&table);
        // A column may be named `rely` too, and then comes before the constraints.
        let words = &words[words.len().saturating_sub(keys.len().max(1))..];
        for (at, word) in words.iter().enumerate() {
            let Some(place) = text.place(word.span.clone()) else { continue };
            self.reach(&place);
            let cause = match keys.get(at) {
                None if !is_unexplained => continue,
                None => "its statement cannot be understood",
                Some(key) if key.columns.is_empty() && may_be_prose => continue,
                Some(_) if table.table == Part::Unknown => "its table cannot be worked out",
                Some(key)
                    if key.columns.is_empty() || key.columns.iter().any(|name| name.contains(UNKNOWN)) =>
                {
                    "its columns cannot be worked out"
                }
                Some(key) => {
                    let columns = key.columns.iter().map(|name| plain(name)).collect();
                    let parent = (key.kind == Kind::ForeignKey).then(|| self.current.resolve(&key.parent));
                    let (table, kind, parent_columns) = (table.clone(), key.kind, key.parent_columns.clone());
                    let key = Key { table, kind, columns, parent, parent_columns, place, is_live: false };
                    self.found().keys.push(key);
                    continue;
                }
            };
            self.found().report(ProblemKind::UnresolvedRely, place, cause);
        }
    }

    /// For text in a language that is not read: a key in it must not pass in silence.
    pub fn report_unread_keys(&mut self, text: &Text, cause: &str) {
        let key = regex!(
            r"(?im)^[^#\n]*?\b(?:primary key|unique)\s*(?:\([^()\n]*\)\s*)?(?:not enforced\s+)?(rely)\b"
        );
        for word in key.captures_iter(text).filter_map(|key| text.place(key.get(1)?.range())) {
            self.found().report(ProblemKind::UnresolvedRely, word, cause);
        }
    }
}
