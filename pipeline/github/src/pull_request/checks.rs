//! What `pagelake verify` checks in the tables of pull requests. Each check is SQL that shares no code
//! with the ingester, and lists the pages that break its rule.

use pagelake_schemas::Check;

/// The rule for the best capture, stated a second time.
const BEST_CAPTURES: &str = "
    SELECT page_id FROM (
        SELECT h.page_id, row_number() OVER (
            PARTITION BY lower(h.repo), h.number
            ORDER BY coalesce(p.is_complete, false) DESC, p.captured_at DESC NULLS LAST, p.n_links DESC, h.page_id DESC
        ) AS place
        FROM pr_history h JOIN pages p ON p.page_id = h.page_id
    ) WHERE place = 1";

const KEPT_CAPTURES: &str = "SELECT page_id FROM pull_requests";

const REPEATED: &str =
    "SELECT min(page_id) AS page_id FROM pull_requests GROUP BY lower(repo), number HAVING count(*) > 1";

pub(super) fn all() -> Vec<Check> {
    let check = |problem: &str, sql| Check { problem: problem.to_owned(), sql };
    let mut checks = vec![
        check("pull_requests has a pull request twice", REPEATED.to_owned()),
        check("pull_requests lacks a best capture", missing(BEST_CAPTURES, KEPT_CAPTURES)),
        check("pull_requests has a capture that is not the best", missing(KEPT_CAPTURES, BEST_CAPTURES)),
    ];
    checks.extend(["pr_events", "pr_commits", "pr_review_threads", "pr_references"].map(|table| Check {
        problem: format!("{table} has a page that pull_requests lacks"),
        sql: missing(&format!("SELECT page_id FROM {table}"), KEPT_CAPTURES),
    }));
    checks
}

/// The pages that the query `these` gives and the query `from` does not.
fn missing(these: &str, from: &str) -> String {
    format!("SELECT DISTINCT page_id FROM ({these}) WHERE page_id NOT IN ({from})")
}
