//! What each kind of record says of its fetch.

use serde_json::{Value, json};

use crate::harness::Sandbox;
use crate::harness::packing::{dated_record, priced, record, response, zip};

const FACTS: &str = "SELECT replace(url, 'https://example.com/', ''), method, status, media_type,
    replace(location, 'https://example.com/', '/'), page_id IS NOT NULL FROM fetches ORDER BY position";

fn loaded(name: &str, content: impl AsRef<[u8]>, status: i32) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(format!("inbox/{name}"), content);
    sandbox.run(&["ingest"]).exits(status);
    sandbox
}

fn headers_of(sandbox: &Sandbox) -> Vec<Value> {
    let rows = sandbox.sql("SELECT headers FROM fetches ORDER BY position");
    rows.iter().map(|row| serde_json::from_str(row["headers"].as_str().unwrap_or("null")).unwrap()).collect()
}

#[test]
fn each_response_of_a_warc_is_a_fetch() {
    let (html, page) = ("Content-Type: text/html; charset=utf-8", priced(1));
    let warc = [
        record("warcinfo", "", b"software: fictional"),
        record("request", "page", b"GET /page HTTP/1.1\r\nCookie: a=b\r\n\r\n"),
        response("page", 200, html, page.as_bytes()),
        record("request", "form", b"POST /form HTTP/1.1\r\n\r\n"),
        response("form", 200, html, page.as_bytes()),
        response("dir/old", 301, "Location: ../thé?a=1", b""),
        response("broken", 302, "Location: https://a b/", b""),
        response("gone", 404, html, page.as_bytes()),
        response("logo", 200, "Content-Type: IMAGE/png", b"\x89PNG"),
        record("response", "hints", format!("HTTP/1.1 103 X\r\n\r\nHTTP/2 200\r\n{html}\r\n\r\n{page}").as_bytes()),
        record("response", "garbled", b"HTTP/1.1 OK\r\n\r\n"),
        record("revisit", "unknown", b""),
    ]
    .concat();
    let wacz = zip(&[("datapackage.json", b"{}".into()), ("archive/data.warc", warc.clone())]);
    for (name, content) in [("crawl.warc", warc), ("crawl.wacz", wacz)] {
        assert_eq!(
            loaded(name, content, 0).lines(FACTS),
            [
                "page,GET,200,text/html,,true",
                "form,POST,200,text/html,,false",
                "dir/old,,301,,/th%C3%A9?a=1,false",
                "broken,,302,,,false",
                "gone,,404,text/html,,false",
                "logo,,200,image/png,,false",
                "hints,,200,text/html,,true",
                "garbled,,,,,false",
                "unknown,,,,,false",
            ]
        );
    }
}

#[test]
fn equal_responses_in_one_second_are_told_apart_by_their_record_ids() {
    let redirect =
        |id| dated_record("response", "a", 1, &[format!("WARC-Record-ID: <urn:{id}>")], "HTTP/1.1 302 X\r\n\r\n");
    assert_eq!(loaded("crawl.warc", [1, 2, 2].map(redirect).concat(), 0).count("fetches"), 2);
}

#[test]
fn each_record_of_an_arc_is_a_fetch() {
    let arc = |url: &str, block: &str| format!("{url} 192.0.2.1 20260131093000 text/html {}\n{block}\n", block.len());
    let content = arc("filedesc://crawl.arc", "1 0 Fictional\n")
        + &arc("https://example.com/old", "HTTP/1.0 301 X\r\nLocation: /new\r\n\r\n")
        + &arc("https://example.com/new", &priced(1));
    assert_eq!(loaded("crawl.arc", content, 0).lines(FACTS), ["old,,301,,/new,false", "new,,,text/html,,true"]);
}

