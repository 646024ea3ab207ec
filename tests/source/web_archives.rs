//! What crawlers and browsers record of HTTP: WARC, WACZ, ARC and HAR.

use std::io::Read;

use flate2::Compression;
use flate2::read::{DeflateEncoder, ZlibEncoder};
use serde_json::json;

use crate::harness::packing::{gzip, record, response, warc_page, zip};
use crate::harness::{Daemon, Sandbox, eventually};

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

#[test]
fn a_compressed_body_that_is_cut_gives_the_start_of_its_page() {
    let mut rng = fastrand::Rng::with_seed(1);
    let words: String = std::iter::repeat_with(|| rng.alphanumeric()).take(400_000).collect();
    let html = format!("<title>Tides</title><p>{words}</html>").into_bytes();
    // Brotli's uncompressed blocks, of which only the first has the window's size before its length.
    let mut brotli = Vec::new();
    for (at, block) in html.chunks(60_000).enumerate() {
        let header = ((block.len() as u32 - 1) << 3 | 1 << 19) << u32::from(at == 0);
        brotli.extend([&header.to_le_bytes()[..3], block].concat());
    }
    let bodies = [
        ("br", [&brotli[..], b"\x03"].concat()),
        ("gzip", gzip(&html)),
        ("zstd", zstd::encode_all(&html[..], 1).unwrap()),
        ("deflate", all_of(ZlibEncoder::new(&html[..], Compression::default()))),
        ("deflate", all_of(DeflateEncoder::new(&html[..], Compression::default()))),
    ];
    for (coding, body) in bodies {
        let cut_at = |length: usize| {
            let head = format!("HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Encoding: {coding}\r\n\r\n");
            record("response\r\nWARC-Truncated: length", "a", &[head.as_bytes(), &body[..length]].concat())
        };
        let (sandbox, _) = load("f", cut_at(body.len() * 3 / 4));
        let found = sandbox.lines("SELECT is_complete, left(html, 14) FROM pages JOIN page_html USING (page_id)");
        assert_eq!((found, sandbox.count("rejects")), (vec!["false,<title>Tides</".to_owned()], 0), "{coding}");
    }
    let start = &zstd::encode_all(&html[..], 1).unwrap()[..100];
    let (sandbox, _) = load("f", response("a", 200, "Content-Type: text/html\r\nContent-Encoding: zstd", start));
    assert_eq!(sandbox.lines("SELECT code FROM rejects"), ["truncated"]);
}

#[test]
fn zstd_may_have_the_largest_window_and_a_missing_dictionary_is_not_called_damage() {
    let with_largest_window = |bytes: &[u8]| {
        let mut frame = zstd::stream::encode_all(bytes, 1).unwrap();
        // A frame of unknown size has its window's exponent, less 10, in this byte.
        assert_eq!(frame[4] & 0x20, 0);
        frame[5] = (31 - 10) << 3;
        frame
    };
    let body = with_largest_window(b"<title>A</title>");
    let warc = response("a", 200, "Content-Type: text/html\r\nContent-Encoding: zstd", &body);
    assert_eq!(load("f", with_largest_window(&warc)).1[1..], ["/a,A"]);

    let mut frame = zstd::stream::encode_all(&warc[..], 1).unwrap();
    frame[4] |= 1;
    frame.insert(6, 7);
    assert_eq!(load("f", frame).0.lines("SELECT code FROM rejects"), ["unknown_encoding"]);
}

#[test]
fn only_the_reply_to_a_get_is_a_page_of_a_har_or_a_crawlers_json() {
    let entries = ["GET", "POST", "put", "OPTIONS"].map(|method| {
        json!({
            "request": {"method": method, "url": "https://example.com/a"},
            "response": {"status": 200, "content": {"mimeType": "text/html", "text": format!("<title>{method}</title>")}},
        })
    });
    let found = load("session.har", json!({"log": {"entries": entries}}).to_string()).1;
    assert_eq!(found, ["1 loaded, 0 duplicate, 3 skipped, 0 rejected", "/a,GET"]);

    let item =
        |method| json!({"url": "https://example.com/a", "method": method, "body": format!("<title>{method}</title>")});
    assert_eq!(load("items.jsonl", format!("{}\n{}", item("POST"), item("Bake"))).1[1..], ["/a,Bake"]);
}

/// A request for `/a` and its response, whose title is the method and `id`. `link` is the record that names the other.
fn exchange(method: &str, id: usize, link: &str) -> [Vec<u8>; 2] {
    let header = |kind: &str, other: &str| {
        let link = if link == kind { format!("\r\nWARC-Concurrent-To: <urn:{other}:{id}>") } else { String::new() };
        format!("{kind}\r\nWARC-Record-ID: <urn:{kind}:{id}>{link}")
    };
    let reply = format!("HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n<title>{method}{id}</title>");
    [
        record(&header("request", "response"), "a", format!("{method} /a HTTP/1.1\r\n\r\n").as_bytes()),
        record(&header("response", "request"), "a", reply.as_bytes()),
    ]
}

const METHODS: [&str; 5] = ["GET", "POST", "GET", "GET", "PUT"];
const TITLES: &str = "SELECT title FROM pages ORDER BY 1";

