-- The fetches of a version that is older than that table: the rows that an upgrade would add, one for each page that
-- has an address. `Fetch::inferred_from` in the ingester states the same rule.
WITH origins AS (
    SELECT page_id, normal_url(url) AS url, captured_at, coalesce(captured_at, modified_at, ingested_at) AS seen_at, source,
        is_complete, TRY_CAST(regexp_extract(source, '!(\d+)$', 1) AS BIGINT) AS record_number,
        arrow_cast(NULL, 'Utf8View') AS no_text
    FROM pages
    WHERE url IS NOT NULL
)
SELECT page_id AS fetch_id, url, url_host(url) AS host, captured_at, seen_at, no_text AS method,
    CAST(NULL AS INT) AS status, no_text AS media_type, no_text AS location, no_text AS headers, false AS is_revisit,
    page_id, source, CASE WHEN record_number BETWEEN 1 AND 4294967295 THEN record_number - 1 ELSE 0 END AS position,
    NOT coalesce(is_complete, true) AS is_cut, false AS are_headers_cut, no_text AS record_id, no_text AS payload_digest,
    no_text AS refers_to_id, no_text AS refers_to_url, CASE WHEN false THEN captured_at END AS refers_to_at
FROM origins
