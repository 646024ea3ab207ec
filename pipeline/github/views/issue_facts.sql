-- One row per issue: how long it waited, and what closed it. A response counts only if it is a comment by a
-- human other than the author.
--
-- repo: The repository.
-- number: The issue's number.
-- title: The title.
-- author: Who opened it.
-- author_is_bot: Whether the author is an app.
-- state: `open` or `closed`.
-- state_reason: Why it was closed.
-- opened_at: The moment it was opened.
-- closed_at: The moment it was last closed.
-- first_response_at: The moment of the first response that the page holds.
-- hours_to_first_response: Hours from opening to that.
-- hours_to_close: Hours from opening to the last closing.
-- closed_by: Who closed it then.
-- closing_pull_requests: As `owner/name#number`: the pull request that closed it, and those in the lake that say they close it, unless they were closed unmerged.
-- comments: The comments that the page holds.
-- comment_count: The comments that it says there are.
-- last_event_at: The moment of the latest event that the page holds.
WITH activity AS (
    SELECT e.page_id,
        min(CASE WHEN e.kind = 'comment' AND NOT e.actor_is_bot AND lower(e.actor) <> lower(i.author) THEN e.occurred_at END) AS responded_at,
        max(CASE WHEN e.kind = 'closed' AND e.occurred_at = i.closed_at THEN e.position END) AS closing_position,
        count(CASE WHEN e.kind = 'comment' THEN 1 END) AS comments,
        max(e.occurred_at) AS last_event_at
    FROM issues i
    JOIN issue_events e ON e.page_id = i.page_id
    GROUP BY e.page_id
),
closings AS (
    SELECT e.page_id, e.actor, e.targets[1] AS target
    FROM activity a
    JOIN issue_events e ON e.page_id = a.page_id AND e.position = a.closing_position
),
closers AS (
    -- A duplicate's closing names the other issue, and a closing by a commit its sha.
    SELECT c.page_id, c.target AS name
    FROM closings c
    JOIN issues i ON i.page_id = c.page_id
    WHERE c.target LIKE '%#%' AND i.state_reason IS DISTINCT FROM 'duplicate'
    UNION ALL
    SELECT i.page_id, p.repo || '#' || CAST(p.number AS VARCHAR) AS name
    FROM issues i
    JOIN pr_references r ON lower(r.other_repo) = lower(i.repo) AND r.other_number = i.number
    JOIN pull_requests p ON p.page_id = r.page_id
    WHERE r.relation = 'closes' AND p.state IS DISTINCT FROM 'closed'
),
lists AS (
    SELECT page_id, array_sort(array_agg(name)) AS names
    FROM (SELECT page_id, min(name) AS name FROM closers GROUP BY page_id, lower(name)) AS once
    GROUP BY page_id
)
SELECT i.repo, i.number, i.title, i.author, i.author_is_bot, i.state, i.state_reason, i.opened_at, i.closed_at,
    a.responded_at AS first_response_at,
    CAST(CAST(a.responded_at AS BIGINT) - CAST(i.opened_at AS BIGINT) AS DOUBLE) / 3600e6 AS hours_to_first_response,
    CAST(CAST(i.closed_at AS BIGINT) - CAST(i.opened_at AS BIGINT) AS DOUBLE) / 3600e6 AS hours_to_close,
    c.actor AS closed_by,
    l.names AS closing_pull_requests,
    a.comments,
    i.comment_count,
    a.last_event_at
FROM issues i
LEFT JOIN activity a ON a.page_id = i.page_id
LEFT JOIN closings c ON c.page_id = i.page_id
LEFT JOIN lists l ON l.page_id = i.page_id
