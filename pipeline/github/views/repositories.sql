-- One row per repository, over the pull requests that the lake has of it.
--
-- repo: The repository.
-- pull_requests: Its pull requests.
-- merged: Those that were merged.
-- authors: How many people and apps opened them.
-- median_days_to_merge: The median of calendar days from opening to the merge.
-- first_opened_on: The day that the first was opened.
-- last_opened_on: The day that the latest was opened.
-- last_captured_at: The latest capture of any.
SELECT min(repo) AS repo,
    count(*) AS pull_requests,
    count(CASE WHEN is_merged THEN 1 END) AS merged,
    count(DISTINCT author) AS authors,
    median(CAST(CAST(merged_on AS INT) - CAST(opened_on AS INT) AS DOUBLE)) AS median_days_to_merge,
    min(opened_on) AS first_opened_on,
    max(opened_on) AS last_opened_on,
    max(captured_at) AS last_captured_at
FROM (SELECT *, lower(repo) AS repo_key FROM pull_requests) AS keyed
GROUP BY repo_key
