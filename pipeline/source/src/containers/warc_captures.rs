//! Assembles WARC records into captures. One fetch can span several records: its request shows the method, and may
//! stand before or after the response, and a long response may be split into `continuation` segments.

use std::collections::VecDeque;

use pagelake_parse::{Code, Envelope, Fault, Revisit, parse_time, without_fragment};

use super::halt::Step;
use super::headers::{Headers, markup_of};
use super::http::{Response, method_of};
use super::unpacker::Unpacker;
use crate::Record;

/// A request whose response has not come within this many records is taken to have none.
const REQUEST_REACH: u64 = 256;
/// How many segmented responses may be open at once.
const MOST_OPEN: usize = 64;

/// The value of `WARC-Type`.
#[derive(Clone, Copy, PartialEq)]
enum WarcType {
    Request,
    Response,
    Revisit,
    Resource,
    Continuation,
    Other,
}

/// A record's header, and its place in the file.
pub(super) struct WarcHeader {
    /// From 1.
    number: u64,
    kind: WarcType,
    headers: Headers,
    /// Whether its content lacks its end.
    is_cut: bool,
}

struct PendingRequest {
    record: WarcHeader,
    method: String,
}

/// A response, revisit or resource that has not been handed over yet.
struct PendingResponse {
    /// Its first segment.
    record: WarcHeader,
    /// The content of its segments so far, as far as a page may be long.
    block: Vec<u8>,
    /// The number of the segment that must come next, unless the last has come.
    next_segment: Option<u64>,
    /// The method of its request, which is empty if there is none to be had. `None` while the request may still come.
    method: Option<String>,
}

/// The state that spans records.
#[derive(Default)]
pub(super) struct Assembler {
    /// Oldest first. All but the last wait for a segment; the last may wait for its request.
    waiting: VecDeque<PendingResponse>,
    /// The requests that have no response yet, oldest first.
    requests: VecDeque<PendingRequest>,
    /// Whether the file has request records, so that a response without one will get it later.
    has_requests: bool,
    /// Whether a request has been read since the last response, and a read that resumed here would miss it.
    is_after_request: bool,
    /// A buffer to reuse.
    spare: Vec<u8>,
}

impl WarcHeader {
    pub(super) fn new(number: u64, headers: Headers, is_cut: bool) -> Self {
        let kind = match &*headers.get("warc-type").unwrap_or_default().to_ascii_lowercase() {
            "request" => WarcType::Request,
            "response" => WarcType::Response,
            "revisit" => WarcType::Revisit,
            "resource" => WarcType::Resource,
            "continuation" => WarcType::Continuation,
            _ => WarcType::Other,
        };
        Self { number, kind, is_cut: is_cut || headers.get("warc-truncated").is_some(), headers }
    }

    /// The values of a header that holds a URI. Some writers put those in angle brackets, and some do not.
    fn uris(&self, name: &str) -> impl Iterator<Item = &str> {
        self.headers.all(name).map(|uri| uri.trim_matches(['<', '>'])).filter(|uri| !uri.is_empty())
    }

    fn id(&self) -> Option<&str> {
        self.uris("warc-record-id").last()
    }

    fn url(&self) -> Option<&str> {
        self.uris("warc-target-uri").last()
    }

    fn date(&self) -> Option<i64> {
        self.headers.get("warc-date").and_then(parse_time)
    }

    fn integer(&self, name: &str) -> Option<u64> {
        self.headers.get(name)?.parse().ok()
    }

    fn has_links(&self) -> bool {
        self.uris("warc-concurrent-to").next().is_some()
    }

    fn links_to(&self, other: &Self) -> bool {
        self.uris("warc-concurrent-to").any(|id| Some(id) == other.id())
    }

    /// Whether this is the request of `response`: one names the other or, if neither names any record, the address is the same.
    fn is_request_of(&self, response: &Self) -> bool {
        if self.has_links() || response.has_links() {
            return self.links_to(response) || response.links_to(self);
        }
        self.url() == response.url() && (self.number < response.number || self.date() <= response.date())
    }
}

impl Assembler {
    /// Whether a read that resumed at the next record would find the same captures as this one.
    pub(super) fn can_resume_here(&self) -> bool {
        let is_get = |request: &PendingRequest| request.method.is_empty() || request.method.eq_ignore_ascii_case("GET");
        self.waiting.is_empty() && !self.is_after_request && self.requests.iter().all(is_get)
    }

