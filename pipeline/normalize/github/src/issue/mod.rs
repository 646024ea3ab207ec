//! The extractor of issues, and of the comments in issues and pull requests.
//!
//! An issue's page is of one of three kinds. `embedded` reads the JSON that GitHub has put into it since 2025.
//! `markup` reads the other two: the same page as a browser saves it, and the older one that the server rendered.
//! Both give a `model`, which `warnings` checks and `rows` turns into rows of `tables`.

mod embedded;
mod identity;
mod markup;
mod model;
mod rows;
mod tables;
mod timeline;
mod warnings;

use std::sync::Arc;

use pagelake_extractor::{Extractor, Keeps, Output};
use pagelake_parse::Page;
use pagelake_schemas::{Check, View};

use self::identity::IssueIdentity;
use self::model::Issue;
use self::tables::{comment_history, comments, issue_events, issues};
use crate::element_index::ElementIndex;
use crate::history::history;
use crate::views::views;
use crate::{bodies, checks, pull_request, urls};

/// Fills `issues`, `issue_history`, `issue_events`, `comments` and `comment_history` from HTML pages. Its views need
/// the tables of [`PullRequests`](crate::PullRequests) too.
#[derive(Clone, Copy, Debug)]
pub struct IssuesAndComments;

impl Extractor for IssuesAndComments {
    fn name(&self) -> &str {
        "issues"
    }

    fn version(&self) -> u32 {
        4
    }

    fn tables(&self) -> Vec<Keeps> {
        vec![
            Keeps::Best(Arc::clone(&issues::TABLE)),
            Keeps::Best(Arc::clone(&issue_events::TABLE)),
            Keeps::Best(Arc::clone(&comments::TABLE)),
            history("issue_history", "an issue", &issues::TABLE),
            Keeps::Every(Arc::clone(&comment_history::TABLE)),
        ]
    }

    fn needs_html(&self) -> bool {
        true
    }

    fn warnings(&self) -> Vec<&'static str> {
        warnings::names()
    }

    fn extract(&self, page_id: &str, page: &Page<'_>, output: &mut Output) {
        let Some(html) = &page.html else { return };
        let is_cut = page.is_complete == Some(false);
        if let Some(identity) = IssueIdentity::of(page) {
            let elements = ElementIndex::of(html, is_cut);
            let Some(issue) = read(&elements, &identity, is_cut) else { return };
            output.capture_of(urls::entity(identity.repo, identity.number));
            let warnings = warnings::of(&issue, page, &elements);
            warnings.iter().for_each(|warning| output.warn(warning));
            rows::add_issue(output, page_id, page, &identity, &issue, warnings);
        } else if let Some(posts) = pull_request::Posts::of(page) {
            output.capture_of(urls::entity(posts.repo, posts.number));
            rows::add_posts(
                output,
                page_id,
                page,
                &posts,
                &bodies::by_anchor(ElementIndex::of(html, is_cut).elements()),
            );
        }
    }

    fn views(&self) -> Vec<View> {
        views!["issue_facts", "all_comments", "contributors", "repositories", "coverage"]
    }

    fn checks(&self) -> Vec<Check> {
        let mut all = checks::of_best_captures("issues", "issue_history", &["issue_events"]);
        all.push(checks::of_comments());
        all
    }
}

/// `None` for a sign-in wall or an error, which can be served under an issue's address.
fn read(elements: &ElementIndex<'_>, identity: &IssueIdentity<'_>, is_cut: bool) -> Option<Issue> {
    let comment_count = embedded::comment_count(elements, identity);
    let issue = match (embedded::read(elements, identity), markup::read(elements, identity, is_cut)) {
        // A page saved by a browser has the JSON from when it was loaded, but the markup from when it was saved.
        (Some(first), Some(shown)) if shown.events.len() > first.events.len() || shown.differs_in_state(&first) => {
            shown
        }
        (first, shown) => first.or(shown)?,
    };
    Some(Issue { comment_count: issue.comment_count.or(comment_count), ..issue })
}
