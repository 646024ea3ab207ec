-- Queries that need a real lake: Parquet scans, several partitions, or the tables that every lake has. Tests of the
-- dialect alone belong in slt/. test_against_postgres.py runs each on PostgreSQL and on pagelake, over the rows of samples/.
-- A query ends with a semicolon at the end of a line. Its answer must not depend on the order of a table's rows.
-- A comment after a blank line names a section.
-- The comment "-- refused: REASON" marks the next query as one that pagelake must refuse, with a hint.

-- whole tables
SELECT * FROM pull_requests;
SELECT * FROM pages ORDER BY page_id;
SELECT * FROM rejects;
SELECT * FROM public.pr_facts;
TABLE repositories;

-- joins whose sides have columns of one name
SELECT l.url FROM pages p RIGHT JOIN links l ON p.url = l.url AND p.host = l.host WHERE p.url IS NULL;
SELECT l.url FROM links l LEFT JOIN pages p ON p.url = l.url AND p.host = l.host WHERE p.url IS NULL;
SELECT l.url FROM pages p FULL JOIN links l ON p.url = l.url AND p.host = l.host WHERE p.url IS NULL;
SELECT l.url FROM links l FULL JOIN pages p ON p.url = l.url AND p.host = l.host WHERE p.url IS NULL;
SELECT l.url, l.host FROM pages p RIGHT JOIN links l ON p.url = l.url AND p.host = l.host WHERE coalesce(p.host, 'none') <> 'github.com';
SELECT p.url FROM links l RIGHT JOIN pages p ON p.url = l.url AND p.host = l.host WHERE l.url IS NULL;
SELECT p.number FROM pr_labels l RIGHT JOIN pull_requests p ON l.repo = p.repo AND l.number = p.number WHERE l.number IS NULL;
SELECT a.number, b.number AS next FROM pull_requests a LEFT JOIN pull_requests b ON b.repo = a.repo AND b.number = a.number + 1 JOIN issues i ON i.repo = a.repo AND i.number = b.number + 1;
SELECT i.number, a.number AS one, b.number AS other FROM issues i JOIN (pull_requests a JOIN pull_requests b ON a.author = b.author) ON i.repo = b.repo AND i.number = b.number + 1 WHERE i.number > 110;
SELECT a.number, b.number AS other FROM pull_requests a JOIN pull_requests b ON a.author = b.author ORDER BY b.number DESC, a.number LIMIT 3;

-- joins on keys whose NULLs match
SELECT count(*) FROM issues a JOIN issues b ON a.milestone IS NOT DISTINCT FROM b.milestone JOIN issues c ON c.page_id = b.page_id;
SELECT count(*) FROM issues a JOIN issues b ON a.milestone = b.milestone JOIN issues c ON c.page_id IS NOT DISTINCT FROM b.page_id;
SELECT count(*) FROM issues a JOIN issues b ON a.milestone IS NOT DISTINCT FROM b.milestone WHERE a.state_reason = b.state_reason;
SELECT count(*) FROM issues a LEFT JOIN issues b ON a.milestone IS NOT DISTINCT FROM b.milestone WHERE a.state_reason = b.state_reason;
SELECT count(*) FROM issues a FULL JOIN issues b ON a.milestone = b.milestone JOIN issues c ON c.milestone IS NOT DISTINCT FROM b.milestone;
SELECT count(*) FROM issues a JOIN issues b ON a.milestone IS NOT DISTINCT FROM b.milestone CROSS JOIN pr_labels l;

-- constants that an outer join adds NULLs to
SELECT i.state FROM pages p LEFT JOIN issues i ON i.page_id = p.page_id AND i.state = 'open' ORDER BY i.state;
SELECT i.state FROM (SELECT * FROM issues WHERE state = 'open') i RIGHT JOIN pages p ON i.page_id = p.page_id ORDER BY i.state NULLS FIRST;
SELECT DISTINCT i.state, count(*) OVER (PARTITION BY i.state) FROM pages p LEFT JOIN issues i ON i.page_id = p.page_id AND i.state = 'open';
SELECT i.one FROM pages p FULL JOIN (SELECT page_id, 1 AS one FROM issues) i ON i.page_id = p.page_id ORDER BY i.one;
SELECT m.n, i.number FROM issues i LEFT JOIN (SELECT max(number) AS n FROM issues) m ON m.n = i.number ORDER BY m.n, i.number LIMIT 2;
SELECT m.n, i.number FROM issues i LEFT JOIN (SELECT 110 AS n) m ON m.n < i.number ORDER BY m.n, i.number;
SELECT array_agg(p.number ORDER BY i.state, p.number) FROM pull_requests p LEFT JOIN issues i ON i.repo = p.repo AND i.number = p.number + 1 AND i.state = 'open';