    /// Whether a capture lacks a record that the writer has yet to write.
    pub(super) fn expects_more(&self) -> bool {
        self.waiting.iter().any(|capture| capture.next_segment.is_some() || self.has_requests)
    }

    /// Whether the last response waits only in case a request follows, of which the file has shown none so far.
    pub(super) fn may_get_first_request(&self) -> bool {
        !self.has_requests && self.waiting.back().is_some_and(|capture| capture.next_segment.is_none())
    }

    /// Takes the next record and its content, which it may swap for another buffer. Calls `mark_its_start` if a
    /// later read can resume just before the record.
    pub(super) fn add(
        &mut self,
        unpacker: &mut Unpacker,
        record: WarcHeader,
        block: &mut Vec<u8>,
        mark_its_start: impl FnOnce(&Unpacker),
    ) -> Step {
        while self.requests.pop_front_if(|request| request.record.number + REQUEST_REACH < record.number).is_some() {}
        match record.kind {
            WarcType::Request => self.add_request(unpacker, record, block, mark_its_start),
            WarcType::Continuation => self.add_segment(unpacker, &record, block),
            WarcType::Other => skip(unpacker, &record),
            WarcType::Response | WarcType::Revisit | WarcType::Resource => {
                self.release_whole(unpacker)?;
                if self.can_resume_here() {
                    mark_its_start(unpacker);
                }
                self.add_capture(unpacker, record, block)
            }
        }
    }

    fn add_request(
        &mut self,
        unpacker: &mut Unpacker,
        record: WarcHeader,
        block: &[u8],
        mark_its_start: impl FnOnce(&Unpacker),
    ) -> Step {
        let method = method_of(block).unwrap_or_default();
        let is_answer =
            |capture: &&mut PendingResponse| capture.method.is_none() && record.is_request_of(&capture.record);
        let is_answered =
            self.waiting.iter_mut().rfind(is_answer).map(|capture| capture.method = Some(method.to_owned())).is_some();
        self.release_whole(unpacker)?;
        // A read that resumes at a request learns from it that the file has requests. But it would pair one that
        // follows its response, and does not name it, with a later response for the same address.
        let may_resume_here = !is_answered || record.has_links();
        if may_resume_here && self.can_resume_here() {
            mark_its_start(unpacker);
        }
        (self.has_requests, self.is_after_request) = (true, may_resume_here);
        skip(unpacker, &record)?;
        if !is_answered {
            self.requests.push_back(PendingRequest { record, method: method.to_owned() });
        }
        Ok(())
    }

    fn add_capture(&mut self, unpacker: &mut Unpacker, record: WarcHeader, block: &mut Vec<u8>) -> Step {
        let request = self.requests.iter().rposition(|request| request.record.is_request_of(&record));
        let method = request.and_then(|at| self.requests.remove(at)).map(|request| request.method);
        let is_split = record.integer("warc-segment-number").is_some()
            && record.integer("warc-segment-total-length") != Some(block.len() as u64);
        self.is_after_request = false;
        self.waiting.push_back(PendingResponse {
            block: std::mem::replace(block, std::mem::take(&mut self.spare)),
            next_segment: is_split.then_some(2),
            method: method.or((record.kind == WarcType::Resource).then(String::new)),
            record,
        });
        self.release_ready(unpacker)
    }

    fn add_segment(&mut self, unpacker: &mut Unpacker, record: &WarcHeader, block: &[u8]) -> Step {
        let (origin, segment) = (record.uris("warc-segment-origin-id").last(), record.integer("warc-segment-number"));
        let is_continued = |capture: &&mut PendingResponse| {
            capture.record.id() == origin && capture.next_segment == segment && !capture.record.is_cut
        };
        let Some(capture) = self.waiting.iter_mut().filter(|_| segment.is_some()).find(is_continued) else {
            return reject_segment(unpacker, record);
        };
        let room = (unpacker.limits.page_bytes + 1).saturating_sub(capture.block.len());
        capture.block.extend_from_slice(&block[..block.len().min(room)]);
        // Only the last segment states the total.
        let total = record.integer("warc-segment-total-length");
        capture.next_segment = capture.next_segment.filter(|_| total.is_none()).map(|segment| segment + 1);
        capture.record.is_cut = record.is_cut || total.is_some_and(|total| total > capture.block.len() as u64);
        skip(unpacker, record)?;
        self.release_ready(unpacker)
    }

