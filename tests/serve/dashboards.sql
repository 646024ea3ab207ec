-- What Metabase and Grafana ask a Postgres server, for test_dashboards.py. Each query has the catalogs,
-- functions and constructs of the tool's own; the aliases and the layout differ.

-- name: schemas
-- Metabase, through JDBC's getSchemas.
SELECT nspname AS "TABLE_SCHEM", current_database() AS "TABLE_CATALOG"
FROM pg_catalog.pg_namespace
WHERE nspname <> 'pg_toast'
    AND (nspname !~ '^pg_temp_' OR nspname = (pg_catalog.current_schemas(true))[1])
    AND (nspname !~ '^pg_toast_temp_'
        OR nspname = replace((pg_catalog.current_schemas(true))[1], 'pg_temp_', 'pg_toast_temp_'))
ORDER BY "TABLE_SCHEM";

-- name: tables
-- Metabase, as it syncs a database.
SELECT "space"."nspname" AS "schema", "class"."relname" AS "name",
    CASE "class"."relkind" WHEN 'r' THEN 'TABLE' WHEN 'v' THEN 'VIEW' ELSE NULL END AS "type",
    "note"."description" AS "description", NULLIF("stats"."n_live_tup", 0) AS "estimate"
FROM "pg_catalog"."pg_class" AS "class"
INNER JOIN "pg_catalog"."pg_namespace" AS "space" ON "class"."relnamespace" = "space"."oid"
LEFT JOIN "pg_catalog"."pg_description" AS "note"
    ON ("class"."oid" = "note"."objoid") AND ("note"."objsubid" = '0') AND ("note"."classoid" = 'pg_class'::regclass)
LEFT JOIN "pg_stat_user_tables" AS "stats"
    ON ("space"."nspname" = "stats"."schemaname") AND ("class"."relname" = "stats"."relname")
WHERE ("space"."nspname" !~ '^pg_') AND ("space"."nspname" <> 'information_schema')
    AND class.relkind IN ('r', 'p', 'v', 'f', 'm') AND ("space"."nspname" IN ('public'))
ORDER BY "type" ASC, "schema" ASC, "name" ASC;

-- name: privileges
-- Metabase, which shows only what it may select from. It uses keywords as aliases.
WITH allowed AS (
    SELECT NULL AS role, r.schemaname AS schema, r.name AS table,
        pg_catalog.has_any_column_privilege(current_user,
            '"' || replace(r.schemaname, '"', '""') || '"."' || replace(r.name, '"', '""') || '"', 'select') AS select,
        pg_catalog.has_any_column_privilege(current_user, '"' || r.schemaname || '"."' || r.name || '"', 'update') AS update,
        pg_catalog.has_any_column_privilege(current_user, '"' || r.schemaname || '"."' || r.name || '"', 'insert') AS insert,
        pg_catalog.has_table_privilege(current_user, '"' || r.schemaname || '"."' || r.name || '"', 'delete') AS delete
    FROM (
        SELECT schemaname, tablename AS name FROM pg_catalog.pg_tables
        UNION SELECT schemaname, viewname AS name FROM pg_catalog.pg_views
        UNION SELECT schemaname, matviewname AS name FROM pg_catalog.pg_matviews
    ) r
    WHERE r.schemaname !~ '^pg_' AND r.schemaname <> 'information_schema'
        AND pg_catalog.has_schema_privilege(current_user, r.schemaname, 'usage')
)
SELECT a.* FROM allowed a;

-- name: enums
-- Metabase, before it describes fields.
SELECT nspname, typname
FROM pg_type kind JOIN pg_namespace space ON space.oid = kind.typnamespace
WHERE kind.oid IN (SELECT DISTINCT enumtypid FROM pg_enum labels);

-- name: fields
-- Metabase's describe-fields. The second half is for materialized views.
SELECT "col"."table_name" AS "table-name", "col"."ordinal_position" - 1 AS "database-position",
    "col"."column_name" AS "name",
    CASE WHEN "col"."udt_schema" IN ('public', 'pg_catalog') THEN FORMAT('%s', "col"."udt_name")
        ELSE FORMAT('"%s"."%s"', "col"."udt_schema", "col"."udt_name") END AS "database-type",
    "keys"."column_name" IS NOT NULL AS "pk?",
    COL_DESCRIPTION(
        CAST(CAST(FORMAT('%I.%I', CAST("col"."table_schema" AS TEXT), CAST("col"."table_name" AS TEXT)) AS REGCLASS) AS OID),
        "col"."ordinal_position") AS "comment",
    "column_default" AS "default",
    (("column_default" IS NOT NULL) AND ("column_default" LIKE '%nextval(%')) OR ("is_identity" <> 'NO') AS "counts",
    "is_generated" = 'ALWAYS' AS "generated",
    (("column_default" IS NULL) OR (LOWER("column_default") = 'null')) AND ("is_nullable" = 'NO') AS "required"
