//! A page's headline, author, date and language, and the addresses of its images.

use crate::harness::Sandbox;
use crate::harness::packing::capture;

const URL: &str = "https://www.harbour-notes.example/a/page";
const PROSE: &str = "<p>The harbour board met on Tuesday and agreed to dredge the north channel before the autumn storms, \
    which means that larger boats can reach the fuel quay at any state of the tide.</p>";

/// Loads each case's page, and compares the value that a query of one table gives for it.
fn check(value: &str, table: &str, cases: &[(impl AsRef<str>, &str)]) {
    let sandbox = Sandbox::new();
    let pages = (0..).zip(cases).map(|(at, (html, _))| capture(&format!("{URL}/{at:03}"), 1, html.as_ref()));
    sandbox.write("inbox/pages.jsonl", pages.collect::<String>());
    sandbox.ok(&["ingest"]);
    let rows =
        sandbox.sql(&format!("SELECT {value} AS v FROM pages p LEFT JOIN {table} t USING (page_id) ORDER BY p.url"));
    assert_eq!(rows.len(), cases.len());
    for (row, (html, expected)) in rows.iter().zip(cases) {
        assert_eq!(row["v"].as_str().unwrap_or("NULL"), *expected, "{}", html.as_ref());
    }
}

fn article(byline: &str) -> String {
    format!("<nav><a href=/>Home</a></nav><article><h1>Dredging starts soon</h1>{byline}{PROSE}{PROSE}</article>")
}

#[test]
fn the_headline_is_the_title_without_the_name_of_the_site() {
    let cases = [
        ("<title>Dredging | Harbour Notes</title>", "Dredging"),
        ("<title>Harbour Notes - Dredging - what to know</title>", "Dredging - what to know"),
        ("<title>Dredging – The Quay</title>", "Dredging"),
        ("<title>Quay|Deep-sea dredging</title><meta property=og:site_name content=Quay>", "Deep-sea dredging"),
        ("<title>It's dredging time - Quay</title><h1>Quay</h1><h2>It’s dredging time</h2>", "It’s dredging time"),
        ("<title>Dredging - Quay</title><h1 hidden>Dredging now</h1><h1>We love boats</h1>", "Dredging"),
        ("<title>Channel dredging 2026</title><h1>Dredging the channel</h1>", "Dredging the channel"),
        ("<title>Quay | Dredging starts soon</title><h1>Dredging starts soon</h1>", "Dredging starts soon"),
        ("<title>News from the quay</title><article><h1>Dredging</h1></article>", "Dredging"),
        ("<title>Harbour Notes</title><h1>Dredging</h1>", "Dredging"),
        ("<title>Dredging - Quay</title><h1>Dredging <button>Copy link</button></h1>", "Dredging"),
        ("<title>Quay | Why we dredge the channel</title>", "Why we dredge the channel"),
        ("<title>Harbour Notes</title><p>Welcome", "NULL"),
        ("<title> - | </title><h1></h1>", "NULL"),
    ];
    check("headline", "page_content", &cases);
}

#[test]
fn the_author_is_read_from_markup_or_a_byline_and_is_nobody_else() {
    let item =
        |kind| format!("<div itemscope itemtype=https://schema.org/{kind}><b itemprop=author>Ada Example</b></div>");
    let card = "<div><h3><a href=/other>Another story about the quay</a></h3><p>By Bo Sample</div>";
    let cases = [
        (article("") + &item("NewsArticle"), "Ada Example"),
        (article("<a rel=author href=/ada>Ada Example</a>"), "Ada Example"),
        (article("<p>By Ada Example and Bo Sample | 4 March 2025"), "Ada Example, Bo Sample"),
        (article("<div>Written by</div><div>Ada Example, Senior Writer</div>"), "Ada Example"),
        (article("<p>4 March 2025 by <a href=/u/7>otter_42</a>"), "otter_42"),
        (
            format!("<html lang=de>{}", article("<p><span>Von</span><span>Ada Example</span><span>Redaktion</span>")),
            "Ada Example",
        ),
        (article("<p class=byline>By Ada Example, Senior Harbour Correspondent</p>"), "Ada Example"),
        (article("<h2>By Night Ferry</h2><p>By Ferry<p>Door Handle Sets<p>AV Receiver Stands"), "NULL"),
        (article("<p>By Appointment Only<p>By Christmas Eve"), "NULL"),
        (article("<p>Created by <a href=/f><code>into_iter</code></a>"), "NULL"),
        (article("") + &item("Comment"), "NULL"),
        (article("<p>Photo by Bo Sample<p>Reviewed by <a class=author href=/bo>Bo Sample</a>"), "NULL"),
        (article("<p>By Monday the channel will be closed.<p>Sort by Price"), "NULL"),
        (article("<p>By Christmas the channel will be closed."), "NULL"),
        (article(card), "NULL"),
        (article("") + "<p>By <a rel=author href=/bo>Bo Sample</a>: well done", "NULL"),
        ("<h1>Dredging</h1><p>Soon.<ol class=comments><li><b class=author>Bo Sample</b></ol>".into(), "NULL"),
    ];
    check("author", "page_content", &cases);
}

