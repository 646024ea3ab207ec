-- One row for each two successive captures of an address whose title or text differ. Captures that are
-- cut short, or do not say when they were made, are left out.
--
-- url: The address.
-- title_changed: Whether the title differs.
-- text_changed: Whether the visible text differs. NULL if one of them has no row in `page_content`.
-- old_title: The title before.
-- new_title: The title after.
-- old_captured_at: The time of the capture before.
-- new_captured_at: The time of the capture after.
-- old_page_id: The capture before. Its text is in `page_content`.
-- new_page_id: The capture after.
WITH captures AS (
    SELECT p.url, p.title, p.captured_at, p.page_id, c.text_hash,
        lag(p.title) OVER successive AS old_title,
        lag(c.text_hash) OVER successive AS old_text_hash,
        lag(p.captured_at) OVER successive AS old_captured_at,
        lag(p.page_id) OVER successive AS old_page_id
    FROM pages p
    LEFT JOIN page_content c ON c.page_id = p.page_id
    WHERE p.format = 'html' AND p.url IS NOT NULL AND p.captured_at IS NOT NULL AND p.is_complete IS NOT FALSE
    WINDOW successive AS (PARTITION BY p.url ORDER BY p.captured_at, p.page_id)
)
SELECT url, (title IS DISTINCT FROM old_title) AS title_changed, text_hash <> old_text_hash AS text_changed,
    old_title, title AS new_title, old_captured_at, captured_at AS new_captured_at, old_page_id, page_id AS new_page_id
FROM captures
WHERE old_page_id IS NOT NULL AND ((title IS DISTINCT FROM old_title) OR text_hash <> old_text_hash)
