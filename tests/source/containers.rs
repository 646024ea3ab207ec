//! Compressed files, archives, WARC, MHTML and JSON, all told by their content.

use std::fs::File;
use std::io::{self, BufWriter, Read, Write};
use std::process::Command;

use serde_json::json;

use crate::harness::packing::{gzip, json_line, record, response, tar, warc_page, zip};
use crate::harness::{Pull, Sandbox, size};

fn pull(number: u32) -> Vec<u8> {
    Pull::new(number).text().into()
}

/// The summary, then the sources of the pages and the rejects, without the inbox.
fn load(bytes: impl AsRef<[u8]>) -> (Sandbox, Vec<String>) {
    let sandbox = Sandbox::new();
    sandbox.write("inbox/f", bytes);
    let summary = sandbox.run(&["ingest"]).summary().to_owned();
    let rows = sandbox
        .lines("SELECT source FROM pages UNION ALL SELECT concat_ws(' ', source, code, line) FROM rejects ORDER BY 1");
    (sandbox, [summary].into_iter().chain(rows.iter().map(|row| row.replace("./inbox/", ""))).collect())
}

#[test]
fn compression_does_not_change_a_page() {
    let (sandbox, text) = (Sandbox::new(), pull(1));
    sandbox.write("inbox/a", &text);
    sandbox.write("inbox/b", [gzip(&text[..100]), gzip(&text[100..])].concat());
    sandbox.write("inbox/c", zstd::encode_all(&gzip(&text)[..], 1).unwrap());
    assert_eq!(sandbox.ok(&["ingest"]).summary(), "1 loaded, 2 duplicate, 0 skipped, 0 rejected");
}

#[test]
fn archives_nest_and_a_bad_member_spoils_only_itself() {
    let long_name = format!("{}/3.txt", "d".repeat(120));
    let inner =
        zip(&[("../../escape.txt", pull(1)), ("__MACOSX/._x", vec![0]), ("cut.gz", gzip(pull(9))[..200].to_vec())]);
    let (sandbox, found) = load(gzip(tar(&[
        ("a.zip", inner),
        ("bad", b"hello".into()),
        ("2.txt.gz", gzip(pull(2))),
        (&long_name, pull(3)),
    ])));
    let expected = [
        "3 loaded, 0 duplicate, 1 skipped, 2 rejected",
        "f!2.txt.gz",
        "f!a.zip!../../escape.txt",
        "f!a.zip!cut.gz truncated",
        "f!bad unknown_format 1",
        &format!("f!{long_name}"),
    ];
    assert_eq!(found, expected);
    assert_eq!(sandbox.names_in("."), ["inbox", "lake"]);
}

#[test]
fn only_successful_html_responses_of_a_warc_are_pages() {
    let packed = gzip(b"<title>Caf\xe9</title>");
    let chunked = [
        b"5\r\n",
        &packed[..5],
        format!("\r\n{:x};x=y\r\n", packed.len() - 5).as_bytes(),
        &packed[5..],
        b"\r\n0\r\n\r\n",
    ]
    .concat();
    let records = [
        record("warcinfo", "", b"software: none"),
        response(
            "encoded",
            200,
            "Content-Type: text/html; charset=iso-8859-1\r\nTransfer-Encoding: chunked\r\nContent-Encoding: gzip",
            &chunked,
        ),
        response(
            "stored-plain",
            200,
            "content-type: TEXT/HTML\r\nTransfer-Encoding: chunked\r\nContent-Encoding: gzip",
            b"<title>Plain</title>",
        ),
        response("missing", 404, "Content-Type: text/html", b"<title>No</title>"),
        response("picture", 200, "Content-Type: image/png", b"\x89PNG"),
        b"WARC/1.1\r\nContent-Length: many\r\n\r\nlost\r\n\r\n".to_vec(),
        warc_page("last"),
    ];
    let (sandbox, found) = load(records.concat());
    assert_eq!(found, ["3 loaded, 0 duplicate, 3 skipped, 1 rejected", "f!2", "f!3", "f!6 malformed", "f!7"]);
    assert_eq!(
        sandbox.lines("SELECT url, title, captured_at, format FROM pages ORDER BY source LIMIT 1"),
        ["https://example.com/encoded,Café,2026-01-31T09:30:00Z,html"]
    );
}

