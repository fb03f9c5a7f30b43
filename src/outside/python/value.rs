//! What a Python expression is known to be.

use std::rc::Rc;
use std::sync::Arc;

use ruff_python_ast::{Parameters, Stmt};
use ruff_text_size::TextSize;
use rustc_hash::FxHashMap;

use crate::databricks::sql::quoted;
use crate::outside::file::{File, Place};
use crate::outside::found::Tool;
use crate::outside::name::{UNKNOWN, guessed, is_certain, plain};
use crate::outside::sql::{Counts, Relation, Rule};
use crate::outside::suppression::Suppressions;
use crate::outside::text::Text;

#[derive(Clone, Default)]
pub enum Value {
    #[default]
    Unknown,
    None,
    Bool(bool),
    Number(f64),
    Str(Rc<Text>),
    /// Also a tuple or a set.
    List(usize),
    Dict(usize),
    /// A module, a class or an instance.
    Object(usize),
    /// With the instance, for a method.
    Function(Rc<Function>, Option<usize>),
    /// A name from a library, or one that the file does not define, such as `spark`.
    Import(Rc<Import>),
    Frame(Rc<Frame>),
    /// The result of `groupBy`, with its columns and its place.
    Grouped(Rc<Frame>, Rc<(Vec<String>, Place)>),
    /// The result of `collect`.
    Rows(Rc<Frame>),
    Row(Rc<Frame>),
    /// A number that a query gave.
    Counts(Counts),
    Column(Rc<Column>),
    /// A window's PARTITION BY list.
    Window(Rc<str>),
    /// Something that a data-quality library made.
    ToolObject(usize),
}

pub struct Function {
    pub parameters: Parameters,
    pub body: Vec<Stmt>,
    pub start: TextSize,
    pub context: Context,
    pub ignored: Option<String>,
    /// For a method, its class.
    pub class: Option<usize>,
    pub is_static: bool,
}

#[derive(Default)]
pub struct Scope {
    pub names: FxHashMap<String, Value>,
    /// Where a missing name is looked for: the enclosing scope, or an instance's class.
    pub parent: Option<usize>,
    pub kind: ScopeKind,
}

#[derive(Clone, Default)]
pub enum ScopeKind {
    #[default]
    Plain,
    Module(Rc<Import>),
    /// With its annotated fields, in order, and the library of its base class.
    Class(Vec<String>, Option<Rc<Import>>),
    Instance,
}

#[derive(Clone, Default)]
pub struct Arguments {
    pub positional: Vec<Value>,
    pub keywords: Vec<(String, Value)>,
}

impl Arguments {
    pub fn keyword(&self, name: &str) -> Option<&Value> {
        self.keywords.iter().find(|keyword| keyword.0 == name).map(|keyword| &keyword.1)
    }

    /// The argument that is given by position or by name.
    pub fn get(&self, position: usize, name: &str) -> Option<&Value> {
        self.keyword(name).or(self.positional.get(position))
    }

    /// The argument as text, which is unknown if it is missing.
    pub fn text(&self, position: usize, name: &str) -> Rc<Text> {
        self.get(position, name).unwrap_or(&Value::Unknown).text()
    }

    pub fn first(&self) -> Value {
        self.positional.first().cloned().unwrap_or_default()
    }

    pub fn all(&self) -> impl Iterator<Item = &Value> {
        self.positional.iter().chain(self.keywords.iter().map(|keyword| &keyword.1))
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Str(Rc::new(text.into()))
    }
}

impl Value {
    /// What an f-string makes of it.
    pub fn text(&self) -> Rc<Text> {
        match self {
            Self::Str(text) => text.clone(),
            Self::Number(number) => Rc::new(number.to_string().as_str().into()),
            _ => Rc::new(UNKNOWN.into()),
        }
    }

    /// `==`, where that is certain.
    pub fn equals(&self, other: &Self) -> Option<bool> {
        match (self, other) {
            (Self::Str(a), Self::Str(b)) => (is_certain(a) && is_certain(b)).then(|| ***a == ***b),
            (Self::Number(a), Self::Number(b)) => Some(a == b),
            (Self::Bool(a), Self::Bool(b)) => Some(a == b),
            (Self::None, Self::None) => Some(true),
            (Self::None, Self::Unknown | Self::Import(_)) | (Self::Unknown | Self::Import(_), Self::None) => {
                None
            }
            (Self::None, _) | (_, Self::None) => Some(false),
            _ => None,
        }
    }
}

