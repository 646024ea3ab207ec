//! What a process that refreshes tables tells the process that started it, and is told by it.

use std::collections::BTreeSet;

/// The cause that a suspect gets.
pub(crate) const CRASHED: &str =
    "the process ended while this query ran, perhaps for lack of memory; make it need less";

/// The parent process, which starts another child if a query ends this one.
pub trait Supervisor {
    /// The tables whose queries were running when an earlier child ended.
    fn suspects(&self) -> &[String];
    /// Hears which tables' queries are running, whenever that changes.
    fn note_running(&self, tables: &BTreeSet<String>);
}