#[test]
fn a_cut_container_loads_what_is_whole_and_the_rest_when_it_comes() {
    let lines = ["a", "b", "c"].map(|name| format!("{{\"html\": \"<title>{}</title>\"}}\n", name.repeat(200)));
    let cases = [
        (["a", "b", "c"].map(|path| gzip(warc_page(path))).concat(), 100, 0),
        (tar(&[("1", pull(1)), ("2", pull(2)), ("3", pull(3))]), 2000, 2),
        (lines.concat().into(), 100, 0),
    ];
    for (whole, missing, read_again) in cases {
        let cut = whole.len() - missing;
        let (sandbox, found) = load(&whole[..cut]);
        assert_eq!(found[..3], ["2 loaded, 0 duplicate, 0 skipped, 1 rejected", "f!1", "f!2"]);
        assert!(found[3].starts_with("f!3 truncated"), "{found:?}");
        sandbox.append("inbox/f", &whole[cut..]);
        assert_eq!(
            sandbox.ok(&["ingest"]).summary(),
            format!("1 loaded, {read_again} duplicate, 0 skipped, 0 rejected")
        );
        assert_eq!(sandbox.count("rejects"), 0);
    }
}

#[test]
fn json_comes_alone_in_an_array_or_in_lines() {
    let listing = r#"{"url": "https://example.com/a/", "title": "A", "captured_at": "2026-01-31 09:30:00", "meta": [{"key": "k", "value": 1}], "links": [{"text": " x\n}] y ", "url": "b"}]}"#;
    let (sandbox, found) = load(listing.replace(", ", ",\n  "));
    assert_eq!(found[1..], ["f"]);
    assert_eq!(
        sandbox.lines("SELECT format, captured_at, value, text, l.url FROM pages, meta, links l"),
        ["json,2026-01-31T09:30:00Z,1,x }] y,https://example.com/a/b"]
    );
    assert_eq!(
        load(format!("[\n{listing},\n7,\n{{\"html\": \"<p>\"}}\n]")).1[1..],
        ["f!1", "f!2 unknown_format 3", "f!3"]
    );
    let lines = [
        listing,
        r#"{"html": "<p>cut"#,
        r#"{"name": "no dump"}"#,
        r#"{"html": "<p>", "captured_at": "2026-01-31"}"#,
        r#"{"html": "<p>last"}"#,
    ];
    assert_eq!(
        load(lines.join("\r\n")).1[1..],
        ["f!1", "f!2 truncated 2", "f!3 unknown_format 3", "f!4 malformed 4", "f!5"]
    );
}

#[test]
fn json_lines_are_told_from_a_page_whatever_either_starts_with() {
    let records: String = (0..9).map(|at| format!("{{\"html\": \"<html>{at}\"}}\n")).collect();
    let sandbox = Sandbox::new();
    sandbox.write("inbox/a", format!("{}{records}", "INFO: started\n".repeat(5)));
    sandbox.write("inbox/b.ndjson.gz", gzip(format!("<p>the end of a record\"}}\n{records}")));
    sandbox.write("inbox/c", format!("\n<html><script>\n{records}</script>"));
    assert_eq!(sandbox.run(&["ingest"]).summary(), "10 loaded, 9 duplicate, 0 skipped, 6 rejected");
}

