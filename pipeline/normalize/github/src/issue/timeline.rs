//! An issue's timeline from its markup. Each entry is a sentence: an actor, a phrase, and a date that links to it.

use std::ops::Range;

use foldhash::HashSet;
use pagelake_parse::Attribute;

use super::model::{ASSIGNED, Actor, CLOSED, IssueEvent, LINKED, UNASSIGNED, UNLINKED, reason_in};
use crate::dates::EventTime;
use crate::element_index::{Element, ElementIndex};
use crate::event_kind::EventKind;
use crate::referent::Referent;
use crate::{bodies, verbs};

#[derive(Default)]
pub(super) struct Timeline {
    pub(super) events: Vec<IssueEvent>,
    /// How many events come before the last "Load more".
    pub(super) fold: Option<usize>,
    /// The reason that the last closing gives.
    pub(super) closed_as: Option<&'static str>,
}

/// The date of an entry, and the elements of the row around it.
struct DatedEntry<'t> {
    link: Element<'t>,
    anchor: &'t str,
    kind: EventKind,
    row: Range<usize>,
}

fn is_row(element: Element<'_>) -> bool {
    const CLASSES: [&str; 4] = ["TimelineItem", "Timeline-Item", "discussion-item", "timeline-comment-header"];
    matches!(element.test_id(), "issue-body" | "comment-header")
        || element.test_id().starts_with("timeline-row-border")
        || CLASSES.iter().any(|class| element.has_class(class))
}

fn is_fold(element: Element<'_>) -> bool {
    element.test_id().starts_with("issue-timeline-load-more") || element.has_class("ajax-pagination-btn")
}

impl Timeline {
    pub(super) fn read(markup: &ElementIndex<'_>, indexes: Range<usize>) -> Self {
        let (mut dates, mut rows, mut seen) = (Vec::<DatedEntry>::new(), Vec::<Element>::new(), HashSet::default());
        let mut timeline = Self::default();
        for element in markup.between(indexes.clone()) {
            while rows.pop_if(|row| row.end() <= element.index).is_some() {}
            if is_row(element) {
                rows.push(element);
            } else if is_fold(element) {
                timeline.fold = Some(dates.len());
            }
            let Some((_, anchor)) = element.href().and_then(|href| href.split_once('#')) else { continue };
            let Some(kind) = EventKind::of_fragment(anchor) else { continue };
            let is_dated = element.time().is_some() || EventTime::of_link(element.text(), None).is_some();
            // One commit may refer to the issue from two forks.
            if is_dated && (seen.insert(anchor) || kind == EventKind::CommitReferenced) {
                let mut row = rows.last().map_or(element.index..element.end(), |row| row.index..row.end());
                // Some rows have several dates.
                if let Some(before) = dates.last_mut() {
                    row.start = row.start.max(before.link.end());
                    before.row.end = before.row.end.min(element.index);
                }
                dates.push(DatedEntry { link: element, anchor, kind, row });
            }
        }
        let bodies = bodies::by_anchor(markup.between(indexes));
        let dates_before_fold = timeline.fold.unwrap_or(0);
        for (at, dated) in dates.into_iter().enumerate() {
            let body = bodies.get(dated.anchor).filter(|_| dated.kind.has_body()).cloned();
            let (event, unassignment, phrase) = event_of(markup, &dated);
            if event.kind == CLOSED {
                timeline.closed_as = phrase.split_once(" as ").and_then(|(_, reason)| reason_in(reason));
            }
            timeline.events.push(IssueEvent { body, ..event });
            timeline.events.extend(unassignment);
            if at < dates_before_fold {
                timeline.fold = Some(timeline.events.len());
            }
        }
        timeline
    }
}

