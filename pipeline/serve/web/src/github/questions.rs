//! The dashboard's SQL. It counts by the same rules as the views `pr_facts`, `contributors` and `issue_facts`, but
//! reads only what each question needs.

use chrono::NaiveDate;

use crate::components::chart::ChartType;
use crate::quote::{literal, where_clause, within};

const COUNT_CHANGES: &str = "count(CASE WHEN change = 'opened' THEN 1 END) AS opened,\n    \
    count(CASE WHEN change = 'closed' THEN 1 END) AS closed";

/// The repository and the period to show. `None` means no restriction.
pub(super) struct DashboardFilter {
    pub(super) repo: Option<String>,
    pub(super) since: Option<NaiveDate>,
    pub(super) until: Option<NaiveDate>,
}

pub(super) struct Question {
    pub(super) title: &'static str,
    /// What is counted, and whether it is a lower bound.
    pub(super) note: &'static str,
    /// The SQL for the rows that are counted.
    pub(super) rows: String,
    /// The SQL for the answer.
    pub(super) sql: String,
    /// With `None`, the answer is shown as a table.
    pub(super) shape: Option<ChartType>,
}

/// A query in which `select` reads `rows` under the name `counted`.
fn over(rows: &str, select: &str) -> String {
    format!("WITH counted AS (\n    {}\n)\n{select}", rows.replace('\n', "\n    "))
}

impl DashboardFilter {
    /// A `WHERE` clause for the table `p`: the conditions `more`, the repository, and `day` within the period.
    fn filter(&self, day: &str, more: &[&str]) -> String {
        let in_repo = self.repo.iter().map(|repo| format!("lower(p.repo) = {}", literal(&repo.to_lowercase())));
        let more = more.iter().map(|&condition| condition.to_owned());
        where_clause(more.chain(in_repo).chain(within(day, self.since, self.until)))
    }

