//! Lists the places at which a chunk may end.

use std::cmp::Reverse;
use std::ops::Range;

use super::blocks::{Block, Kind, Run};

pub(super) const MAX_CHARS: usize = 2000;
/// A longer fence or header of a table is not repeated, since it would leave too little room.
const MAX_REPEATED_CHARS: usize = 1000;
/// The distance between cuts in text that has no spaces.
const STEP_BYTES: usize = 32;

/// How good a place to cut is, from worst to best.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Rank {
    AfterHeading,
    /// In a link, emphasis or a code span.
    Enclosed,
    Character,
    Word,
    Sentence,
    Line,
    /// Before a block in this many list items and quotes.
    Block(Reverse<usize>),
    Heading,
}

#[derive(Clone)]
pub(super) struct Cut {
    /// The white space and markers that neither chunk has.
    pub(super) gap: Range<usize>,
    pub(super) rank: Rank,
    /// The block that the next chunk starts in.
    pub(super) block: usize,
    /// The bytes at the block's start that the next chunk repeats: its opening fence, or its header.
    repeated: usize,
    /// See [`Run::column`].
    column: usize,
    /// The length of the delimiter, if the cut is in a code span.
    backticks: usize,
}

impl Cut {
    pub(super) fn new(gap: Range<usize>, rank: Rank, block: usize) -> Self {
        Self { gap, rank, block, repeated: 0, column: 0, backticks: 0 }
    }

    /// What the chunk before the cut ends with.
    pub(super) fn closing(&self, markdown: &str, block: &Block) -> String {
        if block.kind == Kind::Code && self.repeated > 0 {
            let opening = &markdown[block.source.start..][..self.repeated];
            let fence = opening.find(|c| !matches!(c, '`' | '~')).map_or(opening, |end| &opening[..end]);
            return format!("\n{}{fence}", indent_of(block));
        }
        if self.backticks > 0 { format!(" {}", "`".repeat(self.backticks)) } else { String::new() }
    }

    /// What the chunk after the cut starts with.
    pub(super) fn opening(&self, markdown: &str, block: &Block) -> String {
        let mut opening = block.markers.clone();
        if self.repeated > 0 {
            opening.extend([&markdown[block.source.start..][..self.repeated], "\n", &indent_of(block)]);
            opening.push_str(&"| ".repeat(self.column));
        }
        if self.backticks > 0 {
            opening.extend([&"`".repeat(self.backticks), " "]);
        }
        opening
    }
}

/// What a block's lines after the first start with.
fn indent_of(block: &Block) -> String {
    block.markers.chars().map(|c| if c == '>' { c } else { ' ' }).collect()
}

/// The cuts in order: one before each block but the first, and others only in blocks that no chunk can hold.
pub(super) fn cuts_of(markdown: &str, blocks: &[Block]) -> Vec<Cut> {
    let mut cuts = Vec::new();
    for (at, block) in blocks.iter().enumerate() {
        if let Some(before) = blocks[..at].last() {
            let rank = match (&before.kind, &block.kind) {
                (Kind::Heading(outer, _), Kind::Heading(inner, _)) if inner <= outer => Rank::Heading,
                (Kind::Heading(..), _) => Rank::AfterHeading,
                (_, Kind::Heading(..)) => Rank::Heading,
                _ => Rank::Block(Reverse(block.depth)),
            };
            // Only link definitions and empty list items can be between the two. They stay with the block before.
            let line = markdown[..block.source.start].rfind('\n').unwrap_or(0);
            let kept = markdown[..line].trim_end_matches([' ', '\n', '>']).len().max(before.source.end);
            cuts.push(Cut::new(kept.min(block.source.start)..block.source.start, rank, at));
        }
        if block.markers.len() + markdown[block.source.clone()].chars().count() > MAX_CHARS {
            let first = cuts.len();
            add_inner_cuts(markdown, block, at, &mut cuts);
            cuts[first..].sort_by_key(|cut| cut.gap.start);
        }
    }
    cuts
}

