//! `Html::tree` must equal the tree that html5ever builds with its own tokenizer, and be built once per page.

use std::fmt::Write;
use std::rc::Rc;

use fastrand::Rng;
use pagelake_parse::dom_query::{Document, NodeData, NodeRef};
use pagelake_parse::{Dump, Envelope, Html, Limits, Markup, Tag, TooCostly, Visitor};

/// One line per node, with namespaces, attributes and the content of templates.
fn describe(document: &Document) -> String {
    let mut text = format!("{:?}\n", document.quirks_mode.get());
    let mut stack = vec![(0, document.root())];
    while let Some((depth, node)) = stack.pop() {
        stack.extend(node.children_it(true).map(|child| (depth + 1, child)));
        node.query(|stored| match &stored.data {
            NodeData::Element(element) => {
                stack.extend(element.template_contents.map(|id| (depth + 1, NodeRef::new(id, node.tree))));
                let attributes: Vec<_> = element.attrs.iter().map(|it| (&it.name, &*it.value)).collect();
                writeln!(text, "{depth} {:?} {attributes:?}", element.name).unwrap();
            }
            NodeData::Text { contents } => writeln!(text, "{depth} {:?}", &**contents).unwrap(),
            NodeData::Comment { contents } => writeln!(text, "{depth} comment {:?}", &**contents).unwrap(),
            other => writeln!(text, "{depth} {other:?}").unwrap(),
        });
    }
    text
}

fn html5ever_tree(html: &str) -> String {
    use html5ever::tendril::TendrilSink;
    let mut options = html5ever::ParseOpts::default();
    options.tree_builder.scripting_enabled = false;
    describe(&html5ever::parse_document(Document::default(), options).one(html))
}

/// Calls `check` with the HTML of a freshly parsed page, which has recorded steps.
fn with_parsed<T>(text: &str, check: impl FnOnce(Html<'_>) -> T) -> T {
    let dump = Dump::decode(text.as_bytes(), Envelope { markup: Some(Markup::Html), ..Envelope::default() }).unwrap();
    check(dump.parse(&Limits::default(), &[]).unwrap().html.unwrap())
}

/// The first line that differs from html5ever's tree, for the page as parsed, as stored, or with `SECRET` redacted.
fn difference(text: &str) -> Option<String> {
    let compare = |html: &Html<'_>| {
        let theirs = html5ever_tree(html.text());
        [html, &Html::new(html.text(), false)].into_iter().find_map(|html| {
            let ours = describe(&html.tree().unwrap());
            let first = ours.lines().zip(theirs.lines()).find(|(ours, theirs)| ours != theirs);
            (ours != theirs).then(|| format!("{:.600}", format!("{first:?}")))
        })
    };
    with_parsed(text, |mut html| {
        let secrets: Vec<_> = html.text().match_indices("SECRET").map(|(at, it)| at..at + it.len()).collect();
        compare(&html).or_else(|| {
            (!secrets.is_empty()).then(|| html.remove(&secrets))?;
            compare(&html)
        })
    })
}

fn random_markup(rng: &mut Rng) -> String {
    const NAMES: &str = "a b i nobr font p div DIV span li h1 pre listing form button select option table tr td caption \
        colgroup template svg svg math mi annotation-xml foreignObject desc g script script style title textarea xmp \
        iframe noscript noframes plaintext frameset html head body br img input meta x\0y";
    const ATTRIBUTES: &str = "|||| id=a| ID='b' id=c| data-x=\"&amp;&copy=1&copy &notit;\"| viewbox=1| xlink:href=#a|/| /|\
        \nhidden| color=red| encoding=text/html| type=hidden| a\0=\0| =b| c='>'d| e = f/| k='SECRET'| k=SECRET| charset=utf-8";
    const TEXTS: &str = "a| |\n|é|\0|&amp;|&lt|&notin|&#x41;|&#0;|&#128;|&#xd800;|&#99999999999;|&#13;|&#;|&|<|</|>|</>|</ a>|\
        <!--|-->|--!>|<!-->|<!-- a -->|<!a>|<?a?>|<![CDATA[|]]>|<![CDATA[<b>&amp;]]>|<!doctype html>|\"|a='SECRET'|\
        <!--<script>|<!-- BEGIN WAYBACK TOOLBAR INSERT -->|<!-- END WAYBACK TOOLBAR INSERT -->";
    const STARTS: &str = "<!DOCTYPE html>|<!doctype html public \"-//W3C//DTD HTML 4.01 Transitional//EN\">|<p>|<svg>";
    let mut pick = |choices: &'static str, separator| rng.choice(choices.split(separator).collect::<Vec<_>>()).unwrap();
    let mut html = pick(STARTS, '|').to_owned();
    for _ in 0..16 {
        html += &match pick("start start end text text", ' ') {
            "start" => format!("<{}{}{}>", pick(NAMES, ' '), pick(ATTRIBUTES, '|'), pick(ATTRIBUTES, '|')),
            "end" => format!("</{}{}>", pick(NAMES, ' '), pick("||| a='>'|/", '|')),
            _ => pick(TEXTS, '|').to_owned(),
        };
    }
    // Half of the pages are truncated. A dump must not end in NULs.
    let end = html.floor_char_boundary(rng.usize(1..2 * html.len()));
    html[..end].trim_end_matches(['\0', ' ', '\n']).to_owned()
}

