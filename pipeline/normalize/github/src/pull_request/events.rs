//! The dated entries of the timeline: who did what, when, and to what.

use std::borrow::Cow;
use std::ops::Range;

use foldhash::HashSet;

use super::layout::{Anchor, Layout};
use super::link::{ClassifiedLink, Target};
use crate::dates::EventTime;
use crate::event_kind::EventKind;
use crate::person::Person;
use crate::urls::is_hex;
use crate::verbs;

#[derive(Default)]
pub(super) struct Event<'a> {
    pub(super) anchor: &'a str,
    pub(super) kind: EventKind,
    pub(super) actor: Option<Person<'a>>,
    pub(super) when: EventTime,
    pub(super) targets: Vec<Cow<'a, str>>,
    pub(super) review_state: Option<&'static str>,
    /// The number of the first milestone that it names.
    pub(super) milestone: Option<i32>,
    pub(super) thread: Option<usize>,
    /// The position of the link with the actor's name.
    pub(super) name_link: Option<usize>,
    /// The links between the actor and the date, which name what was acted on.
    pub(super) payload: Range<usize>,
    /// The position of the link with the date.
    pub(super) link: usize,
}

impl Event<'_> {
    /// The event's first link that is not an avatar.
    pub(super) fn start(&self) -> usize {
        self.name_link.unwrap_or(self.payload.start)
    }
}

pub(super) fn read<'a>(links: &[ClassifiedLink<'a>], parts: &Layout<'a>) -> Vec<Event<'a>> {
    let mut events: Vec<Event> = Vec::with_capacity(parts.anchors.len());
    let mut milestone = None;
    for &Anchor { link: at, fragment, when } in &parts.anchors {
        let earliest = events.last().map_or(0, |before| before.link + 1);
        let kind = EventKind::of_fragment(fragment).unwrap_or(EventKind::Other);
        let name = if kind == EventKind::Other {
            name_with_avatar(links, earliest..at)
        } else {
            name_before_date(links, earliest..at)
        };
        let payload = match name {
            Some(name) => name + 1..at,
            None if kind == EventKind::Other => payload_without_actor(links, earliest..at, events.last()),
            None => at..at,
        };
        let actor = name.and_then(|name| match links[name].target {
            Target::Name(person) => Some(person),
            _ => None,
        });
        let mut event =
            Event { anchor: fragment, kind, actor, when, name_link: name, payload, link: at, ..Event::default() };
        let following = &links[at + 1..parts.timeline.end];
        match kind {
            EventKind::Other if fragment.starts_with("event-") => {
                fill_kind_and_targets(&mut event, links, &mut milestone)
            }
            EventKind::Review => event.review_state = verbs::review_state(links[at].text_before()),
            EventKind::CrossReferenced => {
                event.targets = cross_reference_sources(following).filter_map(target_name).collect()
            }
            EventKind::CommitReferenced => event.targets.extend(referencing_commit(fragment, following)),
            _ => {}
        }
        events.push(event);
    }
    events
}

