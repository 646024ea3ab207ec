//! Answers the watcher's questions from the ledger.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use pagelake_source::{Memory, Selection, Stamp, source_name};

use crate::Ingester;
use crate::gone::Gone;
use crate::report::describe;

pub(crate) struct LedgerMemory {
    pub(crate) ingester: Arc<Ingester>,
    pub(crate) selection: Arc<Selection>,
}

impl Memory for LedgerMemory {
    fn has_read(&self, path: &Path, stamp: &Stamp) -> bool {
        self.ingester.ledger().file(&source_name(path)).is_some_and(|file| file.is_current(stamp))
    }

    fn has_name(&self, path: &Path) -> bool {
        self.ingester.ledger().file(&source_name(path)).is_some()
    }

    fn follows(&self, path: &Path) -> bool {
        self.ingester.ledger().file(&source_name(path)).is_some_and(|file| file.bookmark.is_some())
    }

    fn around_scan(&self, scan: &mut dyn FnMut() -> HashSet<i64>) {
        let mut gone = Gone::find(&self.ingester, &self.selection, |_| false);
        let unread = scan();
        gone.0.retain(|(_, file)| !unread.contains(&file.identity));
        if let Err(error) = gone.drop_rows(&self.ingester) {
            // Loading fails in the same way, and says so. The next scan tries again.
            tracing::debug!(cause = describe(&error), "cannot drop the rows of files that are gone");
        }
    }
}
