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
        let (kind, id) = match fragment.rsplit_once('-') {
            Some(("issue", id)) => (Self::Opened, id),
            Some(("issuecomment", id)) => (Self::Comment, id),
            Some(("pullrequestreview", id)) => (Self::Review, id),
            Some(("commits-pushed", id)) => (Self::CommitsPushed, id),
            Some(("ref-pullrequest" | "ref-issue", id)) => (Self::CrossReferenced, id),
            Some(("ref-commit", id)) => (Self::CommitReferenced, id),
            Some(("event", id)) => (Self::Other, id),
            Some(_) => return None,
            None => (Self::ReviewComment, fragment.strip_prefix("discussion_r")?),
        };
        id.starts_with(|c: char| c.is_ascii_hexdigit()).then_some(kind)
    }

    /// Whether text that a user wrote follows the date.
    pub(crate) fn has_body(self) -> bool {
        matches!(self, Self::Opened | Self::Comment | Self::Review | Self::ReviewComment)
    }
}
