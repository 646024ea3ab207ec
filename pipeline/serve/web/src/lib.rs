//! The web interface of a lake: pages for browsers, SQL over HTTP for programs, and a report in one HTML file.
//!
//! [`serve`] answers requests. Each one is checked by `access`, routed by `server`, and given a `RequestContext` that
//! pins one version of the lake. Its handler runs SQL through `pagelake-session` and renders the result with `maud`,
//! which escapes all text. The server keeps no state for a visitor: it is all in the URL.
//!
//! | module | holds |
//! |---|---|
//! | `server`, `access` | Connections and routes; the password and the checks against cross-site requests |
//! | `context`, `params`, `error` | One request: its version of the lake, its URL, and its errors |
//! | `versions` | Keeping the versions that links name on disk for a while |
//! | `result_set`, `quote` | Running SQL, and quoting user input for it |
//! | `layout`, `welcome` | What is around every page, and what an empty lake shows |
//! | `components` | What pages are built from: values, grids and charts |
//! | `report` | What all reports share: one HTML file, and its download |
//! | `pages` | The generic pages, which know no particular web site |
//! | `audit` | The Sites page, and the [`site_report`] |
//! | `comparison` | What changed between two captures |
//! | `hooks` | `SiteHooks`, through which the generic pages link to the pages about one web site |
//! | `github` | The dashboard, the page of a pull request or issue, and the [`report()`] |
//!
//! To add pages about another site, give them a module like `github`, and add its hooks and routes in [`serve`].

mod access;
mod audit;
mod comparison;
mod components;
mod context;
mod error;
mod github;
mod hooks;
mod layout;
mod pages;
mod params;
mod quote;
mod report;
mod result_set;
mod server;
mod versions;
mod welcome;

pub use audit::report::site_report;
pub use context::WebSettings;
pub use error::WebError;
pub use github::report::report;
pub use params::date;

/// Answers requests for as long as the future is polled.
pub async fn serve(listener: tokio::net::TcpListener, settings: WebSettings) {
    server::serve(listener, settings, &[github::HOOKS], github::routes()).await;
}