    /// Hands over the captures that need no further record, and the oldest ones if too much is open.
    fn release_ready(&mut self, unpacker: &mut Unpacker) -> Step {
        let last = self.waiting.back().map(|capture| capture.record.number);
        let may_get_request =
            |capture: &PendingResponse| capture.method.is_none() && Some(capture.record.number) == last;
        self.release(unpacker, |capture| capture.next_segment.is_none() && !may_get_request(capture))?;
        while self.waiting.len() > MOST_OPEN
            || self.waiting.iter().map(|capture| capture.block.len()).sum::<usize>() / 4 > unpacker.limits.page_bytes
        {
            self.waiting.pop_front().map_or(Ok(()), |capture| capture.emit(unpacker))?;
        }
        Ok(())
    }

    /// Hands over the captures that have all their segments, without waiting longer for a request.
    pub(super) fn release_whole(&mut self, unpacker: &mut Unpacker) -> Step {
        self.release(unpacker, |capture| capture.next_segment.is_none())
    }

    /// Hands over all captures. One that lacks a segment is a page that is cut short.
    pub(super) fn release_all(&mut self, unpacker: &mut Unpacker) -> Step {
        self.release(unpacker, |_| true)
    }

    fn release(&mut self, unpacker: &mut Unpacker, is_due: impl Fn(&PendingResponse) -> bool) -> Step {
        while let Some(capture) = self.waiting.iter().position(&is_due).and_then(|at| self.waiting.remove(at)) {
            capture.emit(unpacker)?;
            self.spare = capture.block;
        }
        Ok(())
    }
}

impl PendingResponse {
    fn emit(&self, unpacker: &mut Unpacker) -> Step {
        let Self { record, block, .. } = self;
        // Crawlers keep their own reports and renderings under such addresses.
        let is_crawlers_own = record.url().is_some_and(|url| url.starts_with("urn:") || url.starts_with("metadata:"));
        let mut response = match record.kind {
            WarcType::Resource => Response::without_head(record.headers.get("content-type")),
            _ => Response::read(block, record.headers.get("content-type")),
        };
        // A resource was not necessarily fetched, so only one that is a page counts.
        if (is_crawlers_own && !block.starts_with(b"HTTP/"))
            || (record.kind == WarcType::Resource && !response.may_be_page())
        {
            return skip(unpacker, record);
        }
        let uri = |name| record.uris(name).last().map(str::to_owned);
        let exchange = &mut response.exchange;
        exchange.set_method(self.method.as_deref().unwrap_or_default());
        (exchange.record_id, exchange.payload_digest) = (uri("warc-record-id"), uri("warc-payload-digest"));
        exchange.revisit = (record.kind == WarcType::Revisit).then(|| Revisit {
            record_id: uri("warc-refers-to"),
            url: uri("warc-refers-to-target-uri").map(|url| without_fragment(&url).to_owned()),
            captured_at: record.headers.get("warc-refers-to-date").and_then(parse_time),
        });
        unpacker.within(&record.number.to_string(), |unpacker| {
            let envelope = Envelope {
                url: record.url().map(|url| without_fragment(url).to_owned()),
                captured_at: record.date(),
                is_cut: record.is_cut || self.next_segment.is_some(),
                ..Envelope::default()
            };
            response.emit(unpacker, block, envelope)
        })
    }
}

fn skip(unpacker: &mut Unpacker, record: &WarcHeader) -> Step {
    unpacker.within(&record.number.to_string(), |unpacker| {
        unpacker.emit(Record::Skipped("a WARC record that is no response"))
    })
}

/// Accounts for a segment whose predecessor is not in this file.
fn reject_segment(unpacker: &mut Unpacker, record: &WarcHeader) -> Step {
    if record.headers.get("warc-identified-payload-type").is_some_and(|media_type| markup_of(media_type).is_none()) {
        return skip(unpacker, record);
    }
    let message = "this WARC record continues one whose earlier segments are not before it in this file; join the \
                   crawl's files in their order, as `cat a.warc.gz b.warc.gz > all.warc.gz` does, and load that";
    unpacker.within(&record.number.to_string(), |_| Err(Fault::new(Code::Malformed, message).into()))
}