    /// The charts' bucket size: weeks for a short period, otherwise months.
    fn step(&self) -> &'static str {
        let until = self.until.unwrap_or_else(|| chrono::Utc::now().date_naive());
        if self.since.is_some_and(|since| (until - since).num_days() <= 190) { "week" } else { "month" }
    }

    fn merges(&self) -> String {
        format!(
            "SELECT p.repo, p.number, p.title, p.opened_on, p.merged_on,\n    \
            CAST(p.merged_on AS INT) - CAST(p.opened_on AS INT) AS days\nFROM pull_requests p{}",
            self.filter("p.merged_on", &["p.is_merged"])
        )
    }

    /// Selects `columns` for each review by a human other than the author, on pull requests opened in the period.
    fn reviews(&self, columns: &str) -> String {
        let conditions =
            ["e.kind IN ('review', 'review_comment')", "NOT e.actor_is_bot", "lower(e.actor) <> lower(p.author)"];
        let filter = self.filter("p.opened_on", &conditions);
        format!("SELECT {columns}\nFROM pull_requests p\nJOIN pr_events e ON e.page_id = p.page_id{filter}")
    }

    fn first_reviews(&self) -> String {
        let days = "CAST(min(e.occurred_on) AS INT) - CAST(p.opened_on AS INT) AS days";
        self.reviews(&format!("p.repo, p.number, p.opened_on,\n    {days}"))
            + "\nGROUP BY p.repo, p.number, p.opened_on"
    }

    fn reviewers(&self) -> String {
        let listed = "(SELECT repo, number, author, opened_on, bot_reviewers, unnest(reviewed_by) AS login FROM pull_requests) p";
        let conditions = ["lower(login) <> lower(p.author)", "array_has(p.bot_reviewers, login) IS NOT TRUE"];
        let filter = self.filter("p.opened_on", &conditions);
        let from_events = self.reviews("p.repo, p.number, e.actor AS reviewer");
        format!("{from_events}\nUNION\nSELECT p.repo, p.number, login\nFROM {listed}{filter}")
    }

    fn issue_changes(&self) -> String {
        let select = |change: &str| {
            let day = format!("CAST(p.{change}_at AS DATE)");
            let filter = self.filter(&day, &[&format!("p.{change}_at IS NOT NULL")]);
            format!("SELECT p.repo, p.number, p.title, '{change}' AS change, {day} AS day\nFROM issues p{filter}")
        };
        format!("{}\nUNION ALL\n{}", select("opened"), select("closed"))
    }

    /// The queries of the headline figures: of merges, of first reviews and of issues.
    pub(super) fn figures(&self) -> [String; 3] {
        let median = "SELECT count(*) AS total, round(median(CAST(days AS DOUBLE)), 1) AS median FROM counted";
        let changes = format!("SELECT {COUNT_CHANGES} FROM counted");
        [over(&self.merges(), median), over(&self.first_reviews(), median), over(&self.issue_changes(), &changes)]
    }

    pub(super) fn questions(&self) -> Vec<Question> {
        let step = self.step();
        let by_step = |day: &str, columns: &str| {
            let bucket = format!("CAST(date_trunc('{step}', {day}) AS DATE) AS \"{step}\"");
            format!("SELECT {bucket},\n    {columns}\nFROM counted\nWHERE {day} IS NOT NULL\nGROUP BY 1\nORDER BY 1")
        };
        let median = "round(median(CAST(days AS DOUBLE)), 1) AS median_days";
        let ask = |title, note, rows: String, select: &str, shape| {
            let sql = over(&rows, select);
            Question { title, note, rows, sql, shape }
        };
        let waiting = format!(
            "SELECT p.repo, p.number, p.title, p.state, p.opened_on\nFROM pull_requests p{}",
            self.filter("p.opened_on", &["NOT p.is_merged", "p.state IS DISTINCT FROM 'closed'"])
        );
        let is_unanswered = ["p.state = 'open'", "p.first_response_at IS NULL", "p.has_all_comments"];
        let unanswered = format!(
            "SELECT p.repo, p.number, p.title, CAST(p.opened_at AS DATE) AS opened_on\nFROM issue_facts p{}",
            self.filter("CAST(p.opened_at AS DATE)", &is_unanswered)
        );
        let oldest = "SELECT * FROM counted\nORDER BY opened_on, repo, number\nLIMIT 10";
        vec![
            ask(
                "Time to merge",
                "Calendar days from opening to the merge, of the pull requests merged in the period.",
                self.merges(),
                "SELECT CASE WHEN days <= 0 THEN 'same day' WHEN days = 1 THEN '1 day' WHEN days <= 3 THEN '2 to 3 days'\n        \
                WHEN days <= 7 THEN '4 to 7 days' WHEN days <= 30 THEN '8 to 30 days' ELSE 'longer' END AS merged_after,\n    \
                count(*) AS pull_requests\nFROM counted\nWHERE days IS NOT NULL\nGROUP BY 1\nORDER BY min(days)",
                Some(ChartType::Bar),
            ),
            ask(
                "Is merging getting slower?",
                "The same, by when they were merged. Those that still wait are not counted.",
                self.merges(),
                &by_step("merged_on", median),
                Some(ChartType::Line),
            ),
            ask(
                "Time to first review",
                "Calendar days until a human other than the author reviews, by when the pull request was opened. A page may hide an earlier review.",
                self.first_reviews(),
                &by_step("opened_on", median),
                Some(ChartType::Line),
            ),
            ask(
                "Who carries review",
                "The ten people who reviewed most of the pull requests opened in the period. These are lower bounds: a page hides resolved threads.",
                self.reviewers(),
                "SELECT reviewer, count(*) AS pull_requests_reviewed\nFROM counted\nGROUP BY 1\nORDER BY 2 DESC, 1\nLIMIT 10",
                Some(ChartType::Bar),
            ),
            ask(
                "Issues opened and closed",
                "Closings are lower bounds: the page of a long issue does not show when it was closed.",
                self.issue_changes(),
                &by_step("day", COUNT_CHANGES),
                Some(ChartType::Bar),
            ),
            ask(
                "Pull requests that are waiting",
                "The ten oldest that were opened in the period and had not been merged when captured. A text dump does not show a closing, so one whose state is NULL may be closed.",
                waiting,
                oldest,
                None,
            ),
            ask(
                "Issues that are waiting",
                "The ten oldest that were opened in the period, are open, and have no answer by a human other than the author. Those whose page lacks some comments are left out.",
                unanswered,
                oldest,
                None,
            ),
        ]
    }
}
