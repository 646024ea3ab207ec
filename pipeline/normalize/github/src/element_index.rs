//! A flat index of a page's elements, each with its visible text. Both extractors share one per page.
//!
//! It is used instead of `Html::tree`, which is too slow to build for every page of a crawl. It also has what these
//! extractors need: an element's text is a slice, and its descendants are a range.
//!
//! The elements in a comment's body are not indexed, so markup that a user wrote cannot be mistaken for GitHub's own.

use std::borrow::Cow;
use std::ops::Range;
use std::rc::Rc;

use pagelake_parse::{Attribute, Html, Micros, Tag, Visitor, parse_time, push_collapsed, span_in};

use crate::body_html::BodyHtml;

/// Far more than any real page has. Later elements are omitted.
const MAX_ELEMENTS: usize = 200_000;

/// The attributes that are indexed. An element with none of them is omitted.
const INDEXED: [Attribute; 7] = [
    Attribute::Class,
    Attribute::Id,
    Attribute::DataTestid,
    Attribute::Href,
    Attribute::Datetime,
    Attribute::Alt,
    Attribute::Title,
];

pub(crate) struct ElementIndex<'a> {
    html: &'a str,
    data: Rc<IndexData>,
    /// Whether the page is truncated.
    is_cut: bool,
}

/// The part of the index that the page caches. It refers to the HTML by byte ranges.
#[derive(Default)]
struct IndexData {
    /// In document order, so an element's descendants directly follow it.
    nodes: Vec<IndexedElement>,
    /// All visible text, with one line per block.
    text: String,
    /// The visible markup of all comment bodies.
    body_html: String,
    /// The content of each JSON script.
    json: Vec<Range<usize>>,
    is_too_large: bool,
}

struct IndexedElement {
    /// The values in the HTML, in the order of [`INDEXED`]. An absent attribute is an empty range.
    attributes: [Range<usize>; INDEXED.len()],
    /// Its part of [`IndexData::text`].
    text: Range<usize>,
    /// Its part of [`IndexData::body_html`].
    body_html: Range<usize>,
    /// The index after its last descendant.
    end: usize,
    is_link: bool,
    is_hidden: bool,
    is_body: bool,
}

impl<'a> ElementIndex<'a> {
    pub(crate) fn of(html: &'a Html<'_>, is_cut: bool) -> Self {
        Self { html: html.text(), data: html.cached(|| IndexBuilder::run(html, IndexFrame::default())), is_cut }
    }

    /// The content of each JSON script.
    pub(crate) fn json(&self) -> impl Iterator<Item = &str> {
        self.data.json.iter().map(|span| &self.html[span.clone()])
    }

    /// Whether elements were omitted because of [`MAX_ELEMENTS`].
    pub(crate) fn is_too_large(&self) -> bool {
        self.data.is_too_large
    }

    /// Every element, hidden ones too.
    pub(crate) fn elements(&self) -> impl DoubleEndedIterator<Item = Element<'_>> + Clone {
        self.between(0..self.data.nodes.len())
    }

    /// The elements with these [indexes](Element::index).
    pub(crate) fn between(&self, indexes: Range<usize>) -> impl DoubleEndedIterator<Item = Element<'_>> + Clone {
        indexes.map(|index| Element { markup: self, index })
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Element<'t> {
    markup: &'t ElementIndex<'t>,
    /// Its index in document order.
    pub(crate) index: usize,
}

