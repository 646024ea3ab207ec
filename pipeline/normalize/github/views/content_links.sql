-- The rows of `links` without a site's repeated menus. A link is a menu's if HTML puts it in
-- navigation or a footer, if it leads back to its own page, or if the same text and address are on
-- more than half of the site's pages, and on three at least. Among pull requests, everything above
-- the timeline is a menu's too.
--
-- page_id: The page.
-- page_url: The page's address.
-- page_host: The page's host.
-- position: The link's place in the page.
-- text: The link's text.
-- url: The link's target.
-- host: The target's host.
WITH addressed AS (
    SELECT page_id, url, host, dense_rank() OVER (ORDER BY url) AS address FROM pages WHERE url IS NOT NULL
),
sites AS (
    SELECT host, count(DISTINCT url) AS pages FROM pages GROUP BY host
),
-- A menu's link has a length and an ending that are common on its site. Most others have not, and need no group,
-- which keeps the view to a fraction of the memory that grouping every link takes.
common AS (
    SELECT p.host, octet_length(l.url) AS bytes, right(l.url, 3) AS ending, count(*) AS links
    FROM pages p
    JOIN links l ON l.page_id = p.page_id
    GROUP BY 1, 2, 3
),
menus AS (
    SELECT l.page_host, l.text, l.url
    FROM (
        SELECT c.host, c.bytes, c.ending, s.pages
        FROM sites s
        JOIN common c ON c.host = s.host
        WHERE c.links >= 3 AND 2 * c.links > s.pages
    ) c
    JOIN (
        SELECT p.host AS page_host, p.address, l.text, l.url FROM addressed p JOIN links l ON l.page_id = p.page_id
    ) l ON l.page_host = c.host AND octet_length(l.url) = c.bytes AND right(l.url, 3) = c.ending
    GROUP BY l.page_host, l.text, l.url, c.pages
    HAVING 2 * count(*) > c.pages AND count(DISTINCT l.address) >= 3 AND 2 * count(DISTINCT l.address) > c.pages
),
-- A timeline starts with the author's avatar and name, two links before its first date.
timelines AS (
    SELECT h.page_id, min(l.position) - 2 AS start
    FROM pr_history h
    JOIN links l ON l.page_id = h.page_id
    WHERE l.url ~ '#issue-[0-9]+$'
    GROUP BY h.page_id
),
started AS (
    SELECT p.page_id, p.url, p.host, coalesce(t.start, 0) AS start
    FROM pages p
    LEFT JOIN timelines t ON t.page_id = p.page_id
),
placed AS (
    SELECT l.page_id, p.url AS page_url, p.host AS page_host, l.position, l.text, l.url, l.host
    FROM started p
    JOIN links l ON l.page_id = p.page_id
    WHERE l.position >= p.start
        AND coalesce(l.region, 'main') NOT IN ('nav', 'footer', 'hidden')
        AND coalesce(split_part(l.url, '#', 1) <> p.url, true)
)
SELECT l.page_id, l.page_url, l.page_host, l.position, l.text, l.url, l.host
FROM menus m
RIGHT JOIN placed l ON m.page_host = l.page_host AND m.text = l.text AND m.url = l.url
WHERE m.url IS NULL
