-- One row per page whose main text shares about 80% or more of its runs of five words with another's, among
-- `latest_pages` and the pages without an address. One page of each group is kept, and has no row. It is computed by
-- each query.
--
-- page_id: The page.
-- duplicate_of: The page of its group that is kept: a whole one before one that is cut short, then the one whose address was captured first, the shortest address and the smallest `page_id`.
-- similarity: The estimated Jaccard index of those two pages' runs of five words, from 0.75 to 1.
WITH first_captures AS (
    -- The latest capture's time would change with each crawl, and with it the page that is kept.
    SELECT url, min(captured_at) AS captured_at FROM pagelake_fetches WHERE page_id IS NOT NULL GROUP BY url
), covered AS (
    SELECT page_id, bool_and(is_complete) AS is_complete, min(captured_at) AS captured_at, min(length(url)) AS url_length
    FROM (
        SELECT l.page_id, l.is_complete, least(l.captured_at, f.captured_at) AS captured_at, l.url, l.format
        FROM pagelake_latest_pages l
        JOIN first_captures f ON f.url = l.url
        UNION ALL
        SELECT page_id, is_complete, captured_at, url, format FROM pages WHERE url IS NULL
    ) AS addresses
    WHERE format = 'html'
    GROUP BY page_id
), gaps AS (
    -- It has one row if some signature was not stored, and otherwise none.
    SELECT count(*) AS pages
    FROM page_content c
    WHERE NOT EXISTS (SELECT 1 FROM pagelake_page_signatures s WHERE s.page_id = c.page_id)
    HAVING count(*) > 0
), signatures AS (
    SELECT page_id, minhash FROM pagelake_page_signatures
    UNION ALL
    -- A cross join whose left side is empty does not read its right side.
    SELECT page_id, minhash(main_text) FROM gaps CROSS JOIN page_content
), grouped AS (
    SELECT near_duplicate_pairs(c.page_id, s.minhash, c.is_complete, arrow_cast(c.captured_at, 'Int64'), c.url_length) AS pairs
    FROM covered c
    LEFT JOIN signatures s ON s.page_id = c.page_id
    HAVING require_main_texts(count(*) = 0 OR count(s.page_id) > 0)
)
SELECT pair['page_id'] AS page_id, pair['duplicate_of'] AS duplicate_of, pair['similarity'] AS similarity
FROM (SELECT unnest(pairs) AS pair FROM grouped) AS pairs
