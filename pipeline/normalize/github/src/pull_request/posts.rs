//! The entries of a pull request's timeline that may have a body, for the tables of comments.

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
    pub(crate) thread: Option<PostThread<'a>>,
}

/// The review thread that a post is in.
#[derive(Clone, Copy)]
pub(crate) struct PostThread<'a> {
    /// That of its first comment.
    pub(crate) anchor: &'a str,
    pub(crate) path: &'a str,
    pub(crate) review_anchor: Option<&'a str>,
    /// The moment of its review, or else of its first comment.
    pub(crate) at: Option<Micros>,
}

impl<'a> Posts<'a> {
    /// The events of `pr_events` that can have a body, if the page is a pull request's conversation.
    pub(crate) fn of(page: &'a Page<'a>) -> Option<Self> {
        let Conversation { identity, events, threads, .. } = Conversation::read(page)?;
        let (mut started, mut reviewed_at) = (vec![None; threads.len()], None);
        let all = events.iter().filter(|event| event.kind.has_body()).map(|event| {
            let (anchor, at) = (event.anchor, event.when.at);
            if event.kind == EventKind::Review {
                reviewed_at = at;
            }
            let thread = event.thread.map(|index| {
                let (path, review_anchor) = (threads[index].path, threads[index].review_anchor);
                let at = review_anchor.and(reviewed_at).or(at);
                *started[index].get_or_insert(PostThread { anchor, path, review_anchor, at })
            });
            Post { anchor, kind: event.kind, author: event.actor, at, thread }
        });
        Some(Self { repo: identity.repo, number: identity.number, all: all.collect() })
    }
}
