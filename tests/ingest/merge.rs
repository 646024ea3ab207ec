//! `pagelake merge` between folders. Buckets are checked in `tests/scale`.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;

use fastrand::Rng;

use super::fetch_model::crawl;
use crate::harness::packing::{crawled, dated_record, priced};
use crate::harness::{ALWAYS_PACK, Pull, REPO, Sandbox, size};

/// Every row of the lake or export `lake`, with those of `fetches` and of these own tables.
fn rows(sandbox: &Sandbox, own_tables: &[&str]) -> BTreeMap<String, Vec<String>> {
    let mut rows = sandbox.content();
    // A revisit whose original another part has forgotten stays without a page, as if it had been loaded afterwards.
    let fetches =
        "SELECT * EXCLUDE (source) FROM fetches WHERE page_id IS NOT NULL OR NOT is_revisit ORDER BY fetch_id";
    rows.insert("fetches".to_owned(), sandbox.lines(fetches));
    for &table in own_tables {
        rows.insert(table.to_owned(), sandbox.lines(&format!("SELECT * FROM {table} ORDER BY page_id")));
    }
    rows
}

/// Loads these files into the lake `name`.
fn load(sandbox: &Sandbox, name: &str, files: &[&str]) {
    let status = sandbox.run(&[&["ingest", "--lake", name], files].concat()).status;
    assert!(matches!(status, Some(0 | 3)));
}

fn run(seed: u64) {
    let (sandbox, mut rng) = (Sandbox::new(), Rng::with_seed(seed));
    // Without its HTML, a page that becomes the latest again gets the rows that it saved.
    let stores_html = !seed.is_multiple_of(3);
    sandbox.write("config.toml", if stores_html { "" } else { "[ingest]\nskip_tables = ['page_html']" });
    let mut files = Vec::new();
    for file in crawl(&mut rng).1 {
        sandbox.write(&file.name, &file.content);
        sandbox.set_time(&file.name, file.start);
        files.push(file.name);
    }
    for number in 0..12 {
        let text = Pull::new(rng.u32(1..4)).capture(rng.u32(0..5)).text();
        let length = if rng.u8(0..4) == 0 { text.rfind("\n| Terms").unwrap() } else { text.len() };
        files.push(format!("inbox/pull{number}.txt"));
        sandbox.write(&files[files.len() - 1], if number == 0 { "not a dump" } else { &text[..length] });
        sandbox.set_time(&files[files.len() - 1], 1_700_000_000);
    }
    sandbox.add_prices();
    load(&sandbox, "lake", &["inbox"]);

    let parts: Vec<String> = (0..rng.u8(2..5)).map(|number| format!("part{number}")).collect();
    let mut inputs = vec![Vec::new(); parts.len()];
    for file in &files {
        (0..rng.u8(1..3)).for_each(|_| rng.choice(&mut inputs).unwrap().push(file.as_str()));
    }
    for (number, (part, inputs)) in parts.iter().zip(&inputs).enumerate() {
        // A part that lacks the table gets it from its HTML.
        if number == 0 || !stores_html || rng.bool() {
            sandbox.ok(&["table", "add", "prices.toml", "--lake", part]);
        }
        let packing = if seed % 2 == 1 { &[ALWAYS_PACK][..] } else { &[] };
        for inputs in [&inputs[..inputs.len() / 2], &inputs[inputs.len() / 2..]] {
            sandbox.run_with(&[&["ingest", "--lake", part, "inbox/pull0.txt"], inputs].concat(), packing).exits(3);
        }
    }
    let forgets = rng.bool();
    if forgets {
        let part = rng.choice(&parts).unwrap();
        // A part cannot forget the page of a revisit whose original it lacks, while the one lake would.
        let urls = "SELECT url FROM fetches WHERE host = 'example.com'
            GROUP BY url HAVING NOT bool_or(is_revisit AND page_id IS NULL) ORDER BY 1";
        let selectors = [("--url", urls), ("--page-id", "SELECT page_id FROM pull_requests ORDER BY 1")];
        for (flag, query) in selectors {
            let found = sandbox.ok(&["sql", "--lake", part, "--format", "csv", query]).out;
            let Some(value) = rng.choice(found.lines().skip(1).collect::<Vec<_>>()) else { continue };
            for lake in [part, "lake"] {
                sandbox.ok(&["forget", "--lake", lake, flag, value]);
            }
        }
    }
    let expected = rows(&sandbox, &["prices"]);
    sandbox.rename("lake", "one");

    let mut sources = Vec::new();
    for part in &parts {
        sources.push(match rng.u8(0..3) {
            0 => part.clone(),
            1 => format!("{part}-export"),
            _ => format!("{part}/snapshots/s"),
        });
        sandbox.ok(&["export", "--lake", part, &format!("{part}-export")]);
        sandbox.ok(&["snapshot", "create", "s", "--lake", part]);
    }
    rng.shuffle(&mut sources);
    let sources: Vec<&str> = sources.iter().map(String::as_str).collect();
    sandbox.ok(&[&["merge", "--output", "lake"], &sources[..]].concat());
    assert_eq!(rows(&sandbox, &["prices"]), expected, "seed {seed}");
    sandbox.ok(&["verify"]);
    let logged = "SELECT count(*) FROM page_log JOIN pages USING (page_id) WHERE change = 'added'";
    assert_eq!(sandbox.lines(logged), [expected["pages"].len().to_string()]);

    // One part at a time gives the same, and so does a repeat. With `forget` the order could matter, as in a lake.
    if !forgets {
        sandbox.rename("lake", "at-once");
    }
    sources.iter().for_each(|source| drop(sandbox.ok(&["merge", "--output", "lake", "lake", source])));
    assert_eq!(rows(&sandbox, &["prices"]), expected, "seed {seed}");
    sandbox.ok(&["verify"]);
}

