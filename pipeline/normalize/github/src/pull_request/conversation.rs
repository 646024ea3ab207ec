//! A GitHub pull request, read from the links of its conversation page.
//!
//! The page has site menus, a header, a timeline, a sidebar and a footer. `link` classifies each link, `layout` finds
//! where each part starts and ends, and one module reads each part.
//!
//! In HTML, a link's surroundings give verbs, times and regions that a text dump only implies. Nothing is guessed: a
//! value that the page does not show stays `None`.

use pagelake_parse::Page;

use super::{author, commits, events, header, identity, layout, link, merge, references, sidebar, threads};
use crate::person::Person;

/// All that one capture shows of a pull request.
pub(super) struct Conversation<'a> {
    pub(super) page: &'a Page<'a>,
    pub(super) identity: identity::PullIdentity<'a>,
    pub(super) links: Vec<link::ClassifiedLink<'a>>,
    pub(super) parts: layout::Layout<'a>,
    pub(super) author: Option<Person<'a>>,
    pub(super) header: header::PullHeader<'a>,
    pub(super) events: Vec<events::Event<'a>>,
    pub(super) outcome: merge::MergeOutcome<'a>,
    pub(super) commits: Vec<commits::Commit<'a>>,
    pub(super) threads: Vec<threads::Thread<'a>>,
    pub(super) sidebar: Option<sidebar::Sidebar<'a>>,
    pub(super) references: Vec<references::Reference<'a>>,
}

impl<'a> Conversation<'a> {
    /// Reads the page, if it is the conversation page of a pull request.
    pub(super) fn read(page: &'a Page<'a>) -> Option<Self> {
        let identity = identity::PullIdentity::of(page)?;
        let links = link::classify(page, &identity);
        let parts = layout::Layout::of(&links, page);
        let header = header::PullHeader::read(&links[parts.header.clone()], page, &identity);
        // A sign-in wall or an error page can be served under a pull request's address.
        if parts.anchors.is_empty() && !header.is_found() && identity.github_id.is_none() {
            return None;
        }
        let mut events = events::read(&links, &parts);
        let commits = commits::read(&links, &parts, &events);
        let threads = threads::read(&links, &parts, &mut events);
        let author = author::find(&identity, &links, &events, &header);
        let outcome = merge::find_and_mark(&links, &mut events, &commits, &header, author);
        let sidebar = parts.sidebar.clone().map(|range| sidebar::Sidebar::read(&links, range, &events, author));
        let references = references::read(&links, &parts, &events, &commits, &identity);
        Some(Self {
            page,
            identity,
            links,
            parts,
            author,
            header,
            events,
            outcome,
            commits,
            threads,
            sidebar,
            references,
        })
    }
}
