//! `pagelake ingest`: one round over everything that a source lists.

use std::sync::atomic::Ordering;

use pagelake_source::Source;
use pagelake_store::Result;

use super::context::{LoadContext, Reread};
use super::rounds::with_rounds;
use crate::source_context::from_source;
use crate::{Ingester, Observer, Summary};

impl Ingester {
    /// Loads what a source lists now. Inputs with rejects are always tried again. With `reparse`, all inputs are
    /// read again and their pages replaced. On success, all that is reported survives a power cut.
    pub fn ingest(&self, source: &dyn Source, reparse: bool, observer: &dyn Observer) -> Result<Summary> {
        let context = LoadContext::new(self, observer, if reparse { Reread::Everything } else { Reread::NeedingRetry });
        scopeguard::defer!(self.save_skipped());
        let inputs = source.list().map_err(from_source)?;
        let report = self.while_packing(observer, || with_rounds(&context, |rounds| rounds.run(&inputs, None)))?;
        if self.writer().is_some() {
            source.after_commit(&context.for_sources()).map_err(from_source)?;
        }
        self.compact_and_expire()?;
        let was_interrupted = report.taken < inputs.len() || context.was_interrupted.load(Ordering::Relaxed);
        Ok(Summary { was_interrupted, ..report.summary })
    }
}
