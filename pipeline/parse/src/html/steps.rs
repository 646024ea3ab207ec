//! Turns parse events into the steps of a walk, in which every `Open` has a matching `Close`.

use super::elements::{BLOCK, ElementFlags, FOREIGN, INERT, UNRENDERED, VOID};
use super::open_elements::OpenElements;
use super::pull_parser::{ParseEvent, PullParser};
use super::source_text::span_in;
use super::tag::Tag;
use super::tokens::TextRun;
use crate::step::Step;
use crate::tag_kind::TagKind;

pub(super) struct StepEmitter<'a, F> {
    html: &'a str,
    take: F,
    /// The elements with an `Open` and no `Close` yet: each one's ordinal, and whether it is a block.
    open_elements: Vec<(usize, bool)>,
    /// Whether the last event was the start tag of a formula's `<annotation>`, whose text is the formula's source.
    is_at_annotation: bool,
}

impl<'a, F: FnMut(Step)> StepEmitter<'a, F> {
    pub(super) fn new(html: &'a str, take: F) -> Self {
        Self { html, take, open_elements: Vec::new(), is_at_annotation: false }
    }

    /// Handles the event that `parser` has just returned.
    #[inline]
    pub(super) fn add(&mut self, event: ParseEvent<'a>, parser: &PullParser<'a>) {
        let is_shown = !parser.open.is_in(UNRENDERED | INERT);
        let is_at_annotation = std::mem::take(&mut self.is_at_annotation);
        match event {
            ParseEvent::Text(text) if is_at_annotation => (self.take)(Step::RawText(span_in(self.html, text.raw))),
            ParseEvent::Text(TextRun { raw, is_plain }) if is_shown => {
                (self.take)(Step::Text { span: span_in(self.html, raw), is_plain })
            }
            ParseEvent::Cdata(text) if is_shown => (self.take)(Step::Cdata(span_in(self.html, text))),
            ParseEvent::StartTag(flags, text) => self.start_tag(&parser.open, &parser.tokenizer.tag, flags, text),
            ParseEvent::EndTag(flags) => self.end_tag(&parser.open, flags),
            _ => {}
        }
    }

    #[inline]
    fn start_tag(&mut self, open: &OpenElements, tag: &Tag<'a>, flags: ElementFlags, raw_text: Option<&'a str>) {
        let number = open.start_tags;
        self.close_inside(open.numbers().find(|&other| other < number));
        if (flags & FOREIGN != 0 && !matches!(tag.kind, TagKind::Math | TagKind::Annotation)) || open.is_in(INERT) {
            return;
        }
        self.is_at_annotation = flags & (FOREIGN | UNRENDERED | VOID) == FOREIGN | UNRENDERED;
        if flags & BLOCK != 0 {
            (self.take)(Step::EndLine);
        }
        let mut left = tag.present;
        while left != 0 {
            let attribute = left.trailing_zeros() as usize;
            (self.take)(Step::Attribute(attribute, span_in(self.html, tag.values[attribute])));
            left &= left - 1;
        }
        (self.take)(Step::Open(tag.recorded(self.html)));
        self.open_elements.push((number, flags & BLOCK != 0));
        raw_text.map(|text| Step::RawText(span_in(self.html, text))).into_iter().for_each(&mut self.take);
        self.close_inside(open.numbers().next());
    }

    #[inline]
    fn end_tag(&mut self, open: &OpenElements, flags: ElementFlags) {
        self.close_inside(open.numbers().next());
        if flags & BLOCK != 0 && !open.is_in(INERT) {
            (self.take)(Step::EndLine);
        }
    }

    pub(super) fn finish(mut self) {
        self.close_inside(None);
        (self.take)(Step::EndLine);
    }

    #[inline]
    fn close_inside(&mut self, parent: Option<usize>) {
        while let Some((_, is_block)) = self.open_elements.pop_if(|(number, _)| Some(*number) > parent) {
            if is_block {
                (self.take)(Step::EndLine);
            }
            (self.take)(Step::Close);
        }
    }
}
