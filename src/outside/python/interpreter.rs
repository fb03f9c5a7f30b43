//! The state of one file's reading, from its start to its end.

use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use regex::regex;
use ruff_text_size::TextRange;
use rustc_hash::{FxHashMap, FxHashSet};

use super::value::{Code, Context, Function, Scope, ScopeKind, ToolObject, Value};
use crate::outside::file::{File, Format, Place, holds_rely};
use crate::outside::found::{ProblemKind, Tool};
use crate::outside::name::{is_certain, plain};
use crate::outside::sql::{Counts, Relation, Session};
use crate::outside::suppression::Suppressions;
use crate::outside::text::Text;

/// The work that one file may take, in expressions. After that, calls and loops are no longer followed.
const FUEL: usize = 1_000_000;
const FUEL_PER_BYTE: usize = 20;
const SHOWN_BEFORE: usize = 4;

/// Values refer to scopes and collections by index, so that a list which holds itself is no trouble.
pub struct Interpreter<'a> {
    pub session: &'a mut Session,
    pub context: Context,
    pub scopes: Vec<Scope>,
    pub lists: Vec<Vec<Value>>,
    pub dicts: Vec<Vec<(Value, Value)>>,
    pub tool_objects: Vec<ToolObject>,
    /// The file's own functions, each of which is also read without its arguments.
    pub functions: Vec<Rc<Function>>,
    /// The functions being called, outermost first.
    pub calls: Vec<Rc<Function>>,
    /// The best value that the current function has returned so far.
    pub returned: Option<Value>,
    /// The scope around each class that is being defined.
    pub class_surroundings: Vec<usize>,
    /// The files being loaded, outermost first.
    pub loading: Vec<PathBuf>,
    pub modules: FxHashMap<PathBuf, Value>,
    pub module_files: FxHashMap<(PathBuf, Rc<str>), Option<PathBuf>>,
    /// The data-quality library that `import *` brought in.
    pub starred_library: Option<String>,
    /// Strings that may be SQL, with the reason of any suppression comment.
    pub strings: Vec<(Rc<Text>, Option<String>)>,
    /// pytest's fixtures, which a parameter of the same name gets.
    pub fixtures: FxHashMap<String, Rc<Function>>,
    /// The names given to DataFrames by `alias`.
    pub aliases: FxHashSet<String>,
    pub frame_count: usize,
    /// The result of the last SQL cell or `cursor.execute`.
    pub last_result: Relation,
    /// The last counts that were printed, newest first.
    shown: Counts,
    /// The strings being made are a message for people.
    pub is_in_message: bool,
    pub fuel: usize,
    pub depth: usize,
}

/// Reads a script, a module or a notebook.
pub fn read(file: &Arc<File>, format: Format, session: &mut Session) -> Result<(), String> {
    let code = Code { file: file.clone(), text: Text::default(), suppressions: Suppressions::default() };
    let context = Context {
        code: Rc::new(code),
        scope: 0,
        is_uncertain: false,
        skips_dead_branches: false,
        tool: Tool::PySpark,
    };
    let mut interpreter = Interpreter {
        session,
        context,
        scopes: vec![Scope::default()],
        lists: Vec::new(),
        dicts: Vec::new(),
        tool_objects: Vec::new(),
        functions: Vec::new(),
        calls: Vec::new(),
        returned: None,
        class_surroundings: Vec::new(),
        loading: Vec::new(),
        modules: FxHashMap::default(),
        module_files: FxHashMap::default(),
        starred_library: None,
        strings: Vec::new(),
        fixtures: FxHashMap::default(),
        aliases: FxHashSet::default(),
        frame_count: 0,
        last_result: Relation::default(),
        shown: Counts::new(),
        is_in_message: false,
        fuel: FUEL + FUEL_PER_BYTE * file.text.len(),
        depth: 0,
    };
    interpreter.load_fixtures(&file.path);
    interpreter.notebook(file, format)?;
    interpreter.read_standalone();
    if interpreter.fuel == 0 && regex!(r"(?i)spark|\bsql\b|\bRELY\b").is_match(&file.text) {
        let cause = "it has too many steps to follow all its loops and calls";
        session.found().report(ProblemKind::Unreadable, Place::start_of(file), cause);
    }
    Ok(())
}

impl Interpreter<'_> {
    /// A function may be called from anywhere, and a string may be sent by code that is not here.
    fn read_standalone(&mut self) {
        self.session.is_standalone = true;
        // Reading a function adds those that it defines.
        let mut seen = FxHashSet::default();
        let mut next = 0;
        while let Some(function) = self.functions.get(next).cloned() {
            if seen.insert((Rc::as_ptr(&function.context.code), function.start)) {
                self.call_without_arguments(&function);
            }
            next += 1;
        }
        for (text, ignored) in std::mem::take(&mut self.strings) {
            self.session.ignored = ignored;
            self.session.read_standalone(&text);
        }
        self.session.is_standalone = false;
    }

    /// Takes fuel for some work, and says whether there was enough.
    pub(super) fn spend(&mut self, work: usize) -> bool {
        self.fuel = self.fuel.saturating_sub(work);
        self.fuel > 0
    }

    pub(super) fn place(&self, range: TextRange) -> Place {
        let code = &self.context.code;
        code.text.place(range.into()).unwrap_or_else(|| Place::start_of(&code.file))
    }

    /// Notes the counts that a message or `print` shows. A person also compares them with those just before.
    pub(super) fn show_together(&mut self, values: &[Value]) {
        let counts = values
            .iter()
            .filter_map(|value| if let Value::Counts(counts) = value { Some(counts) } else { None });
        let counts: Vec<_> = counts.flatten().cloned().collect();
        if !counts.is_empty() {
            self.shown.truncate(SHOWN_BEFORE);
            self.shown.splice(..0, counts);
            self.session.show_together(&self.shown);
        }
    }

    pub(super) fn string(&mut self, text: Text) -> Value {
        let text = Rc::new(text);
        self.spend(text.len() / 16);
        if !self.is_in_message {
            let says_rely = holds_rely(&**text);
            if says_rely
                && regex!(r"RELY|(?i:\)\s*rely|(key|unique|enforced)\s+rely|^\s*rely\s*$)").is_match(&text)
            {
                self.session.readings.rely_sources.insert(self.context.code.file.path.clone());
            }
            let may_count =
                regex!(r"(?is)\A(\s|\(|--[^\n]*\n|/\*.*?\*/)*(select|with|create|insert)\s.*\bcount\s*\(");
            if says_rely || may_count.is_match(&text) {
                self.strings.push((text.clone(), self.session.ignored.clone()));
            }
        }
        Value::Str(text)
    }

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
