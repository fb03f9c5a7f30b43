//! Data-quality libraries, each read as the query that it runs for a uniqueness rule.
//!
//! They all build rules in one call and get their data in another, in many orders. So each object that a
//! library makes gathers the rules and the data of all that goes into it, and a check arises where the two meet.

use std::rc::Rc;

use regex::regex;

use super::interpreter::Interpreter;
use super::modules::folders_around;
use super::value::{Arguments, Data, ScopeKind, ToolObject, ToolRule, Value, library};
use crate::outside::contracts;
use crate::outside::file::Place;
use crate::outside::found::{ProblemKind, Shape, Tool};
use crate::outside::sql::Rule;

const MOST_RULES: usize = 1000;

impl Interpreter<'_> {
    pub(super) fn tool_object(&mut self, tool: Tool) -> usize {
        self.tool_objects.push(ToolObject { tool, data: None, rules: Vec::new() });
        self.tool_objects.len() - 1
    }

    fn add_tool_object(&mut self, object: ToolObject) -> Value {
        self.spend(object.rules.len());
        self.tool_objects.push(object);
        Value::ToolObject(self.tool_objects.len() - 1)
    }

    /// For an attribute, so that `context.suites.add(suite)` adds no rules to all of `context`.
    pub(super) fn copy_of_tool_object(&mut self, object: usize) -> Value {
        self.add_tool_object(self.tool_objects[object].clone())
    }

    pub(super) fn tool_call(
        &mut self,
        receiver: usize,
        name: &str,
        arguments: &Arguments,
        place: &Place,
    ) -> Value {
        let own = self.tool_objects[receiver].clone();
        let mut given =
            ToolObject { tool: own.tool, data: None, rules: self.rules(own.tool, name, arguments, place) };
        arguments.all().for_each(|value| self.gather(value, &mut given, place, 0));
        match (name, arguments.keyword("query"), arguments.keyword("table_name")) {
            ("add_query_asset", Some(query), _) => {
                given.data = Some(Data { relation: self.session.run(&query.text()), is_sql: true });
            }
            ("add_table_asset", _, table) => {
                let table = table.map_or_else(
                    || arguments.text(arguments.positional.len().saturating_sub(1), "name"),
                    Value::text,
                );
                let schema = arguments
                    .keyword("schema_name")
                    .map_or(String::new(), |schema| format!("{}.", &**schema.text()));
                given.data = Some(Data { relation: self.session.table(&(schema + &table)), is_sql: true });
            }
            ("add_sodacl_yaml_str", ..) if self.spend(arguments.text(0, "sodacl_yaml_str").len()) => {
                if let Err(cause) = contracts::read(&arguments.text(0, "sodacl_yaml_str"), self.session) {
                    self.session.found().report(ProblemKind::UnreadableQuery, place.clone(), cause);
                }
            }
            _ => {}
        }
        let older = if given.data.is_some() { &own.rules[..] } else { &[] };
        if let Some(data) = given.data.as_ref().or(own.data.as_ref()) {
            older.iter().chain(&given.rules).for_each(|rule| self.check(rule, data));
        }
        // `check.is_unique("id")` changes `check`, but `check.validate(df)` leaves it free for another frame.
        let rules = &mut self.tool_objects[receiver].rules;
        if given.data.is_none() && !name.starts_with("get_") {
            rules.extend(given.rules.iter().cloned());
            rules.truncate(MOST_RULES);
        }
        let rules = own.rules.into_iter().chain(given.rules).take(MOST_RULES).collect();
        self.add_tool_object(ToolObject { tool: own.tool, data: given.data.or(own.data), rules })
    }

    /// Takes the data and the rules from an argument, also from inside lists and dicts.
    fn gather(&mut self, value: &Value, into: &mut ToolObject, place: &Place, depth: usize) {
        match value {
            _ if depth > 3 || into.rules.len() > MOST_RULES => {}
            Value::Frame(frame) => {
                _ = into.data.get_or_insert(Data { relation: frame.relation.clone(), is_sql: false })
            }
            Value::ToolObject(object) => {
                let object = &self.tool_objects[*object];
                into.rules.extend(object.rules.iter().cloned());
                into.data = into.data.take().or(object.data.clone());
            }
            Value::List(_) => {
                self.items(value).iter().for_each(|item| self.gather(item, into, place, depth + 1))
            }
            Value::Dict(dict) => {
                // DQX's rules may be plain data: `{"function": "is_unique", "arguments": {...}}`.
                if let (Some(function), Some(arguments)) =
                    (self.entry(*dict, &"function".into()), self.entry(*dict, &"arguments".into()))
                {
                    let arguments = Arguments { positional: Vec::new(), keywords: self.keywords(&arguments) };
                    into.rules.extend(self.rules(into.tool, &function.text(), &arguments, place));
                }
                self.pairs(value).iter().for_each(|pair| self.gather(&pair.1, into, place, depth + 1));
            }
            _ => {}
        }
    }

    /// The uniqueness rules that a call makes.
    fn rules(&mut self, tool: Tool, name: &str, arguments: &Arguments, place: &Place) -> Vec<Rc<ToolRule>> {
        // Great Expectations has each rule as a method, as a class and by name in a configuration.
        let configured = arguments
            .keyword("expectation_type")
            .or(arguments.keyword("type"))
            .zip(arguments.keyword("kwargs"));
        if let (Tool::GreatExpectations, Some((name, keywords))) = (tool, configured) {
            let keywords =
                self.keywords(keywords).into_iter().filter(|keyword| keyword.0 != "kwargs").collect();
            return self.rules(tool, &name.text(), &Arguments { positional: Vec::new(), keywords }, place);
        }
        let named = ["column", "columns", "column_list"].iter().find_map(|name| arguments.keyword(name));
        let mut columns = named.cloned().unwrap_or_else(|| arguments.first());
        let (shape, window_since) = match (tool, &*name.replace('_', "").to_lowercase()) {
            (Tool::Deequ, "isprimarykey") => {
                columns = self.list(named.into_iter().chain(&arguments.positional).cloned().collect());
                (Shape::GroupCount, None)
            }
            (
                Tool::Deequ,
                "isunique" | "areunique" | "hasuniqueness" | "hasdistinctness" | "hasuniquevalueratio",
            )
            | (Tool::Deequ, "uniqueness" | "distinctness" | "uniquevalueratio") => (Shape::GroupCount, None),
            (Tool::Cuallee, "isunique" | "isprimarykey" | "areunique" | "iscompositekey") => {
                (Shape::DistinctCount, None)
            }
            (Tool::Pandera, "dataframeschema") if let Some(unique) = arguments.keyword("unique") => {
                columns = unique.clone();
                (Shape::GroupCount, None)
            }
            (Tool::GreatExpectations, "expectcolumnvaluestobeunique") => (Shape::GroupCount, Some(20)),
            (Tool::GreatExpectations, "expectcompoundcolumnstobeunique") => (Shape::GroupCount, Some(25)),
            (
                Tool::GreatExpectations,
                "expectcolumnproportionofuniquevaluestobebetween" | "expectcolumnuniquevaluecounttobebetween",
            ) => (Shape::DistinctCount, None),
            (Tool::Dqx, "isunique") => (Shape::Window, None),
            (Tool::Dqx, _) if matches!(arguments.keyword("check_func"), Some(Value::Import(check)) if check.name.ends_with(".is_unique")) => {
                (Shape::Window, None)
            }
            _ => return Vec::new(),
        };
        // pandera takes several keys as a list of lists.
        let items = self.flattened(std::slice::from_ref(&columns));
        let keys =
            if items.iter().all(|item| matches!(item, Value::List(_))) { items } else { vec![columns] };
        let site = self.session.site(place.clone(), tool);
        let rule = |key: &Value| {
            let rule = Rule { site: site.clone(), by: self.column_names(key), shape, caveat: None };
            Rc::new(ToolRule { rule, window_since })
        };
        keys.iter().take(MOST_RULES).map(rule).collect()
    }

    fn check(&mut self, rule: &ToolRule, data: &Data) {
        let (shape, caveat) = match rule.window_since {
            _ if !self.spend(20) => return,
            None => (rule.rule.shape, None),
            Some(_) if !data.is_sql => (Shape::Window, None),
            Some(since) => match self.pinned_great_expectations() {
                Some(version) if version >= (1, since) => (Shape::Window, None),
                Some(_) => (Shape::GroupCount, None),
                None if since == 20 => (
                    Shape::GroupCount,
                    Some(
                        "Great Expectations uses a safe window from 1.20.0, and no file here pins its version",
                    ),
                ),
                None => (
                    Shape::GroupCount,
                    Some(
                        "Great Expectations uses a safe window from 1.25.0, and no file here pins its version",
                    ),
                ),
            },
        };
        // Great Expectations caches each DataFrame unless its data source says otherwise.
        let is_cached = rule.rule.site.tool == Tool::GreatExpectations
            && !data.is_sql
            && !regex!(r"\bpersist\s*=\s*False").is_match(&self.context.code.file.text);
        let relation = if is_cached { data.relation.cached() } else { data.relation.clone() };
        self.session.apply(&Rule { shape, caveat, ..rule.rule.clone() }, &relation);
    }

    /// The major and minor version that a `%pip` line or the nearest requirements file pins.
    fn pinned_great_expectations(&self) -> Option<(u32, u32)> {
        let pin =
            regex!(r#"(?i)great[-_]expectations(?:\[[\w, -]*\])?(?:\s*==\s*|"\r?\nversion = ")(\d+)\.(\d+)"#);
        let version =
            |text: &str| pin.captures(text).and_then(|pin| pin[1].parse().ok().zip(pin[2].parse().ok()));
        let file = &self.context.code.file;
        let lists = ["uv.lock", "poetry.lock", "requirements.txt", "pyproject.toml"];
        let mut lists = folders_around(&file.path).flat_map(|folder| lists.map(|name| folder.join(name)));
        version(&file.text).or_else(|| lists.find_map(|path| version(&std::fs::read_to_string(path).ok()?)))
    }

    /// A pandera model as a schema: its `class Config` may have `unique = [...]`.
    pub(super) fn pandera_model(&mut self, class: usize) -> Option<usize> {
        let ScopeKind::Class(_, Some(base)) = &self.scopes[class].kind else { return None };
        let object = self.tool_object(library(&base.name).filter(|tool| *tool == Tool::Pandera)?);
        if let Some(Value::Object(config)) = self.look_up(class, "Config")
            && let Some(unique) = self.look_up(config, "unique")
        {
            let names = self.flattened(std::slice::from_ref(&unique));
            let name = self.flattened(&names).first().map(Value::text).unwrap_or_default();
            let arguments =
                Arguments { positional: Vec::new(), keywords: vec![("unique".to_owned(), unique)] };
            self.tool_objects[object].rules =
                self.rules(Tool::Pandera, "DataFrameSchema", &arguments, &name.place(0..name.len())?);
        }
        Some(object)
    }
}
