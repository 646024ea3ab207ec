-- One row per person or app and repository: what they did there.
--
-- repo: The repository.
-- login: The login, or the app's slug.
-- is_bot: Whether it is an app. NULL for one who is only named as a commit's author or a merger.
-- prs_opened: Pull requests that they opened.
-- prs_merged: Those of them that were merged.
-- merges: Pull requests, anyone's, that they merged.
-- prs_reviewed: Others' pull requests that they reviewed, as `pr_facts` counts reviewers.
-- reviews: Their reviews of others' pull requests; one where the page shows only their replies, or hides them.
-- comments: Their comments and review comments on pull requests. A lower bound.
-- commits: Commits of which they are the first author.
-- first_seen_on: The day of their first event.
-- last_seen_on: The day of their latest event.
-- issues_opened: Issues that they opened.
-- issues_closed: Issues, anyone's, that they closed. A lower bound.
-- issue_comments: Their comments on issues. A lower bound.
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
        CASE WHEN lower(e.actor) = lower(p.author) AND e.kind = 'review' THEN 'reply'
            WHEN lower(e.actor) = lower(p.author) AND e.kind = 'review_comment' THEN 'comment'
            ELSE e.kind END AS deed
    FROM pull_requests p
    JOIN pr_events e ON e.page_id = p.page_id
    UNION ALL
    SELECT repo, number, author AS login, CAST(NULL AS BOOLEAN) AS is_bot, CAST(NULL AS DATE) AS day, 'commit' AS deed
    FROM pr_commits
    UNION ALL
    SELECT repo, number, login, array_has(bot_reviewers, login) AS is_bot, CAST(NULL AS DATE) AS day, 'listed' AS deed
    FROM (SELECT repo, number, author, bot_reviewers, unnest(reviewed_by) AS login FROM pull_requests) AS listed
    WHERE lower(login) <> lower(author)
    UNION ALL
    SELECT repo, number, actor AS login, actor_is_bot AS is_bot, CAST(occurred_at AS DATE) AS day, 'issue_' || kind AS deed
    FROM issue_events
),
by_number AS (
    SELECT lower(repo) AS repo_key, login, bool_or(is_bot) AS is_bot,
        count(CASE WHEN deed IN ('author', 'author_of_merged') THEN 1 END) AS opened,
        count(CASE WHEN deed = 'author_of_merged' THEN 1 END) AS merged,
        count(CASE WHEN deed = 'merger' THEN 1 END) AS merges,
        max(CASE WHEN deed IN ('review', 'review_comment', 'listed') THEN 1 ELSE 0 END) AS reviewed,
        count(CASE WHEN deed = 'review' THEN 1 END) AS reviews,
        count(CASE WHEN deed IN ('comment', 'review_comment') THEN 1 END) AS comments,
        count(CASE WHEN deed = 'commit' THEN 1 END) AS commits,
        min(day) AS first_on,
        max(day) AS last_on,
        count(CASE WHEN deed = 'issue_opened' THEN 1 END) AS issue_opened,
        max(CASE WHEN deed = 'issue_closed' THEN 1 ELSE 0 END) AS issue_closed,
        count(CASE WHEN deed = 'issue_comment' THEN 1 END) AS issue_comments
    FROM deeds
    WHERE login IS NOT NULL
    GROUP BY lower(repo), number, login
),
spellings AS (
    SELECT lower(repo) AS repo_key, min(repo) AS repo
    FROM (SELECT repo FROM pull_requests UNION ALL SELECT repo FROM issues) AS named
    GROUP BY lower(repo)
)
SELECT s.repo, login, bool_or(is_bot) AS is_bot,
    sum(opened) AS prs_opened,
    sum(merged) AS prs_merged,
    sum(merges) AS merges,
    sum(reviewed) AS prs_reviewed,
    sum(greatest(reviews, reviewed)) AS reviews,
    sum(comments) AS comments,
    sum(commits) AS commits,
    min(first_on) AS first_seen_on,
    max(last_on) AS last_seen_on,
    sum(issue_opened) AS issues_opened,
    sum(issue_closed) AS issues_closed,
    sum(issue_comments) AS issue_comments
FROM spellings s
JOIN by_number n ON n.repo_key = s.repo_key
GROUP BY s.repo, login
