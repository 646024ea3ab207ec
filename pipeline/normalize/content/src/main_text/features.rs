//! Describes each line of a page to the model, as a row of bytes. Any change here means training the model again.

use std::hash::Hash;
use std::ops::Range;

use foldhash::{HashMap, HashMapExt};
use pagelake_parse::{Page, TagKind};
use serde_json::Value;

use super::blocks::Blocks;
use super::hints::{HINTS, Hint};
use super::prose::{self, Body, PrefixSums, Role};
use super::wording::{CUES, Cue, Ending, Wording, WordingReader};
use crate::json_ld::has_type;
use crate::outline::Outline;

/// A line is described with this many of the blocks around it.
const ANCESTORS: usize = 4;
const BLOCK_FEATURES: usize = 15;
const PRODUCT_TYPES: [&str; 2] = ["Product", "ProductGroup"];

/// A count on a logarithmic scale, with eight steps for each doubling.
fn magnitude(count: f64) -> u8 {
    (((count.max(0.0) as f32 + 1.0).to_bits() >> 20) - (127 << 3)).min(255) as u8
}

fn share(part: f64, whole: f64) -> u8 {
    if part == 0.0 { 0 } else { (255.0 * part / whole) as u8 }
}

/// A distance that may be negative, with 128 for none.
fn offset(distance: f64) -> u8 {
    let steps = magnitude(distance.abs()).min(127);
    if distance < 0.0 { 128 - steps } else { 128 + steps }
}

/// What the lines with one template have in common.
#[derive(Clone, Copy, Default)]
struct TemplateSums {
    lines: f64,
    bytes: f64,
    link_bytes: f64,
    prose: f64,
    in_body: f64,
}

pub(super) struct Features<'o> {
    outline: &'o Outline<'o>,
    pub(super) blocks: Blocks,
    wordings: Vec<Wording>,
    body: Body,
    /// The line that is most like the page's title.
    title: Option<usize>,
    title_words: usize,
    bytes: PrefixSums,
    link_bytes: PrefixSums,
    prose: PrefixSums,
    page_row: Vec<u8>,
    block_rows: Vec<[u8; BLOCK_FEATURES]>,
    /// For each block and hint, how small the nearest block with that hint around it is; 0 if there is none.
    hint_rows: Vec<[u8; HINTS]>,
    /// For each block: its depth, and the nearest blocks around it that have the title, the body, and much text.
    places: Vec<Place>,
    templates: Vec<TemplateSums>,
    /// The lines, grouped by their text.
    repeats: Groups,
    /// The nearest heading at or before each line.
    headings: Vec<Option<usize>>,
    /// For each line and cue, how near the label with that cue is that the line stands under, as in "Related articles".
    label_rows: Vec<[u8; CUES]>,
}

/// Groups the equal items of a list.
struct Groups {
    /// For each item, the index of the first one that equals it.
    firsts: Vec<usize>,
    /// At the index of a group's first item, the group's size.
    sizes: Vec<usize>,
}

impl Groups {
    fn of(items: impl ExactSizeIterator<Item = impl Hash + Eq>) -> Self {
        let (mut seen, mut sizes) = (HashMap::with_capacity(items.len()), vec![0; items.len()]);
        let firsts: Vec<usize> = items.enumerate().map(|(at, item)| *seen.entry(item).or_insert(at)).collect();
        firsts.iter().for_each(|&first| sizes[first] += 1);
        Self { firsts, sizes }
    }

    fn size_of_group(&self, item: usize) -> f64 {
        self.sizes[self.firsts[item]] as f64
    }
}

#[derive(Clone, Copy, Default)]
struct Place {
    depth: u8,
    with_title: usize,
    with_body: usize,
    /// The outermost block around it that lacks the title or, for want of a title, is a child of the page.
    branch: usize,
}

