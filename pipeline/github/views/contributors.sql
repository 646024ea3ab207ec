-- One row per person or app and repository: what they did there.
--
-- repo: The repository.
-- login: The login, or the app's slug.
-- is_bot: Whether it is an app. NULL for one who is only named as a commit's author or a merger.
-- prs_opened: Pull requests that they opened.
-- prs_merged: Those of them that were merged.
-- merges: Pull requests, anyone's, that they merged.
-- prs_reviewed: Others' pull requests that they reviewed.
-- reviews: Their reviews of others' pull requests.
-- comments: Their comments and review comments. A lower bound.
-- commits: Commits of which they are the first author.
-- first_seen_on: The day of their first event.
-- last_seen_on: The day of their latest event.
WITH deeds AS (
    SELECT repo, number, author AS login, author_is_bot AS is_bot, opened_on AS day,
        CASE WHEN is_merged THEN 'author_of_merged' ELSE 'author' END AS deed
    FROM pull_requests
    UNION ALL
    SELECT repo, number, merged_by AS login, CAST(NULL AS BOOLEAN) AS is_bot, merged_on AS day, 'merger' AS deed
    FROM pull_requests
    UNION ALL
    SELECT e.repo, e.number, e.actor AS login, e.actor_is_bot AS is_bot, e.occurred_on AS day,
        -- An author's replies in a thread show as reviews of their own pull request.
        CASE WHEN e.kind = 'review' AND lower(e.actor) = lower(p.author) THEN 'reply' ELSE e.kind END AS deed
    FROM pull_requests p
    JOIN pr_events e ON e.page_id = p.page_id
    UNION ALL
    SELECT repo, number, author AS login, CAST(NULL AS BOOLEAN) AS is_bot, CAST(NULL AS DATE) AS day, 'commit' AS deed
    FROM pr_commits
)
SELECT min(repo) AS repo, login, bool_or(is_bot) AS is_bot,
    count(CASE WHEN deed IN ('author', 'author_of_merged') THEN 1 END) AS prs_opened,
    count(CASE WHEN deed = 'author_of_merged' THEN 1 END) AS prs_merged,
    count(CASE WHEN deed = 'merger' THEN 1 END) AS merges,
    count(DISTINCT CASE WHEN deed = 'review' THEN number END) AS prs_reviewed,
    count(CASE WHEN deed = 'review' THEN 1 END) AS reviews,
    count(CASE WHEN deed IN ('comment', 'review_comment') THEN 1 END) AS comments,
    count(CASE WHEN deed = 'commit' THEN 1 END) AS commits,
    min(day) AS first_seen_on,
    max(day) AS last_seen_on
FROM (SELECT *, lower(repo) AS repo_key FROM deeds WHERE login IS NOT NULL) AS named
GROUP BY repo_key, login
