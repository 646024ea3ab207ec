//! Every table resolves an address alike, from a fresh page and from a stored one.

use serde_json::json;

use crate::harness::Sandbox;
use crate::harness::packing::{capture, response};

/// Markup that has each address as a link and as a picture.
fn markup(addresses: &[&str]) -> String {
    addresses.iter().map(|url| format!("<a href='{url}'>a</a><img src='{url}'>")).collect()
}

/// The addresses in `links`, which must be those in `resources` and in an own table, after a `rebuild` too.
#[track_caller]
fn resolved(name: &str, bytes: impl AsRef<[u8]>) -> Vec<String> {
    let sandbox = Sandbox::new();
    sandbox.write(format!("inbox/{name}"), bytes);
    sandbox.write("t.toml", "rows = 'a'\n[columns]\nurl = { attribute = 'href', type = 'url' }");
    sandbox.ok(&["ingest"]);
    let urls = |table: &str| sandbox.lines(&format!("SELECT url FROM {table} ORDER BY position"));
    let (links, pictures) = (urls("links"), urls("(SELECT * FROM resources WHERE tag = 'img')"));
    sandbox.ok(&["table", "add", "t.toml"]);
    sandbox.ok(&["rebuild"]);
    assert_eq!([&pictures, &urls("(SELECT * FROM resources WHERE tag = 'img')"), &urls("t")], [&links; 3]);
    links
}

fn fetched(url: &str, html: &str) -> Vec<String> {
    resolved("page.json", capture(url, 1, html))
}

#[test]
fn one_target_has_one_spelling() {
    let spellings = ["/thé vert", "HTTPS://Example.com:443/a/../thé vert", "//example.com/./th%C3%A9%20vert"];
    assert_eq!(fetched("https://example.com", &markup(&spellings)), ["https://example.com/th%C3%A9%20vert"; 3]);

    let sandbox = Sandbox::new();
    sandbox.write("inbox/a.json", capture("https://Example.com:443/thé", 1, "<h1>Tea</h1>"));
    sandbox
        .write("inbox/b.json", json!({"url": "https://example.com", "links": ["https://EXAMPLE.com/thé"]}).to_string());
    sandbox.write("inbox/c.txt", "| og:type | website |\n| Tea | https://example.com:443/thé |");
    sandbox.write("t.toml", "url = 'https://example.com/thé*'\n[columns]\nname = { css = 'h1' }");
    sandbox.ok(&["ingest"]);
    sandbox.ok(&["table", "add", "t.toml"]);
    assert_eq!(sandbox.lines("SELECT name FROM links JOIN t ON url = page_url"), ["Tea"; 2]);
}

#[test]
fn a_query_is_encoded_in_the_pages_charset() {
    let expected = ["https://example.com/%D1%87?q=%F7%26%2333590%3B"; 2];
    let html = markup(&["/&#1095;?q=&#1095;&#33590;", "https://example.com/&#1095;?q=&#1095;&#33590;"]);
    let served = response("a", 200, "Content-Type: text/html; charset=windows-1251", html.as_bytes());
    assert_eq!(resolved("a.warc", served), expected);
    let stated = format!("<meta charset=windows-1251>{html}");
    assert_eq!(resolved("example.com/a.html", &stated), expected);
    let saved_as_utf8 = resolved("example.com/a.html", stated + "чай");
    assert_eq!(saved_as_utf8, ["https://example.com/%D1%87?q=%D1%87%E8%8C%B6"; 2]);
}

#[test]
fn a_base_that_is_no_place_is_ignored() {
    for base in ["javascript:;", "data:text/html,a", "about:blank"] {
        let html = format!("<base href='{base}'>{}", markup(&["x"]));
        assert_eq!(fetched("https://example.com/d/", &html), ["https://example.com/d/x"]);
    }
}

#[test]
fn only_a_page_from_the_wayback_machine_has_its_addresses_restored() {
    let archived = "/web/20260131093000im_/http://other.example/b";
    let html = markup(&["/web/2024/logo.png", archived, &format!("https://web.archive.org{archived}")]);
    assert_eq!(
        fetched("https://example.com/a", &html),
        [
            "https://example.com/web/2024/logo.png".to_owned(),
            format!("https://example.com{archived}"),
            format!("https://web.archive.org{archived}")
        ]
    );
    assert_eq!(
        fetched("https://web.archive.org/web/20260131093000/https://example.com/a", &html),
        ["https://example.com/web/2024/logo.png", "http://other.example/b", "http://other.example/b"]
    );
}

#[test]
fn a_browsers_local_copy_gets_no_address() {
    let addresses = ["./Tides_files/a.png", "Gezeiten-Dateien/a.png", "/b_files/a.png"];
    for evidence in
        ["<!-- saved from url=(0021)https://example.com/a -->", "<link rel=canonical href=https://example.com/a>"]
    {
        let sandbox = Sandbox::new();
        sandbox.write("inbox/Tides.html", format!("<html>{evidence}{}", markup(&addresses)));
        sandbox.write("t.toml", "rows = 'img'\n[columns]\nurl = { attribute = 'src', type = 'url' }");
        sandbox.ok(&["ingest"]);
        sandbox.ok(&["table", "add", "t.toml"]);
        for table in ["resources WHERE tag = 'img'", "t"] {
            let urls = sandbox.lines(&format!("SELECT url FROM {table} ORDER BY position"));
            assert_eq!(urls, [addresses[0], addresses[1], "https://example.com/b_files/a.png"]);
        }
        assert_eq!(
            sandbox.lines("SELECT count(host) FROM links"),
            [if evidence.contains("saved from") { "1" } else { "3" }]
        );
    }
    assert_eq!(fetched("https://example.com/a", &markup(&addresses[..1])), ["https://example.com/Tides_files/a.png"]);
}

#[test]
fn a_mirrors_addresses_lead_from_file_to_file() {
    let addresses = markup(&["../../cdn.example/k.png", "b_files/k.png", "s.css%3Fv=1.css"]);
    for canonical in ["", "<link rel=canonical href=https://example.com/a>"] {
        assert_eq!(
            resolved("example.com/a/index.html", format!("<html>{canonical}{addresses}")),
            ["https://cdn.example/k.png", "https://example.com/a/b_files/k.png", "https://example.com/a/s.css?v=1"]
        );
    }
}

#[test]
fn in_a_mirror_a_stated_address_counts_only_if_it_agrees_with_the_path() {
    let sandbox = Sandbox::new();
    for file in ["list.html", "list2.html", "list?page=3.html", "old/list.html"] {
        let tags = "<link rel=canonical href=https://www.example.com/list><meta property=og:url content=https://example.com/list2>";
        sandbox.write(format!("inbox/example.com/{file}"), format!("<html><title>{file}</title>{tags}</html>"));
    }
    sandbox.ok(&["ingest"]);
    assert_eq!(
        sandbox.lines("SELECT url, url_from FROM pages ORDER BY title"),
        [
            "https://www.example.com/list,canonical",
            "https://example.com/list2,og",
            "https://example.com/list?page=3,path",
            "https://example.com/old/list.html,path"
        ]
    );
}
