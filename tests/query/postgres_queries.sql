-- test_against_postgres.py runs each query here on PostgreSQL and on pagelake, over the rows of samples/.
-- A query ends with a semicolon at the end of a line. Its answer must not depend on the order of a table's rows.
-- A comment after a blank line names a section, and a SET TIME ZONE holds to the end of its section.
-- PostgreSQL rejects the queries of a section whose name starts with "errors", and so must pagelake.
-- The comment "-- refused: REASON" marks the next query as one that pagelake must refuse, with a hint.

-- whole tables
SELECT * FROM pull_requests;
SELECT * FROM pages ORDER BY page_id;
SELECT * FROM rejects;
SELECT * FROM public.pr_facts;
TABLE repositories;

-- scalar subqueries
SELECT (SELECT max(number) FROM pull_requests), (SELECT count(*) FROM pr_commits);
SELECT repo, number FROM pull_requests WHERE commit_count > (SELECT avg(commit_count) FROM pull_requests);
SELECT (SELECT author FROM pull_requests WHERE number = -1);
SELECT author, count(*) FROM pull_requests GROUP BY author HAVING count(*) > (SELECT count(*) / 10 FROM pull_requests);
-- refused: LIMIT takes a constant
SELECT repo, number FROM pull_requests ORDER BY repo, number LIMIT (SELECT count(*) FROM repositories);

-- correlated subqueries
SELECT repo, number, (SELECT count(*) FROM pr_events e WHERE e.page_id = p.page_id AND kind = 'review') FROM pull_requests p;
SELECT repo, number, (SELECT count(*) + 1 FROM pr_review_threads t WHERE t.page_id = p.page_id) FROM pull_requests p;
SELECT repo, number, (SELECT count(*) FROM pull_requests q WHERE q.opened_on < p.opened_on) FROM pull_requests p;
SELECT repo, number, (SELECT max(q.number) FROM pull_requests q WHERE q.repo = p.repo AND q.number < p.number) FROM pull_requests p;
SELECT repo, number, (SELECT kind FROM pr_events e WHERE e.page_id = p.page_id ORDER BY position DESC LIMIT 1) FROM pull_requests p;
SELECT repo, number, (SELECT q.title FROM pull_requests q WHERE q.repo = p.repo AND q.number > p.number ORDER BY q.number LIMIT 1) FROM pull_requests p;
SELECT repo, number, (SELECT sha FROM pr_commits c WHERE c.page_id = p.page_id ORDER BY position LIMIT 1 OFFSET 2) FROM pull_requests p;
SELECT repo, number, (SELECT n_links FROM pages g WHERE g.page_id = p.page_id) FROM pull_requests p;
SELECT repo, number, (SELECT string_agg(label, ', ' ORDER BY label) FROM pr_labels l WHERE (l.repo, l.number) = (p.repo, p.number)) FROM pull_requests p;
SELECT repo, number FROM pull_requests p WHERE commit_count = (SELECT max(commit_count) FROM pull_requests WHERE repo = p.repo);
SELECT repo, number FROM pull_requests p WHERE (SELECT count(*) FROM pr_review_threads t WHERE t.page_id = p.page_id) = 0;
SELECT login, repo, (SELECT count(*) FROM pull_requests p WHERE p.author = c.login OR p.merged_by = c.login) FROM contributors c;
-- refused: ORDER BY sees only the selected columns
SELECT repo, number FROM pull_requests p ORDER BY (SELECT count(*) FROM pr_events e WHERE e.page_id = p.page_id) DESC, repo, number;
SELECT repo, count(*), (SELECT count(*) FROM pr_commits c WHERE c.repo = p.repo) FROM pull_requests p GROUP BY repo;
SELECT repo, number, (SELECT count(*) FROM unnest(p.reviewers) r WHERE r LIKE '%/%') FROM pull_requests p;

-- EXISTS and IN
SELECT repo, number FROM pull_requests p WHERE EXISTS (SELECT 1 FROM pr_events e WHERE e.page_id = p.page_id AND kind = 'force_pushed');
SELECT repo, number FROM pull_requests p WHERE NOT EXISTS (SELECT FROM pr_events e WHERE e.page_id = p.page_id AND kind = 'review' AND actor <> p.author);
SELECT repo, number, EXISTS (SELECT * FROM pr_labels l WHERE l.repo = p.repo AND l.number = p.number) FROM pull_requests p;
SELECT EXISTS (SELECT 1 FROM rejects), NOT EXISTS (SELECT 1 FROM pages);
SELECT repo, number, author IN (SELECT merged_by FROM pull_requests) FROM pull_requests;
SELECT repo, number, CASE WHEN page_id IN (SELECT page_id FROM pr_review_threads) THEN 'threads' ELSE 'none' END FROM pull_requests;
SELECT count(*) FROM pull_requests WHERE author NOT IN (SELECT merged_by FROM pull_requests);
SELECT DISTINCT author FROM pull_requests WHERE author NOT IN (SELECT merged_by FROM pull_requests WHERE merged_by IS NOT NULL);
SELECT count(*) FROM pull_requests WHERE milestone NOT IN (SELECT code FROM rejects);
SELECT repo, number FROM pull_requests p WHERE author NOT IN (SELECT merged_by FROM pull_requests q WHERE q.number = p.number);
SELECT repo, number FROM pull_requests WHERE number = 100 OR author NOT IN (SELECT merged_by FROM pull_requests);
SELECT repo, number FROM pull_requests WHERE (repo, number) IN (SELECT repo, number FROM pr_labels WHERE label = 'API');
SELECT title FROM pull_requests WHERE (author, number) IN (('ghost', 103), ('sample-otter', 100));
SELECT repo, number FROM pull_requests p WHERE author_is_bot OR EXISTS (SELECT 1 FROM pr_commits c WHERE c.page_id = p.page_id AND c.position > 8);
-- refused: a subquery sees one query up
SELECT repo FROM repositories r WHERE EXISTS (SELECT 1 FROM pull_requests p WHERE p.repo = r.repo AND EXISTS (SELECT 1 FROM pr_events e WHERE e.page_id = p.page_id AND e.occurred_on > r.last_opened_on));

-- ANY ALL and ARRAY subqueries
SELECT repo, number FROM pull_requests WHERE commit_count >= ALL (SELECT commit_count FROM pull_requests);
SELECT repo, number FROM pull_requests WHERE number > ANY (SELECT number FROM pull_requests WHERE author = 'sample-Yak');
SELECT repo, number FROM pull_requests WHERE author = SOME (SELECT login FROM contributors WHERE is_bot);
SELECT repo, number, number > ALL (SELECT line FROM rejects), milestone_number < ALL (SELECT milestone_number FROM pull_requests) FROM pull_requests;
SELECT repo, number FROM pull_requests p WHERE opened_on <= ALL (SELECT opened_on FROM pull_requests q WHERE q.author = p.author);
SELECT ARRAY(SELECT DISTINCT label FROM pr_labels ORDER BY label), ARRAY(SELECT code FROM rejects);
SELECT repo, number, ARRAY(SELECT path FROM pr_review_threads t WHERE t.page_id = p.page_id ORDER BY position) FROM pull_requests p;
SELECT repo, number, ARRAY(SELECT upper(r) FROM unnest(reviewers) r ORDER BY 1) FROM pull_requests;

