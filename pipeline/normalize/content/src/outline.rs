//! Collects everything that the content tables need, in one walk over the page.

use std::borrow::Cow;

use pagelake_parse::{Attribute, Html, Tag, Visibility, Visitor, decode_text, is_block};

use crate::decorations::{Decoration, wraps_formula};
use crate::element::Element;
use crate::images;
use crate::json_ld::is_json_ld;
use crate::lines::{Checkpoint, Lines};

/// The limit on a page's rows in each table.
pub(crate) const MAX_ROWS: usize = 200_000;
const MAX_ELEMENTS: usize = 500_000;

#[derive(Default)]
pub(crate) struct Outline<'a> {
    pub(crate) lines: Lines,
    /// The elements that are not hidden, in document order. Never empty.
    pub(crate) elements: Vec<Element<'a>>,
    pub(crate) headings: Vec<Heading>,
    pub(crate) resources: Vec<Resource<'a>>,
    /// The text of each JSON-LD script.
    pub(crate) json_ld: Vec<&'a str>,
    pub(crate) times: Vec<TimeElement<'a>>,
    pub(crate) lang: Option<Cow<'a, str>>,
    pub(crate) base: Option<Cow<'a, str>>,
    pub(crate) canonical: Option<Cow<'a, str>>,
    /// Whether any list was cut off at [`MAX_ROWS`].
    pub(crate) is_too_large: bool,
}

pub(crate) struct Heading {
    pub(crate) level: u8,
    /// A hidden heading has its text too.
    pub(crate) text: String,
}

pub(crate) struct Resource<'a> {
    pub(crate) tag: &'static str,
    pub(crate) url: Cow<'a, str>,
    pub(crate) rel: Option<String>,
    pub(crate) media_type: Option<Cow<'a, str>>,
    pub(crate) alt: Option<Cow<'a, str>>,
}

/// A machine-readable date in an element's attributes.
pub(crate) struct TimeElement<'a> {
    pub(crate) value: &'a str,
    /// Whether it is marked as the date of publication.
    pub(crate) is_published: bool,
    /// Its offset in the outline's text.
    pub(crate) at: usize,
}

impl<'a> Outline<'a> {
    pub(crate) fn of(html: &'a Html<'_>) -> Self {
        let mut builder = OutlineBuilder::default();
        builder.outline.elements.push(Element::default());
        html.walk(&mut builder);
        let mut outline = builder.outline;
        (outline.elements[0].end, outline.elements[0].text.end) = (outline.elements.len(), outline.lines.text.len());
        outline.is_too_large |= !outline.is_whole();
        outline
    }

    /// Whether no line or element was dropped for being past a limit.
    pub(crate) fn is_whole(&self) -> bool {
        !self.lines.is_full() && self.elements.len() < MAX_ELEMENTS
    }

    /// An element's visible text, with a line for each block.
    pub(crate) fn text_of(&self, element: &Element<'_>) -> &str {
        self.lines.text[element.text.clone()].trim()
    }
}

#[derive(Default)]
struct OutlineBuilder<'a> {
    outline: Outline<'a>,
    open: Vec<OutlineFrame>,
    /// The heading that is being read.
    heading: Option<Heading>,
    /// The outermost open element that may be a decoration: its depth, its kind, and the text before it.
    decoration: Option<(usize, Decoration, Checkpoint)>,
    /// The outermost open formula.
    formula: Option<Formula<'a>>,
}

/// The state of an open element, which its descendants inherit.
#[derive(Clone, Copy, Default)]
struct OutlineFrame {
    /// The innermost element that is in the outline.
    element: usize,
    visibility: Visibility,
    is_link: bool,
    white_space: WhiteSpace,
    is_in_formula_wrapper: bool,
    /// The level of the heading that it is in, or 0.
    heading: u8,
}

#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
enum WhiteSpace {
    #[default]
    Collapsed,
    /// A line feed ends the line, as in a message that a user typed.
    KeepsLines,
    InlineCode,
    CodeBlock,
}

impl WhiteSpace {
    #[inline]
    fn inside(self, tag: &Tag<'_>) -> Self {
        let own = match (&*tag.name, tag.style("white-space")) {
            ("pre" | "xmp" | "plaintext" | "listing", _) => Self::CodeBlock,
            ("code", Some("pre" | "pre-wrap" | "break-spaces")) => Self::InlineCode,
            (name, Some("pre")) if is_block(name) => Self::CodeBlock,
            (_, Some("pre" | "pre-wrap" | "pre-line" | "break-spaces")) => Self::KeepsLines,
            (_, Some("normal" | "nowrap")) if self == Self::KeepsLines => return Self::Collapsed,
            _ => return self,
        };
        if own > self { own } else { self }
    }
}

