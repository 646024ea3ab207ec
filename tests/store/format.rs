//! What every later release must still do: open a lake of each earlier format, and give the same page ids.
//! Neither the `lake-format-*.tar.zst` files nor the values here may ever change.

use std::fs::{self, File};
use std::process::{Command, Stdio};

use parquet::file::reader::SerializedFileReader;
use parquet::record::{Row, RowAccessor};

use crate::harness::{COMMIT_STEPS, Pull, Sandbox, eventually, repository};

/// The archive holds a `lake`, the `inbox` that it was loaded from, and its rows as `rows.ndjson`.
fn frozen(format: u32) -> Sandbox {
    let sandbox = Sandbox::new();
    let archive = File::open(repository(&format!("tests/data/lake-format-{format}.tar.zst"))).unwrap();
    tar::Archive::new(zstd::Decoder::new(archive).unwrap()).unpack(&sandbox.root).unwrap();
    sandbox
}

fn format_1() -> Sandbox {
    frozen(1)
}

fn listing(sandbox: &Sandbox) -> Vec<u8> {
    Command::new("ls").args(["-AlR", "lake"]).current_dir(&sandbox.root).output().unwrap().stdout
}

#[track_caller]
fn assert_whole(sandbox: &Sandbox) {
    let content = sandbox.content();
    let rows: Vec<serde_json::Value> =
        content.values().flatten().map(|row| serde_json::from_str(row).unwrap()).collect();
    let expected = fs::read_to_string(sandbox.path("rows.ndjson")).unwrap();
    assert_eq!(rows.len(), expected.lines().count());
    for line in expected.lines() {
        // Later releases may append columns.
        let wanted: serde_json::Map<_, _> = serde_json::from_str(line).unwrap();
        assert!(rows.iter().any(|row| wanted.iter().all(|(column, value)| row[column] == *value)), "{line}");
    }
    sandbox.ok(&["verify"]);
    sandbox.ok(&["verify", "--snapshot", "first"]);
}

#[test]
fn a_lake_of_format_1_opens_whole() {
    assert_whole(&format_1());
}

#[test]
fn a_lake_of_format_2_opens_whole_and_takes_more() {
    let sandbox = frozen(2);
    assert_whole(&sandbox);
    let pages = sandbox.count("pages");
    assert_eq!(
        sandbox.lines("SELECT change, count(*) FROM page_log GROUP BY 1 ORDER BY 1"),
        [format!("added,{}", pages + 1), "removed,1".to_owned()]
    );
    sandbox.write_pulls([1]);
    assert_eq!(
        sandbox.run(&["ingest"]).exits(3).summary(),
        format!("1 loaded, {pages} duplicate, 0 skipped, 1 forgotten, 1 rejected")
    );
    sandbox.assert_clean();
}

#[test]
fn an_upgrade_rewrites_every_file_and_trusts_no_input_to_be_loaded_whole() {
    for format in [1, 2] {
        let sandbox = frozen(format);
        sandbox.ok(&["compact"]);
        let manifest = sandbox.manifest();
        let files =
            manifest["tables"].as_object().unwrap().values().flat_map(|table| table["files"].as_array().unwrap());
        assert!(files.into_iter().all(|file| file["tail"]["crc32"].is_u64()), "{manifest}");
        assert_whole(&sandbox);

        let file = File::open(sandbox.path(sandbox.file_of("_inputs"))).unwrap();
        let rows = SerializedFileReader::new(file).unwrap().into_iter().map(Result::unwrap);
        let files: Vec<Row> = rows.filter(|row| row.get_string(0).unwrap().starts_with('/')).collect();
        let is_trusted = |row: &Row| row.get_string(8).is_ok() && row.get_timestamp_micros(10).is_err();
        assert!(!files.is_empty() && !files.iter().any(is_trusted));
    }
}

