//! Picks the cuts between chunks.

use super::blocks::{Block, Kind, blocks_of};
use super::cuts::{Cut, MAX_CHARS, Rank, cuts_of};

/// A smaller piece is joined to a neighbour if they fit in one chunk.
const MIN_BYTES: usize = 200;

pub(super) struct Chunk {
    pub(super) headings: Vec<String>,
    pub(super) markdown: String,
}

pub(super) fn chunks_of(markdown: &str) -> Vec<Chunk> {
    let (markdown, mut chunks) = (markdown.trim_end(), Vec::new());
    let mut blocks = blocks_of(markdown);
    if blocks.is_empty() {
        blocks.push(Block::default());
    }
    let cuts = cuts_of(markdown, &blocks);
    let sections = cuts.iter().filter(|cut| cut.rank == Rank::Heading).map(|cut| cut.gap.start).collect();
    let splitter = Splitter { markdown, blocks: &blocks, cuts: &cuts, sections };
    let (mut headings, mut passed) = (Vec::<(u8, &String)>::new(), 0);
    let (mut from, mut text) = (Cut::new(0..0, Rank::Heading, 0), String::new());
    while from.gap.end < markdown.len() {
        let to = splitter.next_cut(&from, text.chars().count());
        // A chunk is under the headings that it starts with.
        let starts_text = |&at: &usize| {
            !matches!((&blocks[at].kind, blocks.get(at + 1).map(|next| &next.kind)),
                (Kind::Heading(outer, _), Some(Kind::Heading(inner, _))) if inner > outer && blocks[at + 1].source.start < to.gap.start)
        };
        let first = (from.block..blocks.len()).find(starts_text).unwrap_or(from.block);
        for block in blocks.get(passed..=first).unwrap_or_default() {
            if let Kind::Heading(level, plain) = &block.kind {
                headings.retain(|(outer, _)| outer < level);
                headings.push((*level, plain));
            }
        }
        passed = passed.max(first + 1);
        text.extend([markdown[from.gap.end..to.gap.start].trim_end(), &to.closing(markdown, &blocks[to.block])]);
        let chunk = std::mem::replace(&mut text, to.opening(markdown, &blocks[to.block]));
        if !chunk.trim().is_empty() {
            chunks
                .push(Chunk { headings: headings.iter().map(|&(_, plain)| plain.clone()).collect(), markdown: chunk });
        }
        from = to;
    }
    chunks
}

struct Splitter<'a> {
    markdown: &'a str,
    blocks: &'a [Block],
    cuts: &'a [Cut],
    /// Where each section but the last ends.
    sections: Vec<usize>,
}

impl Splitter<'_> {
    /// Where the chunk ends that starts at `from`, after `used` characters that it repeats.
    fn next_cut(&self, from: &Cut, used: usize) -> Cut {
        let Self { markdown, blocks, cuts, sections } = self;
        let (start, end) = (from.gap.end, markdown.len());
        let limit = markdown[start..]
            .char_indices()
            .nth(MAX_CHARS.saturating_sub(used).max(1))
            .map_or(end, |(at, _)| start + at);
        let later = &cuts[cuts.partition_point(|cut| cut.gap.start <= start)..];
        let fits = |cut: &&Cut| {
            let closing = cut.closing(markdown, &blocks[cut.block]).len();
            closing == 0 || markdown[cut.gap.start..limit].chars().take(closing).count() == closing
        };
        let candidates = later.iter().take_while(|cut| cut.gap.start <= limit).filter(fits);
        let leaves_no_tiny_piece = |cut: &Cut| {
            // A tiny section joins the next one, but the rest of a section should stay under its own heading.
            let next_section = sections.get(sections.partition_point(|&at| at <= cut.gap.start));
            let rest_end = next_section.filter(|_| cut.rank != Rank::Heading).unwrap_or(&end);
            cut.gap.start >= start + MIN_BYTES && *rest_end >= cut.gap.end + MIN_BYTES && cut.rank > Rank::AfterHeading
        };
        match candidates.clone().find(|cut| cut.rank == Rank::Heading && leaves_no_tiny_piece(cut)) {
            Some(heading) => heading.clone(),
            None if limit == end => Cut::new(end..end, Rank::Heading, from.block),
            // Without a candidate, the limit is in something that has no text, such as a link's address.
            None => match candidates.max_by_key(|cut| (leaves_no_tiny_piece(cut), cut.rank)) {
                Some(best) => best.clone(),
                None => Cut::new(limit..limit, Rank::Enclosed, from.block),
            },
        }
    }
}