/// MathML's own text runs a fraction's parts together, so a formula's TeX replaces it where the page has that.
struct Formula<'a> {
    depth: usize,
    before: Checkpoint,
    tex: Option<Cow<'a, str>>,
}

fn add<T>(rows: &mut Vec<T>, row: T, is_too_large: &mut bool) {
    if rows.len() < MAX_ROWS {
        rows.push(row);
    } else {
        *is_too_large = true;
    }
}

impl<'a> OutlineBuilder<'a> {
    fn current(&self) -> OutlineFrame {
        self.open.last().copied().unwrap_or_default()
    }

    /// Starts an element that is not hidden, and returns its index.
    #[inline]
    fn add_element(&mut self, tag: &Tag<'a>, parent: usize) -> usize {
        let Outline { elements, lines, .. } = &mut self.outline;
        if elements.len() == MAX_ELEMENTS {
            return parent;
        }
        let [class, id] = [Attribute::Class, Attribute::Id].map(|attribute| tag.get(attribute).unwrap_or_default());
        let (name, attributes, at) = (tag.name.clone(), tag.attribute_list(), lines.text.len());
        elements.push(Element { name, class, id, attributes, parent, end: 0, text: at..at });
        elements.len() - 1
    }

    /// Removes the text and the descendants of the element that is closing.
    fn empty(&mut self, element: usize, before: Checkpoint) {
        if self.outline.is_whole() {
            self.outline.lines.rewind(before);
            self.outline.elements.truncate(element + 1);
        }
    }

    #[inline]
    fn add_text(&mut self, text: &str, frame: OutlineFrame) {
        let lines = &mut self.outline.lines;
        match frame.white_space {
            _ if frame.visibility.is_hidden() => {}
            WhiteSpace::Collapsed => lines.push(text, frame.element, frame.is_link),
            WhiteSpace::KeepsLines => {
                for (at, line) in text.split('\n').enumerate() {
                    if at > 0 {
                        lines.end_line(frame.heading);
                        lines.count_break();
                    }
                    lines.push(line, frame.element, frame.is_link);
                }
            }
            code => lines.push_as_written(text, frame.element, code == WhiteSpace::CodeBlock),
        }
    }

    fn add_resource(&mut self, name: &'static str, tag: &Tag<'a>, address: Option<Cow<'a, str>>) {
        let Some(url) = address.filter(|url| !url.is_empty()) else { return };
        let (media_type, alt) = (tag.text(Attribute::Type), tag.text(Attribute::Alt));
        let resource = Resource { tag: name, url, rel: tag.rel(), media_type, alt };
        add(&mut self.outline.resources, resource, &mut self.outline.is_too_large);
    }

    fn add_time(&mut self, tag: &Tag<'a>) {
        let is_marked = tag.has_word(Attribute::Itemprop, "datePublished");
        let value = if is_marked { tag.get(Attribute::Content) } else { None };
        let Some(value) = value.or(tag.get(Attribute::Datetime).filter(|_| is_marked || tag.name == "time")) else {
            return;
        };
        let is_published =
            is_marked || tag.attribute("pubdate").is_some() || tag.has_word(Attribute::Class, "published");
        let is_of_change = tag.has_word(Attribute::Itemprop, "dateModified")
            || tag.get(Attribute::Class).is_some_and(|class| class.contains("updated") || class.contains("modified"));
        if is_published || !is_of_change {
            let time = TimeElement { value, is_published, at: self.outline.lines.text.len() };
            add(&mut self.outline.times, time, &mut self.outline.is_too_large);
        }
    }
}

