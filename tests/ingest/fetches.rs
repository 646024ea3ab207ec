//! Which records are repeats and which are new fetches, and what each does to an address's latest page.

use rustix::process::Signal;

use crate::harness::packing::{crawled, dated_record, gzip, priced, tar};
use crate::harness::{Daemon, Pull, Sandbox, eventually};

const PRICES: &str = "SELECT replace(page_url, 'https://example.com/', ''), price FROM prices ORDER BY 1";
const OK: &str = "HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n";

fn crawl(prices: &[(&str, u32)]) -> String {
    prices.iter().map(|&(path, price)| crawled(path, 200, price)).collect()
}

/// Writes a file in place, gives it a time, and loads the inbox.
fn load(sandbox: &Sandbox, name: &str, content: impl AsRef<[u8]>, seconds: u64) {
    sandbox.write(name, content);
    sandbox.set_time(name, seconds);
    sandbox.ok(&["ingest"]);
}

#[test]
fn a_file_that_is_overwritten_is_a_new_crawl_in_any_packing() {
    type Pack = fn(&[(&str, u32)]) -> Vec<u8>;
    let packings: [(&str, Pack); 4] = [
        ("inbox/out.jsonl", |prices| crawl(prices).into()),
        ("inbox/out.jsonl.gz", |prices| gzip(crawl(prices))),
        ("inbox/out.json", |prices| format!("[{}]", crawl(prices).trim().replace('\n', ",")).into()),
        ("inbox/out.tar", |prices| tar(&[("out.jsonl", crawl(prices).into())])),
    ];
    for (name, pack) in packings {
        let sandbox = Sandbox::new();
        sandbox.add_prices();
        let more = ["c", "d", "e", "f", "g", "h"].map(|path| (path, 1));
        let mut fetches = 0;
        // Each crawl is longer than the one before, but for the last, which is the same again.
        for (day, (price, extra)) in (1..).zip([(10, 0), (8, 3), (10, 6), (10, 6)]) {
            let prices = [&[("a", 5), ("b", price)], &more[..extra]].concat();
            load(&sandbox, name, pack(&prices), day);
            fetches += prices.len() as u64;
            assert_eq!(
                (sandbox.count("fetches"), &sandbox.lines(PRICES)[1]),
                (fetches, &format!("b,{price}")),
                "{name}"
            );
        }
        sandbox.assert_clean();
    }
}

#[test]
fn a_file_that_is_replaced_by_a_longer_copy_adds_only_its_new_records() {
    let (sandbox, prices) = (Sandbox::new(), [("a", 1), ("b", 2), ("a", 1), ("c", 3)]);
    for count in 1..=prices.len() {
        sandbox.write("draft", crawl(&prices[..count]));
        sandbox.rename("draft", "inbox/out.jsonl");
        sandbox.set_time("inbox/out.jsonl", count as u64);
        sandbox.ok(&["ingest"]);
    }
    sandbox.ok(&["ingest", "--reparse"]);
    let rows = "SELECT CAST(seen_at AS BIGINT) / 1000000, position, right(source, 7) FROM fetches ORDER BY 1";
    assert_eq!(sandbox.lines(rows), ["1,0,jsonl!1", "2,1,jsonl!2", "3,2,jsonl!3", "4,3,jsonl!4"]);
}

#[test]
fn a_crash_in_the_middle_of_a_file_that_then_grows_doubles_nothing() {
    let sandbox = Sandbox::new();
    sandbox.write("inbox/out.jsonl", (0..2200).map(|path| crawled(&path.to_string(), 200, 1)).collect::<String>());
    // The worker pauses after its first batch, until that is committed.
    let failpoints = "input.parse=2100*off->sleep(60000);commit.done=return(crash)";
    sandbox.add_prices();
    assert_eq!(sandbox.run_with(&["ingest"], &[("FAILPOINTS", failpoints)]).status, None);
    assert!((1..2200).contains(&sandbox.count("fetches")));
    sandbox.append("inbox/out.jsonl", crawled("0", 200, 2));
    sandbox.rename("inbox/out.jsonl", "inbox/done.jsonl");
    sandbox.ok(&["ingest"]);
    assert_eq!((sandbox.count("fetches"), &*sandbox.lines(PRICES)[0]), (2201, "0,2"));
}

#[test]
fn a_file_that_grew_during_a_read_or_got_an_older_time_is_not_a_newer_file() {
    let sandbox = Sandbox::new();
    sandbox.write("inbox/out.jsonl", crawl(&[("a", 1), ("b", 1)]));
    sandbox.set_time("inbox/out.jsonl", 5);
    let mut ingest = sandbox.command(&["ingest"]).env("FAILPOINTS", "input.parse=1*sleep(1500)").spawn().unwrap();
    eventually(true, || sandbox.manifest().is_object());
    std::thread::sleep(std::time::Duration::from_millis(500));
    sandbox.append("inbox/out.jsonl", crawl(&[("c", 1)]));
    assert!(ingest.wait().unwrap().success());
    sandbox.ok(&["ingest", "--reparse"]);
    sandbox.set_time("inbox/out.jsonl", 1);
    sandbox.ok(&["ingest"]);
    assert_eq!(sandbox.count("fetches"), 3);
}

