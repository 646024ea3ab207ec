//! The rows of one capture. Those of `issues` also fill `issue_history`.

use foldhash::HashMap;
use pagelake_extractor::{Output, int};
use pagelake_parse::Page;

use super::identity::Identity;
use super::model::Issue;
use super::tables::{comments, issue_events, issues};
use crate::bodies::written;
use crate::event_kind::EventKind;
use crate::pull_request::Posts;

fn texts(values: &[String]) -> Vec<&str> {
    values.iter().map(String::as_str).collect()
}

pub(super) fn add_issue(
    output: &mut Output,
    page_id: &str,
    page: &Page<'_>,
    &Identity { repo, number, .. }: &Identity<'_>,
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
    let posts = issue.events.iter().filter(|event| event.kind.has_body());
    let posts = posts.zip(0..).map(|(event, position)| comments::Row {
        repo,
        number,
        page_id,
        position,
        anchor: &event.anchor,
        kind: event.kind.name(),
        author: event.actor.as_ref().map(|actor| &*actor.login),
        author_is_bot: event.actor.as_ref().map(|actor| actor.is_bot),
        created_at: event.at,
        body: event.body.as_deref(),
    });
    output.add(&posts.collect::<Vec<_>>());
}

/// The comments of a pull request.
pub(super) fn add_posts(output: &mut Output, page_id: &str, posts: &Posts<'_>, bodies: &HashMap<&str, &str>) {
    let with_bodies = posts.all.iter().map(|post| (post, bodies.get(post.anchor).and_then(|text| written(text))));
    let kept = with_bodies.filter(|(post, body)| body.is_some() || post.kind != EventKind::Review);
    let rows = kept.zip(0..).map(|((post, body), position)| comments::Row {
        repo: posts.repo,
        number: posts.number,
        page_id,
        position,
        anchor: post.anchor,
        kind: post.kind.name(),
        author: post.author.map(|author| author.login),
        author_is_bot: post.author.map(|author| author.is_bot),
        created_at: post.at,
        body,
    });
    output.add(&rows.collect::<Vec<_>>());
}