#[test]
fn each_entry_of_a_har_is_a_fetch() {
    let entry = |method: &str, url: &str, response: Value| json!({"startedDateTime": "2026-01-31T09:30:00Z", "request": {"method": method, "url": url}, "response": response});
    let headers = json!([{"name": ":status", "value": "200"}, {"name": "Vary", "value": "a\nb"}, {"name": 1}, "odd"]);
    let content = json!({"mimeType": "text/html", "text": priced(1)});
    let entries = [
        entry("GET", "https://example.com/page", json!({"status": 200, "headers": headers, "content": content})),
        entry(
            "GET",
            "https://example.com/old",
            json!({"status": 307, "headers": {"location": "/x"}, "redirectURL": "/page"}),
        ),
        entry("post", "https://example.com/page", json!({"status": 200, "content": content})),
        entry(
            "GET",
            "https://example.com/blocked",
            json!({"status": 0, "headers": [], "content": {"mimeType": "x-unknown"}}),
        ),
        entry("GET", "data:image/png;base64,", json!({"status": 200})),
    ];
    let sandbox = loaded("tab.har", json!({"log": {"entries": entries}}).to_string(), 0);
    let facts = [
        "page,GET,200,text/html,,true",
        "old,GET,307,,/page,false",
        "page,POST,200,text/html,,false",
        "blocked,GET,,,,false",
    ];
    assert_eq!(sandbox.lines(FACTS), facts);
    assert_eq!(headers_of(&sandbox), [json!({"vary": "a, b"}), json!({"location": "/x"}), Value::Null, Value::Null]);
}

#[test]
fn an_errors_body_is_no_page_in_any_shape_of_json() {
    let (url, html) = ("https://example.com/a", priced(1));
    let records = [
        json!({"url": url, "status": 429, "html": html}),
        json!({"url": url, "status": 404, "title": "Gone", "meta": [], "links": []}),
        json!({"url": url, "status": "500", "body": html}),
        json!({"url": [url], "status": [403], "html": [html]}),
        json!({"url": url, "status_code": 999, "text": html}),
        json!({"rawHtml": html, "metadata": {"sourceURL": url, "statusCode": 410, "contentType": "text/html"}}),
        json!({"html": html, "metadata": {"sourceURL": url, "statusCode": 0}}),
        json!({"url": url, "method": "POST", "html": html}),
        json!({"url": url, "method": "post", "status": 200, "html": html}),
        json!({"url": url, "status": 404.0, "html": html}),
        json!({"url": url, "statusCode": 502, "html": html}),
        json!({"url": url, "http_status": "403 Forbidden", "html": html}),
    ];
    let sandbox = loaded("crawl.jsonl", records.map(|record| format!("{record}\n")).concat(), 0);
    assert_eq!(sandbox.count("pages"), 0);
    let statuses = sandbox.lines("SELECT status FROM fetches ORDER BY position");
    assert_eq!(statuses, ["429", "404", "500", "403", "999", "410", "", "", "200", "404", "502", "403"]);
}

#[test]
fn a_crawlers_fields_describe_the_fetch_unless_they_are_scraped_data() {
    let url = |path: &str| format!("https://example.com/{path}");
    let records = [
        json!({"url": url("a"), "status": 301, "headers": {"Location": ["/b"], "Content-Length": 0}, "html": ""}),
        json!({"url": url("b"), "status": 302, "location": "c"}),
        json!({"url": url("b"), "status": 307, "headers": [["Location", "d"]]}),
        json!({"url": url("c"), "status": 200, "headers": [{"Content-Type": "application/pdf"}], "text": "%PDF-"}),
        json!({"url": url("d"), "status": 200, "html": null}),
        json!({"url": url("e"), "status": "500 left", "method": "post", "location": "Leeds", "html": priced(1)}),
        json!({"url": url("f"), "status": 200, "method": "GET", "title": "F", "links": []}),
        // The page may be in this field, so the record must not pass for one without a page.
        json!({"url": url("g"), "status": 200, "markup": priced(1)}),
    ];
    let sandbox = loaded("crawl.jsonl", records.map(|record| format!("{record}\n")).concat(), 3);
    let facts = [
        "a,,301,,/b,false",
        "b,,302,,/c,false",
        "b,,307,,/d,false",
        "c,,200,application/pdf,,false",
        "d,,200,,,false",
        "e,,,,,true",
        "f,GET,200,,,true",
    ];
    assert_eq!(sandbox.lines(FACTS), facts);
    assert_eq!(headers_of(&sandbox)[0], json!({"location": "/b", "content-length": "0"}));
    assert_eq!(sandbox.lines("SELECT right(source, 2) FROM rejects"), ["!8"]);
}

