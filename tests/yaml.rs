//! YAML that dbt accepts is read, with the place of each value. Other YAML is refused with the reason.

mod common;

use common::Project;
use dbt_rely_fix::dbt::project::yaml::{Kind, Yaml};
use serde_json::json;

const PROPERTIES: &str = "models/marts/_marts.yml";
/// Valid for libyaml alone.
const TIGHT_COMMENT: &str = "first: 'é'#c\n";

fn parse(text: &str) -> anyhow::Result<Yaml> {
    Yaml::parse(text.to_owned().leak(), 0..text.len())
}

/// Each value in order, with its place. White space at the end of a span does not count.
fn outline(yaml: &Yaml, text: &str) -> Vec<String> {
    let (what, children): (_, Vec<&Yaml>) = match &yaml.kind {
        Kind::Scalar(value, quoting) => (format!("{value:?} {quoting:?}"), Vec::new()),
        Kind::List(items, style) => (format!("list {style:?}"), items.iter().collect()),
        Kind::Map(pairs, style) => {
            (format!("map {style:?}"), pairs.iter().flat_map(|(k, v)| [k, v]).collect())
        }
        Kind::Shared(target) => ("shared".to_owned(), vec![target]),
    };
    // A list that is not indented starts at its first dash for one parser, and after it for the other.
    let written =
        text[yaml.span.clone()].trim_start_matches(if yaml.is_list() { &['-', ' '][..] } else { &[] });
    let place = (!written.is_empty()).then(|| (yaml.span.end - written.len(), written.trim_end()));
    let own = format!("{what} {place:?}");
    [own].into_iter().chain(children.into_iter().flat_map(|child| outline(child, text))).collect()
}

#[test]
fn what_only_libyaml_accepts_is_read() {
    for (text, value) in [
        ("a: \"x\"# c", json!("x")),
        ("a: [x]#c", json!(["x"])),
        ("a: |#c\n  x", json!("x")),
        ("a: [\n\tx,\n\ty\n]", json!(["x", "y"])),
        ("a: [-, x]", json!(["-", "x"])),
        ("b: c\u{2028}a: x", json!("x")),
    ] {
        assert_eq!(parse(text).unwrap().get("a").to_json(), value, "{text}");
    }
}

#[test]
fn a_tight_comment_changes_no_value_and_no_place() {
    let sample = Project::sample().read(PROPERTIES);
    for body in [
        sample.as_str(),
        "a: &x # why\n  b: !!str é\n  c: &y 'ü'\nd: *x\ne: {<<: *x, f: [*y, &z {}, g: h], i}\n",
        "a:\n- b\n-\n- - c\n  - \"d\n    e\"\nf:\ng: &n\nh: &l\n  - i\n    j\nk: &m\n- l\n",
        "a: |\n  x\n\n  y\n\nb: >- # why\n  z\n# end\nc: &k |+\n\n  w\n\n",
        "a: |\n  x",
        "a: |+\n  x\n  ",
        "a: |-\n  x",
        "a: >",
    ] {
        for ending in ["\n", "\r\n"] {
            let tight = format!("\u{feff}{TIGHT_COMMENT}{body}").replace('\n', ending);
            let [found, expected] = [tight.clone(), tight.replacen("#c", " #", 1)]
                .map(|text| outline(&parse(&text).unwrap(), &tight));
            assert_eq!(found.len(), expected.len(), "{tight}");
            found
                .iter()
                .zip(&expected)
                .rev()
                .for_each(|(found, expected)| assert_eq!(found, expected, "{tight}"));
        }
    }
}

#[test]
fn files_with_a_tight_comment_are_checked_and_edited() {
    let [tight, spaced] = ["#c", " #"].map(|comment| {
        let project = Project::awkward("1.12");
        for (path, bytes) in project.tree() {
            if path.extension().is_some_and(|extension| extension == "yml") {
                let text = format!("x: 'é'{comment}\n{}", String::from_utf8(bytes).unwrap());
                project.write(path.to_str().unwrap(), text);
            }
        }
        let patch = project.run(&["diff"]).stdout.replace(&format!("'é'{comment}"), "");
        (project.run(&["check"]).exits(1).stdout, patch)
    });
    assert!(tight.1.lines().any(|line| line.starts_with("+++") && line.ends_with(".yml")));
    assert_eq!(tight, spaced);
}

#[test]
fn invalid_yaml_is_refused_with_its_reason_and_line() {
    for (text, reason) in [
        ("a: b\nc: d: e", "mapping values are not allowed in this context at line 2 column 5"),
        ("a: b\nc: 'open\n", "while scanning a quoted scalar from line 2 column 4"),
        ("a:\n\tb: c", "cannot start any token at line 2 column 1"),
        ("a: *b", "the alias `*b` at line 1 column 4 has no anchor"),
        ("a: 'b'#c\nd: [!e, f]", "a tag (`!`) has no value"),
    ] {
        let message = parse(text).unwrap_err().to_string();
        assert!(message.contains(reason), "{text}: {message}");
    }
}
