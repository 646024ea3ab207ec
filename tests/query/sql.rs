//! `pagelake sql`: its inputs, formats and errors.

use std::io::Read;
use std::process::Stdio;

use insta::assert_snapshot;

use crate::harness::Sandbox;

const ROWS: &str = "SELECT number, title, opened_on, captured_at, merged_by, is_merged, participants FROM pull_requests ORDER BY number";

fn two_pulls() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write_pulls([1, 20]);
    sandbox.ok(&["ingest"]);
    sandbox
}

#[test]
fn each_text_format() {
    let sandbox = two_pulls();
    let written = |format: &str, query: &str| sandbox.ok(&["sql", "--format", format, query]).out;
    assert_snapshot!(written("table", ROWS), @r#"
    number | title          | opened_on  | captured_at          | merged_by | is_merged | participants
    -------+----------------+------------+----------------------+-----------+-----------+-------------
         1 | Boil 1 take 0  | 2026-03-02 | 2027-01-15T08:00:00Z | NULL      | false     | ["otter"]
        20 | Boil 20 take 0 | 2026-03-02 | 2027-01-15T08:00:00Z | NULL      | false     | ["otter"]
    "#);
    let one_row = format!("{ROWS} LIMIT 1");
    assert_snapshot!(written("csv", &one_row), @r#"
    number,title,opened_on,captured_at,merged_by,is_merged,participants
    1,Boil 1 take 0,2026-03-02,2027-01-15T08:00:00Z,,false,"[""otter""]"
    "#);
    assert_snapshot!(written("markdown", &one_row), @r#"
    | number | title | opened_on | captured_at | merged_by | is_merged | participants |
    | ---: | --- | --- | --- | --- | --- | --- |
    | 1 | Boil 1 take 0 | 2026-03-02 | 2027-01-15T08:00:00Z |  | false | \["otter"\] |
    "#);
    let object = r#"{"number":1,"title":"Boil 1 take 0","opened_on":"2026-03-02","captured_at":"2027-01-15T08:00:00Z","merged_by":null,"is_merged":false,"participants":["otter"]}"#;
    assert_eq!(
        (written("ndjson", &one_row), written("json", &one_row)),
        (format!("{object}\n"), format!("[{object}]\n"))
    );
    let no_rows = "SELECT title FROM pull_requests WHERE false";
    assert_eq!(["json", "ndjson", "csv"].map(|format| written(format, no_rows)), ["[]\n", "", "title\n"]);
}

#[test]
fn statements_come_from_an_argument_a_file_or_a_pipe() {
    let sandbox = two_pulls();
    let script = "-- a comment; with a semicolon\nCREATE TABLE late AS SELECT * FROM pull_requests WHERE number > 1;\nSELECT max(number) AS n FROM late;";
    sandbox.write("report.sql", format!("\u{feff}{script}"));
    let expected = "[{\"n\":20}]\n";
    assert_eq!(sandbox.ok(&["sql", "--format", "json", "--", script]).out, expected);
    assert_eq!(sandbox.ok(&["sql", "--format", "json", "--file", "report.sql"]).out, expected);
    assert_eq!(sandbox.pipe(&["sql", "--format", "json"], script).exits(0).out, expected);
    sandbox.run(&["sql", "--format", "json", "SELECT 1; SELECT 2"]).exits(2);
    sandbox.pipe(&["sql"], " ").exits(2);
}

#[test]
fn the_output_file_picks_the_format_and_is_written_whole_or_not_at_all() {
    let sandbox = two_pulls();
    for (name, start) in [
        ("a.csv", "number,"),
        ("a.JSON", "[{"),
        ("a.jsonl", "{"),
        ("a.md", "| number"),
        ("a.parquet", "PAR1"),
        ("a.arrow", "ARROW1"),
    ] {
        assert_eq!(sandbox.ok(&["sql", ROWS, "--output", name]).err, format!("wrote 2 rows to {name}\n"));
        sandbox.run(&["sql", "SELECT 1 / (number - 20) FROM pull_requests", "--output", name]).exits(1);
        assert!(std::fs::read(sandbox.path(name)).unwrap().starts_with(start.as_bytes()), "{name}");
    }
    sandbox.run(&["sql", ROWS, "--output", "a.xlsx"]).exits(2);
    sandbox.run(&["sql", ROWS, "--output", "lake/pages/mine.parquet"]).exits(2);
}

#[test]
fn an_error_points_at_its_place_and_suggests_a_name() {
    let sandbox = two_pulls();
    let error = |query: &str| sandbox.run(&["sql", query]).exits(1).err;
    assert_snapshot!(error("SELECT number,\n  autor FROM pull_requests"), @r"
    error: there is no column autor
      line 2:   autor FROM pull_requests
                ^
    hint: did you mean author?
    ");
    assert_snapshot!(error("SELECT * FROM pul_requests"), @r"
    error: there is no table or view pul_requests
      line 1: SELECT * FROM pul_requests
                            ^
    hint: did you mean pull_requests?
    ");
    assert!(
        error("SELECT * FROM pages WHERE url = = 1")
            .contains("  line 1: SELECT * FROM pages WHERE url = = 1\n                                          ^")
    );
    assert!(error("DROP TABLE pages").contains("pages"));
    assert!(error("INSERT INTO meta SELECT * FROM meta").starts_with("error: "));
    assert!(error(&format!("SELECT {}1{}", "(".repeat(5000), ")".repeat(5000))).starts_with("error: "));
    assert_snapshot!(Sandbox::new().run(&["sql", "SELECT 1"]).exits(1).err, @r"
    error: there is no lake at lake
    hint: load dumps with `pagelake ingest PATH`, or name another lake with --lake
    ");
}

#[test]
fn a_query_gives_the_same_rows_when_a_statement_keeps_it() {
    let sandbox = two_pulls();
    let query = "SELECT sum(n) / 2 AS a, sum(k) / 2 AS b, max(k * 0.1) = 0.3 AS c, to_timestamp(min(n))::date AS d \
        FROM (VALUES (3::bigint, 3::int)) t(n, k)";
    for kind in ["VIEW", "TABLE"] {
        assert_eq!(
            sandbox.lines(&format!("CREATE {kind} kept AS {query}; SELECT * FROM kept")),
            ["1.5,1,true,1970-01-01"]
        );
    }
    assert_eq!(sandbox.lines("PREPARE p(INT) AS SELECT 0.07 * 100 = 7, $1 * 0.1 = 0.3; EXECUTE p(3)"), ["true,true"]);
}

#[test]
fn a_pages_text_stays_text() {
    let sandbox = Sandbox::new();
    sandbox.write("inbox/a", "| =HYPERLINK(\"x\") | https://example.com/1 |\n| \x1b]0;owned\x07\u{9b}2J\u{202e} | https://example.com/2 |\n| <b>a\\|b</b> | https://example.com/3 |");
    sandbox.ok(&["ingest"]);
    let query = "SELECT text, -position AS n FROM links ORDER BY position";
    for format in ["table", "csv", "json", "ndjson", "markdown"] {
        let written = sandbox.ok(&["sql", "--format", format, query]).out;
        assert!(!written.contains(['\x1b', '\x07', '\u{9b}', '\u{202e}']), "{format}: {written:?}");
    }
    assert_eq!(sandbox.sql(query)[1]["text"], "\x1b]0;owned\x07\u{9b}2J\u{202e}");
    assert_snapshot!(sandbox.ok(&["sql", "--format", "csv", query]).out, @r#"
    text,n
    "'=HYPERLINK(""x"")",0
    "\u{1b}]0;owned\u{7}\u{9b}2J\u{202e}",-1
    <b>a|b</b>,-2
    "#);
    assert_eq!(sandbox.lines(query)[0], r#""=HYPERLINK(""x"")",0"#);
    assert!(sandbox.ok(&["sql", "--format", "markdown", query]).out.contains(r"| \<b>a\|b\</b> |"));
    assert!(
        !sandbox.run(&["sql", "SELECT CAST(text AS INT) FROM links WHERE position = 1"]).exits(1).err.contains('\x1b')
    );
}

#[test]
fn rows_stream_and_a_closed_pipe_is_success() {
    let sandbox = two_pulls();
    for format in ["table", "csv", "json", "arrow"] {
        let mut command =
            sandbox.command(&["sql", "--format", format, "SELECT * FROM generate_series(1, 1000000000000)"]);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        child.stdout.take().unwrap().read_exact(&mut [0; 1000]).unwrap();
        assert_eq!(sandbox.finish(child.wait_with_output().unwrap()).exits(0).err, "");
    }
}

#[test]
fn a_query_past_the_memory_limit_spills_or_says_so() {
    let sandbox = two_pulls();
    let limited = |megabytes: &str, query: &str| {
        sandbox.run_with(&["sql", "--format", "csv", query], &[("PAGELAKE_QUERY_MEMORY_MB", megabytes)])
    };
    let sorted = "SELECT count(n) AS n FROM (SELECT lag(value) OVER (ORDER BY value * 7919 % 10007, value) AS n FROM range(2500000))";
    assert_eq!(limited("32", sorted).exits(0).out, "n\n2499999\n");
    // Were a repartition allowed to spill, these groups could deadlock.
    let pairs = "SELECT count(*) AS n FROM (SELECT DISTINCT value % 400000, value % 2 FROM range(800000))";
    for _ in 0..5 {
        assert_eq!(limited("16", pairs).exits(0).out, "n\n400000\n");
    }
    let joined = "SELECT count(*) AS n FROM range(1000000) a JOIN range(1000000) b USING (value)";
    assert_eq!(limited("256", joined).exits(0).out, "n\n1000000\n");
    assert!(limited("1", joined).exits(1).err.contains("raise query.memory_mb"));
    assert!(
        limited("1", "SELECT cardinality(array_agg(value)) FROM range(10000000)")
            .exits(1)
            .err
            .contains("raise query.memory_mb")
    );
}

#[test]
fn groups_spill_when_an_operators_share_of_memory_is_less_than_a_batch() {
    let distinct = |n| format!("SELECT count(*) AS n FROM (SELECT DISTINCT repeat('x', 20) || value FROM range({n}))");
    let query =
        format!("SELECT sum(n) AS n FROM ({})", (20000..20008).map(distinct).collect::<Vec<_>>().join(" UNION ALL "));
    // Each core adds operators that share the limit.
    let megabytes = (16 * std::thread::available_parallelism().unwrap().get()).to_string();
    let ran = two_pulls().run_with(&["sql", "--format", "csv", &query], &[("PAGELAKE_QUERY_MEMORY_MB", &megabytes)]);
    assert_eq!(ran.exits(0).out, "n\n160028\n");
}

#[test]
fn a_constant_filter_removes_the_row_of_a_total() {
    let sandbox = two_pulls();
    for grouping in ["", "GROUP BY ROLLUP (host)"] {
        let totals = format!("SELECT n FROM (SELECT 'a' AS kind, count(*) AS n FROM pages {grouping})");
        assert_eq!(sandbox.lines(&format!("{totals} WHERE kind = 'b'")), [""; 0]);
        assert_eq!(sandbox.lines(&format!("{totals} WHERE kind = 'a'"))[0], "2");
    }
}

#[test]
fn a_view_keeps_the_types_that_decide_a_quotient() {
    let sandbox = two_pulls();
    let totals = "SELECT sum(n) AS of_bigints, sum(k) AS of_integers, max(k * 0.1) AS tenths \
        FROM (VALUES (3::bigint, 3::int)) t(n, k)";
    sandbox.write("views/totals.sql", totals);
    sandbox.write("views/again.sql", "SELECT * FROM totals");
    for view in ["totals", "again"] {
        let query = format!("SELECT of_bigints, of_bigints / 2, of_integers / 2, tenths * 3 = 0.9 FROM {view}");
        assert_eq!(sandbox.lines(&query), ["3,1.5,1,true"]);
    }
}

#[test]
fn shares_and_fractions_are_floats_and_sums_are_integers() {
    let query = "SELECT arrow_typeof(s), arrow_typeof(s / 2), arrow_typeof(s * 0.1) FROM (SELECT sum(3::bigint) AS s)";
    assert_eq!(two_pulls().lines(query), ["Int64,Float64,Float64"]);
}

#[test]
fn a_with_query_that_could_vary_is_computed_once() {
    let sandbox = two_pulls();
    let rows = "SELECT n FROM generate_series(1, 50000) n GROUP BY n";
    for varying in
        [format!("{rows} LIMIT 9000"), format!("SELECT * FROM ({rows}) QUALIFY row_number() OVER () <= 9000")]
    {
        let query = format!("WITH s AS ({varying}) SELECT count(*) FROM s JOIN s t USING (n)");
        assert_eq!(sandbox.lines(&query), ["9000"]);
        assert!(sandbox.lines(&format!("EXPLAIN {query}")).concat().contains("TableScan: shared_"));
    }
}

#[test]
fn a_correlated_not_in_needs_little_memory() {
    let sandbox = two_pulls();
    let rows = "SELECT n % 2 AS key, md5(n::text) AS a, md5((n + 10)::text) AS b FROM generate_series(1, 30000) n";
    for test in ["a NOT IN (SELECT b FROM t u WHERE u.key = t.key)", "(key, a) NOT IN (SELECT key, b FROM t)"] {
        let query = format!("WITH t AS ({rows}) SELECT count(*) AS n FROM t WHERE {test}");
        let run = sandbox.run_with(&["sql", "--format", "csv", &query], &[("PAGELAKE_QUERY_MEMORY_MB", "64")]);
        assert_eq!(run.exits(0).out, "n\n10\n");
    }
}

#[test]
fn csv_starts_with_a_byte_order_mark_only_when_asked() {
    let (sandbox, query) = (two_pulls(), "SELECT 'café' AS word");
    sandbox.ok(&["sql", query, "--bom", "--output", "a.csv"]);
    assert_eq!(std::fs::read_to_string(sandbox.path("a.csv")).unwrap(), "\u{feff}word\ncafé\n");
    assert_eq!(sandbox.ok(&["sql", query, "--format", "csv"]).out, "word\ncafé\n");
    sandbox.run(&["sql", query, "--bom", "--format", "json"]).exits(2);
}

#[test]
fn a_statement_that_rewriting_would_blow_up_is_refused() {
    let nested =
        (0..9).fold("true".to_owned(), |inner, _| format!("({inner} > ANY (ARRAY[{}false]))", "true, ".repeat(9)));
    assert!(two_pulls().run(&["sql", &format!("SELECT {nested}")]).exits(1).err.contains("nested too deeply"));
}

#[test]
fn columns_of_one_name_are_all_kept() {
    let query =
        "SELECT a.number, b.number, 1 AS n, 2 AS n FROM pull_requests a JOIN pull_requests b ON a.number < b.number";
    assert_eq!(two_pulls().sql(query), [serde_json::json!({"number": 1, "number_2": 20, "n": 1, "n_2": 2})]);
}

#[test]
fn datafusions_own_forms_and_pagelakes_functions() {
    let sandbox = two_pulls();
    for (query, row) in [
        ("FROM (VALUES (1, 2)) LIMIT 1", "1,2"),
        ("SELECT * EXCLUDE (a) REPLACE (b + 1 AS b) FROM (SELECT 1 AS a, 2 AS b,)", "3"),
        ("SELECT `value`, {'k': value}['k'], [value][1] FROM generate_series(5, 5) g", "5,5,5"),
        ("SELECT unnest(generate_series(7, 7)), array_length(make_array())", "7,0"),
        ("PREPARE p(INT) AS SELECT $1 + 1; EXECUTE p(1)", "2"),
        ("SELECT to_char(DATE '2026-03-04', '%d.%m.%Y'), to_date('04.03.2026', '%d.%m.%Y')", "04.03.2026,2026-03-04"),
        (
            "SELECT url_host(u), url_path(u), url_query(u, 'q'), url_query(u, 'x') FROM (SELECT 'https://A.example/b?q=c+d' u)",
            "a.example,/b,c d,",
        ),
        ("SELECT url_decode('%C3%A9'), registered_domain('a.b.example.co.uk'), url_host(NULL)", "é,example.co.uk,"),
        (
            "SELECT regexp_extract('ab12', '[a-z](\\d+)', 1), regexp_extract('ab', '\\d', 0), regexp_extract('ab', 'a', 2)",
            "12,,",
        ),
        (
            "SELECT json_get('{\"a\": [1, true]}', 'a', 1), json_get_int('{\"a\": 7}', 'a'), json_get_str('no JSON', 'a')",
            "true,7,",
        ),
        (
            "SELECT date_diff('month', DATE '2026-01-31', '2026-02-01'), date_diff('week', DATE '2026-03-02', DATE '2026-03-01')",
            "1,-1",
        ),
        (
            "SELECT date_diff('hours', opened_on, captured_at), date_diff('day', merged_on, opened_on) FROM pull_requests LIMIT 1",
            "7664,",
        ),
    ] {
        assert_eq!(sandbox.lines(query), [row], "{query}");
    }
}

#[cfg(not(feature = "cluster"))]
#[test]
fn without_the_cluster_feature_the_flag_says_how_to_get_it() {
    assert!(
        two_pulls()
            .run(&["sql", "--cluster", "df://localhost:1", "SELECT 1"])
            .exits(2)
            .err
            .contains("--features cluster")
    );
}

#[test]
fn grouping_sets_with_a_constant_key_give_each_group_once() {
    let sandbox = Sandbox::new();
    sandbox.ok(&["ingest"]);
    let sets = [("ROLLUP (k, c)", "7"), ("CUBE (k, c)", "8"), ("GROUPING SETS ((k, c), (k))", "6")];
    for ((sets, groups), constant) in sets.into_iter().flat_map(|it| [(it, "0"), (it, "v % 2")]) {
        let query = format!(
            "SET datafusion.execution.batch_size = 3; SET datafusion.execution.target_partitions = 3;
            SELECT count(*) FROM (
                SELECT k, c, count(*) FROM (SELECT v % 3 AS k, {constant} AS c FROM generate_series(1, 1000) t(v)) q
                WHERE c = 0 GROUP BY {sets}
            ) g"
        );
        assert_eq!(sandbox.lines(&query), [groups], "{sets} with {constant}");
    }
}
