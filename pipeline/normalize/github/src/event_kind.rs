//! The values of `kind` in `pr_events` and `issue_events`.

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum EventKind {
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
    /// A kind that is recognised only from its verb, and so only in HTML. Holds the kind's name.
    ByVerb(&'static str),
    #[default]
    Other,
}

impl EventKind {
    pub(crate) fn name(self) -> &'static str {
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
    pub(crate) fn of_fragment(fragment: &str) -> Option<Self> {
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
        // `issue-body-viewer` is no anchor.
        let is_id = |id: &str| id.starts_with(|c: char| c.is_ascii_hexdigit()) && !id.contains('-');
        PREFIXES.iter().find(|(prefix, _)| fragment.strip_prefix(prefix).is_some_and(is_id)).map(|&(_, kind)| kind)
    }

    /// Whether text that a user wrote follows the date.
    pub(crate) fn has_body(self) -> bool {
        matches!(self, Self::Opened | Self::Comment | Self::Review | Self::ReviewComment)
    }
}