#[test]
fn a_lake_or_an_export_of_an_earlier_format_merges_like_its_upgrade() {
    for format in [1, 2] {
        let sandbox = frozen(format);
        let rows = || (sandbox.content(), sandbox.lines("SELECT fetch_id, page_id FROM fetches ORDER BY 1"));
        let before = listing(&sandbox);
        sandbox.ok(&["export", "copy"]);
        // This part has every page again, with its real fetch. It also has the page that the lake has forgotten.
        sandbox.run(&["ingest", "--lake", "reloaded"]);
        sandbox.ok(&["merge", "lake", "--output", "of-lake"]);
        sandbox.ok(&["merge", "copy", "--output", "of-export"]);
        sandbox.ok(&["merge", "copy", "lake", "reloaded", "--output", "of-all"]);
        assert_eq!(listing(&sandbox), before);

        sandbox.ok(&["compact"]);
        let upgraded = rows();
        let pages = sandbox.lines("SELECT page_id FROM pages ORDER BY 1");
        for (name, merged) in [("upgraded", "of-lake"), ("first", "of-export"), ("second", "of-all")] {
            sandbox.rename("lake", name);
            sandbox.rename(merged, "lake");
            assert_eq!(sandbox.lines("SELECT page_id FROM pages ORDER BY 1"), pages, "{format} {merged}");
            assert!(merged == "of-all" || rows() == upgraded, "{format} {merged}");
            sandbox.ok(&["verify"]);
        }
        assert_eq!(
            sandbox.lines("SELECT count(*) FROM fetches WHERE fetch_id = page_id AND captured_at IS NOT NULL"),
            ["0"]
        );
    }
}

#[test]
fn fetches_read_as_those_that_the_upgrade_infers() {
    let queries = [
        "SELECT * FROM fetches ORDER BY fetch_id",
        "SELECT * FROM latest_pages ORDER BY url",
        "SELECT * FROM link_checks ORDER BY page_url, position",
        "SELECT table_name, table_type, column_name, data_type FROM information_schema.columns
         JOIN information_schema.tables USING (table_name) WHERE table_name = 'fetches' ORDER BY ordinal_position",
    ];
    for format in [1, 2] {
        let sandbox = frozen(format);
        let answers = |source: [&str; 2]| {
            queries.map(|query| sandbox.ok(&[&["sql", "--format", "ndjson", query], &source[..]].concat()).out)
        };
        sandbox.ok(&["export", "copy"]);
        let (before, of_snapshot) = (answers(["--lake", "lake"]), answers(["--snapshot", "first"]));
        assert!(before.iter().chain(&of_snapshot).all(|rows| !rows.is_empty()));
        assert_eq!(sandbox.count("fetches"), sandbox.count("pages WHERE url IS NOT NULL"));
        assert!(!sandbox.path("lake/fetches").exists());

        sandbox.ok(&["compact"]);
        assert!(sandbox.path("lake/fetches").exists());
        assert_eq!(answers(["--lake", "lake"]), before);
        assert_eq!(answers(["--lake", "copy"]), before);
        assert_eq!(answers(["--snapshot", "first"]), of_snapshot);
    }
}

#[test]
fn a_query_gives_no_rows_from_a_damaged_file_of_an_older_format() {
    let mut rng = fastrand::Rng::with_seed(2);
    for format in [1, 2] {
        let sandbox = frozen(format);
        sandbox.flip(&sandbox.file_of("links"), &mut rng);
        assert!(sandbox.run(&["sql", "SELECT max(url) FROM links"]).exits(1).err.contains("checksum"));
    }
}

#[test]
fn reading_format_1_writes_nothing_and_new_tables_are_empty() {
    let sandbox = format_1();
    let before = listing(&sandbox);
    for args in [
        &["status"][..],
        &["schema", "page_log"],
        &["path", "pages"],
        &["export", "copy", "--views"],
        &["verify", "--lake", "copy"],
    ] {
        sandbox.ok(args);
    }
    sandbox.run(&["ingest", "--dry-run"]).exits(3);
    for source in [["--lake", "lake"], ["--snapshot", "first"], ["--lake", "copy"]] {
        let query = "SELECT count(*) AS n, max(version) AS last FROM page_log";
        assert_eq!(sandbox.ok(&[&["sql", "--format", "csv", query], &source[..]].concat()).out, "n,last\n0,\n");
    }
    assert!(sandbox.run(&["path", "page_log"]).exits(1).err.contains("pagelake compact"));
    assert_eq!(listing(&sandbox), before);
}

#[test]
fn any_first_write_upgrades_format_1_and_logs_every_page() {
    for args in [&["ingest", "empty"][..], &["compact"], &["rebuild"]] {
        let sandbox = format_1();
        fs::create_dir(sandbox.path("empty")).unwrap();
        let next = sandbox.manifest()["version"].as_u64().unwrap() + 1;
        sandbox.run(args);
        assert_eq!(sandbox.manifest()["format"], 3, "{args:?}");
        let logged =
            sandbox.lines("SELECT version, change, count(*) FROM page_log JOIN pages USING (page_id) GROUP BY 1, 2");
        assert_eq!(logged, [format!("{next},added,{}", sandbox.count("pages"))]);
        assert_eq!(sandbox.names_in("lake/page_log").len(), 1);
        sandbox.assert_clean();
        assert_whole(&sandbox);
    }
}

