//! Joins the text of several elements on one line, without making one number out of two.
//!
//! A style sheet can set `<span>68</span><span>50</span>` as a price with raised cents, so those digits are not 6850.
//!
//! ```
//! use pagelake_content::joined_text::JoinedText;
//!
//! let mut price = JoinedText::for_numbers();
//! price.push("68", 1);
//! price.push("50", 2);
//! assert_eq!(price.as_str(), "68 50");
//! assert!(price.splits_number(&(0..5), &(0..2)));
//! ```

use std::ops::Range;

use pagelake_parse::{TagKind, push_collapsed};

/// Trimmed text in which each run of white space is one space, except as in [`with_marked_seams`](Self::with_marked_seams).
#[derive(Debug, Default)]
pub struct JoinedText {
    text: String,
    /// The spaces that lie between digits of different elements, in order.
    seams: Vec<Seam>,
    separates_all_digits: bool,
    marks_seams: bool,
    /// Whether struck-out or inserted text has started or ended since the last word.
    is_at_edit: bool,
    /// What has come since the last word.
    gap: Gap,
    /// The element that holds the last word.
    element: usize,
}

#[derive(Debug)]
struct Seam {
    at: usize,
    /// Whether the digits would touch without this space.
    is_inserted: bool,
}

/// What lies between two words. The greatest counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Gap {
    #[default]
    Nothing,
    InlineTag,
    RaisedTag,
    Space,
    /// A no-break or thin space, which is how thousands are grouped.
    NumberSpace,
    BlockTag,
}

impl JoinedText {
    /// Puts a space wherever digits of different elements touch. The default does so only before raised digits, and
    /// before two digits that could be cents.
    pub fn for_numbers() -> Self {
        Self { separates_all_digits: true, ..Self::default() }
    }

    /// Like [`for_numbers`](Self::for_numbers), for a reader that gets only the string. Where one space would read as
    /// a thousands separator, or as the start of cents that did not touch the digits before them, there are two.
    pub(crate) fn with_marked_seams() -> Self {
        Self { marks_seams: true, ..Self::for_numbers() }
    }

    /// The text so far.
    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// Notes that an element of this kind starts or ends.
    pub fn push_tag(&mut self, kind: TagKind) {
        self.is_at_edit |= matches!(kind, TagKind::Del | TagKind::Ins | TagKind::S | TagKind::Strike);
        self.gap = self.gap.max(match kind {
            TagKind::Wbr => Gap::Nothing,
            TagKind::Sup | TagKind::Sub => Gap::RaisedTag,
            _ if kind.is_block() => Gap::BlockTag,
            _ => Gap::InlineTag,
        });
    }

    /// Adds a text node. `element` is any number that identifies its parent.
    pub fn push(&mut self, text: &str, element: usize) {
        let rest = text.trim_start();
        self.push_space(&text[..text.len() - rest.len()]);
        let words = rest.trim_end();
        if words.is_empty() {
            return;
        }
        let (gap, is_other_element) = (std::mem::take(&mut self.gap), self.element != element);
        let digits = words.bytes().take_while(u8::is_ascii_digit).count();
        let is_at_edit = std::mem::take(&mut self.is_at_edit);
        let is_seam = digits > 0
            && self.text.ends_with(|c: char| c.is_ascii_digit())
            && match gap {
                Gap::Nothing | Gap::InlineTag => {
                    (gap == Gap::InlineTag || is_other_element) && (self.separates_all_digits || digits == 2)
                }
                Gap::Space => is_other_element,
                Gap::NumberSpace => is_at_edit,
                Gap::RaisedTag | Gap::BlockTag => true,
            };
        self.seams.extend(is_seam.then_some(Seam { at: self.text.len(), is_inserted: gap < Gap::Space }));
        if is_seam || (gap >= Gap::Space && !self.text.is_empty()) {
            self.text.push(' ');
        }
        let is_cents = digits == 2 && gap < Gap::Space && !is_at_edit;
        let is_hour = digits == 2 && words[digits..].starts_with(':') && !words[digits..].starts_with(":-");
        let seam_is_misread = is_seam && matches!(digits, 2 | 3) && !is_cents && !is_hour;
        self.text.extend((self.marks_seams && seam_is_misread).then_some(' '));
        push_collapsed(&mut self.text, words);
        self.element = element;
        self.push_space(&rest[words.len()..]);
    }

    fn push_space(&mut self, space: &str) {
        if !space.is_empty() {
            self.gap = self.gap.max(if space.is_ascii() { Gap::Space } else { Gap::NumberSpace });
        }
    }

    /// Whether reading `number` would join digits of different elements, or drop some that touch it. `matched` is the
    /// range around it that the reader has accounted for.
    pub fn splits_number(&self, number: &Range<usize>, matched: &Range<usize>) -> bool {
        let first = self.seams.partition_point(|seam| seam.at + 1 < matched.start.min(number.start));
        let mut near = self.seams[first..].iter().take_while(|seam| seam.at <= matched.end.max(number.end));
        let written = &self.text[number.clone()];
        let inside = number.end - written.trim_start().len()..number.start + written.trim_end().len();
        near.any(|seam| inside.contains(&seam.at) || (seam.is_inserted && !matched.contains(&seam.at)))
    }
}
