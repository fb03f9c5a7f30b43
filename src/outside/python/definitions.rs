//! The statements that define names: `def`, `class` and `import`.

use std::rc::Rc;

use ruff_python_ast::{self as ast, Stmt};
use ruff_text_size::{Ranged, TextSize};

use super::interpreter::Interpreter;
use super::value::{Function, Import, ScopeKind, Value, library};

impl Interpreter<'_> {
    pub(super) fn function(
        &mut self,
        parameters: &ast::Parameters,
        body: Vec<Stmt>,
        start: TextSize,
    ) -> Function {
        let mut context = self.context.clone();
        // A method does not see its class's names.
        let class = matches!(self.scopes[context.scope].kind, ScopeKind::Class(..)).then_some(context.scope);
        if class.is_some() {
            context.scope = self.class_surroundings.last().copied().unwrap_or(context.scope);
        }
        Function {
            parameters: parameters.clone(),
            body,
            start,
            context,
            ignored: self.session.ignored.clone(),
            class,
            is_static: false,
        }
    }

    pub(super) fn define_function(&mut self, definition: &ast::StmtFunctionDef) {
        self.spend(usize::from(definition.range().len()) / 16);
        let is = |name: &str| {
            definition
                .decorator_list
                .iter()
                .any(|decorator| decorator.expression.as_name_expr().is_some_and(|found| found.id == name))
        };
        let function = self.function(&definition.parameters, definition.body.to_vec(), definition.start());
        let function = Rc::new(Function { is_static: is("staticmethod"), ..function });
        if self.loading.len() <= 1 {
            self.functions.push(function.clone());
        }
        self.bind(&definition.name, Value::Function(function.clone(), None));
        self.decorators(definition, &function);
    }

    pub(super) fn define_class(&mut self, definition: &ast::StmtClassDef) {
        let bases: Vec<_> = definition.bases().iter().map(|base| self.value(base)).collect();
        let parent =
            bases.iter().find_map(|base| if let Value::Object(class) = base { Some(*class) } else { None });
        let library = bases.iter().find_map(|base| match base {
            Value::Import(import) if library(&import.name).is_some() => Some(import.clone()),
            Value::Object(class) if let ScopeKind::Class(_, library) = &self.scopes[*class].kind => {
                library.clone()
            }
            _ => None,
        });
        let fields = definition
            .body
            .iter()
            .filter_map(|field| Some(field.as_ann_assign_stmt()?.target.as_name_expr()?.id.to_string()));
        let class = self.scope(parent, ScopeKind::Class(fields.collect(), library));
        let outer = std::mem::replace(&mut self.context.scope, class);
        let is_nested = matches!(self.scopes[outer].kind, ScopeKind::Class(..));
        self.class_surroundings
            .push(self.class_surroundings.last().copied().filter(|_| is_nested).unwrap_or(outer));
        self.block(&definition.body);
        self.class_surroundings.pop();
        self.context.scope = outer;
        self.bind(&definition.name, Value::Object(class));
    }

    fn imported(&self, name: &str) -> Rc<Import> {
        Rc::new(Import { name: name.into(), importer: Some(self.context.code.file.clone()) })
    }

    pub(super) fn import(&mut self, alias: &ast::Alias) {
        let root = alias.name.split('.').next().unwrap_or_default();
        let (name, module) = alias.asname.as_ref().map_or((root, root), |name| (name, &alias.name));
        self.bind(name, Value::Import(self.imported(module)));
    }

    pub(super) fn import_from(&mut self, import: &ast::StmtImportFrom) {
        let module = self
            .imported(&(".".repeat(import.level as usize) + import.module.as_deref().unwrap_or_default()));
        for alias in &import.names {
            if &alias.name != "*" {
                self.bind(
                    alias.asname.as_ref().unwrap_or(&alias.name),
                    Value::Import(module.member(&alias.name)),
                );
            } else if library(&module.name).is_some() {
                self.starred_library = Some(module.name.to_string());
            } else if let Some(Value::Object(scope)) = self.module(&module) {
                let names = self.scopes[scope].names.clone();
                self.spend(names.len());
                self.scopes[self.context.scope].names.extend(names);
            }
        }
    }
}