impl<'o> Features<'o> {
    pub(super) fn of(page: &Page<'_>, outline: &'o Outline<'o>, items: &[Value]) -> Self {
        let (lines, blocks) = (&outline.lines.all, Blocks::of(outline));
        let title = page.meta_value("og:title").or(page.title.as_deref()).unwrap_or_default();
        let described = items.iter().filter(|item| has_type(item, &PRODUCT_TYPES));
        let descriptions = described.filter_map(|item| item["description"].as_str());
        let descriptions = page.description().into_iter().chain(page.meta_value("og:description")).chain(descriptions);
        let mut reader = WordingReader::new(title, descriptions);
        let mut features = Self {
            outline,
            wordings: lines.iter().map(|line| reader.wording_of(outline.lines.text_of(line))).collect(),
            body: prose::find_body(lines, &blocks.all),
            blocks,
            title: None,
            title_words: reader.title_words(),
            bytes: PrefixSums::new(lines.iter().map(|line| line.text.len() as f64)),
            link_bytes: PrefixSums::new(lines.iter().map(|line| line.link_bytes as f64)),
            prose: PrefixSums::new(lines.iter().map(|line| prose::score(line).max(0.0))),
            page_row: Vec::new(),
            block_rows: Vec::new(),
            hint_rows: Vec::new(),
            places: Vec::new(),
            templates: Vec::new(),
            repeats: Groups::of(lines.iter().map(|line| outline.lines.text_of(line))),
            headings: Vec::new(),
            label_rows: Vec::new(),
        };
        features.title = features.find_title();
        features.describe_blocks();
        features.group_lines();
        features.follow_labels();
        features.describe_page(page, items);
        features
    }

    /// The F1 score of a line's words against the title's, from 0 to 255.
    fn likeness_to_title(&self, line: usize) -> u8 {
        let Wording { words, words_in_title, .. } = self.wordings[line];
        share(2.0 * f64::from(words_in_title), f64::from(words) + self.title_words as f64)
    }

    fn find_title(&self) -> Option<usize> {
        let scored = self.outline.lines.all.iter().enumerate().map(|(at, line)| {
            let by_level = match line.heading {
                1 => 200,
                2.. => 50,
                0 => 0,
            };
            let is_boilerplate = self.role_of(at) != Role::Text;
            (i32::from(self.likeness_to_title(at)) + by_level - 60 * i32::from(is_boilerplate), at)
        });
        scored.rev().max_by_key(|(score, _)| *score).filter(|(score, _)| *score >= 140).map(|(_, at)| at)
    }

    fn prose_share(&self, lines: &Range<usize>) -> u8 {
        share(self.prose.over(lines), self.prose.over(&self.blocks.all[0].lines))
    }

    fn link_share(&self, lines: &Range<usize>) -> u8 {
        share(self.link_bytes.over(lines), self.bytes.over(lines))
    }

