use super::query::Reader;
use super::relation::Relation;
use super::verdict::Verdict;
use crate::model::{Key, Kind, Location, Origin, Table};

/// The verdict for the primary key `id` of `orders`, a table that no dbt project describes.
fn verdict(sql: &str) -> Verdict {
    let orders: &Table = Box::leak(Box::new(Table { id: "orders", ..Table::default() }));
    let tables = |name: &[String]| (name == ["orders"]).then(|| Relation::of_table(orders));
    let mut reader = Reader::new(&tables);
    let result = reader.read(sql).unwrap();
    let (kind, columns, location) =
        (Kind::PrimaryKey, vec!["id".to_owned()], Location::unread(String::new()));
    let key =
        Key { node: orders, kind, columns, parent: None, origin: Origin::Code, location, narrowed: None };
    reader.facts(&result).verdict(&key)
}

#[test]
fn counting_by_the_key_is_blind() {
    for sql in [
        "select ID, day from orders group by 1, 2 having count(*) > 1",
        "with o as (select id as k from orders) select count(distinct k) - count(*) from o",
    ] {
        assert_eq!(verdict(sql), Verdict::Blind, "{sql}");
    }
}

#[test]
fn a_window_over_all_rows_is_safe() {
    let sql = "select * from (select count(*) over (partition by id) as n from orders) where n > 1";
    assert_eq!(verdict(sql), Verdict::Safe);
}

#[test]
fn anything_else_is_unknown() {
    for sql in [
        "select * from orders qualify count(*) over (partition by id) > 2",
        "select * from orders where day > 1 qualify count(*) over (partition by id) > 1",
        "select day from orders group by day having count(*) > 1",
        "select id from users group by id having count(*) > 1",
    ] {
        assert!(matches!(verdict(sql), Verdict::Unknown(_)), "{sql}");
    }
}
