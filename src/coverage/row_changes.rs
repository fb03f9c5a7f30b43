//! Whether a hook may change the rows or columns of its node's table. In doubt it may.

use super::judge::Judge;
use crate::databricks::sql::{self, Token};
use crate::dbt::jinja::UNKNOWN;
use crate::dbt::manifest::Node;
use crate::keys;
use crate::text::same_name;

/// Statements that leave every table's rows as they are.
const HARMLESS: &str = "analyze comment declare deny desc describe explain grant optimize reset revoke select set show use vacuum";
/// Statements that name the one object that they change.
const WRITES: &str = "alter create delete drop insert merge truncate update";
/// The words between such a verb and the name.
const BEFORE_NAME: &str =
    "evolution exists from if into not or overwrite replace schema table temp temporary view with";

pub fn may_change_rows(judge: &Judge, node: &'static Node, hook: &str) -> bool {
    let scripts = keys::scripts_sent(hook, node, &judge.reach, judge.workspace.renderer);
    scripts.is_none_or(|scripts| scripts.iter().any(|script| may_change(script, node.relation()[2])))
}

fn may_change(script: &str, table: &str) -> bool {
    sql::code(script).split(|token| token.is(";")).any(|statement| match statement {
        [] => false,
        [verb, ..] if is_any(verb, HARMLESS) => false,
        [verb, rest @ ..] if is_any(verb, WRITES) => {
            let mut rest = &rest[rest.iter().take_while(|word| is_any(word, BEFORE_NAME)).count()..];
            while rest.get(1).is_some_and(|token| token.is(".")) {
                rest = &rest[2..];
            }
            let name = rest.first().and_then(Token::identifier);
            match name.filter(|name| !name.contains(UNKNOWN) && !same_name(name, "identifier")) {
                Some(name) if same_name(&name, table) => !verb.is("alter") || !keeps_rows(&rest[1..]),
                // Another table may take this one's name.
                Some(_) => rest.iter().any(|token| token.is("rename")),
                None => true,
            }
        }
        _ => true,
    })
}

/// For what follows the name in ALTER TABLE.
fn keeps_rows(change: &[Token]) -> bool {
    match change {
        [verb, what, ..] if is_any(verb, "add drop") => is_any(what, "constraint primary foreign unique"),
        [verb, rest @ ..] if is_any(verb, "alter change") => {
            let action = rest.iter().skip_while(|word| word.is("column")).nth(1);
            action.is_some_and(|action| is_any(action, "set unset drop comment"))
        }
        [verb, what, ..] => is_any(verb, "set unset owner cluster") && !what.is("location"),
        _ => false,
    }
}

fn is_any(token: &Token, words: &str) -> bool {
    words.split(' ').any(|word| token.is(word))
}

#[cfg(test)]
mod tests {
    use super::may_change;

    #[test]
    fn only_what_surely_leaves_the_table_alone_is_harmless() {
        for script in [
            "",
            "GRANT select ON orders TO `all`; optimize orders -- delete",
            "insert into audit.log select count(*) from orders",
            "create or replace view v as select * from orders",
            "alter table `main`.`shop`.`orders` add constraint pk primary key (id) rely",
            "alter table orders alter column type set not null; alter table orders set tags ('a')",
        ] {
            assert!(!may_change(script, "orders"), "{script}");
        }
        for script in [
            "select 1; DELETE FROM shop.ORDERS where id is null",
            "merge with schema evolution into orders using x on false when not matched then insert *",
            "insert overwrite table identifier('orders') select 1",
            "update main.__unknown__ set id = 1",
            "with x as (select 1) insert into orders select * from x",
            "create or replace table orders as select distinct * from orders",
            "alter table orders add column label string",
            "alter table orders rename column a to b",
            "alter table orders alter column id type int",
            "alter table cleaned rename to orders",
            "call clean_up()",
        ] {
            assert!(may_change(script, "orders"), "{script}");
        }
    }
}