    fn describe_blocks(&mut self) {
        let (blocks, elements) = (&self.blocks.all, &self.outline.elements);
        let images = PrefixSums::new(elements.iter().map(|element| f64::from(element.kind == TagKind::Img)));
        let is_control = |kind| matches!(kind, TagKind::Input | TagKind::Button | TagKind::Select | TagKind::Textarea);
        let controls = PrefixSums::new(elements.iter().map(|element| f64::from(is_control(element.kind))));
        let count_lines = |is_counted: fn(&Wording) -> bool| {
            PrefixSums::new(self.wordings.iter().map(|wording| f64::from(is_counted(wording))))
        };
        let (prices, sentences) = (count_lines(|it| it.has_price), count_lines(|it| it.ending == Ending::Sentence));
        let cued_bytes = [Cue::Consent, Cue::Reviews, Cue::FirstPerson].map(|cue| {
            let lines = self.outline.lines.all.iter().zip(&self.wordings);
            PrefixSums::new(lines.map(|(line, wording)| f64::from(wording.has(cue)) * line.text.len() as f64))
        });
        let [words, in_title, in_description] =
            [|it: &Wording| it.words, |it: &Wording| it.words_in_title, |it: &Wording| it.pairs_in_description]
                .map(|count| PrefixSums::new(self.wordings.iter().map(|wording| f64::from(count(wording)))));
        self.block_rows.reserve(blocks.len());
        self.hint_rows.reserve(blocks.len());
        self.places.reserve(blocks.len());
        let twins = Groups::of(blocks.iter().map(|block| (block.parent, block.template)));
        let (body, all_bytes) = (&blocks[self.body.block].lines, self.bytes.over(&blocks[0].lines));
        for (at, block) in blocks.iter().enumerate() {
            let (lines, inside) = (&block.lines, block.element..elements[block.element].end);
            let (bytes, count, prose_share) = (self.bytes.over(lines), lines.len() as f64, self.prose_share(lines));
            self.block_rows.push([
                magnitude(bytes),
                magnitude(bytes / count),
                self.link_share(lines),
                prose_share,
                share(sentences.over(lines), count),
                share(prices.over(lines), count),
                share(images.over(&inside), count),
                magnitude(controls.over(&inside)),
                magnitude(twins.size_of_group(at)),
                magnitude(8.0 * bytes / inside.len() as f64),
                share(cued_bytes[0].over(lines), bytes),
                share(cued_bytes[1].over(lines), bytes),
                share(cued_bytes[2].over(lines), bytes),
                share(in_title.over(lines), words.over(lines)),
                share(in_description.over(lines), words.over(lines)),
            ]);
            let mut hints = self.hint_rows.get(block.parent).copied().unwrap_or([0; HINTS]);
            let size = prose_share / 2 + share(bytes, all_bytes) / 2;
            block.hints.indexes().for_each(|hint| hints[hint] = 255 - size);
            self.hint_rows.push(hints);
            let outer = self.places.get(block.parent).copied().unwrap_or_default();
            let has_title = self.title.is_some_and(|title| lines.contains(&title));
            self.places.push(Place {
                depth: outer.depth.saturating_add(1),
                with_title: if has_title { at } else { outer.with_title },
                with_body: if lines.start <= body.start && lines.end >= body.end { at } else { outer.with_body },
                branch: if outer.with_title == block.parent { at } else { outer.branch },
            });
        }
    }

    fn group_lines(&mut self) {
        let lines = &self.outline.lines.all;
        self.templates = self.blocks.sum_by_template(|sums: &mut TemplateSums, at| {
            let line = &lines[at];
            sums.lines += 1.0;
            sums.bytes += line.text.len() as f64;
            sums.link_bytes += line.link_bytes as f64;
            sums.prose += prose::score(line).max(0.0);
            sums.in_body += f64::from(self.is_in_body(at));
        });
        let mut heading = None;
        self.headings.extend(lines.iter().enumerate().map(|(at, line)| {
            heading = if line.heading > 0 { Some(at) } else { heading };
            heading
        }));
    }

    /// A label holds until its block ends, or until a heading of its level or higher.
    fn follow_labels(&mut self) {
        let (blocks, mut scopes) = (&self.blocks.all, [const { (0..0, 0) }; CUES]);
        // No label so far holds from this line on.
        let mut labelled_end = 0;
        self.label_rows = vec![[0; CUES]; self.wordings.len()];
        for (at, (line, wording)) in self.outline.lines.all.iter().zip(&self.wordings).enumerate() {
            let mut block = self.blocks.of_line[at];
            let is_first = blocks[blocks[block].parent].lines.start == at;
            let is_label =
                wording.cues != 0 && wording.words <= 6 && (line.heading > 0 || (is_first && line.link_bytes == 0));
            while is_label && block > 0 && self.bytes.over(&(at + 1..blocks[block].lines.end)) < 60.0 {
                block = blocks[block].parent;
            }
            if is_label {
                labelled_end = labelled_end.max(blocks[block].lines.end);
            } else if at >= labelled_end {
                continue;
            }
            self.label_rows[at] = std::array::from_fn(|cue| {
                let (lines, level) = &mut scopes[cue];
                if (1..=*level).contains(&line.heading) {
                    *lines = 0..0;
                }
                if is_label && wording.cues >> cue & 1 == 1 && !lines.contains(&at) {
                    (*lines, *level) = (at..blocks[block].lines.end, if line.heading > 0 { line.heading } else { 2 });
                }
                if lines.contains(&at) { 255 - magnitude((at - lines.start) as f64) } else { 0 }
            });
        }
    }

