//! The extractor of pull requests. `conversation` reads a page, `warnings` checks what was read, and
//! `rows` turns it into rows of `tables`.

mod author;
mod commits;
mod conversation;
mod events;
mod header;
mod identity;
mod layout;
mod link;
mod merge;
mod posts;
mod references;
mod rows;
mod sidebar;
mod tables;
mod threads;
mod unlinked;
mod warnings;

use std::sync::Arc;

use pagelake_extractor::{Extractor, Keeps, Output};
use pagelake_parse::{Page, Site};
use pagelake_schemas::{Check, View};

use self::conversation::Conversation;
pub(crate) use self::posts::{Post, Posts};
use self::tables::{pr_commits, pr_events, pr_references, pr_review_threads, pull_requests};
use crate::history::history;
use crate::site::GitHub;
use crate::views::views;
use crate::{checks, urls};

/// Fills `pull_requests` and the `pr_` tables from the conversation pages of pull requests.
#[derive(Clone, Copy, Debug)]
pub struct PullRequests;

impl Extractor for PullRequests {
    fn name(&self) -> &str {
        "pull_requests"
    }

    fn version(&self) -> u32 {
        3
    }

    fn tables(&self) -> Vec<Keeps> {
        vec![
            Keeps::Best(Arc::clone(&pull_requests::TABLE)),
            Keeps::Best(Arc::clone(&pr_events::TABLE)),
            Keeps::Best(Arc::clone(&pr_commits::TABLE)),
            Keeps::Best(Arc::clone(&pr_review_threads::TABLE)),
            Keeps::Best(Arc::clone(&pr_references::TABLE)),
            history("pr_history", "a pull request", &pull_requests::TABLE),
        ]
    }

    fn reads_html(&self) -> bool {
        true
    }

    fn warnings(&self) -> Vec<&'static str> {
        warnings::names()
    }

    fn extract(&self, page_id: &str, page: &Page<'_>, output: &mut Output) {
        let Some(mut pull) = Conversation::read(page) else { return };
        if let Some(html) = &page.html {
            unlinked::add(&mut pull, html);
        }
        output.capture_of(urls::entity(pull.identity.repo, pull.identity.number));
        let warnings = warnings::of(&pull);
        for warning in &warnings {
            output.warn(warning);
        }
        rows::add(output, page_id, &pull, warnings);
    }

    fn views(&self) -> Vec<View> {
        views!["pr_facts", "pr_labels", "pr_changes", "content_links"]
    }

    fn checks(&self) -> Vec<Check> {
        let details = ["pr_events", "pr_commits", "pr_review_threads", "pr_references"];
        checks::of_best_captures("pull_requests", "pr_history", &details)
    }

    fn site(&self) -> Option<&'static dyn Site> {
        Some(&GitHub)
    }
}
