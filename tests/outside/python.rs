use dbt_rely_fix::outside::{ProblemKind, RelyUse, Tool, rely_words};

use crate::*;

const START: &str =
    "from pyspark.sql import functions as F, Window\ndf = spark.table('t')\no = spark.read.table('o')\n";
const GROUP: &[&str] = &["GroupCount t(id)"];
const DISTINCT: &[&str] = &["DistinctCount t(id)"];

#[test]
fn dataframe_chains() {
    assert_checks(
        "a.py",
        START,
        &[
            ("display(df.groupby(['id']).count().where(F.col('count') >= 2))", GROUP),
            ("c = df.groupBy(df.id).count()\nc[c['count'] > 1].show()", GROUP),
            ("df.groupBy('id').agg({'*': 'count'}).filter(F.col('count(1)') > 1)", GROUP),
            (
                "df.groupBy('id').agg(F.count(F.lit(1)).alias('n')).withColumnRenamed('n', 'm').filter('m > 1')",
                GROUP,
            ),
            (
                "from pyspark.sql.functions import *\ndf.groupBy(col('id')).agg(count('*').alias('n')).filter(col('n') > 1)",
                GROUP,
            ),
            ("df.cache().groupBy(df.columns).count().filter('count > 1')", &["GroupCount t(*)"]),
            ("assert df.count() == df.distinct().count()", &["DistinctCount t(*)"]),
            ("assert df.count() == df.groupBy('id').count().count()", DISTINCT),
            ("self.assertEqual(df.count(), df.select(F.count_distinct('id')).collect()[0][0])", DISTINCT),
            (
                "a, b = spark.sql('select count(*), count(distinct id) from t').first()\nif a != b: fail()",
                DISTINCT,
            ),
            ("df.selectExpr('count(*) - count(distinct id) as extra')", DISTINCT),
            ("assert df.select('a', 'b').distinct().count() == df.count()", &["DistinctCount t(a, b)"]),
            ("df.exceptAll(df.dropDuplicates(['id']))", DISTINCT),
            ("assert len(df.select('id').distinct().collect()) == df.count()", DISTINCT),
            ("print(df.count(), df.select('id').distinct().count())", &["DistinctCount t(id) shown"]),
            (
                "print(f'{df.count()} rows, {df.dropDuplicates([\"id\"]).count()} ids')",
                &["DistinctCount t(id) shown"],
            ),
            (
                "assert o.join(F.broadcast(df), 'id', how='left_outer').count() == o.count()",
                &["FanOut t(id)"],
            ),
            (
                "assert o.alias('a').join(df.alias('b'), F.col('b.id') == F.col('a.f'), 'left').count() == o.count()",
                &["FanOut t(id)"],
            ),
            ("assert o.join(df.dropDuplicates(['id']), 'id', 'left').count() == o.count()", &[]),
            (
                "df.createOrReplaceTempView('v')\nspark.sql('select 1 from v group by id having count(*) > 1')",
                GROUP,
            ),
            ("spark.sql('select 1 from {d} group by id having count(*) > 1', d=df)", GROUP),
            (
                "spark.read.csv('x').createOrReplaceTempView('t')\nspark.sql('select 1 from t group by id having count(*) > 1')",
                &[],
            ),
            ("df = spark.read.parquet('x')\ndf.groupBy('id').count().filter('count > 1')", &[]),
            ("df.dropDuplicates(['id']).write.saveAsTable('u')\nprint(df.count())", &[]),
            ("df.union(o).groupBy('id').count().filter('count > 1')", &[]),
            ("share = df.filter('active').count() / df.select('id').distinct().count()", &[]),
        ],
    );
}

#[test]
fn values_are_followed() {
    let helper = "def check(table, keys='id'):\n    keys = [keys] if isinstance(keys, str) else keys\n    \
                  spark.table(table).groupBy(*keys).count().filter('count > 1')\n";
    assert_checks(
        "a.py",
        helper,
        &[
            ("check('t')", GROUP),
            (
                "for t, k in {'a': ['x', 'y'], 'b': 'z'}.items():\n    check(f'c.{t}', keys=k)",
                &["GroupCount c.a(x, y)", "GroupCount c.b(z)"],
            ),
            ("[check(**c) for c in [dict(table='t'), {'table': 'u'}] if c['table'] != 'u']", GROUP),
            ("check('%s.%s' % ('a', 'b') + '.{n}'.format(n='t'))", &["GroupCount a.b.t(id)"]),
            ("check('.'.join(['a', other(), 't']))", &["GroupCount a.?.t(id)"]),
            (
                "dbutils.widgets.text('c', 'dev')\nc = dbutils.widgets.get('c').strip() or 'x'\ncheck(f'{c}.s.t')",
                &["GroupCount ~dev.s.t(id)"],
            ),
            ("import os\ncheck(os.getenv('C', 'dev') + '.s.t')", &["GroupCount ~dev.s.t(id)"]),
            ("if prod():\n    c = 'p'\nelse:\n    c = 'd'\ncheck(c + '.s.t')", &["GroupCount ~d.s.t(id)"]),
            (
                "spark.sql('USE CATALOG c')\nspark.catalog.setCurrentDatabase('s')\ncheck('t')",
                &["GroupCount c.s.t(id)"],
            ),
            ("def main():\n    check('t')", GROUP),
            (
                "class A:\n    def __init__(self, t):\n        self.t = t\n    def go(self):\n        check(self.t)\nA('t').go()",
                GROUP,
            ),
            (
                "@dataclass\nclass T:\n    name: str\n    key: str = 'id'\nfor t in [T('t')]:\n    check(t.name, t.key)",
                GROUP,
            ),
            (
                "import pytest\n@pytest.mark.parametrize('t,k', [('t', 'id')])\ndef test(t, k):\n    check(t, k)",
                GROUP,
            ),
            (
                "import pytest\n@pytest.fixture\ndef name():\n    return 't'\ndef test(name):\n    check(name)",
                GROUP,
            ),
            (
                "check('t')\nQUERIES = {'a': 'select 1 from u group by id having count(*) > 1'}",
                &[GROUP[0], "GroupCount u(id)"],
            ),
        ],
    );
}