    pub(super) fn role_of(&self, line: usize) -> Role {
        self.body.roles[self.blocks.of_line[line]]
    }

    fn is_in_body(&self, line: usize) -> bool {
        self.blocks.all[self.body.block].lines.contains(&line) && self.role_of(line) == Role::Text
    }

    fn describe_page(&mut self, page: &Page<'_>, items: &[Value]) {
        let (blocks, og_type) = (&self.blocks.all, page.meta_value("og:type").unwrap_or_default());
        let has_type = |endings: &[&str]| items.iter().any(|item| has_type(item, endings));
        let mut row = vec![
            u8::from(og_type == "article") + 2 * u8::from(has_type(&["Article", "BlogPosting"])),
            u8::from(og_type.starts_with("product")) + 2 * u8::from(has_type(&PRODUCT_TYPES)),
            u8::from(has_type(&["ForumPosting", "QAPage"])),
            u8::from(has_type(&["CollectionPage", "ItemList"])),
            magnitude(self.prose.over(&blocks[0].lines)),
            magnitude(self.wordings.iter().filter(|wording| wording.has_price).count() as f64),
            magnitude(self.wordings.iter().filter(|wording| wording.has(Cue::Shop)).count() as f64),
            self.title.map_or(0, |title| {
                let near = &self.wordings[title..self.wordings.len().min(title + 40)];
                let price = near.iter().position(|wording| wording.has_price).map_or(0, |at| 40 - at as u8);
                price + 64 * u8::from(price > 0 && near.iter().any(|wording| wording.has(Cue::Shop)))
            }),
            self.title.map_or(0, |title| offset(blocks[self.body.block].lines.start as f64 - title as f64)),
        ];
        // How much of the page's prose is in blocks with these hints tells an article from a forum or a shop.
        for hint in [Hint::Main, Hint::Article, Hint::Prose, Hint::Post, Hint::Comments, Hint::Product] {
            let is_hinted = |line: &usize| self.hint_rows[self.blocks.of_line[*line]][hint as usize] > 0;
            let prose = blocks[0].lines.clone().filter(is_hinted).map(|line| self.prose.over(&(line..line + 1)));
            row.push(share(prose.sum(), self.prose.over(&blocks[0].lines)));
        }
        row.extend(&self.block_rows[0][..3]);
        row.extend(&self.block_rows[self.body.block][..4]);
        self.page_row = row;
    }

    /// Appends a line's row. All rows have the same length.
    pub(super) fn push_row(&self, at: usize, row: &mut Vec<u8>) {
        let block = self.blocks.of_line[at];
        row.extend(&self.page_row);
        row.extend(&self.hint_rows[block]);
        self.push_wording(at, row);
        self.push_position(at, row);
        self.push_neighbours(at, row);
        // The innermost block says nothing new if the line is all that it has.
        let mut outer = if self.blocks.all[block].lines.len() == 1 { self.blocks.all[block].parent } else { block };
        for _ in 0..ANCESTORS {
            row.extend(&self.block_rows[outer]);
            outer = self.blocks.all[outer].parent;
        }
        row.extend(&self.block_rows[self.places[block].branch]);
        row.extend(&self.block_rows[block][6..10]);
        let sums = self.templates[self.blocks.all[block].template];
        row.extend([
            magnitude(sums.lines),
            magnitude(sums.bytes / sums.lines),
            share(sums.link_bytes, sums.bytes),
            share(sums.prose, self.prose.over(&self.blocks.all[0].lines)),
            share(sums.bytes, self.bytes.over(&self.blocks.all[0].lines)),
            share(sums.in_body, sums.lines),
        ]);
    }

