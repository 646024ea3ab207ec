//! The main text of each kind of page, and the code and formulas in any text.

use crate::harness::Sandbox;
use crate::harness::packing::capture;

const PROSE: [&str; 3] = [
    "The orchard was planted in the spring after the flood, on the slope where the soil drains best, and it bore its first fruit four years later.",
    "Each row has one variety, grafted on a dwarf rootstock, so that two people can pick it from the ground in a morning without a ladder.",
    "What is not sold at the gate by the end of October goes to the press, and the juice keeps in the cellar until the next harvest begins.",
];

/// A page with a site's usual frame around `content`. Every word of the frame has `frame` in it.
fn framed(content: &str, menu_items: usize) -> String {
    let menu: String = (0..menu_items).map(|at| format!("<li><a href=/{at}>Frame section {at}</a>")).collect();
    let notice =
        "<p>We and our frame partners use cookies to store information on your device, and to measure adverts.";
    format!(
        "<title>Orchard notes</title><header><nav><ul>{menu}</ul></nav></header><main><h1>Orchard notes</h1>{content}</main>
        <div class=cookie-banner>{}<button>Accept frame</button></div>
        <footer><p>The frame of this site is made by Example Ltd. All rights reserved.<ul>{menu}</ul></footer>",
        notice.repeat(6)
    )
}

/// One text column of `page_content` for each page.
fn column_of(column: &str, pages: &[String]) -> Vec<String> {
    let sandbox = Sandbox::new();
    let captures = pages.iter().enumerate().map(|(at, html)| capture(&format!("https://example.com/{at:03}"), 1, html));
    sandbox.write("inbox/pages.jsonl", captures.collect::<String>());
    sandbox.ok(&["ingest"]);
    let query = format!("SELECT {column} AS value FROM page_content JOIN pages USING (page_id) ORDER BY url");
    sandbox.sql(&query).iter().map(|row| row["value"].as_str().unwrap_or("NULL").to_owned()).collect()
}

/// Each content keeps its phrases and none of the frame, in a small page and in a large one.
fn assert_keeps(cases: &[(String, &[&str])]) {
    for menu_items in [3, 40] {
        let pages: Vec<String> = cases.iter().map(|(content, _)| framed(content, menu_items)).collect();
        for (text, (_, phrases)) in column_of("main_text", &pages).iter().zip(cases) {
            let lost: Vec<_> = phrases.iter().filter(|phrase| !text.contains(**phrase)).collect();
            assert!(lost.is_empty() && !text.to_lowercase().contains("frame"), "{menu_items}: {lost:?} in:\n{text}");
        }
    }
}

#[test]
fn no_line_vanishes_from_running_text() {
    let [first, second, third] = PROSE;
    let inside = |html: &str| format!("<article><p>{first}<p>{second}</p>{html}<p>{third}</article>");
    let at_end = |html: &str| format!("<article><p>{first}<p>{second}<p>{third}</p>{html}</article>");
    assert_keeps(&[
        (inside("<ul><li>Gloves<li><a href=/saw>A pruning saw</a><li>Twine</ul>"), &["Gloves", "pruning saw", "Twine"]),
        (inside("<p><a href=/frost>A late frost took the whole crop in its sixth year.</a>"), &["late frost"]),
        (inside("<h2 id=pests><a href=#pests>Pests</a></h2>"), &["Pests"]),
        (inside("<table><tr><th>Row<th>Trees<tr><td>North<td>12</table>"), &["Row", "Trees", "North", "12"]),
        (inside("<section id=sharing><h2>Sharing</h2><p>A tenth goes to the school.</section>"), &["Sharing", "tenth"]),
        (inside("<pre><span class=comment># in winter</span>\nprune()</pre>"), &["# in winter\nprune()"]),
        (
            inside(&format!("<table><tr><th>Name<th>Type{}</table>", "<tr><td>rows<td><a href=/int>int</a>".repeat(8))),
            &["rows\nint\nrows\nint"],
        ),
        (inside(&format!("<dl><dt id=option-metadata-next><a href=#a>--next</a><dd>{first}</dl>")), &["--next"]),
        (inside("<figure class=listing><pre>graft(a, b)</pre><figcaption>Listing 1</figure>"), &["graft(a, b)"]),
        (at_end("<aside class=footnote><p>See the grower's almanac, volume two.</aside>"), &["almanac"]),
        (at_end("<p>We pick on these days:<ul><li>3 October<li>10 October</ul>"), &["3 October", "10 October"]),
        (at_end("<p>To plan a row, run:<pre>plant --rows 4</pre>"), &["plant --rows 4"]),
    ]);
}

#[test]
fn forums_lists_and_shops_keep_their_content() {
    let replies = [PROSE[0], "Try a later variety, such as a russet.", PROSE[1], PROSE[2]];
    let each = |html: &dyn Fn(usize, &str) -> String, texts: &[&str]| -> String {
        texts.iter().enumerate().map(|(at, text)| html(at, text)).collect()
    };
    let post = |class: &str, at, text: &str| {
        format!(
            "<div class={class}><a href=/u/{at}>grower{at}</a><div class={class}-body><p>{text}</div><a href=#r>Reply</a></div>"
        )
    };
    let trees = ["Russet on dwarf stock", "Early pippin, two years old", "Cooking apple for espaliers", "Perry pear"];
    let card =
        |at, name: &str| format!("<li class=product-card><a href=/t/{at}><h3>{name}</h3></a><p class=price>€2{at}.00");
    let product = format!(
        "<p class=price>€24.00</p><button>Add to cart</button><div class=product-description><p>{}<ul><li>Height: 120 cm<li>Bare root</ul></div>",
        PROSE[1]
    );
    assert_keeps(&[
        (each(&|at, text| post("post", at, text), &replies), &replies),
        (each(&|at, text| post("comment", at, text), &replies), &replies),
        (format!("<ul class=products>{}</ul>", each(&card, &trees)), &trees),
        (product, &[PROSE[1], "Height: 120 cm"]),
    ]);
}

