//! Finds the leaf blocks of Markdown: those that hold text, as opposed to lists and quotes.

use std::ops::Range;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

/// Every chunk under a heading repeats its text.
const MAX_HEADING_CHARS: usize = 300;
/// The markers of deeper lists and quotes are not repeated.
const MAX_DEPTH: usize = 16;

#[derive(Default)]
pub(super) struct Block {
    pub(super) kind: Kind,
    /// From after the markers on its first line, to its last character.
    pub(super) source: Range<usize>,
    /// The markers of the list items and quotes that it is in, as in `> 2. `.
    pub(super) markers: String,
    /// The number of those.
    pub(super) depth: usize,
    pub(super) runs: Vec<Run>,
}

#[derive(Default, PartialEq)]
pub(super) enum Kind {
    #[default]
    Paragraph,
    /// Its level, and its plain text.
    Heading(u8, String),
    Code,
    Table,
}

/// Some text without markup, or a code span.
pub(super) struct Run {
    pub(super) source: Range<usize>,
    pub(super) is_code: bool,
    /// Whether it is in a link, an image or emphasis.
    pub(super) is_enclosed: bool,
    /// In a table, its column from 1.
    pub(super) column: usize,
}

pub(super) fn blocks_of(markdown: &str) -> Vec<Block> {
    let (mut blocks, mut markers) = (Vec::<Block>::new(), Vec::<&str>::new());
    let (mut is_in_block, mut enclosing, mut column) = (false, 0, 0);
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH;
    for (event, source) in Parser::new_ext(markdown, options).into_offset_iter() {
        let kind = match &event {
            Event::Start(tag @ (Tag::Item | Tag::BlockQuote(_))) => {
                markers.push(if *tag == Tag::Item { marker_of(&markdown[source]) } else { ">" });
                is_in_block = false;
                continue;
            }
            Event::End(TagEnd::Item | TagEnd::BlockQuote(_)) => {
                markers.pop();
                is_in_block = false;
                continue;
            }
            Event::Start(Tag::List(_))
            | Event::End(TagEnd::List(_) | TagEnd::Paragraph | TagEnd::Heading(_) | TagEnd::CodeBlock)
            | Event::End(TagEnd::Table | TagEnd::HtmlBlock) => {
                is_in_block = false;
                continue;
            }
            Event::Start(Tag::Heading { level, .. }) => Some(Kind::Heading(*level as u8, String::new())),
            Event::Start(Tag::CodeBlock(kind)) if kind.is_fenced() => Some(Kind::Code),
            Event::Start(Tag::Table(_)) => Some(Kind::Table),
            Event::Start(Tag::Paragraph | Tag::CodeBlock(_) | Tag::HtmlBlock) => Some(Kind::Paragraph),
            // The text of an item in a tight list has no paragraph around it.
            _ => (!is_in_block).then_some(Kind::Paragraph),
        };
        if let Some(kind) = kind {
            // The range of an escaped character starts after its backslash.
            let start = source.start - usize::from(markdown[..source.start].ends_with('\\'));
            let (depth, markers) = (markers.len(), markers.iter().take(MAX_DEPTH).flat_map(|it| [it, " "]).collect());
            blocks.push(Block { kind, source: start..start, markers, depth, runs: Vec::new() });
            (is_in_block, column) = (true, 0);
        }
        let Some(block) = blocks.last_mut() else { continue };
        block.source.end = block.source.end.max(source.start + markdown[source.clone()].trim_end().len());
        match &event {
            Event::Start(Tag::TableHead | Tag::TableRow) => column = 0,
            Event::Start(Tag::TableCell) => column += 1,
            Event::Start(tag) if encloses(tag.to_end()) => enclosing += 1,
            Event::End(tag) if encloses(*tag) => enclosing -= 1,
            Event::Text(text) | Event::Code(text) if block.kind != Kind::Code => {
                let is_code = matches!(event, Event::Code(_));
                block.runs.push(Run { source, is_code, is_enclosed: enclosing > 0, column });
                if let Kind::Heading(_, plain) = &mut block.kind {
                    plain.extend(text.chars().take(MAX_HEADING_CHARS - plain.chars().count()));
                }
            }
            _ => {}
        }
    }
    blocks
}

fn encloses(tag: TagEnd) -> bool {
    matches!(tag, TagEnd::Emphasis | TagEnd::Strong | TagEnd::Strikethrough | TagEnd::Link | TagEnd::Image)
}

/// The bullet or the number that a list item starts with.
fn marker_of(item: &str) -> &str {
    item.split_ascii_whitespace().next().filter(|marker| marker.len() <= "999999999.".len()).unwrap_or("-")
}