-- joins
SELECT * FROM pr_labels JOIN pr_facts USING (repo, number);
SELECT * FROM pr_facts LEFT JOIN pr_labels USING (repo, number);
SELECT * FROM pr_labels RIGHT JOIN pr_facts USING (number, repo);
SELECT * FROM (SELECT number, author FROM pull_requests WHERE repo LIKE '%ferry') a FULL JOIN (SELECT number, title FROM pull_requests WHERE repo LIKE '%scheduler') b USING (number);
SELECT repo, number, label FROM pull_requests JOIN pr_labels USING (repo, number) WHERE number = 103;
SELECT repo, number FROM pull_requests LEFT JOIN pr_labels USING (repo, number) WHERE label IS NULL AND number > 100;
SELECT number, l.number, p.number FROM pr_labels l RIGHT JOIN pull_requests p USING (repo, number) WHERE number < 104;
SELECT k, a.k, b.k FROM (VALUES (1), (2)) a(k) FULL JOIN (VALUES (2), (3)) b(k) USING (k) WHERE k > 1 ORDER BY 1;
-- refused: a chain of outer joins with USING
SELECT * FROM (VALUES (1, 'a')) a(k, x) FULL JOIN (VALUES (2, 'b')) b(k, y) USING (k) FULL JOIN (VALUES (2, 'c'), (3, 'd')) c(k, z) USING (k);
SELECT repo, count(*) FROM pull_requests JOIN pr_commits USING (repo, number) JOIN repositories USING (repo) GROUP BY repo ORDER BY repo;
SELECT l.*, r.* FROM pr_labels l JOIN repositories r USING (repo);
SELECT * FROM pr_labels NATURAL JOIN repositories;
SELECT * FROM repositories a CROSS JOIN repositories b;
SELECT a.number, b.number FROM pull_requests a JOIN pull_requests b ON a.repo = b.repo AND b.opened_on BETWEEN a.opened_on + 1 AND a.merged_on;
SELECT p.repo, p.number, count(e.kind) FROM pull_requests p LEFT JOIN pr_events e ON e.page_id = p.page_id AND e.kind = 'closed' GROUP BY 1, 2;
SELECT count(*) FROM pull_requests a JOIN pull_requests b ON a.milestone IS NOT DISTINCT FROM b.milestone;
SELECT c.login, p.number FROM contributors c JOIN pull_requests p ON p.repo = c.repo AND c.login = ANY (p.assignees);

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

-- LATERAL
SELECT p.repo, p.number, e.kind FROM pull_requests p, LATERAL (SELECT kind FROM pr_events e WHERE e.page_id = p.page_id ORDER BY position DESC LIMIT 2) e;
SELECT p.repo, p.number, t.path FROM pull_requests p LEFT JOIN LATERAL (SELECT path FROM pr_review_threads t WHERE t.page_id = p.page_id ORDER BY position LIMIT 1) t ON true;
SELECT p.repo, p.number, t.* FROM pull_requests p CROSS JOIN LATERAL (SELECT count(*) AS n, max(path) AS path FROM pr_review_threads t WHERE t.page_id = p.page_id) t;
SELECT repo, number, days FROM pull_requests, LATERAL (SELECT merged_on - opened_on AS days) d WHERE days > 5;
-- refused: LATERAL with VALUES
SELECT number, role, login FROM pull_requests p, LATERAL (VALUES ('author', p.author), ('merger', p.merged_by)) v(role, login);

-- unnest and generate_series
SELECT label, count(*) FROM pull_requests, unnest(labels) AS label GROUP BY label ORDER BY label;
SELECT p.number, u.login FROM pull_requests p CROSS JOIN LATERAL unnest(p.reviewers) AS u(login) WHERE u.login <> p.author;
SELECT p.number, label FROM pull_requests p LEFT JOIN unnest(p.labels) label ON true;
SELECT p.number, u.* FROM pull_requests p, unnest(p.reviewers) WITH ORDINALITY AS u(login, place);
SELECT number, l, r FROM pull_requests p, unnest(p.labels) l, unnest(p.reviewed_by) r;
SELECT * FROM unnest(ARRAY['b', NULL, 'a']) WITH ORDINALITY;
SELECT * FROM unnest(ARRAY[1, 2, 3], ARRAY['a', 'b']) AS t(n, s);
SELECT number, unnest(labels) FROM pull_requests;
SELECT number, unnest(labels), unnest(assignees) FROM pull_requests;
SELECT n, n * n FROM generate_series(1, 5) n ORDER BY n;
SELECT * FROM generate_series(10, 1, -4) WITH ORDINALITY AS t(n, place);
SELECT generate_series(1, 3), 'x';
SELECT count(*) FROM generate_series(5, 1);
SELECT number, i FROM pull_requests, generate_series(1, commit_count) AS i WHERE author = 'ghost';
SELECT m::date, count(p.number) FROM generate_series(date '2025-08-01', date '2026-10-01', interval '1 month') m LEFT JOIN pull_requests p ON date_trunc('month', p.opened_on) = m GROUP BY 1 ORDER BY 1;
SELECT * FROM generate_series(timestamp '2026-01-01', timestamp '2026-01-02', '8 hours');

-- set operations
SELECT author FROM pull_requests UNION SELECT merged_by FROM pull_requests ORDER BY 1;
SELECT author FROM pull_requests UNION ALL SELECT merged_by FROM pull_requests;
SELECT author FROM pull_requests INTERSECT SELECT merged_by FROM pull_requests;
SELECT author FROM pull_requests INTERSECT ALL SELECT merged_by FROM pull_requests;
SELECT merged_by FROM pull_requests EXCEPT SELECT author FROM pull_requests;
SELECT author FROM pull_requests EXCEPT ALL SELECT merged_by FROM pull_requests;
SELECT milestone FROM pr_history EXCEPT ALL SELECT milestone FROM pull_requests WHERE is_merged;
SELECT 1 UNION SELECT 2 INTERSECT SELECT 3;
SELECT 1 UNION ALL SELECT 2.5 UNION ALL SELECT NULL ORDER BY 1 DESC;
(SELECT number FROM pull_requests ORDER BY number LIMIT 2) UNION ALL (SELECT number FROM pull_requests ORDER BY number DESC LIMIT 2);
SELECT 1, 1 UNION SELECT 1, 2;

-- CTEs
WITH merged AS (SELECT * FROM pull_requests WHERE is_merged), counts AS (SELECT author, count(*) n FROM merged GROUP BY 1) SELECT * FROM counts WHERE n = (SELECT max(n) FROM counts);
WITH t(who, n) AS MATERIALIZED (SELECT author, count(*) FROM pull_requests GROUP BY 1) SELECT a.who, b.who FROM t a JOIN t b ON a.n = b.n AND a.who < b.who;
WITH pages AS (SELECT host FROM pages WHERE host <> 'github.com') SELECT * FROM pages;
WITH RECURSIVE t(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM t WHERE n < 10) SELECT sum(n) FROM t;
WITH RECURSIVE t(n) AS (VALUES (0) UNION SELECT (n + 3) % 7 FROM t) SELECT * FROM t;
WITH RECURSIVE chain AS (SELECT repo, number, 0 AS depth FROM pull_requests WHERE number = 100 UNION ALL SELECT r.other_repo, r.other_number, depth + 1 FROM chain JOIN pr_references r USING (repo, number) WHERE depth < 2) SELECT depth, count(*) FROM chain GROUP BY depth;

-- aggregates
SELECT repo, state, count(*) FROM pull_requests GROUP BY ROLLUP (repo, state);
SELECT is_merged, format, grouping(is_merged, format), sum(commit_count) FROM pull_requests GROUP BY CUBE (is_merged, format);
SELECT repo, author, grouping(repo), count(*) FROM pull_requests GROUP BY GROUPING SETS ((repo), (author), ());
SELECT code, count(*) FROM rejects GROUP BY ROLLUP (code);
SELECT repo, count(*) FILTER (WHERE is_merged), sum(commit_count) FILTER (WHERE author = 'ghost'), count(DISTINCT author) FILTER (WHERE NOT author_is_bot) FROM pull_requests GROUP BY repo;
SELECT count(*), count(line), sum(line), avg(line), max(code), array_agg(code), string_agg(code, ',') FROM rejects;
SELECT avg(commit_count), stddev(commit_count), variance(commit_count), var_pop(commit_count), corr(number, commit_count) FROM pull_requests;
SELECT repo, bool_and(is_merged), bool_or(author_is_bot), every(number >= 100) FROM pull_requests GROUP BY repo;
SELECT repo, string_agg(DISTINCT author, ', ' ORDER BY author), array_agg(milestone ORDER BY number DESC) FROM pull_requests GROUP BY repo;
SELECT page_id, string_agg(text, ' ' ORDER BY position), string_agg(host, '' ORDER BY position DESC) FROM links GROUP BY 1;
SELECT string_agg(title, '; ' ORDER BY merged_on DESC NULLS LAST, number, page_id) FROM pull_requests;
SELECT repo, string_agg(milestone, NULL ORDER BY number, page_id) FILTER (WHERE is_merged), count(*) FROM pull_requests GROUP BY ROLLUP (repo);
SELECT page_id, position, string_agg(text, ',' ORDER BY position) FROM links WHERE position < 30 GROUP BY 1, 2;
SELECT string_agg(code, ',' ORDER BY line) FROM rejects;
SELECT regexp_replace(text, '[aeiou]', '-', 'g'), regexp_count(host, 'o'), regexp_match(url, '/pull/([0-9]+)'), count(*) FROM links GROUP BY 1, 2, 3;
SELECT percentile_cont(0.9) WITHIN GROUP (ORDER BY days_to_merge), percentile_cont(0.5) WITHIN GROUP (ORDER BY comments) FROM pr_facts;
SELECT percentile_disc(0.5) WITHIN GROUP (ORDER BY commit_count), mode() WITHIN GROUP (ORDER BY author) FROM pull_requests;
SELECT count(DISTINCT (repo, author)) FROM pull_requests;
SELECT number / 10 AS decade, count(*) FROM pull_requests GROUP BY decade ORDER BY decade;
SELECT labels, count(*) FROM pull_requests GROUP BY labels;
SELECT round(100.0 * count(*) FILTER (WHERE is_merged) / count(*), 1), round(avg(commit_count), 2), sum(commit_count) / count(*) FROM pull_requests;
SELECT 'many' FROM pages HAVING count(*) > 1;

