//! What the ingester needs to know of a lake, in memory. It is a cache of one version's tables and
//! never a second truth: it takes in what other processes commit, and after a failed commit it is read again.

mod change;
mod files;
mod input_file;
mod load;
mod state;
mod upkeep;

pub(crate) use change::{Change, Reject};
pub(crate) use files::FileOutcome;
pub(crate) use input_file::{Holds, InputFile};
pub(crate) use state::{Ledger, is_real_name};
