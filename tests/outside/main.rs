//! The readers of files outside dbt: source in, keys and queries out.

mod bad_input;
mod files;
mod judged;
mod python;
mod sql;
mod tools;

use std::path::{Path, PathBuf};

use dbt_rely_fix::outside::{Check, Found, Place, Repository, Shape};
use sqlparser::dialect::DatabricksDialect;
use sqlparser::parser::Parser;

fn folder(files: &[(&str, &str)]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir(folder.path().join(".git")).unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    folder
}

fn read_path(path: PathBuf) -> Found {
    let threads = rayon::ThreadPoolBuilder::new().num_threads(1).stack_size(16 << 20).build().unwrap();
    let found = threads.install(|| Repository::walk(&[path]).unwrap().read(true));
    for check in &found.checks {
        let sql = check.sql(&["key".to_owned()]);
        assert!(Parser::parse_sql(&DatabricksDialect {}, &sql).is_ok(), "{sql}");
    }
    found
}

fn read(files: &[(&str, &str)]) -> Found {
    read_path(folder(files).path().to_owned())
}

fn line(place: &Place) -> usize {
    place.file.text[..place.span.start].matches('\n').count() + 1
}

fn keys(found: &Found) -> Vec<String> {
    found.keys.iter().map(|key| format!("{}({})", key.table, key.columns.join(", "))).collect()
}

/// Such as `GroupCount shop.customers(id)`, from the check's SQL.
fn summary(check: &Check) -> String {
    let sql = check.sql(&["*".to_owned()]).replace('`', "");
    let (before, after) = match check.shape {
        Shape::DistinctCount => ("count(distinct ", ") from"),
        Shape::Window => ("partition by ", ") > 1"),
        _ => ("group by ", " having"),
    };
    let by = sql.split_once(before).unwrap().1.split_once(after).unwrap().0;
    format!("{:?} {}({by}){}", check.shape, check.table, if check.is_compared { "" } else { " shown" })
}

fn checks(found: &Found) -> Vec<String> {
    found.checks.iter().map(summary).collect()
}

/// Each case is a file's text and its checks. No file may have a problem.
fn assert_checks(name: &str, start: &str, cases: &[(&str, &[&str])]) {
    let wrong = cases.iter().filter_map(|(text, expected)| {
        let found = read(&[(name, &format!("{start}{text}"))]);
        let is_right = checks(&found) == *expected && found.problems.is_empty();
        (!is_right).then(|| format!("{text}\n  gave {:?} {:?}\n", checks(&found), found.problems))
    });
    let wrong: String = wrong.collect();
    assert!(wrong.is_empty(), "{wrong}");
}

#[test]
fn each_fixture_is_read_as_its_folder_says() {
    for kind in ["blind", "safe", "unrelated"] {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/scan").join(kind);
        for path in std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            let found = read_path(path.clone());
            let of_key = found.checks.iter().filter(|check| summary(check).contains(" shop.customers(id"));
            let windows: Vec<_> = of_key.map(|check| check.shape == Shape::Window).collect();
            let expected = if kind == "unrelated" { vec![] } else { vec![kind == "safe"] };
            assert_eq!(windows, expected, "{}: {:?}", path.display(), checks(&found));
        }
    }
}
