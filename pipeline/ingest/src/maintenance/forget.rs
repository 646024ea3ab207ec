//! `forget`: removing pages and fetches from a lake and blocking their return, and undoing the block.

use std::collections::{BTreeSet, HashMap, HashSet};

use pagelake_parse::PageId;
use pagelake_schemas::{
    FORGOTTEN, FORGOTTEN_URLS, INPUTS, RAW, Table, fetch_group, forgotten, forgotten_urls, page_urls, pages,
};
use pagelake_store::{Error, Result, Segment, Version, Writer, cores, map_in_parallel};

use super::upgrade::begin_upgraded;
use crate::IngestSettings;
use crate::commit::{self, LakeHints};
use crate::derive::parse_id;
use crate::fetches::{FetchEvent, events_in};
use crate::ledger::{Change, comparable, load_inputs};

/// Selects pages.
#[derive(Clone, Debug, Default)]
pub struct Selector {
    /// Those with any of these ids,
    pub ids: HashSet<PageId>,
    /// and every capture of any of these addresses, however it is spelled, and with or without a fragment, a final
    /// `/` or a secret.
    pub urls: Vec<String>,
}

/// A page that is, or is to be, forgotten.
#[derive(Clone, Debug)]
pub struct ForgottenPage {
    /// Its id.
    pub id: PageId,
    /// Its address.
    pub url: Option<String>,
}

/// What a [`Selector`] finds.
#[derive(Clone, Debug, Default)]
pub struct Selected {
    /// The pages.
    pub pages: Vec<ForgottenPage>,
    /// How many fetches of the addresses gave no page.
    pub other_fetches: usize,
    /// The addresses that are blocked, or are to be.
    pub urls: BTreeSet<String>,
}

impl Selected {
    /// Whether nothing was found.
    pub fn is_empty(&self) -> bool {
        self.pages.is_empty() && self.other_fetches == 0 && self.urls.is_empty()
    }
}

/// Finds what a selector selects, and remembers that for each segment.
struct Search<'a> {
    ids: &'a HashSet<PageId>,
    urls: BTreeSet<String>,
    fetches: HashMap<String, Vec<FetchEvent>>,
    /// The pages that were fetched from one of the addresses. They may have another address in `pages`.
    fetched: HashSet<PageId>,
    pages: HashMap<String, Vec<ForgottenPage>>,
}

impl<'a> Search<'a> {
    fn new(selector: &'a Selector) -> Self {
        let (fetches, fetched, pages) = Default::default();
        Self {
            ids: &selector.ids,
            urls: selector.urls.iter().map(|url| comparable(url)).collect(),
            fetches,
            fetched,
            pages,
        }
    }

    fn has_url(&self, url: &str) -> bool {
        !self.urls.is_empty() && self.urls.contains(&comparable(url))
    }

    fn pages_in(&self, segment: &Segment, table: &Table) -> Result<Vec<ForgottenPage>> {
        let mut found = Vec::new();
        segment.for_each::<page_urls::Reader>(table, |row| {
            let id = parse_id(segment, row.page_id)?;
            if self.ids.contains(&id) || self.fetched.contains(&id) || row.url.is_some_and(|url| self.has_url(url)) {
                found.push(ForgottenPage { id, url: row.url.map(str::to_owned) });
            }
            Ok(())
        })?;
        Ok(found)
    }

    /// The selected pages of a version, and the fetches of the addresses.
    fn run(&mut self, version: &Version) -> Result<(Vec<ForgottenPage>, Vec<FetchEvent>)> {
        let (group, mut known) = (fetch_group(version.groups()), std::mem::take(&mut self.fetches));
        let segments = if self.urls.is_empty() { Vec::new() } else { version.parts(group)? };
        let fetches = read_all(&segments, &mut known, |it| events_in(group, it, |row| self.has_url(row.url)))?;
        self.fetches = known;
        let fetched: HashSet<PageId> = fetches.iter().filter_map(|fetch| fetch.page).collect();
        let mut known = if fetched == self.fetched { std::mem::take(&mut self.pages) } else { HashMap::new() };
        self.fetched = fetched;
        let pages = read_all(&version.parts(&RAW)?, &mut known, |raw| self.pages_in(raw, &pages::TABLE))?;
        self.pages = known;
        Ok((pages, fetches))
    }

    fn selected(self, pages: Vec<ForgottenPage>, fetches: &[FetchEvent]) -> Selected {
        Selected { pages, other_fetches: fetches.iter().filter(|fetch| fetch.page.is_none()).count(), urls: self.urls }
    }
}

/// What `read` finds in all the segments. `known` has the results for earlier ones, by their content ids.
fn read_all<T: Clone + Send>(
    segments: &[Segment],
    known: &mut HashMap<String, Vec<T>>,
    read: impl Fn(&Segment) -> Result<Vec<T>> + Sync,
) -> Result<Vec<T>> {
    let unknown: Vec<_> = segments.iter().filter(|segment| !known.contains_key(&segment.content_id())).collect();
    for (segment, found) in unknown.iter().zip(map_in_parallel(&unknown, cores(), |segment| read(segment))) {
        known.insert(segment.content_id(), found?);
    }
    Ok(segments.iter().flat_map(|segment| known[&segment.content_id()].clone()).collect())
}

/// What [`forget`] would remove from a version or a snapshot.
pub fn find_stored(version: &Version, selector: &Selector) -> Result<Selected> {
    let mut search = Search::new(selector);
    let (pages, fetches) = search.run(version)?;
    Ok(search.selected(pages, &fetches))
}

