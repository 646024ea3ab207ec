//! The extractor of pull requests. `conversation` reads a page, `warnings` checks what was read, and
//! `rows` turns it into rows of `tables`.

mod author;
mod checks;
mod commits;
mod conversation;
mod event_kind;
mod events;
mod header;
mod identity;
mod link;
mod merge;
mod parts;
mod references;
mod rows;
mod sidebar;
mod tables;
mod threads;
mod verbs;
mod warnings;

use std::sync::Arc;

use pagelake_normalize::{Extractor, Keeps, Output};
use pagelake_parse::{Page, Site};
use pagelake_schemas::{Check, View};

use self::conversation::Conversation;
use self::tables::{pr_commits, pr_events, pr_history, pr_references, pr_review_threads, pull_requests};
use crate::site::GitHub;

/// The views in the files of these names in `views/`.
macro_rules! views {
    ($($name:literal),+) => {
        vec![$(View { name: $name.into(), sql: include_str!(concat!("../../views/", $name, ".sql")).into() }),+]
    };
}

/// Fills `pull_requests` and the `pr_` tables from the conversation pages of pull requests.
#[derive(Clone, Copy, Debug)]
pub struct PullRequests;

impl Extractor for PullRequests {
    fn name(&self) -> &str {
        "pull_requests"
    }

    fn version(&self) -> u32 {
        1
    }

    fn tables(&self) -> Vec<Keeps> {
        vec![
            Keeps::Best(Arc::clone(&pull_requests::TABLE)),
            Keeps::Best(Arc::clone(&pr_events::TABLE)),
            Keeps::Best(Arc::clone(&pr_commits::TABLE)),
            Keeps::Best(Arc::clone(&pr_review_threads::TABLE)),
            Keeps::Best(Arc::clone(&pr_references::TABLE)),
            Keeps::History { table: pr_history(), of: Arc::clone(&pull_requests::TABLE) },
        ]
    }

    fn warnings(&self) -> Vec<&'static str> {
        warnings::names()
    }

    fn extract(&self, page_id: &str, page: &Page<'_>, output: &mut Output) {
        let Some(pull) = Conversation::read(page) else { return };
        // GitHub ignores case in the name of a repository.
        output.capture_of(format!("{}#{}", pull.identity.repo.to_ascii_lowercase(), pull.identity.number));
        let warnings = warnings::of(&pull);
        for warning in &warnings {
            output.warn(warning);
        }
        rows::add(output, page_id, &pull, warnings);
    }

    fn views(&self) -> Vec<View> {
        views!["pr_facts", "contributors", "repositories", "pr_labels", "pr_changes", "content_links", "coverage"]
    }

    fn checks(&self) -> Vec<Check> {
        checks::all()
    }

    fn site(&self) -> Option<&'static dyn Site> {
        Some(&GitHub)
    }
}