impl<'t> Element<'t> {
    fn node(self) -> &'t IndexedElement {
        &self.markup.data.nodes[self.index]
    }

    /// An attribute as written, or `""`.
    pub(crate) fn get(self, attribute: Attribute) -> &'t str {
        let at = INDEXED.iter().position(|&kept| kept as usize == attribute as usize);
        at.map_or("", |at| &self.markup.html[self.node().attributes[at].clone()])
    }

    pub(crate) fn has_class(self, class: &str) -> bool {
        self.get(Attribute::Class).split_ascii_whitespace().any(|word| word == class)
    }

    /// Its `data-testid`, which GitHub changes less often than classes.
    pub(crate) fn test_id(self) -> &'t str {
        self.get(Attribute::DataTestid)
    }

    /// Its address, if it is a link.
    pub(crate) fn href(self) -> Option<&'t str> {
        self.node().is_link.then(|| self.get(Attribute::Href))
    }

    pub(crate) fn is_shown(self) -> bool {
        !self.node().is_hidden
    }

    /// Whether it is the body of a comment. A body that the end of a truncated page cuts short does not count.
    pub(crate) fn is_body(self) -> bool {
        let data = &self.markup.data;
        let ends_page = self.index + 1 == data.nodes.len() && self.node().text.end == data.text.len();
        self.node().is_body && !(self.markup.is_cut && ends_page)
    }

    /// The index after its last descendant.
    pub(crate) fn end(self) -> usize {
        self.node().end
    }

    pub(crate) fn inside(self) -> impl DoubleEndedIterator<Item = Element<'t>> + Clone {
        self.markup.between(self.index + 1..self.end())
    }

    pub(crate) fn text(self) -> &'t str {
        self.text_of(self.node().text.clone())
    }

    /// The visible markup in a comment's body.
    pub(crate) fn body_html(self) -> &'t str {
        &self.markup.data.body_html[self.node().body_html.clone()]
    }

    /// The text between its end and the start of a later element.
    pub(crate) fn text_until(self, later: Self) -> &'t str {
        self.text_of(self.node().text.end..later.node().text.start)
    }

    /// The text between its start and that of an element inside it.
    pub(crate) fn text_before(self, inner: Self) -> &'t str {
        self.text_of(self.node().text.start..inner.node().text.start)
    }

    fn text_of(self, range: Range<usize>) -> &'t str {
        let text = self.markup.data.text.get(range).unwrap_or_default();
        text.strip_prefix([' ', '\n']).unwrap_or(text)
    }

    /// The first `datetime` among its descendants.
    pub(crate) fn time(self) -> Option<Micros> {
        self.inside().map(|inner| inner.get(Attribute::Datetime)).find(|time| !time.is_empty()).and_then(parse_time)
    }

    /// An attribute, decoded.
    pub(crate) fn decoded(self, attribute: Attribute) -> Cow<'t, str> {
        pagelake_parse::decode_text(self.get(attribute).trim())
    }
}

/// The visible text of an HTML fragment, formatted like a comment's body.
pub(crate) fn text_of_body(html: &str) -> String {
    text_and_html_of_body(html).0
}

/// The visible text and the visible markup of an HTML fragment.
pub(crate) fn text_and_html_of_body(html: &str) -> (String, String) {
    let data = IndexBuilder::run(&Html::new(html, false), IndexFrame { is_in_body: true, ..IndexFrame::default() });
    (data.text, data.body_html)
}

struct IndexBuilder<'a> {
    html: &'a str,
    data: IndexData,
    body_html: BodyHtml<'a>,
    open: Vec<IndexFrame>,
    /// The space or line break to write before the next word.
    separator: Option<char>,
}

/// The state of an open element, which its descendants inherit.
#[derive(Clone, Copy, Default)]
struct IndexFrame {
    node: Option<usize>,
    is_hidden: bool,
    is_in_body: bool,
    /// The body in a form is the preview of what is being typed.
    is_in_form: bool,
    is_preformatted: bool,
    /// Whether its tags are copied to [`BodyHtml`].
    is_copied: bool,
}

/// What an element's classes imply.
#[derive(Default)]
struct Classes {
    hide: bool,
    are_of_body: bool,
    are_of_form: bool,
}

impl Classes {
    fn of(tag: &Tag<'_>) -> Self {
        let all = tag.get(Attribute::Class).unwrap_or_default();
        let (mut found, mut is_none, mut shows_when_wide) = (Self::default(), false, false);
        for class in all.split_ascii_whitespace() {
            found.hide |= matches!(class, "sr-only" | "dropdown-menu" | "select-menu-modal");
            found.are_of_body |= ["comment-body", "markdown-body"].iter().any(|body| class.eq_ignore_ascii_case(body));
            is_none |= class == "d-none";
            shows_when_wide |= class.starts_with("d-") && !class.ends_with("-none");
        }
        // `d-none d-md-block` hides it only on a phone.
        found.hide |= is_none && !shows_when_wide;
        found.are_of_form = all.contains("CommentBox") || all.contains("preview-");
        found
    }
}

fn is_hidden(tag: &Tag<'_>) -> bool {
    tag.is_not_displayed()
        || matches!(&*tag.name, "details-menu" | "details-dialog" | "modal-dialog" | "dialog" | "tool-tip" | "select")
        || matches!(tag.get(Attribute::Role), Some("tooltip" | "menu" | "dialog"))
}

impl<'a> IndexBuilder<'a> {
    /// Indexes `html` as if it were inside an element with the state `root`.
    fn run(html: &'a Html<'_>, root: IndexFrame) -> IndexData {
        let (data, body_html) = Default::default();
        let mut builder = Self { html: html.text(), data, body_html, open: vec![root], separator: None };
        html.walk(&mut builder);
        IndexData { body_html: builder.body_html.html, ..builder.data }
    }

    fn current(&self) -> IndexFrame {
        self.open.last().copied().unwrap_or_default()
    }

    /// The text, with any pending separator appended.
    fn separated_text(&mut self) -> &mut String {
        let separator = self.separator.take().filter(|_| !self.data.text.is_empty());
        self.data.text.extend(separator);
        &mut self.data.text
    }

