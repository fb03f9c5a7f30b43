//! The judge of dbt tests reads each check's query.

use dbt_rely_fix::databricks::query::Reader;
use dbt_rely_fix::databricks::relation::Relation;
use dbt_rely_fix::databricks::verdict::Verdict;
use dbt_rely_fix::model::{Key, Kind, Location, Origin, Table};

use crate::*;

/// The verdict for the primary key `id` of the check's table.
fn verdict(check: &Check) -> Verdict {
    let table: &Table = Box::leak(Box::new(Table { id: "t", ..Table::default() }));
    let tables = |_: &[String]| Some(Relation::of_table(table));
    let (mut reader, columns) = (Reader::new(&tables), vec!["id".to_owned()]);
    let result = reader.read(&check.sql(&columns)).unwrap();
    let (kind, location) = (Kind::PrimaryKey, Location::unread(String::new()));
    let key =
        Key { node: table, kind, columns, parent: None, origin: Origin::Code, location, narrowed: None };
    reader.facts(&result).verdict(&key)
}

#[test]
fn each_fixture_is_judged_as_its_folder_says() {
    for (kind, expected) in [("blind", &[Verdict::Blind][..]), ("safe", &[Verdict::Safe]), ("unrelated", &[])]
    {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/scan").join(kind);
        for path in std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            let found = read_path(path.clone());
            let verdicts =
                found.checks.iter().filter(|check| check.table.to_string() == "shop.customers").map(verdict);
            let verdicts: Vec<_> =
                verdicts.filter(|verdict| matches!(verdict, Verdict::Blind | Verdict::Safe)).collect();
            assert_eq!(verdicts, expected, "{}", path.display());
        }
    }
}

#[test]
fn a_distinct_count_is_blind_only_while_it_holds_the_key() {
    for (steps, is_blind) in [
        ("", true),
        (".withColumnRenamed('id', 'k').select('k')", true),
        (".drop('id')", false),
        (".select('email')", false),
        (".select(F.col('id').cast('string'))", false),
        (".withColumn('id', F.lower('email')).select('id')", false),
    ] {
        let source = format!("df = spark.table('t')\nassert df.count() == df{steps}.distinct().count()");
        assert_eq!(verdict(&read(&[("a.py", &source)]).checks[0]) == Verdict::Blind, is_blind, "{steps}");
    }
}
