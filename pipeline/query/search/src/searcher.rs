//! Runs searches on the versions of one lake, and keeps in memory what the next search can use again.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, TryLockError};
use std::time::Duration;
use std::{fmt, io};

use arrow::array::RecordBatch;
use pagelake_schemas::Definitions;
use pagelake_store::{Lake, Version};

use crate::addresses::Fetches;
use crate::corpus::Corpus;
use crate::folder::IndexFolder;
use crate::loader::{Faulty, Loader, OpenFiles, Saving};
use crate::parts::Parts;
use crate::{Control, Error, Query, Result, Results, ranking};

/// How often a search that waits for another to build the index asks whether it should stop.
const POLL_INTERVAL: Duration = Duration::from_millis(2);
/// Each attempt rebuilds the files that the last one could not read. Another process may delete more meanwhile.
const MAX_ATTEMPTS: usize = 5;

/// Searches one lake. It is meant to be shared, and to outlive many searches.
pub struct Searcher {
    folder: IndexFolder,
    cache: Mutex<Cache>,
}

#[derive(Default)]
struct Cache {
    files: OpenFiles,
    fetches: Fetches,
    /// That of the version which was searched last, with the version's folder and time.
    corpus: Option<((PathBuf, i64), Arc<Corpus>)>,
}

impl fmt::Debug for Searcher {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Searcher")
    }
}

impl Searcher {
    /// It reads nothing yet. A folder that is a version or a snapshot of a lake uses that lake's index.
    pub fn new(lake: Lake, definitions: Arc<Definitions>) -> Self {
        Self { folder: IndexFolder { lake: lake.parent().unwrap_or(lake), definitions }, cache: Mutex::default() }
    }

    /// Searches exactly the pages of a version, and first builds whatever the index lacks or has damaged.
    /// If the version is older than the table `fetches`, `inferred_fetches` must have the rows that it would have there.
    pub fn search(
        &self,
        version: &Version,
        inferred_fetches: &[RecordBatch],
        query: &Query,
        control: Control<'_>,
    ) -> Result<Results> {
        let (mut faulty, mut cause) = (Faulty::default(), io::Error::from(io::ErrorKind::InvalidData));
        for _ in 0..MAX_ATTEMPTS {
            let mut cache = self.lock(control)?;
            if !faulty.is_empty() {
                cache.corpus = None;
                cache.files.retain(|key, file| faulty.get(key) != Some(&file.fingerprint));
            }
            let corpus = self.corpus(&mut cache, version, inferred_fetches, &faulty, control)?;
            drop(cache);
            (faulty, cause) = match corpus.map(|corpus| (ranking::score(&corpus, query, control), corpus)) {
                Ok((Ok(hits), corpus)) => return control.check().map(|()| Results { corpus, hits }),
                Ok((Err(failure), _)) => failure,
                Err(faulty) => (faulty, cause),
            };
        }
        Err(Error::Unreadable(cause))
    }

    fn corpus(
        &self,
        cache: &mut Cache,
        version: &Version,
        inferred_fetches: &[RecordBatch],
        faulty: &Faulty,
        control: Control<'_>,
    ) -> Result<Result<Arc<Corpus>, Faulty>> {
        let identity = (version.folder().to_owned(), version.committed_at());
        if let Some((_, corpus)) = cache.corpus.as_ref().filter(|(cached, _)| *cached == identity) {
            return Ok(Ok(Arc::clone(corpus)));
        }
        let (parts, is_writable) = (Parts::of(version, &self.folder.definitions)?, self.folder.create());
        let saving = if is_writable { Saving::PreferFolder } else { Saving::Temporary };
        Loader { folder: &self.folder, version, saving, faulty, control }.load(&parts, &mut cache.files)?;
        cache.fetches.read(version, inferred_fetches)?;
        let corpus = Corpus::new(parts, &cache.files, &cache.fetches).map(Arc::new);
        cache.corpus = corpus.clone().ok().map(|corpus| (identity, corpus));
        Ok(corpus)
    }

    fn lock(&self, control: Control<'_>) -> Result<MutexGuard<'_, Cache>> {
        loop {
            match self.cache.try_lock() {
                Ok(cache) => return Ok(cache),
                Err(TryLockError::Poisoned(cache)) => return Ok(cache.into_inner()),
                Err(TryLockError::WouldBlock) => control.check().map(|()| std::thread::sleep(POLL_INTERVAL))?,
            }
        }
    }
}
