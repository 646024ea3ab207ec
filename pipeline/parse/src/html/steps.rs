//! Turns a page's tokens into the steps of a walk, in which every element that opens closes.

use std::borrow::Cow;

use super::elements::{BLOCK, FOREIGN, INERT, MUTE, Traits};
use super::open_elements::OpenElements;
use super::tokens::{Tag, decode_text};
use crate::page::Step;

/// Each method is called once the open elements have had the token.
pub(super) struct Steps<F> {
    take: F,
    /// The elements that have been opened and not closed: each one's number, and whether it is a block.
    told: Vec<(usize, bool)>,
}

impl<'a, F: FnMut(Step<'a>)> Steps<F> {
    pub(super) fn new(take: F) -> Self {
        Self { take, told: Vec::new() }
    }

    #[inline]
    pub(super) fn text(&mut self, open: &OpenElements, text: &'a str) {
        self.decoded_text(open, decode_text(text));
    }

    #[inline]
    pub(super) fn decoded_text(&mut self, open: &OpenElements, text: Cow<'a, str>) {
        if !open.is_in(MUTE | INERT) {
            (self.take)(Step::Text(text));
        }
    }

    #[inline]
    pub(super) fn start_tag(&mut self, open: &OpenElements, tag: &Tag<'a>, traits: Traits, raw_text: Option<&'a str>) {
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
            (self.take)(Step::Attribute(attribute, tag.values[attribute]));
            left &= left - 1;
        }
        (self.take)(Step::Open { name: tag.name.clone(), attributes: tag.present });
        self.told.push((number, traits & BLOCK != 0));
        raw_text.map(Step::RawText).into_iter().for_each(&mut self.take);
        self.close_inside(open.numbers().next());
    }

    #[inline]
    pub(super) fn end_tag(&mut self, open: &OpenElements, traits: Traits) {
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
