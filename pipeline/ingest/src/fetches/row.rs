//! A row of `fetches` in memory, and reading and writing it.

use std::sync::Arc;

use foldhash::HashMap;
use pagelake_parse::{Micros, PageId, Revisit, host, is_get};
use pagelake_schemas::{ENDING_STATUSES, TableGroup, fetch_events, fetches};
use pagelake_store::{Result, Segment, Writer};

use super::id::FetchId;
use crate::derive::parse_id;

/// All of a fetch that decides an address's latest page, and the page of a revisit.
#[derive(Clone, Debug, PartialEq, serde::Deserialize, serde::Serialize)]
pub(crate) struct FetchEvent {
    pub(crate) id: FetchId,
    pub(crate) url: String,
    pub(crate) captured_at: Option<Micros>,
    pub(crate) seen_at: Micros,
    pub(crate) position: i64,
    pub(crate) method: Option<String>,
    pub(crate) status: Option<i32>,
    pub(crate) page: Option<PageId>,
    pub(crate) is_cut: bool,
    pub(crate) record_id: Option<String>,
    pub(crate) payload_digest: Option<String>,
    pub(crate) revisit: Option<Box<Revisit>>,
}

/// A whole row.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Fetch {
    pub(crate) event: FetchEvent,
    pub(crate) source: String,
    pub(crate) media_type: Option<String>,
    pub(crate) location: Option<String>,
    pub(crate) headers: Option<String>,
    pub(crate) are_headers_cut: bool,
}

impl FetchEvent {
    /// Whether it shows that its address has no page any more.
    pub(crate) fn ends_page(&self) -> bool {
        is_get(self.method.as_deref()) && self.status.is_some_and(|status| ENDING_STATUSES.contains(&status))
    }

    /// Whether it is a revisit that has the page of the record that it refers to, if that has one.
    pub(crate) fn borrows_page(&self) -> bool {
        self.revisit.is_some() && is_get(self.method.as_deref()) && matches!(self.status, None | Some(200..=205 | 304))
    }

    /// Whether an upgrade or a repair inferred it from its page.
    pub(crate) fn is_inferred(&self) -> bool {
        self.page.is_some_and(|page| self.id == FetchId::inferred_from(page))
    }

    /// Whether its time shows it to be the fetch that an inferred one of the same page stands in for.
    pub(crate) fn supersedes(&self, inferred: &Self) -> bool {
        self.captured_at.is_some() || self.seen_at == inferred.seen_at
    }

    fn read(segment: &Segment, row: &fetch_events::Row<'_>) -> Result<Self> {
        let owned = |text: Option<&str>| text.map(str::to_owned);
        let revisit = || Revisit {
            record_id: owned(row.refers_to_id),
            url: owned(row.refers_to_url),
            captured_at: row.refers_to_at,
        };
        Ok(Self {
            id: FetchId::parse(segment, row.fetch_id)?,
            url: row.url.to_owned(),
            captured_at: row.captured_at,
            seen_at: row.seen_at,
            position: row.position,
            method: owned(row.method),
            status: row.status,
            page: row.page_id.map(|page| parse_id(segment, page)).transpose()?,
            is_cut: row.is_cut,
            record_id: owned(row.record_id),
            payload_digest: owned(row.payload_digest),
            revisit: row.is_revisit.then(|| revisit().into()),
        })
    }
}

impl Fetch {
    /// About how much memory it takes.
    pub(crate) fn bytes(&self) -> usize {
        let Self { event, source, location, headers, .. } = self;
        let revisit = event.revisit.iter().flat_map(|revisit| [&revisit.record_id, &revisit.url]);
        let texts = [location, headers, &event.record_id, &event.payload_digest].into_iter().chain(revisit);
        size_of::<Self>() + event.url.len() + source.len() + texts.flatten().map(String::len).sum::<usize>()
    }
}

