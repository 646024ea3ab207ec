//! The stack of open elements, following the HTML standard's rules for omitted tags.
//!
//! No tree is built here, so elements are never moved afterwards, as a browser does to repair misnested tags.
//! `tests/browser_tree.rs` lists the differences.

use std::borrow::Cow;

use super::elements::*;
use super::regions::region_of;
use super::tag::{Attribute, Tag};
use crate::Region;
use crate::tag_kind::TagKind::{
    self, A, Address, Br, Button, Dd, Div, Dt, Form, Input, Li, Math, Noscript, Ol, Optgroup, Other, P, Select, Svg,
    Table, Tbody, Td, Template, Th, Tr, Ul,
};

/// Browsers stop nesting at this depth too. It bounds the search for an end tag's element.
const MAX_DEPTH: usize = 512;

/// A new list item closes the previous one across these elements, but across no other special element.
const TRANSPARENT_TO_ITEMS: [TagKind; 3] = [Div, Address, P];

#[derive(Default)]
struct OpenElement<'a> {
    kind: TagKind,
    /// Read only if the kind is `Other`.
    name: Cow<'a, str>,
    /// The ordinal of its start tag in the page.
    number: usize,
    /// Its own flags, plus `UNRENDERED` and `INERT` inherited from its ancestors.
    flags: ElementFlags,
    /// How many of it and its ancestors are themselves `UNRENDERED` or `INERT`.
    hiding_elements: u16,
    region: Region,
    /// The region around the nearest table.
    around_table: Region,
    /// Whether a block that starts here would end a paragraph. It saves a search for each block.
    is_in_paragraph: bool,
}

impl OpenElement<'_> {
    #[inline]
    fn is(&self, flags: ElementFlags) -> bool {
        self.flags & flags != 0
    }

    #[inline]
    fn is_html(&self, kind: TagKind) -> bool {
        self.kind == kind && !self.is(FOREIGN)
    }

    #[inline]
    fn has_name_of(&self, tag: &Tag<'_>) -> bool {
        self.kind == tag.kind && (tag.kind != Other || self.name == tag.name)
    }
}

#[derive(Default)]
pub(super) struct OpenElements<'a> {
    /// In XHTML, `/>` closes any element.
    pub(super) is_xhtml: bool,
    open: Vec<OpenElement<'a>>,
    /// Stands for the page itself while nothing is open.
    root: OpenElement<'a>,
    /// The index in `open` of the current link, until that is closed.
    link: Option<usize>,
    /// Forms do not nest: until `</form>`, another `<form>` is ignored.
    has_form: bool,
    /// The number of start tags so far, which is also the ordinal of the last one.
    pub(super) start_tags: usize,
}

impl<'a> OpenElements<'a> {
    pub(super) fn new(is_xhtml: bool) -> Self {
        Self { is_xhtml, ..Self::default() }
    }

