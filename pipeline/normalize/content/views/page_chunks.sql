-- One row per piece of a page's `markdown`, cut at headings and then at paragraphs. It is computed by each query.
--
-- page_id: The page.
-- position: The chunk's place in the page, from 0.
-- headings: The headings above the start of its text, outermost first, as plain text.
-- markdown: At most 2,000 characters. A piece of a code block repeats its fence, and a piece of a table its header.
SELECT page_id, chunk['position'] AS position, chunk['headings'] AS headings, chunk['markdown'] AS markdown
FROM (SELECT page_id, unnest(markdown_chunks(markdown)) AS chunk FROM page_content) AS chunks
