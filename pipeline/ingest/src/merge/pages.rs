//! Keeps one copy of each page that no part has forgotten, with its fetches, and writes `page_log`.

use std::cmp::Reverse;

use foldhash::HashSet;
use pagelake_parse::PageId;
use pagelake_schemas::{PAGE_LOG, RAW, page_copies, pages};
use pagelake_store::{MergeKey, Result, Transaction};
use serde::{Deserialize, Serialize};

use super::best::{Best, PartCapture};
use super::edits::{Edits, PartFetch};
use super::groups::Groups;
use super::latest::Latest;
use super::parts::{PartNumber, Parts};
use super::rejects::Rejects;
use crate::commit::captures_in;
use crate::derive::parse_id;
use crate::ledger::comparable;
use crate::page_log::{self, PageChange};

/// What became of the parts' pages. A page counts once for each part that has it.
#[derive(Debug, Default)]
pub struct PageCounts {
    /// In the output.
    pub kept: u64,
    /// Left out, because the output has another part's copy.
    pub duplicate: u64,
    /// Left out, because a part has forgotten the page or its address.
    pub forgotten: u64,
}

#[derive(Deserialize, Serialize)]
enum Fact {
    Copy { part: PartNumber, parser_version: i32 },
    Fetch(PartFetch),
    Capture(PartCapture),
    Forgotten,
}

pub(super) struct Pages<'a> {
    parts: &'a Parts,
    edits: &'a Edits<'a>,
    latest: &'a Latest<'a>,
    facts: Groups<PageId, Fact>,
    /// The hashes of the addresses that a part blocks.
    forgotten_urls: HashSet<u128>,
}

impl<'a> Pages<'a> {
    pub(super) fn new(parts: &'a Parts, edits: &'a Edits<'a>, latest: &'a Latest<'a>) -> Self {
        Self { parts, edits, latest, facts: Groups::new(), forgotten_urls: HashSet::default() }
    }

    /// Every key must be noted before any page or fetch is added.
    pub(super) fn note_forgotten(&mut self, key: &MergeKey) -> Result<()> {
        match *key {
            MergeKey::ForgottenPage(page) => self.facts.add(&page.into(), &Fact::Forgotten)?,
            MergeKey::ForgottenUrl(hash) => _ = self.forgotten_urls.insert(hash),
            _ => {}
        }
        Ok(())
    }

    fn is_blocked(&self, url: &str) -> bool {
        !self.forgotten_urls.is_empty() && self.forgotten_urls.contains(&MergeKey::hash(&comparable(url)))
    }

    /// Reads the parts' pages and captures.
    pub(super) fn read(&self, rejects: &Rejects) -> Result<()> {
        self.parts.scan(&RAW, |part, segment| {
            segment.for_each::<page_copies::Reader>(&pages::TABLE, |row| {
                let page = parse_id(segment, row.page_id)?;
                if row.url.is_some_and(|url| self.is_blocked(url)) {
                    self.facts.add(&page, &Fact::Forgotten)?;
                }
                rejects.note_loaded(part, row.source, row.ingested_at)?;
                self.facts.add(&page, &Fact::Copy { part, parser_version: row.parser_version })
            })
        })?;
        for (extractor, registered) in self.parts.extractors.all.iter().enumerate() {
            let Some(table) = &registered.captures else { continue };
            self.parts.scan(&registered.every, |part, segment| {
                captures_in(segment, table, |_| true)?.into_iter().try_for_each(|capture| {
                    self.facts.add(&capture.rank.page.clone(), &Fact::Capture(PartCapture { part, extractor, capture }))
                })
            })?;
        }
        Ok(())
    }

