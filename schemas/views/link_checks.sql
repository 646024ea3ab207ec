-- One row per http(s) link of `latest_pages`, with where it leads by the last GET or HEAD of each address on the way.
-- Addresses are compared by `url_key`, so without their `#fragment`. A page that several addresses have gives the same links for each,
-- resolved against `pages.url`.
--
-- page_id: The page that has the link.
-- position: The link's place in the page, as in `links`.
-- page_url: The page's address, as in `latest_pages`.
-- url: The link's target, as in `links`.
-- final_url: The address after all redirects, as `url_key` spells it. NULL for a loop.
-- status: The status of `final_url`. NULL for a loop, if it was not fetched, or if its input has no status.
-- redirects: The number of redirects that lead to `final_url`. NULL for a loop.
-- outcome: `ok`; `broken`, for a status of 400 or more; `loop`, for more than 20 redirects; or `not_fetched`, also for a redirect without a `Location`.
WITH targets AS (
    SELECT l.page_id, l.position, p.url AS page_url, l.url, url_key(l.url) AS address
    FROM pagelake_latest_pages p
    JOIN links l ON l.page_id = p.page_id
)
SELECT t.page_id, t.position, t.page_url, t.url,
    CASE WHEN c.url IS NULL THEN t.address ELSE c.final_url END AS final_url,
    c.status,
    CAST(CASE WHEN c.url IS NULL THEN 0 ELSE c.redirects END AS INT) AS redirects,
    coalesce(c.outcome, 'not_fetched') AS outcome
-- The left side is the one that is held in memory, and there are far fewer addresses than links.
FROM pagelake_url_checks c
RIGHT JOIN targets t ON t.address = c.url
-- The first condition keeps this filter above the join. Below it, the planner would expect few links, and swap the sides.
WHERE c.url IS NOT NULL OR t.url LIKE 'https://%' OR t.url LIKE 'http://%'
