//! What one capture shows of an issue, whatever kind of page it is.

use pagelake_parse::Micros;

use crate::bodies::Body;
use crate::event_kind::EventKind;
use crate::person::Person;

pub(super) const CLOSED: EventKind = EventKind::ByVerb("closed");
pub(super) const REOPENED: EventKind = EventKind::ByVerb("reopened");
pub(super) const ASSIGNED: EventKind = EventKind::ByVerb("assigned");
pub(super) const UNASSIGNED: EventKind = EventKind::ByVerb("unassigned");
pub(super) const LINKED: EventKind = EventKind::ByVerb("pull_request_linked");
pub(super) const UNLINKED: EventKind = EventKind::ByVerb("pull_request_unlinked");

#[derive(Default)]
pub(super) struct Issue {
    pub(super) title: Option<String>,
    pub(super) state: Option<&'static str>,
    pub(super) state_reason: Option<&'static str>,
    pub(super) labels: Option<Vec<String>>,
    pub(super) assignees: Option<Vec<String>>,
    pub(super) milestone: Option<String>,
    /// The total that the page states.
    pub(super) comment_count: Option<i32>,
    /// The opening post comes first.
    pub(super) events: Vec<IssueEvent>,
    /// If the page omits some events: the number of events before the last gap.
    pub(super) fold: Option<usize>,
}

#[derive(Clone)]
pub(super) struct IssueEvent {
    pub(super) anchor: String,
    pub(super) kind: EventKind,
    pub(super) actor: Option<Actor>,
    pub(super) at: Option<Micros>,
    pub(super) targets: Vec<String>,
    pub(super) body: Option<Body>,
}

#[derive(Clone, PartialEq)]
pub(super) struct Actor {
    pub(super) login: String,
    pub(super) is_bot: bool,
}

impl From<Person<'_>> for Actor {
    fn from(person: Person<'_>) -> Self {
        Self { login: person.login.to_owned(), is_bot: person.is_bot }
    }
}

impl Issue {
    pub(super) fn opening(&self) -> Option<&IssueEvent> {
        self.events.first().filter(|event| event.kind == EventKind::Opened)
    }

    /// The last closing or reopening, unless a later one may be missing from the page.
    pub(super) fn last_change_of_state(&self) -> Option<&IssueEvent> {
        let sure = self.events.get(self.fold.unwrap_or(0)..)?;
        sure.iter().rfind(|event| matches!(event.kind, CLOSED | REOPENED))
    }

    pub(super) fn closed_at(&self) -> Option<Micros> {
        self.last_change_of_state().filter(|event| event.kind == CLOSED && self.state == Some("closed"))?.at
    }

    pub(super) fn differs_in_state(&self, other: &Self) -> bool {
        self.state.zip(other.state).is_some_and(|(own, other)| own != other)
    }
}

/// The reason for a closing, in GitHub's words or by its name in the JSON.
pub(super) fn reason_in(words: &str) -> Option<&'static str> {
    let words = words.to_ascii_lowercase().replace(' ', "_");
    ["not_planned", "duplicate", "completed"].into_iter().find(|reason| words.contains(reason))
}
