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
WITH placed AS (
    SELECT l.page_id, p.url AS page_url, p.host AS page_host, l.position, l.text, l.url, l.host, l.region
    FROM pages p
    JOIN links l ON l.page_id = p.page_id
),
sites AS (
    SELECT host, count(DISTINCT url) AS pages FROM pages GROUP BY host
),
menus AS (
    SELECT l.page_host, l.text, l.url
    FROM sites s
    JOIN placed l ON l.page_host = s.host
    GROUP BY l.page_host, l.text, l.url, s.pages
    HAVING count(DISTINCT l.page_url) >= 3 AND 2 * count(DISTINCT l.page_url) > s.pages
),
-- A timeline starts with the author's avatar and name, two links before its first date.
timelines AS (
    SELECT h.page_id, min(l.position) - 2 AS start
    FROM pr_history h
    JOIN links l ON l.page_id = h.page_id
    WHERE l.url ~ '#issue-[0-9]+$'
    GROUP BY h.page_id
)
SELECT l.page_id, l.page_url, l.page_host, l.position, l.text, l.url, l.host
FROM placed l
LEFT JOIN timelines t ON t.page_id = l.page_id
LEFT JOIN menus m ON m.page_host = l.page_host AND m.text = l.text AND m.url = l.url
WHERE m.url IS NULL
    AND l.position >= coalesce(t.start, 0)
    AND coalesce(l.region, 'main') NOT IN ('nav', 'footer', 'hidden')
    AND coalesce(split_part(l.url, '#', 1) <> l.page_url, true)
