use dbt_rely_fix::outside::{ProblemKind, rely_words};

use crate::*;

#[test]
fn a_file_that_does_not_parse_is_named_with_whether_it_says_rely() {
    let cases = [
        ("a.py", "def f(:\n"),
        ("a.py", "files = !!ls\n"),
        ("a.ipynb", "{\"cells\": ["),
        ("a.lvdash.json", "{"),
        ("a.sql", "select 'open\n"),
        ("a.yml", "checks for t: [\n"),
    ];
    for (name, text) in cases {
        for (end, holds_rely) in
            [(" surely", false), (" we rely on it", false), (" RELY", true), (" rely on delete x", true)]
        {
            let found = read(&[(name, &format!("{text}{end}"))]);
            let problems: Vec<_> =
                found.problems.iter().map(|problem| (problem.kind, problem.file_holds_rely)).collect();
            assert_eq!(problems, [(ProblemKind::Unreadable, holds_rely)], "{name}");
        }
    }
    let files = folder(&[]);
    let utf16: Vec<_> = "\u{feff}key RELY".encode_utf16().flat_map(u16::to_le_bytes).collect();
    std::fs::write(files.path().join("a.sql"), utf16).unwrap();
    assert!(read_path(files.path().to_owned()).problems[0].file_holds_rely);
}

#[test]
fn a_bad_cell_or_query_hides_no_other() {
    let notebook = "# Databricks notebook source\nprint 'a'\n# COMMAND ----------\n\
                    spark.sql('select count(*) from from group by; alter table t add primary key (id) rely')";
    let found = read(&[("a.py", notebook)]);
    let problems: Vec<_> = found.problems.iter().map(|problem| (problem.kind, problem.place.cell)).collect();
    assert_eq!(problems, [(ProblemKind::Unreadable, Some(1)), (ProblemKind::UnreadableQuery, Some(2))]);
    assert_eq!(keys(&found), ["t(id)"]);
}

#[test]
fn deep_and_explosive_code_ends_and_hides_no_later_key() {
    let calls = (1..9).map(|n| format!("def f{n}():\n{}", format!("    f{}()\n", n - 1).repeat(20)));
    let python = [
        format!("x = {}1{}", "(".repeat(50_000), ")".repeat(50_000)),
        format!("x = 1{}", " + 1".repeat(200_000)),
        format!("x = 1{}", " + 1".repeat(990)),
        format!("spark.table('t'){}", ".select('a')".repeat(490)),
        format!(
            "def f(g):\n    return {}g(){}\nf(lambda: f(lambda: f(lambda: 1)))",
            "str(".repeat(400),
            ")".repeat(400)
        ),
        format!("x = 'ab'\n{}", "x = f'{x}{x}' + x\n".repeat(100)),
        format!("x = [1]\n{}", "x = [*x, *x] + x\nx.append(x)\n".repeat(100)),
        format!("x = F.col('a')\n{}spark.table('t').filter(x)", "x = x + x\n".repeat(100)),
        format!("x = [1, 2, 3, 4]\ny = [1 {}]", "for a in x ".repeat(50)),
        format!("def f0():\n    f0()\n{}f8()", calls.collect::<String>()),
        "%run ./a".to_owned(),
    ];
    let key = "alter table t add primary key (id) rely";
    for code in python {
        let found = read(&[(
            "a.py",
            &format!("# Databricks notebook source\n{code}\n# COMMAND ----------\nspark.sql('{key}')"),
        )]);
        assert_eq!(keys(&found), ["t(id)"], "{code:.60}");
        _ = rely_words(&code);
    }
    let doubling = (1..60).map(|n| format!(", c{n} as (select * from c{0} a join c{0} b using (id))", n - 1));
    let queries = [
        format!("select count(*){} from t", " + 1".repeat(14_000)),
        format!("select count(*){} from t", " + 1".repeat(100_000)),
        format!("select count(*) from {}t{}", "(".repeat(5000), ")".repeat(5000)),
        format!("select {}1{}", "(select 1 + ".repeat(20), ")".repeat(20)),
        format!("select 1{}", " union all select 1".repeat(7000)),
        format!("with c0 as (select count(*) n from t){} select * from c59", doubling.collect::<String>()),
        format!("declare x = 'ab'{}", "; set var x = x || x".repeat(100)),
    ];
    for query in queries {
        assert_eq!(keys(&read(&[("a.sql", &format!("{query};\n{key}"))])), ["t(id)"], "{query:.60}");
    }
}

#[test]
fn text_that_is_cut_anywhere_gives_places_within_it() {
    let sources = [
        (
            "sql",
            "use é; if (select 'é') then execute immediate r'alter table é add unique (é) rely'; set x = identifier(:é); create view v (constraint c expect (n = 1)) as select count(*) n from t group by é",
        ),
        (
            "py",
            "spark.sql(f'alter table {é}.é add \\N{BULLET} primary key (%s) RELY' % 'é'.strip('é').format(*é)) # dbt-rely-fix: ignore[blind-check] é",
        ),
    ];
    for (extension, source) in sources {
        let cuts = source.char_indices().flat_map(|(at, _)| [&source[..at], &source[at..]]).enumerate();
        let files: Vec<_> = cuts.map(|(number, text)| (format!("{number}.{extension}"), text)).collect();
        let found = read(&files.iter().map(|(name, text)| (&**name, *text)).collect::<Vec<_>>());
        assert!(!found.problems.is_empty());
        let places = found
            .problems
            .iter()
            .map(|problem| &problem.place)
            .chain(found.keys.iter().map(|key| &key.place));
        assert!(places.into_iter().all(|place| place.file.text.get(place.span.clone()).is_some()));
    }
}

#[test]
fn a_typo_hides_only_its_own_statement() {
    for typo in [".print('a')", "print 'a'", "def f():\n    x = len(y)z", "x = 'open"] {
        let check = "df = spark.table('t')\nassert df.count() == df.select('id').distinct().count()";
        let found = read(&[("a.py", &format!("{typo}\n{check}"))]);
        assert_eq!(checks(&found), ["DistinctCount t(id)"], "{typo}");
        assert_eq!(found.problems.len(), 1, "{typo}");
    }
}
