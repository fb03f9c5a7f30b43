//! The queries of dashboards and alerts.

use rustc_hash::FxHashMap;

use super::found::Tool;
use super::json::Json;
use super::sql::Session;
use super::text::Text;
use crate::databricks::sql::quoted;

pub fn read_dashboard(text: &Text, session: &mut Session) -> Result<(), String> {
    let dashboard = Json::parse(text)?;
    let mut datasets = FxHashMap::default();
    for dataset in dashboard.get("datasets").items() {
        session.start_in(&dataset.get("catalog").string(), &dataset.get("schema").string());
        let (lines, table) = (dataset.get("queryLines"), dataset.get("asset_name").string());
        let query = if lines.exists() { lines } else { dataset.get("query") };
        let result = if query.exists() { session.run(&query.code()) } else { session.table(&table) };
        datasets.insert(dataset.get("name").string(), result);
    }
    // A widget's own aggregates run over its dataset.
    let widgets = dashboard.get("pages").items().into_iter().flat_map(|page| page.get("layout").items());
    for query in widgets.flat_map(|item| item.get("widget").get("queries").items()) {
        let query = query.get("query");
        let Some(dataset) = datasets.get(&query.get("datasetName").string()) else { continue };
        for expression in query.get("fields").items().into_iter().map(|field| field.get("expression").text())
        {
            let Some(place) = expression.place(0..expression.len()) else { continue };
            session.derive(&format!("select {} from l", &*expression), &[dataset], &place, Tool::Sql);
        }
    }
    Ok(())
}

pub fn read_alert(text: &Text, session: &mut Session) -> Result<(), String> {
    let alert = Json::parse(text)?;
    let lines = alert.get("query_lines");
    let query = if lines.exists() { lines } else { alert.get("query_text") }.code();
    let evaluation = alert.get("evaluation");
    let field = |path: &[&str]| path.iter().fold(evaluation, |value, field| value.get(field)).string();
    read_alert_query(&query, &field, session);
    Ok(())
}

/// An alert's comparison is outside its query, in the fields of its `evaluation`.
pub fn read_alert_query(query: &Text, evaluation: &dyn Fn(&[&str]) -> String, session: &mut Session) {
    let result = session.run(query);
    let operator = match &*evaluation(&["comparison_operator"]) {
        "GREATER_THAN" => ">",
        "GREATER_THAN_OR_EQUAL" => ">=",
        "LESS_THAN" => "<",
        "LESS_THAN_OR_EQUAL" => "<=",
        "EQUAL" => "=",
        "NOT_EQUAL" => "<>",
        _ => return,
    };
    let threshold = match &*evaluation(&["threshold", "column", "name"]) {
        "" => evaluation(&["threshold", "value", "double_value"]),
        column => quoted(column),
    };
    let condition = format!("{} {operator} {threshold}", quoted(&evaluation(&["source", "name"])));
    if let Some(place) = query.place(0..query.len()) {
        session.derive(&format!("select * from l where {condition}"), &[&result], &place, Tool::Sql);
    }
}
