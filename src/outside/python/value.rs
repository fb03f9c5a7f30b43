//! What a Python expression is known to be.

use std::rc::Rc;

use ruff_python_ast::{Parameters, Stmt};
use ruff_text_size::TextSize;
use rustc_hash::FxHashMap;

use super::columns::Column;
use super::frames::Frame;
use super::modules::Import;
use super::{Context, Interpreter};
use crate::outside::file::Place;
use crate::outside::name::{UNKNOWN, is_certain, plain};
use crate::outside::sql::Counts;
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

impl Interpreter<'_> {
    pub(super) fn list(&mut self, items: Vec<Value>) -> Value {
        self.spend(items.len());
        self.lists.push(items);
        Value::List(self.lists.len() - 1)
    }

    pub(super) fn dict(&mut self, pairs: Vec<(Value, Value)>) -> Value {
        self.spend(pairs.len());
        self.dicts.push(pairs);
        Value::Dict(self.dicts.len() - 1)
    }

    pub(super) fn scope(&mut self, parent: Option<usize>, kind: ScopeKind) -> usize {
        self.scopes.push(Scope { names: FxHashMap::default(), parent, kind });
        self.scopes.len() - 1
    }

    pub(super) fn look_up(&self, scope: usize, name: &str) -> Option<Value> {
        let scopes = std::iter::successors(Some(scope), |&scope| self.scopes[scope].parent);
        scopes.take(100).find_map(|scope| self.scopes[scope].names.get(name)).cloned()
    }

    /// What a loop over the value gets. What is not known gives one unknown item.
    pub(super) fn items(&mut self, value: &Value) -> Vec<Value> {
        let most = self.fuel.max(1);
        let items: Vec<_> = match value {
            Value::List(list) => self.lists[*list].iter().take(most).cloned().collect(),
            Value::Dict(dict) => self.dicts[*dict].iter().take(most).map(|pair| pair.0.clone()).collect(),
            Value::Rows(frame) => vec![Value::Row(frame.clone())],
            _ => vec![Value::Unknown],
        };
        self.spend(items.len());
        items
    }

    /// A dict's pairs. Of two with one key the later wins.
    pub(super) fn pairs(&mut self, value: &Value) -> Vec<(Value, Value)> {
        match value {
            Value::Dict(dict) if self.spend(self.dicts[*dict].len()) => self.dicts[*dict].clone(),
            _ => vec![(Value::Unknown, Value::Unknown)],
        }
    }

    pub(super) fn entry(&mut self, dict: usize, key: &Value) -> Option<Value> {
        // A guessed key, such as a widget's default, picks its entry too.
        let key = if let Value::Str(text) = key { plain(text).as_str().into() } else { key.clone() };
        let pairs = self.spend(self.dicts[dict].len() / 64).then(|| &self.dicts[dict])?;
        pairs.iter().rev().find(|pair| pair.0.equals(&key) == Some(true)).map(|pair| pair.1.clone())
    }

    /// The values, with each list among them replaced by its items: `select("a", "b")` or `select(["a", "b"])`.
    pub(super) fn flattened(&mut self, values: &[Value]) -> Vec<Value> {
        let spread = |value: &Value| {
            if matches!(value, Value::List(_)) { self.items(value) } else { vec![value.clone()] }
        };
        values.iter().flat_map(spread).collect()
    }

    pub(super) fn truth(&self, value: &Value) -> Option<bool> {
        match value {
            Value::None => Some(false),
            Value::Bool(truth) => Some(*truth),
            Value::Number(number) => Some(*number != 0.0),
            Value::Str(text) if is_certain(text) => Some(!text.is_empty()),
            // An empty one may have been filled by code that was not followed.
            Value::List(list) if !self.lists[*list].is_empty() => Some(true),
            Value::Dict(dict) if !self.dicts[*dict].is_empty() => Some(true),
            _ => None,
        }
    }
}
