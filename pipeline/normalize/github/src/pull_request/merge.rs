//! Whether the page shows a merge.

use super::commits::Commit;
use super::events::Event;
use super::header::PullHeader;
use super::link::{ClassifiedLink, Target};
use crate::dates::EventTime;
use crate::event_kind::EventKind;
use crate::person::Person;

pub(super) struct Merge<'a> {
    pub(super) by: Option<Person<'a>>,
    pub(super) sha: Option<&'a str>,
    pub(super) when: EventTime,
}

/// What a page shows of a merge.
pub(super) enum MergeOutcome<'a> {
    Merged(Merge<'a>),
    /// The author has either merged the pull request, or closed it "in" a commit.
    Unclear,
    NoMerge,
}

impl<'a> MergeOutcome<'a> {
    pub(super) fn merge(&self) -> Option<&Merge<'a>> {
        if let Self::Merged(merge) = self { Some(merge) } else { None }
    }
}

/// Finds the merge, and gives its event that kind.
pub(super) fn find_and_mark<'a>(
    links: &[ClassifiedLink<'a>],
    events: &mut [Event<'a>],
    commits: &[Commit<'a>],
    header: &PullHeader<'a>,
    author: Option<Person<'a>>,
) -> MergeOutcome<'a> {
    let shown = events.iter().rposition(|event| event.kind == EventKind::Merged);
    let may_imply = header.state.is_none_or(|state| state == "merged");
    let Some(found) = shown.or_else(|| implied(links, events, commits, header, author).filter(|_| may_imply)) else {
        // The badge shows a merge whose event is folded away.
        let merge = Merge { by: header.user, sha: None, when: EventTime::default() };
        return if header.state == Some("merged") { MergeOutcome::Merged(merge) } else { MergeOutcome::NoMerge };
    };
    let event = &mut events[found];
    let sha = only_commit(links, event);
    // The header names the author of a closed pull request, and so proves only someone else's merge.
    let is_by_author = event.actor.is_some_and(|actor| author.is_none_or(|author| author.is(actor)));
    // Only a merge has the results of its checks, which load later, and only a merge names one of its own commits.
    let has_checks = links.get(event.link + 1).is_some_and(|next| matches!(next.target, Target::Placeholder));
    let is_proven =
        shown.is_some() || header.state.is_some() || has_checks || commits.iter().any(|own| Some(own.sha) == sha);
    if is_by_author && !is_proven {
        return MergeOutcome::Unclear;
    }
    event.kind = EventKind::Merged;
    MergeOutcome::Merged(Merge { by: event.actor.or(header.user), sha, when: event.when })
}

/// The merge event in a text dump, which has no verbs. It names exactly one commit, and its actor is
/// the header's user, or nobody if the merge queue did it. "Closed this in COMMIT" has the same links,
/// so an event is not the merge if someone else did it or if commits were pushed after it.
fn implied(
    links: &[ClassifiedLink<'_>],
    events: &[Event<'_>],
    commits: &[Commit<'_>],
    header: &PullHeader<'_>,
    author: Option<Person<'_>>,
) -> Option<usize> {
    let found =
        events.iter().rposition(|event| event.kind == EventKind::Other && only_commit(links, event).is_some())?;
    let event = &events[found];
    let is_by_header_user = match (event.actor, header.user) {
        (Some(actor), Some(user)) => actor.is(user),
        // Only a merged pull request has a header user other than its author.
        (None, Some(user)) => {
            author.is_some_and(|author| !author.is(user)) || follows_queueing(links, &events[..found])
        }
        (_, None) => false,
    };
    let is_pushed_after = commits.last().is_some_and(|commit| commit.links.start > event.link)
        || events[found..].iter().any(|later| matches!(later.kind, EventKind::ForcePushed | EventKind::CommitsPushed));
    (is_by_header_user && !is_pushed_after).then_some(found)
}

fn follows_queueing(links: &[ClassifiedLink<'_>], earlier: &[Event<'_>]) -> bool {
    earlier.iter().any(|event| links[event.payload.clone()].iter().any(|link| link.text == "merge queue"))
}

/// The commit that an event names, if it names one and nothing else.
fn only_commit<'a>(links: &[ClassifiedLink<'a>], event: &Event<'a>) -> Option<&'a str> {
    let mut named = links[event.payload.clone()]
        .iter()
        .filter(|link| !link.is_optional() && !matches!(link.target, Target::Tree { .. }));
    match (named.next()?.target, named.next()) {
        (Target::Commit(sha), None) => Some(sha),
        _ => None,
    }
}