    #[inline]
    fn current(&self) -> &OpenElement<'a> {
        self.open.last().unwrap_or(&self.root)
    }

    /// The ordinals of the open elements, innermost first. An implied element has its parent's.
    #[inline]
    pub(super) fn numbers(&self) -> impl Iterator<Item = usize> {
        self.open.iter().rev().map(|element| element.number)
    }

    /// The region of what is read next.
    #[inline]
    pub(super) fn region(&self) -> Region {
        let current = self.current();
        if current.is(TABLE_FRAME) { current.around_table } else { current.region }
    }

    /// Whether the innermost element has one of these flags.
    #[inline]
    pub(super) fn is_in(&self, flags: ElementFlags) -> bool {
        self.current().is(flags)
    }

    /// Whether an element with a mandatory end tag is still open.
    pub(super) fn has_unfinished(&self) -> bool {
        self.open.iter().any(|element| !element.is(OPTIONAL_END))
    }

    /// Records that the `<a>` just opened is a link, unless it was self-closing.
    pub(super) fn start_link(&mut self, flags: ElementFlags) {
        self.link = (flags & VOID == 0).then(|| self.open.len().saturating_sub(1));
    }

    #[inline]
    pub(super) fn is_in_link(&self) -> bool {
        self.link.is_some()
    }

    /// Whether text here is shown as a part of the open link.
    #[inline]
    pub(super) fn shows_link_text(&self) -> bool {
        let link = self.link.and_then(|at| self.open.get(at));
        self.current().hiding_elements == link.map_or(0, |link| link.hiding_elements)
    }

    /// Closes the element at `at`, and those inside it.
    #[inline]
    fn close_from(&mut self, at: usize) {
        self.open.truncate(at);
        self.link = self.link.filter(|&link| link < at);
    }

    /// The innermost element that `is_wanted`, unless one that `stops` the search comes first.
    #[inline]
    fn find(&self, is_wanted: impl Fn(&OpenElement) -> bool, stops: impl Fn(&OpenElement) -> bool) -> Option<usize> {
        self.open
            .iter()
            .rposition(|element| is_wanted(element) || stops(element))
            .filter(|&at| is_wanted(&self.open[at]))
    }

    #[inline]
    fn close(&mut self, is_wanted: impl Fn(&OpenElement) -> bool, stops: impl Fn(&OpenElement) -> bool) -> bool {
        self.find(is_wanted, stops).map(|at| self.close_from(at)).is_some()
    }

    fn close_in_scope(&mut self, kind: TagKind) -> bool {
        self.close(|element| element.is_html(kind), |element| element.is(SCOPE))
    }

    #[inline]
    fn close_paragraph(&mut self) {
        if self.current().is_in_paragraph {
            self.close_in_scope(P);
        }
    }

    fn close_foreign(&mut self) {
        let html = self.open.iter().rposition(|element| !element.is(FOREIGN) || element.is(HOLDS_HTML));
        self.close_from(html.map_or(0, |at| at + 1));
    }

    /// Handles a start tag, and returns the element's flags. They include `VOID` if it is already closed.
    #[inline]
    pub(super) fn start_tag(&mut self, tag: &Tag<'a>) -> ElementFlags {
        self.start_tags += 1;
        let mut flags = html_flags(tag.kind);
        let is_in_foreign = self.current().flags & (FOREIGN | HOLDS_HTML) == FOREIGN;
        if is_in_foreign && flags & LEAVES_FOREIGN == 0 {
            flags = foreign_flags(tag.kind);
        } else {
            if is_in_foreign {
                self.close_foreign();
            }
            match self.close_implied(tag, flags) {
                Some(found) => flags = found,
                None => return VOID,
            }
        }
        if tag.is_self_closing && (self.is_xhtml || flags & FOREIGN != 0) {
            flags = flags & !RAW_TEXT | VOID;
        }
        if flags & (VOID | ROOT | RAW_TEXT) == 0 && self.open.len() < MAX_DEPTH {
            self.push(tag, flags);
        }
        flags
    }

    /// Closes the elements that an HTML start tag implicitly ends. Returns its flags, or `None` if the tag is ignored.
    #[inline]
    fn close_implied(&mut self, tag: &Tag<'a>, flags: ElementFlags) -> Option<ElementFlags> {
        let ends_items = |element: &OpenElement| element.is(SPECIAL) && !TRANSPARENT_TO_ITEMS.contains(&element.kind);
        match tag.kind {
            A => self.close_formatting(A),
            Svg | Math => return Some(FOREIGN),
            Li => _ = self.close(|element| element.is_html(Li), ends_items),
            Dd | Dt => _ = self.close(|element| matches!(element.kind, Dd | Dt), ends_items),
            Button => _ = self.close_in_scope(Button),
            TagKind::Option | Optgroup => _ = self.close(|element| element.is_html(TagKind::Option), |_| true),
            Input => _ = self.close_in_scope(Select),
            Select if self.close_in_scope(Select) => return None,
            Form if !self.is_in(INERT) => {
                let is_nested = std::mem::replace(&mut self.has_form, true);
                if is_nested || self.is_between_cells() {
                    return None;
                }
            }
            Table if self.is_between_cells() => _ = self.close(|element| element.is_html(Table), |_| false),
            // With `shadowrootmode`, a template is a declarative shadow root, which is displayed.
            Template if tag.get(Attribute::ShadowRootMode).is_none() => return Some(flags | INERT),
            _ if flags & TABLE_PART != 0 => self.close_table_parts(tag.kind)?,
            _ => {}
        }
        if flags & ENDS_P != 0 {
            self.close_paragraph();
        }
        if flags & HEADING != 0 {
            self.close(|element| element.is(HEADING), |_| true);
        }
        Some(flags)
    }

    /// Whether this is in a table and in none of its cells.
    fn is_between_cells(&self) -> bool {
        self.find(
            |element| element.is_html(Table),
            |element| element.is(TABLE_PART) && element.is(SCOPE) || element.kind == Template,
        )
        .is_some()
    }

    /// Closes everything inside the parent of a new row, cell or other table part. `None` outside a table.
    fn close_table_parts(&mut self, part: TagKind) -> Option<()> {
        let is_parent = |element: &OpenElement| match part {
            Td | Th => element.is(TABLE_FRAME),
            Tr => element.is(TABLE_FRAME) && element.kind != Tr,
            _ => element.is_html(Table),
        };
        let parent = self.find(is_parent, |element| element.is_html(Template))?;
        self.close_from(parent + 1);
        // A cell implies its row, and a row its `<tbody>`, which their end tags can then close.
        let implied: &[TagKind] = match (part, self.current().kind) {
            (Td | Th, Table) => &[Tbody, Tr],
            (Td | Th, parent) if parent != Tr => &[Tr],
            (Tr, Table) => &[Tbody],
            _ => &[],
        };
        for &part in implied.iter().take(MAX_DEPTH.saturating_sub(self.open.len())) {
            let parent = self.current();
            let flags = html_flags(part) | parent.flags & INERT;
            self.open.push(OpenElement { kind: part, name: Cow::default(), flags, ..*parent });
        }
        Some(())
    }

    #[inline]
    fn push(&mut self, tag: &Tag<'a>, flags: ElementFlags) {
        let (parent, kind) = (self.current(), tag.kind);
        let outer = if flags & TABLE_PART != 0 { parent.region } else { self.region() };
        self.open.push(OpenElement {
            kind,
            name: tag.name.clone(),
            number: self.start_tags,
            flags: flags | parent.flags & (UNRENDERED | INERT),
            hiding_elements: parent.hiding_elements + u16::from(flags & (UNRENDERED | INERT) != 0),
            region: region_of(tag, outer),
            around_table: if kind == Table { outer } else { parent.around_table },
            is_in_paragraph: kind == P || (parent.is_in_paragraph && flags & SCOPE == 0 && kind != Button),
        });
    }

    /// Handles an end tag, and returns the element's flags.
    #[inline]
    pub(super) fn end_tag(&mut self, tag: &Tag<'_>) -> ElementFlags {
        let (kind, flags) = (tag.kind, html_flags(tag.kind));
        // Nearly every end tag is that of the innermost element.
        if kind != Form && self.open.last().is_some_and(|last| last.has_name_of(tag) && !last.is(FOREIGN)) {
            self.close_from(self.open.len() - 1);
            return flags;
        }
        if self.is_in(FOREIGN) {
            if matches!(kind, P | Br) {
                self.close_foreign();
            } else if self
                .close(|element| element.has_name_of(tag) && element.is(FOREIGN), |element| !element.is(FOREIGN))
            {
                return FOREIGN;
            }
        }
        let is_it = |element: &OpenElement| element.has_name_of(tag) && !element.is(FOREIGN);
        match kind {
            _ if flags & FORMATTING != 0 => self.close_formatting(kind),
            P => self.close_paragraph(),
            Li => _ = self.close(is_it, |element| element.is(SCOPE) || matches!(element.kind, Ul | Ol)),
            Template => _ = self.close(is_it, |_| false),
            Form if !self.is_in(INERT) => self.close_form(),
            _ if flags & (TABLE_PART | TABLE_FRAME) != 0 => {
                self.close(is_it, |element| element.is_html(Table) || element.is_html(Template));
            }
            _ if flags & HEADING != 0 => _ = self.close(|element| element.is(HEADING), |element| element.is(SCOPE)),
            _ if flags & SPECIAL != 0 && kind != Noscript => _ = self.close_in_scope(kind),
            _ => _ = self.close(is_it, |element| element.is(SPECIAL)),
        }
        flags
    }

    /// `</form>` closes the form alone, and leaves open what is inside it.
    fn close_form(&mut self) {
        let form = self.find(|element| element.is_html(Form), |element| element.is(SCOPE));
        if let Some(at) = form.filter(|_| self.has_form) {
            while self.close(|element| element.is(OPTIONAL_END), |_| true) {}
            self.remove(at, |_| true);
        }
        self.has_form = false;
    }

    /// Closes a formatting element. Blocks inside it stay open (`<b><div></b>`), and so does other formatting
    /// (`<b><a></b>`).
    #[inline]
    fn close_formatting(&mut self, kind: TagKind) {
        match self.find(|element| element.is_html(kind), |element| element.is(SCOPE)) {
            Some(at) if at + 1 == self.open.len() => self.close_from(at),
            Some(at) => self.remove(at, |element| element.is(SPECIAL | FORMATTING)),
            None => {}
        }
    }

    /// Closes the element at `at`, and those inside it for which `stays` is false.
    fn remove(&mut self, at: usize, stays: impl Fn(&OpenElement) -> bool) {
        let (inside, link) = (self.open.split_off(at + 1), self.link);
        self.close_from(at);
        for (was_at, element) in (at + 1..).zip(inside).filter(|(_, element)| stays(element)) {
            if link == Some(was_at) {
                self.link = Some(self.open.len());
            }
            self.open.push(element);
        }
    }
}
