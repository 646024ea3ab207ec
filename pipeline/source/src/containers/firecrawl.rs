//! Firecrawl's reply to a crawl: an object with the pages in `data`. A large or unfinished crawl comes as several
//! replies, each of which has the address of the next, so one reply alone may lack most of the pages.

use std::collections::HashMap;

use pagelake_parse::{Code, Fault, read_json};
use serde_json::Value;
use serde_json::value::RawValue;

/// The fields of a reply besides `data`.
#[derive(Default)]
pub(super) struct Reply {
    /// Whether it has a field of a reply.
    has_own_field: bool,
    /// Whether it has a field of a page, and so is a dump that happens to have `data`.
    has_page_field: bool,
    is_running: bool,
    total: Option<u64>,
    next: Option<String>,
}

impl Reply {
    /// Adds the fields of a JSON object.
    pub(super) fn with_fields(mut self, object: &str) -> Result<Self, Fault> {
        for (name, raw) in read_json::<HashMap<String, Box<RawValue>>>(object)? {
            let scalar = || Some(raw.get()).filter(|text| !text.starts_with(['[', '{'])).map(read_json::<Value>)?.ok();
            match &*name {
                "url" | "html" | "title" | "meta" | "links" | "rawHtml" | "body" => self.has_page_field = true,
                "status" => self.is_running = scalar().is_some_and(|status| status == "scraping"),
                "total" => self.total = scalar().and_then(|total| total.as_u64()),
                "next" => self.next = scalar().and_then(|next| next.as_str().map(str::to_owned)),
                _ => {}
            }
            self.has_own_field |= matches!(&*name, "success" | "status" | "total" | "completed" | "next");
        }
        self.next.take_if(|next| next.trim().is_empty());
        Ok(self)
    }

    pub(super) fn is_reply(&self) -> bool {
        self.has_own_field && !self.has_page_field
    }

    /// Whether `later` may be the reply that this one points to. Only a running crawl's total can change.
    fn leads_to(&self, later: &Self) -> bool {
        fn crawl(next: &str) -> Option<&str> {
            next.split('?').next()
        }
        let is_other_crawl = self.next.as_deref().zip(later.next.as_deref()).is_some_and(|(a, b)| crawl(a) != crawl(b));
        self.has_more() && !is_other_crawl && (self.is_running || self.total == later.total)
    }

    fn has_more(&self) -> bool {
        self.next.is_some() || self.is_running
    }
}

/// The replies of one crawl so far.
struct Crawl {
    last: Reply,
    pages: u64,
    /// The line on which the last reply's pages start.
    line: usize,
}

impl Crawl {
    fn shortfall(&self) -> Option<Fault> {
        let Self { last, pages, line } = self;
        let total = last.total.filter(|total| total > pages);
        let remedy = match (&last.next, last.is_running, total) {
            (Some(_), ..) => {
                "fetch the reply at its \"next\" address and append it to this file, until one has no \"next\""
            }
            (None, true, _) => "fetch the reply again once its \"status\" is \"completed\"",
            (None, false, Some(_)) => {
                "put all the crawl's replies into one file, in order; if the other pages failed, keep only the \"data\" array"
            }
            (None, false, None) => return None,
        };
        let share = total.map_or_else(|| format!("{pages} so far"), |total| format!("{pages} of {total}"));
        let message =
            format!("this Firecrawl reply has only some of the crawl's pages ({share}), which are loaded; {remedy}");
        Some(Fault::new(Code::Truncated, message).at_line(*line))
    }
}

/// Checks that the replies in one file add up to whole crawls.
#[derive(Default)]
pub(super) struct Crawls {
    /// The last crawl, while it lacks pages.
    open: Option<Crawl>,
    /// The fault of the first crawl that can no longer become whole.
    fault: Option<Fault>,
}

impl Crawls {
    /// Adds a reply whose `pages` start at `line`.
    pub(super) fn add(&mut self, reply: Reply, pages: u64, line: usize) {
        let earlier_pages = match self.open.take() {
            // A reply that was fetched twice has the same pages twice.
            Some(open) if reply.next.is_some() && open.last.next == reply.next => open.pages.saturating_sub(pages),
            Some(open) if open.last.leads_to(&reply) => open.last.next.map_or(0, |_| open.pages),
            Some(open) => {
                self.fault = self.fault.take().or_else(|| open.shortfall());
                0
            }
            None => 0,
        };
        self.open = Some(Crawl { last: reply, pages: earlier_pages + pages, line });
        self.open.take_if(|crawl| crawl.shortfall().is_none());
    }

    /// Adds a reply whose fields after its pages cannot be read, so that nothing shows whether it is the last.
    pub(super) fn add_unreadable(&mut self, line: usize) {
        let message = "this Firecrawl reply is cut short or damaged after its pages, which are loaded, so more \
                       replies may belong to it; fetch it again";
        self.fault.get_or_insert_with(|| Fault::new(Code::Truncated, message).at_line(line));
    }

    pub(super) fn are_whole(&self) -> bool {
        self.open.is_none() && self.fault.is_none()
    }

    /// What is missing from the first crawl that is not whole.
    pub(super) fn shortfall(&self) -> Option<Fault> {
        self.fault.clone().or_else(|| self.open.as_ref()?.shortfall())
    }
}
