-- How far to trust the rest: one row per gap that the lake may have, with how common it is.
--
-- kind: `null` for a column of `pull_requests`, `warning` for a self-check, `issue_null` and `issue_warning` for the same of `issues`, `timeline` for what pages state but do not hold, or `capture`.
-- name: The column, the warning, what timelines lack, or what is amiss with captures.
-- affected: The pull requests, issues, comments, commits, pages or threads that have the gap.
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
    SELECT 'issue_null' AS kind,
        unnest(['title', 'author', 'state', 'opened_at', 'labels', 'comment_count', 'closed_at', 'state_reason']) AS name,
        unnest([issues - title, issues - author, issues - state, issues - opened_at, issues - labels,
            issues - comment_count, closed - closed_at, closed - state_reason]) AS affected,
        unnest([issues, issues, issues, issues, issues, issues, closed, closed]) AS total
    FROM (
        SELECT count(*) AS issues, count(CASE WHEN state = 'closed' THEN 1 END) AS closed, count(title) AS title,
            count(author) AS author, count(state) AS state, count(opened_at) AS opened_at, count(labels) AS labels,
            count(comment_count) AS comment_count, count(closed_at) AS closed_at, count(state_reason) AS state_reason
        FROM issues
    ) AS known
    UNION ALL
    SELECT 'issue_warning' AS kind, warning AS name, count(*) AS affected, max(issues) AS total
    FROM (SELECT unnest(warnings) AS warning FROM issues) AS warned
    CROSS JOIN (SELECT count(*) AS issues FROM issues) AS everything
    GROUP BY warning
    UNION ALL
    SELECT 'timeline' AS kind, 'missing_issue_comments' AS name,
        coalesce(sum(greatest(i.comment_count - coalesce(e.held, 0), 0)), 0) AS affected,
        coalesce(sum(i.comment_count), 0) AS total
    FROM issues i
    LEFT JOIN (SELECT page_id, count(*) AS held FROM issue_events WHERE kind = 'comment' GROUP BY page_id) e
        ON e.page_id = i.page_id
    UNION ALL
    SELECT 'timeline' AS kind, 'missing_commits' AS name,
        coalesce(sum(greatest(p.commit_count - coalesce(c.held, 0), 0)), 0) AS affected,
        coalesce(sum(p.commit_count), 0) AS total
    FROM pull_requests p
    LEFT JOIN (SELECT page_id, count(*) AS held FROM pr_commits GROUP BY page_id) c ON c.page_id = p.page_id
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
