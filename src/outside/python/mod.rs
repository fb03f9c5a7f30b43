//! Follows Python without running it, as far as its values can be worked out from the text.
//!
//! What cannot be worked out is [`Value::Unknown`]. Both sides of an undecided `if` are read, and a loop over an
//! unknown list is read once. Strings and DataFrame steps go to the SQL [`Session`].

mod builtins;
mod calls;
mod columns;
mod expressions;
mod frames;
mod modules;
mod parse;
mod pipelines;
mod rely_words;
mod statements;
mod strings;
mod tools;
mod value;

use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use ruff_text_size::TextRange;
use rustc_hash::{FxHashMap, FxHashSet};

use super::file::{File, Format, Place, holds_rely};
use super::found::{ProblemKind, Tool};
use super::sql::{Relation, Session};
use super::suppression::Suppressions;
use super::text::{Text, pattern};
pub use modules::module_name;
pub use rely_words::{RelyUse, RelyWord, rely_words};
use value::{Function, Scope, Value};

/// The work that one file may take, in expressions. After that, calls and loops are no longer followed.
const FUEL: usize = 1_000_000;
const FUEL_PER_BYTE: usize = 20;

/// One cell or module of Python.
struct Code {
    file: Arc<File>,
    text: Text,
    suppressions: Suppressions,
}

/// Where the reading is.
#[derive(Clone)]
struct Context {
    code: Rc<Code>,
    scope: usize,
    /// A run may or may not get here.
    is_uncertain: bool,
    /// In a call or a loop, a decided `if` has only its one branch read.
    skips_dead_branches: bool,
    tool: Tool,
}

/// Values refer to scopes and collections by index, so that a list which holds itself is no trouble.
struct Interpreter<'a> {
    session: &'a mut Session,
    context: Context,
    scopes: Vec<Scope>,
    lists: Vec<Vec<Value>>,
    dicts: Vec<Vec<(Value, Value)>>,
    tool_objects: Vec<tools::Object>,
    /// The file's own functions, each of which is also read without its arguments.
    functions: Vec<Rc<Function>>,
    /// The functions being called, outermost first.
    calls: Vec<Rc<Function>>,
    /// The best value that the current function has returned so far.
    returned: Option<Value>,
    /// The scope around each class that is being defined.
    class_surroundings: Vec<usize>,
    /// The files being loaded, outermost first.
    loading: Vec<PathBuf>,
    modules: FxHashMap<PathBuf, Value>,
    module_files: FxHashMap<(PathBuf, Rc<str>), Option<PathBuf>>,
    /// The data-quality library that `import *` brought in.
    starred_library: Option<String>,
    /// Strings that may be SQL, with the reason of any suppression comment.
    strings: Vec<(Rc<Text>, Option<String>)>,
    /// pytest's fixtures, which a parameter of the same name gets.
    fixtures: FxHashMap<String, Rc<Function>>,
    /// The names given to DataFrames by `alias`.
    aliases: FxHashSet<String>,
    frame_count: usize,
    /// The result of the last SQL cell or `cursor.execute`.
    last_result: Relation,
    /// The strings being made are a message for people.
    is_in_message: bool,
    fuel: usize,
    depth: usize,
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
        is_in_message: false,
        fuel: FUEL + FUEL_PER_BYTE * file.text.len(),
        depth: 0,
    };
    interpreter.notebook(file, format)?;
    interpreter.read_standalone();
    if interpreter.fuel == 0 && pattern!(r"(?i)spark|\bsql\b|\bRELY\b").is_match(&file.text) {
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
    fn spend(&mut self, work: usize) -> bool {
        self.fuel = self.fuel.saturating_sub(work);
        self.fuel > 0
    }

    fn place(&self, range: TextRange) -> Place {
        let code = &self.context.code;
        code.text.place(range.into()).unwrap_or_else(|| Place::start_of(&code.file))
    }

    /// Notes the counts that one message or one call of `print` shows.
    fn show_together(&mut self, values: &[Value]) {
        let counts = values
            .iter()
            .filter_map(|value| if let Value::Counts(counts) = value { Some(counts) } else { None });
        self.session.show_together(&counts.flatten().cloned().collect::<Vec<_>>());
    }

    fn string(&mut self, text: Text) -> Value {
        let text = Rc::new(text);
        self.spend(text.len() / 16);
        if !self.is_in_message {
            let says_rely = holds_rely(&**text);
            if says_rely
                && pattern!(r"RELY|(?i:\)\s*rely|(key|unique|enforced)\s+rely|^\s*rely\s*$)").is_match(&text)
            {
                self.session.readings.rely_sources.insert(self.context.code.file.path.clone());
            }
            let may_count =
                pattern!(r"(?is)\A(\s|\(|--[^\n]*\n)*(select|with|create|insert)\s.*\bcount\s*\(");
            if says_rely || may_count.is_match(&text) {
                self.strings.push((text.clone(), self.session.ignored.clone()));
            }
        }
        Value::Str(text)
    }
}