#[test]
fn keys_in_any_string() {
    let cases: &[(&str, &[&str])] = &[
        (
            "X = {'a': ['''CREATE TABLE `{{C}}`.`{{S}}`.t (id INT,\n PRIMARY KEY (id) RELY)''']}",
            &["?.?.t(id)"],
        ),
        ("for s in [f'ALTER TABLE {c}.g.t ADD PRIMARY KEY (k) RELY']:\n    spark.sql(s)", &["?.g.t(k)"]),
        (
            "T = 'alter table {} add primary key ({}) rely'\nfor t in 'a', 'b':\n    run(T.format(t, 'k'))",
            &["a(k)", "b(k)"],
        ),
        ("s = 'alter table t add primary key (k)'\ns += ' RELY'\nspark.sql(s)", &["t(k)"]),
        (
            "def pk(t, *k, rely=False):\n    spark.sql(f\"alter table {t} add primary key ({', '.join(k)}) {'RELY' if rely else ''}\")\n\
             pk('a', 'x', 'y', rely=True)\npk('b', 'z')",
            &["a(x, y)"],
        ),
        (
            "ENV = 'dev'\nif ENV == 'prod':\n    spark.sql('alter table t add primary key (k)\\nRELY')",
            &["t(k)"],
        ),
        ("import dlt\n@dlt.table(schema='id INT PRIMARY KEY RELY, b INT')\ndef t():\n    pass", &["t(id)"]),
        (
            "from databricks.sdk.service import catalog as c\nw.table_constraints.create('a.b.t', c.TableConstraint(\n\
             primary_key_constraint=c.PrimaryKeyConstraint(name='pk', child_columns=['id'], rely=True)))\n\
             w.table_constraints.create('a.b.u', c.TableConstraint(c.PrimaryKeyConstraint('pk', ['id'], rely=False)))",
            &["a.b.t(id)"],
        ),
        (
            "'''alter table t add primary key (k) RELY'''\nprint(f'Added PRIMARY KEY ({k}) RELY')\nx = 'a constraint we rely on'",
            &[],
        ),
    ];
    for (source, expected) in cases {
        let found = read(&[("a.py", source)]);
        assert_eq!(keys(&found), *expected, "{source}");
        assert!(found.problems.is_empty(), "{source}: {:?}", found.problems);
        assert!(found.keys.iter().all(|key| key.place.text().eq_ignore_ascii_case("rely")), "{source}");
    }
    let found = read(&[("a.py", "def pk(t):\n    spark.sql(f'alter table {t} add primary key (k) RELY')")]);
    assert_eq!((found.problems[0].kind, line(&found.problems[0].place)), (ProblemKind::UnresolvedRely, 2));
}

#[test]
fn helpers_in_other_files() {
    let helpers = "SCHEMA = 's'\ndef pk(t):\n    spark.sql(f'alter table {SCHEMA}.{t} add primary key (k) RELY')\n\
                   def check(df, k):\n    assert df.count() == df.select(k).distinct().count()";
    let files = folder(&[
        ("src/lib/helpers.py", helpers),
        ("jobs/a.py", "from lib.helpers import pk\npk('a')"),
        (
            "jobs/b.py",
            "# Databricks notebook source\n# MAGIC %run ../src/lib/helpers\n\n# COMMAND ----------\n\npk('b')",
        ),
        ("jobs/c.py", "import lib.helpers as h\n\nh.check(spark.table(h.SCHEMA + '.a'), 'k')"),
    ]);
    let repository = Repository::walk(&[files.path().to_owned()]).unwrap();
    assert_eq!(keys(&repository.read_keys()), ["s.a(k)", "s.b(k)"]);
    let found = repository.read(false);
    assert_eq!(checks(&found), ["DistinctCount s.a(k)"]);
    assert_eq!((line(&found.checks[0].place), line(found.checks[0].called_from.as_ref().unwrap())), (5, 3));
    assert!(found.problems.is_empty(), "{:?}", found.problems);
}