impl<'a> Visitor<'a> for OutlineBuilder<'a> {
    #[inline]
    fn open(&mut self, tag: &Tag<'a>) {
        let (parent, depth) = (self.current(), self.open.len());
        let (mut open, is_in_code) = (parent, parent.white_space >= WhiteSpace::InlineCode);
        open.visibility = match &*tag.name {
            _ if parent.is_in_formula_wrapper => {
                parent.visibility.styled(tag.get(Attribute::AriaHidden) == Some("true"), None)
            }
            // The button that copies the code.
            "button" if is_in_code => parent.visibility.styled(true, None),
            _ => parent.visibility.inside(tag),
        };
        if !open.visibility.is_removed() {
            open.element = self.add_element(tag, parent.element);
            open.white_space = parent.white_space.inside(tag);
            open.is_in_formula_wrapper |= wraps_formula(tag);
            let lines = &mut self.outline.lines;
            match &*tag.name {
                "br" if is_in_code => lines.push_as_written("\n", open.element, false),
                "br" => lines.count_break(),
                "math" if self.formula.is_none() => {
                    self.formula = Some(Formula { depth, before: lines.checkpoint(), tex: tag.attribute("alttext") });
                }
                _ if self.decoration.is_some() => {}
                _ => {
                    let kind = Decoration::of(tag, is_in_code, parent.heading > 0);
                    self.decoration = kind.map(|kind| (depth, kind, lines.checkpoint()));
                }
            }
        }
        let outline = &mut self.outline;
        match &*tag.name {
            "a" => open.is_link |= tag.get(Attribute::Href).is_some(),
            name @ ("h1" | "h2" | "h3" | "h4" | "h5" | "h6") => {
                open.heading = name.as_bytes()[1] - b'0';
                let before = self.heading.replace(Heading { level: open.heading, text: String::new() });
                before.into_iter().for_each(|before| add(&mut outline.headings, before, &mut outline.is_too_large));
            }
            "img" => {
                let image = Some(open.element).filter(|&element| element != parent.element);
                let address = images::address_in(tag, &outline.elements, image);
                self.add_resource("img", tag, address);
            }
            "script" => self.add_resource("script", tag, tag.text(Attribute::Src)),
            "iframe" => self.add_resource("iframe", tag, tag.text(Attribute::Src)),
            "link" => {
                if outline.canonical.is_none() && tag.has_word(Attribute::Rel, "canonical") {
                    outline.canonical = tag.text(Attribute::Href);
                }
                self.add_resource("link", tag, tag.text(Attribute::Href));
            }
            "base" if outline.base.is_none() => outline.base = tag.text(Attribute::Href),
            "html" if outline.lang.is_none() => {
                outline.lang = tag.attribute("lang").or(tag.attribute("xml:lang"));
            }
            _ => {}
        }
        if tag.get(Attribute::Datetime).or(tag.get(Attribute::Itemprop)).is_some() {
            self.add_time(tag);
        }
        self.open.push(open);
    }

    #[inline]
    fn close(&mut self) {
        let Some(closed) = self.open.pop() else { return };
        if self.current().heading == 0
            && let Some(heading) = self.heading.take()
        {
            add(&mut self.outline.headings, heading, &mut self.outline.is_too_large);
        }
        let (parent, depth) = (self.current(), self.open.len());
        if let Some(Formula { before, tex: Some(tex), .. }) = self.formula.take_if(|formula| formula.depth == depth)
            && !tex.trim().is_empty()
        {
            self.empty(closed.element, before);
            self.add_text(tex.trim(), OutlineFrame { white_space: WhiteSpace::Collapsed, ..closed });
        }
        if let Some((_, kind, before)) = self.decoration.take_if(|(own_depth, ..)| *own_depth == depth)
            && kind.is_confirmed_by(&self.outline.lines.text[self.outline.elements[closed.element].text.start..])
        {
            self.empty(closed.element, before);
        }
        if closed.element == parent.element {
            return;
        }
        let Outline { elements, lines, .. } = &mut self.outline;
        if closed.white_space == WhiteSpace::CodeBlock && parent.white_space < WhiteSpace::InlineCode {
            lines.end_line(0);
        }
        (elements[closed.element].end, elements[closed.element].text.end) = (elements.len(), lines.text.len());
    }

    #[inline]
    fn end_line(&mut self) {
        let current = self.current();
        if let Some(heading) = &mut self.heading {
            heading.text.push(' ');
        }
        if current.visibility.is_hidden() {
            return;
        }
        match current.white_space {
            WhiteSpace::InlineCode | WhiteSpace::CodeBlock => self.outline.lines.end_written_line(),
            _ => self.outline.lines.end_line(current.heading),
        }
    }

    #[inline]
    fn text(&mut self, text: &str) {
        if let Some(heading) = &mut self.heading {
            heading.text.push_str(text);
        }
        self.add_text(text, self.current());
    }

    fn raw_text(&mut self, tag: &Tag<'a>, text: &'a str) {
        match &*tag.name {
            "script" if tag.text(Attribute::Type).is_some_and(|script_type| is_json_ld(&script_type)) => {
                add(&mut self.outline.json_ld, text, &mut self.outline.is_too_large);
            }
            "xmp" | "plaintext" => self.text(text),
            "annotation" if tag.attribute("encoding").is_some_and(|encoding| encoding.ends_with("tex")) => {
                self.formula.iter_mut().for_each(|formula| formula.tex = Some(decode_text(text)));
            }
            _ => {}
        }
    }
}
