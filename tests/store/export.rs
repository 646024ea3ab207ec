//! `pagelake export` to a folder. Buckets are checked in `tests/scale`.

use std::os::unix::fs::MetadataExt;

use crate::harness::{Pull, Sandbox, TABLES};

#[test]
fn an_export_is_plain_files_that_every_reading_command_takes() {
    let (original, sandbox) = (Sandbox::with_samples(), Sandbox::new());
    let destination = sandbox.path("lake");
    original.ok(&["export", destination.to_str().unwrap()]);
    assert!(original.run(&["export", destination.to_str().unwrap()]).exits(1).err.contains("is not empty"));
    original.run(&["export", "lake/pages/copy"]).exits(2);

    let mut names = [&TABLES[..], &["manifest.json", "page_log", "fetches"]].concat();
    names.sort_unstable();
    let (internal, public): (Vec<_>, Vec<_>) =
        sandbox.names_in("lake").into_iter().partition(|name| name.starts_with('_'));
    assert_eq!(public, names);
    assert!(internal.iter().all(|name| name == "_merge_keys" || name.ends_with("_captures")), "{internal:?}");
    let file = destination.join("links").join(&sandbox.names_in("lake/links")[0]);
    assert_eq!((file.symlink_metadata().unwrap().nlink(), destination.join("links").is_symlink()), (1, false));
    assert_eq!(sandbox.content(), original.content());
    for command in ["status", "schema", "verify", "path"] {
        sandbox.ok(&[command]);
    }
    assert!(sandbox.run(&["ingest"]).exits(1).err.contains("cannot be changed"));
}

#[test]
fn an_unfinished_export_is_no_lake_and_resumes_even_after_the_lake_has_changed() {
    let (original, sandbox) = (Sandbox::new(), Sandbox::new());
    original.write_pulls([1, 2]);
    original.ok(&["ingest"]);
    let destination = sandbox.path("lake");
    let export = ["export", destination.to_str().unwrap()];
    assert_eq!(original.run_with(&export, &[("FAILPOINTS", "export.copied=9*off->return(crash)")]).status, None);
    for args in [&["sql", "SELECT 1"][..], &["ingest"]] {
        assert!(sandbox.run(args).exits(1).err.contains("is not finished"));
    }
    original.write("inbox/later", Pull::new(1).capture(1).text());
    original.ok(&["ingest"]);
    assert!(original.ok(&export).out.contains("were there already"));
    assert_eq!(sandbox.content(), original.content());
    sandbox.ok(&["verify"]);
}

#[test]
fn with_views_an_export_has_their_rows_and_no_file_of_an_earlier_try() {
    let sandbox = Sandbox::with_samples();
    sandbox.write("views/none.sql", "SELECT url FROM pages WHERE false");
    sandbox.write("out/export-unfinished.txt", "");
    sandbox.write("out/pr_facts/view-part-000007.parquet", "left by a larger version");
    sandbox.ok(&["export", "--views", "out"]);
    for (view, has_rows) in [("pr_facts", true), ("content_links", true), ("none", false)] {
        let files =
            format!("CREATE EXTERNAL TABLE files STORED AS PARQUET LOCATION 'out/{view}/'; SELECT * FROM files");
        let [mut exported, mut queried] = [files, format!("SELECT * FROM {view}")].map(|query| sandbox.lines(&query));
        exported.sort();
        queried.sort();
        assert_eq!((!exported.is_empty(), sandbox.names_in(&format!("out/{view}")).len()), (has_rows, 1));
        assert_eq!(exported, queried, "{view}");
    }
    sandbox.ok(&["verify", "--lake", "out"]);

    sandbox.write("views/broken.sql", "SELECT nothing FROM pages");
    assert!(sandbox.run(&["export", "--views", "other"]).exits(1).err.contains("broken.sql"));
    assert!(!sandbox.path("other").exists());
}

#[test]
fn a_view_of_intervals_is_exported_and_one_that_fails_is_named() {
    let sandbox = Sandbox::new();
    sandbox.write_pulls([1]);
    sandbox.ok(&["ingest"]);
    sandbox.write("views/ages.sql", "SELECT age(TIMESTAMP '2026-03-03', TIMESTAMP '2026-03-01') AS span FROM pages");
    sandbox.ok(&["export", "--views", "out"]);
    let seconds = "CREATE EXTERNAL TABLE files STORED AS PARQUET LOCATION 'out/ages/';
        SELECT CAST(extract(epoch FROM span) AS bigint) FROM files";
    assert_eq!(sandbox.lines(seconds), ["172800"]);

    // The first fails while it runs, and the second while it is written.
    for query in ["SELECT CAST(url AS int) AS n FROM pages", "SELECT INTERVAL '1000000 years' AS span"] {
        sandbox.write("views/faulty.sql", query);
        assert!(sandbox.run(&["export", "--views", "other"]).exits(1).err.contains("the view faulty"), "{query}");
    }
}