#[test]
fn parts_with_repeats_recaptures_and_revisits_merge_into_what_one_load_gives() {
    (0..size(6, 60)).for_each(run);
}

/// The lakes `a` and `b`, with two pull requests each.
fn two_parts() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write_pulls(1..=4);
    load(&sandbox, "a", &["inbox/1.txt", "inbox/2.txt"]);
    load(&sandbox, "b", &["inbox/3.txt", "inbox/4.txt"]);
    sandbox
}

fn contents(sandbox: &Sandbox, folder: &str) -> Vec<Vec<u8>> {
    let read = |name| fs::read(sandbox.path(format!("{folder}/{name}"))).unwrap();
    sandbox.names_in(folder).into_iter().map(read).collect()
}

#[test]
fn only_the_files_that_lose_rows_are_written_again() {
    let sandbox = two_parts();
    sandbox.write("inbox/later.txt", Pull::new(1).capture(1).text());
    load(&sandbox, "b", &["inbox/later.txt"]);
    let out = sandbox.ok(&["merge", "a", "b", "./a/", "--output", "lake"]).out;
    assert!(out.starts_with("merged 2 parts into lake: 5 pages, without 0 duplicate and 0 forgotten; "), "{out}");
    let is_copied = |folder: &str, table: &str| {
        let merged = contents(&sandbox, &format!("lake/{table}"));
        contents(&sandbox, &format!("{folder}/{table}")).iter().all(|file| merged.contains(file))
    };
    assert!(is_copied("a", "links") && is_copied("b", "links") && is_copied("b", "pull_requests"));
    assert!(!is_copied("a", "pull_requests"));
    assert_eq!(sandbox.lines("SELECT title FROM pull_requests WHERE number = 1"), ["Boil 1 take 1"]);
    // Damage to a part must not reach the output.
    assert_eq!(fs::metadata(sandbox.path("lake/links").join(&sandbox.names_in("lake/links")[0])).unwrap().nlink(), 1);
}

#[test]
fn a_merge_that_is_killed_is_no_lake_and_goes_on_where_it_stopped() {
    let (sandbox, merge) = (two_parts(), ["merge", "a", "b", "--output", "lake"]);
    sandbox.write("tmp/other", "");
    let temporary = sandbox.path("tmp");
    let temporary = ("TMPDIR", temporary.to_str().unwrap());
    let crashed = sandbox.run_with(&merge, &[("FAILPOINTS", "export.copied=20*off->return(crash)"), temporary]);
    assert_eq!((crashed.status, sandbox.names_in("tmp").len()), (None, 2));
    assert!(sandbox.run(&["sql", "SELECT 1"]).exits(1).err.contains("is not finished"));
    assert!(sandbox.run_with(&merge, &[temporary]).exits(0).out.contains("were there already"));
    assert_eq!(
        (sandbox.lines("SELECT count(*) FROM pages"), sandbox.names_in("tmp")),
        (vec!["4".into()], vec!["other".into()])
    );
    sandbox.ok(&["verify"]);
    assert!(sandbox.run(&merge).exits(1).err.contains("is not empty"));
}

#[test]
fn nothing_replaces_an_export_that_has_grown_and_only_one_command_writes_to_a_folder() {
    let sandbox = two_parts();
    sandbox.crash(&["merge", "a", "--output", "lake"], "export.manifest", 0);
    let update = ["merge", "lake", "b", "--output", "lake"];
    let other_writer = fs::File::open(sandbox.path("lake")).unwrap();
    other_writer.lock().unwrap();
    assert!(sandbox.run(&update).exits(1).err.contains("another command is writing to lake"));
    other_writer.unlock().unwrap();
    sandbox.ok(&update);
    assert!(sandbox.run(&["export", "--lake", "a", "lake"]).exits(1).err.contains("is not empty"));
    assert_eq!(sandbox.lines("SELECT count(*) FROM pages"), ["4"]);
}

