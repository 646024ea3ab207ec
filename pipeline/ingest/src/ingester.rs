//! The one process that loads into a lake.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, RwLock, RwLockReadGuard, RwLockWriteGuard};

use pagelake_extractor::{Extractors, Redaction};
use pagelake_source::source_name;
use pagelake_store::{Error, IngestLock, Lake, Result, Transaction, Version, Writer};

use crate::ledger::{Change, Ledger};
use crate::panics::unpoisoned;
use crate::upgrade::{begin_upgraded, upgrade_regardless};
use crate::{AfterLoad, Settings, commit};

/// Loads files into a lake, holding its ingest lock.
pub struct Ingester {
    pub(crate) settings: Settings,
    pub(crate) redaction: Redaction,
    state: Arc<State>,
}

/// What outlasts a change of settings.
struct State {
    root: PathBuf,
    ledger: RwLock<Ledger>,
    /// The program's and the lake's. They change only under the commit lock.
    extractors: RwLock<Arc<Extractors>>,
    epoch: AtomicU64,
    /// The files that `after_load` has hidden just now. A scan would take them for leftovers of a crash.
    being_removed: Mutex<HashSet<PathBuf>>,
    /// `None` for a dry run.
    lake: Option<(Writer, IngestLock)>,
}

impl Ingester {
    /// Opens a lake and upgrades it, or makes one. `command` is what a second ingester is told about this one.
    pub fn open(root: &Path, settings: Settings, command: &str) -> Result<Self> {
        let writer = Writer::create(root, &settings.extractors.definitions.groups)?;
        let lock = writer.lock_ingest(command)?;
        upgrade_regardless(&writer, &settings, &|_, _| {})?;
        let (root, version) = (writer.lake().root().to_owned(), writer.lake().pin()?);
        Self::new(root, settings, Some(version), Some((writer, lock)))
    }

    /// An ingester that reports what it would do, and writes nothing. The lake need not exist.
    pub fn dry_run(root: &Path, settings: Settings) -> Result<Self> {
        match Lake::open(root) {
            Err(Error::NoLake(_)) => Self::new(root.to_owned(), settings, None, None),
            lake => {
                let lake = lake?;
                Self::new(lake.root().to_owned(), settings, Some(lake.pin()?), None)
            }
        }
    }

    fn new(
        root: PathBuf,
        settings: Settings,
        version: Option<Version>,
        lake: Option<(Writer, IngestLock)>,
    ) -> Result<Self> {
        let extractors = settings.extractors.for_lake(version.as_ref().map_or(&[], Version::groups));
        let ledger = version.map(|version| Ledger::load(&version, &extractors)).transpose()?.unwrap_or_default();
        let (ledger, extractors) = (RwLock::new(ledger), RwLock::new(extractors));
        let (epoch, being_removed) = Default::default();
        Ok(Self::with_state(Arc::new(State { root, ledger, extractors, epoch, being_removed, lake }), settings))
    }

    /// The same ingester under other settings, which must have the same extractors.
    pub(crate) fn with_settings(&self, settings: Settings) -> Self {
        Self::with_state(Arc::clone(&self.state), settings)
    }

    fn with_state(state: Arc<State>, settings: Settings) -> Self {
        let ingester = Self { redaction: Redaction::new(&settings.redact), settings, state };
        if ingester.settings.after_load != AfterLoad::Keep {
            // An older pagelake did not note whether a file was loaded whole.
            ingester.ledger_mut().look_again(|file| file.holds.is_none());
        }
        ingester
    }

    /// The lake's folder.
    pub fn root(&self) -> &Path {
        &self.state.root
    }

    /// Whether the lake has read files in a folder, given as an absolute path.
    pub fn has_files_in(&self, folder: &Path) -> bool {
        let folder = source_name(folder);
        self.ledger().files().any(|(name, _)| Path::new(&**name).starts_with(&*folder))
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

    pub(crate) fn being_removed(&self) -> MutexGuard<'_, HashSet<PathBuf>> {
        unpoisoned(self.state.being_removed.lock())
    }

    pub(crate) fn writer(&self) -> Option<&Writer> {
        self.state.lake.as_ref().map(|(writer, _)| writer)
    }

    pub(crate) fn lock(&self) -> Option<&IngestLock> {
        self.state.lake.as_ref().map(|(_, lock)| lock)
    }

    /// Rises whenever the ledger's files change without this process reading them, as after `forget --undo`
    /// or `repair`. Files that were known may then have to be read again.
    pub(crate) fn epoch(&self) -> u64 {
        self.state.epoch.load(Ordering::SeqCst)
    }

    /// Takes the commit lock, and brings the extractors and the ledger up to date. `None` in a dry run.
    pub(crate) fn begin(&self) -> Result<Option<Transaction<'_>>> {
        let Some(writer) = self.writer() else { return Ok(None) };
        let (transaction, extractors) = begin_upgraded(writer, &self.settings, &self.extractors())?;
        *unpoisoned(self.state.extractors.write()) = Arc::clone(&extractors);
        if !self.ledger().mirrors(transaction.base()) {
            let mut ledger = self.ledger_mut();
            let have_files_changed = ledger.catch_up(transaction.base(), &extractors);
            self.state.epoch.fetch_add(u64::from(!matches!(have_files_changed, Ok(false))), Ordering::SeqCst);
            have_files_changed?;
        }
        Ok(Some(transaction))
    }

    /// Commits a change that the ledger has had. `apply_pages` makes the part of it that concerns pages.
    pub(crate) fn publish(
        &self,
        mut transaction: Transaction<'_>,
        change: &Change,
        apply_pages: impl FnOnce(&mut Transaction<'_>) -> Result<()>,
    ) -> Result<Option<Version>> {
        let applied =
            apply_pages(&mut transaction).and_then(|()| commit::apply_files(&mut transaction, &self.ledger(), change));
        // Whoever takes the commit lock next must not find a ledger with rows that the lake lacks.
        let committed = applied.and_then(|()| transaction.commit_and_keep_lock());
        match &committed {
            Ok(Some(version)) => self.ledger_mut().mirror(version, &self.extractors()),
            _ => self.ledger_mut().invalidate(),
        }
        committed
    }
}
