-- One row per pull request: how long it took, and how it was reviewed. A response or a review
-- counts only if it comes from a human other than the author. Writing in a review thread is reviewing.
--
-- repo: The repository.
-- number: The pull request's number.
-- title: The title.
-- author: Who opened it.
-- author_is_bot: Whether the author is an app.
-- is_merged: Whether it is merged, if the page shows that.
-- opened_on: The day it was opened.
-- merged_on: The day it was merged.
-- days_to_merge: Calendar days from opening to the merge.
-- days_to_first_response: Calendar days from opening to the first comment or review.
-- days_to_first_review: Calendar days from opening to the first review.
-- hours_to_merge: Hours from opening to the merge, where the page gives both times.
-- is_self_merged: Whether the author merged it. NULL unless it is merged.
-- human_reviewers: How many people reviewed it, by its timeline or its sidebar.
-- comments: Comments and review comments by anyone. A lower bound: collapsed threads hide theirs.
-- force_pushes: Force pushes.
-- commits_after_first_review: Commits below the first review in the timeline. NULL without a review.
-- last_event_on: The day of the latest event.
WITH events AS (
    SELECT e.page_id, e.kind, e.actor, e.occurred_on, e.link_position,
        -- An unknown actor or author proves no outsider.
        coalesce(NOT e.actor_is_bot AND lower(e.actor) <> lower(p.author), false) AS is_outside
    FROM pull_requests p
    JOIN pr_events e ON e.page_id = p.page_id
),
activity AS (
    SELECT page_id,
        min(CASE WHEN is_outside AND kind IN ('comment', 'review', 'review_comment') THEN occurred_on END) AS responded_on,
        min(CASE WHEN is_outside AND kind IN ('review', 'review_comment') THEN occurred_on END) AS reviewed_on,
        min(CASE WHEN is_outside AND kind IN ('review', 'review_comment') THEN link_position END) AS review_position,
        count(CASE WHEN kind IN ('comment', 'review_comment') THEN 1 END) AS comments,
        count(CASE WHEN kind = 'force_pushed' THEN 1 END) AS force_pushes,
        max(occurred_on) AS last_event_on
    FROM events
    GROUP BY page_id
),
-- The sidebar also names those whose reviews the page hides.
reviewers AS (
    SELECT page_id, count(DISTINCT lower(login)) AS people
    FROM (
        SELECT page_id, actor AS login FROM events WHERE is_outside AND kind IN ('review', 'review_comment')
        UNION ALL
        SELECT page_id, login
        FROM (SELECT page_id, author, bot_reviewers, unnest(reviewed_by) AS login FROM pull_requests) AS listed
        WHERE lower(login) <> lower(author) AND array_has(bot_reviewers, login) IS NOT TRUE
    ) AS named
    GROUP BY page_id
),
-- Commit rows have no dates, so their place in the page tells their order.
rework AS (
    SELECT c.page_id, count(*) AS commits
    FROM pr_commits c
    JOIN (
        SELECT page_id, min(link_position) AS review_position
        FROM events
        WHERE is_outside AND kind IN ('review', 'review_comment')
        GROUP BY page_id
    ) first_review ON first_review.page_id = c.page_id
    WHERE c.link_position > first_review.review_position
    GROUP BY c.page_id
)
SELECT p.repo, p.number, p.title, p.author, p.author_is_bot, p.is_merged, p.opened_on, p.merged_on,
    CAST(p.merged_on AS INT) - CAST(p.opened_on AS INT) AS days_to_merge,
    CAST(a.responded_on AS INT) - CAST(p.opened_on AS INT) AS days_to_first_response,
    CAST(a.reviewed_on AS INT) - CAST(p.opened_on AS INT) AS days_to_first_review,
    CAST(CAST(p.merged_at AS BIGINT) - CAST(p.opened_at AS BIGINT) AS DOUBLE) / 3600e6 AS hours_to_merge,
    CASE WHEN p.is_merged THEN lower(p.merged_by) = lower(p.author) END AS is_self_merged,
    -- A page without a timeline shows none of these, so they are NULL and not 0.
    coalesce(v.people, CASE WHEN a.page_id IS NOT NULL THEN 0 END) AS human_reviewers,
    a.comments,
    a.force_pushes,
    CASE WHEN a.review_position IS NOT NULL THEN coalesce(r.commits, 0) END AS commits_after_first_review,
    a.last_event_on
FROM pull_requests p
LEFT JOIN activity a ON a.page_id = p.page_id
LEFT JOIN reviewers v ON v.page_id = p.page_id
LEFT JOIN rework r ON r.page_id = p.page_id