#[test]
fn no_secret_of_an_address_or_a_header_is_stored() {
    let headers = "Set-Cookie: id=SECRET\r\nX-Archive-Orig-Set-Cookie: id=SECRET\r\nAuthorization: SECRET\r\n\
        X-CSRF-Token: SECRET\r\nX-Auth-Token: SECRET\r\nAuthentication-Info: nextnonce=SECRET\r\n\
        Location: https://me:SECRET@example.com/b?PHPSESSID=SECRET0a1b2c3d\r\nX-Tenant: SECRET-TOO\r\nServer: kettle";
    let sandbox = loaded("crawl.warc", response("a?access_token=SECRET0a1b2c3d", 302, headers, b""), 0);
    let all = || sandbox.lines("SELECT * FROM fetches").concat();
    assert_eq!(all().matches("SECRET").count(), 1, "{}", all());
    sandbox.write("config.toml", "[ingest]\nredact = ['x-tenant']");
    sandbox.ok(&["rebuild", "--redact"]);
    assert!(!all().contains("SECRET") && all().contains("kettle"), "{}", all());
}

#[test]
fn a_secret_that_a_page_or_a_cookie_marks_is_blanked_in_the_headers() {
    let headers = "Content-Type: text/html\r\nLink: </b?t=SECRET0001page>\r\nSet-Cookie: sessionid=SECRET0002; Path=/\r\n\
        X-Request: 7:SECRET0002\r\nX-Debug: {\"accessToken\":\"SECRET0003\"}\r\nX-Upstream: Bearer SECRET\r\n\
        Content-Security-Policy: script-src 'nonce-SECRET'\r\nLocation: https://me:SECRET/@a b/\r\n\
        Set-Cookie: last=B00PUBLIC1\r\nX-Product: B00PUBLIC1";
    let sandbox =
        loaded("crawl.warc", response("a", 200, headers, b"<meta name=csrf-token content=SECRET0001page>"), 0);
    let kept = json!({
        "content-type": "text/html", "link": "</b?t=>", "x-request": "7:", "x-debug": "{\"accessToken\":\"\"}",
        "content-security-policy": "script-src 'nonce-'", "x-product": "B00PUBLIC1",
    });
    assert_eq!(headers_of(&sandbox), [kept]);
}

#[test]
fn a_location_is_spelled_as_the_address_of_the_next_fetch() {
    let moved =
        response("a", 302, "Set-Cookie: sessionid=k1te2k1te3\r\nLocation: /k1te2k1te3/?PHPSESSID=k1te2k1te3", b"");
    let sandbox =
        loaded("crawl.warc", [moved, response("k1te2k1te3/?PHPSESSID=k1te2k1te3", 404, "A: b", b"")].concat(), 0);
    assert_eq!(sandbox.lines("SELECT b.status FROM fetches a JOIN fetches b ON b.url = a.location"), ["404"]);
}

#[test]
fn redacting_more_changes_a_fetch_and_does_not_double_it() {
    let commands: [&[&str]; 2] = [&["rebuild", "--redact"], &["ingest", "--reparse"]];
    for first in [0, 1] {
        let page = b"<meta name=tenant content=SECRET0001abcd>";
        let sandbox = loaded("crawl.warc", response("a?v=SECRET0001abcd", 200, "Content-Type: text/html", page), 0);
        sandbox.write("config.toml", "[ingest]\nredact = ['tenant']");
        for command in [commands[first], commands[1 - first]] {
            sandbox.ok(command);
            assert_eq!(sandbox.lines("SELECT url FROM fetches"), ["https://example.com/a?v="]);
        }
    }
}

#[test]
fn headers_past_the_limit_are_cut_and_the_page_loads() {
    let filler: String = (0..100).map(|number| format!("X-{number}: {}\r\n", "a".repeat(1000))).collect();
    let sandbox =
        loaded("crawl.warc", response("a", 200, &(filler + "Content-Type: text/html"), priced(1).as_bytes()), 0);
    let facts = "SELECT are_headers_cut, length(headers) < 34000, media_type, page_id IS NOT NULL FROM fetches";
    assert_eq!(sandbox.lines(facts), ["true,true,text/html,true"]);
}

#[test]
fn a_rejected_response_is_a_fetch_that_gets_its_page_once_that_loads() {
    let sandbox = Sandbox::new();
    sandbox.write("inbox/crawl.warc", response("a", 203, "Content-Type: text/html", b"<a href=1>1</a><a href=2>2</a>"));
    sandbox.run_with(&["ingest"], &[("PAGELAKE_LIMITS_LINKS_PER_PAGE", "1")]).exits(3);
    assert_eq!(sandbox.lines(FACTS), ["a,,203,text/html,,false"]);
    sandbox.ok(&["ingest"]);
    assert_eq!(sandbox.lines(FACTS), ["a,,203,text/html,,true"]);
}
