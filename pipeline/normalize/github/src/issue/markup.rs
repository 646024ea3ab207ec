//! An issue from the markup of its page: React's, or the older one.

use pagelake_parse::collapse_to_string;

use super::identity::IssueIdentity;
use super::model::{CLOSED, Issue, reason_in};
use super::timeline::Timeline;
use crate::element_index::{Element, ElementIndex};
use crate::referent::Referent;
use crate::{byline, sections};

pub(super) fn read(markup: &ElementIndex<'_>, identity: &IssueIdentity<'_>, is_cut: bool) -> Option<Issue> {
    let with_test_id = |id: &str| markup.elements().find(|element| element.test_id() == id);
    let with_class = |class: &str| markup.elements().find(|element| element.has_class(class));
    let heading = with_test_id("issue-title").or_else(|| with_class("js-issue-title"));
    // A side panel may show a second issue.
    let viewer = with_test_id("issue-viewer-container");
    let Timeline { events, fold, closed_as } =
        Timeline::read(markup, viewer.map_or(0..markup.elements().count(), |viewer| viewer.index..viewer.end()));
    if heading.is_none() && events.is_empty() {
        return None;
    }
    let (react_badge, byline) = (with_test_id("header-state"), byline::find(markup));
    let badge = react_badge.or_else(|| byline::badge(byline?)).map_or("", Element::text);
    let state = [("Open", "open"), ("Closed", "closed")].into_iter().find(|(word, _)| badge.starts_with(word));
    // React loads the timeline after the rest.
    let lacks_timeline = react_badge.is_some() && with_test_id("issue-timeline-container").is_none();
    let lacks_end = lacks_timeline || is_cut || markup.is_too_large();
    let issue = Issue {
        title: identity.title.or(heading.map(Element::text)).map(collapse_to_string),
        state: state.map(|(_, state)| state),
        state_reason: None,
        labels: sections::listed(markup, "Labels", |referent| matches!(referent, Referent::Label(_))),
        assignees: sections::assignees(markup),
        milestone: sections::listed(markup, "Milestone", |referent| matches!(referent, Referent::Milestone(_)))
            .and_then(|mut titles| titles.pop()),
        comment_count: byline.and_then(|byline| stated_comments(byline.text())),
        fold: lacks_end.then_some(events.len()).or(fold),
        events,
    };
    // React's badge names every reason except `completed`. The server-rendered badge names none.
    let of_event = closed_as.filter(|_| issue.last_change_of_state().is_some_and(|event| event.kind == CLOSED));
    let reason = reason_in(badge).or(of_event).or(react_badge.map(|_| "completed"));
    Some(Issue { state_reason: reason.filter(|_| issue.state == Some("closed")), ..issue })
}

/// The number in `otter opened this issue Mar 2, 2016 · 1,024 comments`.
fn stated_comments(byline: &str) -> Option<i32> {
    let (before, _) = byline.split_once('·')?.1.split_once(" comment")?;
    before.trim().replace(',', "").parse().ok()
}