/// What [`undo_forget`] would unblock: the selected pages, and the selected addresses with those of the pages.
pub fn find_blocked(version: &Version, selector: &Selector) -> Result<Selected> {
    let (search, mut found) = (Search::new(selector), Selected::default());
    for segment in version.segments(&FORGOTTEN) {
        found.pages.extend(search.pages_in(&segment, &forgotten::TABLE)?);
    }
    let of_pages: HashSet<String> = found.pages.iter().filter_map(|page| page.url.as_deref()).map(comparable).collect();
    for segment in version.segments(&FORGOTTEN_URLS) {
        segment.for_each::<forgotten_urls::Reader>(&forgotten_urls::TABLE, |row| {
            found
                .urls
                .extend((search.urls.contains(row.url) || of_pages.contains(row.url)).then(|| row.url.to_owned()));
            Ok(())
        })?;
    }
    Ok(found)
}

/// Removes the selected pages and fetches from every table and blocks their return, in one commit. The next-best
/// capture of each entity takes over. The selected addresses are blocked for later captures too. The caller must then
/// refresh the tables defined by SQL.
pub fn forget(writer: &Writer, settings: &IngestSettings, selector: &Selector) -> Result<Selected> {
    // Everything whose cost grows with the lake is read before the commit lock is taken, so a daemon does not wait for it.
    let (start, mut search) = (writer.lake().pin()?, Search::new(selector));
    search.run(&start)?;
    let extractors = settings.extractors.for_lake(start.groups());
    commit::index_captures(writer, &start, &extractors);
    for group in start.groups().iter().filter(|group| group.extractor().is_some() || group.name == RAW.name) {
        writer.index(&start.segments(group), &group.key_column)?;
    }
    let follows_fetches = extractors.all.iter().any(|extractor| extractor.best.follows_fetches());
    for column in ["fetch_id", "page_id"].into_iter().chain(follows_fetches.then_some("url")) {
        writer.index(&start.segments(fetch_group(start.groups())), column)?;
    }

    let (mut transaction, extractors) = begin_upgraded(writer, settings, &extractors)?;
    let (pages, fetches) = search.run(transaction.base())?;
    let (removed, removed_fetches) = (pages.iter().map(|it| it.id).collect(), fetches.iter().map(|it| it.id).collect());
    let mut change = Change { removed, removed_fetches, ..Change::default() };
    let hints = LakeHints { may_have_entity: &|_, _| true, may_have_revisits: false };
    let written = commit::write_pages(&mut transaction, &extractors, &mut change, &[], &hints)?;
    if let Some(page) = written.underivable.first() {
        return Err(Error::CannotTakeOver(page.to_string()));
    }
    // The ids keep out revisits, whose records do not have the page, and spare a daemon reading all fetches again.
    let (mut of_pages, mut of_urls) = (HashMap::<_, Vec<String>>::new(), HashMap::<_, Vec<String>>::new());
    for fetch in written.fetches.dropped() {
        match fetch.page {
            Some(page) => of_pages.entry(page).or_default().push(fetch.id.to_string()),
            None => of_urls.entry(comparable(&fetch.url)).or_default().push(fetch.id.to_string()),
        }
    }
    // A page is listed under the address that it was forgotten by, so that `--undo` with that address finds it.
    let selected_by: HashMap<_, _> = fetches.iter().map(|fetch| (fetch.page, &*fetch.url)).collect();
    let ids: Vec<String> = pages.iter().map(|page| page.id.to_string()).collect();
    let rows = pages.iter().zip(&ids).map(|(page, page_id)| forgotten::Row {
        page_id,
        url: selected_by.get(&Some(page.id)).copied().or(page.url.as_deref()),
        fetches: Some(as_list(of_pages.get(&page.id))),
    });
    transaction.add_rows(&FORGOTTEN, &rows.collect::<Vec<_>>())?;
    let blocked = find_blocked(transaction.base(), selector)?.urls;
    let urls: Vec<_> = search
        .urls
        .difference(&blocked)
        .map(|url| forgotten_urls::Row { url, fetches: as_list(of_urls.get(url)) })
        .collect();
    transaction.add_rows(&FORGOTTEN_URLS, &urls)?;
    transaction.mark_as_purge();
    transaction.commit()?;
    Ok(search.selected(pages, &fetches))
}

fn as_list(ids: Option<&Vec<String>>) -> Vec<&str> {
    ids.into_iter().flatten().map(String::as_str).collect()
}

/// Lifts the block on the selected pages and addresses. Their records return when their inputs are next scanned.
pub fn undo_forget(writer: &Writer, settings: &IngestSettings, selector: &Selector) -> Result<Selected> {
    let (mut transaction, _) = begin_upgraded(writer, settings, &settings.extractors)?;
    let found = find_blocked(transaction.base(), selector)?;
    if !found.is_empty() {
        let mut inputs = load_inputs(&transaction.segments(&INPUTS))?;
        let pages: HashSet<PageId> = found.pages.iter().map(|page| page.id).collect();
        // Any container may hold one of them, and a file whose page the lake has may be at a blocked address.
        inputs.reset_where(|input| {
            input.page.is_none_or(|page| pages.contains(&page) || (!found.urls.is_empty() && !input.is_loaded_whole()))
        });
        let change = Change { inputs: inputs.take_changes(), ..Change::default() };
        commit::write_inputs(&mut transaction, &inputs, &change)?;
        transaction.remove(&FORGOTTEN, &pages.iter().collect())?;
        transaction.remove(&FORGOTTEN_URLS, &found.urls.iter().collect())?;
        transaction.commit()?;
    }
    Ok(found)
}
