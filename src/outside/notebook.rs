//! Splits a file into cells of SQL or Python. A file that is no notebook is one cell.

use regex::regex;

use super::file::Format;
use super::json::Json;
use super::text::{Text, range_in};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Language {
    Sql,
    Python,
    /// A `%run` command.
    Run,
    /// Scala or R.
    Unsupported,
}

#[derive(Default)]
pub struct Notebook {
    pub cells: Vec<(Language, Text)>,
    /// Each widget's name and saved value.
    pub widgets: Vec<(String, String)>,
    /// The catalog and schema that a saved query starts in.
    pub start: Option<(String, String)>,
}

impl Notebook {
    pub fn parse(text: Text, format: Format) -> Result<Self, String> {
        let language = match format {
            Format::Jupyter => return Self::from_json(&text),
            Format::Sql => Language::Sql,
            Format::Python => Language::Python,
            _ => Language::Unsupported,
        };
        let separator = regex!(r"(?mR)^(#|--|//) COMMAND -{10}[ \t]*$");
        let start = match regex!(r"\A\s*(#|--|//) Databricks notebook source").find(&text) {
            Some(header) => header.end(),
            // SQL that was copied from a notebook keeps its cells, and has no semicolon between them.
            None if language == Language::Sql && separator.is_match(&text) => 0,
            None => return Ok(Self { cells: vec![(language, text)], ..Self::default() }),
        };
        let sources = separator.split(&text[start..]);
        let cells = sources.zip(1..).filter_map(|(source, number)| {
            cell(without_magic_marks(text.part(range_in(&text, source))).in_cell(number), language)
        });
        Ok(Self { cells: cells.collect(), ..Self::default() })
    }

    fn from_json(text: &Text) -> Result<Self, String> {
        let notebook = Json::parse(text)?;
        let (cells, metadata) = (notebook.get("cells"), notebook.get("metadata"));
        if !cells.exists() {
            return Err("it is not a notebook of format 4: it has no `cells`".to_owned());
        }
        let databricks = metadata.get("application/vnd.databricks.v1+notebook");
        let names = [databricks.get("language"), metadata.get("language_info").get("name")].map(Json::string);
        let language = names.iter().find(|name| !name.is_empty()).and_then(|name| language(name));
        let cells =
            cells.items().into_iter().zip(1..).filter(|(cell, _)| cell.get("cell_type").string() == "code");
        let cells = cells.filter_map(|(json, number)| {
            cell(json.get("source").code().in_cell(number), language.unwrap_or(Language::Python))
        });
        let widgets = databricks.get("widgets").fields().into_iter();
        let options = databricks.get("notebookMetadata").get("sqlQueryOptions");
        Ok(Self {
            cells: cells.collect(),
            widgets: widgets.map(|(name, widget)| (name, widget.get("currentValue").string())).collect(),
            start: options
                .exists()
                .then(|| (options.get("catalog").string(), options.get("schema").string())),
        })
    }
}

fn language(name: &str) -> Option<Language> {
    Some(match &*name.to_ascii_lowercase() {
        "sql" | "sparksql" => Language::Sql,
        "python" | "py" | "python3" | "pyspark" => Language::Python,
        "run" => Language::Run,
        "scala" | "r" => Language::Unsupported,
        _ => return None,
    })
}

/// A notebook runs a cell that is indented as a whole.
pub fn unindented(cell: Text) -> Text {
    let first_line = cell.lines().find(|line| !line.trim().is_empty()).unwrap_or_default();
    let indent = &first_line[..first_line.len() - first_line.trim_start().len()];
    if indent.is_empty() {
        return cell;
    }
    cell.replace_all(regex!(r"(?m)^[ \t]+"), |found| {
        found[0].strip_prefix(indent).unwrap_or(&found[0]).into()
    })
}

fn without_magic_marks(source: Text) -> Text {
    let source = source.replace_all(regex!(r"(?mR)^(#|--|//) DBTITLE .*"), |_| Text::default());
    let mark = regex!(r"(?mR)^(#|--|//) MAGIC ?");
    let Some(first) = mark.find(&source) else { return source };
    // Only comments, such as a notebook's environment, come before the first marked line of such a cell.
    let is_comment =
        |line: &str| line.trim().is_empty() || ["#", "--", "//"].iter().any(|mark| line.starts_with(mark));
    if !source.lines().all(is_comment) {
        return source;
    }
    source.part(first.start()..source.len()).replace_all(mark, |_| Text::default())
}

/// The cell in the language of its opening `%command`. None if it holds no code, as with `%md`.
fn cell(source: Text, default: Language) -> Option<(Language, Text)> {
    let Some(command) = regex!(r"\A\s*%(%?)([\w-]+)").captures(&source) else {
        return Some((default, source));
    };
    let rest = source.part(command.get_match().end()..source.len());
    match (language(&command[2]), &command[2]) {
        (Some(language), _) => Some((language, rest)),
        (None, "md" | "md-sandbox" | "sh" | "fs" | "skip" | "environment") => None,
        (None, "time" | "timeit" | "capture") if !command[1].is_empty() => {
            Some((default, rest.part(rest.find('\n')?..rest.len())))
        }
        // Python goes on after a line such as `%pip install`.
        (None, _) => {
            (default == Language::Python && command[1].is_empty()).then(|| (default, source.clone()))
        }
    }
}