/// Some of a segment's fetches, without their headers.
pub(crate) fn events_in(
    group: &TableGroup,
    segment: &Segment,
    is_wanted: impl Fn(&fetch_events::Row<'_>) -> bool,
) -> Result<Vec<FetchEvent>> {
    let mut found = Vec::new();
    for_each_event(group, segment, is_wanted, |event| {
        found.push(event);
        Ok(())
    })?;
    Ok(found)
}

/// Hands them over one at a time.
pub(crate) fn for_each_event(
    group: &TableGroup,
    segment: &Segment,
    is_wanted: impl Fn(&fetch_events::Row<'_>) -> bool,
    mut take: impl FnMut(FetchEvent) -> Result<()>,
) -> Result<()> {
    segment.for_each::<fetch_events::Reader>(&group.tables[0], |row| {
        if is_wanted(&row) { take(FetchEvent::read(segment, &row)?) } else { Ok(()) }
    })
}

/// Some of a segment's fetches, whole.
pub(crate) fn fetches_in(
    group: &TableGroup,
    segment: &Segment,
    is_wanted: impl Fn(&fetch_events::Row<'_>) -> bool,
) -> Result<Vec<Fetch>> {
    let mut wanted: HashMap<_, _> = events_in(group, segment, is_wanted)?.into_iter().map(|it| (it.id, it)).collect();
    let mut found = Vec::new();
    if !wanted.is_empty() {
        segment.for_each::<fetches::Reader>(&group.tables[0], |row| {
            found.extend(wanted.remove(&FetchId::parse(segment, row.fetch_id)?).map(|event| Fetch {
                event,
                source: row.source.to_owned(),
                media_type: row.media_type.map(str::to_owned),
                location: row.location.map(str::to_owned),
                headers: row.headers.map(str::to_owned),
                are_headers_cut: row.are_headers_cut,
            }));
            Ok(())
        })?;
    }
    Ok(found)
}

/// Encodes fetches into one segment, or into several if they are large.
pub(crate) fn encode(writer: &Writer, group: &Arc<TableGroup>, fetches: &[Fetch]) -> Result<Vec<Segment>> {
    /// The rows are walked once for each column, so they are encoded in pieces that stay in the cache.
    const PIECE: usize = 128;
    let (mut segments, mut open) = (Vec::new(), writer.segment(group));
    for piece in fetches.chunks(PIECE) {
        let texts = |Fetch { event, .. }: &Fetch| (event.id.to_string(), event.page.map(|page| page.to_string()));
        let texts: Vec<_> = piece.iter().map(|fetch| (texts(fetch), host(&fetch.event.url))).collect();
        let rows = piece.iter().zip(&texts).map(|(fetch, ((fetch_id, page_id), host))| {
            let (event, revisit) = (&fetch.event, fetch.event.revisit.as_deref());
            fetches::Row {
                fetch_id,
                url: &event.url,
                host: host.as_deref(),
                captured_at: event.captured_at,
                seen_at: event.seen_at,
                method: event.method.as_deref(),
                status: event.status,
                media_type: fetch.media_type.as_deref(),
                location: fetch.location.as_deref(),
                headers: fetch.headers.as_deref(),
                is_revisit: revisit.is_some(),
                page_id: page_id.as_deref(),
                source: &fetch.source,
                position: event.position,
                is_cut: event.is_cut,
                are_headers_cut: fetch.are_headers_cut,
                record_id: event.record_id.as_deref(),
                payload_digest: event.payload_digest.as_deref(),
                refers_to_id: revisit.and_then(|revisit| revisit.record_id.as_deref()),
                refers_to_url: revisit.and_then(|revisit| revisit.url.as_deref()),
                refers_to_at: revisit.and_then(|revisit| revisit.captured_at),
            }
        });
        open.write_as(&group.tables[0].name, &rows.collect::<Vec<_>>())?;
        if open.is_large() {
            segments.push(std::mem::replace(&mut open, writer.segment(group)).finish()?);
        }
    }
    segments.push(open.finish()?);
    Ok(segments)
}

#[cfg(test)]
impl FetchEvent {
    /// A GET at a time, which gave the page of this number unless that is 0.
    pub(super) fn example(url: &str, seen_at: Micros, page: u32) -> Self {
        Self {
            id: FetchId::of(&[url.as_bytes(), &seen_at.to_le_bytes()]),
            url: url.to_owned(),
            captured_at: Some(seen_at),
            seen_at,
            position: 0,
            method: None,
            status: Some(200),
            page: (page > 0).then(|| format!("{page:032x}").parse().unwrap()),
            is_cut: false,
            record_id: None,
            payload_digest: None,
            revisit: None,
        }
    }
}
