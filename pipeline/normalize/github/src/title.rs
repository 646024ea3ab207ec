//! Parses the title of an issue's or a pull request's page. Unlike the meta tags, the title is never stale.

use crate::urls::{number, split_repo};

#[derive(Clone, Copy)]
pub(crate) enum ConversationKind {
    Issue,
    PullRequest,
    Discussion,
}

pub(crate) struct PageTitle<'a> {
    pub(crate) kind: ConversationKind,
    pub(crate) repo: &'a str,
    pub(crate) number: i32,
    /// The text before the kind, number and repository.
    pub(crate) text: &'a str,
}

pub(crate) fn without_site(title: &str) -> &str {
    title.strip_suffix(" · GitHub").unwrap_or(title)
}

impl<'a> PageTitle<'a> {
    /// Reads `TEXT · Issue #1 · owner/name`.
    pub(crate) fn read(title: &'a str) -> Option<Self> {
        let (start, second) = without_site(title).rsplit_once(" · ")?;
        let (text, first) = start.rsplit_once(" · ")?;
        // A discussion has its number last.
        let (numbered, repo) = if second.contains('#') { (second, first) } else { (first, second) };
        let (kind, digits) = numbered.split_once(" #")?;
        let kind = match kind {
            "Issue" => ConversationKind::Issue,
            "Pull Request" => ConversationKind::PullRequest,
            "Discussion" => ConversationKind::Discussion,
            _ => return None,
        };
        split_repo(repo).filter(|(_, rest)| rest.is_empty())?;
        Some(Self { kind, repo, number: number(digits)?, text })
    }

    pub(crate) fn path(&self) -> String {
        let section = match self.kind {
            ConversationKind::Issue => "issues",
            ConversationKind::PullRequest => "pull",
            ConversationKind::Discussion => "discussions",
        };
        format!("{}/{section}/{}", self.repo, self.number)
    }
}
