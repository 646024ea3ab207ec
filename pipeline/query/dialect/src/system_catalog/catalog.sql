-- The system catalog, as views of `pg_lake_relations` and `pg_lake_columns`. A table's key shows as
-- a primary key and its index, since that is where clients look for one.

CREATE VIEW pg_namespace AS
SELECT oid::int AS oid, nspname, 10::int AS nspowner, NULL::text[] AS nspacl
FROM (VALUES (2200, 'public'), (11, 'pg_catalog'), (13000, 'information_schema')) AS schemas (oid, nspname);

CREATE VIEW pg_type AS
SELECT * FROM pg_built_in_types WHERE typtype NOT IN ('c', 'd') AND oid < 10000;

-- The library keeps these arrays as text: `23 25` for `proargtypes`, and `[23, 25]` or `['i', 'o']` for the others.
CREATE VIEW pg_proc AS
SELECT * REPLACE (
    string_to_array(proargtypes, ' ')::int[] AS proargtypes,
    string_to_array(btrim(proallargtypes, '[]'), ', ')::int[] AS proallargtypes,
    string_to_array(translate(proargmodes, '[]''', ''), ', ') AS proargmodes,
    string_to_array(translate(proargnames, '[]''', ''), ', ') AS proargnames
) FROM pg_built_in_functions;

CREATE VIEW pg_database AS
SELECT 16384::int AS oid, current_database() AS datname, 10::int AS datdba, 6::int AS encoding, 'c' AS datlocprovider,
    false AS datistemplate, true AS datallowconn, -1::int AS datconnlimit, 0::int AS datlastsysoid,
    0::int AS datfrozenxid, 0::int AS datminmxid, 1663::int AS dattablespace, 'C' AS datcollate, 'C' AS datctype,
    NULL::text AS daticulocale, NULL::text AS datlocale, NULL::text AS daticurules, NULL::text AS datcollversion,
    NULL::text[] AS datacl;

CREATE VIEW pg_roles AS
SELECT current_user AS rolname, false AS rolsuper, true AS rolinherit, false AS rolcreaterole, false AS rolcreatedb,
    true AS rolcanlogin, false AS rolreplication, -1::int AS rolconnlimit, '********' AS rolpassword,
    NULL::timestamptz AS rolvaliduntil, false AS rolbypassrls, NULL::text[] AS rolconfig, 10::int AS oid;

CREATE VIEW pg_user AS
SELECT current_user AS usename, 10::int AS usesysid, false AS usecreatedb, false AS usesuper, false AS userepl,
    false AS usebypassrls, '********' AS passwd, NULL::timestamptz AS valuntil, NULL::text[] AS useconfig;

CREATE VIEW pg_class AS
SELECT oid, relname, 2200::int AS relnamespace, 0::int AS reltype, 0::int AS reloftype, 10::int AS relowner,
    (CASE relkind WHEN 'i' THEN 403 ELSE 0 END)::int AS relam, 0::int AS relfilenode, 0::int AS reltablespace,
    0::int AS relpages, pg_stat_get_live_tuples(oid)::real AS reltuples, 0::int AS relallvisible, 0::int AS reltoastrelid,
    relhasindex, false AS relisshared, 'p' AS relpersistence, relkind, 0::smallint AS relchecks, false AS relhasrules,
    false AS relhastriggers, false AS relhassubclass, false AS relrowsecurity, false AS relforcerowsecurity,
    true AS relispopulated, 'd' AS relreplident, false AS relispartition, 0::int AS relrewrite, 0::int AS relfrozenxid,
    0::int AS relminmxid, NULL::text[] AS relacl, NULL::text[] AS reloptions, NULL::text AS relpartbound
FROM (
    SELECT oid, name AS relname, CASE WHEN is_view THEN 'v' ELSE 'r' END AS relkind, key_oid IS NOT NULL AS relhasindex
    FROM pg_lake_relations
    UNION ALL
    SELECT key_oid, key_name, 'i', false FROM pg_lake_relations WHERE key_oid IS NOT NULL
) AS relations;