#[test]
fn a_copy_is_a_new_fetch_only_if_it_is_undated_and_newer() {
    let sandbox = Sandbox::new();
    let saved = "<link rel=canonical href=https://example.com/a><p>1</p></html>";
    for (name, seconds, fetches) in [("one", 1, 2), ("same time", 1, 2), ("newer", 2, 3)] {
        sandbox.write(format!("inbox/{name}.txt"), Pull::new(1).text());
        sandbox.write(format!("inbox/{name} without an address.html"), priced(1));
        load(&sandbox, &format!("inbox/{name}.html"), saved, seconds);
        assert_eq!((sandbox.count("pages"), sandbox.count("fetches")), (3, fetches), "{name}");
    }
}

#[test]
fn a_half_written_page_takes_its_fetch_with_it() {
    let (whole, grown) = (Sandbox::new(), Sandbox::new());
    let page = "<link rel=canonical href=https://example.com/a><p>1</p></html>";
    load(&whole, "inbox/a.html", page, 2);
    load(&grown, "inbox/a.html", &page[..52], 1);
    load(&grown, "inbox/a.html", page, 2);
    load(&grown, "inbox/a.html", format!("{page}\n"), 3);
    let rows = "SELECT fetch_id, seen_at, page_id FROM fetches";
    assert_eq!(grown.lines(rows), whole.lines(rows));
    grown.assert_clean();
}

#[test]
fn each_run_of_a_pipe_is_a_new_crawl() {
    let sandbox = Sandbox::new();
    sandbox.add_prices();
    for price in [10, 8, 10] {
        sandbox.pipe(&["ingest", "-"], crawl(&[("a", price), ("b", 1)])).exits(0);
        assert_eq!(sandbox.lines(PRICES), [format!("a,{price}"), "b,1".to_owned()]);
    }
    assert_eq!((sandbox.count("pages"), sandbox.count("fetches")), (3, 6));
}

#[test]
fn equal_files_of_a_mirror_keep_their_own_addresses_when_one_changes() {
    for (changing, skipped) in [("a", ""), ("b", ""), ("a", "'page_html'"), ("b", "'page_html'")] {
        let sandbox = Sandbox::new();
        sandbox.write("config.toml", format!("[ingest]\nskip_tables = [{skipped}]"));
        sandbox.add_prices();
        ["a", "b"].iter().for_each(|name| load(&sandbox, &format!("inbox/example.com/{name}.html"), priced(1), 1));
        load(&sandbox, &format!("inbox/example.com/{changing}.html"), priced(2), 2);
        let price = |name| format!("{name}.html,{}", if name == changing { 2 } else { 1 });
        assert_eq!(sandbox.lines(PRICES), [price("a"), price("b")]);
        sandbox.assert_clean();
    }
}

#[test]
fn a_table_for_one_address_of_equal_files_has_its_row_in_any_order() {
    for (wanted, order) in [("a", ["a", "b"]), ("a", ["b", "a"]), ("b", ["a", "b"]), ("b", ["b", "a"])] {
        let sandbox = Sandbox::new();
        sandbox.write(
            "prices.toml",
            format!("url = '*/{wanted}.html'\ncaptures = 'latest'\n[columns]\nprice = {{ css = 'p' }}"),
        );
        sandbox.ok(&["table", "add", "prices.toml"]);
        order.iter().for_each(|name| load(&sandbox, &format!("inbox/example.com/{name}.html"), priced(1), 1));
        assert_eq!(sandbox.lines(PRICES), [format!("{wanted}.html,1")]);
        sandbox.ok(&["rebuild"]);
        assert_eq!(sandbox.lines(PRICES), [format!("{wanted}.html,1")]);
    }
}

#[test]
fn a_page_that_comes_back_has_its_rows_again_even_without_stored_html() {
    let sandbox = Sandbox::new();
    sandbox.write("config.toml", "[ingest]\nskip_tables = ['page_html']");
    sandbox.add_prices();
    for (day, (status, price, rows)) in
        (1..).zip([(200, 10, "10"), (200, 8, "8"), (200, 10, "10"), (404, 0, ""), (200, 8, "8")])
    {
        load(&sandbox, &format!("inbox/{day}.jsonl"), crawled("a", status, price), day);
        assert_eq!(sandbox.lines("SELECT price FROM prices").concat(), rows, "day {day}");
    }
    sandbox.ok(&["rebuild"]);
    assert_eq!(sandbox.lines(PRICES), ["a,8"]);
}

