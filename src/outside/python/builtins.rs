//! Python's own functions, and the methods of lists and dicts.

use super::interpreter::Interpreter;
use super::value::{Arguments, Value, either};
use crate::outside::file::Place;

impl Interpreter<'_> {
    pub(super) fn builtin(&mut self, name: &str, arguments: &Arguments, place: &Place) -> Value {
        let first = arguments.first();
        match (name, &first) {
            (
                "str" | "textwrap.dedent" | "inspect.cleandoc" | "string.Template" | "sqlalchemy.text",
                Value::Str(_),
            ) => first,
            ("int" | "float" | "round" | "abs" | "pytest.approx", Value::Counts(_)) => first,
            ("list" | "set", _) if arguments.positional.is_empty() => self.list(Vec::new()),
            (
                "list" | "tuple" | "set" | "frozenset" | "sorted" | "reversed" | "tqdm.tqdm",
                Value::List(_) | Value::Dict(_) | Value::Rows(_),
            ) => {
                let items = self.items(&first);
                self.list(items)
            }
            ("dict" | "collections.OrderedDict", _) => {
                let mut pairs = if arguments.positional.is_empty() { Vec::new() } else { self.pairs(&first) };
                pairs.extend(
                    arguments.keywords.iter().map(|(name, value)| (name.as_str().into(), value.clone())),
                );
                self.dict(pairs)
            }
            ("enumerate", _) => {
                let items = self.items(&first).into_iter().map(|item| vec![Value::Unknown, item]).collect();
                self.list_of_lists(items)
            }
            ("zip", _) => {
                let lists: Vec<_> = arguments.positional.iter().map(|list| self.items(list)).collect();
                let longest =
                    lists.iter().map(Vec::len).max().unwrap_or(0).min(self.fuel / lists.len().max(1) + 1);
                let row =
                    |at: usize| lists.iter().map(|list| list.get(at).cloned().unwrap_or_default()).collect();
                self.list_of_lists((0..longest).map(row).collect())
            }
            ("len", Value::List(list))
                if !self.lists[*list].iter().take(100).any(|item| matches!(item, Value::Unknown)) =>
            {
                Some(self.lists[*list].len())
                    .filter(|length| *length > 0)
                    .map_or(Value::Unknown, |length| Value::Number(length as f64))
            }
            ("len", Value::Rows(frame)) => self.frame_method(frame, "count", &Arguments::default(), place),
            ("max", _) => self
                .flattened(&arguments.positional)
                .into_iter()
                .find(|item| matches!(item, Value::Counts(_)))
                .unwrap_or_default(),
            ("isinstance", Value::Str(_) | Value::List(_) | Value::Dict(_) | Value::Frame(_)) => {
                let types = self.flattened(arguments.positional.get(1..).unwrap_or_default());
                let is_one = |class: &Value| match (class, &first) {
                    (Value::Import(class), _) if class.name.ends_with("DataFrame") => {
                        Some(matches!(first, Value::Frame(_)))
                    }
                    (Value::Import(class), _) => match &*class.name {
                        "str" => Some(matches!(first, Value::Str(_))),
                        "list" | "tuple" | "set" => Some(matches!(first, Value::List(_))),
                        "dict" => Some(matches!(first, Value::Dict(_))),
                        _ => None,
                    },
                    _ => None,
                };
                types
                    .iter()
                    .map(is_one)
                    .collect::<Option<Vec<_>>>()
                    .map_or(Value::Unknown, |answers| Value::Bool(answers.contains(&true)))
            }
            ("os.getenv" | "os.environ.get", _) => {
                either(Value::Unknown, arguments.get(1, "default").unwrap_or(&Value::Unknown))
            }
            ("map", _) => self.map(arguments, place),
            ("getArgument", Value::Str(widget)) => self.session.variable(widget).into(),
            _ => Value::Unknown,
        }
    }

    /// `map(function, items)`, which a pool of threads has too.
    pub(super) fn map(&mut self, arguments: &Arguments, place: &Place) -> Value {
        let [Value::Function(function, instance), items] = &arguments.positional[..] else {
            return Value::Unknown;
        };
        let results = self.items(items).into_iter().map(|item| {
            let positional = instance.map(Value::Object).into_iter().chain([item]).collect();
            self.call_function(function, &Arguments { positional, keywords: Vec::new() }, Some(place.clone()))
        });
        let results = results.collect();
        self.list(results)
    }

    fn list_of_lists(&mut self, rows: Vec<Vec<Value>>) -> Value {
        let rows = rows.into_iter().map(|row| self.list(row)).collect();
        self.list(rows)
    }

    pub(super) fn collection_method(&mut self, owner: &Value, method: &str, arguments: &Arguments) -> Value {
        let first = arguments.first();
        match (owner, method) {
            (Value::List(list), "append" | "add") => self.lists[*list].push(first),
            (Value::List(list), "extend" | "update") => {
                let items = self.items(&first);
                self.lists[*list].extend(items);
            }
            (Value::Dict(dict), "update") => {
                let pairs = self.pairs(&first);
                self.dicts[*dict].extend(pairs);
            }
            (Value::List(_), "copy") | (Value::Dict(_), "keys") => {
                let items = self.items(owner);
                return self.list(items);
            }
            (Value::Dict(_), "copy") => {
                let pairs = self.pairs(owner);
                return self.dict(pairs);
            }
            (Value::Dict(_), "values") => {
                let values = self.pairs(owner).into_iter().map(|pair| pair.1).collect();
                return self.list(values);
            }
            (Value::Dict(_), "items") => {
                let pairs = self.pairs(owner).into_iter().map(|(key, value)| vec![key, value]).collect();
                return self.list_of_lists(pairs);
            }
            (Value::Dict(dict), "get") => {
                let default = arguments.positional.get(1).cloned().unwrap_or(Value::None);
                let is_absent = self.pairs(owner).iter().all(|pair| pair.0.equals(&first) == Some(false));
                return self.entry(*dict, &first).unwrap_or(if is_absent { default } else { Value::Unknown });
            }
            _ => {}
        }
        Value::Unknown
    }
}
