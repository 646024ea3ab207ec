//! HTML as people save it.

use crate::harness::{REPO, Sandbox};

fn load(html: impl AsRef<[u8]>) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("inbox/page", html);
    sandbox.ok(&["ingest"]);
    sandbox
}

fn fetched(html: &str) -> Sandbox {
    load(serde_json::json!({"url": "https://example.com/a/b/c", "html": html}).to_string())
}

const LINKS: &str = "SELECT text, url FROM links ORDER BY position";

#[test]
fn relative_links_resolve_against_the_base_or_stay_as_written() {
    let links = r##"<a href="y">1</a><base href="/x/"><base href="/no/"><a href=" //cdn.example.com/z ">2</a><a href="#top">3</a><a name=none>4</a>"##;
    assert_eq!(
        fetched(links).lines(LINKS),
        ["1,https://example.com/x/y", "2,https://cdn.example.com/z", "3,https://example.com/x/#top"]
    );
    assert_eq!(
        load(links).lines("SELECT url, host FROM links ORDER BY position"),
        ["y,", "//cdn.example.com/z,", "#top,"]
    );
}

#[test]
fn entities_are_decoded_once() {
    let sandbox = fetched(
        r#"<title>A &amp;lt; B</title><meta name=k content='&quot;&#x41;'><a href="?a=1&amp;b=2&amp;amp;c&copy=3">&lt;&nbsp;&eacute;&copy</a>"#,
    );
    assert_eq!(sandbox.sql("SELECT title FROM pages")[0]["title"], "A &lt; B");
    assert_eq!(sandbox.sql("SELECT value FROM meta")[0]["value"], "\"A");
    assert_eq!(
        sandbox.sql(LINKS),
        [serde_json::json!({"text": "< é©", "url": "https://example.com/a/b/c?a=1&b=2&amp;c&copy=3"})]
    );
}

#[test]
fn only_real_tags_count() {
    let sandbox = load(
        r#"<!DOCTYPE html><!-- <a href=no> --><!--><A HREF=/1 href=/no title="a > b">One<A href = '/2'>Two</a>
        <script>"<a href=no>"; <!-- <script> </script> <a href=no> --></script><style><a href=no></STYLE >
        <svg><title>Icon</title><path/></svg><textarea><a href=no></textarea><title>Real</title><title>Second</title>
        <ul><li><a href=/3>Three<b>!</b><br>3</li><li>1 < 2</li></ul><a href="/cut"#,
    );
    assert_eq!(sandbox.lines(LINKS), ["One,/1", "Two,/2", "Three! 3,/3"]);
    assert_eq!(sandbox.lines("SELECT title FROM pages"), ["Real"]);
}

#[test]
fn a_link_has_its_rel_and_one_spelling_of_its_host() {
    let sandbox = fetched(
        r#"<a href="//Bücher.example./" rel=" NoFollow  ugc">1</a><map><area href="//xn--bcher-kva.example" alt=2></map>"#,
    );
    assert_eq!(
        sandbox.lines("SELECT text, host, rel FROM links ORDER BY position"),
        ["1,xn--bcher-kva.example,nofollow ugc", "2,xn--bcher-kva.example,"]
    );
}

#[test]
fn a_page_without_its_last_end_tags_is_cut_only_if_something_shows_that() {
    for (html, is_complete) in [
        ("<!doctype html><title>T</title><p>One<p>Two", ""),
        ("<html><head></head><body><p>One</p></body>", "true"),
        ("<html><head></head><body><div><p>One</p>", "false"),
        ("<html><head><title>T</title>", "false"),
        ("<!doctype html><title>T</title><p>One<a hr", "false"),
    ] {
        assert_eq!(load(html).lines("SELECT 'is', is_complete FROM pages"), [format!("is,{is_complete}")], "{html}");
    }
}

