//! The one process that loads into a lake.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{RwLock, RwLockReadGuard, RwLockWriteGuard};

use pagelake_normalize::Redaction;
use pagelake_store::{Error, IngestLock, Lake, Result, Transaction, Writer};

use crate::Settings;
use crate::ledger::Ledger;
use crate::panics::unpoisoned;
use crate::upgrade::{begin_upgraded, upgrade_regardless};

/// Loads files into a lake, holding its ingest lock.
pub struct Ingester {
    root: PathBuf,
    pub(crate) settings: Settings,
    pub(crate) redaction: Redaction,
    ledger: RwLock<Ledger>,
    /// Set when the ledger's files have changed without this process reading them.
    needs_scan: AtomicBool,
    /// `None` for a dry run.
    lake: Option<(Writer, IngestLock)>,
}

impl Ingester {
    /// Opens a lake and upgrades it, or makes one. `command` is what a second ingester is told about this one.
    pub fn open(root: &Path, settings: Settings, command: &str) -> Result<Self> {
        let writer = Writer::create(root, &settings.extractors.definitions.families)?;
        let lock = writer.lock_ingest(command)?;
        upgrade_regardless(&writer, &settings, &|_, _| {})?;
        let ledger = Ledger::load(&writer.lake().pin()?, &settings.extractors)?;
        Ok(Self::new(writer.lake().root().to_owned(), settings, ledger, Some((writer, lock))))
    }

    /// An ingester that reports what it would do, and writes nothing. The lake need not exist.
    pub fn dry_run(root: &Path, settings: Settings) -> Result<Self> {
        match Lake::open(root) {
            Err(Error::NoLake(_)) => Ok(Self::new(root.to_owned(), settings, Ledger::default(), None)),
            lake => {
                let lake = lake?;
                let ledger = Ledger::load(&lake.pin()?, &settings.extractors)?;
                Ok(Self::new(lake.root().to_owned(), settings, ledger, None))
            }
        }
    }

    fn new(root: PathBuf, settings: Settings, ledger: Ledger, lake: Option<(Writer, IngestLock)>) -> Self {
        let redaction = Redaction::new(&settings.redact);
        Self { root, settings, redaction, ledger: RwLock::new(ledger), needs_scan: AtomicBool::new(false), lake }
    }

    /// The lake's folder.
    pub fn root(&self) -> &Path {
        &self.root
    }

    pub(crate) fn ledger(&self) -> RwLockReadGuard<'_, Ledger> {
        unpoisoned(self.ledger.read())
    }

    pub(crate) fn ledger_mut(&self) -> RwLockWriteGuard<'_, Ledger> {
        unpoisoned(self.ledger.write())
    }

    pub(crate) fn writer(&self) -> Option<&Writer> {
        self.lake.as_ref().map(|(writer, _)| writer)
    }

    /// Takes the commit lock, and brings the ledger up to date. `None` in a dry run.
    pub(crate) fn begin(&self) -> Result<Option<Transaction<'_>>> {
        let Some(writer) = self.writer() else { return Ok(None) };
        let transaction = begin_upgraded(writer, &self.settings)?;
        if !self.ledger().mirrors(transaction.base()) {
            let have_files_changed = self.ledger_mut().catch_up(transaction.base(), &self.settings.extractors)?;
            self.needs_scan.fetch_or(have_files_changed, Ordering::Relaxed);
        }
        Ok(Some(transaction))
    }

    /// Whether files that were known may have to be read again, as after `forget --undo`. Asking resets it.
    pub(crate) fn take_needs_scan(&self) -> bool {
        self.needs_scan.swap(false, Ordering::Relaxed)
    }
}
