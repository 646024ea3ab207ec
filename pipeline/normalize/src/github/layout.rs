//! Where the page's regions begin and end. Only HTML marks any of them.

use std::ops::Range;

use foldhash::{HashSet, HashSetExt};
use pagelake_parse::{Format, Page, Region};

use super::dates::When;
use super::item::{Item, Target};

/// A link that dates an event.
pub(super) struct Anchor<'a> {
    pub(super) at: usize,
    pub(super) fragment: &'a str,
    pub(super) when: When,
}

pub(super) struct Layout<'a> {
    /// With the site's menus before it.
    pub(super) header: Range<usize>,
    pub(super) timeline: Range<usize>,
    pub(super) anchors: Vec<Anchor<'a>>,
    /// Unless the page does not show all of it.
    pub(super) sidebar: Option<Range<usize>>,
}

impl<'a> Layout<'a> {
    pub(super) fn of(items: &[Item<'a>], page: &Page<'_>) -> Self {
        let anchors = anchors(items);
        let first = anchors.first().map(|anchor| anchor.at);
        let last = anchors.last().map_or(0, |anchor| anchor.at + 1);
        let past_last = |is_found: &dyn Fn(&Item) -> bool| (last..items.len()).rev().find(|&at| is_found(&items[at]));

        let marked_end = past_last(&|item| item.is_in(Region::Sidebar)).map(|at| at + 1);
        let marked_start = marked_end.and_then(|end| (last..end).find(|&at| items[at].is_in(Region::Sidebar)));
        let form_end = past_last(&|item| matches!(item.target, Target::CommentForm)).map(|at| at + 1);
        let sidebar_start = marked_start.or(form_end);
        let is_footer = |item: &Item| matches!(item.target, Target::Home | Target::Terms) || item.is_in(Region::Footer);
        let footer = sidebar_start.and_then(|start| (start..items.len()).find(|&at| is_footer(&items[at])));
        // In a text dump, a footer that we do not know would pass for more of the sidebar.
        let has_own_end = page.is_complete == Some(true) && (marked_end.is_some() || page.format == Format::Json);
        let whole_end = footer.or(has_own_end.then_some(items.len()));
        Self {
            header: 0..first.unwrap_or(items.len()),
            timeline: first.map_or(0..0, |first| first..sidebar_start.unwrap_or(items.len())),
            anchors,
            sidebar: sidebar_start.zip(whole_end).map(|(start, end)| start..marked_end.unwrap_or(end)),
        }
    }
}

fn anchors<'a>(items: &[Item<'a>]) -> Vec<Anchor<'a>> {
    const USUAL: usize = 48;
    let mut seen = HashSet::with_capacity(USUAL);
    let mut anchors = Vec::with_capacity(USUAL);
    for (at, item) in items.iter().enumerate() {
        let Target::Anchor(fragment) = item.target else { continue };
        let Some(when) = When::of(item).filter(|_| !matches!(fragment, "" | "top")) else { continue };
        // A reply shows in its thread and again under its review. A commit can refer from two forks.
        if fragment.starts_with("ref-commit-") || seen.insert(fragment) {
            anchors.push(Anchor { at, fragment, when });
        }
    }
    anchors
}