#[test]
fn xhtml_closes_an_element_with_a_slash() {
    let sandbox = load(r#"<?xml version="1.0"?><html><head><script src="a.js"/><title>Tides</title></head></html>"#);
    assert_eq!(sandbox.lines("SELECT title FROM pages"), ["Tides"]);
}

#[test]
fn a_link_has_its_surroundings() {
    let long = "word ".repeat(500);
    let sandbox = load(format!(
        r#"<html><head></head><body><nav><a href=/1>1</a></nav><p>Posted<span hidden>secretly</span>
        on <a href=/2><time datetime="2026-01-31T10:30+01:00">Saturday</time></a> first {long} last</p>
        <div class="x comment-body"><a href=/3><time datetime="2026-01-31">3</time></a></div><dialog><a href=/4>4</a></dialog>"#
    ));
    assert_eq!(
        sandbox.lines("SELECT region, right(text_before, 9), length(text_before) <= 160, left(text_after, 10), time_at FROM links ORDER BY position"),
        [r#"nav,"",true,Posted on,"#, "main,Posted on,true,first word,2026-01-31T09:30:00Z", r#"comment,word last,true,"","#, r#"hidden,"",true,"","#]
    );
}

#[test]
fn the_charset_comes_from_a_mark_a_tag_or_the_bytes() {
    let page = |head: &str, title: &[u8]| {
        [format!("<html><head>{head}<title>").as_bytes(), title, b"</title></head></html>"].concat()
    };
    let shift_jis = b"\x93\xfa\x96\x7b\x8c\xea\x82\xcc\x83\x79\x81\x5b\x83\x57\x82\xc5\x82\xb7";
    let cases = [
        (
            page(r#"<meta http-equiv="Content-Type" content="text/html; charset=Shift_JIS">"#, shift_jis),
            "日本語のページです",
        ),
        (page("", shift_jis), "日本語のページです"),
        (page("<meta charset='koi8-r'>", b"\xde\xc1\xca"), "чай"),
        (page("<meta charset=windows-1252>", "Café".as_bytes()), "Café"),
        ("\u{feff}<title>Café</title>".encode_utf16().flat_map(u16::to_be_bytes).collect(), "Café"),
    ];
    for (html, title) in cases {
        assert_eq!(load(html).lines("SELECT title FROM pages"), [title]);
    }
}

#[test]
fn the_address_comes_from_the_best_evidence() {
    let stale =
        r#"<meta name=hostname content=github.com><meta property="og:url" content="https://github.com/a/b/pull/9">"#;
    let cases = [
        (r#"<link rel=canonical href="https://example.com/c"><meta property="og:url" content="https://example.com/o">"#.to_owned(), "https://example.com/c"),
        (r#"<!-- saved from url=(0021)https://example.com/s --><link rel=canonical href="https://example.com/c">"#.to_owned(), "https://example.com/s"),
        (format!("{stale}<title>Fix by otter · Pull Request #7 · a/b · GitHub</title>"), "https://github.com/a/b/pull/7"),
        (format!("{stale}<a aria-current=page href=/a/b/pull/9/files>Files</a>"), "https://github.com/a/b/pull/9/files"),
        (format!("{stale}<title>Issues · a/b</title>"), ""),
    ];
    for (head, url) in cases {
        assert_eq!(load(format!("<html>{head}</html>")).lines("SELECT url FROM pages"), [url], "{head}");
    }
}

#[test]
fn the_regions_of_a_pull_request_may_come_in_any_order() {
    let (event, form) = ("<a href=#event-1>Mar 2, 2026</a>", "<a href='/join?source=comment-repo'>Join</a>");
    let sandbox = Sandbox::new();
    let bodies = [
        format!("<aside>{event}</aside>"),
        format!("<aside>{form}</aside>{event}"),
        format!("{form}<footer>{event}</footer><aside>{form}</aside>"),
    ];
    for (at, body) in bodies.iter().enumerate() {
        sandbox.write(
            format!("inbox/{at}"),
            serde_json::json!({"url": format!("{REPO}/pull/1"), "html": body}).to_string(),
        );
    }
    sandbox.ok(&["ingest"]);
    assert_eq!(sandbox.count("pr_history"), 3);
}