#[test]
fn a_lakeflow_expectation_holds_the_comparison() {
    let dataset = "def test():\n    return spark.read.table('t').groupBy('id').count()";
    let start = "from pyspark import pipelines as dp\n@dp.materialized_view(name='x')\n";
    let found = read(&[("a.py", &format!("{start}@dp.expect_or_fail('one', 'count = 1')\n{dataset}"))]);
    assert_eq!(
        (summary(&found.checks[0]), found.checks[0].tool),
        (GROUP[0].to_owned(), Tool::LakeflowPython)
    );
    assert!(read(&[("a.py", &format!("{start}{dataset}"))]).checks.is_empty());
}

#[test]
fn suppressions() {
    let source = "df = spark.table('t')
n = df.select('a').distinct().count()
if n != df.count():  # dbt-rely-fix: ignore[blind-check] Compared
    df.groupBy('b').count().filter('count > 1')
# dbt-rely-fix: ignore[blind-check] Defined
q = f'''
select 1 from {t}.t group by c having count(*) > 1'''
spark.sql(q)
df.groupBy('d').count().filter('count > 1')";
    let found = read(&[("a.py", source)]);
    let reasons: Vec<_> =
        found.checks.iter().map(|check| (line(&check.place), check.ignored.as_deref())).collect();
    assert_eq!(reasons, [(2, Some("Compared")), (4, Some("Compared")), (7, Some("Defined")), (9, None)]);
}

#[test]
fn each_rely_has_its_place() {
    let source = "'''We rely.'''\nrely = f(rely=1)  # rely\nlog.info('%s rely' % rely)\nraise E(f'{rely} rely')\n\
                  print(spark.sql('a\\nRELY'), 'surely norely')\nx = f'{t} ' 'Rely'";
    let words = rely_words(source).unwrap();
    assert!(words.iter().all(|word| source[word.span.clone()].eq_ignore_ascii_case("rely")));
    use RelyUse::*;
    let strings = [String("a\nRELY".into()), String("__unknown__ Rely".into())];
    let others = [Docstring, Identifier, Identifier, Comment, Message, Identifier, Identifier, Message];
    assert_eq!(
        words.into_iter().map(|word| word.used_in).collect::<Vec<_>>(),
        [&others[..], &strings].concat()
    );
    assert!(rely_words("def rely(").is_err());
}

#[test]
fn counts_that_a_person_reads() {
    let sorted: &[&str] = &["GroupCount t(id) shown"];
    let cases: &[(&str, &[&str])] = &[
        (
            "print(df.count())\nprint('ids', df.select('id').distinct().count())",
            &["DistinctCount t(id) shown"],
        ),
        ("log.info('%d %d', df.count(), df.select('id').distinct().count())", &["DistinctCount t(id) shown"]),
        ("print(o.count())\nprint(df.select('id').distinct().count())", &[]),
        ("df.groupBy('id').count().orderBy(F.desc('count')).show()", sorted),
        ("df.groupBy('id').count().sort(F.col('count').desc()).show()", sorted),
        ("df.groupBy('id').count().orderBy('count', ascending=False).filter('count > 1')", GROUP),
        ("df.groupBy('id').count().orderBy('id').show()", &[]),
    ];
    assert_checks("a.py", START, cases);
}

#[test]
fn a_test_gets_its_table_from_set_up_or_conftest() {
    let check = |df: &str| format!("assert {df}.count() == {df}.select('id').distinct().count()");
    for set_up in ["setUp", "setUpClass", "setup_method", "setup_class"] {
        let class = format!(
            "class T:\n  def {set_up}(it):\n    it.df = spark.table('t')\n  def test(self):\n    {}",
            check("self.df")
        );
        assert_eq!(checks(&read(&[("a.py", &class)])), DISTINCT, "{set_up}");
    }
    let fixture =
        |table| format!("import pytest\n@pytest.fixture\ndef df(spark):\n  return spark.table('{table}')");
    let test = format!("def test_key(df):\n  {}", check("df"));
    let found =
        read(&[("conftest.py", &fixture("far")), ("a/conftest.py", &fixture("t")), ("a/b/test_a.py", &test)]);
    assert_eq!(checks(&found), DISTINCT);
}

#[test]
fn mapped_functions_null_handling_and_commented_strings() {
    let check = "def check(name):\n  spark.table(name).groupBy('id').count().where('count > 1')\n";
    let cases = [
        (&*format!("{check}list(map(check, ['t']))"), GROUP),
        (&*format!("{check}with ThreadPoolExecutor() as pool:\n  pool.map(check, ['t'])"), GROUP),
        ("df.fillna('').na.drop().groupBy('id').count().where('count > 1')", GROUP),
        ("send('/* nightly */ select id from t group by id having count(*) > 1')", GROUP),
    ];
    assert_checks("a.py", START, &cases);
}
