//! Checks in YAML: Soda checks and contracts, ODCS data contracts, and a bundle's alerts.

use regex::regex;

use super::dashboard::read_alert_query;
use super::found::{Shape, Tool};
use super::name::UNKNOWN;
use super::sql::{Relation, Rule, Session};
use super::suppression::Suppressions;
use super::text::Text;
use crate::databricks::sql::quoted;
use crate::dbt::project::yaml::{Kind, Yaml};

/// Most YAML in a repository is none of these, and may be a template that does not parse.
pub fn may_hold_checks(text: &str) -> bool {
    regex!(r#"(?mi)^\s*["']?(checks for |for each (dataset|table) |query_text:)|^dataset:|^kind:\s*["']?DataContract"#)
        .is_match(text)
}

pub fn read(text: &Text, session: &mut Session) -> Result<(), String> {
    let source: &str = String::from(&**text).leak();
    let root =
        Yaml::parse(source, 0..source.len()).map_err(|cause| format!("it is not valid YAML: {cause}"))?;
    let suppressions = Suppressions::new(text, session.found());
    let mut reader = Reader { text, suppressions, session };
    if root.get("kind").text().eq_ignore_ascii_case("DataContract") {
        reader.odcs(&root);
    } else if !root.get("dataset").text().is_empty() {
        reader.soda_contract(&root);
    } else {
        reader.soda_checks(&root);
        reader.alerts(&root);
    }
    Ok(())
}

struct Reader<'a> {
    text: &'a Text,
    suppressions: Suppressions,
    session: &'a mut Session,
}

/// The name of a list's item, and its settings: `- name`, or `- name: settings`.
fn entry(item: &Yaml) -> (&Yaml, &Yaml) {
    match &item.resolved().kind {
        Kind::Map(pairs, _) if !pairs.is_empty() => (&pairs[0].0, &pairs[0].1),
        _ => (item, item.get("")),
    }
}

fn is_true(value: &Yaml) -> bool {
    value.text().eq_ignore_ascii_case("true")
}

fn physical_name(object: &Yaml) -> &str {
    object.get("physicalName").or(object.get("name")).text()
}