    /// Takes a fetch that is no duplicate, with its final page.
    pub(super) fn add_fetch(&self, fetch: PartFetch) -> Result<()> {
        let is_blocked = self.is_blocked(&fetch.event.url);
        match fetch.event.page {
            Some(page) => {
                if is_blocked {
                    self.facts.add(&page, &Fact::Forgotten)?;
                }
                self.facts.add(&page, &Fact::Fetch(fetch))
            }
            None if is_blocked => self.edits.remove_fetch(&fetch),
            None => self.latest.add_fetch(None, &fetch.event),
        }
    }

    /// `block` is told of each forgotten page and of its revisits, so that later merges leave them out too.
    pub(super) fn decide(
        self,
        output: &mut Transaction<'_>,
        block: impl Fn(MergeKey) -> Result<()>,
    ) -> Result<PageCounts> {
        let Self { parts, edits, latest, facts, .. } = self;
        let (best, mut counts, mut log) = (Best::new(), PageCounts::default(), Vec::new());
        if parts.is_update {
            parts.segments(0, &PAGE_LOG).into_iter().for_each(|segment| output.add(segment));
        }
        facts.for_each(|page, facts| {
            let (mut copies, mut fetches, mut captures, mut is_forgotten) = (Vec::new(), Vec::new(), Vec::new(), false);
            for fact in facts {
                match fact {
                    Fact::Copy { part, parser_version } => copies.push((Reverse(parser_version), part)),
                    Fact::Fetch(fetch) => fetches.push(fetch),
                    Fact::Capture(capture) => captures.push(capture),
                    Fact::Forgotten => is_forgotten = true,
                }
            }
            let kept = copies.iter().min().filter(|_| !is_forgotten).map(|&(_, part)| part);
            for &(_, part) in copies.iter().filter(|&&(_, part)| Some(part) != kept) {
                edits.remove_page(part, page)?;
                *(if is_forgotten { &mut counts.forgotten } else { &mut counts.duplicate }) += 1;
            }
            counts.kept += u64::from(kept.is_some());
            if is_forgotten {
                block(MergeKey::ForgottenPage(page.into()))?;
                let mut revisits = fetches.iter().filter(|fetch| fetch.event.revisit.is_some());
                revisits.try_for_each(|fetch| block(MergeKey::ForgottenFetch(fetch.event.id.into())))?;
            }

            let (inferred, real): (Vec<_>, Vec<_>) = fetches.into_iter().partition(|fetch| fetch.event.is_inferred());
            let is_superseded = |inferred: &PartFetch| {
                real.iter().any(|real| real.part != inferred.part && real.event.supersedes(&inferred.event))
            };
            let (superseded, inferred): (Vec<_>, Vec<_>) = inferred.into_iter().partition(is_superseded);
            superseded.iter().try_for_each(|fetch| edits.remove_fetch(fetch))?;
            for fetch in inferred.into_iter().chain(real) {
                if is_forgotten { edits.remove_fetch(&fetch)? } else { latest.add_fetch(None, &fetch.event)? }
            }

            for capture in captures {
                let is_kept = Some(capture.part) == kept;
                if !parts.extractors.all[capture.extractor].best.follows_fetches() {
                    best.add(capture, is_kept)?;
                } else if is_kept {
                    latest.add_capture(capture)?;
                }
            }

            let was_in_output = parts.is_update && copies.iter().any(|&(_, part)| part == 0);
            log.extend(change(was_in_output, kept).map(|change| (page, change)));
            if log.len() as u64 == PAGE_LOG.segment_keys {
                page_log::write(output, std::mem::take(&mut log))?;
            }
            Ok(())
        })?;
        page_log::write(output, log)?;
        best.decide(edits)?;
        Ok(counts)
    }
}

/// What the output's log says of a page, given the part whose copy is kept.
fn change(was_in_output: bool, kept: Option<PartNumber>) -> Option<PageChange> {
    match (was_in_output, kept) {
        (false, Some(_)) => Some(PageChange::Added),
        (true, Some(1..)) => Some(PageChange::Replaced),
        (true, None) => Some(PageChange::Removed),
        (false, None) | (true, Some(0)) => None,
    }
}
