//! PySpark's DataFrames. Each method is one SELECT over the frame `l`, and for a join the frame `r`.

use std::rc::Rc;

use regex::regex;

use super::interpreter::Interpreter;
use super::value::{Arguments, Frame, Value};
use crate::databricks::sql::quoted;
use crate::outside::file::Place;
use crate::outside::name::plain;
use crate::outside::sql::Relation;

/// Methods after which a check counts the same table in the same way.
const KEEPS_ROWS: &[&str] =
    &["unpersist", "sortWithinPartitions", "repartition", "coalesce", "hint", "dropna", "fillna", "toDF"];

impl Interpreter<'_> {
    pub(super) fn new_frame(&mut self, relation: Relation) -> Value {
        self.frame_count += 1;
        Value::Frame(Rc::new(Frame { relation, id: self.frame_count, alias: None }))
    }

    fn step(&mut self, frame: &Frame, sql: &str, other: Option<&Frame>, place: &Place) -> Rc<Frame> {
        self.spend(20 + sql.len() / 4);
        let inputs: Vec<_> = [frame].into_iter().chain(other).map(|input| &input.relation).collect();
        let relation = self.session.derive(sql, &inputs, place, self.context.tool);
        Rc::new(Frame { relation, id: frame.id, alias: frame.alias.clone() })
    }

    /// A select list.
    fn outputs(&mut self, values: &[Value]) -> Vec<String> {
        let output = |this: &Self, value: &Value| match value {
            Value::Column(column) if let Some(alias) = &column.alias => {
                format!("{} as {}", column.sql, quoted(alias))
            }
            _ => this.column_sql(value),
        };
        self.flattened(values).iter().take(1000).map(|value| output(self, value)).collect()
    }

    /// The arguments of `agg`, which may be a dict such as `{"*": "count"}`.
    fn aggregates(&mut self, arguments: &Arguments) -> Vec<String> {
        let dict @ Value::Dict(_) = arguments.first() else { return self.outputs(&arguments.positional) };
        self.pairs(&dict)
            .iter()
            .map(|(name, function)| format!("{}({})", &**function.text(), self.column_sql(name)))
            .collect()
    }

    pub(super) fn frame_method(
        &mut self,
        frame: &Rc<Frame>,
        method: &str,
        arguments: &Arguments,
        place: &Place,
    ) -> Value {
        let (first, given) = (arguments.first(), arguments.all().cloned().collect::<Vec<_>>());
        let sql = match (method, &first) {
            ("toDF", Value::Str(_)) => return Value::Unknown,
            _ if KEEPS_ROWS.contains(&method) => return Value::Frame(frame.clone()),
            ("cache" | "persist", _) => {
                return Value::Frame(Rc::new(Frame {
                    relation: frame.relation.cached(),
                    ..(**frame).clone()
                }));
            }
            ("orderBy" | "sort", _) => {
                let by = self.columns(&arguments.positional).join(", ");
                self.step(frame, &format!("select * from l order by {by}"), None, place);
                return Value::Frame(frame.clone());
            }
            ("alias", Value::Str(alias)) => {
                self.aliases.insert(plain(alias));
                return Value::Frame(Rc::new(Frame { alias: Some(plain(alias)), ..(**frame).clone() }));
            }
            ("groupBy" | "groupby", _) => {
                return Value::Grouped(frame.clone(), Rc::new((self.columns(&given), place.clone())));
            }
            ("count", _) => {
                return Value::Counts(
                    self.step(frame, "select count(*) from l", None, place).relation.column_at(0),
                );
            }
            ("first" | "head", Value::Unknown) | ("fetchone", _) => return Value::Row(frame.clone()),
            ("collect" | "head" | "take" | "tail" | "toPandas" | "toLocalIterator" | "fetchall", _) => {
                return Value::Rows(frame.clone());
            }
            ("createOrReplaceTempView" | "createTempView", _) => {
                self.session.add_temporary_view(&arguments.text(0, "name"), frame.relation.clone());
                return Value::None;
            }
            ("transform", Value::Function(function, instance)) => {
                let mut arguments = arguments.clone();
                arguments.positional.splice(
                    ..1,
                    instance.map(Value::Object).into_iter().chain([Value::Frame(frame.clone())]),
                );
                return self.call_function(function, &arguments, Some(place.clone()));
            }
            ("join", _) => return self.join(frame, arguments, place),
            ("exceptAll" | "union" | "unionAll" | "unionByName", Value::Frame(other)) => {
                let operator = if method == "exceptAll" { "except" } else { "union" };
                return Value::Frame(self.step(
                    frame,
                    &format!("select * from l {operator} all select * from r"),
                    Some(other),
                    place,
                ));
            }
            ("select", _) => format!("select {} from l", self.outputs(&given).join(", ")),
            ("agg", _) => format!("select {} from l", self.aggregates(arguments).join(", ")),
            ("selectExpr", _) => {
                let outputs: Vec<_> = self
                    .flattened(&given)
                    .iter()
                    .take(1000)
                    .map(|output| output.text().to_string())
                    .collect();
                format!("select {} from l", outputs.join(", "))
            }
            ("filter" | "where", _) => match arguments.get(0, "condition") {
                Some(Value::Column(condition)) => format!("select * from l where {}", condition.sql),
                _ => format!("select * from l where {}", &**arguments.text(0, "condition")),
            },
            // A limit is a filter that leaves other rows than the whole table has.
            ("limit" | "sample", _) => format!("select * from l where some_rows({})", &**first.text()),
            // The new column comes first, since the first of a name wins.
            ("withColumn", _) => {
                let value = self.column_sql(arguments.get(1, "col").unwrap_or(&Value::Unknown));
                format!("select {value} as {}, * from l", quoted(&plain(&arguments.text(0, "colName"))))
            }
            ("withColumnRenamed", _) => {
                let [old, new] =
                    [(0, "existing"), (1, "new")].map(|(at, name)| quoted(&plain(&arguments.text(at, name))));
                format!("select {old} as {new}, * from l")
            }
            ("drop", _) if !given.is_empty() => {
                let gone: Vec<_> =
                    self.columns(&given).iter().map(|name| format!("null as {name}")).collect();
                format!("select {}, * from l", gone.join(", "))
            }
            ("withColumns", _) => {
                let added = self.keywords(&first).into_iter().take(1000);
                let added: Vec<_> = added
                    .map(|(name, value)| format!("{} as {}", self.column_sql(&value), quoted(&name)))
                    .collect();
                format!("select {}, * from l", added.join(", "))
            }
            ("distinct" | "dropDuplicates" | "drop_duplicates", _) => match &given[..] {
                [] | [Value::None] => "select distinct * from l".to_owned(),
                _ => format!("select distinct {} from l", self.columns(&given).join(", ")),
            },
            _ => return Value::Unknown,
        };
        Value::Frame(self.step(frame, &sql, None, place))
    }

    pub(super) fn grouped_method(
        &mut self,
        frame: &Frame,
        groups: &(Vec<String>, Place),
        method: &str,
        arguments: &Arguments,
    ) -> Value {
        let (by, place) = groups;
        let aggregates = match method {
            "count" => vec!["count(*) as `count`".to_owned()],
            "agg" => self.aggregates(arguments),
            "max" => self.columns(&arguments.positional).iter().map(|name| format!("max({name})")).collect(),
            _ => return Value::Unknown,
        };
        let outputs = [by.clone(), aggregates].concat().join(", ");
        let grouping = match &by[..] {
            [] => String::new(),
            [all] if all == "*" => " group by all".to_owned(),
            _ => format!(" group by {}", by.join(", ")),
        };
        Value::Frame(self.step(frame, &format!("select {outputs} from l{grouping}"), None, place))
    }

    fn join(&mut self, frame: &Rc<Frame>, arguments: &Arguments, place: &Place) -> Value {
        let other = match arguments.get(0, "other") {
            Some(Value::Frame(other)) => other.clone(),
            _ => Rc::new(Frame { relation: Relation::default(), id: 0, alias: None }),
        };
        let how = arguments
            .get(2, "how")
            .map_or("inner".to_owned(), |how| plain(&how.text()).to_lowercase().replace('_', ""));
        let kind = match &*how {
            "inner" => "inner",
            "left" | "leftouter" => "left",
            "semi" | "leftsemi" | "anti" | "leftanti" => {
                return self.frame_method(frame, "limit", &Arguments::default(), place);
            }
            _ => "full",
        };
        let on = self.flattened(&[arguments.get(1, "on").cloned().unwrap_or_default()]);
        let parts = self.columns(&on);
        let condition = if on.iter().all(|part| matches!(part, Value::Str(_))) {
            format!("using ({})", parts.join(", "))
        } else {
            let right = other.alias.clone().unwrap_or_else(|| other.id.to_string());
            let side = |owner: &regex::Captures| {
                if owner[1] == right || owner[1] == other.id.to_string() { "r." } else { "l." }
            };
            let condition = regex!(r"/\*(\w+)\*/").replace_all(&parts.join(" and "), side).into_owned();
            // In `expr("o.id = c.id")` the aliases are SQL's own.
            let side = |owner: &regex::Captures| match &owner[1] {
                alias if alias == right => "r.".to_owned(),
                alias if self.aliases.contains(alias) && !matches!(alias, "l" | "r") => "l.".to_owned(),
                _ => owner[0].to_owned(),
            };
            format!("on {}", regex!(r"\b(\w+)\.").replace_all(&condition, side))
        };
        Value::Frame(self.step(
            frame,
            &format!("select * from l {kind} join r {condition}"),
            Some(&other),
            place,
        ))
    }
}
