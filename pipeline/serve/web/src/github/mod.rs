//! The pages about GitHub's pull requests and issues, and the report.

mod conversation;
mod dashboard;
mod panel;
mod questions;
pub(crate) mod report;
mod timeline;

use std::sync::Arc;

use axum::Router;
use axum::routing::get;

use crate::context::AppState;
use crate::hooks::SiteHooks;

pub(crate) const HOOKS: SiteHooks = SiteHooks {
    menu_entry: ("/github", "GitHub"),
    title_table: ("pr_history", "h"),
    entity_captures: "SELECT page_id, repo, number, title FROM pr_history
        UNION ALL SELECT page_id, repo, number, title FROM issue_history",
    entity_path: conversation::path,
    entity_column: "number",
    entity_link_text: "Timeline and comments",
};

pub(crate) fn routes() -> Router<Arc<AppState>> {
    Router::new()
        .route("/github", get(dashboard::show))
        .route("/github/report", get(report::download))
        .route("/github/{owner}/{name}/{number}", get(conversation::show))
}