#[test]
fn other_fields_do_not_change_a_dump_of_our_own_shape() {
    let (html, listing) = (json!({"html": "<title>A</title>"}), json!({"title": "A", "links": []}));
    let others = json!({"status": "sold", "rawHtml": "<p>", "metadata": {"url": "https://example.com/"}, "data": {"metadata": {}}});
    for mut dump in [html, listing] {
        dump.as_object_mut().unwrap().extend(others.as_object().unwrap().clone());
        assert_eq!(load(dump.to_string()).0.lines("SELECT title, url FROM pages"), ["A,"]);
    }
}

#[test]
fn mhtml_may_name_its_page_and_encode_its_address() {
    let part = |id: &str| {
        format!(
            "--cut\nContent-Type: text/html\nContent-ID: <{id}>\nContent-Location: =?utf-8?Q?https://example.com/{id}=C3=A9?=\n\n<p>\n"
        )
    };
    let message =
        format!("Content-Type: multipart/related; boundary=cut; start=\"<b>\"\n\n{}{}--cut--", part("a"), part("b"));
    assert_eq!(load(message).0.lines("SELECT url FROM pages"), ["https://example.com/b%C3%A9"]);
}

#[test]
fn mhtml_gives_its_main_page() {
    let message = "From: <Saved by a browser>\nDate: Sat, 31 Jan 2026 09:30:00 -0000\nContent-Type: multipart/related;\n\tboundary=\"cut\"\n\n--cut\n\
        Content-Type: text/html\nContent-Transfer-Encoding: quoted-printable\nContent-Location: https://example.com/a/\n\n\
        <title>Caf=C3=\n=A9</title><a href=3D\"b\">B</a>\n--cut\nContent-Type: text/html\n\n<a href=frame>No</a>\n--cut--\n";
    let (sandbox, _) = load(message.replace('\n', "\r\n"));
    assert_eq!(
        sandbox.lines("SELECT title, captured_at, l.url FROM pages, links l"),
        ["Café,2026-01-31T09:30:00Z,https://example.com/a/b"]
    );
}

#[test]
fn mhtml_may_have_one_part_or_pictures_of_any_size() {
    let head =
        "MIME-Version: 1.0\nContent-Type: text/html;\n charset=koi8-r\nContent-Location: https://example.com/\n\n";
    assert_eq!(
        load([head.as_bytes(), b"<title>\xde\xc1\xca</title>"].concat()).0.lines("SELECT title FROM pages"),
        ["чай"]
    );

    let picture = format!("--cut\nContent-Type: image/png\n\n{}", "AAAA\n".repeat(1 << 20));
    let page = "--cut\nContent-Type: text/html\n\n<title>Tides</title>\n";
    let sandbox = Sandbox::new();
    sandbox.write(
        "inbox/a.mht",
        format!("Content-Type: multipart/related; boundary=cut\n\n{picture}{page}{picture}--cut--"),
    );
    sandbox.run_with(&["ingest"], &[("PAGELAKE_LIMITS_PAGE_MB", "1")]).exits(0);
    assert_eq!(sandbox.lines("SELECT title FROM pages"), ["Tides"]);
}

