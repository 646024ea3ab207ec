//! Making the fetch of one record of an input.

use pagelake_extractor::{RemovedSecrets, stored_address};
use pagelake_parse::{Envelope, Micros, PageId};

use super::in_flight::InFlight;
use crate::Ingester;
use crate::fetches::{Fetch, Outcome, RecordPlace, Sighting};

/// One record of an input that is being read.
#[derive(Clone, Copy)]
pub(super) struct RecordFetch<'a> {
    pub(super) ingester: &'a Ingester,
    pub(super) input: &'a InFlight,
    pub(super) place: &'a RecordPlace,
    pub(super) envelope: &'a Envelope,
}

/// What parsing and redacting a page has shown of its fetch.
pub(super) struct PageOrigin {
    /// Its [`stored_address`], from before the page was redacted.
    pub(super) url: Option<String>,
    pub(super) captured_at: Option<Micros>,
    pub(super) secrets: RemovedSecrets,
}

impl<'a> RecordFetch<'a> {
    fn sighting(self, url: String, captured_at: Option<Micros>, outcome: Outcome, is_known_page: bool) -> Sighting<'a> {
        let (exchange, place) = (self.envelope.exchange.as_deref(), self.place);
        Sighting { url, captured_at, exchange, outcome, place, edition: self.input.edition_of(place, is_known_page) }
    }

    fn fetch(self, sighting: Sighting<'_>, secrets: &RemovedSecrets) -> Fetch {
        self.input.note_edition(&sighting);
        sighting.into_fetch(&self.input.name, &self.ingester.redaction, secrets)
    }

    /// For a record that gave no page. `None` if it has no address, or is a rejected dump that shows no response.
    pub(super) fn without_page(self, outcome: Outcome) -> Option<Fetch> {
        let Envelope { url, captured_at, exchange, .. } = self.envelope;
        let url = url.as_deref().filter(|_| exchange.is_some() || outcome == Outcome::NoPage)?;
        Some(self.fetch(self.sighting(stored_address(url), *captured_at, outcome, false), &RemovedSecrets::default()))
    }

    /// For a record that gave a page, new or known. `None` if that has no address.
    pub(super) fn with_page(self, page: PageId, origin: PageOrigin, is_known_page: bool) -> Option<Fetch> {
        let sighting = self.sighting(origin.url?, origin.captured_at, Outcome::Page(page), is_known_page);
        Some(self.fetch(sighting, &origin.secrets))
    }

    /// Whether the envelope alone shows that the lake has this fetch of a known page, which then need not be parsed.
    pub(super) fn is_repeat_of(self, page: PageId) -> bool {
        let Some(url) = self.envelope.url.as_deref().map(stored_address) else { return false };
        let sighting = self.sighting(url, self.envelope.captured_at, Outcome::Page(page), true);
        let is_repeat = self.ingester.ledger().has_fetch(sighting.id());
        if is_repeat {
            self.input.note_edition(&sighting);
        }
        is_repeat
    }
}
