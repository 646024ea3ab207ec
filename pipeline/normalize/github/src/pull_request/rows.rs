//! The rows of one capture. Those of `pull_requests` also fill `pr_history`.

use std::borrow::Cow;

use pagelake_extractor::{Output, int};

use super::conversation::Conversation;
use super::merge::MergeOutcome;
use super::tables::{pr_commits, pr_events, pr_references, pr_review_threads, pull_requests};
use crate::event_kind::EventKind;

/// Adds the rows of the capture with this id.
pub(super) fn add(output: &mut Output, page_id: &str, pull: &Conversation<'_>, warnings: Vec<&'static str>) {
    let (repo, number) = (pull.identity.repo, pull.identity.number);
    let events = pull.events.iter().zip(0..).map(|(event, position)| pr_events::Row {
        repo,
        number,
        page_id,
        position,
        anchor: event.anchor,
        kind: event.kind.name(),
        actor: event.actor.map(|actor| actor.login),
        actor_is_bot: event.actor.map(|actor| actor.is_bot),
        occurred_on: event.when.on,
        occurred_at: event.when.at,
        targets: texts(&event.targets),
        thread_position: event.thread.map(int),
        link_position: int(event.link),
        review_state: event.review_state,
        milestone_number: event.milestone,
    });
    let commits = pull.commits.iter().zip(0..).map(|(commit, position)| pr_commits::Row {
        repo,
        number,
        page_id,
        position,
        sha: commit.sha,
        title: &commit.title,
        author: commit.author,
        link_position: int(commit.links.end - 1),
    });
    let threads = pull.threads.iter().zip(0..).map(|(thread, position)| pr_review_threads::Row {
        repo,
        number,
        page_id,
        position,
        path: thread.path,
        review_anchor: thread.review_anchor,
        is_collapsed: thread.is_collapsed,
        link_position: int(thread.link),
    });
    let references = pull.references.iter().map(|reference| pr_references::Row {
        repo,
        number,
        page_id,
        relation: reference.relation,
        other_repo: reference.repo,
        other_number: reference.number,
        found_in: reference.found_in.iter().map(|place| place.name()).collect(),
        link_position: int(reference.link),
    });
    output.add(&[pull_request_row(page_id, pull, warnings)]);
    output.add(&events.collect::<Vec<_>>());
    output.add(&commits.collect::<Vec<_>>());
    output.add(&threads.collect::<Vec<_>>());
    output.add(&references.collect::<Vec<_>>());
}

fn texts<'a>(values: &'a [Cow<'_, str>]) -> Vec<&'a str> {
    values.iter().map(|value| &**value).collect()
}

fn pull_request_row<'a>(
    page_id: &'a str,
    pull: &'a Conversation<'_>,
    warnings: Vec<&'a str>,
) -> pull_requests::Row<'a> {
    let (header, merge, sidebar) = (&pull.header, pull.outcome.merge(), pull.sidebar.as_ref());
    let opened =
        pull.events.iter().find(|event| event.kind == EventKind::Opened).map(|event| event.when).unwrap_or_default();
    let milestone = sidebar.and_then(|sidebar| sidebar.milestone);
    let reviews = sidebar.filter(|sidebar| !sidebar.lacks_reviewers);
    // Where the reviewers' end is unclear, so are both lists.
    let [clear_reviews, clear_sidebar] = [reviews, sidebar].map(|it| it.filter(|sidebar| !sidebar.is_unclear));
    let lacks_timeline_end = pull.page.is_complete == Some(false) && sidebar.is_none();
    let is_merged = match pull.outcome {
        MergeOutcome::Merged(_) => Some(true),
        MergeOutcome::Unclear => None,
        MergeOutcome::NoMerge => (header.state.is_some() || !lacks_timeline_end).then_some(false),
    };
    pull_requests::Row {
        repo: pull.identity.repo,
        number: pull.identity.number,
        page_id,
        github_id: pull.identity.github_id,
        repo_id: pull.identity.repo_id,
        url: &pull.identity.url,
        title: header.title,
        author: pull.author.map(|author| author.login),
        author_is_bot: pull.author.map(|author| author.is_bot),
        is_merged,
        state: merge.map(|_| "merged").or(header.state),
        merged_by: merge.and_then(|merge| Some(merge.by?.login)),
        merge_commit_sha: merge.and_then(|merge| merge.sha),
        opened_on: opened.on,
        opened_at: opened.at,
        merged_on: merge.and_then(|merge| merge.when.on),
        merged_at: merge.and_then(|merge| merge.when.at),
        base_ref: header.base.as_ref().map(|base| &*base.name),
        head_repo: header.head.as_ref().and_then(|head| head.repo.as_deref()),
        head_ref: header.head.as_ref().map(|head| &*head.name),
        commit_count: header.commit_count,
        milestone: milestone.map(|(title, _)| title),
        milestone_number: milestone.map(|(_, number)| number),
        labels: sidebar.map(|sidebar| sidebar.labels.clone()),
        reviewers: clear_reviews.map(|sidebar| texts(&sidebar.reviewers)),
        reviewed_by: reviews.map(|sidebar| sidebar.reviewed_by.clone()),
        assignees: clear_sidebar.map(|sidebar| texts(&sidebar.assignees)),
        participants: sidebar.map(|sidebar| sidebar.participants.clone()),
        captured_at: pull.page.captured_at,
        format: pull.page.format.name(),
        is_complete: pull.page.is_complete,
        warnings,
        bot_reviewers: reviews.map(|sidebar| sidebar.bot_reviewers.clone()),
    }
}