#[test]
fn mhtml_keeps_every_byte_and_gives_the_address_that_was_fetched() {
    let message = |headers: &str, body: &[u8]| {
        let outer = "Snapshot-Content-Location: https://example.com/\r\n outer#top\r\nContent-Type: multipart/related; boundary=cut";
        [format!("{outer}\r\n\r\n--cut\r\n{headers}\r\n\r\n").as_bytes(), body, b"\r\n--cut--"].concat()
    };
    for (charset, title, expected) in [
        ("utf-8", "Café =E8=8C=\r\n=B6".as_bytes(), "Café 茶"),
        ("koi8-r", b"\xde=C1\xca=\xde", "чай=ч"),
        ("iso-2022-jp", b"\x1b$BCc\x1b(B", "茶"),
    ] {
        let headers =
            format!("Content-Type: text/html; charset={charset}\r\nContent-Transfer-Encoding: Quoted-Printable");
        let (sandbox, _) = load(message(&headers, &[b"<title>", title, b"</title>"].concat()));
        assert_eq!(sandbox.lines("SELECT title FROM pages"), [expected]);
    }
    for (location, expected) in [
        ("https://example.com/a/\r\n\tlong\r\n  ?b=1#part", "https://example.com/a/long?b=1"),
        ("\r\n \"https://example.com/a\"", "https://example.com/a"),
        ("=?utf-8?Q?https://example.com/?=\r\n =?utf-8?Q?a=23b?=", "https://example.com/a"),
        ("cid:frame-1@mhtml.blink", "https://example.com/outer"),
    ] {
        let (sandbox, _) = load(message(&format!("Content-Type: text/html\r\nContent-Location: {location}"), b"<p>"));
        assert_eq!(sandbox.lines("SELECT url FROM pages"), [expected]);
    }
    let whole =
        message("Content-Type: text/html\r\nContent-Transfer-Encoding: base64", b"PHRpdGxlPkE=\r\nPC90aXRsZT48cD5h");
    assert_eq!(load(&whole[..whole.len() - 12]).0.lines("SELECT title, is_complete FROM pages"), ["A,false"]);
}

/// Firecrawl's reply with these fields before and after the pages of these numbers.
fn reply(before: &str, pages: std::ops::Range<u32>, after: &str) -> String {
    let page = |number| json!({"rawHtml": "<p>", "metadata": {"sourceURL": format!("https://example.com/{number}")}});
    format!("{{{before}\"data\": {}{after}}}\n", pages.map(page).collect::<serde_json::Value>())
}

const DELETE: [(&str, &str); 2] =
    [("PAGELAKE_INGEST_AFTER_LOAD", "delete"), ("PAGELAKE_INGEST_AFTER_LOAD_SECONDS", "0")];

