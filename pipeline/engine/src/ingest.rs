//! Loading some files once.

use pagelake_source::Inputs;
use pagelake_store::{Compaction, Result};

use crate::round::{self, Carried, Ending, Reread};
use crate::{Ingester, Observer, Summary};

impl Ingester {
    /// Loads files once. Those that were rejected are always tried again; with `reparse`, all are
    /// read again and their pages replaced. On success, all that is reported survives a power cut.
    pub fn ingest(&self, inputs: &Inputs, reparse: bool, observer: &dyn Observer) -> Result<Summary> {
        let reread = if reparse { Reread::Everything } else { Reread::Rejected };
        let report = round::run(
            self,
            &inputs.files,
            &inputs.selection,
            reread,
            Ending::Last,
            &mut Carried::default(),
            observer,
        )?;
        if let Some(writer) = self.writer() {
            writer.compact(Compaction::WhenDue, &|_, _| {})?;
            writer.expire(self.settings.grace)?;
        }
        Ok(Summary { skipped: report.summary.skipped + inputs.skipped, ..report.summary })
    }
}
