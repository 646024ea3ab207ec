//! The ledger: the lake's page ids, fetch ids, entities, blocks and checkpoints, in memory.
//!
//! It is a cache of one version's tables. The committer changes it first, and records the same changes in a [`Change`]
//! that is then written to the lake. If that commit fails, the ledger is loaded again.

mod change;
mod fetches;
mod inputs;
mod load;
mod state;

pub(crate) use change::{BlockedFor, Change, Reject};
pub(crate) use fetches::comparable;
pub(crate) use inputs::{InputReport, numbered_rejects};
pub(crate) use load::load_inputs;
pub(crate) use state::Ledger;