#[test]
fn an_export_takes_in_its_parts_whenever_that_is_killed() {
    let update = ["merge", "lake", "--output", "lake"];
    for step in ["export.copied", "export.manifest", "export.deleting"] {
        let sandbox = two_parts();
        sandbox.ok(&["export", "--lake", "a", "lake/_parts/first"]);
        sandbox.ok(&update);
        sandbox.write("inbox/later.txt", Pull::new(1).capture(1).text());
        load(&sandbox, "b", &["inbox/later.txt", "inbox/2.txt"]);
        sandbox.ok(&["export", "--lake", "b", "lake/_parts/second"]);
        sandbox.crash(&["export", "--lake", "b", "lake/_parts/failed"], "export.copied", 3);
        let version = sandbox.lines("SELECT max(version) FROM page_log").remove(0);

        sandbox.crash(&update, step, 0);
        let pages = if step == "export.copied" { "2" } else { "5" };
        assert_eq!(sandbox.lines("SELECT count(*) FROM pages"), [pages]);
        sandbox.run(&["export", "--lake", "b", "lake"]).exits(1);
        sandbox.ok(&update);
        assert_eq!(
            sandbox.lines("SELECT count(*), max(title) FROM pull_requests WHERE number < 3"),
            ["2,Boil 2 take 0"]
        );
        assert_eq!(sandbox.lines(&format!("SELECT count(*) FROM page_log WHERE version > {version}")), ["3"]);
        assert!(!sandbox.names_in("lake").iter().any(|name| name == "_parts" || name.contains("unfinished")), "{step}");
        sandbox.ok(&["verify"]);
    }
}

#[test]
fn an_export_keeps_out_what_was_forgotten_without_naming_it() {
    let (sandbox, url) = (Sandbox::new(), "https://example.com/secret");
    sandbox.write("inbox/old.jsonl", crawled("secret", 200, 1) + &crawled("kept", 200, 2));
    sandbox.write("inbox/new.jsonl", crawled("secret", 200, 3) + &crawled("secret", 404, 0));
    load(&sandbox, "a", &["inbox/old.jsonl"]);
    load(&sandbox, "b", &["inbox/new.jsonl"]);
    sandbox.ok(&["forget", "--lake", "a", "--url", url]);
    sandbox.ok(&["export", "--lake", "a", "copy"]);
    assert!(
        sandbox
            .ok(&["merge", "copy", "b", "--output", "lake"])
            .out
            .contains("1 page, without 0 duplicate and 1 forgotten")
    );
    for export in ["copy", "lake"] {
        for table in sandbox.names_in(export).iter().filter(|name| *name != "manifest.json") {
            let query =
                format!("CREATE EXTERNAL TABLE t STORED AS PARQUET LOCATION '{export}/{table}/'; SELECT * FROM t");
            assert!(!sandbox.lines(&query).concat().contains("secret"), "{export}/{table}");
        }
    }
}

#[test]
fn forget_takes_a_page_out_of_an_export_and_keeps_it_out() {
    let sandbox = two_parts();
    sandbox.write("inbox/later.txt", Pull::new(1).capture(1).text());
    load(&sandbox, "b", &["inbox/later.txt"]);
    sandbox.ok(&["merge", "a", "b", "--output", "lake"]);
    let forget = ["forget", "--where", "source LIKE '%later.txt'"];
    // Neither the old files of an interrupted run nor a waiting part may keep a page unnoticed.
    let assert_refused_until_merged = || {
        assert!(sandbox.run(&forget).exits(1).err.contains("run `pagelake merge lake --output lake` first"));
        sandbox.ok(&["merge", "lake", "--output", "lake"]);
        sandbox.ok(&forget);
    };
    sandbox.crash(&forget, "export.manifest", 0);
    assert_refused_until_merged();
    sandbox.ok(&["export", "--lake", "b", "lake/_parts/b"]);
    assert_refused_until_merged();
    sandbox.ok(&["forget", "--url", &format!("{REPO}/pull/2")]);
    sandbox.run(&["forget", "--undo", "--url", &format!("{REPO}/pull/2")]).exits(1);
    for _ in 0..2 {
        let titles = sandbox.lines("SELECT title FROM pull_requests ORDER BY 1");
        assert_eq!(titles, ["Boil 1 take 0", "Boil 3 take 0", "Boil 4 take 0"]);
        assert_eq!(sandbox.lines("SELECT count(*) FROM fetches"), ["3"]);
        sandbox.ok(&["verify"]);
        sandbox.ok(&["merge", "lake", "a", "b", "--output", "lake"]);
    }
}

