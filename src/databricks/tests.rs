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

#[test]
fn a_count_over_a_join_is_blind_only_if_it_looks_for_copies_of_the_key() {
    let to_one = "from orders o left join users u on o.user_id = u.id";
    for sql in [
        format!("select o.id {to_one} group by o.id having count(*) > 1"),
        format!("select o.id, count(*) as n {to_one} group by 1 having n >= 2"),
        format!("select count(*) - count(distinct o.id) {to_one}"),
        format!("select u.id {to_one} group by u.id having count(*) <> count(distinct o.id)"),
        format!(
            "with j as (select o.id {to_one}) select * from (select count(*) n from j group by id) where n > 1"
        ),
    ] {
        assert_eq!(verdict(&sql), Verdict::Blind, "{sql}");
    }
    for sql in [
        "select o.id from lines l join orders o using (id) group by o.id, o.cap having count(*) > o.cap",
        "select o.id from orders o join lines l on l.order_id = o.id group by 1 having count(*) > 1",
        "select o.id from orders o, lines l where o.id = l.order_id group by 1 having count(*) > 1",
        "with j as (select o.id from orders o join lines l on l.o = o.id) select count(*) from j group by id",
        "select o.id from orders o join trips t on t.day > o.day group by o.id having count(*) > 10",
        &format!("select u.id {to_one} group by u.id having count(distinct o.id) > 1"),
    ] {
        assert!(matches!(verdict(sql), Verdict::Unknown(_)), "{sql}");
    }
}
