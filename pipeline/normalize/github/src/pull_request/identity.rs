//! Identifies the pull request that a page shows, from its URL and meta tags.

use pagelake_parse::Page;

use crate::urls::conversation;

pub(super) struct PullIdentity<'a> {
    pub(super) repo: &'a str,
    pub(super) number: i32,
    pub(super) url: String,
    pub(super) github_id: Option<i64>,
    pub(super) repo_id: Option<i64>,
    /// The author, as a meta tag gives it.
    pub(super) stated_author: Option<&'a str>,
}

impl<'a> PullIdentity<'a> {
    pub(super) fn of(page: &'a Page<'a>) -> Option<Self> {
        let (addressed_repo, number) = conversation(page.url.as_deref()?, "pull/")?;
        let is_this = |repo: &&str| repo.eq_ignore_ascii_case(addressed_repo);
        let stated_repo = page.meta_value("octolytics-dimension-repository_nwo");
        let repo = stated_repo.filter(is_this).unwrap_or(addressed_repo);
        // A page saved after in-page navigation still has the meta tags of the page before.
        let is_fresh = page.meta_value("og:url").is_none_or(|url| {
            conversation(url, "pull/").is_some_and(|(other_repo, other)| is_this(&other_repo) && other == number)
        });
        let fresh_value = |key| page.meta_value(key).filter(|_| is_fresh);
        Some(Self {
            repo,
            number,
            url: format!("https://github.com/{repo}/pull/{number}"),
            github_id: fresh_value("hovercard-subject-tag")
                .and_then(|tag| tag.strip_prefix("pull_request:")?.parse().ok()),
            repo_id: page
                .meta_value("octolytics-dimension-repository_id")
                .filter(|_| stated_repo.is_none_or(|repo| is_this(&repo)))
                .and_then(|id| id.parse().ok()),
            stated_author: fresh_value("og:author:username"),
        })
    }

    pub(super) fn is(&self, repo: &str, number: i32) -> bool {
        number == self.number && (repo == self.repo || repo.eq_ignore_ascii_case(self.repo))
    }
}
