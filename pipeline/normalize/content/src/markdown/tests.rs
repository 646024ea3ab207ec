use fastrand::Rng;
use pagelake_parse::{Html, Resolver};
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use super::markdown_of;
use crate::AddressBudget;
use crate::outline::Outline;

fn markdown(html: &str) -> String {
    markdown_of(&Html::new(html, false), &Resolver::default(), &mut AddressBudget::default())
        .expect("it is within the limits")
}

#[track_caller]
fn assert_examples(examples: &[(&str, &str)]) {
    let found = examples.iter().map(|&(html, wanted)| (html, wanted, markdown(html)));
    let wrong: Vec<_> = found.filter(|(_, wanted, found)| wanted != found).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn paragraphs_and_headings() {
    assert_examples(&[
        ("<p>a<br>b<br><br>c<p>d", "a  \nb\n\nc\n\nd"),
        ("<h2><b>Tides</b><br>today <a href=#tides>¶</a></h2>", "## Tides today"),
        ("<h3><a href=#c>In C #</a></h3>", "### In C \\#"),
        ("<b>a </b><i>b</i> <del>c</del> <kbd>`</kbd> un<i>tie</i>d", "**a** _b_ ~~c~~ `` ` `` untied"),
        ("snake_case _a_ &lt;b&gt; &amp;amp; AT&amp;T", "snake_case \\_a\\_ &lt;b> \\&amp; AT&T"),
        ("https://example.com/&lt;img src=x>", "https\\://example.com/&lt;img src=x>"),
        ("www.example.com/<code>&lt;id></code>", "www\\.example.com/`<id>`"),
        ("<p>1999<a href=javascript:go()>. A year</a><p>1.5 m", "1999\\. A year\n\n1.5 m"),
        ("<code style=white-space:pre>a&#13;&lt;script></code>", "`a <script>`"),
    ]);
}

#[test]
fn lists_and_quotes() {
    assert_examples(&[
        ("<ul><li>a<ul><li>b<li>c</ul><li>d</ul>", "- a\n  - b\n  - c\n- d"),
        ("<ol start=9><li>a<li><p>b<p>c<li value=20>d</ol>", "9. a\n10. b\n\n    c\n20. d"),
        ("<ol><li>a<li><li>c</ol>", "1. a\n3. c"),
        ("<ol reversed><li>a<li><li>c</ol>", "3. a\n1. c"),
        ("<blockquote>a<ol><li><pre>b\n\nc</pre></ol></blockquote>", "> a\n>\n> 1. ```\n>    b\n>\n>    c\n>    ```"),
        (
            "a<ul><li><input type=checkbox checked> b<li>\n<p><input type=checkbox> c<li>d <input type=checkbox></ul>",
            "a\n\n- [x] b\n- [ ] c\n- d",
        ),
    ]);
}

#[test]
fn links_and_images() {
    assert_examples(&[
        ("Go!<a href='https://example.com/a_(b)'>there</a>", "Go\\![there](https://example.com/a_\\(b\\))"),
        ("<a href=/a><code>b]: c</code></a>", "[b\\]: c](/a)"),
        ("<a href=' JaVa&#9;Script:go()'>a</a> <a href=data:text/html,b>b</a> <a href=#>c</a>", "a b c"),
        ("a <img src=https://example.com/b.png alt='[b]'><img src=data:,c>", "a![\\[b\\]](https://example.com/b.png)"),
    ]);
}

#[test]
fn pieces_of_a_page_share_its_budget_for_addresses() {
    let base = format!("https://example.com/{}/", "a".repeat(1 << 20));
    let resolver = Resolver::new(&pagelake_parse::Page::default(), None, Some(&base));
    let (html, mut budget) = (Html::new("<a href=b>c</a>", false), AddressBudget::default());
    let links = (0..40).filter(|_| markdown_of(&html, &resolver, &mut budget).unwrap() != "c");
    assert_eq!(links.count(), 31);
}

#[test]
fn code_and_formulas() {
    let katex = "<span class=katex><span class=katex-mathml><math><mi>x</mi><mn>2</mn>\
        <annotation encoding=application/x-tex>x^2</annotation></math></span><span aria-hidden=true>x2</span></span>";
    assert_examples(&[
        ("<pre><code class=language-Rust>if a {\n    b\n}</code></pre>", "```rust\nif a {\n    b\n}\n```"),
        ("<div class=highlight-python><div><pre>a</pre></div></div>", "```python\na\n```"),
        ("<pre class='brush: js;'>a&#13;\nb</pre>", "```js\na\nb\n```"),
        ("<pre data-lang='a`b'>```</pre>", "````\n```\n````"),
        (
            "<pre><span class=lineno>1</span>a\n<span class=lineno>2</span>b<button>Copy</button></pre>",
            "```\na\nb\n```",
        ),
        (katex, "$`x^2`$"),
    ]);
}

#[test]
fn tables() {
    assert_examples(&[
        (
            "<table><tr><th>a<th>b<tr><td>c|d<br>e<td><code>|</code></table>",
            "| a | b |\n| --- | --- |\n| c\\|d<br>e | `\\|` |",
        ),
        (
            "<table><tr><th>a<th colspan=900>b<tr><td rowspan=2>c<td>d<td>e<tr><td>f<td>g</table>",
            "| a | b |  |\n| --- | --- | --- |\n| c | d | e |\n|  | f | g |",
        ),
        ("<table><tr><th colspan=2>a.py<tr><td class=linenos>1<td><pre>b</pre></table>", "a.py\n\n```\nb\n```"),
        ("<table role=presentation><tr><td>a<td>b<tr><td>c<td>d</table>", "a\n\nb\n\nc\n\nd"),
    ]);
}

const TEXTS: &[&str] = &[
    "tide",
    "a",
    " ",
    " ",
    "\n",
    "\t",
    "    ",
    "1",
    "12.",
    ".",
    ")",
    "(",
    "潮",
    "。",
    "é",
    "“",
    "€",
    "*",
    "**",
    "_",
    "`",
    "```",
    "~",
    "~~",
    "#",
    "-",
    "---",
    "+",
    "=",
    ">",
    "|",
    ":",
    "!",
    "[",
    "]",
    "[a]: b",
    "\\",
    "$",
    "&lt;script>",
    "&lt;!--",
    "&amp;",
    "amp;",
    "&amp;#42;",
    "&#13;",
    "&#12;",
    "&nbsp;",
    "&#x2028;",
    "&lt;https://example.com>",
    "<br>",
    "<hr>",
    "````````````````````````````````````",
];
const ADDRESSES: &[&str] = &[
    "https://example.com/a",
    "/a b(c",
    "/a|b`&lt;i>\\",
    "#a",
    "javascript:a",
    " JAVA&#10;script:a",
    "java&#13;script:a",
    "&#1;javascript:a",
    "javascript&amp;colon;a",
    "&amp;#106;avascript:a",
    "javascript\\:a",
    "DATA:text/html,a",
    "vbscript:a",
];
const TAGS: &[&str] = &[
    "p",
    "div",
    "h2",
    "blockquote",
    "pre",
    "li",
    "b",
    "b",
    "i",
    "i",
    "s",
    "code",
    "span",
    "math",
    "code style=white-space:pre",
    "span style=white-space:pre-line",
];

fn random_html(rng: &mut Rng, depth: usize) -> String {
    let pick = |rng: &mut Rng, from: &[&'static str]| from[rng.usize(..from.len())];
    let node = |rng: &mut Rng| {
        let inner = |rng: &mut Rng| random_html(rng, depth - 1);
        match if depth == 0 { 0 } else { rng.usize(..16) } {
            0..6 => pick(rng, TEXTS).to_owned(),
            6 => format!("<img src='{}' alt='{}'>", pick(rng, ADDRESSES), pick(rng, TEXTS)),
            7 => format!("<a href='{}'>{}</a>", pick(rng, ADDRESSES), inner(rng)),
            8 => {
                let (list, start) = (pick(rng, &["ul", "ol"]), rng.usize(..12));
                format!("<{list} start={start}><li>{}<li><input type=checkbox>{}</{list}>", inner(rng), inner(rng))
            }
            9 => format!("<table><tr><th>{}<th>a<tr><td colspan=2>{}<td>b</table>", inner(rng), inner(rng)),
            _ => {
                let tag = pick(rng, TAGS);
                format!("<{tag}>{}</{}>", inner(rng), tag.split(' ').next().unwrap_or(tag))
            }
        }
    };
    (0..rng.usize(1..4)).map(|_| node(rng)).collect()
}

/// What is wrong with the Markdown of some HTML, as a CommonMark parser reads it.
fn fault_in(html: &str) -> Option<String> {
    let (markdown, mut rendered, mut is_in_cell, mut is_in_image) = (markdown(html), String::new(), false, false);
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    for event in Parser::new_ext(&markdown, options) {
        if let Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) = &event {
            let address = dest_url.replace(|c| c <= ' ', "").to_lowercase();
            if ["javascript:", "data:", "vbscript:"].iter().any(|scheme| address.starts_with(scheme)) {
                return Some(format!("{html:?} gives the unsafe link {markdown:?}"));
            }
        }
        match event {
            Event::Start(Tag::TableCell) | Event::End(TagEnd::TableCell) => is_in_cell = !is_in_cell,
            Event::Start(Tag::Image { .. }) | Event::End(TagEnd::Image) => is_in_image = !is_in_image,
            Event::Text(text) | Event::Code(text) if !is_in_image => rendered.push_str(&text),
            Event::InlineHtml(tag) if is_in_cell && &*tag == "<br>" => {}
            Event::Html(_) | Event::InlineHtml(_) => return Some(format!("{html:?} gives the raw HTML {markdown:?}")),
            _ => {}
        }
    }
    // Dollar signs enclose a formula.
    let letters = |text: &str| text.replace(|c: char| c.is_whitespace() || c == '$', "");
    let is_same = letters(&rendered) == letters(&Outline::of(&Html::new(html, false)).lines.text);
    (!is_same).then(|| format!("{html:?} gives {markdown:?}, which reads {rendered:?}"))
}

#[test]
fn any_html_renders_as_its_visible_text_without_raw_html_or_unsafe_links() {
    let seeds = if std::env::var_os("FULL_SIZE").is_some() { 500_000 } else { 5000 };
    let fault_of = |seed| fault_in(&random_html(&mut Rng::with_seed(seed), 1 + seed as usize % 4));
    let mut faults: Vec<String> = (0..seeds).filter_map(fault_of).collect();
    faults.sort_by_key(String::len);
    assert!(faults.is_empty(), "{} faults, the shortest:\n{}", faults.len(), faults[..faults.len().min(25)].join("\n"));
}

/// Quadratic work on any of these would take minutes.
#[test]
fn the_markdown_of_large_odd_pages_is_linear_in_size() {
    let many = |part: &str| part.repeat(100_000);
    for html in [
        many("#"),
        many("&a"),
        many("1<b>.</b>"),
        many("<b>a</b><i>b</i> <a href=/c>c</a>"),
        many("<blockquote><ol start=999999999><li>a"),
        many("<b><i>a<br>"),
        format!("<pre>{}</pre>", many("`")),
        format!("<div class='{}'>{}", many("a "), many("<pre>a</pre>")),
        format!("<table>{}", "<tr><td colspan=99999999 rowspan=99999999>a<td>b".repeat(1000)),
        format!("<table>{}", "<tr><td colspan=1000>a<td>b".repeat(1000)),
    ] {
        assert!(markdown(&html).len() <= 5 * html.len(), "{html:.80}");
    }
}