    fn add_node(&mut self, tag: &Tag<'a>, is_hidden: bool, is_body: bool) -> Option<usize> {
        let (data, is_link) = (&mut self.data, tag.name == "a" && tag.get(Attribute::Href).is_some());
        data.is_too_large |= data.nodes.len() == MAX_ELEMENTS;
        if data.is_too_large || INDEXED.iter().all(|&attribute| tag.get(attribute).is_none()) {
            return None;
        }
        let attributes = INDEXED.map(|attribute| tag.get(attribute).map_or(0..0, |value| span_in(self.html, value)));
        let text = data.text.len()..data.text.len();
        let body_html = self.body_html.html.len()..self.body_html.html.len();
        data.nodes.push(IndexedElement { attributes, text, body_html, end: 0, is_link, is_hidden, is_body });
        Some(data.nodes.len() - 1)
    }
}

impl<'a> Visitor<'a> for IndexBuilder<'a> {
    fn open(&mut self, tag: &Tag<'a>) {
        let (outer, classes) = (self.current(), Classes::of(tag));
        let is_body = !outer.is_in_body && !outer.is_in_form && classes.are_of_body;
        // A collapsed comment is hidden, but its body is still read.
        let is_hidden = (outer.is_hidden && !is_body) || classes.hide || is_hidden(tag);
        let is_form = tag.name == "form" || classes.are_of_form;
        let node = if outer.is_in_body { None } else { self.add_node(tag, is_hidden, is_body && !is_hidden) };
        let is_copied = outer.is_in_body && !is_hidden;
        if is_copied {
            self.body_html.open(tag);
        }
        self.open.push(IndexFrame {
            is_copied,
            node,
            is_hidden,
            is_in_body: outer.is_in_body || is_body,
            is_in_form: outer.is_in_form || is_form,
            is_preformatted: outer.is_preformatted || (outer.is_in_body && tag.name == "pre"),
        });
    }

    fn close(&mut self) {
        let end = self.data.nodes.len();
        let Some(closed) = self.open.pop() else { return };
        if closed.is_copied {
            self.body_html.close();
        }
        if let Some(index) = closed.node {
            let node = &mut self.data.nodes[index];
            (node.end, node.text.end, node.body_html.end) = (end, self.data.text.len(), self.body_html.html.len());
        }
    }

    fn end_line(&mut self) {
        if !self.current().is_hidden {
            // A `<pre>` may have left trailing white space.
            self.data.text.truncate(self.data.text.trim_end().len());
            self.separator = Some('\n');
        }
    }

    fn text(&mut self, text: &str) {
        let current = self.current();
        if current.is_in_body && !current.is_hidden {
            self.body_html.text(text);
        }
        match current {
            IndexFrame { is_hidden: true, .. } => {}
            IndexFrame { is_preformatted: true, .. } => {
                let text = if self.separator.is_some() { text.trim_start_matches('\n') } else { text };
                self.separated_text().push_str(text);
            }
            _ => {
                let words = text.trim_start();
                self.separator = self.separator.or((words.len() < text.len()).then_some(' '));
                if !words.is_empty() {
                    push_collapsed(self.separated_text(), words);
                    self.separator = words.ends_with(char::is_whitespace).then_some(' ');
                }
            }
        }
    }

    fn raw_text(&mut self, tag: &Tag<'a>, text: &'a str) {
        if tag.name == "script" && tag.get(Attribute::Type).is_some_and(|kind| kind.ends_with("json")) {
            self.data.json.push(span_in(self.html, text));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_body_is_its_lines_as_shown() {
        for (html, text) in [
            ("<p>One <b>bo</b>ld\n word<br>\nTwo</p>\n<ul>\n<li>Three</ul>", "One bold word\nTwo\nThree"),
            ("<p>a<pre>\nif a:\n  <span>b</span>\n</pre>c", "a\nif a:\n  b\nc"),
            ("<span class=sr-only>x</span>a<b style='display: none'>x</b><i class='d-none d-md-block'>b", "ab"),
            ("<p><img src=a></p>", ""),
        ] {
            assert_eq!(text_of_body(html), text);
            let page = format!("<p>x<div class=markdown-body>{html}</div>");
            let page = Html::new(&page, false);
            let markup = ElementIndex::of(&page, false);
            assert_eq!(markup.elements().map(Element::text).collect::<Vec<_>>(), [text]);
        }
    }

    #[test]
    fn a_page_has_one_index_and_a_truncated_body_is_no_body() {
        let html = Html::new("<div class=markdown-body>One</div><div class=markdown-body>Tw", false);
        let [whole, cut] = [false, true].map(|is_cut| ElementIndex::of(&html, is_cut));
        assert!(Rc::ptr_eq(&whole.data, &cut.data));
        assert!(whole.elements().map(Element::is_body).eq([true, true]));
        assert!(cut.elements().map(Element::is_body).eq([true, false]));
    }
}
