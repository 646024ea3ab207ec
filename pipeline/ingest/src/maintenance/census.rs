//! Comparing the pages that a damaged lake still has with those that its other tables name, in bounded memory.
//!
//! Each pass reads the tables for one share of the page ids, and keeps only the pages on which they disagree.

use foldhash::{HashMap, HashSet};
use pagelake_parse::{Format, PageId};
use pagelake_schemas::{FORGOTTEN, PAGE_LOG, RAW, fetch_events, fetch_group, links, meta, page_html, page_urls, pages};
use pagelake_source::InputTable;
use pagelake_store::{Result, Segment, Survey};

use crate::derive::parse_id;
use crate::page_log;

/// The most memory that a page takes in a pass, in a hash table that has just grown.
const BYTES_PER_PAGE: u64 = 128;

#[derive(Default)]
pub(super) struct Census {
    /// How many pages stay.
    pub(super) present: u64,
    /// Whether some of those are HTML that is not stored.
    pub(super) lacks_html: bool,
    /// The parts of the raw tables whose files are intact, but whose rows disagree or repeat another's pages.
    pub(super) inconsistent: Vec<Segment>,
    /// The parts that do not stay, damaged ones included.
    pub(super) dropped: Vec<Segment>,
    /// The pages that do not stay, and that a dropped part, a fetch or an input names.
    pub(super) absent: HashSet<PageId>,
    /// The pages that do not stay, and that the log shows as present.
    pub(super) unlogged_removals: Vec<PageId>,
    /// If `_forgotten` is damaged: the pages that do not stay, and that the log shows as removed.
    pub(super) logged_removals: HashSet<PageId>,
    /// The pages that stay, and that the log does not show as present.
    pub(super) unlogged: Vec<PageId>,
    /// The pages that stay and have an address, but no fetch of their own.
    pub(super) unfetched: HashSet<PageId>,
}

/// What the tables say of one page.
#[derive(Default)]
struct Mentions {
    is_present: bool,
    lacks_fetch: bool,
    is_named: bool,
    /// The last entry that is left of it in the log: the version, and whether the lake then had it.
    logged: Option<(u64, bool)>,
}

/// The page ids that one pass is for, and what is known of them so far.
struct Share {
    index: u64,
    count: u64,
    pages: HashMap<PageId, Mentions>,
}

impl Share {
    fn has(&self, page: PageId) -> bool {
        u128::from(page) as u64 % self.count == self.index
    }

    fn note(&mut self, page: PageId, note: impl FnOnce(&mut Mentions)) {
        if self.has(page) {
            note(self.pages.entry(page).or_default());
        }
    }

    /// Notes a part's pages as present. If an earlier part has one of them, it notes nothing and returns false.
    fn add_part(&mut self, part: &Segment) -> Result<bool> {
        let mut pages = ids_in(part)?;
        pages.retain(|&(page, _)| self.has(page));
        let is_new = pages.iter().all(|(page, _)| !self.pages.contains_key(page));
        let present = |(page, lacks_fetch)| (page, Mentions { is_present: true, lacks_fetch, ..Mentions::default() });
        self.pages.extend(pages.into_iter().filter(|_| is_new).map(present));
        Ok(is_new)
    }
}

/// Each page of a raw part, and whether it has an address.
fn ids_in(part: &Segment) -> Result<Vec<(PageId, bool)>> {
    let mut pages = Vec::new();
    part.for_each::<page_urls::Reader>(&pages::TABLE, |row| {
        pages.push((parse_id(part, row.page_id)?, row.url.is_some()));
        Ok(())
    })?;
    Ok(pages)
}

