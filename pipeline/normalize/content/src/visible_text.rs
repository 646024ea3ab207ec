//! Builds a page's visible text and the list of its visible elements.

use std::borrow::Cow;

use pagelake_parse::{Attribute, Tag, TagKind, Visibility, Visitor, decode_text};

use crate::decorations::{Decoration, wraps_formula};
use crate::element::Element;
use crate::lines::{Checkpoint, Lines};

const MAX_ELEMENTS: usize = 500_000;

pub(crate) struct TextBuilder<'a> {
    pub(crate) lines: Lines,
    pub(crate) elements: Vec<Element<'a>>,
    open: Vec<TextFrame>,
    /// The outermost open element that may be a decoration: its depth, its kind, and the text before it.
    decoration: Option<(usize, Decoration, Checkpoint)>,
    /// The outermost open formula.
    formula: Option<Formula<'a>>,
    /// The outermost open element that a renderer wrote a formula into: its depth, and the text before it.
    formula_wrapper: Option<(usize, Checkpoint)>,
    /// Whether a `<sup>` has just started, right after a digit.
    is_at_exponent: bool,
    /// Where in the text the last link ended.
    link_end: usize,
}

/// The state of an open element, which its descendants inherit.
#[derive(Clone, Copy, Default)]
struct TextFrame {
    /// The innermost element that is not hidden.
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
        let own = match (tag.kind, tag.style("white-space")) {
            (TagKind::Pre | TagKind::Xmp | TagKind::Plaintext | TagKind::Listing, _) => Self::CodeBlock,
            (TagKind::Code, Some("pre" | "pre-wrap" | "break-spaces")) => Self::InlineCode,
            (TagKind::Div | TagKind::P, Some("pre")) => Self::CodeBlock,
            (_, Some("pre" | "pre-wrap" | "pre-line" | "break-spaces")) => Self::KeepsLines,
            (_, Some("normal" | "nowrap")) if self == Self::KeepsLines => return Self::Collapsed,
            _ => return self,
        };
        if own > self { own } else { self }
    }
}

/// A `<br>` differs from a block in that it can make an empty line.
fn ends_line_of_code(kind: TagKind) -> bool {
    kind != TagKind::Br && kind.is_block()
}

/// MathML's own text runs a fraction's parts together, so a formula's TeX replaces it where the page has that.
struct Formula<'a> {
    depth: usize,
    before: Checkpoint,
    tex: Option<Cow<'a, str>>,
}

impl<'a> TextBuilder<'a> {
    pub(crate) fn new(html_bytes: usize) -> Self {
        // Enough for most pages, which saves copying the lists as they grow.
        let expected_elements = (html_bytes / 128).next_power_of_two().min(2048);
        let mut elements = Vec::with_capacity(expected_elements);
        elements.push(Element::default());
        Self {
            lines: Lines::with_capacity(expected_elements / 2, expected_elements * 16),
            elements,
            open: Vec::new(),
            decoration: None,
            formula: None,
            formula_wrapper: None,
            is_at_exponent: false,
            link_end: 0,
        }
    }

    /// Ends the element that stands for the page.
    pub(crate) fn finish(&mut self) {
        (self.elements[0].end, self.elements[0].text.end) = (self.elements.len(), self.lines.text.len());
    }

    /// Whether no line or element was dropped for being past a limit.
    pub(crate) fn is_whole(&self) -> bool {
        !self.lines.is_full() && self.elements.len() < MAX_ELEMENTS
    }

    /// The level of the heading that is open, or 0.
    pub(crate) fn heading(&self) -> u8 {
        self.current().heading
    }

    fn current(&self) -> TextFrame {
        self.open.last().copied().unwrap_or_default()
    }

    /// Starts an element that is not hidden, and returns its index.
    #[inline]
    fn add_element(&mut self, tag: &Tag<'a>, parent: usize) -> usize {
        let Self { elements, lines, .. } = self;
        if elements.len() == MAX_ELEMENTS {
            return parent;
        }
        let [class, id] = [Attribute::Class, Attribute::Id].map(|attribute| tag.get(attribute).unwrap_or_default());
        let (name, attributes, at) = (tag.name.clone(), tag.attribute_list(), lines.text.len());
        elements.push(Element { name, kind: tag.kind, class, id, attributes, parent, end: 0, text: at..at });
        elements.len() - 1
    }

    /// Removes the text and the descendants of the element that is closing.
    fn empty(&mut self, element: usize, before: Checkpoint) {
        if self.is_whole() {
            self.lines.rewind(before);
            self.elements.truncate(element + 1);
        }
    }

    /// Makes a wrapper that is closing into the `<math>` inside it, if it has one.
    fn keep_only_mathml(&mut self, wrapper: usize, before: Checkpoint, parent: TextFrame) {
        let math =
            self.elements[wrapper..].iter().find(|element| element.kind == TagKind::Math && !element.text.is_empty());
        let Some(math) = math.filter(|_| self.is_whole()) else { return };
        let formula = self.lines.text[math.text.clone()].trim().to_owned();
        self.empty(wrapper, before);
        (self.elements[wrapper].name, self.elements[wrapper].kind) = ("math".into(), TagKind::Math);
        self.add_text(&formula, TextFrame { element: wrapper, ..parent });
    }