/// The event, the second one in "assigned A and unassigned B", and the phrase.
fn event_of<'t>(markup: &'t ElementIndex<'_>, dated: &DatedEntry<'t>) -> (IssueEvent, Option<IssueEvent>, &'t str) {
    let links = markup.between(dated.row.clone()).filter_map(|link| Some((link, Referent::by_link(link)?)));
    let mut people = links.clone().filter_map(|(link, referent)| Some((link, referent.person()?)));
    let row = markup.between(dated.row.start..dated.link.index).next().filter(|&row| is_row(row));
    // A deleted account's name may be plain text at the start of the row.
    let after_ghost = |until: Element<'t>| row?.text_before(until).strip_prefix("ghost").map(str::trim_start);
    let next_person = people.clone().next().map(|(link, _)| link).filter(|link| link.index < dated.link.index);
    let is_by_ghost = after_ghost(next_person.unwrap_or(dated.link)).is_some();
    let first = next_person.filter(|_| !is_by_ghost).and_then(|_| people.next());
    let phrase_until = |until: Element<'t>| match first {
        Some((name, _)) => name.text_until(until),
        None => after_ghost(until).unwrap_or_default(),
    };
    let phrase = phrase_until(dated.link);
    let kind = if dated.kind == EventKind::Other { kind_of(phrase, links.clone()) } else { dated.kind };
    // Old pages say "A was assigned by B".
    let is_passive = phrase.starts_with("was ");
    let actor = if is_passive { people.next() } else { first };

    let is_unassigned = |link: Element<'t>| start_of(phrase_until(link)).contains(" unassigned");
    let is_target = |(link, referent): &(Element<'t>, Referent<'t>)| match (kind, referent) {
        (ASSIGNED | UNASSIGNED, Referent::Person(_)) if actor.is_some_and(|(actor, _)| actor.index == link.index) => {
            verbs::is_reflexive(phrase)
        }
        (ASSIGNED, Referent::Person(_)) => !is_unassigned(*link),
        (UNASSIGNED, Referent::Person(_))
        | (EventKind::LabelsChanged, Referent::Label(_))
        | (EventKind::Milestoned | EventKind::Demilestoned, Referent::Milestone(_))
        | (EventKind::CrossReferenced | LINKED | UNLINKED | CLOSED, Referent::Issue { .. })
        | (EventKind::CommitReferenced | CLOSED, Referent::Commit(_)) => link.index != dated.link.index,
        _ => false,
    };
    let mut seen = HashSet::default();
    let targets =
        links.clone().filter(is_target).map(|(_, referent)| referent.name()).filter(|name| seen.insert(name.clone()));
    // "modified the milestones: A, B" does not say which of them was added.
    let targets = targets.filter(|_| !phrase.contains("modified the milestones"));
    let event = IssueEvent {
        anchor: dated.anchor.to_owned(),
        kind,
        actor: actor.map(|(_, person)| Actor::from(person)).or_else(|| {
            (is_by_ghost || shows_ghost(markup, dated)).then(|| Actor { login: "ghost".into(), is_bot: false })
        }),
        at: dated.link.time(),
        targets: targets.collect(),
        body: None,
    };
    let is_in_phrase =
        |link: Element<'t>| first.is_none_or(|(name, _)| name.index < link.index) && link.index < dated.link.index;
    let unassigned = links.filter(|(link, referent)| {
        kind == ASSIGNED && referent.person().is_some() && is_in_phrase(*link) && is_unassigned(*link)
    });
    let mut targets: Vec<String> = unassigned.map(|(_, referent)| referent.name()).collect();
    targets.dedup();
    let unassignment = (!targets.is_empty()).then(|| IssueEvent { kind: UNASSIGNED, targets, ..event.clone() });
    (event, unassignment, phrase)
}

/// Limits the search, so that a row with many names does not take quadratic time.
fn start_of(phrase: &str) -> &str {
    const MAX_LEN: usize = 500;
    &phrase[..phrase.floor_char_boundary(MAX_LEN)]
}

/// A deleted account's name is not always a link.
fn shows_ghost(markup: &ElementIndex<'_>, dated: &DatedEntry<'_>) -> bool {
    let is_ghost = |element: Element<'_>| element.text() == "ghost" || element.get(Attribute::Alt) == "@ghost";
    markup.between(dated.row.start..dated.link.index).any(is_ghost)
}

fn kind_of<'t>(phrase: &str, mut links: impl Iterator<Item = (Element<'t>, Referent<'t>)>) -> EventKind {
    let phrase = phrase.strip_prefix("was ").unwrap_or(phrase);
    match verbs::kind(phrase, true) {
        // A project's events start with the same words.
        Some(EventKind::Milestoned | EventKind::Demilestoned) if !phrase.contains("milestone") => EventKind::Other,
        Some(kind) => kind,
        None if links.any(|(_, referent)| matches!(referent, Referent::Label(_))) => EventKind::LabelsChanged,
        None => verbs::kind_in_issue(phrase).unwrap_or(EventKind::Other),
    }
}
