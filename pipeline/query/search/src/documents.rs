//! Reads the pages of a part, and gives their texts to an [`IndexBuilder`].

use std::ops::Range;

use foldhash::{HashMap, HashSet};
use pagelake_parse::PageId;
use pagelake_schemas::{links, pages};

use crate::builder::IndexBuilder;
use crate::index_file::Document;
use crate::parts::{HEADINGS, PAGE_CONTENT, Part};
use crate::terms::Language;
use crate::zone::Zone;
use crate::{Control, Error, Result, columns};

/// Adds a document for each row of `page_content`, with the page's visible text.
pub(crate) fn add_content(part: &Part, index: &mut IndexBuilder, control: Control<'_>) -> Result<()> {
    let mut headings = HashMap::<PageId, HashSet<String>>::default();
    for_each_text(part, HEADINGS, |page, text| headings.entry(page).or_default().extend([text.to_owned()]))?;
    let Some(table) = part.table(PAGE_CONTENT) else { return Ok(()) };
    part.segment.try_for_each::<columns::content::Reader, Error>(table, |row| {
        control.check()?;
        let (page, language) = (page_id(part, row.page_id)?, Language::with_tag(row.detected_lang.or(row.lang)));
        let mut main_lines = row.main_text.into_iter().flat_map(|text| text.split('\n')).peekable();
        let (headings, mut zones, mut span, mut end) = (headings.get(&page), Vec::new(), None::<Range<u32>>, 0);
        for line in row.text.split('\n') {
            let (start, is_main) = (end, main_lines.next_if_eq(&line).is_some());
            end += line.len() + 1;
            if is_main {
                span.get_or_insert(start as u32..0).end = end as u32;
            }
            zones.push(match headings.is_some_and(|headings| headings.contains(line)) {
                true => (end, Zone::Heading),
                false => (end, if is_main { Zone::Main } else { Zone::Other }),
            });
        }
        index.add_text(row.text, language, &zones);
        index.finish_document(Document { language, span: span.unwrap_or_default(), ..Document::new(page) })
    })
}

/// Adds a document for each row of `pages`, with the page's title and description and, unless it is HTML, the texts of
/// its links. `language_of` gives the language of its content.
pub(crate) fn add_raw(
    part: &Part,
    language_of: impl Fn(PageId) -> Language,
    index: &mut IndexBuilder,
    control: Control<'_>,
) -> Result<()> {
    let mut dumps = HashMap::<PageId, Links>::default();
    part.segment.for_each::<columns::pages::Reader>(&pages::TABLE, |row| {
        let page = (row.format != "html").then(|| page_id(part, row.page_id)).transpose()?;
        dumps.extend(page.map(|page| (page, Links::default())));
        Ok(())
    })?;
    if !dumps.is_empty() {
        read_links(part, &mut dumps)?;
    }
    part.segment.try_for_each::<columns::pages::Reader, Error>(&pages::TABLE, |row| {
        control.check()?;
        let page = page_id(part, row.page_id)?;
        let (dump, language) = (dumps.remove(&page).unwrap_or_default(), language_of(page));
        let texts = [(row.title, Zone::Title), (row.description, Zone::Main)];
        let links = dump.texts.split_terminator('\n').map(|text| (Some(text), Zone::Link));
        for (text, zone) in texts.into_iter().chain(links) {
            index.add_text(text.unwrap_or_default(), language, &[(usize::MAX, zone)]);
        }
        let address = row.url.map(Document::hash_of_address);
        index.finish_document(Document { language, address, span: dump.rows, ..Document::new(page) })
    })
}

#[derive(Default)]
struct Links {
    /// One to a line.
    texts: String,
    rows: Range<u32>,
}

fn read_links(part: &Part, dumps: &mut HashMap<PageId, Links>) -> pagelake_store::Result<()> {
    let mut row_count = 0;
    for_each_text(part, &links::TABLE.name, |page, text| {
        row_count += 1;
        if let Some(dump) = dumps.get_mut(&page) {
            dump.rows = if dump.rows.is_empty() { row_count - 1 } else { dump.rows.start }..row_count;
            dump.texts.extend([text, "\n"]);
        }
    })
}

fn for_each_text(part: &Part, table: &str, mut take: impl FnMut(PageId, &str)) -> pagelake_store::Result<()> {
    let Some(table) = part.table(table) else { return Ok(()) };
    part.segment
        .for_each::<columns::texts::Reader>(table, |row| page_id(part, row.page_id).map(|it| take(it, row.text)))
}

fn page_id(part: &Part, id: &str) -> pagelake_store::Result<PageId> {
    id.parse().map_err(|cause: &str| part.segment.damaged(cause))
}
