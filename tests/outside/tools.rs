use dbt_rely_fix::outside::Tool;

use crate::*;

const GROUP: &[&str] = &["GroupCount t(id)"];
const DISTINCT: &[&str] = &["DistinctCount t(id)"];
const WINDOW: &[&str] = &["Window t(id)"];

#[test]
fn python_libraries_go_by_their_import() {
    assert_checks(
        "a.py",
        "df = spark.table('t')\n",
        &[
            (
                "from pydeequ.checks import *\nfrom pydeequ.verification import *\nc = Check(spark, CheckLevel.Error, 'x')\n\
             VerificationSuite(spark).onData(df).addCheck(c.isComplete('b').isUnique('id')).run()",
                GROUP,
            ),
            (
                "from pydeequ import analyzers as a\na.AnalysisRunner(spark).onData(df).addAnalyzer(a.Uniqueness(['a', 'b']))",
                &["GroupCount t(a, b)"],
            ),
            ("from cuallee import Check\nc = Check()\nc.is_unique('id')\nc.validate(df)", DISTINCT),
            ("from cuallee import Check\nCheck().is_unique('id').validate(spark.read.csv('x'))", &[]),
            ("from mine import Check\nCheck().is_unique('id').validate(df)", &[]),
            ("import pandera.pyspark as pa\npa.DataFrameSchema({}, unique=['id']).validate(df)", GROUP),
            ("import pandera as pa\npa.DataFrameSchema({}, unique=['id']).validate(df.toPandas())", &[]),
            (
                "import pandera.pyspark as pa\nclass M(pa.DataFrameModel):\n    class Config:\n        unique = 'id'\nM.validate(df)",
                GROUP,
            ),
            (
                "from databricks.labs.dqx import check_funcs, rule, engine\n\
             engine.DQEngine(w).apply_checks(df, [rule.DQDatasetRule(check_func=check_funcs.is_unique, columns=['id'])])",
                WINDOW,
            ),
            (
                "from databricks.labs.dqx.engine import DQEngine\n\
             DQEngine(w).apply_checks_by_metadata(df, [{'check': {'function': 'is_unique', 'arguments': {'columns': ['id']}}}])",
                WINDOW,
            ),
            (
                "from great_expectations.dataset import SparkDFDataset as D\nD(df).expect_column_values_to_be_unique('id')",
                WINDOW,
            ),
            (
                "from great_expectations.dataset import SparkDFDataset as D\nD(df).expect_column_unique_value_count_to_be_between('id', 1)",
                DISTINCT,
            ),
            (
                "from soda.scan import Scan\nScan().add_sodacl_yaml_str('checks for t:\\n  - duplicate_count(id) = 0')",
                GROUP,
            ),
        ],
    );
}

#[test]
fn great_expectations_through_sql_goes_by_its_version() {
    let source = "import great_expectations as gx
context = gx.get_context()
asset = context.data_sources.add_databricks_sql('d').add_table_asset(name='a', table_name='t')
suite = context.suites.add(gx.ExpectationSuite(name='s'))
suite.add_expectation(gx.expectations.ExpectColumnValuesToBeUnique(column='id'))
gx.ValidationDefinition(data=asset.add_batch_definition_whole_table('b'), suite=suite).run()";
    for (pin, expected, has_caveat) in
        [("", GROUP, true), ("==1.19.1", GROUP, false), ("==1.20.0", WINDOW, false)]
    {
        let found = read(&[("a.py", source), ("requirements.txt", &format!("great_expectations{pin}"))]);
        assert_eq!(checks(&found), expected);
        assert_eq!((found.checks[0].caveat.is_some(), line(&found.checks[0].place)), (has_caveat, 5));
    }
}

#[test]
fn soda_and_odcs() {
    assert_checks(
        "a.yml",
        "",
        &[
            (
                "checks for t [daily]:\n  - row_count > 0\n  - duplicate_count(a, b) = 0",
                &["GroupCount t(a, b)"],
            ),
            ("checks for t:\n  - duplicate_percent(id):\n      warn: when > 0", GROUP),
            (
                "for each dataset D:\n  datasets: [t, include dim_%, u, exclude u]\n  checks:\n    - duplicate_count(id) = 0",
                &[GROUP[0], "GroupCount dim_?(id)"],
            ),
            (
                "checks for t:\n  - failed rows:\n      fail query: |\n        select id from t\n        group by id having count(*) > 1",
                GROUP,
            ),
            (
                "dataset: source/c/s/t\ncolumns:\n  - name: id\n    checks:\n      - missing:\n      - duplicate:",
                &["DistinctCount c.s.t(id)"],
            ),
            (
                "dataset: source/t\nchecks:\n  - duplicate:\n      columns: [id]",
                &["DistinctCount t(md5(concat(cast(id as string))))"],
            ),
            (
                "kind: DataContract\nservers: [{type: databricks, catalog: c, schema: s}]\nschema:\n  - name: x\n    physicalName: t\n    \
             properties:\n      - {name: a, primaryKey: true}\n      - {name: b, primaryKey: true}\n      - {name: c, unique: true}\n      \
             - {name: d, unique: false, quality: [{metric: duplicateValues, mustBe: 0}]}",
                &["GroupCount c.s.t(a, b)", "GroupCount c.s.t(c)", "GroupCount c.s.t(d)"],
            ),
            (
                "kind: DataContract\nservers: [{type: postgres}]\nschema: [{name: t, properties: [{name: id, unique: true}]}]",
                &[],
            ),
            ("{{ a template }}: [", &[]),
        ],
    );
    let yaml = "checks for t:\n  # dbt-rely-fix: ignore[blind-check] Why\n  - duplicate_count(a) = 0\n  - duplicate_count(b) = 0";
    let found = read(&[("a.yml", yaml)]);
    let seen: Vec<_> =
        found.checks.iter().map(|check| (check.place.text(), check.ignored.as_deref())).collect();
    assert_eq!(seen, [("duplicate_count(a) = 0", Some("Why")), ("duplicate_count(b) = 0", None)]);
}

#[test]
fn a_rewrite_is_read_back_as_no_blind_check() {
    let cases = [
        (Tool::Sql, "a.sql", ""),
        (Tool::PySpark, "a.py", ""),
        (Tool::SodaChecks, "a.yml", "checks for t:\n"),
        (Tool::SodaContract, "a.yml", "dataset: d/t\nchecks:\n"),
    ];
    let rewrite = |tool: Tool| tool.safe_rewrite(&["s".into(), "t".into()], &["id".into(), "a \"b\"".into()]);
    for (tool, name, start) in cases {
        assert_eq!(
            checks(&read(&[(name, &format!("{start}{}", rewrite(tool)))])),
            ["Window s.t(id, a \"b\")"],
            "{tool:?}"
        );
    }
    for tool in [Tool::LakeflowPython, Tool::Deequ, Tool::Pandera, Tool::Cuallee, Tool::GreatExpectations] {
        let found = read(&[("a.py", &rewrite(tool))]);
        assert!(
            found.problems.is_empty() && found.checks.iter().all(|check| check.shape == Shape::Window),
            "{tool:?}"
        );
    }
}
