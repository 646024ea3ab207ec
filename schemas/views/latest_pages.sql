-- One row per address that has a page now: that of its last GET that gave one, where a whole page beats one that is
-- cut short. A 404, a 410 or a permanent redirect ends all the pages before it.
--
-- page_id: The page. Several addresses can have the same one.
-- url: The address as it was fetched, which can differ from `pages.url`.
-- host: The host of `url`, in lower case and in Punycode.
-- title: As in `pages`.
-- description: As in `pages`.
-- captured_at: As in `pages`. For a revisit, it is the time of the original.
-- modified_at: As in `pages`.
-- ingested_at: As in `pages`.
-- source: As in `pages`.
-- format: As in `pages`.
-- is_complete: As in `pages`.
-- n_meta: As in `pages`.
-- n_links: As in `pages`.
-- parser_version: As in `pages`.
-- url_from: As in `pages`.
-- seen_at: The `seen_at` of the fetch that gave the page.
WITH events AS (
    -- An entry is the fetch's sort key, of 64 digits, and then its page, if any. Taking the greatest needs no sort.
    SELECT url, seen_at, is_cut AND page_id IS NOT NULL AS is_cut,
        concat(fetch_order(seen_at, position, fetch_id), page_id) AS entry
    FROM pagelake_fetches
    WHERE page_id IS NOT NULL OR (status IN (301, 308, 404, 410) AND coalesce(method, 'GET') = 'GET')
), addresses AS (
    SELECT url,
        max(entry) FILTER (WHERE NOT is_cut) AS whole_or_end, max(seen_at) FILTER (WHERE NOT is_cut) AS whole_at,
        max(entry) FILTER (WHERE is_cut) AS cut, max(seen_at) FILTER (WHERE is_cut) AS cut_at
    FROM events
    GROUP BY url
), judged AS (
    SELECT *, cut IS NOT NULL AND (whole_or_end IS NULL OR (octet_length(whole_or_end) = 64 AND cut > whole_or_end)) AS cut_wins
    FROM addresses
), latest AS (
    -- An end has an empty page_id, which joins no page.
    SELECT url, substr(CASE WHEN cut_wins THEN cut ELSE whole_or_end END, 65) AS page_id,
        CASE WHEN cut_wins THEN cut_at ELSE whole_at END AS seen_at
    FROM judged
)
SELECT p.page_id, l.url, CASE WHEN p.url = l.url THEN p.host ELSE url_host(l.url) END AS host, p.title, p.description,
    p.captured_at, p.modified_at, p.ingested_at, p.source, p.format, p.is_complete, p.n_meta, p.n_links,
    p.parser_version, p.url_from, l.seen_at
FROM latest l
JOIN pages p ON p.page_id = l.page_id