/// The actor of a comment, a review or a reference: the name just before the date.
fn name_before_date(links: &[ClassifiedLink<'_>], window: Range<usize>) -> Option<usize> {
    window.last().filter(|&before| matches!(links[before].target, Target::Name(_)))
}

/// The actor of any other event: the nearest name that follows its own avatar. A name without one is
/// often the person acted on, as in "A requested a review from B".
fn name_with_avatar(links: &[ClassifiedLink<'_>], window: Range<usize>) -> Option<usize> {
    let ends_entry =
        |at: &usize| matches!(links[*at].target, Target::Placeholder | Target::OwnCommit(_) | Target::ReviewedChanges);
    let is_pair = |&at: &usize| match (&links[at - 1].target, &links[at].target) {
        (Target::Avatar(avatar), Target::Name(name)) => avatar.is(*name),
        _ => false,
    };
    // In HTML a placeholder can be inside an entry. It is hidden then, and does not end the search.
    let entry = (window.start + 1..window.end).rev().filter(|&at| !links[at].is_in(pagelake_parse::Region::Hidden));
    entry.take_while(|at| !ends_entry(at)).find(is_pair)
}

/// The payload of an event that names no actor, such as a merge through the merge queue.
fn payload_without_actor(
    links: &[ClassifiedLink<'_>],
    window: Range<usize>,
    before: Option<&Event<'_>>,
) -> Range<usize> {
    let taken: HashSet<&str> = before.into_iter().flat_map(|before| &before.targets).map(AsRef::as_ref).collect();
    let is_payload = |&at: &usize| match links[at].target {
        Target::Commit(sha) => !taken.contains(sha),
        Target::Label | Target::Milestone(_) | Target::Tree { .. } => true,
        _ => false,
    };
    window.clone().rev().take_while(is_payload).last().unwrap_or(window.end)..window.end
}

/// The issues and pull requests that a cross reference comes from. GitHub groups those of one day.
pub(super) fn cross_reference_sources<'i, 'a>(
    following: &'i [ClassifiedLink<'a>],
) -> impl Iterator<Item = &'i ClassifiedLink<'a>> {
    following.iter().take_while(|link| matches!(link.target, Target::Issue { .. }))
}

fn referencing_commit<'a>(fragment: &str, following: &[ClassifiedLink<'a>]) -> Option<Cow<'a, str>> {
    /// The commit's avatars, title and issue links come first.
    const REACH: usize = 12;
    let short = fragment.strip_prefix("ref-commit-")?;
    following.iter().take(REACH).find_map(|link| match link.target {
        Target::Commit(sha) if sha.starts_with(short) => Some(Cow::Borrowed(sha)),
        _ => None,
    })
}

/// The value that a link puts into `targets`.
pub(super) fn target_name<'a>(link: &ClassifiedLink<'a>) -> Option<Cow<'a, str>> {
    Some(match link.target {
        Target::Name(person) => Cow::Borrowed(person.login),
        Target::Team { org, slug } if !link.text.is_empty() => Cow::Owned(format!("{org}/{slug}")),
        Target::Label | Target::Milestone(_) if !link.text.is_empty() => Cow::Borrowed(link.text),
        Target::Commit(sha) => Cow::Borrowed(sha),
        Target::Issue { repo, number } => Cow::Owned(format!("{repo}#{number}")),
        _ => return None,
    })
}

/// Sets the kind and the targets of an event whose fragment starts with `event-`: by its verb where the
/// page shows that, and else by its links. `milestone` follows the milestone that is set, from event to event.
fn fill_kind_and_targets<'a>(event: &mut Event<'a>, links: &[ClassifiedLink<'a>], milestone: &mut Option<i32>) {
    let payload = &links[event.payload.clone()];
    let phrase = event.name_link.map_or(links[event.payload.start].text_before(), |name| links[name].text_after());
    let verb = verbs::kind(phrase, event.name_link.is_some());
    event.targets = payload.iter().filter(|link| !link.is_optional()).filter_map(target_name).collect();
    let forced_range = payload.iter().find_map(|link| match link.target {
        Target::Comparison(range) if link.text == "force-pushed" => Some(range),
        _ => None,
    });
    let mut milestones = payload.iter().filter_map(|link| match link.target {
        Target::Milestone(number) => Some(number),
        _ => None,
    });
    event.milestone = milestones.clone().next();
    event.kind = if let Some(range) = forced_range {
        if event.targets.is_empty() {
            event.targets = range.split("..").filter(|sha| is_hex(sha)).map(Cow::Borrowed).collect();
        }
        EventKind::ForcePushed
    } else if payload.iter().any(|link| matches!(link.target, Target::Label)) {
        EventKind::LabelsChanged
    } else if let Some(last) = milestones.next_back() {
        // Without a verb, naming the milestone that is already set can only remove it.
        let is_removal = verb
            .map_or(*milestone == Some(last) && milestones.next().is_none(), |verb| verb == EventKind::Demilestoned);
        *milestone = (!is_removal).then_some(last);
        if is_removal { EventKind::Demilestoned } else { EventKind::Milestoned }
    } else {
        verb.unwrap_or(EventKind::Other)
    };
    if matches!(event.kind, EventKind::ByVerb("assigned" | "unassigned") | EventKind::ReviewRequested)
        && verbs::is_reflexive(phrase)
    {
        event.targets.extend(event.actor.map(|actor| Cow::Borrowed(actor.login)));
    }
}
