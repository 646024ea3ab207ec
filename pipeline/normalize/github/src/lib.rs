//! All that pagelake knows of GitHub. Pure: no I/O, no clock.
//!
//! [`PullRequests`] is an [`Extractor`]: a parsed page goes in, and if it is the conversation page
//! of a pull request, rows of `pull_requests` and the `pr_` tables come out. It also gives the parser
//! the rules by which any GitHub page tells its own address, time and end. [`IssuesAndComments`] is another,
//! for the pages of issues and for what people wrote in both.
//!
//! | module | holds |
//! |---|---|
//! | `site`, `saved_address` | The parser's rules |
//! | `urls`, `title`, `person`, `dates`, `event_kind`, `verbs` | What every kind of GitHub page writes in the same way |
//! | `tree`, `named`, `byline`, `sections`, `bodies` | What only the markup shows |
//! | `pull_request`, `issue` | The extractors, with their tables. Their views are in `views/`. |
//! | `checks` | What `verify` checks in those tables |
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
