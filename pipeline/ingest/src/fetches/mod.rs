//! Fetches: their rows, the pages that revisits refer to, and each address's latest page. Pure but for reading rows.
//!
//! A worker makes a [`Fetch`] of each record, and its batch carries it in memory. The committer drops those that the
//! ledger has, and encodes the rest, since only then is it known which page a revisit has.

mod id;
mod latest;
mod revisits;
mod row;
mod sighting;

pub(crate) use id::FetchId;
pub(crate) use latest::{LatestPages, Placement, Rows};
pub(crate) use revisits::Originals;
pub(crate) use row::{Fetch, FetchEvent, encode, events_in, fetches_in, for_each_event};
pub(crate) use sighting::{Outcome, RecordPlace, Sighting};