-- ordering and limits
SELECT DISTINCT ON (repo) repo, number, title FROM pull_requests ORDER BY repo, opened_on DESC, number;
SELECT DISTINCT ON (1, 2) repo, number, captured_at FROM pr_history ORDER BY 1, 2, captured_at DESC NULLS LAST;
SELECT DISTINCT ON (lower(author)) title FROM pull_requests ORDER BY lower(author), github_id, repo;
SELECT repo, number FROM pull_requests ORDER BY repo, number FETCH FIRST 3 ROWS ONLY;
SELECT repo, number FROM pull_requests ORDER BY repo, number OFFSET 4 ROWS FETCH NEXT ROW ONLY;
-- refused: no WITH TIES
SELECT number FROM pull_requests ORDER BY number FETCH FIRST 4 ROWS WITH TIES;
SELECT number FROM pull_requests ORDER BY number LIMIT ALL OFFSET 44;
SELECT number FROM pull_requests ORDER BY number LIMIT NULL;
SELECT DISTINCT milestone FROM pull_requests ORDER BY milestone DESC;
SELECT DISTINCT author FROM pull_requests ORDER BY author;
SELECT -number AS number FROM pull_requests ORDER BY number;
SELECT author FROM pull_requests GROUP BY author ORDER BY count(*) DESC, author COLLATE "C";
VALUES (2, 'b'), (1, NULL) ORDER BY 1;

-- windows
SELECT repo, number, row_number() OVER (PARTITION BY repo ORDER BY number DESC) FROM pull_requests;
SELECT commit_count, rank() OVER w, dense_rank() OVER w, percent_rank() OVER w, cume_dist() OVER w FROM pull_requests WINDOW w AS (ORDER BY commit_count);
SELECT repo, number, ntile(5) OVER (ORDER BY repo, number) FROM pull_requests;
SELECT number, opened_on - lag(opened_on) OVER w, lead(author, 2, 'nobody') OVER w FROM pull_requests WINDOW w AS (PARTITION BY repo ORDER BY number);
SELECT number, sum(commit_count) OVER (ORDER BY number) FROM pull_requests;
SELECT number, avg(commit_count) OVER (PARTITION BY repo ORDER BY number ROWS BETWEEN 2 PRECEDING AND 1 FOLLOWING) FROM pull_requests;
SELECT opened_on, count(*) OVER (ORDER BY opened_on RANGE BETWEEN interval '30 days' PRECEDING AND CURRENT ROW) FROM pull_requests;
SELECT number, count(*) OVER (ORDER BY number GROUPS 1 PRECEDING) FROM pull_requests;
SELECT first_value(author) OVER w, last_value(author) OVER w, nth_value(author, 3) OVER w FROM pull_requests WINDOW w AS (PARTITION BY repo ORDER BY number);
SELECT author, count(*) * 100.0 / sum(count(*)) OVER () FROM pull_requests GROUP BY author;
SELECT number, count(*) FILTER (WHERE is_merged) OVER (w ORDER BY number) FROM pull_requests WINDOW w AS (PARTITION BY repo);
-- refused: no EXCLUDE in a frame
SELECT number, sum(commit_count) OVER (PARTITION BY repo ORDER BY number ROWS BETWEEN 1 PRECEDING AND 1 FOLLOWING EXCLUDE CURRENT ROW) FROM pull_requests;
SELECT number - row_number() OVER (ORDER BY number), 1 - rank() OVER (ORDER BY number) FROM pull_requests WHERE repo LIKE '%ferry';

-- dates
SELECT merged_on - opened_on, opened_on + 7, opened_on - 1, opened_on + commit_count FROM pull_requests;
SELECT opened_on + interval '36 hours', opened_on - interval '1 month' FROM pull_requests;
SELECT date '2024-01-31' + interval '1 month', date '2024-02-29' + interval '1 year', date '2026-01-01' + time '10:30';
SELECT extract(year FROM opened_on), extract(quarter FROM opened_on), extract(month FROM opened_on), extract(day FROM opened_on), extract(doy FROM opened_on) FROM pull_requests;
SELECT opened_on, extract(dow FROM opened_on), extract(isodow FROM opened_on), extract(week FROM opened_on), extract(isoyear FROM opened_on) FROM pull_requests;
SELECT extract(epoch FROM captured_at), date_part('hour', captured_at), extract(minute FROM captured_at) / 60 FROM pull_requests;
SELECT extract(second FROM t), extract(milliseconds FROM t), extract(microseconds FROM t) FROM (SELECT timestamp '2026-01-02 03:04:05.678' AS t) s;
SELECT extract(century FROM date '2000-12-31'), extract(decade FROM date '2026-01-01'), extract(epoch FROM date '2026-01-01');
SELECT date_trunc('week', captured_at), date_trunc('hour', captured_at), date_trunc('quarter', captured_at) FROM pull_requests;
SELECT date_trunc('month', opened_on)::date, count(*) FROM pull_requests GROUP BY 1 ORDER BY 1;
SELECT date_bin('15 minutes', captured_at, timestamptz '2026-01-01 00:05+00') FROM pull_requests;
SELECT captured_at::date, captured_at::time, captured_at::timestamp, date(captured_at) FROM pull_requests;
SELECT repo, number FROM pull_requests WHERE opened_on BETWEEN '2026-01-01' AND '2026-03-31' AND captured_at >= '2026-09-22';
SELECT make_date(2026, 2, 28), make_time(1, 2, 3);
-- refused: no make_timestamp
SELECT make_timestamp(2026, 2, 28, 1, 2, 3.5);
SELECT date '9999-12-31', timestamp '1500-01-01 00:00', timestamptz '3000-01-01 00:00+00';
SELECT '20260108'::date, timestamp '2026-01-08T04:05:06';
-- refused: dates are ISO 8601
SELECT date 'January 8, 2026';
-- refused: no OVERLAPS
SELECT (date '2026-01-01', date '2026-02-01') OVERLAPS (date '2026-01-31', date '2026-03-01');
SELECT now() = current_timestamp, current_date = now()::date, now() - interval '1 day' < now();

-- intervals
WITH waits AS (
    SELECT n % 4 AS kind, n, timestamp '2026-01-01' + n * n * interval '7 hours' - timestamp '2026-01-09' AS wait FROM generate_series(1, 12) t(n)
), totals AS (SELECT kind, sum(wait) AS total, avg(wait) AS mean, min(wait) AS least FROM waits GROUP BY kind)
SELECT kind, total, mean, extract(day FROM total) AS days, extract(hour FROM mean) AS hours, mean - least AS above,
    mean > least AS is_above, max(mean) OVER () AS most, avg(total) OVER (ORDER BY kind ROWS 1 PRECEDING) AS moving FROM totals;