#[test]
fn the_date_is_read_from_markup_or_a_byline_and_is_that_of_publication() {
    let meta = |date| format!("<meta property=article:published_time content='{date}'>");
    let item = "<p itemscope itemtype=https://schema.org/Article><span itemprop=datePublished>4 March 2025</span>";
    let card = "<div><p>4 March 2025<h3><a href=/other>Another story about the quay</a></h3></div>";
    let cases = [
        (meta("Thu, 08/21/2025 - 09:15"), "2025-08-21"),
        (article("") + item, "2025-03-04"),
        (article("<p>By Ada Example on March 4th, 2025"), "2025-03-04"),
        (format!("<html lang=pl>{}", article("<p>4 marca 2025")), "2025-03-04"),
        (article("<p>Updated 9 May 2025, published 4 March 2025"), "2025-03-04"),
        (article("<p>03/04/2025") + "<footer>Printed 08/21/2025</footer>", "2025-03-04"),
        (article("<p>03/04/2025"), "NULL"),
        (meta("2025-03-05T01:00Z") + &article("<p>4 March 2025"), "2025-03-04"),
        (meta("2024-01-01") + &article("<p>4 March 2025"), "NULL"),
        (
            meta("2024-01-01")
                + "<meta property=article:modified_time content=2025-03-04>"
                + &article("<p>4 March 2025"),
            "2024-01-01",
        ),
        (meta("03/04/2025"), "NULL"),
        (article("<p>Last updated:<p>4 March 2025"), "NULL"),
        (article("<p>Updated <time datetime=2025-03-04>yesterday</time>"), "NULL"),
        (article("<p><span class=date-modified>4 March 2025</span>"), "NULL"),
        (article("<p>The old gate was closed on 4 March 2025."), "NULL"),
        (article("<p>4 March 2099"), "NULL"),
        (article("<p>Born: 4 March 1950<p>Version 2.1.2019<p>Best before 4 March 2025"), "NULL"),
        (article("<p>Event date: <time datetime=2025-03-04>4 March 2025</time>"), "NULL"),
        (article("<p>最終更新日：2025年3月4日"), "NULL"),
        (article("<p><a href=/news>News</a> 4 March 2025"), "2025-03-04"),
        (article(card), "NULL"),
        (format!("<header>4 March 2025</header>{}", article("")), "NULL"),
    ];
    check("published_on", "page_content", &cases);
}

#[test]
fn the_language_is_that_of_the_prose() {
    let german = "<p>Der Hafenrat hat am Dienstag beschlossen, die nördliche Fahrrinne noch vor den Herbststürmen \
        auszubaggern, damit auch größere Boote bei jedem Wasserstand an den Kai kommen.";
    let code = format!("<pre>{}</pre>", "if the tide is high then return the boat to the water\n".repeat(40));
    let links = "<li><a href=/a>Read all the other stories about the weather and the tides</a>".repeat(20);
    let chinese =
        "<p>使用 Harbour Manager Professional 可以查看今天的潮汐，并且通过 Mooring Service 预订泊位。".repeat(4);
    let cases = [
        (format!("<html lang=de>{PROSE}{PROSE}"), "en"),
        (format!("{german}{code}{german}<ul>{links}</ul>"), "de"),
        (chinese, "zh"),
        (
            format!(
                "<nav>{PROSE}{PROSE}</nav><main><h1>潮汐</h1><p>港口委员会星期二开会，决定在秋季风暴之前疏浚北航道。</main>"
            ),
            "zh",
        ),
        ("<p>港の委員会は火曜日に集まり、秋の嵐の前に北の水路を深くすることを決めました。".into(), "ja"),
        ("<p>π = 3.14159".into(), "NULL"),
        ("<p>OK".into(), "NULL"),
        (code, "NULL"),
    ];
    check("detected_lang", "page_content", &cases);
}

#[test]
fn a_lazy_image_has_its_real_address() {
    let cases = [
        ("<img src='data:image/gif;base64,R0lG' data-src='/a.jpg?b=1&amp;c=2'>", "/a.jpg?b=1&c=2"),
        ("<img data-src=https://otter:s3cret@www.harbour-notes.example/a.jpg>", "/a.jpg"),
        ("<img DATA-LAZY-SRC=' /a.jpg '>", "/a.jpg"),
        ("<img src=/img/blank.gif data-srcset='/b.jpg 2x' data-original=/a.jpg>", "/a.jpg"),
        ("<img class=lazyload src=/a-blurred.jpg data-src=/a.jpg>", "/a.jpg"),
        ("<img src='' srcset='/b.jpg 320w,/w_9,h_9/a.jpg 1280w, /c.jpg 640w'>", "/w_9,h_9/a.jpg"),
        ("<picture><source srcset='/b.webp, /a.webp 2x'><source srcset=/c.jpg><img alt=x></picture>", "/a.webp"),
        ("<img src=/a.jpg srcset='/b.jpg 2x' data-src=/c.jpg>", "/a.jpg"),
        ("<img src=/grey-heron.jpg srcset='/b.jpg 2x'>", "/grey-heron.jpg"),
        ("<img src=/spacer.gif data-lazy=true data-fallback-src=/b.jpg>", "/spacer.gif"),
        ("<picture><source srcset=/b.jpg></picture><img data-src='{{photo.url}}'>", "NULL"),
    ];
    check("replace(t.url, 'https://www.harbour-notes.example', '')", "resources", &cases);
    let picture =
        format!("<article>{PROSE}<picture><source srcset=/a.webp><img alt=Dredger></picture>{PROSE}</article>");
    let image = "![Dredger](https://www.harbour-notes.example/a.webp)";
    check(&format!("(strpos(markdown, '{image}') > 0)::text"), "page_content", &[(picture, "true")]);
}
