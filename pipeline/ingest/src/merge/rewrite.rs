//! Makes the edits that fall in one segment.

use std::collections::BTreeMap;
use std::slice;

use foldhash::{HashMap, HashSet};
use pagelake_parse::PageId;
use pagelake_schemas::pages;
use pagelake_store::{Keys, Result, Segment, Transaction, cores};
use serde::{Deserialize, Serialize};

use super::parts::Parts;
use crate::commit::warn_of_missing_rows;
use crate::derive::{from_stored, parse_id, saved_rows};
use crate::fetches::{encode, fetches_in};

/// What happens to the rows of one key in one table group of one part.
#[derive(Deserialize, PartialEq, Serialize)]
pub(super) enum Edit {
    Remove,
    /// A revisit gets a page, which may be cut short.
    SetPage(Option<PageId>, bool),
    /// The page gets rows in an extractor's tables of best captures, as for this address if it has one.
    Promote(usize, Option<String>),
}

pub(super) struct Rewriter<'a, 'w> {
    parts: &'a Parts,
    output: &'a mut Transaction<'w>,
    /// Segments with the keys that they lose. Several are rewritten at once, to use all cores.
    pending: Vec<(Segment, Keys)>,
    /// The promoted pages, with their extractors, that have no stored HTML; and those that have saved rows.
    without_html: HashSet<(usize, PageId)>,
    restored: HashSet<(usize, PageId)>,
}

impl<'a, 'w> Rewriter<'a, 'w> {
    pub(super) fn new(parts: &'a Parts, output: &'a mut Transaction<'w>) -> Self {
        Self { parts, output, pending: Vec::new(), without_html: HashSet::default(), restored: HashSet::default() }
    }

    /// Adds a segment to the output, with the edits of some of its keys.
    pub(super) fn add(&mut self, segment: &Segment, edits: Vec<(String, Edit)>) -> Result<()> {
        let (mut leaving, mut revisits) = (Vec::new(), HashMap::default());
        let mut promoted = BTreeMap::<usize, HashMap<PageId, Option<String>>>::new();
        for (key, edit) in edits {
            match edit {
                Edit::Remove => leaving.push(key),
                Edit::SetPage(page, is_cut) => _ = revisits.insert(key, (page, is_cut)),
                Edit::Promote(extractor, url) => {
                    promoted.entry(extractor).or_default().insert(parse_id(segment, &key)?, url);
                }
            }
        }
        for (&extractor, pages) in &promoted {
            let keys: Keys = pages.keys().collect();
            for piece in segment.parts()? {
                let mut has_any = false;
                piece.for_each_key(|key| {
                    has_any |= keys.contains(key);
                    Ok(())
                })?;
                if has_any {
                    self.promote(&piece, extractor, (pages, &keys))?;
                }
            }
        }
        if !revisits.is_empty() {
            let group = &self.parts.fetches;
            let mut fetches = fetches_in(group, segment, |row| revisits.contains_key(row.fetch_id))?;
            for event in fetches.iter_mut().map(|fetch| &mut fetch.event) {
                (event.page, event.is_cut) = revisits[&event.id.to_string()];
            }
            encode(self.output.writer(), group, &fetches)?.into_iter().for_each(|segment| self.output.add(segment));
        }
        self.pending.push((segment.clone(), leaving.iter().chain(revisits.keys()).collect()));
        if self.pending.len() >= 2 * cores() {
            self.output.add_without(std::mem::take(&mut self.pending))?;
        }
        Ok(())
    }

    /// `segment` has either the pages' raw rows or their captures.
    fn promote(
        &mut self,
        segment: &Segment,
        number: usize,
        (pages, keys): (&HashMap<PageId, Option<String>>, &Keys),
    ) -> Result<()> {
        let (writer, extractor) = (self.output.writer(), &self.parts.extractors.all[number]);
        if segment.row_count(&pages::TABLE) == 0 {
            let (best, restored) = saved_rows::restore_from(writer, extractor, segment, (pages, keys))?;
            self.restored.extend(restored.into_iter().map(|page| (number, page)));
            self.output.add(best);
            return Ok(());
        }
        let address_of = |page| pages.get(&page).cloned().flatten();
        let made = from_stored(writer, slice::from_ref(extractor), &[], segment, Some((keys, &address_of)))?;
        let left_out: Keys = made.without_html.iter().collect();
        self.pending.extend(made.derived.into_iter().map(|derived| (derived.best, left_out.clone())));
        self.without_html.extend(made.without_html.into_iter().map(|page| (number, page)));
        Ok(())
    }

    pub(super) fn finish(self) -> Result<()> {
        warn_of_missing_rows(&self.without_html.difference(&self.restored).map(|&(_, page)| page).collect::<Vec<_>>());
        self.output.add_without(self.pending)
    }
}
