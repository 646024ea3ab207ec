//! A page's HTML, text, headings, resources and JSON-LD.

use insta::assert_snapshot;
use serde_json::json;

use crate::harness::packing::capture;
use crate::harness::{Sandbox, repository};

const URL: &str = "https://example.com/a/page";
const CONTENT: [&str; 5] = ["page_html", "page_content", "headings", "resources", "json_ld"];

fn lake_of(html: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("inbox/page.json", capture(URL, 1, html));
    sandbox.ok(&["ingest"]);
    sandbox
}

/// One column of `page_content` for each of some pages.
fn column_of(column: &str, pages: &[&str]) -> Vec<String> {
    let sandbox = Sandbox::new();
    sandbox.write("inbox/pages.jsonl", (1..).zip(pages).map(|(day, html)| capture(URL, day, html)).collect::<String>());
    sandbox.ok(&["ingest"]);
    let query = format!("SELECT {column} AS value FROM page_content JOIN pages USING (page_id) ORDER BY captured_at");
    sandbox.sql(&query).iter().map(|row| row["value"].as_str().unwrap_or("NULL").to_owned()).collect()
}

fn json_ld(json: &str) -> String {
    format!("<script type=application/ld+json>{json}</script>")
}

#[test]
fn the_sample_articles_give_their_text_and_facts() {
    let sandbox = Sandbox::new();
    sandbox.ok(&["ingest", repository("samples/sites").to_str().unwrap()]);
    let query = "SELECT lang, author, published_on, main_text FROM page_content WHERE author IS NOT NULL ORDER BY 3";
    assert_snapshot!(sandbox.lines(query).join("\n"), @r#"
    en,Otter Example,2026-03-04,"The night ferry returns
    The night ferry to the outer islands will sail again from April, after two winters in the yard.
    It leaves the harbour at ten and arrives before breakfast. There are forty cabins, and a kettle in each of them.
    Tickets go on sale next week. Bicycles travel free, as they always have."
    en,Heron Example,2026-03-08,"A week of fog
    Fog has covered the bay for seven days, which is the longest spell since the lighthouse began to keep records.
    The harbour master expects a west wind to clear it by Thursday, and asks small boats to stay in until then."
    "#);
}

#[test]
fn the_text_is_what_a_reader_sees_with_a_line_for_each_block() {
    let pages = [
        "<title>x</title><style>x</style><p>One <b>bo</b>ld\n&nbsp;word<br>Two<div>Three</div>Four<script>x</script>",
        "<p>a<span hidden>x<p>b<span style='color: red; DISPLAY : none'>x</span><template>x</template><!-- x -->",
        "<table><td>a<td>b</table><pre>\nif a:\n  <span class=comment>b</span>\n</pre><svg><title>x</title></svg>",
        "<html><body> </body></html>",
    ];
    assert_eq!(column_of("text", &pages), ["One bold word\nTwo\nThree\nFour", "a\nb", "a\nb\nif a:\n  b", ""]);
}

#[test]
fn a_date_is_what_the_page_states_and_null_if_it_is_unclear() {
    let article = json_ld(r#"{"@type": "Article", "datePublished": "2026-03-04T23:30:00-08:00"}"#);
    let meta = |date| format!("<meta property=article:published_time content={date}>");
    let times = |more| {
        format!("<p>Some words that are the text of this short page. <time datetime=2026-03-04>Today</time>{more}")
    };
    let pages = [
        (article.clone() + &meta("2026-03-05T07:30:00Z"), "2026-03-04"),
        (article + &meta("2025-01-01"), "NULL"),
        (meta("0001-01-01"), "NULL"),
        (json_ld(r#"[{"@type": "Product"}, {"@type": "Review", "datePublished": "2026-03-04"}]"#), "NULL"),
        (
            json_ld(
                r#"[{"@type": "Article", "datePublished": "2026-03-04"}, {"@type": "Article", "datePublished": "2026-01-01"}]"#,
            ),
            "NULL",
        ),
        (times("<time class=entry-modified-time datetime=2026-04-01></time>"), "2026-03-04"),
        (times(""), "2026-03-04"),
        (times("<time class=updated datetime=2026-04-01></time>"), "2026-03-04"),
        (times("<time datetime=2026-04-01></time>"), "NULL"),
        (json_ld(r#"{"@type": "Comment", "datePublished": "2026-03-04"}"#) + "<p>Published on 4 March 2026", "NULL"),
    ];
    assert_eq!(
        column_of("published_on", &pages.each_ref().map(|(html, _)| &**html)),
        pages.each_ref().map(|page| page.1)
    );
}

#[test]
fn authors_are_names_and_languages_are_tags() {
    let graph = r##"{"@graph": [{"@type": "Article", "author": [{"@id": "#o"}, "Heron &amp; Co"]}, {"@id": "#o", "name": "Otter"}]}"##;
    let pages = [&json_ld(graph), "<meta property=article:author content=https://example.com/otter>", "<p>By Otter"];
    assert_eq!(column_of("author", &pages), ["Otter, Heron & Co", "NULL", "NULL"]);
    let pages = ["<html lang=DE-at>", "<html lang=''><meta property=og:locale content=pt_BR>", "<p lang=fr>Bonjour"];
    assert_eq!(column_of("lang", &pages), ["de-AT", "pt-BR", "NULL"]);
}

#[test]
fn headings_resources_and_json_ld_are_in_page_order() {
    let scripts =
        [r#"{"@type": "A"};"#, "{oops", "<!-- [{\"@type\": [\"B\", \"C\"], \"name\": \"x\ny\"}] -->"].map(json_ld);
    let sandbox = lake_of(&format!(
        "<base href=/b/><link rel='Canonical' href=c><link rel=alternate type=application/rss+xml href=//feed.example/rss>
        {}<h1>One <i>two</i><br>three</h1><h3 hidden>Four<h2></h2><template><h1>x</h1><img src=x></template>
        <img src=' p.png ' alt='A &amp; B'><img><script src=s.js></script><iframe src=about:blank></iframe>",
        scripts.concat()
    ));
    assert_eq!(
        sandbox.lines("SELECT level, text FROM headings ORDER BY position"),
        ["1,One two three", "3,Four", "2,\"\""]
    );
    assert_snapshot!(sandbox.lines("SELECT tag, rel, type, url, host, alt FROM resources ORDER BY position").join("\n"), @r"
    link,canonical,,https://example.com/b/c,example.com,
    link,alternate,application/rss+xml,https://feed.example/rss,feed.example,
    img,,,https://example.com/b/p.png,example.com,A & B
    script,,,https://example.com/b/s.js,example.com,
    iframe,,,about:blank,,
    ");
    assert_eq!(sandbox.lines("SELECT canonical_url FROM page_content"), ["https://example.com/b/c"]);
    let items = sandbox.sql("SELECT types, json_get_str(json, 'name') AS name FROM json_ld ORDER BY position");
    assert_eq!(items, [json!({"types": ["A"], "name": null}), json!({"types": ["B", "C"], "name": "x\ny"})]);
}

#[test]
fn what_a_browser_hides_is_in_no_text() {
    let hidden = [
        "<span style='DISPLAY: NONE'>x</span>",
        "<span style='display: none !important; display: inline'>x</span>",
        "<dialog>x</dialog>",
        "<span popover>x</span>",
        &format!("<script><!-- {} document.write('<script></script><a href=x>x</a>') --></script>", "1;".repeat(9000)),
    ];
    let shown = "<dialog open>b</dialog><p style='display: none; display: block'>c</p>";
    let sandbox = lake_of(&format!("<div id=all>a{}{shown}<a href=/>d</a></div>", hidden.concat()));
    sandbox.write("t.toml", "[columns]\ntext = { css = '#all' }");
    sandbox.ok(&["table", "add", "t.toml"]);
    assert_eq!(sandbox.sql("SELECT text FROM page_content"), [json!({"text": "a\nb\nc\nd"})]);
    assert_eq!(sandbox.lines("SELECT text FROM t"), ["a b c d"]);
    assert_eq!(sandbox.lines("SELECT text_before, text FROM links"), ["a b c,d"]);
    let invisible = "<p style='visibility: Hidden'>x<b style='visibility: visible'>a</b>";
    assert_eq!(column_of("text", &[invisible]), ["a"]);
}

#[test]
fn json_ld_is_read_in_each_of_its_forms() {
    let scripts = [
        r#"{"@type": "Product", "name": {"@value": "Kettle", "@language": "en"}, "@graph": [{"@graph": {"@type": "Offer"}}]}"#,
        r##"[[{"type": "Article", "datePublished": {"@value": "2026-03-04"}, "author": {"@list": [[{"id": "#o"}]]}}]]"##,
        r##"{"@context": [{"is": "@type"}], "@graph": [{"is": "Person", "id": "#o", "name": {"@value": "Otter"}}]}"##,
    ];
    let sandbox = lake_of(&scripts.map(json_ld).concat());
    assert_eq!(
        sandbox.lines("SELECT types[1] FROM json_ld ORDER BY position"),
        ["Product", "Offer", "Article", "Person"]
    );
    assert_eq!(sandbox.lines("SELECT author, published_on FROM page_content"), ["Otter,2026-03-04"]);
    let columns = "a = { json_ld = 'Product.name' }\nb = { json_ld = 'Product.name.@value' }\nc = { json_ld = 'Article.author.name' }";
    sandbox.write("t.toml", format!("[columns]\n{columns}"));
    sandbox.ok(&["table", "add", "t.toml"]);
    assert_eq!(sandbox.lines("SELECT a, b, c FROM t"), ["Kettle,Kettle,Otter"]);
}

#[test]
fn page_changes_has_the_captures_that_differ_from_the_one_before() {
    let sandbox = Sandbox::new();
    let pages = ["<title>A</title><p>1", "<title>A</title><p class=new>1", "<title>A</title><p>2", "<p>2"];
    let captures = (1..).zip(pages).map(|(day, html)| capture(URL, day, &format!("{html}</html>")));
    sandbox
        .write("inbox/pages.jsonl", captures.collect::<String>() + &capture("https://example.com/b", 9, "<p>3</html>"));
    sandbox.ok(&["ingest"]);
    let query = "SELECT extract(day FROM new_captured_at), title_changed, text_changed, old_title, new_title FROM page_changes ORDER BY 1";
    assert_eq!(sandbox.lines(query), ["3,false,true,A,A", "4,true,false,A,"]);
}

#[test]
fn rebuild_gives_the_same_rows_and_forget_reaches_every_table() {
    let sandbox = Sandbox::with_samples();
    let content = sandbox.content();
    assert_eq!(sandbox.ok(&["rebuild"]).err, "");
    assert_eq!(sandbox.content(), content);
    assert!(CONTENT.iter().all(|table| sandbox.count(table) > 0));
    sandbox.ok(&["forget", "--where", "format = 'html'"]);
    assert_eq!(CONTENT.map(|table| sandbox.count(table)), [0; 5]);
    sandbox.assert_clean();
}

#[test]
fn pages_without_stored_html_keep_their_rows_until_they_are_read_again() {
    let sandbox = lake_of("<h1>Kept</h1>");
    sandbox.write("inbox/other.json", capture(URL, 2, "<h1>Not kept</h1><img src=a>"));
    sandbox.write("config.toml", "[ingest]\nskip_tables = ['page_html', 'resources']");
    sandbox.ok(&["ingest"]);
    sandbox.ok(&["compact"]);
    sandbox.remove("config.toml");
    let content = sandbox.content();
    assert_eq!(CONTENT.map(|table| sandbox.count(table)), [1, 2, 2, 0, 0]);
    let said = sandbox.ok(&["rebuild"]).err;
    assert!(said.contains("no stored HTML for 1 page") && said.contains("ingest --reparse"), "{said}");
    assert_eq!(sandbox.content(), content);
    sandbox.remove(&sandbox.file_of("headings"));
    assert!(sandbox.run(&["rebuild"]).exits(1).err.contains("pagelake repair"));
    assert!(sandbox.ok(&["repair"]).out.contains("ingest --reparse"));
    sandbox.ok(&["ingest", "--reparse"]);
    assert_eq!(CONTENT.map(|table| sandbox.count(table)), [2, 2, 2, 1, 0]);
    sandbox.assert_clean();

    sandbox.write("config.toml", "[ingest]\nskip_tables = ['links']");
    assert!(sandbox.run(&["ingest"]).exits(2).err.contains("line 2"));
}

#[test]
fn a_page_with_too_many_rows_keeps_the_first_and_warns() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "inbox/page.html",
        format!("<html>{}</html>", "<h2>a</h2>".repeat(200_001) + &"<b></b>".repeat(300_000)),
    );
    assert!(sandbox.ok(&["ingest"]).err.contains("content_too_large"));
    assert_eq!(sandbox.count("headings"), 200_000);
    assert_eq!(sandbox.lines("SELECT length(text), main_text FROM page_content"), ["400001,"]);
}
