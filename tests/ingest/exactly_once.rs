//! `pagelake ingest`: exactly once, in any order, with every input accounted for.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;

use insta::assert_snapshot;

use crate::harness::{Pull, Sandbox, TABLES, size};

#[test]
fn bad_inputs_are_named_and_the_good_ones_load() {
    let sandbox = Sandbox::new();
    sandbox.write_pulls(1..=2);
    sandbox.write("inbox/empty.txt", " \n");
    sandbox.write("inbox/notes.txt", "Title: my notes\nBuy tea.");
    sandbox.write("inbox/photo.txt", b"\x89PNG\r\n\x1a\n\0\0");
    sandbox.write("inbox/stray.txt", "\n| A | https://example.com/a |\noops\n| B | https://example.com/b |");
    sandbox.write("inbox/.hidden", "");
    sandbox.write("inbox/next.txt.crdownload", "");
    let ran = sandbox.run(&["ingest", "inbox", "nowhere"]).exits(3);
    assert_eq!(ran.summary(), "2 loaded, 0 duplicate, 2 skipped, 5 rejected");
    assert_snapshot!(ran.err, @r"
    rejected: cannot read nowhere: No such file or directory (os error 2); check the path
    rejected: ./inbox/empty.txt: it is empty; it loads once it has content
    rejected: ./inbox/notes.txt, line 1: this is not a page dump: expected a text dump in the table or plain layout, HTML, MHTML, WARC or JSON; move it out of the folder
    rejected: ./inbox/photo.txt: this is a PNG image, not a page dump; move it out of the folder
    rejected: ./inbox/stray.txt, line 3: this line is between two link rows but is not a row: a row starts with `|` and ends in ` |`; mend or delete the line
    ");
    let rejects = "SELECT source, code, line FROM rejects ORDER BY source";
    let rows = [
        "./inbox/empty.txt,empty,",
        "./inbox/notes.txt,unknown_format,1",
        "./inbox/photo.txt,binary,",
        "./inbox/stray.txt,malformed,3",
    ];
    assert_eq!(sandbox.lines(rejects), rows);

    let version = sandbox.manifest()["version"].clone();
    assert_eq!(sandbox.run(&["ingest"]).exits(3).summary(), "0 loaded, 2 duplicate, 2 skipped, 4 rejected");
    assert_eq!(sandbox.manifest()["version"], version);

    sandbox.write("inbox/empty.txt", Pull::new(3).text());
    sandbox.run(&["ingest"]).exits(3);
    assert_eq!(sandbox.lines(rejects), rows[1..]);
}

#[test]
fn a_wrong_path_alone_fails_and_makes_no_lake() {
    let sandbox = Sandbox::new();
    assert_snapshot!(sandbox.run(&["ingest", "nowhere"]).exits(1).err, @r"
    error: cannot read nowhere: No such file or directory (os error 2)
    hint: check the path
    ");
    assert!(!sandbox.path("lake").exists());
}

#[test]
fn an_empty_lake_has_every_table_as_one_file_with_no_rows() {
    let sandbox = Sandbox::new();
    assert!(sandbox.ok(&["ingest"]).err.contains("no file was found"));
    for table in TABLES {
        assert_eq!(sandbox.names_in(&format!("lake/{table}")), ["000000-empty.parquet"]);
        assert_eq!(sandbox.lines(&format!("SELECT count(*) FROM {table}")), ["0"]);
    }
}

#[test]
fn repeats_copies_renames_and_deletions_change_no_row() {
    let sandbox = Sandbox::new();
    sandbox.write_pulls(1..=80);
    (1..=80).for_each(|number| sandbox.write(format!("inbox/copies/{number}"), Pull::new(number).text()));
    assert_eq!(
        sandbox.ok(&["ingest", "inbox", "inbox/1.txt"]).summary(),
        "80 loaded, 80 duplicate, 0 skipped, 0 rejected"
    );
    let content = sandbox.content();
    sandbox.rename("inbox/1.txt", "inbox/renamed.txt");
    fs::remove_dir_all(sandbox.path("inbox/copies")).unwrap();
    assert_eq!(sandbox.ok(&["ingest"]).summary(), "0 loaded, 80 duplicate, 0 skipped, 0 rejected");
    assert_eq!(sandbox.content(), content);
    sandbox.assert_clean();
}

#[test]
fn order_and_batching_do_not_matter() {
    let count = size(60, 20_000);
    let texts: Vec<String> = (1..=count)
        .map(Pull::new)
        .chain((1..=20).map(|number| Pull::new(number * 3).capture(1)))
        .map(|pull| pull.text())
        .collect();
    let content = |seed: u64, batches: usize| {
        let (sandbox, mut texts) = (Sandbox::new(), texts.clone());
        fastrand::Rng::with_seed(seed).shuffle(&mut texts);
        for (batch, texts) in texts.chunks(texts.len().div_ceil(batches)).enumerate() {
            texts.iter().enumerate().for_each(|(at, text)| sandbox.write(format!("inbox/{batch}/{at}"), text));
            sandbox.ok(&["ingest"]);
        }
        assert_eq!(
            sandbox.lines("SELECT count(*), count(CASE WHEN title LIKE '%take 1' THEN 1 END) FROM pull_requests"),
            [format!("{count},20")]
        );
        sandbox.content()
    };
    let at_once = content(0, 1);
    assert_eq!(at_once["pages"].len(), texts.len());
    assert!(content(1, 2) == at_once && content(2, 7) == at_once);
}

#[test]
fn the_best_capture_is_complete_then_latest_then_fullest_then_highest() {
    let mut fuller = Pull::new(1).capture(1);
    fuller.timeline.link("more", "https://example.com");
    let cut = Pull::new(1).capture(9).text().split("| Terms").next().unwrap().to_owned();
    let undated = Pull::new(1).capture(8).text().replace("request-id", "other-id");
    let shouting = Pull::new(1).text().replace("fictional-labs/kettle", "Fictional-Labs/KETTLE");
    let sandbox = Sandbox::new();
    let rising = [cut, undated, shouting, Pull::new(1).capture(1).text(), fuller.text()];
    for (at, text) in rising.iter().enumerate() {
        sandbox.write(format!("inbox/{at}"), text);
        sandbox.ok(&["ingest"]);
        assert_eq!(
            sandbox.lines("SELECT source FROM pull_requests JOIN pages USING (page_id)"),
            [format!("./inbox/{at}")]
        );
    }
    sandbox.write("inbox/twin", fuller.text().replace("| more |", "| else |"));
    sandbox.ok(&["ingest"]);
    assert_eq!(
        sandbox.lines("SELECT DISTINCT page_id FROM pr_events"),
        sandbox.lines("SELECT max(page_id) FROM pages WHERE n_links = (SELECT max(n_links) FROM pages)")
    );
}

#[test]
fn a_dry_run_reports_and_writes_nothing() {
    let sandbox = Sandbox::new();
    sandbox.write_pulls(1..=2);
    sandbox.write("inbox/empty", "");
    let report = |loaded: u8| {
        format!("{loaded} loaded, {} duplicate, 0 skipped, 1 rejected (a dry run: nothing was written)", 2 - loaded)
    };
    assert_eq!(sandbox.run(&["ingest", "--dry-run"]).exits(3).summary(), report(2));
    assert!(!sandbox.path("lake").exists());
    sandbox.ok(&["ingest", "inbox/1.txt"]);
    let manifest = sandbox.manifest();
    assert_eq!(sandbox.run(&["ingest", "--dry-run"]).exits(3).summary(), report(1));
    assert_eq!(sandbox.manifest(), manifest);
}

#[test]
fn reparse_replaces_rows_under_the_same_ids() {
    let sandbox = Sandbox::new();
    sandbox.write_pulls(1..=3);
    sandbox.write("inbox/later", Pull::new(1).capture(1).text());
    sandbox.write("inbox/copy", Pull::new(2).text());
    sandbox.ok(&["ingest"]);
    let (before, tokens) = (sandbox.content(), "SELECT count(value) FROM meta WHERE key = 'visitor-hmac'");
    assert_eq!(sandbox.lines(tokens), ["0"]);
    let ran = sandbox.run_with(&["ingest", "--reparse"], &[("PAGELAKE_INGEST_REDACT", "[]")]).exits(0);
    assert_eq!(ran.summary(), "4 loaded, 1 duplicate, 0 skipped, 0 rejected");
    assert_eq!(sandbox.lines(tokens), ["4"]);
    sandbox.ok(&["ingest", "--reparse"]);
    assert_eq!(sandbox.content(), before);
    sandbox.assert_clean();
}

#[test]
fn standard_input_is_one_input() {
    let sandbox = Sandbox::new();
    sandbox.pipe(&["ingest", "-"], Pull::new(1).text()).exits(0);
    sandbox.pipe(&["ingest", "-"], Pull::new(2).text()).exits(0);
    assert_eq!(sandbox.lines("SELECT source, modified_at FROM pages"), ["/dev/stdin,"; 2]);
}

#[test]
fn loops_pipes_odd_names_and_the_lake_itself_do_no_harm() {
    let sandbox = Sandbox::new();
    sandbox.write(OsStr::from_bytes(b"inbox/caf\xe9"), Pull::new(1).text());
    sandbox.write(OsStr::from_bytes(b"inbox/caf\xe8"), Pull::new(2).text());
    sandbox.write("inbox/\x1b[31mred", "");
    sandbox.write("elsewhere/3.txt", Pull::new(3).text());
    symlink(".", sandbox.path("inbox/loop")).unwrap();
    symlink("knot", sandbox.path("inbox/knot")).unwrap();
    symlink("../elsewhere", sandbox.path("inbox/linked")).unwrap();
    assert!(std::process::Command::new("mkfifo").arg(sandbox.path("inbox/pipe")).status().unwrap().success());
    let first = sandbox.run(&["ingest", "--lake", "inbox/lake"]).exits(3);
    assert_eq!(first.summary(), "3 loaded, 0 duplicate, 2 skipped, 1 rejected");
    assert!(first.err.contains(r"inbox/\u{1b}[31mred"), "{first:?}");
    assert_eq!(
        sandbox.run(&["ingest", "--lake", "inbox/lake"]).summary(),
        "0 loaded, 3 duplicate, 2 skipped, 1 rejected"
    );
    let sources =
        sandbox.ok(&["sql", "--lake", "inbox/lake", "--format", "csv", "SELECT source FROM pages ORDER BY 1"]).out;
    assert_eq!(sources, "source\n./inbox/caf\\xe8\n./inbox/caf\\xe9\n./inbox/linked/3.txt\n");
}

#[test]
fn a_panic_on_one_input_is_its_reject() {
    let sandbox = Sandbox::new();
    sandbox.write_pulls(1..=3);
    let ran = sandbox.run_with(&["ingest"], &[("FAILPOINTS", "input.parse=1*off->1*panic")]).exits(3);
    assert_eq!(ran.summary(), "2 loaded, 0 duplicate, 0 skipped, 1 rejected");
    assert_eq!(sandbox.lines("SELECT source, code FROM rejects"), ["./inbox/2.txt,internal"]);
    sandbox.ok(&["ingest"]);
    assert_eq!((sandbox.count("pages"), sandbox.count("rejects")), (3, 0));
}

#[test]
fn a_folder_with_other_things_in_a_tables_place_is_left_alone() {
    let sandbox = Sandbox::new();
    sandbox.write("lake/pages/mine.txt", "mine");
    assert!(sandbox.run(&["ingest"]).exits(1).err.contains("lake/pages is in the way"));
    assert_eq!(sandbox.names_in("lake"), ["pages"]);
}
