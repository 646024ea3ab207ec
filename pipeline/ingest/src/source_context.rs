//! Gives sources their view of the lake.

use std::io;
use std::ops::Deref;
use std::sync::{Arc, RwLockReadGuard};

use pagelake_parse::PageId;
use pagelake_source::{InputState, InputTable, SourceContext};
use pagelake_store::Error;

use crate::ledger::{Change, Ledger};
use crate::{Ingester, Observer};

/// Checksums are verified in steps of this size, so that a stop need not wait for the whole lake.
const BYTES_PER_STEP: i64 = 256 << 20;

#[derive(Clone, Copy)]
pub(crate) struct LakeContext<'a> {
    pub(crate) ingester: &'a Ingester,
    pub(crate) observer: &'a dyn Observer,
}

/// Recovers the lake's own error, if a source only passed it on.
pub(crate) fn from_source(error: io::Error) -> Error {
    error.downcast().unwrap_or_else(Error::Source)
}

struct InputsGuard<'a>(RwLockReadGuard<'a, Ledger>);

impl Deref for InputsGuard<'_> {
    type Target = InputTable;

    fn deref(&self) -> &InputTable {
        &self.0.inputs
    }
}

impl SourceContext for LakeContext<'_> {
    fn safe_to_delete(&self, names: &[Arc<str>]) -> io::Result<Vec<(Arc<str>, InputState)>> {
        let Some(writer) = self.ingester.writer() else { return Ok(Vec::new()) };
        // The lake's files that this process has not verified yet are read first, without blocking commits.
        let (version, mut bytes_left) = (writer.lake().pin()?, 0);
        while bytes_left <= 0 && !self.should_stop() {
            bytes_left = BYTES_PER_STEP;
            writer.checkup().run(&version, &mut bytes_left);
        }
        // Under the commit lock, the ledger has nothing that the lake lacks.
        let transaction = self.ingester.begin()?;
        if self.should_stop()
            || !transaction.as_ref().is_some_and(|it| writer.checkup().run(it.base(), &mut 0).is_empty())
        {
            return Ok(Vec::new());
        }
        writer.sync()?;
        // The first failpoint of a process reads `FAILPOINTS`. If no input was opened, this one does so for the source's.
        writer.failpoint("inputs.verified")?;
        let ledger = self.ingester.ledger();
        let is_safe =
            |state: &&InputState| state.is_loaded_whole() && state.page.is_none_or(|page| ledger.has_page(page));
        let safe = |name: &Arc<str>| Some((Arc::clone(name), ledger.inputs.get(name).filter(is_safe)?.clone()));
        Ok(names.iter().filter_map(safe).collect())
    }

    fn remove_checkpoints(&self, inputs: Vec<(Arc<str>, InputState)>) -> io::Result<()> {
        let transaction = if inputs.is_empty() { None } else { self.ingester.begin()? };
        let Some(transaction) = transaction else { return Ok(()) };
        let (mut ledger, mut change) = (self.ingester.ledger_mut(), Change::default());
        for (name, state) in inputs {
            if ledger.inputs.get(&name) == Some(&state) {
                ledger.inputs.remove(name);
                change.removed_rejects.extend(state.rejected);
            }
        }
        change.inputs = ledger.inputs.take_changes();
        drop(ledger);
        // A commit that makes no version would have the whole ledger loaded again.
        if change.is_empty() {
            Ok(())
        } else {
            Ok(self.ingester.commit(transaction, &mut change, |_, _| Ok(())).map(drop)?)
        }
    }

    fn inputs(&self) -> Box<dyn Deref<Target = InputTable> + '_> {
        Box::new(InputsGuard(self.ingester.ledger()))
    }

    fn has_page(&self, page: PageId) -> bool {
        self.ingester.ledger().has_page(page)
    }

    fn report_removal(&self, name: &str, result: Result<(), &io::Error>) {
        self.observer.removed(name, result);
    }

    fn report_skipped(&self, name: &str, reason: &str) {
        self.ingester.report_skipped(name, reason);
    }

    fn should_stop(&self) -> bool {
        self.observer.should_stop()
    }
}
