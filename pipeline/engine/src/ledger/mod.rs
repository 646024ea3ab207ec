//! What the ingester needs to know of a lake, in memory. It is a cache of one version's tables and
//! never a second truth: it takes in what other processes commit, and after a failed commit it is read again.

mod change;
mod files;
mod load;
mod state;

pub(crate) use change::{Change, Reject};
pub(crate) use files::FileOutcome;
pub(crate) use state::Ledger;