/// One cell or module of Python.
pub struct Code {
    pub file: Arc<File>,
    pub text: Text,
    pub suppressions: Suppressions,
}

/// Where the reading is.
#[derive(Clone)]
pub struct Context {
    pub code: Rc<Code>,
    pub scope: usize,
    /// A run may or may not get here.
    pub is_uncertain: bool,
    /// In a call or a loop, a decided `if` has only its one branch read.
    pub skips_dead_branches: bool,
    pub tool: Tool,
}

pub struct Import {
    /// Such as `pyspark.sql.functions.col`, or `..helpers`.
    pub name: Rc<str>,
    /// The file with the import statement. None for a name that is never defined.
    pub importer: Option<Arc<File>>,
}

impl Import {
    pub fn member(&self, member: &str) -> Rc<Self> {
        let dot = if self.name.ends_with('.') { "" } else { "." };
        // A loop may take one attribute of another without end.
        let start = &self.name[..self.name.floor_char_boundary(200)];
        Rc::new(Self { name: format!("{start}{dot}{member}").into(), importer: self.importer.clone() })
    }
}

/// The tool that an imported name belongs to. `is_unique` is blind in cuallee and safe in DQX.
pub fn library(import: &str) -> Option<Tool> {
    Some(match import.split('.').next()? {
        "pydeequ" => Tool::Deequ,
        "pandera" => Tool::Pandera,
        "cuallee" => Tool::Cuallee,
        "great_expectations" => Tool::GreatExpectations,
        "soda" => Tool::SodaChecks,
        "databricks" if import.starts_with("databricks.labs.dqx") => Tool::Dqx,
        _ => return None,
    })
}

pub struct Column {
    /// A comment before a name, as in ``/*orders*/`id` ``, says which DataFrame it is from. Only a join needs that.
    pub sql: String,
    pub alias: Option<String>,
}

/// An expression that is built from itself could double at each step.
const LONGEST: usize = 8 << 10;

pub fn column(sql: String) -> Value {
    Value::Column(Rc::new(Column {
        sql: if sql.len() > LONGEST { UNKNOWN.to_owned() } else { sql },
        alias: None,
    }))
}

#[derive(Clone)]
pub struct Frame {
    pub relation: Relation,
    /// The same for all frames that come from one read of a table.
    pub id: usize,
    pub alias: Option<String>,
}

impl Frame {
    pub fn column(&self, name: &str) -> Value {
        let owner = self.alias.clone().unwrap_or_else(|| self.id.to_string());
        column(if name == "*" { name.to_owned() } else { format!("/*{owner}*/{}", quoted(&plain(name))) })
    }
}

#[derive(Clone)]
pub struct ToolObject {
    pub tool: Tool,
    pub data: Option<Data>,
    pub rules: Vec<Rc<ToolRule>>,
}

#[derive(Clone)]
pub struct Data {
    pub relation: Relation,
    /// It is read through SQL, and not as a DataFrame.
    pub is_sql: bool,
}

pub struct ToolRule {
    pub rule: Rule,
    /// Great Expectations uses a window on a DataFrame, and through SQL only from this minor version of 1.
    pub window_since: Option<u32>,
}

/// Of two values that a run chooses from, the one to go on with. A name that may be another is a guess.
pub fn either(preferred: Value, other: &Value) -> Value {
    match (&preferred, other) {
        (Value::Str(name), Value::Str(rival))
            if plain(name) != plain(rival) && !name.contains(char::is_whitespace) && !name.is_empty() =>
        {
            guessed(name).as_str().into()
        }
        (Value::Unknown | Value::None, Value::Str(name)) if !name.contains(char::is_whitespace) => {
            guessed(name).as_str().into()
        }
        (Value::Bool(_) | Value::Number(_), _)
            if preferred.equals(other) != Some(true) && !matches!(other, Value::Counts(_)) =>
        {
            Value::Unknown
        }
        (Value::Unknown | Value::None, Value::Bool(_) | Value::Number(_)) | (Value::Unknown, Value::None) => {
            Value::Unknown
        }
        (Value::Unknown | Value::None | Value::Number(_), _) => other.clone(),
        (Value::Str(empty), Value::Str(_)) if empty.is_empty() => other.clone(),
        _ => preferred,
    }
}
