//! The arguments that the user gives for dbt, after `--`.

/// The value of a flag such as `--target-path`. As for dbt, the last one counts.
pub fn value<'a>(arguments: &'a [String], flag: &str) -> Option<&'a str> {
    arguments.iter().enumerate().rev().find_map(|(index, argument)| match argument.strip_prefix(flag)? {
        "" => arguments.get(index + 1).map(String::as_str),
        rest => rest.strip_prefix('='),
    })
}

/// Leaves out the `switches`, and the `valued` flags with their values.
pub fn without(arguments: &[String], switches: &[&str], valued: &[&str]) -> Vec<String> {
    let (mut kept, mut rest) = (Vec::new(), arguments.iter());
    while let Some(argument) = rest.next() {
        let flag = argument.split_once('=').map_or(argument.as_str(), |(flag, _)| flag);
        if valued.contains(&argument.as_str()) {
            rest.next();
        } else if !valued.contains(&flag) && !switches.contains(&flag) {
            kept.push(argument.clone());
        }
    }
    kept
}