#[test]
fn a_daemon_gives_a_revisit_its_page_when_the_original_comes() {
    let sandbox = Sandbox::new();
    sandbox.add_prices();
    let daemon = Daemon::start(&sandbox, &[], &[]);
    let response = |day, id: &str, price| {
        let fields = [format!("WARC-Record-ID: <{id}>"), format!("WARC-Payload-Digest: sha1:{price}")];
        dated_record("response", "a", day, &fields, &(OK.to_owned() + &priced(price)))
    };
    let fields = ["WARC-Refers-To: <urn:first>".to_owned(), "WARC-Payload-Digest: sha1:10".to_owned()];
    sandbox.write("inbox/4.warc", dated_record("revisit", "a", 4, &fields, OK));
    sandbox.write("inbox/3.warc", response(3, "urn:third", 8));
    eventually(vec!["a,8".to_owned()], || sandbox.lines(PRICES));
    let day_of_page =
        "SELECT extract(day FROM p.captured_at)::int FROM fetches JOIN pages p USING (page_id) WHERE is_revisit";
    // A response with the same payload stands in until the named one is there.
    for (day, id) in [(2, "urn:second"), (1, "urn:first")] {
        sandbox.write(format!("inbox/{day}.warc"), response(day, id, 10));
        eventually(vec![day.to_string()], || sandbox.lines(day_of_page));
        assert_eq!(sandbox.lines(PRICES), ["a,10"]);
    }
    daemon.stop(Signal::TERM);
    assert_eq!(sandbox.count("fetches"), 4);
    sandbox.assert_clean();
}

#[test]
fn after_load_takes_files_that_have_only_errors_or_revisits_of_pages() {
    let sandbox = Sandbox::new();
    sandbox.write("config.toml", "[ingest]\nafter_load = 'delete'\nafter_load_seconds = 0");
    sandbox.write("inbox/gone.json", crawled("a", 404, 0));
    sandbox.write("inbox/revisits.warc", dated_record("revisit", "b", 1, &[], OK));
    let pdf = dated_record("response", "c", 1, &[], "HTTP/1.1 200 OK\r\nContent-Type: application/pdf\r\n\r\n%PDF-");
    sandbox.write("inbox/documents.warc", pdf + &dated_record("response", "d", 1, &[], "HTTP/1.1 404 X\r\n\r\n"));
    eventually(vec!["documents.warc".to_owned()], || {
        sandbox.ok(&["ingest"]);
        sandbox.names_in("inbox")
    });
    assert_eq!(sandbox.count("fetches"), 4);
}

#[test]
fn repair_keeps_the_revisits_of_a_lost_page() {
    let (sandbox, digest) = (Sandbox::new(), ["WARC-Payload-Digest: sha1:A".to_owned()]);
    sandbox.write("inbox/1.warc", dated_record("response", "a", 1, &digest, &(OK.to_owned() + &priced(1))));
    load(&sandbox, "inbox/2.warc", dated_record("revisit", "a", 2, &digest, OK), 1);
    sandbox.remove("inbox/2.warc");
    sandbox.flip(&sandbox.file_of("pages"), &mut fastrand::Rng::with_seed(1));
    for (command, counts) in [("repair", "1,0"), ("ingest", "2,2")] {
        sandbox.ok(&[command]);
        assert_eq!(sandbox.lines("SELECT count(*), count(page_id) FROM fetches"), [counts]);
    }
}

#[test]
fn repair_loses_no_fetch_whose_input_is_there_and_leaves_each_page_one() {
    for table in ["fetches", "links"] {
        let sandbox = Sandbox::new();
        sandbox.add_prices();
        sandbox.write("inbox/deleted.jsonl", crawl(&[("x", 1), ("y", 1)]).replace("<p>", "<a href=/>A</a><p>"));
        sandbox.write("inbox/kept.jsonl", crawl(&[("a", 10), ("a", 8), ("a", 10), ("b", 1)]) + &crawled("b", 404, 0));
        sandbox.ok(&["ingest"]);
        sandbox.remove("inbox/deleted.jsonl");
        let rows = "SELECT fetch_id, url, status, seen_at, page_id FROM fetches WHERE source LIKE '%kept%' ORDER BY 1";
        let before = sandbox.lines(rows);
        sandbox.run_with(&["compact"], &[crate::harness::NO_GRACE]).exits(0);
        sandbox.flip(&sandbox.file_of(table), &mut fastrand::Rng::with_seed(1));
        let repair = sandbox.ok(&["repair"]);
        assert_eq!(repair.out.contains("rows of fetches are lost"), table == "fetches", "{repair:?}");
        sandbox.ok(&["verify"]);
        sandbox.ok(&["ingest"]);
        assert_eq!(sandbox.lines(rows), before);
        assert_eq!(sandbox.lines(PRICES), ["a,10", "x,1", "y,1"][..if table == "fetches" { 3 } else { 1 }]);
        sandbox.assert_clean();
    }
}
