//! The entries of a pull request's timeline that may have a body, for the table `comments`.

use pagelake_parse::{Micros, Page};

use super::conversation::Conversation;
use crate::event_kind::EventKind;
use crate::person::Person;

pub(crate) struct Posts<'a> {
    pub(crate) repo: &'a str,
    pub(crate) number: i32,
    pub(crate) all: Vec<Post<'a>>,
}

#[derive(Clone, Copy)]
pub(crate) struct Post<'a> {
    pub(crate) anchor: &'a str,
    pub(crate) kind: EventKind,
    pub(crate) author: Option<Person<'a>>,
    pub(crate) at: Option<Micros>,
}

impl<'a> Posts<'a> {
    /// The events of `pr_events` that can have a body, if the page is a pull request's conversation.
    pub(crate) fn of(page: &'a Page<'a>) -> Option<Self> {
        let Conversation { identity, events, .. } = Conversation::read(page)?;
        let posts = events.iter().filter(|event| event.kind.has_body());
        let all =
            posts.map(|event| Post { anchor: event.anchor, kind: event.kind, author: event.actor, at: event.when.at });
        Some(Self { repo: identity.repo, number: identity.number, all: all.collect() })
    }
}
