//! What `pagelake verify` checks in GitHub's tables. Each check is SQL that shares no code with the ingester, and
//! lists the pages that break its rule.

use pagelake_schemas::Check;

/// Checks that `table` holds exactly the best captures in `history`, and that the `details` tables hold no other page.
pub(crate) fn of_best_captures(table: &str, history: &str, details: &[&str]) -> Vec<Check> {
    // The rule for the best capture, stated a second time. Grouping by page stands in for a join, which needs more
    // memory.
    let rank = Check::RANK;
    let best = format!(
        "SELECT right(max(page_rank), 32) AS page_id FROM (
            SELECT max(entity) AS page_entity, max(rank) AS page_rank FROM (
                SELECT page_id, concat(lower(repo), '#', number) AS entity, NULL AS rank FROM {history}
                UNION ALL SELECT page_id, NULL, {rank} FROM pages
            ) GROUP BY page_id HAVING max(entity) IS NOT NULL AND max(rank) IS NOT NULL
        ) GROUP BY page_entity"
    );
    let kept = format!("SELECT page_id FROM {table}");
    let repeated =
        format!("SELECT min(page_id) AS page_id FROM {table} GROUP BY lower(repo), number HAVING count(*) > 1");
    let mut checks = vec![
        Check { problem: format!("{table} has a number twice"), sql: repeated },
        Check { problem: format!("{table} lacks a best capture"), sql: Check::pages_missing(&best, &kept) },
        Check {
            problem: format!("{table} has a capture that is not the best"),
            sql: Check::pages_missing(&kept, &best),
        },
    ];
    checks.extend(details.iter().map(|detail| Check {
        problem: format!("{detail} has a page that {table} lacks"),
        sql: Check::pages_missing(&format!("SELECT page_id FROM {detail}"), &kept),
    }));
    checks
}

pub(crate) fn of_comments() -> Check {
    let sql = Check::pages_missing(
        "SELECT page_id FROM comments",
        "SELECT page_id FROM issues UNION ALL SELECT page_id FROM pr_history",
    );
    Check { problem: "comments has a page that is no issue's or pull request's".to_owned(), sql }
}