SELECT min(x), max(x), sum(x) FROM (VALUES (interval '1 month'), (interval '40 days'), (interval '1000 hours'), (NULL)) t(x);
SELECT merged_at - opened_at, extract(epoch FROM merged_at - opened_at) / 3600 FROM pull_requests;
SELECT extract(day FROM merged_at - opened_at), extract(hour FROM merged_at - opened_at) FROM pull_requests WHERE merged_at IS NOT NULL;
SELECT avg(merged_at - opened_at), sum(merged_at - opened_at), max(merged_at - opened_at) FROM pull_requests;
SELECT repo, number FROM pull_requests WHERE merged_at - opened_at > interval '1 day';
SELECT opened_on + commit_count * interval '1 day', captured_at - (number || ' minutes')::interval FROM pull_requests;
SELECT interval '1 year 2 months 3 days 04:05:06', interval '1.5 days', interval '2 weeks ago', interval 'P1DT2H', interval '3' hour;
SELECT interval '1 hour' * 2.5, interval '1 day' / 4, -interval '1 day 2 hours', interval '1 day' - interval '1 hour';
SELECT interval '1 day' = interval '24 hours', interval '1 month' < interval '31 days', interval '25 hours' > interval '1 day';
SELECT justify_hours(interval '50 hours')::text, justify_days(interval '65 days')::text;
-- refused: no make_interval
SELECT make_interval(days => 3, hours => 4);
SELECT (merged_at - opened_at)::text, interval '14 months 1 day -2 hours'::text FROM pull_requests WHERE merged_at IS NOT NULL;
SELECT age(timestamp '2026-03-01', timestamp '2024-01-31 12:00'), age(date '2025-01-01', date '2026-03-15')::text;
SELECT age(captured_at, opened_on), extract(month FROM age(captured_at, opened_on)) FROM pull_requests;
SELECT time '23:30' + interval '45 minutes', time '10:00' - time '08:30';

-- time zones
SELECT captured_at AT TIME ZONE 'Asia/Tokyo', captured_at AT TIME ZONE 'UTC' FROM pull_requests;
SELECT timestamp '2026-07-01 12:00' AT TIME ZONE 'America/New_York', timezone('Europe/Paris', timestamptz '2026-01-01 12:00+00');
SELECT timestamp '2026-07-01 12:00' AT TIME ZONE 'UTC' AT TIME ZONE 'Asia/Kolkata';
SELECT (captured_at AT TIME ZONE 'America/Los_Angeles')::date, count(*) FROM pull_requests GROUP BY 1 ORDER BY 1;
SELECT timestamp '2026-03-08 02:30' AT TIME ZONE 'America/New_York', timestamp '2026-11-01 01:30' AT TIME ZONE 'America/New_York';
SELECT timestamptz '2026-01-01 12:00+05:30', timestamptz '2026-07-01 12:00 Europe/Berlin', '2026-01-01 12:00+05'::timestamp;
SELECT timestamptz '2026-01-01 12:00+00' AT TIME ZONE '+03', timestamptz '2026-07-01 12:00+00' AT TIME ZONE 'EST';
SELECT date_trunc('day', captured_at, 'Australia/Sydney') FROM pull_requests;

-- in New York
SET TIME ZONE 'America/New_York';
SELECT captured_at, captured_at::date, captured_at::timestamp, captured_at::text FROM pull_requests;
SELECT extract(hour FROM captured_at), date_trunc('day', captured_at), extract(timezone FROM captured_at) FROM pull_requests;
SELECT repo, number FROM pull_requests WHERE captured_at < '2026-09-22 03:00';
SELECT repo, number FROM pull_requests WHERE captured_at < date '2026-09-22';
SELECT opened_on::timestamptz, date_trunc('month', opened_on)::timestamptz FROM pull_requests;
SELECT timestamptz '2026-03-07 12:00' + interval '1 day', timestamptz '2026-03-07 12:00' + interval '24 hours';
SELECT timestamptz '2026-11-02 00:00' - timestamptz '2026-11-01 00:00', timestamptz '2026-03-09' - timestamptz '2026-03-08';
SELECT timestamptz '2026-03-08 02:30', timestamptz '2026-11-01 01:30', timestamp '2026-11-01 01:30'::timestamptz;
SELECT t, t::text, date_trunc('hour', t) FROM generate_series(timestamptz '2026-11-01 00:30', timestamptz '2026-11-01 02:30', interval '1 hour') t;
SELECT * FROM generate_series(timestamptz '2026-03-07', timestamptz '2026-03-10', interval '1 day');
SELECT to_char(captured_at, 'YYYY-MM-DD HH24:MI TZ OF'), to_char(captured_at + interval '3 months', 'HH24:MI TZ') FROM pull_requests;
SELECT to_timestamp('2026-07-04 09:00', 'YYYY-MM-DD HH24:MI'), to_timestamp(0)::text;
-- refused: no make_timestamptz
SELECT make_timestamptz(2026, 1, 1, 0, 0, 0);
SELECT captured_at AT TIME ZONE 'UTC', current_setting('TimeZone') FROM pull_requests;

-- in Kolkata
SET TIME ZONE 'Asia/Kolkata';
SELECT captured_at::date, count(*) FROM pull_requests GROUP BY 1 ORDER BY 1;
SELECT date_trunc('hour', captured_at), extract(minute FROM captured_at), captured_at::time FROM pull_requests;
SELECT captured_at::text, 'at ' || captured_at, extract(epoch FROM captured_at) FROM pull_requests;
SELECT repo, number FROM pull_requests WHERE captured_at BETWEEN timestamp '2026-09-22 00:00' AND '2026-09-23';
SELECT opened_at - opened_on, opened_at::date = opened_on, coalesce(opened_at, opened_on)::timestamptz FROM pull_requests;
SELECT timestamptz '2026-03-08 12:29' AT TIME ZONE 'America/New_York', timestamptz '2026-03-08 12:30' AT TIME ZONE 'America/New_York';

-- templates
SELECT to_char(opened_on, 'YYYY-MM'), to_char(opened_on, 'DD/MM/YY'), to_char(opened_on, 'Dy, Mon DD') FROM pull_requests;
SELECT to_char(opened_on, 'Day Month'), to_char(opened_on, 'FMDay, FMMonth FMDDth'), to_char(opened_on, 'DY MON') FROM pull_requests;
SELECT to_char(opened_on, 'IYYY-"W"IW-ID'), to_char(opened_on, 'YYYY "Q"Q'), to_char(opened_on, 'DDD D WW') FROM pull_requests;
SELECT to_char(captured_at, 'YYYY-MM-DD"T"HH24:MI:SS'), to_char(captured_at, 'HH12:MI am'), to_char(merged_at, 'yyyy-mm-dd') FROM pull_requests;
SELECT to_char(timestamp '2026-01-02 00:04:05.678901', 'HH:MI:SS.MS AM US'), to_char(interval '26 hours 3 minutes', 'HH24:MI:SS');
SELECT to_date('05/03/2026', 'DD/MM/YYYY'), to_date('5 Mar 2026', 'DD Mon YYYY'), to_date('202603', 'YYYYMM');
SELECT to_timestamp('2026-03-05 02:07 PM', 'YYYY-MM-DD HH12:MI AM'), to_timestamp('2026-03-05 14:07:09 +02', 'YYYY-MM-DD HH24:MI:SS TZH');
SELECT to_timestamp(1767225600), to_timestamp(1767225600.25);
SELECT to_char(1234567.891, '9,999,999.99'), to_char(-12.5, '999D99'), to_char(0.5, '0.00'), to_char(0.5, '9.99');
SELECT to_char(number, 'FM00000'), to_char(commit_count, '999'), to_char(number, '99') FROM pull_requests;
SELECT to_char(12.5, 'FM999.00'), to_char(12, 'S999'), to_char(45.678, 'FM990.0%');
-- refused: no MI
SELECT to_char(-12, '999MI');
-- refused: no to_number
SELECT to_number('12,345.6', '99,999.9');

-- LIKE
SELECT DISTINCT title FROM pull_requests WHERE title LIKE '%caf_ menu%' OR title ILIKE 'REPAIR%';
SELECT DISTINCT author FROM pull_requests WHERE author NOT LIKE 'sample-%' OR author NOT ILIKE '%T%';
SELECT DISTINCT path FROM pr_review_threads WHERE path LIKE '%\_test%';
SELECT DISTINCT path FROM pr_review_threads WHERE path LIKE '%!_test%' ESCAPE '!';
SELECT '50%' LIKE '50#%' ESCAPE '#', 'a\b' LIKE 'a\b' ESCAPE '', 'a.c' LIKE 'a.c', 'abc' LIKE 'a.c', E'a\nb' LIKE 'a_b', 'É' ILIKE 'é';
SELECT DISTINCT title FROM pull_requests WHERE title LIKE ANY (ARRAY['Tidy%', '%midnight']);
SELECT DISTINCT title FROM pull_requests WHERE title NOT ILIKE ALL (ARRAY['re%', 's%']);
SELECT DISTINCT author FROM pull_requests WHERE author ~~ '%er' OR author ~~* '%YAK';
SELECT p.number, count(*) FROM pull_requests p JOIN pages g ON g.title LIKE '%#' || p.number || ' %' GROUP BY 1;