#[test]
fn a_revisit_of_a_page_that_an_export_has_forgotten_does_not_return() {
    let (sandbox, head) = (Sandbox::new(), "HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n");
    let (id, reference) = (["WARC-Record-ID: <urn:a>".to_owned()], ["WARC-Refers-To: <urn:a>".to_owned()]);
    sandbox.write("a.warc", dated_record("response", "a", 1, &id, &(head.to_owned() + &priced(1))));
    sandbox.write("b.warc", dated_record("revisit", "b", 2, &reference, head));
    load(&sandbox, "a", &["a.warc"]);
    load(&sandbox, "b", &["b.warc"]);
    sandbox.ok(&["merge", "a", "b", "--output", "lake"]);
    assert_eq!(sandbox.lines("SELECT count(page_id) FROM fetches"), ["2"]);
    sandbox.ok(&["forget", "--where", "true"]);
    sandbox.ok(&["merge", "lake", "b", "--output", "lake"]);
    assert_eq!(sandbox.lines("SELECT count(*) FROM fetches"), ["0"]);
}

#[test]
fn a_part_that_has_neither_a_table_nor_the_html_for_it_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.add_prices();
    sandbox.write("config.toml", "[ingest]\nskip_tables = ['page_html']");
    sandbox.write("inbox/a.jsonl", crawled("a", 200, 1));
    load(&sandbox, "b", &["inbox"]);
    let message = sandbox.run(&["merge", "lake", "b", "--output", "out"]).exits(1).err;
    assert!(message.contains("b lacks the table prices"), "{message}");
}

#[test]
fn a_reject_leaves_once_another_part_has_loaded_its_file() {
    let sandbox = Sandbox::new();
    sandbox.write("inbox/1.txt", "not a dump");
    sandbox.write("inbox/2.txt", "not a dump");
    load(&sandbox, "a", &["inbox"]);
    sandbox.pipe(&["ingest", "--lake", "a", "--list", "-"], "inbox/copy.txt").exits(3);
    sandbox.write_pulls([1]);
    load(&sandbox, "b", &["inbox"]);
    // It gives this part no page of its own.
    sandbox.write("inbox/copy.txt", Pull::new(1).text());
    load(&sandbox, "b", &["inbox"]);
    sandbox.ok(&["merge", "a", "b", "--output", "lake"]);
    assert_eq!(sandbox.lines("SELECT source FROM rejects"), ["./inbox/2.txt"]);

    sandbox.remove("inbox/1.txt");
    sandbox.pipe(&["ingest", "--lake", "c", "--list", "-"], "inbox/1.txt").exits(3);
    sandbox.ok(&["merge", "lake", "c", "--output", "lake"]);
    assert_eq!(sandbox.lines("SELECT source FROM rejects ORDER BY 1"), ["./inbox/1.txt", "./inbox/2.txt"]);
}

#[test]
fn what_cannot_be_merged_is_refused_by_name_with_nothing_written() {
    let sandbox = two_parts();
    let refusal = |args: &[&str]| sandbox.run(&[&["merge"], args].concat()).exits(1).err;
    assert!(refusal(&["a", "missing", "--output", "out"]).contains("there is no lake at missing"));
    assert!(refusal(&["out", "--output", "out"]).contains("there is no lake at out"));
    assert!(refusal(&["a", "b", "--output", "inbox"]).contains("inbox is not empty"));
    assert!(refusal(&["a", "inbox", "--output", "inbox"]).contains("inbox is not empty"));
    for output in ["a", "b/pages/merged"] {
        assert!(refusal(&["a", "b", "--output", output]).contains("lies in the lake"));
    }

    let file = format!("b/current/pages/{}", sandbox.names_in("b/current/pages")[0]);
    let sound = fs::read(sandbox.path(&file)).unwrap();
    sandbox.write(&file, vec![0; sound.len()]);
    assert!(refusal(&["a", "b", "--output", "out"]).contains("is damaged"));
    sandbox.write(&file, sound);

    for (lake, selector) in [("a", "p"), ("b", "li")] {
        sandbox.write("prices.toml", format!("rows = '{selector}'\n[columns]\nprice = {{}}"));
        sandbox.ok(&["table", "add", "prices.toml", "--lake", lake]);
    }
    for flags in [&[][..], &["--dry-run"]] {
        let message = refusal(&[&["a", "b", "--output", "out"], flags].concat());
        assert!(message.contains("a and b have different definitions of the table prices"), "{message}");
    }
    assert_eq!(sandbox.ok(&["merge", "a", "--output", "out", "--dry-run"]).out, "would merge 1 part into out\n");
    assert!(!sandbox.path("out").exists());
}