-- Clients count on its rows being in order, which a join with `pg_type` would undo.
CREATE VIEW pg_attribute AS
SELECT relation_oid AS attrelid, name AS attname, type_oid AS atttypid, -1::int AS attstattarget,
    (CASE WHEN type_name = 'bool' THEN 1 WHEN type_name = 'int2' THEN 2 WHEN type_name IN ('int4', 'float4', 'date') THEN 4
        WHEN type_name ~ '^(int8|float8|time)' THEN 8 WHEN type_name = 'interval' THEN 16 ELSE -1 END)::smallint AS attlen,
    number AS attnum, (sql_type LIKE '%[]')::int AS attndims,
    -1::int AS attcacheoff, -1::int AS atttypmod, NULL::boolean AS attbyval, NULL::text AS attalign,
    'p' AS attstorage, '' AS attcompression, is_required AS attnotnull, false AS atthasdef,
    false AS atthasmissing, '' AS attidentity, '' AS attgenerated, false AS attisdropped, true AS attislocal,
    0::int AS attinhcount, (CASE WHEN type_name IN ('text', '_text') THEN 100 ELSE 0 END)::int AS attcollation,
    NULL::text[] AS attacl, NULL::text[] AS attoptions,
    NULL::text[] AS attfdwoptions, NULL::text AS attmissingval
FROM pg_lake_columns;

CREATE VIEW pg_description AS
SELECT oid AS objoid, 1259::int AS classoid, 0::int AS objsubid, description FROM pg_lake_relations WHERE description IS NOT NULL
UNION ALL
SELECT relation_oid, 1259::int, number::int, description FROM pg_lake_columns WHERE description IS NOT NULL;

CREATE VIEW pg_constraint AS
SELECT key_oid AS oid, key_name AS conname, 2200::int AS connamespace, 'p' AS contype, false AS condeferrable,
    false AS condeferred, true AS convalidated, r.oid AS conrelid, 0::int AS contypid, key_oid AS conindid,
    0::int AS conparentid, 0::int AS confrelid, ' ' AS confupdtype, ' ' AS confdeltype, ' ' AS confmatchtype,
    true AS conislocal, 0::int AS coninhcount, true AS connoinherit, false AS conperiod, key_numbers AS conkey,
    NULL::smallint[] AS confkey, NULL::int[] AS conexclop, NULL::text AS conbin
FROM pg_lake_relations r WHERE key_oid IS NOT NULL;

CREATE VIEW pg_index AS
SELECT key_oid AS indexrelid, oid AS indrelid, cardinality(key_numbers)::smallint AS indnatts,
    array_length(key_numbers)::smallint AS indnkeyatts, true AS indisunique, false AS indnullsnotdistinct,
    true AS indisprimary, false AS indisexclusion, true AS indimmediate, false AS indisclustered, true AS indisvalid,
    false AS indcheckxmin, true AS indisready, true AS indislive, false AS indisreplident, key_numbers AS indkey,
    NULL::int[] AS indcollation, NULL::int[] AS indclass, NULL::smallint[] AS indoption, NULL::text AS indexprs,
    NULL::text AS indpred
FROM pg_lake_relations WHERE key_oid IS NOT NULL;

CREATE VIEW pg_indexes AS
SELECT 'public' AS schemaname, name AS tablename, key_name AS indexname, NULL::text AS tablespace,
    pg_get_indexdef(key_oid) AS indexdef
FROM pg_lake_relations WHERE key_oid IS NOT NULL;

CREATE VIEW pg_tables AS
SELECT 'public' AS schemaname, name AS tablename, pg_get_userbyid(10) AS tableowner, NULL::text AS tablespace,
    key_oid IS NOT NULL AS hasindexes, false AS hasrules, false AS hastriggers, false AS rowsecurity
FROM pg_lake_relations WHERE NOT is_view;

CREATE VIEW pg_views AS
SELECT 'public' AS schemaname, name AS viewname, pg_get_userbyid(10) AS viewowner, definition
FROM pg_lake_relations WHERE is_view;

