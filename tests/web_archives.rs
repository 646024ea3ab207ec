//! What crawlers and browsers record of HTTP: WARC, WACZ, ARC and HAR.

use std::io::Read;

use flate2::Compression;
use flate2::read::{DeflateEncoder, ZlibEncoder};
use serde_json::json;

use crate::harness::Sandbox;
use crate::harness::packing::{gzip, record, response, warc_page, zip};

/// The summary, and each page's address and title.
fn load(name: &str, bytes: impl AsRef<[u8]>) -> (Sandbox, Vec<String>) {
    let sandbox = Sandbox::new();
    sandbox.write(format!("inbox/{name}"), bytes);
    let mut found = vec![sandbox.run(&["ingest"]).summary().to_owned()];
    found.extend(sandbox.lines("SELECT replace(url, 'https://example.com', ''), title FROM pages ORDER BY 1"));
    (sandbox, found)
}

fn all_of(mut encoder: impl Read) -> Vec<u8> {
    let mut bytes = Vec::new();
    encoder.read_to_end(&mut bytes).unwrap();
    bytes
}

#[test]
fn a_wacz_gives_the_pages_of_its_warc_files_and_no_others() {
    let list =
        "{\"format\": \"json-pages-1.0\", \"id\": \"pages\"}\n{\"url\": \"https://example.com/a\", \"title\": \"a\"}\n";
    let crawl = [warc_page("a"), warc_page("b")].map(gzip).concat();
    let wacz = zip(&[
        ("pages/pages.jsonl", list.into()),
        ("archive/data.warc.gz", crawl.clone()),
        ("indexes/index.cdx.gz", gzip("com,example)/a 20260131093000 {}")),
        ("logs/crawl.log", b"{\"url\": \"https://example.com/a\", \"links\": []}".into()),
        ("datapackage.json", b"{\"profile\": \"data-package\"}".into()),
    ]);
    assert_eq!(load("crawl.wacz", wacz).1, ["2 loaded, 0 duplicate, 4 skipped, 0 rejected", "/a,a", "/b,b"]);
    assert_eq!(load("pages.jsonl", list).1, ["0 loaded, 0 duplicate, 1 skipped, 0 rejected"]);
}

#[test]
fn a_har_gives_each_page_that_was_fetched() {
    let entry = |path: &str, status: u16, content: serde_json::Value| {
        json!({
            "startedDateTime": "2026-01-31T10:30:00.000+01:00",
            "request": {"url": format!("https://example.com/{path}")},
            "response": {"status": status, "content": content},
        })
    };
    let har = json!({"log": {"version": "1.2", "pages": [{"id": "1", "title": "https://example.com/a"}], "entries": [
        entry("a#top", 200, json!({"mimeType": "text/html", "text": "<title>Café</title>"})),
        entry("b", 200, json!({"mimeType": "text/html; charset=koi8-r", "encoding": "base64", "text": "PHRpdGxlPt7Byg=="})),
        entry("site.css", 200, json!({"mimeType": "text/css", "text": "p {}"})),
        entry("gone", 404, json!({"mimeType": "text/html", "text": "<title>Gone</title>"})),
        entry("unsaved", 200, json!({"mimeType": "text/html", "size": 900})),
    ]}});
    for text in [har.to_string(), format!("\u{feff}{har:#}")] {
        let (sandbox, found) = load("session.har", text);
        assert_eq!(found, ["2 loaded, 0 duplicate, 2 skipped, 1 rejected", "/a,Café", "/b,чай"]);
        assert_eq!(
            sandbox.lines("SELECT DISTINCT captured_at, url_from FROM pages"),
            ["2026-01-31T09:30:00Z,envelope"]
        );
    }
}

#[test]
fn an_arc_file_gives_its_pages() {
    let record = |url: &str, kind: &str, block: &str| {
        format!("{url} 192.0.2.1 20260131093000 {kind} {}\n{block}\n", block.len())
    };
    let reply =
        |status: u16, title: &str| format!("HTTP/1.0 {status} X\nContent-Type: text/html\n\n<title>{title}</title>");
    let records = [
        record(
            "filedesc://crawl.arc",
            "text/plain",
            "1 0 Crawler\nURL IP-address Archive-date Content-type Archive-length\n",
        ),
        record("dns:example.com", "text/dns", "192.0.2.1"),
        record("https://example.com/a", "text/html", &reply(200, "A")),
        record("https://example.com/gone", "text/html", &reply(404, "Gone")),
        record("https://example.com/b", "text/html", &reply(200, "B")),
    ];
    for bytes in [records.concat().into_bytes(), records.map(gzip).concat()] {
        assert_eq!(load("crawl", bytes).1, ["2 loaded, 0 duplicate, 3 skipped, 0 rejected", "/a,A", "/b,B"]);
    }
}

