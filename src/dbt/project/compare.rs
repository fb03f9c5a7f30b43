//! Does what the YAML says now agree with the value in the manifest?

use serde_json::Value;

use crate::dbt::jinja::is_template;
use crate::dbt::jinja::tags::tags;
use crate::text::normalized;

/// Jinja may have rendered to anything, so only the text around it has to match.
pub fn same_text(written: &str, parsed: &str) -> bool {
    let (written, parsed) = (normalized(written), normalized(parsed));
    match tags(&written).map(|tag| tag.span).reduce(|first, last| first.start..last.end) {
        Some(jinja) => {
            parsed.starts_with(written[..jinja.start].trim_end())
                && parsed.ends_with(written[jinja.end..].trim_start())
        }
        None => written == parsed,
    }
}

pub fn same_value(written: &Value, parsed: &Value) -> bool {
    match (written, parsed) {
        (Value::Array(written), Value::Array(parsed)) => {
            written.len() == parsed.len() && written.iter().zip(parsed).all(|(a, b)| same_value(a, b))
        }
        (Value::Object(written), Value::Object(parsed)) => {
            written.len() == parsed.len()
                && written.iter().all(|(key, a)| parsed.get(key).is_some_and(|b| same_value(a, b)))
        }
        (Value::String(written), Value::String(parsed)) => {
            same_text(written, parsed) || (is_date(written) && written.get(..10) == parsed.get(..10))
        }
        // YAML has notations, such as octal, that only dbt's own parser needs to know.
        (Value::String(written), Value::Number(parsed)) => match written.parse::<f64>() {
            Ok(number) if !written.starts_with('0') || written == "0" => Some(number) == parsed.as_f64(),
            _ => true,
        },
        (Value::String(written), _) => {
            is_template(written) || written.eq_ignore_ascii_case(&parsed.to_string())
        }
        _ => written == parsed,
    }
}

/// For values that dbt has not rendered: is the Jinja in them the same?
pub fn same_jinja(written: &Value, parsed: &Value) -> bool {
    match (written, parsed) {
        (Value::Array(written), Value::Array(parsed)) => {
            written.iter().zip(parsed).all(|(a, b)| same_jinja(a, b))
        }
        (Value::Object(written), _) => written.iter().all(|(key, value)| same_jinja(value, &parsed[key])),
        (Value::String(written), _) if is_template(written) => {
            parsed.as_str().is_some_and(|parsed| normalized(written) == normalized(parsed))
        }
        _ => true,
    }
}

/// dbt writes timestamps in another form than YAML.
fn is_date(text: &str) -> bool {
    text.split_once('-').is_some_and(|(year, _)| year.len() == 4 && year.parse::<u16>().is_ok())
}
