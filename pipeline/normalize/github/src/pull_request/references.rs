//! The issues and pull requests that this one refers to, closes or is mentioned by.

use foldhash::HashMap;
use pagelake_parse::Region;

use super::commits::Commit;
use super::events::{Event, cross_reference_sources};
use super::identity::PullIdentity;
use super::layout::Layout;
use super::link::{ClassifiedLink, Target};
use crate::event_kind::EventKind;

/// The values of `pr_references.found_in`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum FoundIn {
    Description,
    Comment,
    Commit,
    Timeline,
    Sidebar,
}

impl FoundIn {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Description => "description",
            Self::Comment => "comment",
            Self::Commit => "commit",
            Self::Timeline => "timeline",
            Self::Sidebar => "sidebar",
        }
    }

    fn relation(self) -> &'static str {
        match self {
            Self::Description | Self::Comment | Self::Commit => "mentions",
            Self::Timeline => "mentioned_by",
            Self::Sidebar => "closes",
        }
    }
}

pub(super) struct Reference<'a> {
    pub(super) relation: &'static str,
    pub(super) repo: &'a str,
    pub(super) number: i32,
    pub(super) found_in: Vec<FoundIn>,
    /// The position of the first link that shows it.
    pub(super) link: usize,
}

pub(super) fn read<'a>(
    links: &[ClassifiedLink<'a>],
    parts: &Layout<'a>,
    events: &[Event<'a>],
    commits: &[Commit<'a>],
    identity: &PullIdentity<'a>,
) -> Vec<Reference<'a>> {
    let sidebar = parts.sidebar.clone().unwrap_or_default().map(|at| (at, FoundIn::Sidebar));
    let mut references: Vec<Reference> = Vec::new();
    let mut index = HashMap::default();
    for (at, place) in places(links, parts, events, commits).into_iter().chain(sidebar) {
        let Target::Issue { repo, number } = links[at].target else { continue };
        if links[at].is_in(Region::Hidden) {
            continue;
        }
        let repo = if repo.eq_ignore_ascii_case(identity.repo) { identity.repo } else { repo };
        let relation = place.relation();
        let known = *index.entry((relation, repo.to_ascii_lowercase(), number)).or_insert(references.len());
        if known == references.len() {
            references.push(Reference { relation, repo, number, found_in: Vec::new(), link: at });
        }
        let found_in = &mut references[known].found_in;
        if let Err(slot) = found_in.binary_search(&place) {
            found_in.insert(slot, place);
        }
    }
    references
}

/// The issue links of the timeline, each with the kind of text that it stands in.
fn places(
    links: &[ClassifiedLink<'_>],
    parts: &Layout<'_>,
    events: &[Event<'_>],
    commits: &[Commit<'_>],
) -> Vec<(usize, FoundIn)> {
    let (mut events, mut commits) = (events.iter().peekable(), commits.iter().peekable());
    let mut places = Vec::new();
    let mut place = None;
    let mut sources_end = 0;
    for at in parts.timeline.clone() {
        if let Some(event) = events.next_if(|event| event.link == at) {
            place = match event.kind {
                EventKind::Opened => Some(FoundIn::Description),
                kind => kind.has_body().then_some(FoundIn::Comment),
            };
            if event.kind == EventKind::CrossReferenced {
                sources_end = at + 1 + cross_reference_sources(&links[at + 1..parts.timeline.end]).count();
            }
        } else if events.peek().is_some_and(|next| next.start() == at) {
            place = None;
        } else if commits.peek().is_some_and(|commit| commit.links.start <= at) {
            commits.next();
            place = Some(FoundIn::Commit);
        }
        if matches!(links[at].target, Target::Issue { .. }) {
            places.extend(if at < sources_end { Some(FoundIn::Timeline) } else { place }.map(|place| (at, place)));
        }
    }
    places
}
