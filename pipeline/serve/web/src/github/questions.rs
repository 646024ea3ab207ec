//! The dashboard's SQL. Without a filter, each question gives the rows of the query of the same name in
//! `docs/queries.md`. Those read the views `pr_facts` and `contributors`, which compute more than a question needs and
//! cannot limit reviews to a period.

use chrono::NaiveDate;

use crate::components::chart::ChartType;
use crate::error::Result;
use crate::params::Params;
use crate::quote::{literal, where_clause, within};

const COUNT_CHANGES: &str = "count(CASE WHEN change = 'opened' THEN 1 END) AS opened,\n    \
    count(CASE WHEN change = 'closed' THEN 1 END) AS closed";

const EVENTS: &str = "pull_requests p\nJOIN pr_events e ON e.page_id = p.page_id";
const IS_REVIEWING: &str = "e.kind IN ('review', 'review_comment')";
/// The day on which the page `c` showed something waiting. It may have been closed since, so no later day counts.
const SEEN_ON: &str = "CAST(coalesce(c.captured_at, c.modified_at, c.ingested_at) AS DATE)";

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
    /// The SQL for the rows that a chart counts.
    pub(super) rows: Option<String>,
    /// The SQL for the answer.
    pub(super) sql: String,
    pub(super) shape: Shape,
}

/// How an answer is shown.
#[derive(Clone, Copy)]
pub(super) enum Shape {
    /// A bar of this column for each of the first rows.
    Bars(&'static str),
    /// A chart of these columns by week, month or quarter.
    OverTime(ChartType, &'static [&'static str]),
    /// A list of pull requests or issues, with how long each has waited.
    Waiting,
}

/// A query in which `select` reads `rows` under the name `counted`.
fn over(rows: &str, select: &str) -> String {
    format!("WITH counted AS (\n    {}\n)\n{select}", rows.replace('\n', "\n    "))
}

impl DashboardFilter {
    pub(super) fn of(params: &Params) -> Result<Self> {
        let repo = params.get("repo").map(|repo| repo.trim().to_owned());
        Ok(Self { repo, since: params.date("since")?, until: params.date("until")? })
    }

    /// A `WHERE` clause for the table `p`: the conditions `more`, the repository, and any `day` within the period.
    fn filter(&self, day: Option<&str>, more: &[&str]) -> String {
        let in_repo = self.repo.iter().map(|repo| format!("lower(p.repo) = {}", literal(&repo.to_lowercase())));
        let in_period = day.into_iter().flat_map(|day| within(day, self.since, self.until));
        where_clause(more.iter().map(|&condition| condition.to_owned()).chain(in_repo).chain(in_period))
    }

    /// The condition that `day` is within the period, or `None` without a period.
    fn in_period(&self, day: &str) -> Option<String> {
        within(day, self.since, self.until).reduce(|first, second| format!("{first} AND {second}"))
    }

