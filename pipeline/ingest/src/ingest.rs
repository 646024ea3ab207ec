//! Loading some files once.

use std::path::Path;
use std::sync::atomic::Ordering;

use foldhash::HashSet;
use pagelake_source::Inputs;
use pagelake_store::Result;

use crate::gone::Gone;
use crate::housekeeping::compact_and_expire;
use crate::round::{Context, Reread, with_rounds};
use crate::{Ingester, Observer, Summary, after_load};

impl Ingester {
    /// Loads files once. Those that were rejected are always tried again; with `reparse`, all are
    /// read again and their pages replaced. On success, all that is reported survives a power cut.
    pub fn ingest(&self, inputs: &Inputs, reparse: bool, observer: &dyn Observer) -> Result<Summary> {
        let reread = if reparse { Reread::Everything } else { Reread::Rejected };
        let context = Context::new(self, &inputs.selection, observer, reread, None);
        let is_first = self.ledger().files().next().is_none();
        let report = with_rounds(&context, |rounds| rounds.run(&inputs.files, None))?;
        let was_interrupted = report.taken < inputs.files.len() || context.was_interrupted.load(Ordering::Relaxed);
        // Only now that every file has been read is it known that one which is missing was not renamed.
        if !was_interrupted && !is_first {
            let listed: HashSet<&std::ffi::OsStr> = inputs.files.iter().map(|path| path.as_os_str()).collect();
            Gone::find(self, &inputs.selection, |path: &Path| listed.contains(path.as_os_str())).drop_rows(self)?;
        }
        after_load::remove_files(self, &inputs.selection, &after_load::due_files(self, &inputs.selection), observer)?;
        compact_and_expire(self)?;
        Ok(Summary { skipped: report.summary.skipped + inputs.skipped, was_interrupted, ..report.summary })
    }
}
