//! The verbs that HTML shows between an actor and a date.

use crate::event_kind::EventKind;

/// How each phrase starts. Only the start counts, since titles and branch names follow it.
const PHRASES: [(&str, EventKind); 36] = [
    ("merged commit", EventKind::Merged),
    ("closed this", EventKind::ByVerb("closed")),
    ("reopened this", EventKind::ByVerb("reopened")),
    ("assigned", EventKind::ByVerb("assigned")),
    ("self-assigned", EventKind::ByVerb("assigned")),
    ("unassigned", EventKind::ByVerb("unassigned")),
    ("removed their assignment", EventKind::ByVerb("unassigned")),
    ("requested a review", EventKind::ReviewRequested),
    ("requested review", EventKind::ReviewRequested),
    ("self-requested a review", EventKind::ReviewRequested),
    ("removed the request for review", EventKind::ByVerb("review_request_removed")),
    ("removed their request for review", EventKind::ByVerb("review_request_removed")),
    ("removed request for", EventKind::ByVerb("review_request_removed")),
    ("dismissed", EventKind::ByVerb("review_dismissed")),
    ("marked this pull request as ready", EventKind::ByVerb("ready_for_review")),
    ("marked this pull request as draft", EventKind::ByVerb("converted_to_draft")),
    ("changed the title", EventKind::ByVerb("renamed")),
    ("changed the base branch", EventKind::ByVerb("base_changed")),
    ("deleted the", EventKind::ByVerb("branch_deleted")),
    ("restored the", EventKind::ByVerb("branch_restored")),
    ("force-pushed", EventKind::ForcePushed),
    ("enabled auto-merge", EventKind::ByVerb("auto_merge_enabled")),
    ("disabled auto-merge", EventKind::ByVerb("auto_merge_disabled")),
    ("added this pull request to the", EventKind::ByVerb("queued")),
    ("removed this pull request from the", EventKind::ByVerb("dequeued")),
    ("added this to the", EventKind::Milestoned),
    ("modified the milestone", EventKind::Milestoned),
    ("removed this from the", EventKind::Demilestoned),
    ("linked an issue", EventKind::ByVerb("issue_linked")),
    ("removed a link to an issue", EventKind::ByVerb("issue_unlinked")),
    ("locked", EventKind::ByVerb("locked")),
    ("unlocked", EventKind::ByVerb("unlocked")),
    ("deployed", EventKind::ByVerb("deployed")),
    ("temporarily deployed", EventKind::ByVerb("deployed")),
    ("had a problem deploying", EventKind::ByVerb("deploy_failed")),
    ("deleted a comment", EventKind::ByVerb("comment_deleted")),
];

/// The phrase without the badges and buttons that stand between a name and its verb.
fn without_badges(phrase: &str) -> &str {
    const NOISE: [&str; 4] = ["Bot", "bot", "AI", "Restore branch"];
    NOISE.iter().fold(phrase, |phrase, noise| phrase.strip_prefix(noise).map_or(phrase, str::trim_start))
}

/// The kind of an event. `phrase` is the text after the actor's name or, with no actor, before the
/// event's first link.
pub(crate) fn kind(phrase: &str, has_actor: bool) -> Option<EventKind> {
    if phrase.is_empty() {
        return None;
    }
    if !has_actor {
        return phrase.contains("Merged via the queue").then_some(EventKind::Merged);
    }
    let phrase = without_badges(phrase);
    // `merged 3 commits into main`, on pages that do not link the commit.
    let merges_commits =
        || phrase.strip_prefix("merged ").is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
    let known = PHRASES.iter().find(|(start, _)| phrase.starts_with(start)).map(|&(_, kind)| kind);
    known.or_else(|| merges_commits().then_some(EventKind::Merged))
}

/// The kind of an event that only an issue has, or that React words in its own way.
pub(crate) fn kind_in_issue(phrase: &str) -> Option<EventKind> {
    const PHRASES: [(&str, EventKind); 5] = [
        ("linked a pull request", EventKind::ByVerb("pull_request_linked")),
        ("removed a link to a pull request", EventKind::ByVerb("pull_request_unlinked")),
        ("mentioned this", EventKind::CrossReferenced),
        ("commit that reference", EventKind::CommitReferenced),
        ("commits that reference", EventKind::CommitReferenced),
    ];
    PHRASES.iter().find(|(words, _)| phrase.contains(words)).map(|&(_, kind)| kind)
}

/// Whether the actor acted on themselves, as in "self-assigned this".
pub(crate) fn is_reflexive(phrase: &str) -> bool {
    without_badges(phrase).starts_with("self-") || without_badges(phrase).starts_with("removed their")
}

/// The verdict of a review, from the words before its date.
pub(crate) fn review_state(phrase: &str) -> Option<&'static str> {
    const VERDICTS: [(&str, &str); 7] = [
        ("previously approved these changes", "dismissed"),
        ("previously requested changes", "dismissed"),
        ("approved these changes", "approved"),
        ("requested changes", "changes_requested"),
        ("suggested changes", "changes_requested"),
        ("reviewed", "commented"),
        ("commented", "commented"),
    ];
    VERDICTS.iter().find(|(words, _)| phrase.contains(words)).map(|&(_, state)| state)
}
