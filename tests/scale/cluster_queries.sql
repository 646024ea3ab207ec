-- Queries that could go wrong only on a cluster, over the tables of tests/harness/differential/tables.py.
-- The layout is that of tests/query/postgres_queries.sql.

-- window settings
SELECT id, count(*) FILTER (WHERE is_urgent) OVER (PARTITION BY team ORDER BY id) a FROM tickets;
SELECT id, sum(points) FILTER (WHERE replies > 2) OVER (ORDER BY id ROWS 2 PRECEDING) a FROM tickets;
SELECT id, count(DISTINCT points) OVER (PARTITION BY team) a FROM tickets;
SELECT id, count(DISTINCT points) OVER (ORDER BY id ROWS 3 PRECEDING) a FROM tickets;
SELECT id, lag(points) IGNORE NULLS OVER (ORDER BY id) a, first_value(title) IGNORE NULLS OVER (ORDER BY id ROWS 2 PRECEDING) b FROM tickets;
SELECT id, lag(points, 2) OVER (ORDER BY id) a, lag(points, 2) OVER (ORDER BY id DESC) b, lead(points) OVER (ORDER BY id DESC) c FROM tickets;
SELECT id, nth_value(points, 2) OVER (ORDER BY id) a, nth_value(points, 2) OVER (ORDER BY id DESC) b FROM tickets;
SELECT id, nth_value(points, 2) OVER (ORDER BY id DESC) a, nth_value(points, 3) OVER (ORDER BY id) b FROM tickets;
SELECT id, first_value(points) OVER (ORDER BY id) a, last_value(points) OVER (ORDER BY id DESC) b, first_value(points) OVER (ORDER BY id DESC) c FROM tickets;
SELECT id, array_agg(id) OVER (ORDER BY id ROWS 2 PRECEDING) a, array_agg(id) OVER (ORDER BY id DESC ROWS 2 PRECEDING) b FROM tickets;
SELECT id, count(*) OVER (ORDER BY opened_at RANGE BETWEEN INTERVAL '30 days' PRECEDING AND CURRENT ROW) a, sum(id) OVER (ORDER BY replies GROUPS 1 PRECEDING) b FROM tickets;
SELECT id, sum(id) OVER (ORDER BY hours RANGE BETWEEN 1.5 PRECEDING AND 0.25 FOLLOWING) a, ntile(4) OVER (ORDER BY id) b FROM tickets;
SELECT * FROM tickets QUALIFY row_number() OVER (PARTITION BY team ORDER BY id DESC) <= 2;

-- aggregate settings
SELECT team, array_agg(id ORDER BY id) a, array_agg(id ORDER BY id DESC) b, string_agg(title, ',' ORDER BY id DESC) c FROM tickets GROUP BY 1;
SELECT team, first_value(title ORDER BY id) a, last_value(title ORDER BY id) b, first_value(points ORDER BY id DESC) IGNORE NULLS c FROM tickets GROUP BY 1;
SELECT array_agg(id ORDER BY id DESC) a, last_value(points ORDER BY id DESC) b, nth_value(id, 2 ORDER BY id DESC) c FROM (SELECT * FROM tickets ORDER BY id LIMIT 9) t;
SELECT array_agg(id) a, string_agg(title, '/') b FROM (SELECT * FROM tickets ORDER BY id DESC LIMIT 30) t;
SELECT team, array_agg(DISTINCT points ORDER BY points) a, count(DISTINCT title) b, sum(DISTINCT replies) FILTER (WHERE id > 9) c FROM tickets GROUP BY 1;
SELECT team, is_urgent, grouping(team, is_urgent) g, count(*) n FROM tickets GROUP BY CUBE (team, is_urgent);
SELECT count(*) n FROM tickets WHERE id < 0 GROUP BY GROUPING SETS ((), (team));
SELECT team, max(id) m FROM tickets GROUP BY 1 ORDER BY 2 DESC LIMIT 2;
SELECT count(*) n FROM (SELECT DISTINCT team FROM tickets LIMIT 4) t;

-- limits
SELECT id FROM tickets ORDER BY id DESC OFFSET 33;
SELECT id FROM tickets ORDER BY id LIMIT 0;
SELECT count(*) n, count(id) m FROM (SELECT id FROM tickets LIMIT 17) t;
SELECT count(*) n FROM (SELECT id FROM tickets WHERE replies > 0 LIMIT 7 OFFSET 3) t GROUP BY id > 0;
SELECT t.id, p.id p FROM (SELECT * FROM tickets ORDER BY id DESC LIMIT 15) t JOIN payments p ON p.ticket_id = t.id;
SELECT t.id, p.id p FROM (SELECT * FROM tickets ORDER BY id LIMIT 15 OFFSET 4) t LEFT JOIN (SELECT * FROM payments ORDER BY ticket_id, id LIMIT 20) p ON p.ticket_id = t.id;
SELECT count(*) n FROM (SELECT id FROM tickets LIMIT 5) t, (SELECT id FROM payments LIMIT 4) p WHERE t.id + p.id > 0;
SELECT count(*) n FROM (SELECT t.id FROM tickets t LEFT JOIN payments p ON p.ticket_id = t.id LIMIT 11) j;
SELECT count(*) n FROM ((SELECT id FROM tickets LIMIT 3) UNION ALL (SELECT id FROM payments LIMIT 4) UNION ALL (VALUES (1), (2), (3) LIMIT 2)) u;
SELECT * FROM (SELECT id FROM tickets ORDER BY id DESC) t WHERE id % 2 = 0 ORDER BY id DESC LIMIT 5 OFFSET 2;

