use dbt_rely_fix::outside::{ProblemKind, Tool};

use crate::*;

const GROUP: &[&str] = &["GroupCount t(id)"];
const DISTINCT: &[&str] = &["DistinctCount t(id)"];

#[test]
fn a_count_is_a_check_by_what_it_is_compared_with() {
    assert_checks(
        "a.sql",
        "",
        &[
            ("select id, count(*) n from t group by all having n >= 2", GROUP),
            ("select id from t where a = ${a} ${more} group by id having count(*) > 1", GROUP),
            (
                "create function f() returns int language python as $$ # it's $$; select 1 from t group by id having count(*) > 1",
                GROUP,
            ),
            ("select id from t where day = 1 group by id having 1 < count(id)", GROUP),
            ("with c (k, n) as (select id, sum(1) from t group by 1) select count_if(n <> 1) from c", GROUP),
            ("select sum(n - 1) from (select count(*) n from t group by id)", GROUP),
            ("insert into log select id from t group by id having count(*) > 1", GROUP),
            ("create table d as (select id from t group by id having count(*) > 1)", GROUP),
            ("select * from t where id in (select id from t group by id having count(*) > 1)", GROUP),
            ("select assert_true(count(*) = count(distinct id)) from t", DISTINCT),
            ("select 100.0 * count(distinct id) / nullif(count(*), 0) from t", DISTINCT),
            ("select count(*) - count(distinct id), count(distinct b) + 1 from t", DISTINCT),
            ("select a - b from (select count(*) a, count(distinct id) b from t)", DISTINCT),
            (
                "begin if (select count(*) from t) > (select count(distinct id) from t) then select 1; end if; end",
                DISTINCT,
            ),
            ("select count(*), count(distinct id) from t", &["DistinctCount t(id) shown"]),
            (
                "select a = b from (select count(*) a, count(distinct id) b from t union all select count(*), count(distinct k) from u)",
                &["DistinctCount t(id)", "DistinctCount u(k)"],
            ),
            (
                "select o.o_id from o left join t on t.id = o.f group by o.o_id having count(*) > 1",
                &["FanOut t(id)"],
            ),
            ("select count(*) - count(distinct o.o_id) from o join t using (id)", &["InnerFanOut t(id)"]),
            ("select * from t qualify count(*) over (partition by id) > 1", &["Window t(id)"]),
            ("select id, count(*) from t group by id", &[]),
            ("select id from t group by id having count(*) > 5", &[]),
            ("select id from t group by id having count(*) > 0", &[]),
            ("select count(distinct id) from t", &[]),
            ("select count(email) / count(distinct id) from t", &[]),
            ("select (select count(*) from o) / (select count(distinct id) from t)", &[]),
            ("select (select count(*) from t where active) / (select count(distinct id) from t)", &[]),
            ("select t.id from o left join t on t.id = o.f group by t.id having count(*) > 1", &[]),
            ("select count(*) / count(distinct t.id) from t join o on t.id = o.f", &[]),
            ("select * from t qualify row_number() over (partition by id order by at) = 1", &[]),
            ("-- select id from t group by id having count(*) > 1", &[]),
        ],
    );
}

#[test]
fn the_query_keeps_renames_and_nothing_but_its_own_count() {
    let sql = "with other as (select id, count(*) from t group by id), c as (select id as k from t where x)
               select k from c group by k having count(*) > 1";
    let expected =
        "select count(*) from (select id AS k from t as `t`) as `c` group by k having count(*) > 1";
    assert_eq!(read(&[("a.sql", sql)]).checks[0].sql(&[]), expected);
}

#[test]
fn names_come_from_use_widgets_variables_and_views() {
    let case = |start: &str, table: &str, expected: &str| {
        let sql = format!("{start}; select id from {table} group by id having count(*) > 1");
        assert_eq!(checks(&read(&[("a.sql", &sql)])), [format!("GroupCount {expected}(id)")], "{sql}");
    };
    case("USE CATALOG Main; USE SCHEMA `My Shop`", "T", "main.my shop.t");
    case("use main.shop", "other.t", "main.other.t");
    case("use catalog identifier(:catalog); use shop", "t", "?.shop.t");
    case("", "${catalog}.shop_${env}.t", "?.shop_?.t");
    case("", "`{{CATALOG}}`.`{{ SCHEMA }}`.t", "?.?.t");
    case("create widget text c default 'dev'", "identifier(:c || '.shop.t')", "~dev.shop.t");
    case("declare or replace variable n string default 'a.b.t'", "identifier(n)", "a.b.t");
    case("set my.schema = shop", "${my.schema}.t", "shop.t");
    case("create or replace temp view t as select * from batch", "t", "batch");
    case("create view s.v as select * from s.t", "s.v", "s.t");
}

