//! Reads what a pull request's HTML shows outside links: teams asked to review, and the header and sidebar of older
//! markup.

use std::borrow::Cow;

use foldhash::HashSet;
use pagelake_parse::{Attribute, Html};

use super::conversation::Conversation;
use super::header::{Branch, PullHeader, state_named};
use super::sidebar::Sidebar;
use crate::element_index::{Element, ElementIndex};
use crate::referent::Referent;
use crate::{byline, sections};

const TEAM_CLASS: &str = "js-reviewer-team";

/// Completes what was read from the links. Few pages need this, and indexing every page here would make a crawl 7%
/// slower.
pub(super) fn add(pull: &mut Conversation<'_>, html: &Html<'_>) {
    let lacks_branch = pull.header.base.is_none() || pull.header.head.is_none();
    let has_team = memchr::memmem::find(html.text().as_bytes(), TEAM_CLASS.as_bytes()).is_some();
    if !(lacks_branch || has_team || pull.parts.is_sidebar_first) {
        return;
    }
    let markup = ElementIndex::of(html, pull.page.is_complete == Some(false));
    if let Some(byline) = byline::find(&markup) {
        add_to_header(&mut pull.header, byline, pull.identity.repo);
    }
    let Some(sidebar) = &mut pull.sidebar else { return };
    match sections::section(&markup, "Reviewers") {
        Some(section) => add_teams(sidebar, section),
        None => sidebar.lacks_reviewers = true,
    }
    // The oldest sidebars have their sections in another order.
    if let Some(logins) = sections::assignees(&markup).filter(|_| pull.parts.is_sidebar_first) {
        sidebar.assignees = logins.into_iter().map(Cow::Owned).collect();
    }
}

fn add_to_header(header: &mut PullHeader<'_>, byline: Element<'_>, repo: &str) {
    let badge = byline::badge(byline);
    header.state = header.state.or(badge.and_then(|badge| state_named(badge.text())));
    let mut refs = byline.inside().filter(|element| element.has_class("commit-ref") && element.is_shown());
    for branch in [&mut header.base, &mut header.head] {
        let found = refs.next().and_then(|element| branch_in(element, repo));
        *branch = branch.take().or(found);
    }
}

/// Its title is `owner/name:branch`, and its text `owner:branch` or, if both are in this repository, `branch`.
fn branch_in(element: Element<'_>, repo: &str) -> Option<Branch<'static>> {
    let title = element.decoded(Attribute::Title);
    let (repo, name) =
        match (title.split_once(':').filter(|(repo, _)| repo.contains('/')), element.text().split_once(':')) {
            (Some((repo, name)), _) => (Some(repo), name),
            (None, Some((_, name))) => (None, name),
            (None, None) => (Some(repo), element.text()),
        };
    // One whose repository is deleted shows as "unknown repository".
    let is_name = !name.is_empty() && !name.contains(char::is_whitespace);
    is_name.then(|| Branch { repo: repo.map(|repo| repo.to_owned().into()), name: name.to_owned().into() })
}

/// Puts the teams in their places among the other reviewers.
fn add_teams(sidebar: &mut Sidebar<'_>, section: Element<'_>) {
    if !section.inside().any(|element| element.has_class(TEAM_CLASS)) {
        return;
    }
    let linked: HashSet<Cow<str>> = sidebar.reviewers.drain(..).collect();
    let name_in = |element: Element<'_>| match element.decoded(Attribute::Alt).strip_prefix('@') {
        Some(team) if team.contains('/') => Some(team.to_owned()),
        _ => Referent::by_link(element).map(Referent::name).filter(|name| linked.contains(&**name)),
    };
    let mut seen = HashSet::default();
    let names = section.inside().filter(|element| element.is_shown()).filter_map(name_in);
    sidebar.reviewers.extend(names.filter(|name| seen.insert(name.clone())).map(Cow::Owned));
}
