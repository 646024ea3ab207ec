-- One row per repository, over the pull requests and issues that the lake has of it.
--
-- repo: The repository.
-- pull_requests: Its pull requests.
-- merged: Those that were merged.
-- authors: How many people and apps opened them.
-- median_days_to_merge: The median of calendar days from opening to the merge.
-- first_opened_on: The day that the first was opened.
-- last_opened_on: The day that the latest was opened.
-- last_captured_at: The latest capture of a pull request or an issue.
-- issues: Its issues.
-- open_issues: Those that are open.
-- closed_issues: Those that are closed.
-- median_hours_to_close: The median of hours from opening an issue to closing it, where its page gives both.
WITH pulls AS (
    SELECT lower(repo) AS repo_key, min(repo) AS repo,
        count(*) AS pull_requests,
        count(CASE WHEN is_merged THEN 1 END) AS merged,
        count(DISTINCT author) AS authors,
        median(CAST(CAST(merged_on AS INT) - CAST(opened_on AS INT) AS DOUBLE)) AS median_days_to_merge,
        min(opened_on) AS first_opened_on,
        max(opened_on) AS last_opened_on,
        max(captured_at) AS captured_at
    FROM pull_requests
    GROUP BY lower(repo)
),
filed AS (
    SELECT lower(repo) AS repo_key, min(repo) AS repo,
        count(*) AS issues,
        count(CASE WHEN state = 'open' THEN 1 END) AS open_issues,
        count(CASE WHEN state = 'closed' THEN 1 END) AS closed_issues,
        median(CAST(CAST(closed_at AS BIGINT) - CAST(opened_at AS BIGINT) AS DOUBLE) / 3600e6) AS median_hours_to_close,
        max(captured_at) AS captured_at
    FROM issues
    GROUP BY lower(repo)
)
SELECT coalesce(p.repo, i.repo) AS repo,
    coalesce(p.pull_requests, 0) AS pull_requests,
    coalesce(p.merged, 0) AS merged,
    coalesce(p.authors, 0) AS authors,
    p.median_days_to_merge,
    p.first_opened_on,
    p.last_opened_on,
    greatest(p.captured_at, i.captured_at) AS last_captured_at,
    coalesce(i.issues, 0) AS issues,
    coalesce(i.open_issues, 0) AS open_issues,
    coalesce(i.closed_issues, 0) AS closed_issues,
    i.median_hours_to_close
FROM pulls p
FULL JOIN filed i ON i.repo_key = p.repo_key
