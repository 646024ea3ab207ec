//! The one process that loads into a lake: its locks, its ledger, and how it begins and ends a commit.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, RwLock, RwLockReadGuard, RwLockWriteGuard};

use pagelake_extractor::{Extractors, Redaction};
use pagelake_store::{Compaction, IngestLock, Lake, Result, Transaction, Version, Writer};

use crate::ledger::{Change, Ledger};
use crate::maintenance::{begin_upgraded, upgrade};
use crate::panics::unpoisoned;
use crate::skipped::SkipList;
use crate::{IngestSettings, commit};

/// Loads sources into a lake, holding its ingest lock.
pub struct Ingester {
    pub(crate) settings: IngestSettings,
    pub(crate) redaction: Redaction,
    state: Arc<LakeState>,
}

/// The part of an ingester that survives a reload of the settings.
struct LakeState {
    ledger: RwLock<Ledger>,
    /// The program's extractors, and those of the lake's own tables. They change only under the commit lock.
    extractors: RwLock<Arc<Extractors>>,
    epoch: AtomicU64,
    skipped: SkipList,
    /// `None` in a dry run.
    lake: Option<(Writer, IngestLock)>,
}

impl Ingester {
    /// Takes a lake's ingest lock, and upgrades the lake. A second ingester's error message names `command`.
    pub fn new(writer: Writer, settings: IngestSettings, command: &str) -> Result<Self> {
        let lock = writer.lock_ingest(command)?;
        upgrade(&writer, &settings, &|_, _| {})?;
        Self::at_version(Some(writer.lake().pin()?), settings, Some((writer, lock)))
    }

    /// An ingester that reports what it would add to a version, or to a new lake, and writes nothing.
    pub fn dry_run(version: Option<Version>, settings: IngestSettings) -> Result<Self> {
        Self::at_version(version, settings, None)
    }

    fn at_version(
        version: Option<Version>,
        settings: IngestSettings,
        lake: Option<(Writer, IngestLock)>,
    ) -> Result<Self> {
        let extractors = settings.extractors.for_lake(version.as_ref().map_or(&[], Version::groups));
        let ledger = version.map(|version| Ledger::load(&version, &extractors)).transpose()?.unwrap_or_default();
        let skipped = lake.as_ref().map(|(writer, _)| SkipList::of(writer.lake())).unwrap_or_default();
        let state =
            LakeState { ledger: ledger.into(), extractors: extractors.into(), epoch: 0.into(), skipped, lake }.into();
        Ok(Self { redaction: Redaction::new(&settings.redact), settings, state })
    }

    /// The same ingester under other settings, which must have the same extractors.
    pub(crate) fn with_settings(&self, settings: IngestSettings) -> Self {
        Self { redaction: Redaction::new(&settings.redact), settings, state: Arc::clone(&self.state) }
    }

    /// Whether the lake has read an input whose name passes `test`.
    pub fn has_input(&self, test: impl Fn(&str) -> bool) -> bool {
        self.ledger().inputs.iter().any(|(name, _)| test(name))
    }

    /// Logs a file that a source has met and does not list, and keeps it for `status` once the next load ends.
    pub fn report_skipped(&self, name: &str, reason: &str) {
        self.skipped().add(name, "", reason);
    }

    pub(crate) fn skipped(&self) -> &SkipList {
        &self.state.skipped
    }

    /// Writes the latest skipped files for `status`, except in a dry run.
    pub(crate) fn save_skipped(&self) {
        self.lock().inspect(|lock| self.skipped().save(lock));
    }

    /// The program's extractors, and those of the lake as it was at the last [`begin`](Self::begin).
    pub(crate) fn extractors(&self) -> Arc<Extractors> {
        unpoisoned(self.state.extractors.read()).clone()
    }

    pub(crate) fn ledger(&self) -> RwLockReadGuard<'_, Ledger> {
        unpoisoned(self.state.ledger.read())
    }

    pub(crate) fn ledger_mut(&self) -> RwLockWriteGuard<'_, Ledger> {
        unpoisoned(self.state.ledger.write())
    }

    /// Releases the ingest lock and the ledger's memory. `None` in a dry run.
    pub fn into_lake(self) -> Option<Lake> {
        self.writer().map(|writer| writer.lake().clone())
    }

    /// `None` in a dry run.
    pub(crate) fn writer(&self) -> Option<&Writer> {
        self.state.lake.as_ref().map(|(writer, _)| writer)
    }

    pub(crate) fn lock(&self) -> Option<&IngestLock> {
        self.state.lake.as_ref().map(|(_, lock)| lock)
    }

    /// Counts the times that the ledger's checkpoints changed other than by loading, as after `forget --undo` or
    /// `repair` in another process. A read that began in an earlier epoch may have skipped too much, and is done again.
    pub(crate) fn epoch(&self) -> u64 {
        self.state.epoch.load(Ordering::SeqCst)
    }

    /// Takes the commit lock, and catches up with what other processes have committed. `None` in a dry run.
    pub(crate) fn begin(&self) -> Result<Option<Transaction<'_>>> {
        let Some(writer) = self.writer() else { return Ok(None) };
        let (transaction, extractors) = begin_upgraded(writer, &self.settings, &self.extractors())?;
        *unpoisoned(self.state.extractors.write()) = Arc::clone(&extractors);
        if !self.ledger().matches(transaction.base()) {
            let mut ledger = self.ledger_mut();
            let have_inputs_changed = ledger.catch_up(transaction.base(), &extractors);
            self.state.epoch.fetch_add(u64::from(!matches!(have_inputs_changed, Ok(false))), Ordering::SeqCst);
            have_inputs_changed?;
        }
        Ok(Some(transaction))
    }

    /// Commits a change that is already applied to the ledger. `write_pages` writes its pages to the transaction.
    pub(crate) fn commit(
        &self,
        mut transaction: Transaction<'_>,
        change: &mut Change,
        write_pages: impl FnOnce(&mut Transaction<'_>, &mut Change) -> Result<()>,
    ) -> Result<Option<Version>> {
        let written = write_pages(&mut transaction, change)
            .and_then(|()| commit::write_inputs(&mut transaction, &self.ledger().inputs, change));
        // The lock is kept until the ledger is marked, so that its next holder never trusts rows that the lake lacks.
        let committed = written.and_then(|()| transaction.commit_and_keep_lock());
        match &committed {
            Ok(Some(version)) => self.ledger_mut().mark_matching(version, &self.extractors()),
            _ => self.ledger_mut().invalidate(),
        }
        committed
    }

    /// Merges small segments if that is due, and deletes expired versions. Each is done even if the other fails.
    pub(crate) fn compact_and_expire(&self) -> Result<()> {
        let Some(writer) = self.writer() else { return Ok(()) };
        let compacted = writer.compact(Compaction::WhenDue, &|_, _| {});
        compacted.and(writer.expire(self.settings.grace)).map(drop)
    }
}
