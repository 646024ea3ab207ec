-- How far to trust the rest: one row per gap that the lake may have, with how common it is.
--
-- kind: `null` for a column of `pull_requests`, `warning` for a self-check, or `capture`.
-- name: The column, the warning, or what is amiss with captures.
-- affected: The pull requests, pages or threads that have the gap.
-- total: Those that could have it.
-- share: `affected` over `total`. NULL if there are none.
WITH gaps AS (
    SELECT 'null' AS kind,
        unnest(['title', 'author', 'state', 'opened_on', 'opened_at', 'base_ref', 'head_ref', 'commit_count', 'labels',
            'reviewers', 'captured_at']) AS name,
        unnest([prs - title, prs - author, prs - state, prs - opened_on, prs - opened_at, prs - base_ref,
            prs - head_ref, prs - commit_count, prs - labels, prs - reviewers, prs - captured_at]) AS affected,
        prs AS total
    FROM (
        SELECT count(*) AS prs, count(title) AS title, count(author) AS author, count(state) AS state,
            count(opened_on) AS opened_on, count(opened_at) AS opened_at, count(base_ref) AS base_ref,
            count(head_ref) AS head_ref, count(commit_count) AS commit_count, count(labels) AS labels,
            count(reviewers) AS reviewers, count(captured_at) AS captured_at
        FROM pull_requests
    ) AS known
    UNION ALL
    -- Only a merged pull request can lack these.
    SELECT 'null' AS kind, unnest(['merged_by', 'merged_on', 'merged_at']) AS name,
        unnest([prs - merged_by, prs - merged_on, prs - merged_at]) AS affected, prs AS total
    FROM (
        SELECT count(*) AS prs, count(merged_by) AS merged_by, count(merged_on) AS merged_on,
            count(merged_at) AS merged_at
        FROM pull_requests
        WHERE is_merged
    ) AS known
    UNION ALL
    SELECT 'warning' AS kind, warning AS name, count(*) AS affected, max(prs) AS total
    FROM (SELECT unnest(warnings) AS warning FROM pull_requests) AS warned
    CROSS JOIN (SELECT count(*) AS prs FROM pull_requests) AS everything
    GROUP BY warning
    UNION ALL
    SELECT 'capture' AS kind, 'incomplete_pages' AS name, count(CASE WHEN NOT is_complete THEN 1 END) AS affected,
        count(*) AS total
    FROM pages
    UNION ALL
    SELECT 'capture' AS kind, 'collapsed_threads' AS name, count(CASE WHEN is_collapsed THEN 1 END) AS affected,
        count(*) AS total
    FROM pr_review_threads
)
SELECT kind, name, affected, total, CAST(affected AS DOUBLE) / nullif(total, 0) AS share
FROM gaps