-- regular expressions
SELECT DISTINCT author FROM pull_requests WHERE author SIMILAR TO 'sample-(otter|lynx|[a-z]+[0-9]{2})';
SELECT 'abc' SIMILAR TO 'a', 'abc' SIMILAR TO '%(b|d)%', 'abc' SIMILAR TO 'a.c', 'abc' NOT SIMILAR TO '_b_';
SELECT DISTINCT author, author ~ '\d+$', author ~* 'yak', author !~ '^sample', author !~* '[[:digit:]]' FROM pull_requests;
-- refused: no \m or \y
SELECT DISTINCT title FROM pull_requests WHERE title ~ '\mtide\M' OR title ~ '\yqueue\y';
SELECT regexp_replace(title, '[aeiou]', '_'), regexp_replace(title, '[AEIOU]', '', 'gi') FROM pull_requests;
SELECT regexp_replace(repo, '^(.*)/(.*)$', '\2 by \1'), regexp_replace(repo, 'a', '[\&]') FROM repositories;
SELECT regexp_match(url, 'com/([^/]+)/([^/]+)/pull/(\d+)') FROM pages;
SELECT regexp_match('b', '(a)?(b)'), regexp_match('abc', 'b.'), (regexp_match('v1.22', '(\d+)\.(\d+)'))[2];
-- refused: no regexp_matches
SELECT regexp_matches('a1 b22', '([a-z])(\d+)', 'g');
SELECT substring(url FROM '/pull/(\d+)'), substring(url FROM '[a-z]+') FROM pages;
SELECT regexp_split_to_array(title, '\s+') FROM pull_requests;
SELECT word, count(*) FROM pull_requests, regexp_split_to_table(lower(title), '\W+') word GROUP BY word;
SELECT regexp_count(title, 'e'), regexp_like(title, 'THE', 'i'), regexp_instr(title, 'the'), regexp_substr(title, '\w+$') FROM pull_requests;

-- strings
SELECT length(title), octet_length(title), upper(title), initcap(title), reverse(title) FROM pull_requests;
SELECT repo || '#' || number, milestone || '!', concat(author, milestone, number), concat_ws('/', author, milestone, state) FROM pull_requests;
SELECT 'a' || true, 1.5 || 'b', 'on ' || date '2026-01-02', concat(7, 1.5, NULL);
SELECT substring(title FROM 3 FOR 5), substr(title, 0, 4), substr(title, -2, 6), substr(title, 20), left(title, -3), right(title, 4) FROM pull_requests;
SELECT split_part(repo, '/', 2), split_part(repo, '-', -1), split_part(repo, '/', 5), position('/' IN repo), strpos(repo, 'z') FROM repositories;
SELECT trim('  a  '), trim(BOTH 'xy' FROM 'xyaxy'), trim(LEADING '0' FROM '0070'), rtrim('a..', '.'), btrim(E'\ta ');
SELECT lpad(number::text, 6, '0'), rpad(author, 8, '.'), lpad(author, 16, 'ab'), repeat('*', commit_count) FROM pull_requests;
SELECT replace('banana', 'an', ''), replace('abc', '', 'x'), translate('café', 'éaf', 'eo'), overlay('abcdef' PLACING 'XY' FROM 2 FOR 3);
SELECT format('%s has %s commits', author, commit_count), format('%I = %L', author, milestone), format('%5s|%-5s|%%', number, number) FROM pull_requests;
SELECT quote_literal('it''s'), quote_ident('Two words'), quote_ident('plain'), quote_nullable(NULL);
SELECT md5('abc'), ascii('é'), chr(233), to_hex(255), starts_with('abc', 'ab');
SELECT encode('abc'::bytea, 'base64'), decode('00ff', 'hex'), encode(sha256('abc'), 'hex');
-- refused: no convert_from
SELECT convert_from('\x6162'::bytea, 'UTF8');
SELECT E'a\tb\\c', 'a\tb', $$it's$$, U&'caf\00e9', 'B' < 'a';

-- arrays
SELECT labels[1], labels[0], labels[9], labels[1:2], labels[2:], labels[:1] FROM pull_requests;
SELECT cardinality(labels), array_length(labels, 1), array_upper(labels, 1), array_lower(labels, 1) FROM pull_requests;
SELECT repo, number FROM pull_requests WHERE 'API' = ANY (labels) AND 'idea' <> ALL (labels);
SELECT labels @> ARRAY['API'], labels <@ ARRAY['API', 'chore'], labels && ARRAY['idea', 'defect'] FROM pull_requests;
SELECT repo, number FROM pull_requests WHERE labels @> '{"docs & guides",idea}' OR labels = '{}';
SELECT repo, number FROM pull_requests WHERE number = ANY ('{100,103}') OR author = ANY ('{ghost}'::text[]);
SELECT '{1,2,NULL}'::int[], '{a,"b c","d,e","",NULL,"NULL"}'::text[], '{}'::text[], ARRAY[]::int[];
-- refused: one dimension
SELECT '{{1,2},{3,4}}'::int[];
SELECT labels::text, ARRAY[number, NULL]::text, ARRAY['a"b', '']::text FROM pull_requests;
SELECT labels || assignees, labels || 'x'::text, array_append(labels, NULL), array_prepend('x', labels) FROM pull_requests;
-- refused: a NULL needs a type here
SELECT array_cat(labels, NULL) FROM pull_requests;
SELECT array_to_string(labels, ', '), array_position(labels, 'chore'), array_remove(labels, 'API'), array_replace(labels, 'idea', 'plan') FROM pull_requests;
SELECT string_to_array('a,b,,c', ','), string_to_array('', ','), string_to_array('abc', NULL), array_to_string(ARRAY[1, NULL, 3], '-', '?');
SELECT 1 = ANY (ARRAY[2, NULL]), 1 = ANY (ARRAY[1, NULL]), 1 <> ALL (ARRAY[2, NULL]), 3 > ALL (ARRAY[1, 2]), NULL::int = ANY ('{}'::int[]);
SELECT ARRAY[1, 2] < ARRAY[1, 3], ARRAY[1, NULL] = ARRAY[1, NULL], ARRAY[1, 2.5], array_positions(ARRAY[1, 2, 1], 1);
SELECT DISTINCT labels FROM pull_requests ORDER BY labels;

-- JSON
SELECT '{"a": {"b": [10, 20]}}'::json -> 'a' -> 'b' ->> 1, '{"a": "x"}'::jsonb ->> 'a', '{"a": null}'::jsonb ->> 'a';
SELECT '{"a": {"b": 1}}'::jsonb -> 'a', '{"a": "x"}'::jsonb -> 'a', '{"a": 1}'::jsonb -> 'z';
-- refused: no index from the end
SELECT '[1, 2, 3]'::jsonb -> -1;
SELECT '{"a": {"b": [10, 20]}}'::jsonb #> '{a,b}', '{"a": {"b": [10, 20]}}'::jsonb #>> '{a,b,0}';
SELECT '{"a": 1}'::jsonb ? 'a', '{"a": 1}'::jsonb ? 'b';
-- refused: no @> on JSON
SELECT '{"a": 1, "b": 2}'::jsonb @> '{"a": 1}';
SELECT (('{"n": ' || number || '}')::jsonb ->> 'n')::int + 1 FROM pull_requests;
SELECT json_build_object('number', number, 'labels', labels, 'milestone', milestone), to_json(title) FROM pull_requests;
-- refused: no json_agg
SELECT repo, json_agg(number ORDER BY number) FROM pull_requests GROUP BY repo;
-- refused: no row_to_json
SELECT row_to_json(l) FROM pr_labels l;
SELECT jsonb_array_length('[1, [2, 3]]'), json_extract_path_text('{"a": {"b": "c"}}', 'a', 'b');
-- refused: no jsonb_typeof
SELECT jsonb_typeof('{"a": 1}');
-- refused: no json_array_elements_text
SELECT * FROM jsonb_array_elements_text('["a", "b"]');

