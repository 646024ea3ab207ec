-- One row for each two successive fetches of an address whose pages differ in title or text. Only the fetches that
-- gave a whole HTML page count, revisits included.
--
-- url: The address.
-- title_changed: Whether the title differs.
-- text_changed: Whether the visible text differs. NULL if one of them has no row in `page_content`.
-- old_title: The title before.
-- new_title: The title after.
-- old_captured_at: The time of the fetch before, if its input states it.
-- new_captured_at: The time of the fetch after, if its input states it.
-- old_page_id: The page before. Its text is in `page_content`.
-- new_page_id: The page after.
-- old_seen_at: The `seen_at` of the fetch before.
-- new_seen_at: The `seen_at` of the fetch after.
WITH captures AS (
    SELECT f.url, p.title, f.captured_at, f.seen_at, p.page_id, c.text_hash,
        lag(p.title) OVER successive AS old_title,
        lag(c.text_hash) OVER successive AS old_text_hash,
        lag(f.captured_at) OVER successive AS old_captured_at,
        lag(f.seen_at) OVER successive AS old_seen_at,
        lag(p.page_id) OVER successive AS old_page_id
    FROM pagelake_fetches f
    JOIN pages p ON p.page_id = f.page_id
    LEFT JOIN page_content c ON c.page_id = p.page_id
    WHERE p.format = 'html' AND NOT f.is_cut
        -- Most addresses have only one page, and need no window.
        AND f.url IN (SELECT url FROM pagelake_fetches GROUP BY url HAVING min(page_id) < max(page_id))
    WINDOW successive AS (PARTITION BY f.url ORDER BY f.seen_at, f.position, f.fetch_id)
)
SELECT url, (title IS DISTINCT FROM old_title) AS title_changed, text_hash <> old_text_hash AS text_changed,
    old_title, title AS new_title, old_captured_at, captured_at AS new_captured_at, old_page_id, page_id AS new_page_id,
    old_seen_at, seen_at AS new_seen_at
FROM captures
WHERE old_page_id IS NOT NULL AND ((title IS DISTINCT FROM old_title) OR text_hash <> old_text_hash)