    fn push_wording(&self, at: usize, row: &mut Vec<u8>) {
        let (line, wording) = (&self.outline.lines.all[at], &self.wordings[at]);
        row.extend([
            magnitude(line.text.len() as f64),
            self.link_share(&(at..at + 1)),
            line.heading,
            u8::from(line.is_code),
            wording.words,
            share(wording.digits.into(), wording.bytes.into()),
            share(wording.capitals.into(), wording.bytes.into()),
            wording.commas,
            wording.stops,
            wording.separators,
            share(wording.words_in_title.into(), wording.words.into()),
            share(wording.pairs_in_description.into(), wording.words.into()),
            self.likeness_to_title(at),
            u8::from(wording.has_price),
            wording.ending as u8,
            magnitude(self.repeats.size_of_group(at)),
            u8::from(self.repeats.firsts[at] < at),
        ]);
        // A cue says more in a short line.
        row.extend((0..CUES).map(|cue| if wording.cues >> cue & 1 == 1 { 255 - wording.words } else { 0 }));
    }

    fn push_position(&self, at: usize, row: &mut Vec<u8>) {
        let (blocks, block) = (&self.blocks.all, self.blocks.of_line[at]);
        let (page, body, place) = (&blocks[0].lines, &blocks[self.body.block].lines, self.places[block]);
        let (title, parent) = (self.title.unwrap_or(body.start), &blocks[blocks[block].parent].lines);
        let between = at.min(title)..at.max(title);
        row.extend([
            u8::from(body.contains(&at)),
            self.role_of(at) as u8,
            u8::from(self.is_in_body(at)),
            share(at as f64, page.len() as f64),
            self.prose_share(&(0..at)),
            offset(at as f64 - title as f64),
            magnitude(self.prose.over(&between)),
            self.link_share(&between),
            offset(at as f64 - body.start as f64),
            offset(at as f64 - body.end as f64),
            offset(self.prose.over(&(0..at)) - self.prose.over(&(0..body.start))),
            offset(self.prose.over(&(0..at + 1)) - self.prose.over(&(0..body.end))),
            place.depth,
            place.depth - self.places[place.with_title].depth,
            place.depth - self.places[place.with_body].depth,
            self.prose_share(&blocks[place.with_title].lines),
            self.prose_share(&blocks[place.with_body].lines),
            self.places[self.body.block].depth - self.places[place.with_body].depth,
            self.title.map_or(0, |title| {
                1 + (self.places[self.blocks.of_line[title]].depth - self.places[place.with_title].depth).min(99)
            }),
            magnitude((at - parent.start) as f64),
            magnitude((parent.end - at) as f64),
        ]);
    }

    fn push_neighbours(&self, at: usize, row: &mut Vec<u8>) {
        let lines = &self.outline.lines.all;
        for reach in [1, 3, 12] {
            for window in [at.saturating_sub(reach)..at, at + 1..lines.len().min(at + 1 + reach)] {
                row.extend([magnitude(self.bytes.over(&window)), self.link_share(&window)]);
            }
        }
        for other in [at.wrapping_sub(1), at + 1] {
            row.push(lines.get(other).map_or(0, |line| line.heading));
            row.push(self.wordings.get(other).map_or(0, |wording| wording.ending as u8));
        }
        let heading = self.headings[at];
        row.push(heading.map_or(255, |heading| magnitude((at - heading) as f64)));
        row.push(heading.map_or(0, |heading| lines[heading].heading));
        row.push(heading.map_or(0, |heading| self.link_share(&(heading..heading + 1))));
        row.extend(&self.label_rows[at]);
    }
}
