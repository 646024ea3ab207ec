//! Where inputs come from, and how the dumps get out of them.
//!
//! A [`Source`] lists [`Input`]s, such as the files of a folder. Opening one gives a [`Reader`], which yields
//! [`Record`]s and then a [`Checkpoint`]. The ingester commits that checkpoint together with the input's last rows, and
//! hands it back the next time, so that the source can skip the input or resume where it stopped.
//!
//! | module | has |
//! |---|---|
//! | `traits`, `record`, `checkpoint` | What a source implements, and what it yields |
//! | `context`, `inputs` | What the ingester offers a source: the committed state of every input |
//! | `watch`, `queue` | What a daemon needs besides, to follow a source as it changes |
//! | [`folder`], `pipe`, [`remote`] | The sources. `folder` explains how a growing file is loaded exactly once, and `remote` an object. |
//! | `list`, `list_entry` | A file that names inputs, one to a line |
//! | `containers` | Compression, archives, WARC and JSON Lines, which any source may hold |
//! | `fetch` | The HTTP client of `pagelake explore` |
//!
//! ```
//! use pagelake_parse::Limits;
//! use pagelake_source::{Record, unpack};
//!
//! let lines = "{\"html\": \"<p>one\"}\n{\"html\": \"<p>two\"}\n";
//! let mut members = Vec::new();
//! unpack(&mut lines.as_bytes(), &Limits::default(), &mut |member, record| {
//!     assert!(matches!(record, Record::Dump { .. }));
//!     members.push(member.to_owned());
//!     std::ops::ControlFlow::Continue(())
//! })?;
//! assert_eq!(members, ["!1", "!2"]);
//! # Ok::<(), std::io::Error>(())
//! ```

mod checkpoint;
mod containers;
mod context;
mod fetch;
pub mod folder;
mod inputs;
mod list;
mod list_entry;
mod pipe;
mod queue;
mod record;
pub mod remote;
mod traits;
mod watch;

pub use checkpoint::{Checkpoint, ReadOutcome};
pub use containers::unpack;
pub use context::SourceContext;
pub use fetch::{FetchError, FetchSettings, Fetched, Fetcher, shown_address};
pub use inputs::{Coverage, InputState, InputTable, is_placeholder};
pub use list::InputList;
pub use list_entry::{Description, ListEntry};
pub use pipe::PipeSource;
pub use queue::{Arrival, InputQueue};
pub use record::{Body, Record, RecordSink};
pub use traits::{Input, OpenInput, OpenOptions, ReadControl, Reader, STREAM_BYTES, Source, Unavailable};
pub use watch::{Watch, WatchCounters};
