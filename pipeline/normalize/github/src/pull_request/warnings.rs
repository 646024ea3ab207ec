//! Self-checks. A page states several facts twice. If the two disagree, GitHub has changed its markup or the capture is
//! incomplete, and the user is warned.

use pagelake_extractor::int;

use super::conversation::Conversation;
use super::events::Event;
use super::link::{ClassifiedLink, Target};
use super::merge::MergeOutcome;
use crate::dates::{MICROS_PER_DAY, is_after_capture};
use crate::event_kind::EventKind;
use crate::person::Person;

/// A self-check's name, and whether a page fails it.
type SelfCheck = (&'static str, fn(&Conversation<'_>) -> bool);

const CHECKS: [SelfCheck; 12] = [
    ("commit_count_mismatch", |pull| pull.header.commit_count.is_some_and(|count| count != int(pull.commits.len()))),
    // The header names the merger, or else the author.
    ("merger_mismatch", |pull| differ(pull.outcome.merge().map_or(pull.author, |merge| merge.by), pull.header.user)),
    ("opener_mismatch", |pull| differ(opened(pull).and_then(|event| event.actor), pull.author)),
    ("merge_unclear", |pull| matches!(pull.outcome, MergeOutcome::Unclear)),
    ("event_after_capture", |pull| pull.events.iter().filter_map(earliest).any(|at| is_after_capture(at, pull.page))),
    ("unknown_anchor", |pull| pull.events.iter().any(|event| EventKind::of_fragment(event.anchor).is_none())),
    ("timeline_folded", |pull| pull.links[pull.parts.timeline.clone()].iter().any(is_at_fold)),
    ("no_timeline", |pull| opened(pull).is_none()),
    ("no_header", |pull| {
        pull.page.is_complete == Some(true)
            && (pull.header.title.is_none() || (pull.header.base.is_none() && pull.header.head.is_none()))
    }),
    ("no_footer", |pull| {
        pull.page.is_complete == Some(false)
            && pull.links[pull.parts.timeline.clone()].iter().any(|link| matches!(link.target, Target::CommentForm))
    }),
    ("sidebar_unclear", |pull| pull.sidebar.as_ref().is_some_and(|sidebar| sidebar.is_unclear)),
    ("no_sidebar", |pull| {
        pull.page.is_complete == Some(true) && pull.sidebar.as_ref().is_none_or(|sidebar| sidebar.lacks_reviewers)
    }),
];

pub(super) fn names() -> Vec<&'static str> {
    CHECKS.iter().map(|&(name, _)| name).collect()
}

/// The names of the self-checks that the page fails.
pub(super) fn of(pull: &Conversation<'_>) -> Vec<&'static str> {
    CHECKS.iter().filter(|(_, fails)| fails(pull)).map(|&(name, _)| name).collect()
}

fn differ(a: Option<Person<'_>>, b: Option<Person<'_>>) -> bool {
    a.zip(b).is_some_and(|(a, b)| !a.is(b))
}

fn opened<'p, 'a>(pull: &'p Conversation<'a>) -> Option<&'p Event<'a>> {
    pull.events.iter().find(|event| event.kind == EventKind::Opened)
}

fn earliest(event: &Event<'_>) -> Option<i64> {
    event.when.at.or(event.when.on.map(|on| i64::from(on) * MICROS_PER_DAY))
}

/// Whether the link is, or follows, GitHub's "12 hidden items, Load more…".
fn is_at_fold(link: &ClassifiedLink<'_>) -> bool {
    let counts_hidden = |text: &str| text.contains(" hidden item") || text.contains(" hidden conversation");
    let is_button = matches!(link.text, "Load more…" | "Load more...")
        || (link.text.starts_with(|c: char| c.is_ascii_digit()) && counts_hidden(link.text));
    is_button
        || (link.surroundings.is_some()
            && counts_hidden(link.text_before())
            && link.text_before().contains("Load more"))
}
