//! A *round*: one list of inputs, read by a worker on each core and committed by the calling thread.
//!
//! 1. A `worker` takes the next input, and skips it if it is unchanged. It reads a small input itself (`read`). A large
//!    or live one is a *stream*: a `streamer` thread reads it, and passes its records to the workers through the
//!    `stream_queue`.
//! 2. The worker's `page_loader` drops duplicates, and parses, extracts and encodes each new page into a `batch`.
//!    The batch also takes each record's fetch (`record_fetch`).
//! 3. The `committer` gathers finished batches, applies them to the ledger (`reconcile`), and commits them. An input's
//!    checkpoint goes with the last batch that refers to it (`in_flight`).
//!
//! An input is in a round at most once, and is not opened again while an earlier round still has uncommitted work on
//! it (`carry_over`). So two reads of one input never race.

mod batch;
mod carry_over;
mod committer;
mod context;
mod in_flight;
mod once;
mod page_loader;
mod prefetch;
mod read;
mod reconcile;
mod record_fetch;
mod request_window;
mod rewrite_budget;
mod round;
mod rounds;
mod semaphore;
mod stream_queue;
mod streamer;
mod worker;

pub(crate) use context::{LoadContext, Reread};
pub(crate) use round::{Retry, Schedule};
pub(crate) use rounds::{RoundReport, Rounds, with_rounds};