#[test]
fn resource_records_and_folded_headers_are_read() {
    let records = [
        record("resource\r\nContent-Type:\r\n text/html", "a", b"<title>A</title>"),
        record("resource\r\nContent-Type: image/png", "shot", b"\x89PNG"),
        response("b", 200, "Content-Type: text/html;\r\n\tcharset=koi8-r", b"<title>\xde\xc1\xca</title>"),
    ];
    assert_eq!(load("f", records.concat()).1, ["2 loaded, 0 duplicate, 1 skipped, 0 rejected", "/a,A", "/b,чай"]);
}

#[test]
fn a_zstd_dictionary_is_used_whether_or_not_it_is_compressed() {
    let dictionary = warc_page("sample");
    let mut compressor = zstd::bulk::Compressor::with_dictionary(3, &dictionary).unwrap();
    let frames = ["a", "b"].map(|path| compressor.compress(&warc_page(path)).unwrap()).concat();
    for stored in [zstd::encode_all(&dictionary[..], 3).unwrap(), dictionary] {
        let file = [b"\x5d\x2a\x4d\x18", &(stored.len() as u32).to_le_bytes()[..], &stored, &frames].concat();
        assert_eq!(load("crawl.warc.zst", file).1[1..], ["/a,a", "/b,b"]);
    }
}

#[test]
fn a_body_is_decoded_or_rejected_and_never_loaded_as_it_is() {
    let html = &b"<title>Tides</title>"[..];
    // One uncompressed block of 20 bytes, and an empty last one.
    let brotli = [b"\x30\x01\x10", html, b"\x03"].concat();
    let mut rng = fastrand::Rng::with_seed(1);
    let noise: Vec<u8> = (0..2000).map(|_| rng.u8(..)).collect();
    let sound = [
        ("x-gzip", gzip(html)),
        ("deflate", all_of(ZlibEncoder::new(html, Compression::default()))),
        ("deflate", all_of(DeflateEncoder::new(html, Compression::default()))),
        ("zstd", zstd::encode_all(html, 1).unwrap()),
        ("br", brotli.clone()),
        ("br, GZIP", gzip(brotli)),
        ("identity", gzip(html)),
        ("UTF-8", html.into()),
    ];
    let unsound = ["gzip", "deflate", "zstd", "br", "compress", "identity"].map(|coding| (coding, noise.clone()));
    let records = sound.iter().chain(&unsound).enumerate().map(|(at, (coding, body))| {
        response(&at.to_string(), 200, &format!("Content-Type: text/html\r\nContent-Encoding: {coding}"), body)
    });
    let (sandbox, found) = load("f", records.collect::<Vec<_>>().concat());
    assert_eq!(found[0], "8 loaded, 0 duplicate, 0 skipped, 6 rejected", "{found:?}");
    assert_eq!(sandbox.lines("SELECT DISTINCT title FROM pages"), ["Tides"]);
}

#[test]
fn a_page_whose_record_or_response_shows_a_cut_is_incomplete() {
    let (kind, html) = ("Content-Type: text/html", "<title>A</title><p>High water");
    let block = format!("HTTP/1.1 200 OK\r\n{kind}\r\n\r\n{html}");
    let whole = String::from_utf8(record("response", "a", block.as_bytes())).unwrap();
    for bytes in [
        record("response\r\nWARC-Truncated: length", "a", block.as_bytes()),
        response("a", 200, &format!("{kind}\r\nContent-Length: 500"), html.as_bytes()),
        response("a", 200, &format!("{kind}\r\nTransfer-Encoding: chunked"), format!("ff\r\n{html}").as_bytes()),
        whole.replace("water", "water at noon").into(),
    ] {
        assert_eq!(load("f", bytes).0.lines("SELECT is_complete FROM pages"), ["false"]);
    }
}
