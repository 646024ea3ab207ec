//! Gives each revisit the page of its original, whichever part has that.

use pagelake_parse::PageId;
use pagelake_store::Result;
use serde::{Deserialize, Serialize};

use super::edits::{Edits, PartFetch};
use super::groups::Groups;
use crate::fetches::{FetchEvent, FetchId, Originals};

/// The ways in which a revisit names its original. An earlier one takes precedence.
#[derive(Clone, Copy, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
enum Reference {
    RecordId,
    Url,
    Digest,
}

#[derive(Deserialize, Serialize)]
enum Fact {
    Revisit(PartFetch),
    /// The page of the original that one reference leads to, and whether that is cut short.
    Original(Reference, Option<PageId>, bool),
}

pub(super) struct Revisits {
    /// The revisits that use each reference, and the responses that answer to it.
    by_reference: Groups<(Reference, String), FetchEvent>,
    by_revisit: Groups<FetchId, Fact>,
}

impl Revisits {
    pub(super) fn new() -> Self {
        Self { by_reference: Groups::new(), by_revisit: Groups::new() }
    }

    /// Takes any fetch. Those that [borrow a page](FetchEvent::borrows_page) come back from `resolve`.
    pub(super) fn add(&self, fetch: &PartFetch) -> Result<()> {
        let event = &fetch.event;
        let (record_id, url) = match &event.revisit {
            Some(revisit) if event.borrows_page() => {
                self.by_revisit.add(&event.id, &Fact::Revisit(fetch.clone()))?;
                (revisit.record_id.as_ref(), revisit.url.as_ref())
            }
            None if event.page.is_some() => (event.record_id.as_ref(), Some(&event.url)),
            _ => return Ok(()),
        };
        let digest = event.payload_digest.as_ref();
        for (reference, value) in [(Reference::RecordId, record_id), (Reference::Url, url), (Reference::Digest, digest)]
        {
            value.map_or(Ok(()), |value| self.by_reference.add(&(reference, value.clone()), event))?;
        }
        Ok(())
    }

    pub(super) fn resolve(self, edits: &Edits<'_>, mut take: impl FnMut(PartFetch) -> Result<()>) -> Result<()> {
        self.by_reference.for_each(|(reference, _), events| {
            let mut originals = None;
            for revisit in events.iter().filter(|event| event.revisit.is_some()) {
                let originals = originals.get_or_insert_with(|| Originals::new(events.iter()));
                let original = match reference {
                    Reference::RecordId => originals.with_id_in(revisit),
                    Reference::Url => originals.named_by(revisit),
                    Reference::Digest => originals.of(revisit),
                };
                let fact = original.map(|original| Fact::Original(reference, original.page, original.is_cut));
                fact.map_or(Ok(()), |fact| self.by_revisit.add(&revisit.id, &fact))?;
            }
            Ok(())
        })?;
        self.by_revisit.for_each(|_, facts| {
            let original = |fact: &Fact| {
                if let Fact::Original(by, page, is_cut) = *fact { Some((by, page, is_cut)) } else { None }
            };
            let original = facts.iter().filter_map(original).min();
            for fact in facts {
                let Fact::Revisit(mut revisit) = fact else { continue };
                if let Some((_, page, is_cut)) = original.filter(|&(_, page, _)| page != revisit.event.page) {
                    (revisit.event.page, revisit.event.is_cut) = (page, is_cut);
                    edits.set_page(&revisit)?;
                }
                take(revisit)?;
            }
            Ok(())
        })
    }
}
