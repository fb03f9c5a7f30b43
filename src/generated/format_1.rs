//! Tells a file of format 1 that only a formatter has changed, so that `apply` may replace it.
//!
//! Those files did not turn formatters off, and their checksum does not survive one.

use serde_json::json;

use super::names::PREFIX;
use crate::dbt::jinja::literal::Call;
use crate::dbt::jinja::tags::{self, Kind, tags};
use crate::text::sha256;

/// The [`fingerprint`] of each macro file of format 1.
const MACRO_FILES: &str = "\
    5c37fa6753fb c7d52b4184b0 805da5bdfd4b cc531e1e9c59 c06b0b372c16 056a8cb82933 69969c201068 \
    fafb839643ac 5518351c9480 b663e4546515 1e0c168bff34 413a16f39b0d b5512c92d33c 5e113ad243ad \
    bd9f1d5da795 4579d152cdcd a59c4c5dc3c6 ab036e9a923a b21dd4f403a0";

pub fn is_unedited(checksum: &str, body: &str) -> bool {
    sha256(&body.split_ascii_whitespace().collect::<Vec<_>>().join(" "))[..12] == *checksum
        || MACRO_FILES.contains(&fingerprint(body))
        || is_test(body).is_some_and(|is_test| is_test)
}

/// Leaves out what formatters change: layout, letter case, the kind of quote, trailing commas and brackets.
pub fn fingerprint(body: &str) -> String {
    let kept = body.to_lowercase().replace(|c: char| c.is_whitespace() || "'\"\\,()".contains(c), "");
    sha256(&kept)[..12].to_owned()
}

/// A test is our `config()` call, a comment and one call of our macro.
fn is_test(body: &str) -> Option<bool> {
    let code: Vec<_> = tags(body).filter(|tag| tag.kind != Kind::Comment).collect();
    let [config, test] = &code[..] else { return None };
    let (mut config, test) = (Call::parse(config.body)?.named, Call::parse(test.body)?);
    config.retain(|name, value| name != "group" && (name != "limit" || *value != 1000));
    let written = json!({"severity": "error", "error_if": "!= 0", "warn_if": "!= 0", "fail_calc": "count(*)", "enabled": true});
    let has_own_sql = !tags::replace(body, |_| String::new()).trim().is_empty();
    Some(written == json!(config) && test.name.starts_with(PREFIX) && !has_own_sql)
}