-- NULL keys
SELECT t.id, p.id p FROM tickets t JOIN payments p ON t.team IS NOT DISTINCT FROM p.team;
SELECT t.id, p.id p FROM tickets t FULL JOIN payments p ON t.team IS NOT DISTINCT FROM p.team AND t.id IS NOT DISTINCT FROM p.ticket_id;
SELECT team, due_on FROM tickets EXCEPT SELECT team, paid_on FROM payments;
SELECT team FROM tickets INTERSECT ALL SELECT team FROM payments;
SELECT id FROM tickets WHERE id NOT IN (SELECT ticket_id FROM payments);
SELECT id FROM tickets WHERE points NOT IN (SELECT ticket_id FROM payments WHERE ticket_id IS NOT NULL);
SELECT id FROM tickets WHERE points NOT IN (SELECT ticket_id FROM payments WHERE id < 0);
SELECT id FROM tickets t WHERE points NOT IN (SELECT ticket_id FROM payments p WHERE p.team = t.team);
SELECT id, points NOT IN (SELECT seats FROM teams) a FROM tickets;

-- joins
SELECT t.id, u.id u FROM tickets t JOIN tickets u ON t.tags = u.tags;
SELECT t.id, u.id u FROM tickets t JOIN tickets u ON t.closed_at - t.opened_at = u.closed_at - u.opened_at;
SELECT t.id, u.id u FROM tickets t JOIN tickets u ON t.opened_at::time = u.opened_at::time;
SELECT t.id, u.id u FROM tickets t JOIN tickets u ON t.opened_at = u.closed_at;
SELECT t.id, u.id u FROM tickets t JOIN tickets u ON t.hours * 0 * (t.id - 20) = u.hours * 0 AND t.replies = u.replies;
SELECT t.id, p.id p FROM tickets t FULL JOIN payments p ON t.team = p.team AND p.cents > t.points * 50;
SELECT id FROM tickets t WHERE id < 3 OR EXISTS (SELECT 1 FROM payments p WHERE p.team = t.team AND p.cents > t.points * 90);
SELECT g.team, m.id, p.id p FROM teams m LEFT JOIN (SELECT team, count(*) n FROM tickets GROUP BY 1) g ON g.n > m.seats JOIN payments p ON p.team = g.team;
SELECT g.team, count(*) n FROM teams m FULL JOIN (SELECT team, count(*) n FROM tickets GROUP BY 1) g ON g.n > m.seats GROUP BY 1;
SELECT p.team, count(*) n FROM tickets t FULL JOIN payments p ON t.team = p.team GROUP BY 1;

-- join keys that span batches
SET datafusion.execution.batch_size = 2; SELECT id FROM tickets WHERE date_trunc('year', opened_at) IN (SELECT date_trunc('year', paid_at) FROM payments);
SET datafusion.execution.batch_size = 2; SELECT opened_at::time a, closed_at - opened_at b FROM tickets INTERSECT SELECT opened_at::time, closed_at - opened_at FROM tickets WHERE id > 5;
SET datafusion.execution.batch_size = 2; SELECT id FROM tickets WHERE coalesce(hours, 'NaN') IN (SELECT coalesce(price, 'NaN') FROM payments);

-- what one stage knows and the next does not
SELECT id, rank() OVER (PARTITION BY team ORDER BY id) r FROM tickets WHERE team = 'core';
SELECT id, lag(id) OVER (PARTITION BY k ORDER BY id) r FROM (SELECT id, 1 k FROM tickets) t;
SELECT id, cume_dist() OVER (PARTITION BY k) r FROM (SELECT id, 1 k FROM tickets ORDER BY id LIMIT 9) t;
SELECT t.replies, count(*) n FROM (SELECT * FROM tickets WHERE points = replies) t JOIN payments p ON p.id = t.points GROUP BY 1;
SELECT t.id, m.id m FROM (SELECT * FROM tickets WHERE points = replies) t JOIN payments p ON p.id = t.points JOIN teams m ON m.id = t.replies;
SELECT t.id, t.r, p.id p FROM (SELECT id, row_number() OVER (ORDER BY id) r FROM tickets) t JOIN payments p ON p.ticket_id = t.id;
SELECT 2 k, id FROM tickets UNION ALL SELECT 1, id FROM payments ORDER BY 1, 2;

