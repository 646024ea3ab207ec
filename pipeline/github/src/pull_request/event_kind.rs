//! The values of `pr_events.kind`.

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum EventKind {
    Opened,
    Comment,
    Review,
    ReviewComment,
    CommitsPushed,
    ForcePushed,
    LabelsChanged,
    Milestoned,
    Demilestoned,
    Merged,
    CrossReferenced,
    CommitReferenced,
    ReviewRequested,
    /// A kind that only the verb in HTML shows, by its name in `pr_events.kind`.
    ByVerb(&'static str),
    Other,
}

impl EventKind {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Opened => "opened",
            Self::Comment => "comment",
            Self::Review => "review",
            Self::ReviewComment => "review_comment",
            Self::CommitsPushed => "commits_pushed",
            Self::ForcePushed => "force_pushed",
            Self::LabelsChanged => "labels_changed",
            Self::Milestoned => "milestoned",
            Self::Demilestoned => "demilestoned",
            Self::Merged => "merged",
            Self::CrossReferenced => "cross_referenced",
            Self::CommitReferenced => "commit_referenced",
            Self::ReviewRequested => "review_requested",
            Self::ByVerb(name) => name,
            Self::Other => "other",
        }
    }

    /// The kind that a fragment gives. `Other` for `event-`, which stands for many.
    pub(super) fn of_fragment(fragment: &str) -> Option<Self> {
        const PREFIXES: [(&str, EventKind); 9] = [
            ("issue-", EventKind::Opened),
            ("issuecomment-", EventKind::Comment),
            ("pullrequestreview-", EventKind::Review),
            ("discussion_r", EventKind::ReviewComment),
            ("commits-pushed-", EventKind::CommitsPushed),
            ("ref-pullrequest-", EventKind::CrossReferenced),
            ("ref-issue-", EventKind::CrossReferenced),
            ("ref-commit-", EventKind::CommitReferenced),
            ("event-", EventKind::Other),
        ];
        PREFIXES.iter().find(|(prefix, _)| fragment.starts_with(prefix)).map(|&(_, kind)| kind)
    }

    /// Whether text that a user wrote follows the date.
    pub(super) fn has_body(self) -> bool {
        matches!(self, Self::Opened | Self::Comment | Self::Review | Self::ReviewComment)
    }
}
