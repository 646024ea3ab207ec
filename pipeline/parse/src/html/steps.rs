//! Turns a page's tokens into the steps of a walk, in which every element that opens closes.

use super::elements::{BLOCK, FOREIGN, INERT, MUTE, Traits};
use super::open_elements::OpenElements;
use super::reader::{Piece, Reader};
use super::tokens::{Tag, span_in};
use crate::page::Step;

pub(super) struct Steps<'a, F> {
    html: &'a str,
    take: F,
    /// The elements that have been opened and not closed: each one's number, and whether it is a block.
    told: Vec<(usize, bool)>,
}

impl<'a, F: FnMut(Step)> Steps<'a, F> {
    pub(super) fn new(html: &'a str, take: F) -> Self {
        Self { html, take, told: Vec::new() }
    }

    /// Takes the piece that `reader` has just read.
    #[inline]
    pub(super) fn add(&mut self, piece: Piece<'a>, reader: &Reader<'a>) {
        let is_shown = !reader.open.is_in(MUTE | INERT);
        match piece {
            Piece::Text(text) if is_shown => (self.take)(Step::Text(span_in(self.html, text))),
            Piece::Cdata(text) if is_shown => (self.take)(Step::Cdata(span_in(self.html, text))),
            Piece::StartTag(traits, raw_text) => self.start_tag(&reader.open, &reader.tokenizer.tag, traits, raw_text),
            Piece::EndTag(traits) => self.end_tag(&reader.open, traits),
            _ => {}
        }
    }

    #[inline]
    fn start_tag(&mut self, open: &OpenElements, tag: &Tag<'a>, traits: Traits, raw_text: Option<&'a str>) {
        let number = open.start_tags;
        self.close_inside(open.numbers().find(|&other| other < number));
        if traits & FOREIGN != 0 || open.is_in(INERT) {
            return;
        }
        if traits & BLOCK != 0 {
            (self.take)(Step::EndLine);
        }
        let mut left = tag.present;
        while left != 0 {
            let attribute = left.trailing_zeros() as usize;
            (self.take)(Step::Attribute(attribute, span_in(self.html, tag.values[attribute])));
            left &= left - 1;
        }
        let after_name = span_in(self.html, tag.attribute_text);
        let (name, end) = (after_name.start - tag.name.len()..after_name.start, after_name.end);
        (self.take)(Step::Open { name, end, present: tag.present, is_self_closing: tag.is_self_closing });
        self.told.push((number, traits & BLOCK != 0));
        raw_text.map(|text| Step::RawText(span_in(self.html, text))).into_iter().for_each(&mut self.take);
        self.close_inside(open.numbers().next());
    }

    #[inline]
    fn end_tag(&mut self, open: &OpenElements, traits: Traits) {
        self.close_inside(open.numbers().next());
        if traits & BLOCK != 0 && !open.is_in(INERT) {
            (self.take)(Step::EndLine);
        }
    }

    pub(super) fn finish(mut self) {
        self.close_inside(None);
        (self.take)(Step::EndLine);
    }

    #[inline]
    fn close_inside(&mut self, parent: Option<usize>) {
        while let Some((_, is_block)) = self.told.pop_if(|(number, _)| Some(*number) > parent) {
            if is_block {
                (self.take)(Step::EndLine);
            }
            (self.take)(Step::Close);
        }
    }
}
