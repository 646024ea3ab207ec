//! Self-checks, as for pull requests.

use pagelake_extractor::int;
use pagelake_parse::Page;

use super::model::{CLOSED, Issue};
use crate::dates::is_after_capture;
use crate::element_index::ElementIndex;
use crate::event_kind::EventKind;

/// A self-check's name, and whether a page fails it.
type SelfCheck = (&'static str, fn(&Issue, &Page<'_>, &ElementIndex<'_>) -> bool);

const CHECKS: [SelfCheck; 8] = [
    ("comment_count_mismatch", |issue, _, _| {
        let held = int(issue.events.iter().filter(|event| event.kind == EventKind::Comment).count());
        issue.comment_count.is_some_and(|stated| held > stated || (held < stated && issue.fold.is_none()))
    }),
    ("state_mismatch", |issue, _, _| {
        let is_closed = issue.last_change_of_state().map(|event| event.kind == CLOSED);
        let by_timeline = is_closed.or(issue.fold.is_none().then_some(false)).filter(|_| issue.opening().is_some());
        issue.state.zip(by_timeline).is_some_and(|(state, is_closed)| (state == "closed") != is_closed)
    }),
    ("event_after_capture", |issue, page, _| {
        issue.events.iter().filter_map(|event| event.at).any(|at| is_after_capture(at, page))
    }),
    ("timeline_folded", |issue, _, _| issue.fold.is_some()),
    ("no_timeline", |issue, _, _| issue.opening().is_none_or(|event| event.actor.is_none() || event.at.is_none())),
    ("no_header", |issue, _, _| issue.title.is_none() || issue.state.is_none()),
    ("no_sidebar", |issue, _, _| issue.labels.is_none() || issue.assignees.is_none()),
    ("too_many_elements", |_, _, markup| markup.is_too_large()),
];

pub(super) fn names() -> Vec<&'static str> {
    CHECKS.iter().map(|&(name, _)| name).collect()
}

/// The names of the self-checks that the page fails.
pub(super) fn of(issue: &Issue, page: &Page<'_>, markup: &ElementIndex<'_>) -> Vec<&'static str> {
    CHECKS.iter().filter(|(_, fails)| fails(issue, page, markup)).map(|&(name, _)| name).collect()
}