-- set operations
SELECT milestone FROM pr_history EXCEPT ALL SELECT milestone FROM pull_requests WHERE is_merged;

-- CTEs
WITH pages AS (SELECT host FROM pages WHERE host <> 'github.com') SELECT * FROM pages;
WITH RECURSIVE chain AS (SELECT repo, number, 0 AS depth FROM pull_requests WHERE number = 100 UNION ALL SELECT r.other_repo, r.other_number, depth + 1 FROM chain JOIN pr_references r USING (repo, number) WHERE depth < 2) SELECT depth, count(*) FROM chain GROUP BY depth;

-- aggregates
SELECT page_id, string_agg(text, ' ' ORDER BY position), string_agg(host, '' ORDER BY position DESC) FROM links GROUP BY 1;
SELECT page_id, position, string_agg(text, ',' ORDER BY position) FROM links WHERE position < 30 GROUP BY 1, 2;
SELECT regexp_replace(text, '[aeiou]', '-', 'g'), regexp_count(host, 'o'), regexp_match(url, '/pull/([0-9]+)'), count(*) FROM links GROUP BY 1, 2, 3;

-- ordering and limits
SELECT DISTINCT ON (1, 2) repo, number, captured_at FROM pr_history ORDER BY 1, 2, captured_at DESC NULLS LAST;

-- LIKE
SELECT p.number, count(*) FROM pull_requests p JOIN pages g ON g.title LIKE '%#' || p.number || ' %' GROUP BY 1;

-- regular expressions
SELECT regexp_match(url, 'com/([^/]+)/([^/]+)/pull/(\d+)') FROM pages;
SELECT substring(url FROM '/pull/(\d+)'), substring(url FROM '[a-z]+') FROM pages;

-- names
SELECT count(*) total, min(position) first, max(value) value, min(key) name FROM meta;

-- conditions that guard others
SELECT count(*) FROM pull_requests WHERE cardinality(labels) > 0 AND commit_count / cardinality(labels) > 2;
SELECT count(*) FROM pull_requests WHERE cardinality(labels) > 0 AND commit_count::float / cardinality(labels) > 2;
SELECT count(*) FROM (SELECT split_part(url, '/', 7) s FROM links WHERE split_part(url, '/', 7) ~ '^[0-9]{1,5}$') t WHERE s::int > 110;

-- a WITH query has the same rows at each use
WITH s AS (SELECT page_id, position FROM links LIMIT 50) SELECT count(*) FROM s JOIN s t USING (page_id, position);
WITH s AS (SELECT page_id, position FROM links ORDER BY host LIMIT 50) SELECT * FROM s EXCEPT ALL SELECT * FROM s;
WITH s AS (SELECT page_id, position, row_number() OVER (ORDER BY host) n FROM links) SELECT count(*) FROM s JOIN s t USING (n) WHERE s.page_id <> t.page_id OR s.position <> t.position;
WITH s AS (SELECT host, sum(sqrt(position)) x FROM links GROUP BY 1) SELECT host FROM s WHERE x = (SELECT max(x) FROM s);
SELECT * FROM (SELECT * FROM generate_series(1, 2) n LIMIT 5) t UNION ALL SELECT * FROM (SELECT * FROM generate_series(7, 9) n LIMIT 5) t;
SELECT n, (SELECT count(*) FROM pull_requests WHERE number < n) FROM (SELECT number n FROM pull_requests ORDER BY number LIMIT 5) t;
-- refused: random values in a WITH query that is used twice
WITH s AS (SELECT random() r), t AS (SELECT * FROM s) SELECT count(*) FROM t JOIN t u USING (r);

-- IN with several columns, or correlated
SELECT count(*) FROM links l WHERE url NOT IN (SELECT url FROM links m WHERE m.host = l.host AND m.position < 5);

-- a result with the name of a table's column
SELECT DISTINCT ON (author) lower(author) AS author, -p.number AS number FROM pull_requests p JOIN pages USING (page_id) ORDER BY author, abs(number - 120), number;
