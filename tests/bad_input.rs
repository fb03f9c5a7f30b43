//! Bad input gives a quick, clear result: no panic, no hang, no file changed.

mod common;

use std::process::{Command, Stdio};

use common::{MANIFEST, Project, Run, run};
use serde_json::json;

const PROPERTIES: &str = "models/marts/_marts.yml";

/// Runs under caps of 1 GiB of heap and 20 seconds of CPU time, past which the process is killed.
fn capped(project: &Project, command: &str) -> Run {
    let script = format!("ulimit -d 1048576; ulimit -t 20; exec \"$0\" {command}");
    let mut shell = Command::new("sh");
    shell.args(["-c", &script, env!("CARGO_BIN_EXE_dbt-rely-fix")]).env("RAYON_NUM_THREADS", "2");
    run(shell.current_dir(&project.folder))
}

#[track_caller]
fn assert_refused(file: &str, content: impl AsRef<[u8]>, words: &[&str]) {
    let project = Project::sample();
    project.write(file, content);
    let before = project.tree();
    for command in ["check", "apply"] {
        capped(&project, command).refuses(&[&[file], words].concat());
    }
    assert!(project.tree() == before);
}

/// The sample with a singular test on `orders`, and a macro file, as dbt would have parsed them.
fn with_test(sql: &str, macro_sql: &str) -> Project {
    let project = Project::sample();
    project.write("tests/odd.sql", sql);
    project.write("macros/odd.sql", macro_sql);
    project.edit_manifest(|manifest| {
        manifest["nodes"]["test.shop.odd"] = json!({
            "name": "odd", "resource_type": "test", "package_name": "shop", "original_file_path": "tests/odd.sql",
            "raw_code": sql, "depends_on": {"nodes": ["model.shop.orders"]},
        });
        manifest["macros"]["macro.shop.odd"] =
            json!({"name": "odd", "package_name": "shop", "original_file_path": "macros/odd.sql", "macro_sql": macro_sql});
    });
    project
}

#[track_caller]
fn assert_unknown(sql: &str, macro_body: &str) {
    let project = with_test(sql, &format!("{{% macro odd(n=0) %}}{macro_body}{{% endmacro %}}"));
    eprintln!("{sql:.60} with {macro_body:.200}");
    let stdout = capped(&project, "check").exits(1).stdout;
    assert!(stdout.contains("`odd` does not count"), "{stdout}");
}

#[test]
fn a_manifest_that_is_empty_cut_off_or_something_else() {
    let whole = Project::sample().read(MANIFEST);
    let cut =
        [1, 100, whole.len() / 50, whole.len() / 2, whole.len() - 3].map(|length| whole[..length].to_owned());
    let other = [
        "",
        "null",
        "[]",
        "{}",
        "42",
        "{\"nodes\": []}",
        "{\"nodes\": {\"a\": 1}}",
        "{\"nodes\": {}}",
        "name: shop",
    ];
    let catalog = r#"{"metadata": {"dbt_schema_version": "https://schemas.getdbt.com/dbt/catalog/v1.json"}, "nodes": {}}"#;
    for text in cut.into_iter().chain(other.map(str::to_owned)).chain([
        catalog.to_owned(),
        whole.repeat(2),
        whole.replacen("\"nodes\":", "\"nodes\": null, \"other\":", 1),
        "[".repeat(1 << 20),
    ]) {
        assert_refused(MANIFEST, text, &["dbt parse"]);
    }
    assert_refused(MANIFEST, whole.replace("manifest/v12", "manifest/v4"), &["1.5 is the oldest"]);
    assert_refused(MANIFEST, [0xff, 0xfe, b'{', 0], &["UTF-8"]);
}

#[test]
fn a_manifest_of_another_project() {
    let project = Project::sample();
    project.write(MANIFEST, Project::awkward("1.12").read(MANIFEST));
    capped(&project, "apply").refuses(&["`awkward`", "`shop`"]);
}

#[test]
fn a_file_over_the_size_limit() {
    for (file, size) in [(MANIFEST, 3 << 30), (PROPERTIES, 1 << 30)] {
        let project = Project::sample();
        std::fs::File::create(project.path(file)).unwrap().set_len(size).unwrap();
        capped(&project, "check").refuses(&[file, "size limit"]);
    }
}

#[test]
fn a_manifest_rewritten_while_it_is_read() {
    let project = Project::sample();
    let (whole, expected) = (project.read(MANIFEST), project.run(&["check"]).stdout);
    std::thread::scope(|scope| {
        let reader = scope.spawn(|| {
            for _ in 0..30 {
                match project.run(&["check"]) {
                    whole @ Run { status: 1, .. } => assert_eq!(whole.stdout, expected),
                    torn => torn.refuses(&["manifest.json"]),
                }
            }
        });
        while !reader.is_finished() {
            project.write(MANIFEST, &whole);
        }
    });
}

