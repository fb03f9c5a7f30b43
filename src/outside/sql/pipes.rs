//! The pipe syntax, `FROM t |> WHERE ...`. Each step is one SELECT over the step before, `l`.

use sqlparser::ast::{Expr, ObjectNamePart, PipeOperator};
use sqlparser::tokenizer::Location;

use super::reader::Reader;
use super::relation::Relation;

fn listed<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

impl Reader<'_> {
    pub(super) fn pipe(&mut self, input: Relation, step: &PipeOperator) -> Relation {
        let mut at = Location::new(1, 1);
        let sql = match step {
            PipeOperator::Where { .. } | PipeOperator::OrderBy { .. } => format!("select * from l {step}"),
            PipeOperator::Select { exprs } => format!("select {} from l", listed(exprs)),
            PipeOperator::Extend { exprs } => format!("select {}, * from l", listed(exprs)),
            PipeOperator::Aggregate { full_table_exprs: aggregates, group_by_expr: groups } => {
                if let Some(Expr::Function(first)) = aggregates.first().map(|item| &item.expr.expr)
                    && let Some(name) = first.name.0.first().and_then(ObjectNamePart::as_ident)
                {
                    at = name.span.start;
                }
                let outputs = listed(groups.iter().chain(aggregates).map(|item| &item.expr));
                let by = listed(groups.iter().map(|item| &item.expr.expr));
                format!("select {outputs} from l {} {by}", if by.is_empty() { "" } else { "group by" })
            }
            _ => return Relation::default(),
        };
        let Some(place) = (self.locate)(at) else { return Relation::default() };
        self.session.derive(&sql, &[&input], &place, self.tool)
    }
}