#[test]
fn only_the_reply_to_a_get_is_a_page_of_a_warc_wherever_its_request_stands() {
    let note = record("metadata", "a", b"outlink: none");
    for link in ["request", "response", "neither"] {
        let exchanges: Vec<_> = METHODS.iter().enumerate().map(|(id, method)| exchange(method, id, link)).collect();
        let all = |order: &dyn Fn(&[Vec<u8>; 2]) -> Vec<u8>| exchanges.iter().flat_map(order).collect::<Vec<u8>>();
        let mut layouts = vec![
            all(&|pair| pair.concat()),
            all(&|[request, response]| [&response[..], request].concat()),
            all(&|[request, response]| [&response[..], &note, request, &note].concat()),
        ];
        // Fetches that overlap can be told apart only by their links.
        layouts.extend((link != "neither").then(|| [0, 1].map(|at| all(&|pair| pair[at].clone())).concat()));
        for (at, layout) in layouts.into_iter().enumerate() {
            assert_eq!(load("f", layout).0.lines(TITLES), ["GET0", "GET2", "GET3"], "{link}, layout {at}");
        }
    }
}

#[test]
fn a_checkpoint_never_parts_a_request_from_the_response_after_it() {
    for (pack, link) in [(gzip as fn(Vec<u8>) -> Vec<u8>, "response"), (std::convert::identity, "neither")] {
        let sandbox = Sandbox::new();
        for record in METHODS.iter().enumerate().flat_map(|(id, method)| exchange(method, id, link)) {
            sandbox.append("inbox/a.warc", pack(record));
            assert!(sandbox.ok(&["ingest"]).summary().contains(" 0 duplicate"));
        }
        assert_eq!(sandbox.lines(TITLES), ["GET0", "GET2", "GET3"]);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_response_waits_for_a_request_that_is_yet_to_be_written() {
    for pack in [gzip as fn(Vec<u8>) -> Vec<u8>, std::convert::identity] {
        let sandbox = Sandbox::new();
        let _writer = std::fs::File::create(sandbox.path("inbox/a.warc")).unwrap();
        for [request, response] in METHODS.iter().enumerate().map(|(id, method)| exchange(method, id, "request")) {
            for record in [response, request] {
                sandbox.append("inbox/a.warc", pack(record));
                sandbox.ok(&["ingest"]);
            }
        }
        assert_eq!(sandbox.lines(TITLES), ["GET0", "GET2", "GET3"]);
    }
}

/// A response for `path` in three segments, of which the first ends inside the HTTP header.
fn segments(path: &str) -> [Vec<u8>; 3] {
    let head = format!("HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n<title>{path}</title>");
    let (last, id) = ("<a href=end>End</a></html>", format!("<urn:uuid:{path}>"));
    let continuation =
        |number: u8| format!("continuation\r\nWARC-Segment-Origin-ID: {id}\r\nWARC-Segment-Number: {number}");
    let total = format!("\r\nWARC-Segment-Total-Length: {}", head.len() + last.len());
    [
        record(&format!("response\r\nWARC-Record-ID: {id}\r\nWARC-Segment-Number: 1"), path, &head.as_bytes()[..25]),
        record(&continuation(2), path, &head.as_bytes()[25..]),
        record(&(continuation(3) + &total), path, last.as_bytes()),
    ]
}

const WHOLENESS: &str = "SELECT title, is_complete, n_links FROM pages WHERE title <> 'other' ORDER BY 1, 2";

#[test]
fn the_segments_of_a_response_are_joined() {
    let ([a1, a2, a3], [b1, b2, b3]) = (segments("a"), segments("b"));
    let (sandbox, _) = load("f", [a1, b1, warc_page("other"), a2, b2, b3, a3].map(gzip).concat());
    assert_eq!(sandbox.lines(WHOLENESS), ["a,true,1", "b,true,1"]);
    assert_eq!((sandbox.count("pages"), sandbox.count("rejects")), (3, 0));
}

#[test]
fn a_segment_that_is_missing_or_in_another_file_is_never_silent() {
    let [first, second, third] = segments("a");
    let (sandbox, _) = load("1.warc", [first, second].concat());
    sandbox.write("inbox/2.warc", &third);
    sandbox.run(&["ingest"]).exits(3);
    assert_eq!(sandbox.lines(WHOLENESS), ["a,false,0"]);
    assert_eq!(sandbox.lines("SELECT source FROM rejects WHERE message LIKE '%join%'"), ["./inbox/2.warc!1"]);

    sandbox.append("inbox/1.warc", third);
    sandbox.remove("inbox/2.warc");
    sandbox.ok(&["ingest"]);
    assert!(sandbox.lines(WHOLENESS).contains(&"a,true,1".to_owned()));

    let [first, _, third] = segments("a");
    assert_eq!(load("f", [first, third].concat()).0.lines("SELECT code FROM rejects"), ["malformed"]);
}

#[test]
fn the_daemon_waits_for_the_segments_of_a_response() {
    let (sandbox, [first, second, third]) = (Sandbox::new(), segments("a"));
    sandbox.write("inbox/a.warc", warc_page("other"));
    let _daemon = Daemon::start(&sandbox, &[], &[]);
    eventually(1, || sandbox.count("pages"));
    sandbox.append("inbox/a.warc", [first, second, warc_page("b"), warc_page("c")].concat());
    eventually(true, || sandbox.count("pages") > 1);
    sandbox.append("inbox/a.warc", third);
    eventually(4, || sandbox.count("pages"));
    assert_eq!(sandbox.lines("SELECT is_complete FROM pages WHERE title = 'a'"), ["true"]);
}