#[test]
fn a_firecrawl_reply_that_lacks_pages_keeps_its_own_and_is_rejected() {
    let next = r#""next": "https://api.example/crawl/1?skip=2""#;
    let other_crawl = reply(r#""total": 7, "#, 2..9, "");
    for (text, pages, remedy) in [
        (reply(&format!(r#""success": true, {next}, "#), 0..2, ""), 2, "\"next\" address"),
        (reply(r#""completed": 2, "#, 0..2, &format!(r#", {next}, "total": 2"#)), 2, "\"next\" address"),
        (reply("", 0..2, r#", "next": null, "total": 5"#), 2, "(2 of 5)"),
        (reply(r#""status": "scraping", "total": 0, "#, 0..0, ""), 0, "\"completed\""),
        (reply(&format!(r#""total": 4, {next}, "#), 0..2, "") + &other_crawl, 9, "(2 of 4)"),
        (
            reply(&format!(r#""total": 6, {next}, "#), 0..2, "").repeat(2) + &reply(r#""total": 6, "#, 2..4, ""),
            4,
            "(4 of 6)",
        ),
        (reply(r#""success": true, "#, 0..2, r#", "ne"#), 2, "cut short"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("inbox/crawl.json", &text);
        sandbox.run_with(&["ingest"], &DELETE).exits(3);
        let rejects = sandbox.sql("SELECT code, message FROM rejects");
        assert!(rejects.len() == 1 && rejects[0]["message"].as_str().unwrap().contains(remedy), "{text}: {rejects:?}");
        assert_eq!((sandbox.count("pages"), sandbox.names_in("inbox").len()), (pages, 1), "{text}");
    }
}

#[test]
fn a_firecrawl_crawl_is_whole_once_its_file_has_every_reply() {
    let sandbox = Sandbox::new();
    let part = |pages: std::ops::Range<u32>| {
        let next =
            if pages.end < 5 { format!("\"https://api.example/crawl/1?skip={}\"", pages.end) } else { "null".into() };
        // A checkpoint could follow the line after the reply.
        reply(&format!(r#""status": "completed", "total": 5, "next": {next}, "#), pages, "") + &json_line("other")
    };
    for (pages, status) in [(0..2, 3), (2..4, 3), (4..5, 0)] {
        sandbox.append("inbox/crawl.jsonl", part(pages));
        sandbox.run(&["ingest"]).exits(status);
    }
    sandbox.run_with(&["ingest"], &DELETE).exits(0);
    assert_eq!((sandbox.count("pages"), sandbox.count("rejects"), sandbox.names_in("inbox").len()), (6, 0, 0));
}

#[test]
fn a_pax_size_and_a_repeated_name_lose_no_member() {
    let mut archive = tar::Builder::new(Vec::new());
    for (name, text) in [("1", pull(1)), ("2", pull(2))] {
        archive.append_pax_extensions([("size", text.len().to_string().as_bytes())]).unwrap();
        let mut header = tar::Header::new_ustar();
        header.set_size(0);
        archive.append_data(&mut header, name, &text[..]).unwrap();
    }
    assert_eq!(load(archive.into_inner().unwrap()).1[1..], ["f!1", "f!2"]);

    let mut twice = zip(&[("same-1", pull(1)), ("same-2", pull(2))]);
    let places: Vec<usize> = (0..twice.len()).filter(|&at| twice[at..].starts_with(b"same-2")).collect();
    places.into_iter().for_each(|at| twice[at + 5] = b'1');
    assert_eq!(load(twice).1[1..], ["f!same-1", "f!same-1"]);
}

#[test]
fn crawlers_json_gives_its_pages() {
    let metadata = |path: &str, status: u16| json!({"title": "Stated", "og:type": "website", "sourceURL": format!("https://example.com/{path}"), "statusCode": status});
    let html = "<!doctype html><title>Own</title><a href=next>Next</a>";
    let reply = json!({"success": true, "data": [
        {"markdown": "Next", "rawHtml": html, "html": "<p>", "metadata": metadata("a", 200)},
        {"html": "<a href=next>Next</a>", "metadata": metadata("b", 200)},
        {"markdown": "Next", "links": ["https://example.com/next"], "metadata": metadata("c", 200)},
        {"markdown": "Gone", "metadata": metadata("gone", 404)},
    ]});
    let scraped =
        json!({"url": "https://example.com/d", "status": 200, "title": "Own", "body": "<div><a href=next>Next</a>"});
    let listed = json!({"url": "https://example.com/e", "title": ["Listed"], "links": ["next"]});
    let reply = format!("{{\"success\": true, \"data\": {}}}", reply["data"]);
    let (sandbox, found) = load(format!("{reply}\n{scraped}\n{listed}"));
    assert_eq!(found[0], "5 loaded, 0 duplicate, 1 skipped, 0 rejected");
    assert_eq!(
        sandbox.lines("SELECT right(p.url, 1), title, n_meta FROM pages p JOIN links l USING (page_id) WHERE l.url = 'https://example.com/next' ORDER BY 1"),
        ["a,Own,0", "b,Stated,1", "c,Stated,1", "d,Own,0", "e,Listed,0"]
    );
}

#[test]
fn a_known_format_that_is_not_read_is_rejected_by_name() {
    let extract = |kind: &str, block: &str| {
        let header = format!("WARC-Type: {kind}\r\nContent-Type: text/plain\r\nContent-Length: {}", block.len());
        format!("WARC/1.0\r\n{header}\r\n\r\n{block}\r\n\r\n").repeat(3).into_bytes()
    };
    for (bytes, name) in [
        (b"bplist00\xd2\x01\x02WebMainResource".to_vec(), "Safari"),
        (b"\xfd7zXZ\0\0".to_vec(), "xz"),
        (b"BZh91AY&SY".to_vec(), "bzip2"),
        (gzip(extract("metadata", "{\"Envelope\": {}}")), "WAT"),
        (gzip(extract("conversion", "Tides")), "WET"),
    ] {
        let messages = load(bytes).0.lines("SELECT message FROM rejects");
        assert!(matches!(&messages[..], [message] if message.contains(name)), "{name}: {messages:?}");
    }
}

#[test]
fn past_a_limit_an_input_is_rejected() {
    let sandbox = Sandbox::new();
    sandbox.write("inbox/deep", (0..7).fold(pull(1), |bytes, _| gzip(bytes)));
    sandbox.write("inbox/large", format!("<p>{}", "x".repeat(1 << 20)));
    sandbox.write("inbox/links.html", "<a href=x>".repeat(101));
    sandbox.write("inbox/links.txt", "| https://example.com |\n".repeat(101));
    sandbox.write(
        "inbox/long-base",
        format!("<base href=https://example.com/{}/>{}", "x".repeat(20_000), "<a href=x>".repeat(100)),
    );
    sandbox.write(
        "inbox/swelling",
        zstd::encode_all(b"{\"links\": []}".chain(io::repeat(b'x').take(200 << 20)), 1).unwrap(),
    );
    sandbox
        .run_with(&["ingest"], &[("PAGELAKE_LIMITS_PAGE_MB", "1"), ("PAGELAKE_LIMITS_LINKS_PER_PAGE", "100")])
        .exits(3);
    assert_eq!(
        sandbox.lines("SELECT code, regexp_match(message, 'limits[._a-z]+')[1] FROM rejects ORDER BY source"),
        [
            "too_deep,limits.nesting",
            "too_large,limits.page_mb",
            "too_many_links,limits.links_per_page",
            "too_many_links,limits.links_per_page",
            "too_large,limits.page_mb",
            "too_large,limits.expansion"
        ]
    );
}

/// Runs `ingest` with at most 1 GB of memory that it may write to.
fn ingest_within_a_gigabyte(sandbox: &Sandbox) -> crate::harness::Ran {
    let mut shell = Command::new("sh");
    shell
        .args(["-c", "ulimit -d 1048576 && exec \"$0\" ingest", env!("CARGO_BIN_EXE_pagelake")])
        .current_dir(&sandbox.root);
    sandbox.finish(shell.env_clear().env("PAGELAKE_INGEST_THREADS", "2").output().unwrap())
}

#[test]
fn a_five_gigabyte_bomb_is_rejected() {
    let sandbox = Sandbox::new();
    sandbox.write("inbox/bomb", gzip(vec![b' '; 5 << 20]).repeat(1024));
    ingest_within_a_gigabyte(&sandbox).exits(3);
    assert_eq!(sandbox.lines("SELECT code FROM rejects"), ["too_large"]);
}

#[test]
fn a_large_warc_commits_in_parts_and_resumes_after_a_crash() {
    let (sandbox, (count, padding)) = (Sandbox::new(), size((12_000, 0), (20_000, 100_000)));
    let mut warc = BufWriter::new(File::create(sandbox.path("inbox/crawl")).unwrap());
    let body = format!("<a href=x>{}</a><script>{}</script>", "text ".repeat(20), "x".repeat(padding));
    (0..count).for_each(|at| {
        warc.write_all(&response(&at.to_string(), 200, "Content-Type: text/html", body.as_bytes())).unwrap()
    });
    drop(warc);
    // The pause lets the first part commit alone.
    let crash = "stage.create=20*off->1*sleep(1500)->off;commit.done=1*off->return(crash)";
    assert_eq!(sandbox.run_with(&["ingest"], &[("FAILPOINTS", crash), ("PAGELAKE_INGEST_THREADS", "1")]).status, None);
    assert!((1..count).contains(&sandbox.count("pages")), "{}", sandbox.count("pages"));
    ingest_within_a_gigabyte(&sandbox).exits(0);
    assert_eq!(sandbox.lines("SELECT count(*), count(DISTINCT url) FROM pages"), [format!("{count},{count}")]);
    assert_eq!(sandbox.ok(&["ingest"]).summary(), "0 loaded, 1 duplicate, 0 skipped, 0 rejected");
}
