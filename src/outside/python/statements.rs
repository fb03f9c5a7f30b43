//! Statements: assignments, branches and loops.

use ruff_python_ast::{self as ast, ExceptHandler, Expr, Stmt};
use ruff_text_size::{Ranged, TextSize};

use super::interpreter::Interpreter;
use super::value::{Value, either};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Flow {
    Next,
    /// `continue`, `break` or `raise`.
    LeaveBlock,
    Return,
}

/// Where a statement's own lines end: those of its body are not among them.
fn header_end(statement: &Stmt) -> TextSize {
    match statement {
        Stmt::If(branch) => branch.test.end(),
        Stmt::For(each) => each.iter.end(),
        Stmt::While(repeat) => repeat.test.end(),
        Stmt::With(with) => with.items.last().map_or(with.start(), Ranged::end),
        Stmt::FunctionDef(function) => function.parameters.end(),
        Stmt::ClassDef(class) => class.name.end(),
        Stmt::Try(_) | Stmt::Match(_) => statement.start() + TextSize::new(1),
        _ => statement.end(),
    }
}

impl Interpreter<'_> {
    pub(super) fn block(&mut self, body: &[Stmt]) -> Flow {
        let mut flows = body.iter().map(|statement| self.statement(statement));
        flows.find(|flow| *flow != Flow::Next).unwrap_or(Flow::Next)
    }

    fn uncertain_block(&mut self, body: &[Stmt]) {
        let outer = std::mem::replace(&mut self.context.is_uncertain, true);
        self.block(body);
        self.context.is_uncertain = outer;
    }

    pub(super) fn statement(&mut self, statement: &Stmt) -> Flow {
        let reason =
            self.context.code.suppressions.reason(statement.start().into()..header_end(statement).into());
        let outer = self.session.ignored.clone();
        self.session.ignored = reason.or(outer.clone());
        let mut flow = Flow::Next;
        self.nested(|this| {
            flow = this.execute(statement);
            Value::None
        });
        self.session.ignored = outer;
        flow
    }

    fn execute(&mut self, statement: &Stmt) -> Flow {
        match statement {
            Stmt::Expr(only) if only.value.is_string_literal_expr() => {}
            Stmt::Expr(only) => _ = self.value(&only.value),
            Stmt::Assign(assign) => {
                let value = self.value(&assign.value);
                assign.targets.iter().for_each(|target| self.assign(target, value.clone()));
            }
            Stmt::AnnAssign(ast::StmtAnnAssign { target, value: Some(value), .. }) => {
                let value = self.value(value);
                self.assign(target, value);
            }
            Stmt::AugAssign(assign) => {
                let (left, right) = (self.value(&assign.target), self.value(&assign.value));
                let value = self.binary(&left, assign.op, &right);
                self.assign(&assign.target, value);
            }
            Stmt::If(branch) => return self.branches(branch),
            Stmt::For(each) => self.each(each),
            Stmt::While(repeat) => {
                self.value(&repeat.test);
                self.uncertain_block(&repeat.body);
                self.uncertain_block(&repeat.orelse);
            }
            Stmt::With(with) => {
                for item in &with.items {
                    let value = self.value(&item.context_expr);
                    item.optional_vars.iter().for_each(|target| self.assign(target, value.clone()));
                }
                return self.block(&with.body);
            }
            Stmt::Try(attempt) => {
                self.block(&attempt.body);
                self.block(&attempt.orelse);
                for ExceptHandler::ExceptHandler(handler) in &attempt.handlers {
                    self.uncertain_block(&handler.body);
                }
                self.block(&attempt.finalbody);
            }
            Stmt::Match(choice) => {
                self.value(&choice.subject);
                choice.cases.iter().for_each(|case| self.uncertain_block(&case.body));
            }
            Stmt::Return(result) => {
                let value = result.value.as_ref().map_or(Value::None, |value| self.value(value));
                self.give_back(value);
                return Flow::Return;
            }
            Stmt::Raise(raise) => {
                raise.exc.iter().for_each(|error| self.message(|this| _ = this.value(error)));
                return Flow::LeaveBlock;
            }
            Stmt::Break(_) | Stmt::Continue(_) => return Flow::LeaveBlock,
            Stmt::Assert(assert) => {
                self.value(&assert.test);
                assert.msg.iter().for_each(|message| self.message(|this| _ = this.value(message)));
            }
            Stmt::FunctionDef(definition) => self.define_function(definition),
            Stmt::ClassDef(definition) => self.define_class(definition),
            Stmt::Import(import) => import.names.iter().for_each(|alias| self.import(alias)),
            Stmt::ImportFrom(import) => self.import_from(import),
            Stmt::IpyEscapeCommand(command) => {
                let code = self.context.code.clone();
                match command.value.split_once(' ') {
                    Some(("run", rest)) => self.run_notebook(&code.file.path, rest),
                    Some(("sql", rest)) => self.sql_cell(&code.text.decoded(command.range().into(), rest)),
                    _ => {}
                }
            }
            _ => {}
        }
        Flow::Next
    }

    /// `returned` is None until the function first returns.
    fn give_back(&mut self, value: Value) {
        self.returned = Some(match self.returned.take() {
            Some(earlier) => either(value, &earlier),
            None => value,
        });
    }

    pub(super) fn message(&mut self, read: impl FnOnce(&mut Self)) {
        let outer = std::mem::replace(&mut self.is_in_message, true);
        read(self);
        self.is_in_message = outer;
    }

    fn branches(&mut self, branch: &ast::StmtIf) -> Flow {
        let clauses = branch.elif_else_clauses.iter().map(|clause| (clause.test.as_ref(), &clause.body));
        let (mut taken, mut is_open) = (None, false);
        for (test, body) in [(Some(&*branch.test), &branch.body)].into_iter().chain(clauses) {
            let truth = match test {
                _ if taken.is_some() => Some(false),
                Some(test) => self.condition(test),
                None => Some(true),
            };
            match truth {
                Some(true) if !is_open => taken = Some(body),
                Some(false) if self.context.skips_dead_branches => {}
                // A setting such as `ENV = "dev"` is edited between runs, so the other branches count too.
                _ => self.uncertain_block(body),
            }
            is_open |= truth.is_none();
        }
        let flow = taken.map_or(Flow::Next, |body| self.block(body));
        if self.context.skips_dead_branches { flow } else { Flow::Next }
    }

    pub(super) fn condition(&mut self, test: &Expr) -> Option<bool> {
        let value = self.value(test);
        self.truth(&value)
    }

    fn each(&mut self, each: &ast::StmtFor) {
        let collection = self.value(&each.iter);
        let mut items = self.items(&collection);
        if items.is_empty() {
            items.push(Value::Unknown);
        }
        let outer = self.context.clone();
        self.context.skips_dead_branches |= items.len() > 1;
        // Each item has its own pass, so a name from the last pass is no rival.
        self.context.is_uncertain = false;
        for item in items {
            self.assign(&each.target, item);
            self.block(&each.body);
            if !self.spend(1) {
                break;
            }
        }
        self.context = outer;
        self.block(&each.orelse);
    }

    pub(super) fn bind(&mut self, name: &str, value: Value) {
        let names = &mut self.scopes[self.context.scope].names;
        let value = match names.get(name) {
            Some(earlier) if self.context.is_uncertain => either(value, earlier),
            _ => value,
        };
        names.insert(name.to_owned(), value);
    }

    pub(super) fn assign(&mut self, target: &Expr, value: Value) {
        match target {
            Expr::Name(name) => self.bind(&name.id, value),
            Expr::Tuple(ast::ExprTuple { elts, .. }) | Expr::List(ast::ExprList { elts, .. }) => {
                let star = elts.iter().position(Expr::is_starred_expr).unwrap_or(elts.len());
                for (at, target) in elts.iter().enumerate() {
                    let index = if at < star { at as f64 } else { at as f64 - elts.len() as f64 };
                    match target {
                        Expr::Starred(rest) => {
                            let items = self.items(&value);
                            let middle = items.get(at..(items.len() + at + 1).saturating_sub(elts.len()));
                            let middle = middle.map(|middle| self.list(middle.to_vec()));
                            self.assign(&rest.value, middle.unwrap_or_default());
                        }
                        _ => {
                            let item = self.subscript(&value, &Value::Number(index), target.range());
                            self.assign(target, item);
                        }
                    }
                }
            }
            Expr::Attribute(field) => {
                if let Value::Object(scope) = self.value(&field.value) {
                    self.scopes[scope].names.insert(field.attr.to_string(), value);
                }
            }
            Expr::Subscript(item) => {
                if let (Value::Dict(dict), key) = (self.value(&item.value), self.value(&item.slice)) {
                    self.dicts[dict].push((key, value));
                }
            }
            _ => {}
        }
    }
}
