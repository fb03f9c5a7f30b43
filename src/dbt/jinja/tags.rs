//! Finds the tags of a template without parsing it, so it works on all that dbt accepts.

use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Expression,
    Statement,
    Comment,
    /// From `{% raw %}` to `{% endraw %}`.
    Raw,
}

#[derive(Clone, Debug)]
pub struct Tag<'a> {
    pub kind: Kind,
    pub span: Range<usize>,
    /// The text between the delimiters.
    pub body: &'a str,
    /// How many blocks are open before and after the tag.
    pub depth: usize,
    pub depth_after: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Token<'a> {
    Name(&'a str),
    /// With its quotes and escapes.
    String(&'a str),
    Symbol(char),
}

const BLOCKS: &[&str] = &[
    "if",
    "for",
    "macro",
    "call",
    "filter",
    "block",
    "with",
    "test",
    "data_test",
    "snapshot",
    "materialization",
    "docs",
];

impl<'a> Tag<'a> {
    /// The first word of a statement.
    pub fn keyword(&self) -> &'a str {
        match tokens(self.body).next() {
            Some(Token::Name(word)) if self.kind == Kind::Statement => word,
            _ => "",
        }
    }

    pub fn tokens(&self) -> impl Iterator<Item = Token<'a>> + use<'a> {
        tokens(if matches!(self.kind, Kind::Expression | Kind::Statement) { self.body } else { "" })
    }

    /// Does the tag call `function`, bare or as an attribute?
    pub fn calls(&self, function: &str) -> bool {
        let call = (Token::Name(function), Token::Symbol('('));
        self.body.contains(function) && self.tokens().zip(self.tokens().skip(1)).any(|pair| pair == call)
    }

    /// The values of the tag's string literals.
    pub fn strings(&self) -> impl Iterator<Item = String> + use<'a> {
        self.tokens().filter_map(|token| match token {
            Token::String(literal) => super::literal::unquote(literal),
            _ => None,
        })
    }

    fn opens_block(&self) -> bool {
        match self.keyword() {
            "set" => !self.tokens().take_while(|t| *t != Token::Symbol('|')).any(|t| t == Token::Symbol('=')),
            keyword => BLOCKS.contains(&keyword),
        }
    }
}

pub fn is_template(text: &str) -> bool {
    text.contains("{{") || text.contains("{%") || text.contains("{#")
}

pub fn tags(template: &str) -> impl Iterator<Item = Tag<'_>> {
    let (mut at, mut depth) = (0, 0);
    std::iter::from_fn(move || {
        let mut tag = next_tag(template, at)?;
        if tag.keyword() == "raw" {
            tag = Tag { kind: Kind::Raw, span: tag.span.start..raw_end(template, tag.span.end), ..tag };
        }
        tag.depth = depth;
        if tag.opens_block() {
            depth += 1;
        } else if tag.keyword().starts_with("end") {
            depth = depth.saturating_sub(1);
        }
        (tag.depth_after, at) = (depth, tag.span.end);
        Some(tag)
    })
}

/// A block at the top of a file: a macro, a generic test or a snapshot.
pub struct Block<'a> {
    pub keyword: &'a str,
    pub name: &'a str,
    pub span: Range<usize>,
    pub inside: Range<usize>,
}

pub fn blocks(template: &str) -> Vec<Block<'_>> {
    let mut blocks: Vec<Block> = Vec::new();
    for tag in tags(template) {
        if (tag.depth, tag.depth_after) == (0, 1) {
            let name = if let Some(Token::Name(name)) = tag.tokens().nth(1) { name } else { "" };
            let (span, inside) = (tag.span.start..template.len(), tag.span.end..template.len());
            blocks.push(Block { keyword: tag.keyword(), name, span, inside });
        } else if let (1, 0, Some(block)) = (tag.depth, tag.depth_after, blocks.last_mut()) {
            (block.inside.end, block.span.end) = (tag.span.start, tag.span.end);
        }
    }
    blocks
}

/// The template with each tag replaced.
pub fn replace(template: &str, mut replacement: impl FnMut(&Tag) -> String) -> String {
    let (mut text, mut at) = (String::with_capacity(template.len()), 0);
    for tag in tags(template) {
        text += &template[at..tag.span.start];
        text += &replacement(&tag);
        at = tag.span.end;
    }
    text + &template[at..]
}

fn next_tag(template: &str, from: usize) -> Option<Tag<'_>> {
    let bytes = template.as_bytes();
    let (start, kind) =
        memchr::memchr_iter(b'{', &bytes[from..]).find_map(|at| match bytes.get(from + at + 1)? {
            b'{' => Some((from + at, Kind::Expression)),
            b'%' => Some((from + at, Kind::Statement)),
            b'#' => Some((from + at, Kind::Comment)),
            _ => None,
        })?;
    let rest = &template[start + 2..];
    let length = match kind {
        Kind::Comment => rest.find("#}"),
        Kind::Expression => code_length(rest.as_bytes(), b"}}"),
        _ => code_length(rest.as_bytes(), b"%}"),
    };
    let body = &rest[..length.unwrap_or(rest.len())];
    let span = start..template.len().min(start + body.len() + 4);
    let body = body.strip_prefix(['-', '+']).unwrap_or(body);
    let body = body.strip_suffix(['-', '+']).unwrap_or(body).trim();
    Some(Tag { kind, span, body, depth: 0, depth_after: 0 })
}

/// A tag does not end inside a string or a dict.
fn code_length(code: &[u8], end: &[u8; 2]) -> Option<usize> {
    let (mut at, mut braces) = (0, 0usize);
    loop {
        match *code.get(at)? {
            byte if braces == 0 && byte == end[0] && code.get(at + 1) == Some(&end[1]) => return Some(at),
            b'\'' | b'"' => at += string_length(&code[at..])? - 1,
            b'{' => braces += 1,
            b'}' => braces = braces.saturating_sub(1),
            _ => {}
        }
        at += 1;
    }
}

fn string_length(text: &[u8]) -> Option<usize> {
    let mut at = 1;
    while *text.get(at)? != text[0] {
        at += if text[at] == b'\\' { 2 } else { 1 };
    }
    Some(at + 1)
}

fn raw_end(template: &str, from: usize) -> usize {
    let closing = template[from..].match_indices("{%").find_map(|(at, _)| {
        let rest =
            template[from + at + 2..].trim_start_matches(['-', '+']).trim_start().strip_prefix("endraw")?;
        let rest = rest.trim_start().trim_start_matches(['-', '+']).strip_prefix("%}")?;
        Some(template.len() - rest.len())
    });
    closing.unwrap_or(template.len())
}

fn tokens(mut code: &str) -> impl Iterator<Item = Token<'_>> {
    let is_name = |c: char| c.is_alphanumeric() || c == '_';
    std::iter::from_fn(move || {
        code = code.trim_start();
        let first = code.chars().next()?;
        let length = match first {
            '\'' | '"' => string_length(code.as_bytes()),
            _ if is_name(first) => code.find(|c| !is_name(c)),
            _ => Some(first.len_utf8()),
        };
        let text;
        (text, code) = code.split_at(length.unwrap_or(code.len()));
        Some(match first {
            '\'' | '"' => Token::String(text),
            _ if is_name(first) => Token::Name(text),
            _ => Token::Symbol(first),
        })
    })
}