#[test]
fn the_main_text_survives_a_misleading_wrapper_and_outweighs_longer_comments() {
    let (article, comments) = (format!("<p>{}<p>{}", PROSE[0], PROSE[1]), format!("<p>I say: {}", PROSE[2]).repeat(8));
    let pages = [
        format!("<form><div class=sidebar-layout><nav><a href=/>Home</a></nav><div>{article}</div></div></form>"),
        format!("<div><div>{article}</div><div class=commentList>{comments}</div></div>"),
        format!(
            "<article>{article}<div class=related>More:<ul><li><a href=b>Another story about it</a></ul></div></article>"
        ),
    ];
    assert_eq!(column_of("main_text", &pages), [(); 3].map(|()| PROSE[..2].join("\n")));
    let tiny = ["<nav><a href=/>Home</a></nav>", "<p>Closed today", "Hello", "<p>"].map(str::to_owned);
    assert_eq!(column_of("main_text", &tiny), ["NULL", "Closed today", "Hello", "NULL"]);
}

#[test]
fn code_and_formulas_are_read_as_their_authors_wrote_them() {
    let tex = r"<math><semantics><mfrac><mn>1</mn><mn>2</mn></mfrac><annotation encoding=application/x-tex>\frac12 &lt; x</annotation></semantics></math>";
    let cases = [
        ("<pre><span class=linenos> 9</span>if a:\n<span class=linenos>10</span>  b\n</pre>", "if a:\n  b"),
        ("<table><td class=gutter><pre>1\n2</pre><td><pre>a\nb</pre></table>", "a\nb"),
        ("<pre><span style='user-select: none'>1</span>a</pre><pre class=line-numbers>42</pre>", "a\n42"),
        ("<table><tr><td class=gutter>Drainage<td>7</table>", "Drainage\n7"),
        (
            "<table><tr><td class=tabular-nums>12<td class=no-gutter>35</table><pre class=linenums>42</pre>",
            "12\n35\n42",
        ),
        ("<pre>a\n<span style='user-select: none'>  </span>b</pre>", "a\n  b"),
        ("<pre><code class=language-js>a;</code><code class=language-ts>b;</code></pre>", "a;\nb;"),
        ("<p>Call <code style='white-space: pre-wrap'>f(a,\n b)</code> now", "Call f(a, b) now"),
        ("10<sup>3</sup> m<sup>2</sup>, 2<sup>nd</sup>", "10^3 m2, 2nd"),
        ("<span class=katex><span aria-hidden=true>a+b</span></span>", "a+b"),
        ("<pre><div>a</div><div><br></div><div>  b</div><button>Copy</button></pre>", "a\n\n  b"),
        (
            "<div style='white-space: pre'>a\n  b</div><p style='white-space: pre-wrap'>c\nd</p>e\nf",
            "a\n  b\nc\nd\ne f",
        ),
        ("<h2>Pests <a href=#pests>¶</a></h2><h2><a href=#c>C#</a></h2>", "Pests\nC#"),
        (
            &format!("So <span class=katex><span>{tex}</span><span aria-hidden=true>21</span></span>."),
            r"So \frac12 < x.",
        ),
        (
            "<span class=mwe-math-element><span class=mwe-math-mathml-inline style=display:none><math alttext=x^2><mi>x</mi></math></span></span>",
            "x^2",
        ),
        ("<math><mi>y</mi><mo>=</mo><mn>3</mn></math>", "y=3"),
    ];
    assert_eq!(column_of("text", &cases.map(|(html, _)| html.to_owned())), cases.map(|(_, text)| text));
}

#[test]
fn the_markdown_has_each_picture_of_the_main_text_once() {
    let pictures =
        "<figure><img src=data:, data-src=/tree.jpg><noscript><img src=/tree.jpg></noscript><figcaption>A tree</figure>
        <img src=/pixel.gif width=1 height=1>";
    let page =
        framed(&format!("<p>{}</p>{pictures}<p>{}", PROSE[0], PROSE[1]), 9) + "<footer><img src=/logo.png></footer>";
    let markdown = column_of("markdown", &[page]).remove(0);
    let images: Vec<&str> = markdown.lines().filter(|line| line.contains("![")).collect();
    assert_eq!(images, ["![](https://example.com/tree.jpg)"]);
}

#[test]
fn the_hash_and_the_word_count_are_those_of_the_main_text() {
    let pages = [framed(&format!("<p>{}", PROSE[0]), 3), framed(&format!("<p>{}", PROSE[0]), 9), framed(PROSE[1], 3)];
    let hashes = column_of("main_text_hash", &pages);
    assert!(hashes[0] == hashes[1] && hashes[0] != hashes[2] && hashes[0].len() == 32, "{hashes:?}");
    let pages = ["<p>Don’t pick 1,000 — wait.<p>果园", "<p>"].map(str::to_owned);
    assert_eq!(column_of("word_count::text", &pages), ["6", "NULL"]);
}