impl Reader<'_> {
    fn scalar(&self, value: &Yaml) -> Text {
        self.text.decoded(value.resolved().span.clone(), value.text())
    }

    fn rule(&mut self, at: &Yaml, columns: Vec<String>, shape: Shape, tool: Tool) -> Option<Rule> {
        let span = at.resolved().span.clone();
        let mut site = self.session.site(self.text.place(span.clone())?, tool);
        site.ignored = self.suppressions.reason(span).or(site.ignored);
        Some(Rule { site, by: columns, shape, caveat: None })
    }

    fn group_count(&mut self, table: &Relation, at: &Yaml, columns: &[&str], tool: Tool) {
        let columns = columns.iter().map(|column| quoted(column.trim().trim_matches(['"', '`']))).collect();
        if let Some(rule) = self.rule(at, columns, Shape::GroupCount, tool) {
            self.session.apply(&rule, table);
        }
    }

    /// SQL that the user wrote into a check.
    fn query(&mut self, check: &Yaml, query: &Text, tool: Tool) {
        let reason = self.suppressions.reason(check.resolved().span.clone()).or(self.session.ignored.clone());
        let outer = std::mem::replace(&mut self.session.ignored, reason);
        self.session.run_as(query, tool);
        self.session.ignored = outer;
    }

    fn soda_checks(&mut self, root: &Yaml) {
        for (header, section) in root.fields() {
            if let Some(table) = header.strip_prefix("checks for ") {
                // A filter's name may follow: `checks for orders [daily]`.
                self.soda_section(table.split('[').next().unwrap_or_default(), section);
            } else if header == "checks" {
                self.soda_section(UNKNOWN, section);
            } else if header.starts_with("for each ") {
                let tables = section.get("datasets").or(section.get("tables")).items().iter().map(Yaml::text);
                let (excluded, included): (Vec<_>, Vec<_>) =
                    tables.partition(|name| name.starts_with("exclude "));
                for table in included.into_iter().map(|table| table.trim_start_matches("include ")) {
                    if !excluded.contains(&&*format!("exclude {table}")) {
                        self.soda_section(&table.replace(['%', '*'], UNKNOWN), section.get("checks"));
                    }
                }
            }
        }
    }

    fn soda_section(&mut self, table: &str, checks: &Yaml) {
        let table = self.session.table(&table.replace('"', "`"));
        for check in checks.items() {
            let (name, settings) = entry(check);
            if let Some(metric) = regex!(r"^duplicate_(?:count|percent)\s*\(([^)]*)\)").captures(name.text())
            {
                self.group_count(&table, name, &metric[1].split(',').collect::<Vec<_>>(), Tool::SodaChecks);
            }
            for (_, query) in settings.fields().into_iter().filter(|(field, _)| field.ends_with(" query")) {
                self.query(check, &self.scalar(query), Tool::SodaChecks);
            }
        }
    }

    fn soda_contract(&mut self, root: &Yaml) {
        // The first part names the data source.
        let parts: Vec<_> = root.get("dataset").text().split('/').map(quoted).collect();
        let table = self.session.table(&parts[usize::from(parts.len() > 1)..].join("."));
        let columns =
            root.get("columns").items().iter().map(|column| (Some(column.get("name").text()), column));
        for (column, owner) in columns.chain([(None, root)]) {
            for check in owner.get("checks").items() {
                let (name, settings) = entry(check);
                self.query(check, &self.scalar(settings.get("query")), Tool::SodaContract);
                let (counted, caveat) = match (name.text(), column) {
                    ("duplicate", Some(column)) => (
                        quoted(column),
                        "Soda counts through a CASE, which the optimizer likely removes on a key",
                    ),
                    ("duplicate", None) => {
                        let columns = settings.get("columns").items().iter();
                        let casts: Vec<_> =
                            columns.map(|name| format!("cast({} as string)", quoted(name.text()))).collect();
                        (format!("md5(concat({}))", casts.join(", ")), "Soda counts a hash of the columns")
                    }
                    _ => continue,
                };
                if let Some(rule) = self.rule(name, vec![counted], Shape::DistinctCount, Tool::SodaContract) {
                    self.session.apply(&Rule { caveat: Some(caveat), ..rule }, &table);
                }
            }
        }
    }

    fn odcs(&mut self, root: &Yaml) {
        let servers = root.get("servers").items();
        let on_databricks = |server: &&Yaml| server.get("type").text().eq_ignore_ascii_case("databricks");
        let no_server = servers.is_empty().then(|| root.get("servers"));
        for server in servers.iter().filter(on_databricks).chain(no_server) {
            self.session.start_in(server.get("catalog").text(), server.get("schema").text());
            for object in root.get("schema").items() {
                self.odcs_table(object);
            }
        }
    }

    fn odcs_table(&mut self, object: &Yaml) {
        let (table, properties) =
            (self.session.table(physical_name(object)), object.get("properties").items());
        let key: Vec<_> = properties.iter().filter(|property| is_true(property.get("primaryKey"))).collect();
        if let Some(first) = key.first() {
            let columns: Vec<_> = key.iter().map(|property| physical_name(property)).collect();
            self.group_count(&table, first.get("primaryKey"), &columns, Tool::Odcs);
        }
        for property in properties.iter().filter(|property| is_true(property.get("unique"))) {
            self.group_count(&table, property.get("unique"), &[physical_name(property)], Tool::Odcs);
        }
        let owners = properties.iter().map(|property| (Some(physical_name(property)), property));
        for (column, owner) in owners.chain([(None, object)]) {
            for quality in owner.get("quality").items() {
                let metric = quality.get("metric").or(quality.get("rule"));
                if matches!(metric.text(), "duplicateValues" | "duplicateCount") {
                    let listed = quality.get("arguments").get("properties").items().iter().map(Yaml::text);
                    let columns = column.map_or_else(|| listed.collect(), |column| vec![column]);
                    self.group_count(&table, metric, &columns, Tool::Odcs);
                }
                let placeholder = regex!(r"\$?\{(?:(object|model|table)|property|field|column)\}");
                let query = self.scalar(quality.get("query")).replace_all(placeholder, |found| {
                    if found.get(1).is_some() { physical_name(object) } else { column.unwrap_or(UNKNOWN) }
                        .into()
                });
                self.query(quality, &query, Tool::Odcs);
            }
        }
    }

    fn alerts(&mut self, root: &Yaml) {
        let targets = root.get("targets").fields().into_iter().map(|(_, target)| target);
        for (_, alert) in
            targets.chain([root]).flat_map(|owner| owner.get("resources").get("alerts").fields())
        {
            let field = |path: &[&str]| {
                path.iter().fold(alert.get("evaluation"), |value, field| value.get(field)).text().to_owned()
            };
            self.session.ignored = self.suppressions.reason(alert.resolved().span.clone());
            read_alert_query(&self.scalar(alert.get("query_text")), &field, self.session);
        }
    }
}
