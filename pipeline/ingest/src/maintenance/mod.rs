//! The commands that change a lake without reading any input. Each is one commit, and can run beside a daemon.

mod backfill;
mod census;
mod forget;
mod outdated;
mod own_tables;
mod redact;
mod repair;
mod upgrade;
mod winners;

pub use backfill::Backfilled;
pub use forget::{ForgottenPage, Selected, Selector, find_blocked, find_stored, forget, undo_forget};
pub use own_tables::{add_table, drop_table};
pub use redact::redact_and_rebuild;
pub use repair::RepairPlan;
pub(crate) use upgrade::begin_upgraded;
pub use upgrade::{rebuild, upgrade};
