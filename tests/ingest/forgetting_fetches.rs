//! What `forget` does to fetches, and which later ones it blocks.

use rustix::process::Signal;

use crate::harness::packing::{crawled, dated_record, priced};
use crate::harness::{Daemon, Sandbox, eventually, repository};

const FETCHES: &str = "SELECT replace(url, 'https://example.com/', '') || ':' || status FROM fetches ORDER BY 1";

fn warc() -> String {
    let (ok, digest) =
        ("HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n", ["WARC-Payload-Digest: sha1:A".to_owned()]);
    [
        dated_record("response", "a", 1, &digest, &(ok.to_owned() + &priced(1))),
        dated_record("revisit", "a", 2, &digest, ok),
        dated_record("response", "a", 3, &[], "HTTP/1.1 500 X\r\n\r\n"),
        dated_record("response", "b", 1, &[], &(ok.to_owned() + &priced(2))),
    ]
    .concat()
}

#[test]
fn forgetting_a_page_removes_and_blocks_only_its_own_fetches() {
    let sandbox = Sandbox::new();
    sandbox.write("inbox/crawl.warc", warc());
    sandbox.ok(&["ingest"]);
    let id = sandbox.lines("SELECT page_id FROM pages WHERE title = '1'").concat();
    sandbox.ok(&["forget", "--page-id", &id]);
    sandbox.write("inbox/copy.warc", warc());
    sandbox.write("inbox/later.json", crawled("a", 203, 3));
    sandbox.ok(&["ingest", "--reparse"]);
    assert_eq!(sandbox.lines(FETCHES), ["a:203", "a:500", "b:200"]);

    sandbox.ok(&["forget", "--undo", "--page-id", &id]);
    sandbox.ok(&["ingest"]);
    assert_eq!(sandbox.lines(FETCHES), ["a:200", "a:200", "a:203", "a:500", "b:200"]);
    assert_eq!(sandbox.lines("SELECT page_id FROM fetches WHERE is_revisit"), [id]);
    sandbox.assert_clean();
}

#[test]
fn the_documented_retention_keeps_an_old_page_that_was_revisited() {
    let sandbox = Sandbox::new();
    sandbox.write("inbox/crawl.warc", warc());
    sandbox.ok(&["ingest"]);
    let docs = std::fs::read_to_string(repository("docs/operations.md")).unwrap();
    let condition = docs.split("pagelake forget --where \"").nth(1).unwrap().split('"').next().unwrap();
    sandbox.ok(&["forget", "--where", &condition.replace("now() - interval '90 days'", "'2026-03-02'::timestamptz")]);
    assert_eq!(sandbox.lines(FETCHES), ["a:200", "a:200", "a:500"]);
}

#[test]
fn forgetting_an_address_removes_all_its_fetches_and_blocks_later_ones_until_undone() {
    let sandbox = Sandbox::new();
    sandbox.write("config.toml", "[ingest]\nafter_load = 'move'\narchive = 'archive'\nafter_load_seconds = 3600");
    sandbox.write("inbox/crawl.warc", warc());
    sandbox.add_prices();
    let daemon = Daemon::start(&sandbox, &[], &[]);
    eventually(4, || sandbox.count("fetches"));
    let forgot = sandbox.ok(&["forget", "--url", "HTTPS://example.com/a/#top"]);
    assert!(forgot.out.ends_with("forgot 1 page\nforgot 1 fetch that gave no page\n"), "{forgot:?}");

    sandbox.write("inbox/page.json", crawled("a", 203, 3));
    sandbox.write("inbox/later.jsonl", crawled("a/", 200, 4) + &crawled("a", 429, 0) + &crawled("c", 200, 5));
    eventually(2.0, || daemon.metric("files_total{outcome=\"forgotten\"}"));
    eventually(vec!["b:200".to_owned(), "c:200".to_owned()], || sandbox.lines(FETCHES));
    assert_eq!(sandbox.lines("SELECT price FROM prices ORDER BY 1"), ["2", "5"]);
    daemon.stop(Signal::TERM);
    // The lake lacks a part of the two later files, so they stay.
    sandbox.remove("inbox/crawl.warc");
    sandbox.run_with(&["ingest"], &[("PAGELAKE_INGEST_AFTER_LOAD_SECONDS", "0")]).exits(0);
    assert_eq!(sandbox.names_in("inbox"), ["later.jsonl", "page.json"]);

    sandbox.write("inbox/crawl.warc", warc());
    sandbox.ok(&["forget", "--undo", "--url", "https://example.com/a"]);
    sandbox.ok(&["ingest"]);
    assert_eq!(sandbox.lines(FETCHES), ["a/:200", "a:200", "a:200", "a:203", "a:429", "a:500", "b:200", "c:200"]);
    sandbox.assert_clean();
}

