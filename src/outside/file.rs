//! The files that are read, and places in them.

use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use regex::bytes::Regex;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Format {
    Sql,
    Python,
    /// Scala or R, of which only a notebook's SQL and Python cells are read.
    OtherSource,
    Jupyter,
    Dashboard,
    Alert,
    /// It may be a saved audit.
    Json,
    Yaml,
}

impl Format {
    pub fn is_code(self) -> bool {
        matches!(self, Self::Sql | Self::Python | Self::OtherSource | Self::Jupyter)
    }

    pub fn of(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_string_lossy().to_ascii_lowercase();
        Some(match name.rsplit_once('.')?.1 {
            "sql" | "ddl" => Self::Sql,
            "py" => Self::Python,
            "scala" | "r" => Self::OtherSource,
            "ipynb" => Self::Jupyter,
            "json" if name.ends_with(".lvdash.json") => Self::Dashboard,
            "json" if name.ends_with(".dbalert.json") => Self::Alert,
            "json" => Self::Json,
            "yml" | "yaml" => Self::Yaml,
            _ => return None,
        })
    }
}

pub struct File {
    /// Absolute, with links resolved.
    pub path: PathBuf,
    /// As saved, with any BOM and CRLF. Empty if the file could not be read.
    pub text: String,
}

/// A span of bytes within one line of a file.
#[derive(Clone)]
pub struct Place {
    pub file: Arc<File>,
    pub span: Range<usize>,
    /// Counts from 1, with the cells that hold no code. None outside notebooks.
    pub cell: Option<usize>,
}

impl Place {
    pub(super) fn start_of(file: &Arc<File>) -> Self {
        Self { file: file.clone(), span: 0..0, cell: None }
    }

    /// The same for two readings of one file.
    pub(super) fn id(&self) -> (PathBuf, usize) {
        (self.file.path.clone(), self.span.start)
    }

    pub fn text(&self) -> &str {
        &self.file.text[self.span.clone()]
    }
}

impl fmt::Debug for Place {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} at {:?}", self.file.path.display(), self.span)
    }
}

/// Where `rely` stands as a whole word, in any case. An escaped line break, as in `\nRELY`, ends a word too.
pub(super) fn rely_offsets(text: &[u8]) -> impl Iterator<Item = usize> {
    static RELY: LazyLock<Regex> = LazyLock::new(|| Regex::new("(?i-u)rely").expect("the pattern is valid"));
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    RELY.find_iter(text).map(|found| found.start()).filter(move |&at| {
        let follows_escape = matches!(text[..at], [.., b'\\', b'n' | b'r' | b't']);
        (follows_escape || !text[..at].last().is_some_and(is_word)) && !text.get(at + 4).is_some_and(is_word)
    })
}

/// Does it hold the word, other than in the English "we rely on"?
pub fn holds_rely(text: impl AsRef<[u8]>) -> bool {
    let text = text.as_ref();
    let is_english = |rest: &[u8]| {
        let starts =
            |word: &[u8]| rest.get(4..4 + word.len()).is_some_and(|next| next.eq_ignore_ascii_case(word));
        rest[1..].starts_with(b"ely")
            && (starts(b" on ") || starts(b" upon "))
            && !(starts(b" on update ") || starts(b" on delete "))
    };
    rely_offsets(text).any(|at| !is_english(&text[at..]))
}
