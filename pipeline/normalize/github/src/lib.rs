//! Everything that is specific to GitHub. Pure: no I/O, no clock.
//!
//! There are two [`Extractor`]s. [`PullRequests`] fills `pull_requests` and the `pr_` tables from the conversation
//! page of a pull request. It works from the page's links, so it reads text dumps as well as HTML. It also supplies
//! GitHub's rules for the parser. [`IssuesAndComments`] needs HTML, and fills the tables of issues and `comments`.
//!
//! | module | holds |
//! |---|---|
//! | `pull_request`, `issue`, `history` | The extractors and their tables. Their views are in `views/`. |
//! | `site`, `saved_address` | The parser's rules: a page's URL and capture time, and whether it is complete |
//! | `urls`, `title`, `person`, `dates`, `event_kind`, `verbs` | Parsers for what all kinds of GitHub page share |
//! | `element_index` | An index of a page's elements, built at most once per page |
//! | `body_html` | The visible markup of a comment, from which its Markdown is written |
//! | `referent`, `byline`, `sections`, `bodies` | Look-ups in that index |
//! | `checks` | What `verify` checks in these tables |
//!
//! ```
//! use pagelake_github::PullRequests;
//! use pagelake_extractor::Extractors;
//! use pagelake_parse::{Dump, Envelope, Limits};
//!
//! let text = "| hostname | github.com |
//! | Skip to content | https://github.com/Acme/kite/pull/7#start-of-content |
//! | otter | https://github.com/otter |
//! | Sep 16, 2025 | https://github.com/Acme/kite/pull/7#issue-1 |";
//! let extractors = Extractors::new(vec![Box::new(PullRequests)]);
//! let dump = Dump::decode(text.as_bytes(), Envelope::default())?;
//! let page = dump.parse(&Limits::default(), &extractors.sites)?;
//!
//! let extractor = &extractors.all[0];
//! let mut output = extractor.output(&[]);
//! extractor.extract(&dump.id().to_string(), &page, &mut output);
//! assert_eq!(output.entity(), Some("acme/kite#7"));
//! let filled: Vec<&str> = output.rows().map(|(table, _)| &*table.name).collect();
//! assert_eq!(filled, ["pull_requests", "pr_events"]);
//! # Ok::<(), pagelake_parse::Fault>(())
//! ```
//!
//! [`Extractor`]: pagelake_extractor::Extractor

mod bodies;
mod body_html;
mod byline;
mod checks;
mod dates;
mod element_index;
mod event_kind;
mod history;
mod issue;
mod person;
mod pull_request;
mod referent;
mod saved_address;
mod sections;
mod site;
mod title;
mod urls;
mod verbs;
mod views;

pub use issue::IssuesAndComments;
pub use pull_request::PullRequests;
