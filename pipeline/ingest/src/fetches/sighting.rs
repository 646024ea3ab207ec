//! Making a fetch of what a record shows.

use std::collections::BTreeMap;

use pagelake_extractor::{Redaction, stored_address};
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
    /// As the tables have it.
    pub(crate) url: String,
    pub(crate) captured_at: Option<Micros>,
    pub(crate) exchange: Option<&'a Exchange>,
    pub(crate) page: Option<PageId>,
    pub(crate) place: &'a RecordPlace,
    /// That of its input: see [`OpenInput::edition`](pagelake_source::OpenInput::edition).
    pub(crate) edition: i64,
}

impl Sighting<'_> {
    /// Part of the lake format: a change here would add every known fetch a second time.
    pub(crate) fn id(&self) -> FetchId {
        let no_exchange = Exchange::default();
        let exchange = self.exchange.unwrap_or(&no_exchange);
        // A file of one JSON line may get more.
        let member = if self.place.member.is_empty() { "!1" } else { &self.place.member };
        let (time, member) = self.captured_at.map_or((self.edition, member), |time| (time, ""));
        // A success has one id whether or not its status is known, and whether or not its page could be loaded.
        let is_success = exchange.is_get() && exchange.revisit.is_none() && matches!(exchange.status, None | Some(200));
        let outcome = if self.page.is_some() || is_success {
            String::new()
        } else {
            let (method, location) = (exchange.method.as_deref().unwrap_or("GET"), self.location());
            format!("{method} {} {}", exchange.status.unwrap_or(0), location.unwrap_or_default())
        };
        let record_id = exchange.record_id.as_deref().unwrap_or_default();
        let facts =
            [self.url.as_bytes(), &time.to_le_bytes(), member.as_bytes(), record_id.as_bytes(), outcome.as_bytes()];
        self.page.into_iter().fold(FetchId::of(&facts), FetchId::toggle_page)
    }

    fn location(&self) -> Option<String> {
        absolute(&self.url, self.exchange?.location.as_deref()?).map(|location| stored_address(&location))
    }

    /// `input` is the name of the record's input.
    pub(crate) fn into_fetch(self, input: &str, redaction: &Redaction) -> Fetch {
        let (id, location, no_exchange) = (self.id(), self.location(), Exchange::default());
        let exchange = self.exchange.unwrap_or(&no_exchange);
        let revisit =
            |revisit: &Revisit| Revisit { url: revisit.url.as_deref().map(stored_address), ..revisit.clone() };
        let event = FetchEvent {
            id,
            url: self.url,
            captured_at: self.captured_at,
            seen_at: self.captured_at.unwrap_or(self.place.input_time),
            position: self.place.position.cast_signed(),
            method: exchange.method.clone(),
            status: exchange.status.map(i32::from),
            page: self.page,
            is_cut: false,
            record_id: exchange.record_id.clone(),
            payload_digest: exchange.payload_digest.clone(),
            revisit: exchange.revisit.as_ref().map(|it| revisit(it).into()),
        };
        Fetch {
            event,
            source: [input, &self.place.member].concat(),
            media_type: exchange.media_type.clone(),
            location,
            headers: exchange.headers.as_ref().map(|headers| headers_as_json(headers, redaction)),
            are_headers_cut: exchange.are_headers_cut,
        }
    }
}

fn headers_as_json(headers: &BTreeMap<String, String>, redaction: &Redaction) -> String {
    let kept = headers.iter().filter_map(|(name, value)| Some((name, redaction.header(name, value)?)));
    serde_json::to_string(&kept.collect::<BTreeMap<_, _>>()).expect("the keys are strings")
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
        self.event.captured_at.is_some()
            || self.event.seen_at == inferred.event.seen_at
            || self.source == inferred.source
    }

    /// Removes the secrets that today's redaction finds in a stored fetch.
    pub(crate) fn redact(&mut self, redaction: &Redaction) {
        let headers = self.headers.as_deref().and_then(|json| serde_json::from_str(json).ok());
        self.headers = headers.map(|headers| headers_as_json(&headers, redaction));
        let refers_to = self.event.revisit.iter_mut().flat_map(|revisit| &mut revisit.url);
        for url in refers_to.chain(&mut self.location).chain([&mut self.event.url]) {
            *url = stored_address(url);
        }
    }
}
