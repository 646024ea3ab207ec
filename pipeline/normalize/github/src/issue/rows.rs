//! The rows of one capture. Those of `issues` also fill `issue_history`.

use foldhash::HashMap;
use pagelake_extractor::{Output, int};
use pagelake_parse::{Page, Resolver};

use super::identity::IssueIdentity;
use super::model::Issue;
use super::tables::{comment_history, comments, issue_events, issues};
use crate::bodies::Body;
use crate::event_kind::EventKind;
use crate::person::Person;
use crate::pull_request::{Post, Posts};

const MAX_URL_BYTES: usize = 2048;

fn texts(values: &[String]) -> Vec<&str> {
    values.iter().map(String::as_str).collect()
}

pub(super) fn add_issue(
    output: &mut Output,
    page_id: &str,
    page: &Page<'_>,
    &IssueIdentity { repo, number, .. }: &IssueIdentity<'_>,
    issue: &Issue,
    warnings: Vec<&'static str>,
) {
    let opening = issue.opening();
    let author = opening.and_then(|event| event.actor.as_ref());
    output.add(&[issues::Row {
        repo,
        number,
        page_id,
        github_id: opening.and_then(|event| event.anchor.strip_prefix("issue-")?.parse().ok()),
        url: &format!("https://github.com/{repo}/issues/{number}"),
        title: issue.title.as_deref(),
        author: author.map(|author| &*author.login),
        author_is_bot: author.map(|author| author.is_bot),
        state: issue.state,
        state_reason: issue.state_reason,
        opened_at: opening.and_then(|event| event.at),
        closed_at: issue.closed_at(),
        labels: issue.labels.as_deref().map(texts),
        assignees: issue.assignees.as_deref().map(texts),
        milestone: issue.milestone.as_deref(),
        comment_count: issue.comment_count,
        captured_at: page.captured_at,
        is_complete: page.is_complete,
        warnings,
    }]);
    let events = issue.events.iter().zip(0..).map(|(event, position)| issue_events::Row {
        repo,
        number,
        page_id,
        position,
        anchor: &event.anchor,
        kind: event.kind.name(),
        actor: event.actor.as_ref().map(|actor| &*actor.login),
        actor_is_bot: event.actor.as_ref().map(|actor| actor.is_bot),
        occurred_at: event.at,
        targets: texts(&event.targets),
        follows_gap: issue.fold.is_some_and(|fold| position >= int(fold)),
    });
    output.add(&events.collect::<Vec<_>>());
    let posts = issue.events.iter().filter(|event| event.kind.has_body()).map(|event| {
        let author = event.actor.as_ref().map(|actor| Person { login: &actor.login, is_bot: actor.is_bot });
        (Post { anchor: &event.anchor, kind: event.kind, author, at: event.at, thread: None }, event.body.as_ref())
    });
    add_comments(output, page_id, page, (repo, number), posts);
}

/// Adds the comments of a pull request.
pub(super) fn add_posts(
    output: &mut Output,
    page_id: &str,
    page: &Page<'_>,
    posts: &Posts<'_>,
    bodies: &HashMap<&str, Body>,
) {
    let with_bodies = posts.all.iter().map(|&post| (post, bodies.get(post.anchor)));
    let kept = with_bodies.filter(|(post, body)| body.and_then(Body::text).is_some() || post.kind != EventKind::Review);
    add_comments(output, page_id, page, (posts.repo, posts.number), kept);
}

fn add_comments<'a>(
    output: &mut Output,
    page_id: &str,
    page: &Page<'_>,
    (repo, number): (&str, i32),
    posts: impl Iterator<Item = (Post<'a>, Option<&'a Body>)>,
) {
    if !output.keeps(&comments::TABLE) && !output.keeps(&comment_history::TABLE) {
        return;
    }
    // A relative link repeats the page's address, so a huge address could multiply the size of every comment.
    let base = page.url.as_ref().is_none_or(|url| url.len() > MAX_URL_BYTES).then_some("https://github.com/");
    let resolver = Resolver::new(page, page.html.as_ref(), base);
    let mut budget = pagelake_content::AddressBudget::default();
    for ((Post { anchor, kind, author, at: created_at, thread }, body), position) in posts.zip(0..) {
        let (kind, author_is_bot, author) = (kind.name(), author.map(|it| it.is_bot), author.map(|it| it.login));
        let markdown = body.and_then(|body| body.markdown(&resolver, &mut budget));
        let (body, markdown) = (body.and_then(Body::text), markdown.as_deref());
        let row = comments::Row {
            repo,
            number,
            page_id,
            position,
            anchor,
            kind,
            author,
            author_is_bot,
            created_at,
            body,
            markdown,
        };
        output.add(&[row]);
        output.add(&[comment_history::Row {
            repo,
            number,
            page_id,
            position,
            anchor,
            kind,
            author,
            author_is_bot,
            created_at,
            body,
            markdown,
            timeline_at: thread.map_or(created_at, |thread| thread.at),
            review_anchor: thread.and_then(|thread| thread.review_anchor),
            thread_anchor: thread.map(|thread| thread.anchor),
            path: thread.map(|thread| thread.path),
        }]);
    }
}