    /// Whether a text starts a word in a link that touches the one before. Only CSS parts the links of many menus.
    fn starts_next_link(&self, text: &str) -> bool {
        let (frame, before) = (self.current(), &self.lines.text);
        (self.link_end == before.len() && frame.is_link && frame.white_space == WhiteSpace::Collapsed)
            && text.starts_with(char::is_uppercase)
            && before.ends_with(char::is_alphanumeric)
    }

    #[inline]
    fn add_text(&mut self, text: &str, frame: TextFrame) {
        let lines = &mut self.lines;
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
}

impl<'a> Visitor<'a> for TextBuilder<'a> {
    #[inline]
    fn open(&mut self, tag: &Tag<'a>) {
        let (parent, depth) = (self.current(), self.open.len());
        let (mut open, is_in_code) = (parent, parent.white_space >= WhiteSpace::InlineCode);
        open.visibility = match tag.kind {
            // The button that copies the code.
            TagKind::Button if is_in_code => parent.visibility.styled(true, None),
            // MediaWiki hides a formula's MathML, and shows a picture of it.
            _ if parent.is_in_formula_wrapper && tag.get(Attribute::Class).is_some_and(|it| it.contains("mathml")) => {
                parent.visibility
            }
            _ => parent.visibility.inside(tag),
        };
        if !open.visibility.is_removed() {
            open.element = self.add_element(tag, parent.element);
            open.white_space = parent.white_space.inside(tag);
            if !parent.is_in_formula_wrapper && wraps_formula(tag) {
                open.is_in_formula_wrapper = true;
                self.formula_wrapper = Some((depth, self.lines.checkpoint()));
            }
            let lines = &mut self.lines;
            if is_in_code && ends_line_of_code(tag.kind) {
                lines.end_written_line();
            }
            match tag.kind {
                TagKind::Br if is_in_code => lines.break_written_line(),
                TagKind::Br => lines.count_break(),
                TagKind::Math if self.formula.is_none() => {
                    self.formula = Some(Formula { depth, before: lines.checkpoint(), tex: tag.attribute("alttext") });
                }
                // Without a sign, `10<sup>3</sup>` would be 103.
                TagKind::Sup => self.is_at_exponent = lines.ends_in_digit(),
                // Some generators put the same example in two languages into one block.
                TagKind::Code if is_in_code && tag.get(Attribute::Class).is_some_and(|it| it.contains("language-")) => {
                    lines.end_written_line();
                }
                _ if self.decoration.is_some() => {}
                _ => {
                    let kind = Decoration::of(tag, is_in_code, parent.heading > 0);
                    self.decoration = kind.map(|kind| (depth, kind, lines.checkpoint()));
                }
            }
        }
        open.is_link |= tag.kind == TagKind::A && tag.get(Attribute::Href).is_some();
        open.heading = tag.kind.heading_level().unwrap_or(parent.heading);
        self.open.push(open);
    }

    #[inline]
    fn close(&mut self) {
        let Some(closed) = self.open.pop() else { return };
        let (parent, depth) = (self.current(), self.open.len());
        self.is_at_exponent = false;
        if let Some(Formula { before, tex: Some(tex), .. }) = self.formula.take_if(|formula| formula.depth == depth)
            && !tex.trim().is_empty()
        {
            self.empty(closed.element, before);
            self.add_text(tex.trim(), TextFrame { white_space: WhiteSpace::Collapsed, ..closed });
        }
        if let Some((_, kind, before)) = self.decoration.take_if(|(own_depth, ..)| *own_depth == depth)
            && kind.is_confirmed_by(&self.lines.text[self.elements[closed.element].text.start..])
        {
            self.empty(closed.element, before);
        }
        if let Some((_, before)) = self.formula_wrapper.take_if(|(own_depth, _)| *own_depth == depth) {
            self.keep_only_mathml(closed.element, before, parent);
        }
        if closed.is_link && !parent.is_link {
            self.link_end = self.lines.text.len();
        }
        if closed.element == parent.element {
            return;
        }
        let Self { elements, lines, .. } = self;
        if closed.white_space == WhiteSpace::CodeBlock && parent.white_space < WhiteSpace::InlineCode {
            lines.end_line(0);
        } else if parent.white_space >= WhiteSpace::InlineCode && ends_line_of_code(elements[closed.element].kind) {
            lines.end_written_line();
        }
        (elements[closed.element].end, elements[closed.element].text.end) = (elements.len(), lines.text.len());
    }

    #[inline]
    fn end_line(&mut self) {
        let current = self.current();
        if !current.visibility.is_hidden() && current.white_space < WhiteSpace::InlineCode {
            self.lines.end_line(current.heading);
        }
    }

    #[inline]
    fn text(&mut self, text: &str) {
        if std::mem::take(&mut self.is_at_exponent)
            && text.starts_with(|c: char| c.is_ascii_digit() || "-−".contains(c))
        {
            self.add_text("^", self.current());
        }
        if self.starts_next_link(text) {
            self.add_text(" ", self.current());
        }
        self.add_text(text, self.current());
    }

    fn raw_text(&mut self, tag: &Tag<'a>, text: &'a str) {
        if tag.kind == TagKind::Annotation
            && tag.attribute("encoding").is_some_and(|encoding| encoding.ends_with("tex"))
        {
            self.formula.iter_mut().for_each(|formula| formula.tex = Some(decode_text(text)));
        }
    }
}
