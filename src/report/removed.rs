//! What `remove` says after its diff.

use crate::fix::Removal;
use crate::text::{count, printable};

pub fn summary(Removal { changes, left, needed }: &Removal, is_dry_run: bool) -> String {
    let deleted = changes.iter().filter(|change| change.new.is_none()).count();
    let (deleted, restored) = (count(deleted, "generated file"), count(changes.len() - deleted, "file"));
    let mut text = match is_dry_run {
        _ if changes.is_empty() && left.is_empty() => "Nothing to remove.\n".to_owned(),
        _ if changes.is_empty() => "No file was changed.\n".to_owned(),
        true => format!("\nWould delete {deleted}, and take our lines out of {restored}.\n"),
        false => format!("\nDeleted {deleted}, and took our lines out of {restored}.\n"),
    };
    if !left.is_empty() {
        text += "\nLeft for you:\n";
        text.extend(left.iter().map(|place| format!("  {}\n", printable(place))));
    }
    if !needed.is_empty() {
        text += "\nKept, since that code needs their macros:\n";
        text.extend(needed.iter().map(|file| format!("  {}\n", printable(file))));
        text += "\nTake that code out, and run `dbt-rely-fix remove` again.\n";
    }
    text
}