-- NULLs
SELECT NULL = NULL, NULL::int + 1, true OR NULL, false AND NULL, NOT NULL::boolean, NULL;
SELECT 1 IN (2, NULL), 1 IN (1, NULL), 1 NOT IN (2, NULL), 1 BETWEEN NULL AND 0;
SELECT count(*) FROM pull_requests WHERE author NOT IN ('ghost', NULL);
SELECT coalesce(milestone, 'none'), nullif(author, 'ghost'), greatest(merged_on, opened_on), least(milestone_number, 3, NULL) FROM pull_requests;
SELECT is_self_merged IS TRUE, is_self_merged IS NOT FALSE, is_self_merged IS UNKNOWN FROM pr_facts;
SELECT author IS DISTINCT FROM merged_by AND number > 110, milestone ISNULL, milestone NOTNULL FROM pull_requests;
SELECT CASE state WHEN 'merged' THEN 1 WHEN NULL THEN 2 END FROM pull_requests;
-- refused: no num_nulls
SELECT num_nulls(state, milestone) FROM pull_requests;
SELECT (1, 2) < (1, 3), (1, NULL::int) = (1, 2), (1, NULL::int) = (2, 2);
SELECT repo, number FROM pull_requests WHERE (repo, number) > ('fictional-labs/teapot-scheduler', 125) ORDER BY repo, number;

-- casts
SELECT '42'::int, ' 42 '::bigint, '-1.5e2'::float8, '1.25'::numeric, CAST('7' AS smallint);
-- refused: no cast as a call
SELECT int4('8');
SELECT 't'::boolean, 'yes'::boolean, 'OFF'::boolean, 1::boolean, true::int, false::text;
SELECT 2.5::int, 3.5::int, (-2.5)::int, 3.5::float8::int, 2.7::bigint;
SELECT avg(commit_count)::int, (sum(commit_count) / 7.0)::int, avg(commit_count)::numeric(6, 2) FROM pull_requests;
SELECT 1.005::numeric(5, 2), 12.5::numeric(3), '0.125'::numeric(4, 2), 0.1::float8::numeric;
SELECT title::varchar(10), CAST(title AS varchar), number::varchar(2), author::char(3) FROM pull_requests;
SELECT 0.1::float, 0.1::real, 16777217::float, 0.1::double precision, 16777217::float(24);
SELECT 1.0::float8::text, 1e20::float8::text, 0.00001::float8::text, 1.5::numeric(5, 3)::text;
SELECT 'NaN'::float8, 'Infinity'::float8, '-inf'::float8::text, 'NaN'::float8 = 'NaN'::float8;
SELECT opened_on::text, captured_at::text, captured_at::timestamp::text, is_merged::text FROM pull_requests;
SELECT timestamp '2026-01-02 03:04:05.60'::text, timestamp '2026-01-02 03:04:05.6'::timestamp(0), time '03:04'::text;
SELECT ARRAY['1', '2']::int[], ARRAY[1.6, 2.4]::int[], ARRAY[1, 2]::text[];
SELECT repo FROM pull_requests WHERE number = '101' AND is_merged = 't' AND commit_count > '03';
SELECT count(*) FROM pull_requests WHERE number < '99' OR commit_count IN ('1', '02');
SELECT pg_typeof(number)::text, pg_typeof(title)::text, pg_typeof(captured_at)::text, pg_typeof(labels)::text FROM pull_requests WHERE author = 'ghost';

-- arithmetic
SELECT 7 / 2, -7 / 2, 7 % 3, -7 % 3, 7 / 2.0, 7.5 % 2, mod(7, -3), div(7, 2);
SELECT 2 ^ 10, 2 ^ 0.5, 2 ^ -1, 2 ^ 3 ^ 2, -2 ^ 2, 2 * 3 ^ 2;
SELECT power(2, 62), power(2, -2), power(commit_count, 0.5), commit_count ^ 2 FROM pull_requests WHERE author = 'ghost';
SELECT 2 + 3 * 4, 10 - 2 - 3, 100 / 10 / 5, 'n' || 1 + 2, NOT 1 = 2, true OR false AND false, 1 = 1 IS TRUE;
SELECT 6 & 3, 6 | 3, 6 # 3, 1 << 4, 256 >> 2, 1 << 2 + 1, 1 | 2 & 0;
-- refused: no ~x
SELECT ~6;
SELECT 0.1::numeric + 0.2::numeric = 0.3::numeric, 0.1::float8 + 0.2::float8 = 0.3::float8, 1.10 * 3, 1 / 3.0, 2.00 / 3;
SELECT round(2.5), round(-2.5), round(1234.567, 2), round(1234.567, -2), trunc(-1.99), trunc(1.999, 2);
SELECT ceil(-1.5), floor(-1.5), ceiling(1.2), abs(-3), sign(-0.5);
-- refused: no prefix operators
SELECT @ -4, |/ 16.0;
SELECT sqrt(2), cbrt(27), exp(1), ln(10), log(1000), log(2, 8), pi(), degrees(pi()), atan2(1, 2);
SELECT gcd(12, 18), lcm(4, 6), factorial(10), width_bucket(5.5, 0, 10, 5);
SELECT n, width_bucket(n / 10.0, 0, 1, 10), width_bucket(0.7, 0, 1, 10) AS c FROM generate_series(-1, 11) t(n);
SELECT sum(r) / 4 FROM (SELECT row_number() OVER () AS r FROM generate_series(1, 6)) t;
SELECT 2147483647::bigint + 1, 9223372036854775807 - 1, 1e3;
-- refused: past bigint
SELECT 9223372036854775808 - 9223372036854775807;
SELECT commit_count / nullif(number - 100, 0), CASE WHEN number = 100 THEN 0 ELSE 1000 / (number - 100) END FROM pull_requests;
SELECT sum(github_id), avg(github_id), sum(number * 1.5), sum(number::numeric / 7) FROM pull_requests;
-- refused: no SYMMETRIC
SELECT number FROM pull_requests WHERE number BETWEEN SYMMETRIC 104 AND 101;

-- names
SELECT 1, 1, 'a', 'a', NULL, NULL;
SELECT count(*), count(*), max(number), max(number) FROM pull_requests;
SELECT number, number, number::text, number::bigint FROM pull_requests;
SELECT a.number, b.number, a.repo AS x, b.repo AS x FROM pull_requests a JOIN pull_requests b ON a.number = b.number + 30;
SELECT *, label FROM pr_labels;
SELECT count(*) FROM (SELECT 1, 1, repo, repo FROM repositories) t;
SELECT 1 AS abort, 2 AS select, 3 AS end, 4 AS user, 5 AS "Two Words";
SELECT abort FROM (SELECT number AS abort FROM pull_requests) t ORDER BY abort;
SELECT count(*) total, min(position) first, max(value) value, min(key) name FROM meta;
SELECT P.Number, "author" FROM PULL_REQUESTS p /* a /* nested */ comment */ WHERE p.STATE IS NULL;
-- refused: an alias names all columns or none
SELECT a, b FROM pr_labels AS l(a, b);

-- lateral joins over equal outer rows
SELECT x, y, n FROM (VALUES (1), (1)) t(x), LATERAL (SELECT y, count(*) n FROM (VALUES (1), (1)) u(y) WHERE y = x GROUP BY y) s;
-- refused: a value computed from a row that a LEFT JOIN fills in
SELECT number, e FROM pull_requests LEFT JOIN LATERAL (SELECT coalesce(e, 'none') e FROM unnest(labels) e) s ON true;
SELECT (SELECT count(*) FROM (VALUES (1)) u(y) WHERE y > x) FROM (SELECT ceil(v) x FROM (VALUES (-0.5), (5.0)) t(v)) t;
-- refused: an aggregate of outer columns alone
SELECT (SELECT sum(x)) FROM (VALUES (1), (2)) t(x);

-- exact numbers
SELECT greatest(x, 15), CASE WHEN x < 16 THEN 'low' END FROM (SELECT round(number::numeric / 7, 2) x FROM pull_requests ORDER BY 1 LIMIT 40) t;
SELECT 99999999999999.99::numeric(20, 2)::text, 98765432.1::numeric(30, 12)::text, (-1234567890.12)::numeric::text;
SELECT ('{0.00000000001,1.123456789012}'::numeric[])[2]::text, round(10000000000000000::numeric(38, 0) / 7)::text;
SELECT (extract(month FROM opened_on) - 2) / 2, extract(year FROM opened_on) / 10 FROM pull_requests;

