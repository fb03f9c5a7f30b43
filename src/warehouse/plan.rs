//! Reads the text of EXPLAIN.

/// How many table scans the physical plan has. None if the text is no plan, as after a planning error.
///
/// Names do not count: a scan by path has none, and the statistics after the plan list unread tables.
pub fn scans(text: &str) -> Option<usize> {
    let lines = text.split_once("== Physical Plan ==")?.1.lines();
    Some(lines.take_while(|line| !line.starts_with("== ")).filter(|line| is_scan(line)).count())
}

fn is_scan(line: &str) -> bool {
    let mut words = line.trim_start_matches(|c: char| !c.is_alphabetic()).split([' ', '[']);
    match (words.next().unwrap_or_default(), words.next()) {
        (_, Some("OneRowRelation" | "ExistingRDD")) => false,
        // It stands for a second scan of the same rows.
        ("ReusedExchange", _) => true,
        (node, _) => node.ends_with("Scan") && !node.ends_with("LocalTableScan"),
    }
}

#[cfg(test)]
mod tests {
    use super::scans;

    fn plan(body: &str) -> Option<usize> {
        scans(&format!("== Physical Plan ==\n{body}"))
    }

    #[test]
    fn counts_each_spelling_of_a_scan() {
        for scan in [
            "PhotonScan parquet workspace.lab.orders[order_id#12L] DataFilters: [], Location: Prepared",
            "PhotonScan parquet [order_id#12L] DataFilters: []",
            "*(1) FileScan parquet main.lab.orders[id#1]",
            "BatchScan main.lab.orders[id#1] LabScan",
            "Scan parquet main.lab.orders (1)",
        ] {
            let wrapped = format!(
                "AdaptiveSparkPlan isFinalPlan=false\n+- == Initial Plan ==\n   PhotonFilter (n > 1)\n   :  +- {scan}"
            );
            assert_eq!(plan(&wrapped), Some(1), "{scan}");
        }
        assert_eq!(plan("Join\n:- PhotonScan parquet a[x]\n+- PhotonScan parquet b[x]"), Some(2));
    }

    #[test]
    fn a_name_or_a_local_relation_is_no_scan() {
        let folded = "LocalTableScan <empty>, [unique_field, n_records]\n\n== Photon Explanation ==\n\
                      PhotonScan is supported.\n== Optimizer Statistics (table names per statistics state) ==\n  full = orders";
        assert_eq!(plan(folded), Some(0));
        assert_eq!(plan("Project [0 AS PhotonScan]\n+- *(1) Scan OneRowRelation[]"), Some(0));
    }

    #[test]
    fn an_error_is_no_plan() {
        assert_eq!(scans("Error occurred during query planning: \n[TABLE_OR_VIEW_NOT_FOUND] orders"), None);
    }
}
