//! The changes that a merge makes to its parts' rows, and finding the segments that they fall in.

use std::sync::Mutex;

use foldhash::HashSet;
use pagelake_parse::PageId;
use pagelake_schemas::{RAW, REJECTS, TableGroup};
use pagelake_store::{Result, Segment, Transaction};
use serde::{Deserialize, Serialize};

use super::groups::Groups;
use super::parts::{PartNumber, Parts};
use super::rewrite::{Edit, Rewriter};
use crate::fetches::FetchEvent;
use crate::panics::unpoisoned;

/// A fetch as one part has it.
#[derive(Clone, Deserialize, Serialize)]
pub(super) struct PartFetch {
    pub(super) part: PartNumber,
    pub(super) event: FetchEvent,
}

#[derive(Deserialize, Serialize)]
enum Fact {
    Edit(Edit),
    /// The key is in this one of the [`Edits::edited_segments`].
    InSegment(usize),
}

/// An index into [`Parts::groups`], and a part.
type GroupOfPart = (usize, PartNumber);

pub(super) struct Edits<'a> {
    parts: &'a Parts,
    by_key: Groups<(GroupOfPart, String), Fact>,
    edited: Mutex<HashSet<GroupOfPart>>,
}

impl<'a> Edits<'a> {
    pub(super) fn new(parts: &'a Parts) -> Self {
        Self { parts, by_key: Groups::new(), edited: Mutex::default() }
    }

    fn add(&self, group: &TableGroup, part: PartNumber, key: impl ToString, edit: Edit) -> Result<()> {
        let Some(group) = self.parts.groups.iter().position(|it| it.name == group.name) else { return Ok(()) };
        unpoisoned(self.edited.lock()).insert((group, part));
        self.by_key.add(&((group, part), key.to_string()), &Fact::Edit(edit))
    }

    /// Removes a part's copy of a page from the raw and the derived tables.
    pub(super) fn remove_page(&self, part: PartNumber, page: PageId) -> Result<()> {
        let derived = self.parts.extractors.all.iter().flat_map(|extractor| extractor.groups());
        derived.chain([&*RAW]).try_for_each(|group| self.add(group, part, page, Edit::Remove))
    }

    pub(super) fn remove_fetch(&self, fetch: &PartFetch) -> Result<()> {
        self.add(&self.parts.fetches, fetch.part, fetch.event.id, Edit::Remove)
    }

    pub(super) fn remove_reject(&self, part: PartNumber, source: &str) -> Result<()> {
        self.add(&REJECTS, part, source, Edit::Remove)
    }

    /// Stores the page that a revisit now has.
    pub(super) fn set_page(&self, PartFetch { part, event }: &PartFetch) -> Result<()> {
        self.add(&self.parts.fetches, *part, event.id, Edit::SetPage(event.page, event.is_cut))
    }

    /// Removes a page's rows from an extractor's tables of best captures.
    pub(super) fn demote(&self, extractor: usize, part: PartNumber, page: PageId) -> Result<()> {
        self.add(&self.parts.extractors.all[extractor].best, part, page, Edit::Remove)
    }

    /// Gives it rows there: those that its capture saved, or else from the raw tables.
    pub(super) fn promote(&self, extractor: usize, part: PartNumber, page: PageId, url: Option<String>) -> Result<()> {
        self.add(&self.parts.extractors.all[extractor].every, part, page, Edit::Promote(extractor, url.clone()))?;
        self.add(&RAW, part, page, Edit::Promote(extractor, url))
    }

    /// Adds every segment of the parts to `output`, with its edits made.
    pub(super) fn apply(self, output: &mut Transaction<'_>) -> Result<()> {
        let segments = self.edited_segments(output);
        self.parts.in_parallel(&segments.iter().enumerate().collect::<Vec<_>>(), |&(number, (of, segment))| {
            segment.for_each_key(|key| self.by_key.add(&(*of, key.to_owned()), &Fact::InSegment(number)))
        })?;
        let (by_segment, mut keeps_rows) = (Groups::new(), vec![false; segments.len()]);
        self.by_key.for_each(|(_, key), facts| {
            let number = |fact: &Fact| if let Fact::InSegment(number) = *fact { Some(number) } else { None };
            let Some(number) = facts.iter().find_map(number) else { return Ok(()) };
            let edit = |fact| if let Fact::Edit(edit) = fact { Some(edit) } else { None };
            let mut edits: Vec<Edit> = facts.into_iter().filter_map(edit).collect();
            if edits.contains(&Edit::Remove) {
                edits = vec![Edit::Remove];
            } else {
                keeps_rows[number] = true;
            }
            edits.into_iter().try_for_each(|edit| by_segment.add(&number, &(key.clone(), edit)))
        })?;

        let mut rewriter = Rewriter::new(self.parts, output);
        by_segment.for_each(|number: usize, edits| {
            let (_, segment) = &segments[number];
            if std::mem::take(&mut keeps_rows[number]) { rewriter.add(segment, edits) } else { Ok(()) }
        })?;
        rewriter.finish()?;
        let unchanged = segments.into_iter().zip(keeps_rows).filter(|&(_, keeps_rows)| keeps_rows);
        unchanged.for_each(|((_, segment), _)| output.add(segment));
        Ok(())
    }

    /// The segments that an edit may fall in. The others are added to `output`, unread.
    fn edited_segments(&self, output: &mut Transaction<'_>) -> Vec<(GroupOfPart, Segment)> {
        let (edited, mut segments) = (unpoisoned(self.edited.lock()), Vec::new());
        for (number, group) in self.parts.groups.iter().enumerate() {
            for part in self.parts.numbers() {
                for segment in self.parts.segments(part, group) {
                    if edited.contains(&(number, part)) {
                        segments.push(((number, part), segment));
                    } else {
                        output.add(segment);
                    }
                }
            }
        }
        segments
    }
}