#[test]
fn invalid_yaml() {
    for file in ["dbt_project.yml", PROPERTIES] {
        let valid = Project::sample().read(file);
        for broken in ["\n\tx: [", "\nx: \"open", "\nx: *missing", "\n---\nx: 1", "\nx: &a [*a]"] {
            assert_refused(file, valid.clone() + broken, &["not valid YAML"]);
        }
        assert_refused(file, format!("{valid}\nx: {}", "[".repeat(100_000)), &["not valid YAML"]);
        assert_refused(file, [valid.as_bytes(), b"# caf\xe9"].concat(), &["UTF-8"]);
    }
    assert_refused("dbt_project.yml", "", &["no `name`"]);
}

#[test]
fn a_yaml_alias_bomb() {
    let level = |n: usize| format!("l{n}: &l{n} [{}]\n", format!("*l{}, ", n - 1).repeat(10));
    let merges = |n: usize| format!("l{n}: &l{n} {{<<: [{}]}}\n", format!("*l{}, ", n - 1).repeat(10));
    for file in ["dbt_project.yml", PROPERTIES] {
        for bomb in [(1..30).map(level).collect::<String>(), (1..30).map(merges).collect()] {
            assert_refused(
                file,
                Project::sample().read(file) + "l0: &l0 {a: b}\n" + &bomb,
                &["aliases expand"],
            );
        }
    }
}

#[test]
fn a_recursive_or_endless_macro() {
    for body in [
        "{{ odd(n + 1) }}",
        "{% if n < 35 %}{{ odd(n + 1) }}{{ odd(n + 1) }}{% endif %}",
        "{% for a in range(9999) %}{% for b in range(9999) %}{% for c in range(9999) %}{% endfor %}{% endfor %}{% endfor %}",
        "{% set items = [1] %}{% for a in range(99) %}{% do items.extend(items) %}{% endfor %}",
        "{% set items = [] %}{% do items.append(items) %}{{ items }}",
        "{% for a in [1] recursive %}{{ loop([1]) }}{% endfor %}",
        "{{ render('{{ odd() }}') }}",
        "{% for a in range(9999) %}{{ 'x' * 1000000 }}{% endfor %}",
        "{% set text = namespace(value='x') %}{% for a in range(99) %}{% set text.value = text.value ~ text.value %}{% endfor %}",
    ] {
        assert_unknown("{{ odd() }}", body);
    }
}

#[test]
fn deeply_nested_sql_and_jinja() {
    for depth in [60, 5_000, 1_000_000] {
        assert_unknown(&format!("{}select 1{}", "select * from (".repeat(depth), ") t".repeat(depth)), "");
        assert_unknown(&format!("select {}1{}", "(".repeat(depth), ")".repeat(depth)), "");
        assert_unknown(&format!("select 1 from t where a{}", " or a".repeat(depth)), "");
        assert_unknown(&format!("{{{{ {}1{} }}}}", "[".repeat(depth), "]".repeat(depth)), "");
    }
    for chain in [
        format!("select a{}", "+1".repeat(120_000)),
        format!("{{{{ n{} }}}}", "+1".repeat(120_000)),
        format!("select 1{}", " union select 1".repeat(17_000)),
    ] {
        assert_unknown("{{ odd() }}", &chain);
    }
}

#[test]
fn a_cycle_of_views() {
    let project = Project::sample();
    project.edit_manifest(|manifest| {
        for (view, parents) in
            [("stg_orders", ["orders", "stg_customers"]), ("stg_customers", ["orders", "stg_orders"])]
        {
            manifest["nodes"][format!("model.shop.{view}")]["depends_on"]["nodes"] =
                json!(parents.map(|name| format!("model.shop.{name}")));
        }
    });
    capped(&project, "check").exits(1);
}

#[cfg(unix)]
#[test]
fn a_symlink_loop() {
    let project = Project::sample();
    let expected = project.run(&["diff"]).stdout;
    for (link, target) in [
        ("models/up", ".."),
        ("models/a.sql", "b.sql"),
        ("models/b.sql", "a.sql"),
        ("dbt_packages", "dbt_packages"),
    ] {
        std::os::unix::fs::symlink(target, project.path(link)).unwrap();
    }
    assert_eq!(capped(&project, "diff").exits(0).stdout, expected);
}

#[test]
fn a_closed_pipe() {
    let project = Project::awkward("1.12");
    for (command, status) in [("list", 0), ("check", 1), ("diff", 0)] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let run = run(project.command(&[command]).stdout(writer).stderr(Stdio::piped())).exits(status);
        assert_eq!(run.stderr, "");
    }
}
