//! Making a fetch of what a record shows.

use pagelake_extractor::{Redaction, RemovedSecrets, stored_address, without_secrets};
use pagelake_parse::{Exchange, Micros, PageId, Revisit, absolute};
use pagelake_schemas::page_origins;

use super::id::FetchId;
use super::row::{Fetch, FetchEvent};

/// Where a record stands in its input.
#[derive(Debug)]
pub(crate) struct RecordPlace {
    /// As in [`RecordSink`](pagelake_source::RecordSink).
    pub(crate) member: String,
    /// From 0.
    pub(crate) position: u64,
    /// The input's modification time, or else when the record was read.
    pub(crate) input_time: Micros,
}

/// One record's evidence of a fetch.
pub(crate) struct Sighting<'a> {
    /// Its [`stored_address`], which does not depend on the settings for redaction.
    pub(crate) url: String,
    pub(crate) captured_at: Option<Micros>,
    pub(crate) exchange: Option<&'a Exchange>,
    pub(crate) outcome: Outcome,
    pub(crate) place: &'a RecordPlace,
    /// That of its input: see [`OpenInput::edition`](pagelake_source::OpenInput::edition).
    pub(crate) edition: i64,
}

/// What came of a record's body.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Outcome {
    Page(PageId),
    /// It may give a page later, under other limits or in another release.
    Rejected,
    NoPage,
}

impl Sighting<'_> {
    /// Part of the lake format: a change here would add every known fetch a second time.
    pub(crate) fn id(&self) -> FetchId {
        let no_exchange = Exchange::default();
        let exchange = self.exchange.unwrap_or(&no_exchange);
        // The only line of a JSON Lines file becomes its first member when the file grows.
        let member = if self.place.member.is_empty() { "!1" } else { &self.place.member };
        let (time, member) = self.captured_at.map_or((self.edition, member), |time| (time, ""));
        // A page is one fetch whether or not its status is known.
        let response = if self.outcome != Outcome::NoPage {
            String::new()
        } else {
            let location = exchange.location.as_deref().and_then(|location| absolute(&self.url, location));
            let (method, location) = (exchange.method.as_deref().unwrap_or("GET"), location.unwrap_or_default());
            format!("{method} {} {}", exchange.status.unwrap_or(0), without_secrets(&location))
        };
        let record_id = exchange.record_id.as_deref().unwrap_or_default();
        let facts =
            [self.url.as_bytes(), &time.to_le_bytes(), member.as_bytes(), record_id.as_bytes(), response.as_bytes()];
        self.page().into_iter().fold(FetchId::of(&facts), FetchId::toggle_page)
    }

    fn page(&self) -> Option<PageId> {
        if let Outcome::Page(page) = self.outcome { Some(page) } else { None }
    }

    /// `input` is the name of the record's input, and `of_page` what `redaction` has removed from its page.
    pub(crate) fn into_fetch(self, input: &str, redaction: &Redaction, of_page: &RemovedSecrets) -> Fetch {
        let (id, page) = (self.id(), self.page());
        let exchange = self.exchange.map(|it| redaction.response(&self.url, it, of_page)).unwrap_or_default();
        let revisit = |revisit: Revisit| Revisit { url: revisit.url.as_deref().map(stored_address), ..revisit };
        let mut url = self.url;
        of_page.blank_in(&mut url);
        let event = FetchEvent {
            id,
            url,
            captured_at: self.captured_at,
            seen_at: self.captured_at.unwrap_or(self.place.input_time),
            position: self.place.position.cast_signed(),
            method: exchange.method,
            status: exchange.status.map(i32::from),
            page,
            is_cut: false,
            record_id: exchange.record_id,
            payload_digest: exchange.payload_digest,
            revisit: exchange.revisit.map(|it| revisit(it).into()),
        };
        Fetch {
            event,
            source: [input, &self.place.member].concat(),
            media_type: exchange.media_type,
            location: exchange.location,
            headers: exchange.headers.as_ref().map(as_json),
            are_headers_cut: exchange.are_headers_cut,
        }
    }
}

fn as_json(headers: &impl serde::Serialize) -> String {
    serde_json::to_string(headers).expect("the keys are strings")
}

impl Fetch {
    /// The fetch that a stored page implies, if it has an address. It stands in until the page's input is read again.
    pub(crate) fn inferred_from(page: PageId, row: &page_origins::Row<'_>) -> Option<Self> {
        let record_number = row.source.rsplit_once('!').and_then(|(_, member)| member.parse::<u32>().ok());
        let event = FetchEvent {
            id: FetchId::inferred_from(page),
            url: stored_address(row.url?),
            captured_at: row.captured_at,
            seen_at: row.captured_at.or(row.modified_at).unwrap_or(row.ingested_at),
            position: record_number.map_or(0, |number| number.saturating_sub(1).into()),
            method: None,
            status: None,
            page: Some(page),
            is_cut: row.is_complete == Some(false),
            record_id: None,
            payload_digest: None,
            revisit: None,
        };
        let (source, are_headers_cut) = (row.source.to_owned(), false);
        Some(Self { event, source, media_type: None, location: None, headers: None, are_headers_cut })
    }

    /// Whether this is the fetch that an inferred one of the same page stands in for, and not a later one.
    pub(crate) fn supersedes(&self, inferred: &Self) -> bool {
        self.event.supersedes(&inferred.event) || self.source == inferred.source
    }

    /// Removes the secrets that today's redaction finds in a stored fetch.
    pub(crate) fn redact(&mut self, redaction: &Redaction, of_page: &RemovedSecrets) {
        let headers = self.headers.as_deref().and_then(|json| serde_json::from_str(json).ok());
        let exchange = Exchange { headers, location: self.location.take(), ..Exchange::default() };
        let exchange = redaction.response(&self.event.url, &exchange, of_page);
        (self.headers, self.location) = (exchange.headers.as_ref().map(as_json), exchange.location);
        let refers_to = self.event.revisit.iter_mut().flat_map(|revisit| &mut revisit.url);
        for url in refers_to.chain([&mut self.event.url]) {
            *url = stored_address(url);
        }
        of_page.blank_in(&mut self.event.url);
    }
}