#[test]
fn a_mistyped_forget_does_not_upgrade_it() {
    let (sandbox, url) = (format_1(), "https://github.com/fictional-labs/teapot-scheduler/pull/106");
    sandbox.run(&["forget", "--url", "https://example.com/never"]).exits(1);
    assert_eq!(sandbox.manifest()["format"], 1);
    sandbox.ok(&["forget", "--url", url]);
    assert_eq!((sandbox.count("pr_history"), sandbox.count("page_log")), (0, 6));
    sandbox.assert_clean();
}

#[test]
fn a_crash_at_any_step_of_the_upgrade_leaves_a_whole_lake() {
    let later_passes = [("upgrade.derived", 0), ("commit.link", 7), ("expire.renamed", 0)];
    for (step, passes) in COMMIT_STEPS.map(|step| (step, 0)).into_iter().chain(later_passes) {
        let sandbox = format_1();
        sandbox.crash(&["compact"], step, passes);
        let is_published = matches!(step, "commit.rename" | "commit.done" | "expire.renamed");
        assert_eq!(sandbox.manifest()["format"], if is_published { 3 } else { 1 }, "{step}");
        assert_whole(&sandbox);
        sandbox.assert_clean();
        assert_eq!(sandbox.count("page_log"), sandbox.count("pages"), "{step}");
    }
}

#[test]
fn a_lake_of_format_1_knows_its_pages_and_takes_more() {
    let sandbox = format_1();
    let pages = sandbox.count("pages");
    sandbox.write_pulls([1]);
    assert_eq!(
        sandbox.run(&["ingest"]).exits(3).summary(),
        format!("1 loaded, {pages} duplicate, 0 skipped, 1 forgotten, 1 rejected")
    );
    sandbox.ok(&["rebuild"]);
    sandbox.assert_clean();
}

#[test]
fn page_ids_are_those_of_format_1() {
    let sandbox = Sandbox::new();
    sandbox.write("inbox/a", "\u{feff}\r\n| og:type | website |\r\n| Café | https://example.com/ |\r\n");
    sandbox.write("inbox/b", "<title>Kettle</title>");
    sandbox.write("inbox/c", r#"{"url": "https://example.com/", "captured_at": "2026-01-31T10:30:00+01:00", "html": "<title>Kettle</title>"}"#);
    sandbox.write("inbox/d", r#"{"url": "https://example.com/", "links": []}"#);
    sandbox.ok(&["ingest"]);
    assert_eq!(
        sandbox.lines("SELECT page_id FROM pages ORDER BY source"),
        [
            "a79c2e83d09a9e2c5b34d433468cd22d",
            "f6607d74ad8d23b07146bc99ed0b9169",
            "1dbf96d6aaea54eb611e546584e60897",
            "3248b9dbc2188298f4177ed81a597612"
        ]
    );
}

#[test]
fn a_newer_format_is_refused_with_nothing_touched() {
    let sandbox = format_1();
    sandbox.write("lake/current/manifest.json", r#"{"format": 4, "shape": "unknown"}"#);
    sandbox.write("lake/.staging/left-over/file", "");
    sandbox.write("inbox/new", Pull::new(1).text());
    let before = listing(&sandbox);
    for args in [
        &["ingest"][..],
        &["ingest", "--dry-run"],
        &["watch"],
        &["sql", "SELECT 1"],
        &["status"],
        &["schema"],
        &["path"],
        &["compact"],
        &["repair"],
        &["rebuild"],
        &["verify"],
        &["snapshot", "create", "s"],
        &["snapshot", "list"],
        &["forget", "--url", "x"],
    ] {
        let message = sandbox.run(args).exits(1).err;
        assert!(message.contains("has lake format 4") && message.contains("upgrade pagelake"), "{args:?}: {message}");
    }
    assert_eq!(listing(&sandbox), before);
}

#[test]
fn a_daemon_exits_once_a_newer_pagelake_has_upgraded_its_lake() {
    let sandbox = Sandbox::new();
    sandbox.write_pulls([1]);
    let daemon = sandbox.command(&["watch"]).stderr(Stdio::piped()).spawn().unwrap();
    eventually(1, || sandbox.count("pages"));
    sandbox.write("upgraded.json", r#"{"format": 4, "shape": "unknown"}"#);
    sandbox.rename("upgraded.json", "lake/current/manifest.json");
    sandbox.write_pulls([2]);
    assert!(sandbox.finish(daemon.wait_with_output().unwrap()).exits(1).err.contains("has lake format 4"));
    assert_eq!(sandbox.manifest()["format"], 4);
}
