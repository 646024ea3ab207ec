//! Dropping the ledger's rows, and the rejects, of files that have left their folders.

use std::path::Path;
use std::sync::Arc;

use pagelake_source::{Selection, is_gone, path_of};
use pagelake_store::Result;

use crate::Ingester;
use crate::ledger::{Change, InputFile, is_real_name};

/// Rows of the ledger that are no longer needed, as they were when that was found.
#[derive(Default)]
pub(crate) struct Gone(pub(crate) Vec<(Arc<str>, InputFile)>);

impl Gone {
    /// Looks for each file that the ledger has in the selection's folders, unless it `is_listed`.
    /// A folder that is missing as a whole may be a disk that is not mounted, and its files do not count.
    pub(crate) fn find(ingester: &Ingester, selection: &Selection, is_listed: impl Fn(&Path) -> bool) -> Self {
        let has_left = |name: &Arc<str>| {
            let path = path_of(name);
            let Some(folder) = selection.folder_around(&path).filter(|_| !is_listed(&path)) else { return false };
            let being_removed = ingester.being_removed();
            !being_removed.contains(&path) && is_gone(&path) && folder.is_dir()
        };
        let mut names: Vec<_> = ingester.ledger().files().map(|(name, _)| Arc::clone(name)).collect();
        names.retain(|name| is_real_name(name) && has_left(name));
        let ledger = ingester.ledger();
        let rows = names.iter().filter_map(|name| Some((name, ledger.file(name)?))).chain(ledger.spent_names());
        Self(rows.map(|(name, file)| (Arc::clone(name), file.clone())).collect())
    }

    /// Commits the removal of those rows that are still as they were.
    pub(crate) fn drop_rows(self, ingester: &Ingester) -> Result<()> {
        if self.0.is_empty() {
            return Ok(());
        }
        let Some(transaction) = ingester.begin()? else { return Ok(()) };
        let (mut ledger, mut change) = (ingester.ledger_mut(), Change::default());
        for (name, file) in self.0 {
            if ledger.file(&name) == Some(&file) {
                ledger.drop_file(name, &mut change);
            }
        }
        drop(ledger);
        if change.is_empty() { Ok(()) } else { ingester.publish(transaction, &change, |_| Ok(())).map(drop) }
    }
}
