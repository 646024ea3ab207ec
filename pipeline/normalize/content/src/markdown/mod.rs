//! Writes a page's lines as CommonMark with GitHub's tables and strikethrough.
//!
//! The words come from the page's text, and its elements only add the markup around them. So the Markdown of some
//! lines has exactly their words, and `escape` keeps those from being read as markup.

mod blocks;
mod code;
mod escape;
mod inline;
mod tables;
#[cfg(test)]
mod tests;

use pagelake_parse::{Html, Resolver, TagKind};

use crate::address_budget::AddressBudget;
use crate::element::self_and_ancestors;
use crate::lines::Line;
use crate::outline::Outline;
use crate::table_grid::{MAX_SLOTS, grid_of};
use blocks::BlockWriter;
use code::Languages;
use escape::{backticks_around, push_code, push_text};
use inline::InlineWriter;
use tables::PendingTable;

/// All the visible text and images of a piece of HTML as Markdown. `None` if it has more than 500,000 elements or lines.
///
/// ```
/// use pagelake_parse::{Html, Resolver};
///
/// let html = Html::new("<h2>Tides</h2><ul><li>High at <b>6:10</b><li><a href=javascript:go()>2 * 3</a>", false);
/// let markdown = pagelake_content::markdown_of(&html, &Resolver::default(), &mut Default::default());
/// assert_eq!(markdown.as_deref(), Some("## Tides\n\n- High at **6:10**\n- 2 \\* 3"));
/// ```
pub fn markdown_of(html: &Html<'_>, resolver: &Resolver, budget: &mut AddressBudget) -> Option<String> {
    let outline = Some(Outline::of(html)).filter(|outline| outline.is_whole)?;
    let images: Vec<usize> =
        (0..outline.elements.len()).filter(|&at| outline.elements[at].kind == TagKind::Img).collect();
    Some(write(&outline, &outline.lines.all.iter().collect::<Vec<_>>(), &images, resolver, budget))
}

/// The Markdown of some of a page's lines, and of the images with these elements. Both are in the page's order.
pub(crate) fn write(
    outline: &Outline<'_>,
    lines: &[&Line],
    mut images: &[usize],
    resolver: &Resolver,
    budget: &mut AddressBudget,
) -> String {
    let mut writer = MarkdownWriter {
        outline,
        inline: InlineWriter::new(outline, resolver, budget),
        blocks: BlockWriter::new(&outline.elements, 2 * lines.iter().map(|line| line.text.len()).sum::<usize>()),
        languages: Languages::default(),
        cells: cells_of(outline),
        table: None,
        slots_left: MAX_SLOTS,
        paragraph: None,
        scratch: String::new(),
    };
    let mut take_images = |until: usize| {
        let taken;
        (taken, images) = images.split_at(images.partition_point(|&at| outline.elements[at].text.start <= until));
        taken
    };
    for line in lines {
        take_images(line.text.start).iter().for_each(|&image| writer.add_image(image));
        writer.add_line(line, take_images(line.text.end));
    }
    images.iter().for_each(|&image| writer.add_image(image));
    writer.finish_table();
    writer.blocks.markdown
}

/// For each element, the cell of a table of data that it is or is in, and that table; or zeros.
fn cells_of(outline: &Outline<'_>) -> Vec<(u32, u32)> {
    let mut cells = vec![(0, 0); outline.elements.len()];
    let first = outline.data_tables.first().copied().unwrap_or(cells.len());
    for (at, element) in outline.elements.iter().enumerate().skip(first) {
        let (cell, table) = cells[element.parent];
        cells[at] = match element.kind {
            TagKind::Table if table == 0 && outline.is_data_table(at) => (0, at as u32),
            TagKind::Td | TagKind::Th if table > 0 && cell == 0 => (at as u32, table),
            _ => (cell, table),
        };
    }
    cells
}

fn trimmed_lines(code: &str) -> impl Iterator<Item = &str> {
    code.split(['\n', '\r']).map(str::trim).filter(|line| !line.is_empty())
}