-- intervals by their length
SELECT max(i), min(i), (array_agg(i ORDER BY i))[1] FROM (VALUES (interval '48 hours'), (interval '1 day'), (NULL)) t(i);
SELECT i FROM (VALUES (interval '48 hours'), (interval '1 day'), (interval '1 month'), (interval '31 days')) t(i) ORDER BY i;
SELECT greatest(timestamp '2026-12-01' - timestamp '2026-01-01', interval '1 month'), interval '24 hours' IN (interval '1 day', interval '2 days');
SELECT repo, number, rank() OVER (ORDER BY merged_at - opened_at) FROM pull_requests;

-- quoted literals among other types
SELECT max(CASE WHEN is_merged THEN commit_count ELSE '0' END) FROM pull_requests;
SELECT max(x) FROM (SELECT number x FROM pull_requests UNION ALL SELECT '99') t;

-- expressions that differ only in a cast
SELECT count(DISTINCT captured_at) a, count(DISTINCT captured_at::date) b FROM pages;
SELECT captured_at::date, captured_at, sum(n_links), sum(n_links::float) FROM pages GROUP BY 1, 2;
SELECT count(*) OVER (PARTITION BY captured_at) a, count(*) OVER (PARTITION BY captured_at::date) b FROM pages;

-- conditions that guard others
SELECT count(*) FROM pull_requests WHERE cardinality(labels) > 0 AND commit_count / cardinality(labels) > 2;
SELECT count(*) FROM pull_requests WHERE cardinality(labels) > 0 AND commit_count::float / cardinality(labels) > 2;
SELECT count(*) FROM (SELECT split_part(url, '/', 7) s FROM links WHERE split_part(url, '/', 7) ~ '^[0-9]{1,5}$') t WHERE s::int > 110;

-- other spellings
SELECT array_remove(reviewers, merged_by), array_remove(ARRAY['a', NULL], NULL), array_replace(ARRAY['a', NULL], NULL, 'b') FROM pull_requests;
SELECT repo, is_merged, count(*) FROM pull_requests GROUP BY ROLLUP (1, 2);
SELECT ROW(1, NULL::int) = ROW(1, NULL::int), '{"2024": [5]}'::jsonb #>> '{2024,0}', "isnull" FROM (SELECT 1 AS "isnull") t;
SELECT count(*) BETWEEN 400 AND 600 FROM generate_series(1, 1000) WHERE random() > ALL (ARRAY[0.5, 0.5, 0.5, 0.5]);
-- refused: random values in a WITH query that is used twice
WITH s AS (SELECT page_id FROM pages ORDER BY random() LIMIT 10) SELECT count(*) FROM s JOIN s t USING (page_id);

-- shares of sums
SELECT sum(place) / 7, sum(size) / 7 FROM (SELECT row_number() OVER () place, cardinality(labels) + 1 size FROM pull_requests) t;
SELECT round(sum(number)::numeric, 2) / 13, sum(number::numeric(18, 2)) / 13 FROM pull_requests;
SELECT sum(merged) / sum(opened), 100 * sum(merged) / sum(opened), sum(merged) % 7 FROM (SELECT count(*) opened, count(merged_on) merged FROM pull_requests GROUP BY author) t;
SELECT author, count(*) / sum(count(*)) OVER (), sum(commit_count) / count(*) FROM pull_requests GROUP BY author;
SELECT sum(CASE WHEN is_merged THEN 1 ELSE 0 END) / count(*), sum(number + 1) / 7, sum(number::bigint) / 7, sum(merged_on - opened_on) / 7 FROM pull_requests;
WITH a AS (SELECT repo, count(*) n FROM pull_requests GROUP BY 1), b(total) AS (SELECT sum(n) FROM a) SELECT repo, n / total, n / (SELECT sum(n) FROM a) FROM a, b;
WITH a AS (SELECT sum(number::bigint) s FROM pull_requests) SELECT coalesce(s, 0) / 11, -s / 11, abs(s) / 11, nullif(s, 0) / 11, greatest(s, 1) / 11, CASE WHEN s < 0 THEN 1 ELSE s END / 11, s::bigint / 11 FROM a;
SELECT x / 11 FROM (SELECT 3 x UNION ALL SELECT sum(number::bigint) FROM pull_requests) t;
SELECT max(s) / 11, min(previous) / 11 FROM (SELECT s, lag(s) OVER (ORDER BY s) previous FROM (SELECT sum(github_id % 100) s FROM pull_requests GROUP BY author) t) u;
SELECT author FROM pull_requests GROUP BY author HAVING sum(commit_count::bigint) / count(*) > 4 ORDER BY sum(number::bigint) / 1000, author;
SELECT s, (SELECT count(*) FROM pull_requests WHERE commit_count < s / 1000) FROM (SELECT sum(number::bigint) / 3 s FROM pull_requests GROUP BY repo) t;
SELECT share FROM (SELECT sum(number::bigint) s FROM pull_requests) t, LATERAL (SELECT s / 11 AS share) l;
SELECT sum(n) / 4, sum(b) / 4 FROM generate_series(1, 5) n, generate_series(1::bigint, 2) b;
SELECT s / 4 FROM (SELECT unnest(array_agg(s)) s FROM (SELECT sum(3::bigint) s) t) u;
SELECT floor(number) / 8, round(number) / 8, round(number, 1) / 8, sign(number) / 2, power(number, 2) / 8 FROM pull_requests;

-- parts of dates through subqueries
SELECT ceil(m / 3), y / 10 FROM (SELECT extract(month FROM opened_on) m, date_part('year', opened_on) y FROM pull_requests) t;
SELECT m / 4, count(*) FROM (SELECT DISTINCT ON (number) extract(month FROM opened_on) m FROM pull_requests ORDER BY number, repo) t GROUP BY ROLLUP (m / 4);
SELECT max(extract(day FROM opened_on)) / 4, sum(extract(dow FROM opened_on)) / count(*), max(extract(day FROM opened_on)::int) / 4 FROM pull_requests;
SELECT x / 2 FROM (VALUES (extract(month FROM date '2026-05-01')), (3)) t(x);

-- decimal fractions
SELECT 0.1 + 0.2 = 0.3, 7 >= 0.07 * 100, floor(0.29 * 100), ceil(0.07 * 100), 1.1 * 1.1 = 1.21, 1 - 0.9 = 0.1, 0.3 % 0.1, mod(0.7, 0.1), trunc(0.29, 2);
SELECT count(*) FROM generate_series(1, 2000) n WHERE n * 0.07 = (n * 7) / 100 OR n * 1.1 IN (3.3, 7.7);
SELECT sum(x) = 1, avg(x) = 0.1, count(DISTINCT x * 3 - 0.3) FROM (SELECT 0.1 x FROM generate_series(1, 10)) t;
SELECT n, sum(0.1) OVER (ORDER BY n) = n * 0.1 FROM generate_series(1, 30) n;
SELECT x * 3 = 0.3, CASE WHEN x = 1 THEN 1 ELSE x END + 0.2 = 0.3 FROM (VALUES (1), (0.1), (NULL)) t(x);
SELECT x + 0.2 = 0.3 FROM (SELECT 1 x UNION ALL SELECT 0.1) t;
SELECT 0.1::float8 + 0.2 = 0.3, 7::numeric * 0.1 = 0.7, 2.5::float8::int, (0.5 * 5)::int, (0.285 * 100)::int;
WITH RECURSIVE t(x, y) AS (SELECT 0.0, 1.0 UNION ALL SELECT x + 0.1, y * 1.05 FROM t WHERE x < 1) SELECT count(*), max(y) FROM t;
SELECT lag(number, 1, 0.5) OVER (ORDER BY repo, number) FROM pull_requests;
-- refused: the ends of the frame would be floats
SELECT count(*) OVER (ORDER BY number * 0.1 RANGE 0.1 PRECEDING) FROM pull_requests;