fn add_inner_cuts(markdown: &str, block: &Block, index: usize, cuts: &mut Vec<Cut>) {
    let (Range { start, end }, indent) = (block.source.clone(), indent_of(block));
    let mut lines = Vec::new();
    let mut line_start = start;
    for line in markdown[start..end].split('\n') {
        let text =
            line.strip_prefix(&indent).or_else(|| line.strip_prefix(indent.trim_end())).filter(|_| line_start > start);
        lines.push(line_start + line.len() - text.unwrap_or(line).len()..line_start + line.len());
        line_start += line.len() + 1;
    }
    // The lines of a fence or a header, which cannot be a chunk without a line of content.
    let (head, foot) = match block.kind {
        Kind::Code => (1, 1),
        Kind::Table => (2, 0),
        _ => (0, 0),
    };
    let head_end = lines.iter().take(head).next_back().map_or(start, |line| line.end);
    let repeated = if markdown[start..head_end].chars().count() <= MAX_REPEATED_CHARS { head_end - start } else { 0 };
    let inner = |gap, rank| Cut { repeated, ..Cut::new(gap, rank, index) };
    let content = lines.get(head..lines.len() - foot).unwrap_or_default();
    cuts.extend(content.windows(2).map(|pair| inner(pair[0].end..pair[1].start, Rank::Line)));
    if block.kind == Kind::Code {
        let places = content.iter().flat_map(|line| places_in(markdown, line.clone()));
        cuts.extend(places.map(|(gap, rank)| inner(gap, rank)));
    }
    let mut last_cut = start;
    for &Run { ref source, is_code, is_enclosed, column } in &block.runs {
        let text = &markdown[source.clone()];
        let backticks = if is_code { text.len() - text.trim_start_matches('`').len() } else { 0 };
        let is_in_head = source.start < head_end;
        if backticks > STEP_BYTES || (is_in_head && repeated > 0) {
            continue;
        }
        let mut add = |gap, rank, backticks| {
            let rank = if is_enclosed || backticks > 0 { Rank::Enclosed } else { rank };
            cuts.push(Cut { column, backticks, ..inner(gap, rank) });
        };
        for (gap, rank) in places_in(markdown, source.start + backticks..source.end - backticks) {
            last_cut = gap.end;
            add(gap, rank, backticks);
        }
        // The space before a link, emphasis or a code span.
        if text.ends_with(' ') && source.end < end && !starts_block(&markdown[source.end..]) {
            last_cut = source.end;
            add(source.end - 1..source.end, Rank::Word, 0);
        }
        // Text can consist of nothing but runs that are too short to cut.
        if source.end >= last_cut + STEP_BYTES
            && !markdown[source.end..end.max(source.end)].starts_with([' ', '\n'])
            && source.end < end
        {
            last_cut = source.end;
            add(source.end..source.end, Rank::Enclosed, 0);
        }
    }
}

/// The places inside some text, never at its ends: between words, and at intervals in a long word.
fn places_in(markdown: &str, text: Range<usize>) -> impl Iterator<Item = (Range<usize>, Rank)> {
    let (mut last_cut, mut before) = (text.start, None);
    markdown[text.clone()].char_indices().filter_map(move |(offset, c)| {
        let (at, before) = (text.start + offset, before.replace(c)?);
        let (gap, rank) = match before {
            // A table reads `\|` as one character, even in a code span.
            '\\' if c == '|' => return None,
            _ if c == ' ' && before != ' ' && at + 1 < text.end && !starts_block(&markdown[at + 1..]) => {
                (at..at + 1, if matches!(before, '.' | '!' | '?') { Rank::Sentence } else { Rank::Word })
            }
            '。' | '！' | '？' if c.is_alphanumeric() => (at..at, Rank::Sentence),
            _ if at >= last_cut + STEP_BYTES && !starts_block(&markdown[at..]) => (at..at, Rank::Character),
            _ if at >= last_cut + 4 * STEP_BYTES => (at..at, Rank::Enclosed),
            _ => return None,
        };
        last_cut = gap.end;
        Some((gap, rank))
    })
}

/// Whether text might be read as a heading, a list, a quote or indented code if a line started with it.
fn starts_block(text: &str) -> bool {
    match text.bytes().take(10).position(|byte| !byte.is_ascii_digit()) {
        Some(0) => text.starts_with(['#', '>', '-', '+', ' ', '\t']),
        Some(digits) => text[digits..].starts_with(['.', ')']),
        None => false,
    }
}
