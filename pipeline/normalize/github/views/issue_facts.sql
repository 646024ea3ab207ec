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
-- first_response_at: The moment of the first response. NULL if the page holds none, or may lack an earlier one.
-- hours_to_first_response: Hours from opening to that.
-- hours_to_close: Hours from opening to the last closing.
-- closed_by: Who closed it then.
-- closing_pull_requests: As `owner/name#number`: the pull request that closed it, those that its page links as closing it, and those in the lake that say they do, unless the lake shows them closed unmerged.
-- comments: The comments that the page holds.
-- comment_count: The comments that it says there are.
-- last_event_at: The moment of the latest event that the page holds.
-- has_all_comments: Whether the page holds every comment.
WITH held AS (
    SELECT e.page_id,
        min(CASE WHEN e.kind = 'comment' AND NOT e.actor_is_bot AND lower(e.actor) <> lower(i.author) THEN e.occurred_at END) AS responded_at,
        max(CASE WHEN e.kind = 'closed' AND e.occurred_at = i.closed_at THEN e.position END) AS closing_position,
        count(CASE WHEN e.kind = 'comment' THEN 1 END) AS comments,
        max(e.occurred_at) AS last_event_at,
        min(CASE WHEN e.follows_gap THEN e.occurred_at END) AS gap_ends_at,
        max(i.comment_count) AS stated,
        bool_and(i.is_complete AND NOT array_has(i.warnings, 'timeline_folded')) AS is_whole
    FROM issues i
    JOIN issue_events e ON e.page_id = i.page_id
    GROUP BY e.page_id
),
activity AS (
    SELECT page_id, closing_position, comments, last_event_at, coalesce(comments >= stated, is_whole) AS has_all_comments,
        CASE WHEN gap_ends_at IS NULL OR responded_at < gap_ends_at OR comments >= stated THEN responded_at END AS first_response_at
    FROM held
),
closings AS (
    SELECT e.page_id, e.actor, e.targets[1] AS target
    FROM activity a
    JOIN issue_events e ON e.page_id = a.page_id AND e.position = a.closing_position
),
linked AS (
    SELECT page_id, targets[1] AS name
    FROM issue_events
    WHERE kind IN ('pull_request_linked', 'pull_request_unlinked') AND targets[1] IS NOT NULL
    GROUP BY page_id, targets[1]
    HAVING max(position) = max(CASE WHEN kind = 'pull_request_linked' THEN position END)
),
closers AS (
    -- A duplicate's closing names the other issue, and a closing by a commit its sha.
    SELECT c.page_id, c.target AS name
    FROM closings c
    JOIN issues i ON i.page_id = c.page_id
    WHERE c.target LIKE '%#%' AND i.state_reason IS DISTINCT FROM 'duplicate'
    UNION ALL
    SELECT l.page_id, l.name
    FROM linked l
    LEFT JOIN pull_requests p ON lower(p.repo || '#' || CAST(p.number AS VARCHAR)) = lower(l.name)
    WHERE p.state IS DISTINCT FROM 'closed'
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
    a.first_response_at,
    CAST(CAST(a.first_response_at AS BIGINT) - CAST(i.opened_at AS BIGINT) AS DOUBLE) / 3600e6 AS hours_to_first_response,
    CAST(CAST(i.closed_at AS BIGINT) - CAST(i.opened_at AS BIGINT) AS DOUBLE) / 3600e6 AS hours_to_close,
    c.actor AS closed_by,
    l.names AS closing_pull_requests,
    a.comments,
    i.comment_count,
    a.last_event_at,
    coalesce(a.has_all_comments, false) AS has_all_comments
FROM issues i
LEFT JOIN activity a ON a.page_id = i.page_id
LEFT JOIN closings c ON c.page_id = i.page_id
LEFT JOIN lists l ON l.page_id = i.page_id