-- the text of a decimal
SELECT round(75.0, 1) || '%', (1.10 * 3)::text, concat(2 * 0.5, ' ', 2.50), round(2.5)::text, format('%s', 0.1 + 0.2);
SELECT author, share || '%' FROM (SELECT author, round(100.0 * count(merged_on) / count(*), 1) share FROM pull_requests GROUP BY 1) t;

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
SELECT repo, number FROM pull_requests WHERE (repo, number) NOT IN (SELECT repo, number FROM pr_labels);
SELECT a, b, (a, b) IN (SELECT * FROM (VALUES (1, 1), (2, NULL)) u), (a, b) <> ALL (SELECT 1, 1) FROM (VALUES (1, 1), (1, 2), (2, 2), (1, NULL), (3, NULL), (NULL, NULL)) t(a, b);
SELECT repo, number FROM pull_requests WHERE (repo, opened_on) IN (SELECT repo, max(opened_on) FROM pull_requests GROUP BY repo) OR number = 100;
SELECT count(*) FROM links l WHERE url NOT IN (SELECT url FROM links m WHERE m.host = l.host AND m.position < 5);
SELECT number, milestone IN (SELECT milestone FROM pull_requests q WHERE q.author = p.merged_by), milestone NOT IN (SELECT milestone FROM pull_requests q WHERE q.number < p.number - 20) FROM pull_requests p;

-- LATERAL with LIMIT
SELECT p.number, s.number FROM pull_requests p, LATERAL (SELECT number FROM issues i ORDER BY abs(i.number - p.number), number LIMIT 2) s;
SELECT x, y FROM (VALUES (1), (1), (NULL), (9)) t(x) LEFT JOIN LATERAL (SELECT y FROM generate_series(1, 5) y WHERE y > coalesce(x, 2) ORDER BY y DESC LIMIT 2 OFFSET 1) s ON y > 3;
SELECT r.repo, a.* FROM (SELECT repo FROM repositories ORDER BY repo LIMIT 2) r JOIN LATERAL (SELECT author, count(*) n FROM pull_requests p WHERE p.repo = r.repo GROUP BY 1 ORDER BY n DESC, author LIMIT 2) a ON true;
SELECT number, l FROM pull_requests, LATERAL (SELECT l FROM unnest(labels) l ORDER BY l LIMIT 1) s;

-- DISTINCT ON before a set operation
SELECT DISTINCT ON (a) b FROM (VALUES (1, 7), (2, 7), (3, 7)) t(a, b) EXCEPT ALL SELECT 7;
SELECT DISTINCT ON (a) b FROM (VALUES (1, 7), (2, 7), (3, 7)) t(a, b) INTERSECT ALL VALUES (7), (7);

-- two spellings of one interval
SELECT count(DISTINCT i), count(*) FILTER (WHERE i IN (SELECT interval '1440 minutes')) FROM (VALUES (interval '1 day'), (interval '24 hours'), (interval '1 hour')) t(i);
SELECT i, count(*) FROM (VALUES (interval '1 day'), (interval '24 hours'), (NULL)) t(i) GROUP BY i;
SELECT DISTINCT i, count(*) OVER (PARTITION BY i) FROM (VALUES (interval '1 day'), (interval '24 hours')) t(i);
SELECT DISTINCT ON (i) n FROM (VALUES (interval '1 day', 1), (interval '24 hours', 2), (interval '2 hours', 3)) t(i, n) ORDER BY i, n;
VALUES (interval '1 day'), (interval '24 hours') EXCEPT ALL SELECT interval '1440 minutes';
SELECT interval '1 day' UNION SELECT interval '24 hours';

-- a cast has its column's name
SELECT max(captured_at), min(number) FROM (SELECT captured_at::date, CAST(p.number AS text) FROM pull_requests p) t;
WITH t AS (SELECT captured_at::date, count(*) FROM pages GROUP BY captured_at::date ORDER BY captured_at::date) SELECT captured_at FROM t;
SELECT commit_count::text FROM pull_requests ORDER BY -commit_count;

-- a result with the name of a table's column
SELECT -number AS number FROM pull_requests ORDER BY number + 0 LIMIT 3;
SELECT author, sum(commit_count) AS commit_count, count(*) FROM pull_requests GROUP BY author ORDER BY -sum(commit_count), commit_count, author;
SELECT DISTINCT ON (author) lower(author) AS author, -p.number AS number FROM pull_requests p JOIN pages USING (page_id) ORDER BY author, abs(number - 120), number;
SELECT top.number AS sample FROM pull_requests top ORDER BY sample;

-- quoted literals among the arguments of coalesce
SELECT coalesce(merged_on, '2026-01-02'), coalesce(merged_at, '2026-01-02 10:00'), coalesce(merged_at - opened_at, '1 day'), coalesce(labels, '{}') FROM pull_requests;
SELECT greatest(opened_on, '2026-01-02'), least('9', commit_count), coalesce(milestone_number, '0') + 1, coalesce(author_is_bot, 'f') FROM pull_requests;

-- in Los Angeles
SET TIME ZONE 'America/Los_Angeles';
SELECT date_bin('1 day', captured_at, '2020-01-01') FROM pages;

-- errors of a total
SELECT (sum(x) OVER ())::bigint FROM (VALUES (9223372036854775807), (1)) t(x);
SELECT sum(x)::bigint FROM (VALUES (9223372036854775807), (1)) t(x);

-- errors in arithmetic
SELECT 1 / 0;
SELECT 1 % 0;
SELECT 1.0 / 0;
SELECT 1::float8 / 0;
SELECT commit_count / (number - 100) FROM pull_requests;
SELECT 9223372036854775807 + 1;
SELECT 2147483647::int + 1::int;
SELECT number * number * number * number * number FROM pull_requests;
SELECT github_id * github_id FROM pull_requests;
SELECT sqrt(-1);
SELECT ln(0);

-- errors in casts
SELECT 'abc'::int;
SELECT '1.5'::int;
SELECT author::int FROM pull_requests;
SELECT github_id::int FROM pull_requests;
SELECT 1000::numeric(4, 2);
SELECT 'maybe'::boolean;
SELECT '2026-02-30'::date;
SELECT to_date('2026-13-01', 'YYYY-MM-DD');
SELECT '{1,2'::int[];
SELECT '{"a":'::jsonb;
SELECT count(*) FROM pull_requests WHERE number = 'abc';

-- errors of unrelated types
SELECT count(*) FROM pull_requests WHERE opened_on > 2026-01-01;
SELECT count(*) FROM pull_requests WHERE opened_on BETWEEN 2025 AND 2027;
SELECT count(*) FROM pull_requests WHERE opened_on IN (20260101);
SELECT count(*) FROM pull_requests WHERE opened_on IN (SELECT number FROM issues);
SELECT count(*) FROM pull_requests WHERE captured_at > 0;
SELECT count(*) FROM pull_requests WHERE merged_at - opened_at > 7;
SELECT count(*) FROM pull_requests WHERE number::text > 99;
SELECT count(*) FROM pull_requests WHERE number LIKE '1%';
SELECT coalesce(merged_on, 0) FROM pull_requests;
SELECT coalesce(milestone, number) FROM pull_requests;
SELECT CASE WHEN is_merged THEN number ELSE 'none' END FROM pull_requests;
SELECT opened_on FROM pull_requests UNION SELECT number FROM pull_requests;
SELECT length(number) FROM pull_requests;
SELECT lower(labels) FROM pull_requests;
SELECT 20260101::date;
SELECT captured_at::float8 FROM pages;
SELECT (merged_at - opened_at)::bigint FROM pull_requests;
SELECT lag(opened_on, 1, 0) OVER (ORDER BY number) FROM pull_requests;
SELECT opened_on > ALL (SELECT 1) FROM pull_requests;

-- errors in queries
SELECT (SELECT number FROM pull_requests);
SELECT (SELECT sha FROM pr_commits c WHERE c.page_id = p.page_id) FROM pull_requests p;
SELECT missing FROM pages;
SELECT * FROM missing;
SELECT number FROM pull_requests p JOIN pr_labels l ON p.repo = l.repo;
SELECT author, count(*) FROM pull_requests;
SELECT repo FROM pull_requests WHERE count(*) > 1;
SELECT 1 UNION SELECT 1, 2;
SELECT number FROM pull_requests LIMIT -1;
SELECT title ~ '(' FROM pull_requests;
SELECT substr('abc', 1, -1);
SELECT captured_at AT TIME ZONE 'Moon/Ferry' FROM pull_requests;
SELECT date_trunc('fortnight', captured_at) FROM pull_requests;