impl Census {
    pub(super) fn of(survey: &Survey, inputs: &InputTable, memory_bytes: usize) -> Result<Self> {
        let (version, fetches) = (&survey.version, fetch_group(survey.version.groups()));
        let (mut census, mut staying) = (Self::default(), Vec::new());
        for part in Segment::parts_of(&survey.sound_segments(&RAW))? {
            if census.is_consistent(&part)? { staying.push(part) } else { census.inconsistent.push(part) }
        }
        let all_parts: Vec<Segment> = version.segments(&RAW).iter().flat_map(Segment::parts).flatten().collect();
        let (log, fetch_segments) = (survey.sound_segments(&PAGE_LOG), survey.sound_segments(fetches));
        let wants_removals = survey.has_lost_rows(&FORGOTTEN);
        let most_pages = version.rows(&pages::TABLE.name).max(version.rows(&PAGE_LOG.tables[0].name));
        let (count, mut index) = (most_pages * BYTES_PER_PAGE / memory_bytes.max(1 << 20) as u64 + 1, 0);
        while index < count {
            let (mut share, before) = (Share { index, count, pages: HashMap::default() }, staying.len());
            for part in std::mem::take(&mut staying) {
                if share.add_part(&part)? { staying.push(part) } else { census.inconsistent.push(part) }
            }
            if staying.len() < before && index > 0 {
                // The earlier passes have counted pages that no longer stay.
                let Self { lacks_html, inconsistent, .. } = census;
                (census, index) = (Self { lacks_html, inconsistent, ..Self::default() }, 0);
                continue;
            }
            let kept: HashSet<String> = staying.iter().map(Segment::content_id).collect();
            census.dropped = all_parts.iter().filter(|part| !kept.contains(&part.content_id())).cloned().collect();
            // The file of `pages` may be the damaged one.
            let of_dropped = census.dropped.iter().flat_map(ids_in).flatten().map(|(page, _)| page);
            for page in of_dropped.chain(inputs.iter().filter_map(|(_, input)| input.page)) {
                share.note(page, |it| it.is_named = true);
            }
            page_log::for_each(&log, |version, page, is_present| {
                share.note(page, |it| it.logged = it.logged.max(Some((version, is_present))));
            })?;
            for segment in &fetch_segments {
                segment.for_each::<fetch_events::Reader>(&fetches.tables[0], |row| {
                    if let Some(page) = row.page_id {
                        let note = |it: &mut Mentions| {
                            (it.is_named, it.lacks_fetch) = (true, it.lacks_fetch && row.is_revisit)
                        };
                        share.note(parse_id(segment, page)?, note);
                    }
                    Ok(())
                })?;
            }
            share.pages.into_iter().for_each(|(page, mentions)| census.record(page, &mentions, wants_removals));
            index += 1;
        }
        Ok(census)
    }

    /// Whether a raw part has each page once, with as many rows in `meta` and `links` as it states.
    fn is_consistent(&mut self, part: &Segment) -> Result<bool> {
        let (mut ids, mut counts, mut html_pages) = (HashSet::default(), [0; 2], 0);
        part.for_each::<pages::Reader>(&pages::TABLE, |row| {
            ids.insert(parse_id(part, row.page_id)?);
            counts = [counts[0] + row.n_meta as u64, counts[1] + row.n_links as u64];
            html_pages += u64::from(row.format == Format::Html.name());
            Ok(())
        })?;
        let rows = [&pages::TABLE, &meta::TABLE, &links::TABLE].map(|table| part.row_count(table));
        let is_consistent = rows == [ids.len() as u64, counts[0], counts[1]];
        self.lacks_html |= is_consistent && part.row_count(&page_html::TABLE) < html_pages;
        Ok(is_consistent)
    }

    fn record(&mut self, page: PageId, mentions: &Mentions, wants_removals: bool) {
        let is_logged = mentions.logged.map(|(_, is_present)| is_present);
        if mentions.is_present {
            self.present += 1;
            self.unlogged.extend((is_logged != Some(true)).then_some(page));
            self.unfetched.extend(mentions.lacks_fetch.then_some(page));
        } else {
            self.absent.extend(mentions.is_named.then_some(page));
            self.unlogged_removals.extend((is_logged == Some(true)).then_some(page));
            self.logged_removals.extend((wants_removals && is_logged == Some(false)).then_some(page));
        }
    }
}
