-- The queries of the sql section. Each has a total order and gives only text, integers and dates,
-- so that the two engines' results compare exactly. The keys in braces are picked from the lake.

-- name: links by host
SELECT host, count(*) AS links
FROM links
GROUP BY host
ORDER BY links DESC, host
LIMIT 20;

-- name: most linked URLs
SELECT url, count(*) AS links
FROM links
GROUP BY url
ORDER BY links DESC, url
LIMIT 20;

-- name: distinct values by meta key
SELECT key, count(*) AS tags, count(DISTINCT value) AS different
FROM meta
GROUP BY key
ORDER BY different DESC, key
LIMIT 20;

-- name: text filter on links
SELECT count(*) AS links, count(DISTINCT page_id) AS pages
FROM links
WHERE url LIKE '%/commits/%' AND lower(text) LIKE '%empty%';

-- name: text filter on titles
SELECT repo, number, title, opened_on
FROM pull_requests
WHERE title ILIKE '%empty%'
ORDER BY opened_on DESC NULLS LAST, repo, number
LIMIT 20;

-- name: pages joined to meta
SELECT m.value AS author, count(*) AS pages, sum(p.n_links) AS links
FROM pages p
JOIN meta m ON m.page_id = p.page_id
WHERE m.key = 'og:author:username'
GROUP BY m.value
ORDER BY pages DESC, author
LIMIT 20;

-- name: pull requests joined to events
SELECT p.repo, count(*) AS reviews, count(DISTINCT e.actor) AS reviewers, max(p.merged_on) AS last_merge
FROM pull_requests p
JOIN pr_events e ON e.repo = p.repo AND e.number = p.number
WHERE p.is_merged AND e.kind = 'review' AND e.actor <> p.author
GROUP BY p.repo
ORDER BY reviews DESC, p.repo
LIMIT 20;

-- name: commits joined to their links
SELECT c.repo, count(*) AS commits, max(length(l.url)) AS longest_url
FROM pr_commits c
JOIN links l ON l.page_id = c.page_id AND l.position = c.link_position
GROUP BY c.repo
ORDER BY commits DESC, c.repo
LIMIT 20;

-- name: look-up by pull request
SELECT e.position, e.kind, e.actor, e.occurred_on
FROM pr_events e
WHERE e.repo = '{repo}' AND e.number = {number}
ORDER BY e.position;

-- name: look-up by page
SELECT l.position, l.text, l.url
FROM links l
WHERE l.page_id = '{page_id}'
ORDER BY l.position;

-- name: owners, by a pattern
SELECT regexp_replace(url, '^https?://([^/]+)/([^/]*).*$', '\2') AS owner, count(*) AS links
FROM links
GROUP BY owner
ORDER BY links DESC, owner
LIMIT 20;

-- name: owners, by splitting
SELECT split_part(url, '/', 4) AS owner, count(*) AS links
FROM links
GROUP BY owner
ORDER BY links DESC, owner
LIMIT 20;

-- name: a window over each page's links
SELECT max(position - previous) AS widest_gap
FROM (SELECT position, lag(position) OVER (PARTITION BY page_id ORDER BY position) AS previous FROM links) AS pairs;

-- name: distinct URLs
SELECT count(DISTINCT url) AS different
FROM links;

-- name: each page's link texts, in order
SELECT max(length(texts)) AS most_characters
FROM (SELECT string_agg(text, ' ' ORDER BY position) AS texts FROM links GROUP BY page_id) AS joined;
