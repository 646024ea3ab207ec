-- One row per http(s) address that was fetched, with where it leads by the last GET or HEAD of each address on the way.
--
-- url: The address, as `url_key` spells it.
-- first_status: The status of `url` itself. NULL if its input has none.
-- final_url: The address after all redirects. NULL for a loop.
-- status: The status of `final_url`. NULL for a loop, if it was not fetched, or if its input has no status.
-- redirects: The number of redirects that lead to `final_url`. NULL for a loop.
-- outcome: `ok`; `broken`, for a status of 400 or more; `loop`, for more than 20 redirects; or `not_fetched`, for a redirect to an address that was not fetched, or without a `Location`.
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
    SELECT address, status AS first_status, target AS final_url, 1 AS redirects FROM states WHERE target IS NOT NULL
    UNION ALL
    -- A chain that comes back to its start need not be followed to the limit.
    SELECT c.address, c.first_status, s.target, CASE WHEN s.target = c.address THEN 21 ELSE c.redirects + 1 END
    FROM pagelake_chains c
    JOIN states s ON s.address = c.final_url
    WHERE s.target IS NOT NULL AND c.redirects <= 20
), ends AS (
    SELECT address, status AS first_status, address AS final_url, status, 0 AS redirects, true AS is_fetched
    FROM states
    WHERE target IS NULL
    UNION ALL
    SELECT c.address, c.first_status, c.final_url, s.status, c.redirects, s.address IS NOT NULL
    FROM pagelake_chains c
    LEFT JOIN states s ON s.address = c.final_url
    WHERE s.target IS NULL OR c.redirects > 20
)
SELECT address AS url, CAST(first_status AS INT) AS first_status,
    CASE WHEN redirects <= 20 THEN final_url END AS final_url,
    CAST(CASE WHEN redirects <= 20 THEN status END AS INT) AS status,
    CAST(nullif(redirects, 21) AS INT) AS redirects,
    CASE
        WHEN redirects > 20 THEN 'loop'
        WHEN status >= 400 THEN 'broken'
        WHEN is_fetched AND (status IS NULL OR status < 300 OR status = 304) THEN 'ok'
        ELSE 'not_fetched'
    END AS outcome
FROM ends