CREATE VIEW pg_stat_user_tables AS
SELECT oid AS relid, 'public' AS schemaname, name AS relname, pg_stat_get_live_tuples(oid) AS n_live_tup, 0 AS n_dead_tup
FROM pg_lake_relations WHERE NOT is_view;

CREATE VIEW information_schema.schemata AS
SELECT current_database() AS catalog_name, nspname AS schema_name, pg_get_userbyid(10) AS schema_owner,
    NULL::text AS default_character_set_catalog, NULL::text AS default_character_set_schema,
    NULL::text AS default_character_set_name, NULL::text AS sql_path
FROM pg_namespace;

CREATE VIEW information_schema.tables AS
SELECT current_database() AS table_catalog, 'public' AS table_schema, name AS table_name,
    CASE WHEN is_view THEN 'VIEW' ELSE 'BASE TABLE' END AS table_type
FROM pg_lake_relations;

CREATE VIEW information_schema.views AS
SELECT current_database() AS table_catalog, 'public' AS table_schema, name AS table_name, definition,
    pg_get_viewdef(oid) AS view_definition
FROM pg_lake_relations WHERE is_view;

CREATE VIEW information_schema.columns AS
SELECT current_database() AS table_catalog, 'public' AS table_schema, relation AS table_name, name AS column_name,
    number::int AS ordinal_position, NULL::text AS column_default,
    CASE WHEN is_required THEN 'NO' ELSE 'YES' END AS is_nullable,
    CASE WHEN sql_type LIKE '%[]' THEN 'ARRAY' ELSE sql_type END AS data_type,
    NULL::int AS character_maximum_length, NULL::int AS character_octet_length,
    (CASE type_name WHEN 'int2' THEN 16 WHEN 'int4' THEN 32 WHEN 'int8' THEN 64 WHEN 'float4' THEN 24 WHEN 'float8' THEN 53 END)::int
        AS numeric_precision,
    (CASE WHEN type_name ~ '^(int|float)[248]$' THEN 2 END)::int AS numeric_precision_radix,
    (CASE WHEN type_name ~ '^int[248]$' THEN 0 END)::int AS numeric_scale,
    (CASE WHEN type_name = 'date' THEN 0 WHEN type_name ~ '^(time|interval)' THEN 6 END)::int AS datetime_precision,
    NULL::text AS interval_type, NULL::text AS collation_name, NULL::text AS domain_name,
    current_database() AS udt_catalog, 'pg_catalog' AS udt_schema, type_name AS udt_name, 'NO' AS is_identity,
    NULL::text AS identity_generation, 'NEVER' AS is_generated, NULL::text AS generation_expression, 'NO' AS is_updatable
FROM pg_lake_columns;

CREATE VIEW information_schema.table_constraints AS
SELECT current_database() AS constraint_catalog, 'public' AS constraint_schema, key_name AS constraint_name,
    current_database() AS table_catalog, 'public' AS table_schema, name AS table_name,
    'PRIMARY KEY' AS constraint_type, 'NO' AS is_deferrable, 'NO' AS initially_deferred, 'YES' AS enforced
FROM pg_lake_relations WHERE key_oid IS NOT NULL;

CREATE VIEW information_schema.key_column_usage AS
SELECT current_database() AS constraint_catalog, 'public' AS constraint_schema, key_name AS constraint_name,
    current_database() AS table_catalog, 'public' AS table_schema, name AS table_name, column_name,
    place::int AS ordinal_position, NULL::int AS position_in_unique_constraint
FROM pg_lake_relations, unnest(key_columns) WITH ORDINALITY AS keys (column_name, place);

CREATE VIEW information_schema.constraint_column_usage AS
SELECT table_catalog, table_schema, table_name, column_name, constraint_catalog, constraint_schema, constraint_name
FROM information_schema.key_column_usage;

CREATE VIEW information_schema.referential_constraints AS
SELECT constraint_catalog, constraint_schema, constraint_name, NULL::text AS unique_constraint_catalog,
    NULL::text AS unique_constraint_schema, NULL::text AS unique_constraint_name, NULL::text AS match_option,
    NULL::text AS update_rule, NULL::text AS delete_rule
FROM information_schema.table_constraints WHERE false;
