//! The header: a user, the two branches, the tabs and the title.

use std::borrow::Cow;

use pagelake_parse::Page;
use percent_encoding::percent_decode_str;

use super::identity::PullIdentity;
use super::link::{ClassifiedLink, Target};
use crate::person::Person;
use crate::title::{ConversationKind, PageTitle};

#[derive(Default)]
pub(super) struct PullHeader<'a> {
    /// The merger if the pull request is merged, and the author if not.
    pub(super) user: Option<Person<'a>>,
    pub(super) title: Option<&'a str>,
    pub(super) state: Option<&'static str>,
    pub(super) base: Option<Branch<'a>>,
    pub(super) head: Option<Branch<'a>>,
    pub(super) commit_count: Option<i32>,
    has_tabs: bool,
}

pub(super) struct Branch<'a> {
    pub(super) repo: Option<Cow<'a, str>>,
    pub(super) name: Cow<'a, str>,
}

impl<'a> PullHeader<'a> {
    /// Reads the links above the timeline. The menus among them hold no branch and no tab.
    pub(super) fn read(links: &[ClassifiedLink<'a>], page: &'a Page<'a>, identity: &PullIdentity<'a>) -> Self {
        let tab = links.iter().find(|link| matches!(link.target, Target::CommitsTab));
        let title_link =
            links.iter().find(|link| matches!(link.target, Target::Anchor("top")) && !link.text.is_empty());
        let mut header = Self {
            title: title_link.map(|link| link.text).or_else(|| in_page_title(page)),
            state: title_link.and_then(|link| state_named(link.text_before())),
            commit_count: tab.and_then(|link| counter(link.text)),
            has_tabs: tab.is_some(),
            ..Self::default()
        };
        let mut branches = (0..links.len()).filter_map(|at| Some((at, branch(links, at)?)));
        let Some((at, first)) = branches.next() else {
            return header;
        };
        if let Some(ClassifiedLink { target: Target::Name(user), surroundings, .. }) =
            at.checked_sub(1).map(|before| &links[before])
        {
            header.user = Some(*user);
            header.state = header.state.or_else(|| state_named(&(*surroundings)?.text_before));
        }
        // A deleted branch or repository has no link, so the first may already be the head.
        let is_here = first.repo.as_ref().is_some_and(|repo| repo.eq_ignore_ascii_case(identity.repo));
        if !is_here || links[at].text_before().ends_with("from") {
            header.head = Some(first);
        } else {
            header.base = Some(first);
            let next = (at + 1..links.len()).find(|&next| !links[next].is_optional());
            header.head = next.and_then(|next| branch(links, next));
        }
        header
    }

    pub(super) fn is_found(&self) -> bool {
        self.has_tabs || self.base.is_some() || self.title.is_some()
    }
}

/// The branch that a link stands for. Its text is `name` or `owner:name`.
fn branch<'a>(links: &[ClassifiedLink<'a>], at: usize) -> Option<Branch<'a>> {
    let link = &links[at];
    let (Target::Tree { repo, .. } | Target::Repo(repo)) = link.target else { return None };
    let owned = link.text.split_once(':');
    let written = owned.map_or(link.text, |(_, name)| name);
    let is_announced = link.text_before().ends_with("into") || link.text_before().ends_with("from");
    if let Target::Tree { branch, .. } = link.target {
        let name = percent_decode_str(branch).decode_utf8_lossy();
        let shown = written.trim_end_matches(['…', '.']);
        return (is_announced || (!shown.is_empty() && name.starts_with(shown)))
            .then_some(Branch { repo: Some(repo.into()), name });
    }
    // Older pages link a default branch as the repository itself.
    let has_owner = owned.is_some_and(|(owner, _)| repo.split('/').next() == Some(owner));
    let is_one_word = || !written.is_empty() && !written.contains(' ');
    let is_breadcrumb = link.text == repo;
    ((is_announced || has_owner) && is_one_word() && !is_breadcrumb)
        .then_some(Branch { repo: Some(repo.into()), name: Cow::Borrowed(written) })
}

/// The state that a text ends with, as that before the title or the user does.
pub(super) fn state_named(text: &str) -> Option<&'static str> {
    const BADGES: [(&str, &str); 5] =
        [("Merged", "merged"), ("Open", "open"), ("Queued", "open"), ("Draft", "draft"), ("Closed", "closed")];
    BADGES.iter().find(|(badge, _)| text.ends_with(badge)).map(|&(_, state)| state)
}

/// The number in `Commits7 (7)` or `Commits 1,207`. `250+` and `1.2k` are not exact.
fn counter(text: &str) -> Option<i32> {
    let mut numbers = text.strip_prefix("Commits")?.split([' ', '(', ')']);
    numbers.find_map(|number| number.replace(',', "").parse().ok())
}

/// The title in `TITLE by AUTHOR · Pull Request #1 · owner/name`.
fn in_page_title<'a>(page: &'a Page<'a>) -> Option<&'a str> {
    let title = PageTitle::read(page.title.as_deref()?)?;
    let start = matches!(title.kind, ConversationKind::PullRequest).then_some(title.text)?;
    Some(start.rsplit_once(" by ").filter(|(_, author)| !author.contains(' ')).map_or(start, |(title, _)| title))
}