#[test]
fn random_markup_gives_html5evers_tree() {
    let mut rng = Rng::with_seed(23);
    let count = if std::env::var_os("FULL_SIZE").is_some() { 100_000 } else { 5000 };
    let pages = std::iter::repeat_with(|| random_markup(&mut rng)).take(count);
    let mut failures: Vec<_> = pages.filter_map(|html| Some(format!("{html:?}\n  {}", difference(&html)?))).collect();
    failures.sort_by_key(String::len);
    assert!(failures.is_empty(), "{} differ:\n{}", failures.len(), failures[..failures.len().min(12)].join("\n"));
}

#[test]
#[ignore = "needs a folder of saved pages, named by the variable REAL_PAGES"]
fn real_pages_give_html5evers_tree() {
    let (mut count, mut failures) = (0, Vec::new());
    for file in std::fs::read_dir(std::env::var_os("REAL_PAGES").unwrap()).unwrap() {
        let path = file.unwrap().path();
        // XHTML and byte order marks differ on purpose, and have tests of their own.
        let html =
            format!("<!---->{}", String::from_utf8_lossy(&std::fs::read(&path).unwrap()).replace('\u{feff}', ""));
        failures.extend(difference(&html).map(|difference| format!("{}: {difference}", path.display())));
        count += 1;
    }
    println!("{count} pages compared");
    assert!(failures.is_empty() && count > 0, "{} differ:\n{}", failures.len(), failures.join("\n"));
}

#[test]
fn recorded_raw_text_is_not_used_for_another_tag_that_ends_at_the_same_place() {
    // `color` makes a browser leave the SVG, so its `<style>` is raw text and ends inside the script's attribute.
    assert_eq!(difference("<svg><font color=red><style><p><script a='</style><title '>a</title>b</script>c"), None);
}

#[test]
fn xhtml_closes_any_element_with_a_slash() {
    let xhtml = Html::new("<script/><b/>a<br/><svg><g/>b</svg><script>'<i/>'</script>", true);
    let expected = html5ever_tree("<script></script><b></b>a<br><svg><g></g>b</svg><script>'<i/>'</script>");
    assert_eq!(describe(&xhtml.tree().unwrap()), expected);
}

#[test]
fn a_byte_order_mark_after_a_tag_is_dropped() {
    let html = Html::new("<head>\u{feff}<title>\u{feff}a</title><p>\u{feff}1", false);
    assert_eq!(describe(&html.tree().unwrap()), html5ever_tree("<head><title>a</title><p>1"));
}

#[test]
fn the_tree_is_built_once_and_again_only_after_redaction() {
    let mut html = Html::new("<p id='SECRET'>", false);
    let first = html.tree().unwrap();
    assert_eq!(*html.cached(|| 1_u8), 1);
    assert_eq!(*html.cached(|| 2_u8), 1);
    assert!(Rc::ptr_eq(&first, &html.tree().unwrap()));
    html.remove(std::slice::from_ref(&(7..13)));
    assert_eq!(html.tree().unwrap().select("p").attr("id").as_deref(), Some(""));
}

#[test]
fn copies_of_misnested_elements_count_towards_the_memory_limit() {
    let attributes: String = (0..1000).map(|number| format!(" a{number}")).collect();
    let text = format!("<p><b{attributes}>{}", "</p><p>x".repeat(4000));
    assert_eq!(Html::new(&text, false).tree().err(), Some(TooCostly("the page has too many elements")));
}

#[test]
fn white_space_in_a_table_does_not_count_as_copies() {
    let attributes: String = (0..1000).map(|number| format!(" a{number}")).collect();
    let text = format!("<div{attributes}><table>{}", "\n<tr>\n <td>x</td>\n</tr>".repeat(4000));
    assert_eq!(Html::new(&text, false).tree().unwrap().select("td").length(), 4000);
}

#[test]
fn parse_errors_do_not_pile_up() {
    let nuls = "\0".repeat(300_000);
    for text in [format!("<p>{nuls}x"), format!("<p><!--{nuls}-->x"), format!("<p>x<!--{nuls}")] {
        let tree = Html::new(&text, false).tree().unwrap();
        assert!(tree.errors.borrow().capacity() < 150_000);
        assert_eq!(&*tree.select("p").text(), "x");
    }
}

#[test]
fn a_visitor_reads_any_attribute_of_a_fresh_a_redacted_and_a_stored_page() {
    struct Spans(Vec<String>);
    impl Visitor<'_> for Spans {
        fn open(&mut self, tag: &Tag<'_>) {
            self.0.extend(tag.attribute("colspan").map(|value| format!("{} {value}", tag.name)));
        }
    }
    let spans = |html: &Html<'_>| {
        let mut spans = Spans(Vec::new());
        html.walk(&mut spans);
        spans.0
    };
    with_parsed("<table><TD data-a='SECRET' ColSpan=&#50; colspan=9><td><th colspan='3'>", |mut html| {
        assert_eq!(spans(&html), ["td 2", "th 3"]);
        html.remove(std::slice::from_ref(&(19..25)));
        assert_eq!(spans(&html), ["td 2", "th 3"]);
        assert_eq!(spans(&Html::new(html.text(), false)), ["td 2", "th 3"]);
    });
}