FROM "information_schema"."columns" AS "col"
LEFT JOIN (
    SELECT "rule"."table_schema", "rule"."table_name", "used"."column_name"
    FROM "information_schema"."table_constraints" AS "rule"
    INNER JOIN "information_schema"."key_column_usage" AS "used"
        ON ("rule"."constraint_name" = "used"."constraint_name") AND ("rule"."table_schema" = "used"."table_schema")
        AND ("rule"."table_name" = "used"."table_name")
    WHERE "rule"."constraint_type" = 'PRIMARY KEY'
) AS "keys"
    ON ("col"."table_schema" = "keys"."table_schema") AND ("col"."table_name" = "keys"."table_name")
    AND ("col"."column_name" = "keys"."column_name")
WHERE col.table_schema !~ '^information_schema|catalog_history|pg_' AND ("col"."table_schema" IN ('public'))
UNION ALL
SELECT "class"."relname" AS "table-name", "field"."attnum" - 1 AS "database-position", "field"."attname" AS "name",
    FORMAT('%s', "kind"."typname") AS "database-type", FALSE AS "pk?",
    COL_DESCRIPTION("class"."oid", "field"."attnum") AS "comment",
    NULL AS "default", FALSE AS "counts", FALSE AS "generated", FALSE AS "required"
FROM "pg_catalog"."pg_class" AS "class"
INNER JOIN "pg_catalog"."pg_namespace" AS "space" ON "space"."oid" = "class"."relnamespace"
INNER JOIN "pg_catalog"."pg_attribute" AS "field" ON "field"."attrelid" = "class"."oid"
INNER JOIN "pg_catalog"."pg_type" AS "kind" ON "kind"."oid" = "field"."atttypid"
WHERE ("class"."relkind" = 'm') AND ("field"."attnum" >= 1) AND ("space"."nspname" IN ('public'))
ORDER BY "table-name" ASC, "database-position" ASC;

-- name: foreign keys
-- Metabase's describe-fks.
SELECT "child"."relname" AS "from-table", "child_field"."attname" AS "from-column",
    "parent"."relname" AS "to-table", "parent_field"."attname" AS "to-column"
FROM "pg_constraint" AS "rule"
INNER JOIN "pg_class" AS "child" ON "rule"."conrelid" = "child"."oid"
INNER JOIN "pg_namespace" AS "space" ON "rule"."connamespace" = "space"."oid"
INNER JOIN "pg_attribute" AS "child_field" ON "rule"."conrelid" = "child_field"."attrelid"
INNER JOIN "pg_class" AS "parent" ON "rule"."confrelid" = "parent"."oid"
INNER JOIN "pg_attribute" AS "parent_field" ON "rule"."confrelid" = "parent_field"."attrelid"
WHERE space.nspname !~ '^information_schema|catalog_history|pg_' AND ("rule"."contype" = 'f'::char)
    AND ("child_field"."attnum" = ANY(rule.conkey)) AND ("parent_field"."attnum" = ANY(rule.confkey))
ORDER BY "from-table" ASC;

-- name: version
-- Grafana, as a data source is set up.
SELECT current_setting('server_version_num')::int / 100 AS version;

-- name: timescale
-- Grafana, likewise.
SELECT extversion FROM pg_extension WHERE extname = 'timescaledb';

-- name: on the search path
-- A condition in the next two queries.
quote_ident(table_schema) IN (
    SELECT CASE WHEN trim(path[step]) = '"$user"' THEN user ELSE trim(path[step]) END
    FROM generate_series(
            array_lower(string_to_array(current_setting('search_path'), ','), 1),
            array_upper(string_to_array(current_setting('search_path'), ','), 1)
        ) AS step,
        string_to_array(current_setting('search_path'), ',') path
);

-- name: table list
-- Grafana's query builder.
SELECT CASE WHEN {on_path} THEN quote_ident(table_name)
    ELSE quote_ident(table_schema) || '.' || quote_ident(table_name) END AS "table"
FROM information_schema.tables
WHERE quote_ident(table_schema) NOT IN ('information_schema', 'pg_catalog', '_timescaledb_internal')
ORDER BY CASE WHEN {on_path} THEN 0 ELSE 1 END, 1;

-- name: column list
-- Grafana's query builder.
SELECT quote_ident(column_name) AS "column", data_type AS "type"
FROM information_schema.columns
WHERE CASE WHEN array_length(parse_ident('{table}'), 1) = 2
    THEN quote_ident(table_schema) = (parse_ident('{table}'))[1] AND quote_ident(table_name) = (parse_ident('{table}'))[2]
    ELSE quote_ident(table_name) = '{table}' AND {on_path} END;

-- name: time series
-- A Grafana panel, with $__timeGroupAlias(captured_at, '1d') and $__timeFilter(captured_at) expanded.
SELECT floor(extract(epoch FROM captured_at) / 86400) * 86400 AS "time", count(*) AS "captures"
FROM pull_requests
WHERE captured_at BETWEEN '2026-09-22T00:00:00Z' AND '2026-09-24T11:59:59.999Z'
GROUP BY 1
ORDER BY 1;
