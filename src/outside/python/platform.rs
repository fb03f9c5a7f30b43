//! Calls to Spark, widgets, database cursors and the Databricks SDK.

use ruff_python_ast::{self as ast, CmpOp};
use ruff_text_size::Ranged;

use super::interpreter::Interpreter;
use super::value::{Arguments, Value};
use crate::outside::sql::Relation;
use crate::outside::text::Text;

impl Interpreter<'_> {
    /// The methods of `spark`, `dbutils` and their like, which go by name, since these are passed around freely.
    pub(super) fn platform_method(
        &mut self,
        owner: &str,
        method: &str,
        arguments: &Arguments,
    ) -> Option<Value> {
        let (first, second) = (arguments.first(), arguments.positional.get(1).cloned().unwrap_or_default());
        let name = || arguments.all().next().unwrap_or(&Value::Unknown).text();
        match (owner, method) {
            ("widgets", "text" | "dropdown" | "combobox" | "multiselect") => {
                self.session.set_default(&arguments.text(0, "name"), &arguments.text(1, "defaultValue"));
            }
            ("widgets", "get" | "getArgument") | ("conf", "get") => {
                if let Value::Str(default) = &second {
                    self.session.set_default(&name(), default);
                }
                return Some(self.session.variable(&name()).into());
            }
            ("conf", "set") => self.session.set_variable(&name(), &second.text()),
            (_, "setCurrentCatalog") => self.send(&["use catalog `".into(), first, "`".into()]),
            (_, "setCurrentDatabase") => self.send(&["use schema ".into(), first]),
            (_, "sql" | "execute") if matches!(arguments.all().next(), Some(Value::Str(_))) => {
                return Some(self.spark_sql(&name(), arguments));
            }
            (_, "fetchone" | "fetchall") => {
                let Value::Frame(frame) = self.new_frame(self.last_result.clone()) else { return None };
                return Some(if method == "fetchone" { Value::Row(frame) } else { Value::Rows(frame) });
            }
            ("readStream", "table") => {}
            (_, "table") | ("dlt" | "dp", "read")
                if matches!(first, Value::Str(_)) || matches!(owner, "spark" | "read") =>
            {
                return Some(self.new_frame(self.session.table(&name())));
            }
            ("DeltaTable", "forName") => return Some(self.new_frame(self.session.table(&second.text()))),
            // A view of rows that are not followed still hides a table of the same name.
            (_, "createOrReplaceTempView" | "createTempView") => {
                self.session.add_temporary_view(&name(), Relation::default())
            }
            ("table_constraints", "create") => {
                let [table, constraint] = [(0, "full_name_arg"), (1, "constraint")]
                    .map(|(at, name)| Value::Str(arguments.text(at, name)));
                self.send(&["alter table ".into(), table, " add ".into(), constraint]);
            }
            (_, "create_streaming_table") => {
                self.pipeline_table(Value::Str(arguments.text(0, "name")), arguments)
            }
            (_, "assertEqual" | "assertEquals" | "assertNotEqual") => {
                _ = self.compare(&first, CmpOp::Eq, &second)
            }
            (_, "assertLessEqual" | "assertGreater") => _ = self.compare(&first, CmpOp::Gt, &second),
            (_, "partitionBy") => return Some(self.window(arguments)),
            _ => return None,
        }
        Some(Value::Unknown)
    }

    pub(super) fn send(&mut self, pieces: &[Value]) {
        let mut statement = Text::default();
        pieces.iter().for_each(|piece| statement.push(&piece.text()));
        if self.spend(statement.len() / 16) {
            self.session.run(&statement);
        }
    }

    fn spark_sql(&mut self, script: &Text, arguments: &Arguments) -> Value {
        let named = arguments.get(1, "args").map(|named| self.keywords(named)).unwrap_or_default();
        for (name, value) in arguments.keywords.iter().chain(&named) {
            if let Value::Frame(frame) = value {
                let view = format!("__argument_{name}");
                self.session.add_temporary_view(&view, frame.relation.clone());
                self.session.set_variable(name, &view);
            } else {
                self.session.set_variable(name, &value.text());
            }
        }
        // Without fuel, the string is still read once, at the end.
        self.last_result =
            if self.spend(script.len() / 4) { self.session.run(script) } else { Relation::default() };
        self.new_frame(self.last_result.clone())
    }

    /// The SDK's constraint as DDL, with its RELY at the argument `rely=True`.
    pub(super) fn sdk_constraint(
        &mut self,
        class: &str,
        arguments: &Arguments,
        call: &ast::ExprCall,
    ) -> Value {
        let is_primary = class == "PrimaryKeyConstraint";
        let rely = arguments.get(if is_primary { 2 } else { 4 }, "rely");
        if rely.is_none_or(|rely| self.truth(rely) == Some(false)) {
            return Value::Unknown;
        }
        let columns =
            self.column_names(arguments.get(1, "child_columns").unwrap_or(&Value::Unknown)).join(", ");
        let mut ddl = Text::from(&*match is_primary {
            true => format!("primary key ({columns}) "),
            false => format!("foreign key ({columns}) references {} ", &**arguments.text(2, "parent_table")),
        });
        let keyword = call.arguments.find_keyword("rely").map_or(call.range(), Ranged::range);
        ddl.push(&Text::at("RELY", &self.place(keyword)));
        self.string(ddl)
    }
}
