-- One row per comment that any capture of an issue or a pull request showed, in its newest wording. Unlike `comments`,
-- it keeps those that a later capture folds, hides in a resolved thread or no longer has.
--
-- repo: The repository.
-- number: The number of the issue or the pull request.
-- page_id: The capture that the wording comes from: the latest that shows any. A capture without a `captured_at` counts as older than one that has it.
-- position: The comment's place in the conversation, from 0: by `timeline_at`, with the comments of a thread together.
-- anchor: As in `comments`.
-- kind: As in `comments`.
-- author: As in `comments`.
-- author_is_bot: As in `comments`.
-- created_at: As in `comments`.
-- body: As in `comments`.
-- markdown: As in `comments`.
-- timeline_at: As in `comment_history`.
-- review_anchor: As in `comment_history`.
-- thread_anchor: As in `comment_history`.
-- path: As in `comment_history`.
-- is_in_best_capture: Whether the best HTML capture shows it, so that `comments` has it too.
WITH shown AS (
    SELECT repo, number, page_id, position, anchor, kind, author, author_is_bot, created_at, body, markdown,
        timeline_at, review_anchor, thread_anchor, path, false AS is_best
    FROM pagelake_comment_history
    UNION ALL
    -- These also stand in for a capture that an earlier release loaded without storing its HTML, which has no history.
    SELECT repo, number, page_id, position, anchor, kind, author, author_is_bot, created_at, body, markdown,
        created_at, NULL, NULL, NULL, true
    FROM comments
),
captures AS (
    SELECT page_id, max(concat(CAST(captured_at IS NOT NULL AS INT), fetch_order(seen_at, position, fetch_id))) AS recency
    FROM pagelake_fetches
    GROUP BY page_id
),
ranked AS (
    SELECT s.*,
        bool_or(is_best) OVER (PARTITION BY number, lower(repo), anchor) AS is_in_best_capture,
        row_number() OVER (
            PARTITION BY number, lower(repo), anchor
            ORDER BY body IS NULL AND markdown IS NULL, c.recency DESC NULLS LAST, s.page_id DESC, is_best, position
        ) AS age
    FROM shown s
    LEFT JOIN captures c ON c.page_id = s.page_id
)
SELECT repo, number, page_id,
    CAST(row_number() OVER (
        PARTITION BY number, lower(repo)
        -- GitHub's ids grow with time, and the shorter of two is the smaller.
        ORDER BY kind <> 'opened', timeline_at, coalesce(review_anchor, anchor), coalesce(length(thread_anchor), 0),
            thread_anchor, created_at, position, anchor
    ) - 1 AS INT) AS position,
    anchor, kind, author, author_is_bot, created_at, body, markdown, timeline_at, review_anchor, thread_anchor, path,
    is_in_best_capture
FROM ranked
WHERE age = 1