#[test]
fn keys_are_read_with_their_place() {
    let sql = "use main.shop;\ncreate table a (\n  id int primary key rely,\n  b int references p (id) RELY);\n\
               alter table b add primary key (x, y) not enforced RELY; alter table c add primary key (x) norely;\n\
               execute immediate 'alter table d add ' || 'primary key (k) rely'; -- primary key (z) rely\n\
               select rely, 'we rely on it' from e";
    let found = read(&[("a.sql", sql)]);
    assert_eq!(keys(&found), ["main.shop.a(id)", "main.shop.a(b)", "main.shop.b(x, y)", "main.shop.d(k)"]);
    assert_eq!(found.keys.iter().map(|key| line(&key.place)).collect::<Vec<_>>(), [3, 4, 5, 6]);
    assert!(found.keys.iter().all(|key| key.place.text().eq_ignore_ascii_case("rely")));
    assert_eq!(found.keys[1].parent.as_ref().unwrap().to_string(), "main.shop.p");
    assert!(found.problems.is_empty(), "{:?}", found.problems);
}

#[test]
fn a_key_that_cannot_be_worked_out_is_a_problem() {
    for sql in ["alter table ${t} add primary key (id) rely", "alter table t add primary key (${k}) rely"] {
        let found = read(&[("a.sql", sql)]);
        assert_eq!((found.keys.len(), found.problems[0].kind), (0, ProblemKind::UnresolvedRely), "{sql}");
    }
}

#[test]
fn a_lakeflow_expectation_holds_the_comparison() {
    let sql = "create or refresh materialized view v (constraint one expect (n = 1) on violation fail update)
               as select id, count(*) as n from live.t group by id";
    let found = read(&[("a.sql", sql)]);
    assert_eq!((checks(&found), found.checks[0].tool), (vec![GROUP[0].to_owned()], Tool::LakeflowSql));
}

#[test]
fn a_suppression_covers_one_statement_and_needs_a_reason() {
    let check = "select id from t group by id having count(*) > 1;";
    let comment = "-- dbt-rely-fix: ignore[blind-check]";
    let sql = format!(
        "{comment} Above\n-- More\n{check}\n{check}\n{check} {comment} Beside\n{check}\n{comment}\n{check}"
    );
    let found = read(&[("a.sql", &sql)]);
    let reasons: Vec<_> = found.checks.iter().map(|check| check.ignored.as_deref()).collect();
    assert_eq!(reasons, [Some("Above"), None, Some("Beside"), None, None]);
    assert_eq!((found.problems[0].kind, line(&found.problems[0].place)), (ProblemKind::MissingReason, 7));
}

#[test]
fn pipes_sorted_counts_and_cells_without_a_header() {
    let (group, sorted): (&[&str], &[&str]) = (&["GroupCount t(id)"], &["GroupCount t(id) shown"]);
    let cases = [
        ("from t |> aggregate count(*) n group by id |> where n > 1", group),
        ("select id from t |> aggregate count(*) n group by id |> extend n - 1 as extra", group),
        ("from t |> aggregate count(*) a, count(distinct id) b |> select a - b", &["DistinctCount t(id)"]),
        ("select * from (select * from t |> join o using (k)) group by id having count(*) > 1", &[]),
        ("select id, count(*) n from t group by id order by n desc", sorted),
        ("select id, count(*) from t group by id order by 2 desc", sorted),
        ("select id, count(*) n from t group by id order by count(*) desc", sorted),
        ("select id, count(*) n from t group by id having count(*) > 1 order by n", group),
        ("select id, count(*) n from t group by id order by id", &[]),
        ("select t.id, count(*) n from t join o on o.t_id = t.id group by 1 order by n", &[]),
        ("select id from t group by id having count(*) between 2 and 9", group),
        ("select case count(*) when 1 then 'ok' end from t group by id", group),
        ("select 1\n-- COMMAND ----------\nselect id from t group by id having count(*) > 1", group),
    ];
    assert_checks("a.sql", "", &cases);
}

#[test]
fn a_repeat_after_a_join_is_a_fan_out_only_by_the_rows_own_key() {
    for (table, by, is_check) in [
        ("orders", "id", true),
        ("fct_orders", "order_id", true),
        ("deliveries", "DeliveryKey", true),
        ("lines", "order_id, line_no", true),
        ("orders", "user_id", false),
        ("order_lines", "order_id", false),
        ("orders", "status", false),
        ("orders", "user_id, day", false),
    ] {
        let query =
            format!("select 1 from {table} o left join t using (k) group by {by} having count(*) > 1");
        let expected: &[&str] = if is_check { &["FanOut t(k)"] } else { &[] };
        assert_checks("a.sql", "", &[(&query, expected)]);
    }
}
