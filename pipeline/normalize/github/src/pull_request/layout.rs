//! Where the page's parts begin and end. Only HTML marks any of them.

use std::ops::Range;

use foldhash::{HashSet, HashSetExt};
use pagelake_parse::{Format, Page, Region};

use super::link::{ClassifiedLink, Target};
use crate::dates::EventTime;

/// A link that dates an event.
pub(super) struct Anchor<'a> {
    /// Its position.
    pub(super) link: usize,
    pub(super) fragment: &'a str,
    pub(super) when: EventTime,
}

/// Each part of the page, as a range of link positions.
pub(super) struct Layout<'a> {
    /// Includes the site's menus above the header.
    pub(super) header: Range<usize>,
    pub(super) timeline: Range<usize>,
    pub(super) anchors: Vec<Anchor<'a>>,
    /// `None` unless the capture has all of it.
    pub(super) sidebar: Option<Range<usize>>,
    /// Whether it comes before the timeline, as it did until about 2019.
    pub(super) is_sidebar_first: bool,
}

impl<'a> Layout<'a> {
    pub(super) fn of(links: &[ClassifiedLink<'a>], page: &Page<'_>) -> Self {
        let anchors = anchors(links);
        let first = anchors.first().map(|anchor| anchor.link);
        let last = anchors.last().map_or(0, |anchor| anchor.link + 1);
        let past_last =
            |is_found: &dyn Fn(&ClassifiedLink) -> bool| (last..links.len()).rev().find(|&at| is_found(&links[at]));

        let marked_end = past_last(&|link| link.is_in(Region::Sidebar)).map(|at| at + 1);
        let marked_start = marked_end.and_then(|end| (last..end).find(|&at| links[at].is_in(Region::Sidebar)));
        let form_end = past_last(&|link| matches!(link.target, Target::CommentForm)).map(|at| at + 1);
        let sidebar_start = marked_start.or(form_end);
        let is_footer =
            |link: &ClassifiedLink| matches!(link.target, Target::Home | Target::Terms) || link.is_in(Region::Footer);
        let footer = sidebar_start.and_then(|start| (start..links.len()).find(|&at| is_footer(&links[at])));
        // In a text dump, a footer that we do not know would pass for more of the sidebar.
        let has_own_end = page.is_complete == Some(true) && (marked_end.is_some() || page.format == Format::Json);
        let whole_end = footer.or(has_own_end.then_some(links.len()));
        // In HTML, only links in the sidebar region count. An empty range is not a sidebar.
        let after = sidebar_start.zip(whole_end).map(|(start, end)| start..marked_end.unwrap_or(end));
        let after = after.filter(|range| !range.is_empty() && (marked_end.is_some() || page.format != Format::Html));
        let before = first.filter(|_| marked_end.is_none()).and_then(|first| leading_sidebar(&links[..first]));
        Self {
            is_sidebar_first: before.is_some(),
            header: 0..first.unwrap_or(links.len()),
            timeline: first.map_or(0..0, |first| first..sidebar_start.unwrap_or(links.len())),
            anchors,
            sidebar: before.or(after),
        }
    }
}

/// Finds a sidebar that precedes the timeline. `links` are those before the first date, and only the author's avatar
/// and name may follow the sidebar there.
fn leading_sidebar(links: &[ClassifiedLink<'_>]) -> Option<Range<usize>> {
    let is_of_post = |link: &ClassifiedLink| {
        !link.is_in(Region::Sidebar)
            && (link.is_optional() || matches!(link.target, Target::Avatar(_) | Target::Name(_)))
    };
    let last = links.iter().rposition(|link| !is_of_post(link)).filter(|&last| links[last].is_in(Region::Sidebar))?;
    let before = links[..last].iter().rposition(|link| !link.is_in(Region::Sidebar) && !link.is_optional());
    Some(before.map_or(0, |before| before + 1)..last + 1)
}

fn anchors<'a>(links: &[ClassifiedLink<'a>]) -> Vec<Anchor<'a>> {
    const USUAL: usize = 48;
    let mut seen = HashSet::with_capacity(USUAL);
    let mut anchors = Vec::with_capacity(USUAL);
    for (at, link) in links.iter().enumerate() {
        let Target::Anchor(fragment) = link.target else { continue };
        let Some(when) = EventTime::of_link(link.text, link.surroundings).filter(|_| !matches!(fragment, "" | "top"))
        else {
            continue;
        };
        // A reply shows in its thread and again under its review, so a repeated fragment is one event.
        // The exception is a commit that refers to the pull request from two forks.
        let is_new = seen.insert(fragment);
        if is_new || fragment.starts_with("ref-commit-") {
            anchors.push(Anchor { link: at, fragment, when });
        }
    }
    anchors
}