struct MarkdownWriter<'o> {
    outline: &'o Outline<'o>,
    inline: InlineWriter<'o>,
    blocks: BlockWriter<'o>,
    languages: Languages,
    cells: Vec<(u32, u32)>,
    table: Option<PendingTable>,
    slots_left: usize,
    /// If the last block is a paragraph or a heading: its element, and where its last line ends in the page's text.
    paragraph: Option<(usize, usize)>,
    scratch: String,
}

impl MarkdownWriter<'_> {
    fn add_line(&mut self, line: &Line, images: &[usize]) {
        let (outline, cell) = (self.outline, self.enter_cell(line.element));
        let (text, mut markdown) = (outline.lines.text_of(line), std::mem::take(&mut self.scratch));
        markdown.clear();
        match (cell, &mut self.table) {
            (Some(cell), Some(table)) if line.is_code => {
                for code in trimmed_lines(text) {
                    markdown.clear();
                    push_code(&mut markdown, code, true);
                    table.add_line(cell, &markdown);
                }
            }
            (Some(cell), Some(table)) => {
                self.inline.push_line(&mut markdown, line, images, true);
                table.add_line(cell, &markdown);
            }
            _ if line.is_code => self.add_code(text, line.element),
            _ => {
                self.inline.push_line(&mut markdown, line, images, false);
                self.add_prose(line, &mut markdown);
            }
        }
        self.scratch = markdown;
    }

    fn add_code(&mut self, code: &str, element: usize) {
        let Some(fence) = backticks_around(code, 3) else {
            for line in trimmed_lines(code) {
                let mut paragraph = String::new();
                push_text(&mut paragraph, line, 0..line.len());
                self.blocks.add(element, &paragraph);
            }
            return;
        };
        let language = self.languages.of(&self.outline.elements, element);
        let mut block = [&fence, &language, "\n", code, "\n", &fence].concat();
        // A parser also ends a line at a carriage return.
        if block.contains('\r') {
            block = block.replace("\r\n", "\n").replace('\r', "\n");
        }
        self.blocks.add(element, &block);
    }

    /// Adds a paragraph or a heading, or continues one after a `<br>`.
    fn add_prose(&mut self, line: &Line, markdown: &mut String) {
        let elements = &self.outline.elements;
        let block = self_and_ancestors(elements, line.element).find(|&at| elements[at].kind.is_block()).unwrap_or(0);
        let follows = self.paragraph.replace((block, line.text.end + 1)) == Some((block, line.text.start));
        if follows && line.heading > 0 {
            self.blocks.markdown.extend([" ", markdown]);
        } else if follows && line.breaks_before == 1 {
            self.blocks.markdown.push_str("  ");
            self.blocks.push_line(markdown);
        } else {
            if line.heading > 0 {
                markdown.insert_str(0, &"###### "[6 - usize::from(line.heading)..]);
            }
            self.blocks.add(line.element, markdown);
        }
    }

    /// Adds an image that is before a line or between two, as a paragraph of its own.
    fn add_image(&mut self, image: usize) {
        let mut markdown = String::new();
        self.inline.push_image(&mut markdown, image);
        if markdown.is_empty() {
            return;
        }
        self.paragraph = None;
        match (self.enter_cell(image), &mut self.table) {
            (Some(cell), Some(table)) => table.add_line(cell, &markdown),
            _ => self.blocks.add(image, &markdown),
        }
    }

    /// Starts or finishes a table as needed, and returns the cell that an element is in.
    fn enter_cell(&mut self, element: usize) -> Option<usize> {
        let (cell, table) = (self.cells[element].0 as usize, self.cells[element].1 as usize);
        if self.table.as_ref().is_none_or(|pending| pending.element != table) {
            self.finish_table();
            let Outline { elements, lines, .. } = self.outline;
            // A table past the limit has no cells, so its text becomes paragraphs.
            let grid = || grid_of(elements, &lines.text, table, &mut self.slots_left).unwrap_or_default();
            self.table = (table > 0).then(grid).map(|grid| PendingTable::new(table, grid));
        }
        self.table.as_ref()?.has_cell(cell).then_some(cell)
    }

    fn finish_table(&mut self) {
        if let Some(table) = self.table.take() {
            self.paragraph = None;
            self.blocks.add(table.element, &table.finish());
        }
    }
}