    /// A chart's bucket size. Without a start date, it is that of the documented query.
    fn step(&self, documented: &'static str) -> &'static str {
        let until = self.until.unwrap_or_else(|| chrono::Utc::now().date_naive());
        self.since.map_or(documented, |since| if (until - since).num_days() <= 190 { "week" } else { "month" })
    }

    fn merges(&self) -> String {
        format!(
            "SELECT p.repo, p.number, p.title, p.opened_on, p.merged_on,\n    \
            CAST(p.merged_on AS INT) - CAST(p.opened_on AS INT) AS days\nFROM pull_requests p{}",
            self.filter(Some("p.merged_on"), &["p.is_merged"])
        )
    }

    /// The pull requests whose first review by a human other than the author was in the period.
    fn first_reviews(&self) -> String {
        let filter = self.filter(None, &[IS_REVIEWING, "NOT e.actor_is_bot", "lower(e.actor) <> lower(p.author)"]);
        let having = self.in_period("min(e.occurred_on)").map(|condition| format!("\nHAVING {condition}"));
        format!(
            "SELECT p.repo, p.number, p.opened_on, min(e.occurred_on) AS reviewed_on,\n    \
            CAST(min(e.occurred_on) AS INT) - CAST(p.opened_on AS INT) AS days\n\
            FROM {EVENTS}{filter}\nGROUP BY p.repo, p.number, p.opened_on{}",
            having.unwrap_or_default()
        )
    }

    /// Each person's reviews of each pull request in the period. Someone who only wrote in threads, or is only named in
    /// the sidebar, has one review, on the day of their first comment if there is any.
    fn reviews(&self) -> String {
        let in_timeline =
            self.filter(None, &[IS_REVIEWING, "e.actor IS NOT NULL", "(lower(e.actor) = lower(p.author)) IS NOT TRUE"]);
        let in_sidebar = self.filter(None, &["lower(login) <> lower(p.author)"]);
        let reviews = match self.in_period("day").zip(self.in_period("min(day)")) {
            Some((day, first_day)) => format!(
                "CASE WHEN bool_or(is_review) THEN count(CASE WHEN is_review AND {day} THEN 1 END)\n        \
                WHEN {first_day} THEN 1 ELSE 0 END"
            ),
            None => "greatest(count(CASE WHEN is_review THEN 1 END), 1)".to_owned(),
        };
        let signs = format!(
            "SELECT p.repo, p.number, e.actor AS login, e.actor_is_bot AS is_bot, e.kind = 'review' AS is_review, e.occurred_on AS day\n\
            FROM {EVENTS}{in_timeline}\nUNION ALL\n\
            SELECT p.repo, p.number, login, array_has(p.bot_reviewers, login), false, NULL\n\
            FROM (SELECT repo, number, author, bot_reviewers, unnest(reviewed_by) AS login FROM pull_requests) p{in_sidebar}"
        );
        format!(
            "SELECT repo, number, login,\n    {reviews} AS reviews\nFROM (\n    {}\n) AS signs\n\
            GROUP BY repo, number, login\nHAVING NOT bool_or(is_bot) AND reviews > 0",
            signs.replace('\n', "\n    ")
        )
    }

    fn issue_changes(&self) -> String {
        let select = |change: &str, has_happened| {
            let day = format!("CAST(p.{change}_at AS DATE)");
            let filter = self.filter(Some(&day), &[has_happened]);
            format!("SELECT p.repo, p.number, p.title, '{change}' AS change, {day} AS day\nFROM issues p{filter}")
        };
        format!(
            "{}\nUNION ALL\n{}",
            select("opened", "p.opened_at IS NOT NULL"),
            select("closed", "(p.closed_at IS NOT NULL OR p.state = 'closed')")
        )
    }

    /// The queries of the headline figures: of merges, of first reviews and of issues.
    pub(super) fn figures(&self) -> [String; 3] {
        let median = "SELECT count(*) AS total, round(median(CAST(days AS DOUBLE)), 1) AS median FROM counted";
        let changes = format!("SELECT {COUNT_CHANGES} FROM counted");
        [over(&self.merges(), median), over(&self.first_reviews(), median), over(&self.issue_changes(), &changes)]
    }

    pub(super) fn questions(&self) -> Vec<Question> {
        let by_step = |documented, day: &str, known: &str, columns: &str| {
            let step = self.step(documented);
            let bucket = format!("CAST(date_trunc('{step}', {day}) AS DATE) AS \"{step}\"");
            format!("SELECT {bucket},\n    {columns}\nFROM counted\nWHERE {known} IS NOT NULL\nGROUP BY 1\nORDER BY 1")
        };
        let median = "round(median(CAST(days AS DOUBLE)), 1) AS median_days";
        let chart = |title, note, (rows, order): (String, &str), select: &str, shape| Question {
            title,
            note,
            sql: over(&rows, select),
            rows: Some(format!("{rows}\nORDER BY {order}")),
            shape,
        };
        let list = |title, note, sql: String| Question { title, note, rows: None, sql, shape: Shape::Waiting };
        vec![
            chart(
                "How long does a merge take?",
                "Calendar days from opening to the merge, of the pull requests merged in the period.",
                (self.merges(), "merged_on, repo, number"),
                "SELECT CASE WHEN days <= 0 THEN 'same day' WHEN days = 1 THEN '1 day' WHEN days <= 3 THEN '2 to 3 days'\n        \
                WHEN days <= 7 THEN '4 to 7 days' WHEN days <= 30 THEN '8 to 30 days' ELSE 'longer' END AS merged_after,\n    \
                count(*) AS pull_requests\nFROM counted\nWHERE days IS NOT NULL\nGROUP BY 1\nORDER BY min(days)",
                Shape::Bars("pull_requests"),
            ),
            chart(
                "Is merging getting slower?",
                "The same, by when they were merged. Those that still wait are not counted.",
                (self.merges(), "merged_on, repo, number"),
                &by_step(
                    "quarter",
                    "merged_on",
                    "days",
                    &format!("count(*) AS merged, {median}, max(days) AS longest_days"),
                ),
                Shape::OverTime(ChartType::Line, &["median_days"]),
            ),
            chart(
                "How long until the first review?",
                "Calendar days until a human other than the author reviews, by when that review was made. A page may hide an earlier review.",
                (self.first_reviews(), "reviewed_on, repo, number"),
                &by_step("month", "reviewed_on", "days", &format!("count(*) AS reviewed, {median}")),
                Shape::OverTime(ChartType::Line, &["median_days"]),
            ),
            chart(
                "Who carries review?",
                "People's reviews of others' pull requests, made in the period. These are lower bounds: a page may hide a review or its date.",
                (self.reviews(), "login, repo, number"),
                "SELECT login, count(*) AS pull_requests, sum(reviews) AS reviews,\n    \
                round(100.0 * sum(reviews) / sum(sum(reviews)) OVER (), 1) AS percent\n\
                FROM counted\nGROUP BY login\nORDER BY 3 DESC, login",
                Shape::Bars("reviews"),
            ),
            chart(
                "How many issues are opened and closed?",
                "Closings are lower bounds: the page of a long issue does not show when it was closed.",
                (self.issue_changes(), "day, repo, number, change DESC"),
                &by_step("month", "day", "day", COUNT_CHANGES),
                Shape::OverTime(ChartType::Bar, &["opened", "closed"]),
            ),
            list(
                "Which pull requests are waiting?",
                "Not merged when their page was collected, whenever they were opened. Days count up to that collection.",
                format!(
                    "SELECT p.repo, p.number, p.title, p.state, p.opened_on,\n    {SEEN_ON} AS seen_on,\n    {SEEN_ON} - p.opened_on AS days_waiting\n\
                    FROM pull_requests p\nJOIN pages c ON c.page_id = p.page_id{}\nORDER BY opened_on, repo, number",
                    self.filter(None, &["NOT p.is_merged", "p.state IS DISTINCT FROM 'closed'"])
                ),
            ),
            list(
                "Which issues has nobody answered?",
                "Open, and without an answer by a human other than the author, whenever they were opened. Those whose page lacks some comments are left out.",
                format!(
                    "SELECT p.opened_at, p.repo, p.number, p.title,\n    {SEEN_ON} AS seen_on,\n    {SEEN_ON} - CAST(p.opened_at AS DATE) AS days_waiting\n\
                    FROM issue_facts p\nJOIN issues i ON i.repo = p.repo AND i.number = p.number\nJOIN pages c ON c.page_id = i.page_id{}\nORDER BY opened_at, repo, number",
                    self.filter(None, &["p.state = 'open'", "p.first_response_at IS NULL", "p.has_all_comments"])
                ),
            ),
        ]
    }
}
