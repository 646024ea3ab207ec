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
WITH RECURSIVE answers AS (
    -- An entry is the fetch's sort key, of 64 digits, then 1000 plus its status, and then a redirect's target.
    SELECT url_key(url) AS address,
        concat(fetch_order(seen_at, position, fetch_id), CAST(1000 + coalesce(status, 0) AS TEXT),
            CASE WHEN status BETWEEN 300 AND 399 AND status <> 304 THEN url_key(location) END) AS entry
    FROM pagelake_fetches
    WHERE (url LIKE 'https://%' OR url LIKE 'http://%')
        -- A server that does not support HEAD says nothing about the address.
        AND (coalesce(method, 'GET') = 'GET' OR (method = 'HEAD' AND coalesce(status, 0) NOT IN (405, 501)))
        AND (status IS NOT NULL OR page_id IS NOT NULL OR media_type IS NOT NULL OR is_revisit)
), states AS (
    -- With an OFFSET the rows are computed once, and not again in each step of the recursion.
    -- `||` copies the target, so that the entries can be freed.
    SELECT address, nullif(CAST(substr(max(entry), 66, 3) AS INT), 0) AS status,
        nullif(substr(max(entry), 69) || '', '') AS target
    FROM answers
    GROUP BY address
    OFFSET 0
), pagelake_chains AS (
    SELECT address, target AS final_url, 1 AS redirects FROM states WHERE target IS NOT NULL
    UNION ALL
    -- A chain that comes back to its start need not be followed to the limit.
    SELECT c.address, s.target, CASE WHEN s.target = c.address THEN 21 ELSE c.redirects + 1 END
    FROM pagelake_chains c
    JOIN states s ON s.address = c.final_url
    WHERE s.target IS NOT NULL AND c.redirects <= 20
), ends AS (
    -- `final_url` is NULL without a redirect, which saves a copy of every address.
    SELECT address, target AS final_url, status, 0 AS redirects, true AS is_fetched FROM states WHERE target IS NULL
    UNION ALL
    SELECT c.address, c.final_url, s.status, c.redirects, s.address IS NOT NULL
    FROM pagelake_chains c
    LEFT JOIN states s ON s.address = c.final_url
    WHERE s.target IS NULL OR c.redirects > 20
), targets AS (
    SELECT l.page_id, l.position, p.url AS page_url, l.url, url_key(l.url) AS address
    FROM pagelake_latest_pages p
    JOIN links l ON l.page_id = p.page_id
)
SELECT t.page_id, t.position, t.page_url, t.url,
    CASE WHEN e.redirects > 20 THEN NULL ELSE coalesce(e.final_url, t.address) END AS final_url,
    CAST(CASE WHEN e.redirects <= 20 THEN e.status END AS INT) AS status,
    CAST(nullif(coalesce(e.redirects, 0), 21) AS INT) AS redirects,
    CASE
        WHEN e.redirects > 20 THEN 'loop'
        WHEN e.status >= 400 THEN 'broken'
        WHEN e.is_fetched AND (e.status IS NULL OR e.status < 300 OR e.status = 304) THEN 'ok'
        ELSE 'not_fetched'
    END AS outcome
-- The left side is the one that is held in memory, and there are far fewer addresses than links.
FROM ends e
RIGHT JOIN targets t ON t.address = e.address
-- The first condition keeps this filter above the join. Below it, the planner would expect few links, and swap the sides.
WHERE e.address IS NOT NULL OR t.url LIKE 'https://%' OR t.url LIKE 'http://%'
