//! Identifies the issue that a page shows.

use pagelake_parse::Page;

use crate::title::{ConversationKind, PageTitle};
use crate::urls::conversation;

pub(super) struct IssueIdentity<'a> {
    pub(super) repo: &'a str,
    pub(super) number: i32,
    /// As its author typed it, from the page's own title.
    pub(super) title: Option<&'a str>,
}

impl<'a> IssueIdentity<'a> {
    pub(super) fn of(page: &'a Page<'_>) -> Option<Self> {
        let (repo, number) = conversation(page.url.as_deref()?, "issues/")?;
        // A crawler may record the address that it asked for, and GitHub may have redirected it.
        let Some(title) = page.title.as_deref().and_then(PageTitle::read) else {
            return Some(Self { repo, number, title: None });
        };
        let PageTitle { kind: ConversationKind::Issue, repo, number, text } = title else { return None };
        Some(Self { repo, number, title: Some(text) })
    }

    pub(super) fn is(&self, repo: &str, number: i32) -> bool {
        number == self.number && repo.eq_ignore_ascii_case(self.repo)
    }
}