#[test]
fn a_daemon_loads_fetches_again_that_were_forgotten_and_unblocked() {
    let sandbox = Sandbox::new();
    sandbox.write("inbox/crawl.warc", warc());
    let daemon = Daemon::start(&sandbox, &[], &[("PAGELAKE_WATCH_RESCAN_SECONDS", "1")]);
    eventually(4, || sandbox.count("fetches"));
    for _ in 0..2 {
        sandbox.ok(&["forget", "--url", "https://example.com/a"]);
        sandbox.ok(&["forget", "--undo", "--url", "https://example.com/a"]);
        eventually(4, || sandbox.count("fetches"));
    }
    daemon.stop(Signal::TERM);
    sandbox.assert_clean();
}

#[test]
fn an_address_that_never_gave_a_page_can_be_forgotten() {
    let sandbox = Sandbox::new();
    sandbox.write("inbox/crawl.jsonl", crawled("a", 404, 0) + &crawled("b", 404, 0));
    sandbox.ok(&["ingest"]);
    sandbox.ok(&["snapshot", "create", "before"]);
    sandbox.run(&["forget", "--url", "https://example.com/mistyped"]).exits(1);
    assert!(
        sandbox.ok(&["forget", "--url", "https://example.com/a"]).out.contains("snapshot before still holds 1 fetch;")
    );
    sandbox.ok(&["forget", "--url", "https://example.com/a"]);
    sandbox.ok(&["ingest", "--reparse"]);
    assert_eq!(sandbox.lines(FETCHES), ["b:404"]);
    sandbox.ok(&["forget", "--undo", "--url", "https://example.com/a"]);
    sandbox.ok(&["ingest"]);
    assert_eq!(sandbox.lines(FETCHES), ["a:404", "b:404"]);
}

#[test]
fn a_blocked_address_does_not_block_an_equal_page_at_another() {
    for (blocked, other) in [("a", "b"), ("b", "a")] {
        let sandbox = Sandbox::new();
        sandbox.write(format!("inbox/example.com/{blocked}.html"), priced(1));
        sandbox.ok(&["ingest"]);
        sandbox.ok(&["forget", "--url", &format!("https://example.com/{blocked}.html")]);
        ["a", "b"].iter().for_each(|name| sandbox.write(format!("inbox/example.com/{name}.html"), priced(2)));
        sandbox.ok(&["ingest"]);
        let urls = sandbox.lines("SELECT url FROM fetches UNION SELECT url FROM pages");
        assert_eq!(urls, [format!("https://example.com/{other}.html")]);
    }
}

#[test]
fn a_page_is_forgotten_by_any_of_its_addresses() {
    for name in ["a", "b"] {
        let (sandbox, url) = (Sandbox::new(), format!("https://example.com/{name}.html"));
        ["a", "b"].iter().for_each(|name| sandbox.write(format!("inbox/example.com/{name}.html"), priced(1)));
        sandbox.ok(&["ingest"]);
        sandbox.ok(&["forget", "--url", &url]);
        assert_eq!((sandbox.count("pages"), sandbox.count("fetches")), (0, 0));
        sandbox.ok(&["forget", "--undo", "--url", &url]);
        sandbox.ok(&["ingest"]);
        assert_eq!((sandbox.count("pages"), sandbox.count("fetches")), (1, 2));
    }
}
