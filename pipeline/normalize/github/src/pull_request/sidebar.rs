//! The sidebar: reviewers, assignees, labels, milestone, linked issues and participants.

use std::borrow::Cow;
use std::ops::Range;

use foldhash::HashSet;
use pagelake_parse::Region;

use super::events::{Event, target_name};
use super::link::{ClassifiedLink, Target};
use crate::event_kind::EventKind;
use crate::person::Person;

#[derive(Default)]
pub(super) struct Sidebar<'a> {
    pub(super) reviewers: Vec<Cow<'a, str>>,
    pub(super) reviewed_by: Vec<&'a str>,
    pub(super) bot_reviewers: Vec<&'a str>,
    /// Whether it has no section for reviewers at all.
    pub(super) lacks_reviewers: bool,
    pub(super) assignees: Vec<Cow<'a, str>>,
    pub(super) labels: Vec<&'a str>,
    pub(super) milestone: Option<(&'a str, i32)>,
    pub(super) participants: Vec<&'a str>,
    /// Whether someone listed as an assignee could instead be a reviewer who has not answered.
    pub(super) is_unclear: bool,
}

/// In page order. A section never goes back to an earlier one, so a label that reads like a heading is ignored.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Section {
    Reviewers,
    Assignees,
    Rest,
}

impl<'a> Sidebar<'a> {
    pub(super) fn read(
        links: &[ClassifiedLink<'a>],
        range: Range<usize>,
        events: &[Event<'a>],
        author: Option<Person<'a>>,
    ) -> Self {
        let links = &links[range];
        let reviewed: HashSet<&str> = events
            .iter()
            .filter(|event| matches!(event.kind, EventKind::Review | EventKind::ReviewComment))
            .filter_map(|event| Some(event.actor?.login))
            .collect();
        let has_headings = links.first().is_some_and(|link| link.surroundings.is_some());
        let marked_end = if has_headings { Some(links.len()) } else { placeholder_after_reviewers(links) };
        let reviewers_end =
            marked_end.unwrap_or_else(|| last_sure_reviewer(links, events, author).map_or(0, |last| last + 1));
        let mut section = Section::Reviewers;
        let mut sidebar = Self::default();
        for (at, link) in links.iter().enumerate() {
            section = if at == reviewers_end {
                Section::Assignees
            } else {
                heading(link.text_before()).map_or(section, |next| section.max(next))
            };
            if link.is_in(Region::Hidden) {
                continue;
            }
            let next = links.get(at + 1).map(|next| next.target);
            match (link.target, section) {
                (Target::Label, _) if !link.text.is_empty() => sidebar.labels.push(link.text),
                (Target::Milestone(number), _) if !link.text.is_empty() => {
                    sidebar.milestone = Some((link.text, number))
                }
                // Skip an avatar that is followed by its owner's name. An app's avatar may have hidden
                // text, which makes it a `Name` too.
                (Target::Avatar(person) | Target::Name(person), _)
                    if matches!(next, Some(Target::Name(name)) if name.is(person)) && !is_second_of_pair(links, at) => {
                }
                (Target::Avatar(person), _) => sidebar.participants.push(person.login),
                // A name followed by a Request button is only a suggested reviewer.
                (Target::Name(_), Section::Reviewers) if link.text_after().split(' ').next() == Some("Request") => {}
                (Target::Name(person), Section::Reviewers) => {
                    sidebar.reviewers.push(Cow::Borrowed(person.login));
                    sidebar.bot_reviewers.extend(person.is_bot.then_some(person.login));
                    if matches!(next, Some(Target::ReviewedChanges)) || reviewed.contains(person.login) {
                        sidebar.reviewed_by.push(person.login);
                    }
                }
                (Target::Team { .. }, Section::Reviewers) => sidebar.reviewers.extend(target_name(link)),
                (Target::Name(person), Section::Assignees) => sidebar.assignees.push(Cow::Borrowed(person.login)),
                _ => {}
            }
        }
        // Where nothing marks the end of the reviewers, check the assignees against the timeline. There,
        // an assignment is an event without a time of day, and a self-assignment names only its actor.
        let assignments = events.iter().filter(|event| event.kind == EventKind::Other && event.when.at.is_none());
        let mut assigned: HashSet<&str> = author.map(|author| author.login).into_iter().collect();
        for event in assignments.take_while(|_| marked_end.is_none()) {
            assigned.extend(event.targets.iter().map(|name| &**name));
            assigned.extend(event.actor.filter(|_| event.targets.is_empty()).map(|actor| actor.login));
        }
        sidebar.is_unclear = marked_end.is_none() && sidebar.assignees.iter().any(|login| !assigned.contains(&**login));
        sidebar
    }
}

/// Whether the link is the name of the avatar before it.
fn is_second_of_pair(links: &[ClassifiedLink<'_>], at: usize) -> bool {
    let before = at.checked_sub(1).map(|before| links[before].target);
    matches!((before, links[at].target), (Some(Target::Avatar(avatar)), Target::Name(name)) if avatar.is(name))
}

/// The section that the headings in some visible text lead into.
fn heading(text: &str) -> Option<Section> {
    if ["Labels", "Projects", "Milestone", "Development", "participant"].iter().any(|word| text.contains(word)) {
        Some(Section::Rest)
    } else {
        text.contains("Assignees").then_some(Section::Assignees)
    }
}

/// The people at the top of a text dump's sidebar, which has no headings.
fn people<'i, 'a>(links: &'i [ClassifiedLink<'a>]) -> &'i [ClassifiedLink<'a>] {
    use Target::{Avatar, Name, Other, ReviewedChanges, Team};
    &links[..links
        .iter()
        .take_while(|link| matches!(link.target, Avatar(_) | Name(_) | Team { .. } | ReviewedChanges | Other))
        .count()]
}

/// The position of the placeholder that ends the reviewers. A second one ends the linked issues, and
/// only the participants' avatars follow that. So a placeholder counts if any other link follows it.
fn placeholder_after_reviewers(links: &[ClassifiedLink<'_>]) -> Option<usize> {
    let end = people(links).len();
    let (first, later) = links[end..].split_first()?;
    (matches!(first.target, Target::Placeholder) && later.iter().any(|link| !matches!(link.target, Target::Avatar(_))))
        .then_some(end)
}

/// Where the reviewers end if no placeholder marks it: at the last link that can only be a reviewer's.
/// That is a team, a link to a review, or a person whose review was requested. In the timeline, a
/// request has a time of day and an assignment has none.
fn last_sure_reviewer(links: &[ClassifiedLink<'_>], events: &[Event<'_>], author: Option<Person<'_>>) -> Option<usize> {
    let is_request = |event: &&Event| event.kind == EventKind::Other && event.when.at.is_some();
    let mut asked: HashSet<&str> =
        events.iter().filter(is_request).flat_map(|event| &event.targets).map(|name| &**name).collect();
    let mut last = None;
    for (at, link) in people(links).iter().enumerate() {
        match link.target {
            Target::Team { .. } | Target::ReviewedChanges => last = Some(at),
            Target::Name(person) => {
                // Only a name's first link is the reviewer. A second is the same person as assignee.
                let was_asked = asked.remove(person.login);
                if was_asked && !author.is_some_and(|author| author.is(person)) {
                    last = Some(at);
                }
            }
            _ => {}
        }
    }
    last
}