-- unions
SELECT team, count(*) n FROM (SELECT team FROM tickets GROUP BY 1 UNION ALL SELECT team FROM payments GROUP BY 1) u GROUP BY 1;
SELECT count(*) n FROM (SELECT DISTINCT team FROM tickets) t UNION ALL SELECT count(*) FROM (SELECT id FROM payments LIMIT 9) p UNION ALL SELECT id FROM teams;
SELECT t.id FROM tickets t, teams m WHERE m.id < 3 UNION ALL SELECT p.id FROM payments p JOIN teams m ON m.seats > p.id UNION ALL SELECT 1;
SELECT m.id FROM teams m, (SELECT 1 k UNION ALL SELECT id FROM payments) u UNION ALL SELECT id FROM tickets WHERE false;

-- scalar subqueries
SELECT id FROM tickets WHERE points > (SELECT avg(seats) FROM teams WHERE seats < (SELECT max(seats) FROM teams));
SELECT id, (SELECT team FROM teams WHERE id < 0) a, (SELECT tags FROM tickets WHERE id = 2) b FROM teams;
SELECT id, (SELECT team FROM teams) a FROM tickets;
SELECT id, (SELECT p.id FROM payments p WHERE p.team = t.team) a FROM tickets t;
SELECT team, sum(points - (SELECT min(id) FROM teams)) a FROM tickets GROUP BY 1 HAVING count(*) > (SELECT count(*) FROM teams);

-- literals and types
SELECT id, 1.50 a, 'NaN'::float8 b, '-0'::float8 c, NULL d, ARRAY[[1, NULL], [2, 3]] e, INTERVAL '1 month -2 days 3.5 seconds' f, '\x00ff'::bytea g, ARRAY[]::text[] h, TIME '23:59:59.5' i, 12345678901234567890123 j FROM teams;
SELECT id, named_struct('team', team, 'n', seats) a, map(['k'], [id]) b, json_build_object('a', team) -> 'a' c FROM teams ORDER BY id;
SELECT json_build_object('a', team) -> 'a' a, count(*) n FROM tickets GROUP BY 1;
SELECT id, unnest(tags) a, unnest(ARRAY[1, 2]) b FROM tickets;
SELECT t.id, tag, n FROM tickets t LEFT JOIN LATERAL unnest(t.tags) WITH ORDINALITY u(tag, n) ON true;
SELECT id, TRY_CAST(title AS int) a, title ILIKE 'FIX%' b, title NOT SIMILAR TO '%(tea|CPU)%' c, title !~* 'ferry' d, points NOT IN (1, 2, 3, 5, NULL) e FROM tickets;
SELECT count(DISTINCT now() + id * INTERVAL '0 seconds') a, bool_and(opened_at < now() + INTERVAL '99 years') b, count(DISTINCT random()) c FROM tickets;

-- time zones
SET TIME ZONE 'Asia/Kolkata'; SELECT id, opened_at, opened_at::date a, due_on::timestamptz b, to_char(opened_at, 'HH24:MI TZ') c, date_trunc('day', closed_at) d, opened_at::text e FROM tickets;
SET TIME ZONE 'America/New_York'; SELECT id, to_timestamp(points) a, to_timestamp(due_on::text, 'YYYY-MM-DD') b, to_timestamp(due_on::text) c, (due_on::text || ' 02:30')::timestamptz d FROM tickets;
SET TIME ZONE 'America/New_York'; SELECT id, from_unixtime(points) a, to_unixtime(due_on::text) b, to_timestamp_millis(due_on::text) c, age(opened_at, closed_at) d FROM tickets;
SELECT id, to_timestamp(points) a, to_timestamp(due_on::text) b, from_unixtime(points) c FROM tickets;

-- errors of a task
SELECT id / (replies - 2) a FROM tickets;
SELECT title::int a FROM tickets;
SELECT title::date a FROM tickets;
SELECT points * 9223372036854775807 a FROM tickets;
SELECT sum(points + 9223372036854775000) a FROM tickets;
SELECT title ~ (team || '(') a FROM tickets;
SELECT ln(replies - 3) a FROM tickets;

-- parts that only the client can run
SELECT n, count(t.id) c FROM generate_series(1, 5) g(n) LEFT JOIN tickets t ON t.replies = n GROUP BY 1;
WITH RECURSIVE r(id) AS (SELECT min(id) FROM tickets UNION ALL SELECT t.id FROM r JOIN tickets t ON t.id = r.id * 2) SELECT * FROM r;
WITH first AS (SELECT id FROM tickets LIMIT 5) SELECT count(*) n FROM first a JOIN first b USING (id);
SELECT id, current_setting('TimeZone') a, pg_typeof(points)::text b FROM tickets ORDER BY id DESC;
SELECT count(*) n FROM information_schema.columns c JOIN teams m ON c.ordinal_position = m.id;
CREATE TABLE mine AS SELECT team, count(*) n FROM tickets GROUP BY 1; CREATE VIEW big AS SELECT * FROM mine WHERE n > 5; SELECT p.id, n FROM payments p JOIN big USING (team);
