//! Gets the index file of each part of a version: one that is open already, one from the lake's folder, or a new one.

use std::fs::File;
use std::io::{self, Seek, Write};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use foldhash::{HashMap, HashSet};
use pagelake_parse::PageId;
use pagelake_store::{Version, cores, map_in_parallel};

use crate::builder::IndexBuilder;
use crate::checked_bytes::Location;
use crate::folder::IndexFolder;
use crate::index_file::IndexFile;
use crate::parts::{Part, Parts};
use crate::terms::Language;
use crate::{Control, Error, Result, documents};

/// Indexing fewer pages is over before anyone could read a message about it.
const PAGES_WORTH_REPORTING: u64 = 1000;

/// Open index files, by their parts' keys.
pub(crate) type OpenFiles = HashMap<String, Arc<IndexFile>>;

/// The fingerprints of index files that could not be used, by their parts' keys.
pub(crate) type Faulty = HashMap<String, u32>;

/// Where new index files go.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Saving {
    /// To the folder, or else nowhere.
    OnlyInFolder,
    /// To the folder if possible, and else to a temporary file.
    PreferFolder,
    Temporary,
}

pub(crate) struct Loader<'a> {
    pub(crate) folder: &'a IndexFolder,
    pub(crate) version: &'a Version,
    pub(crate) saving: Saving,
    pub(crate) faulty: &'a Faulty,
    pub(crate) control: Control<'a>,
}

/// The state of indexing the parts that have no file.
#[derive(Default)]
struct Run {
    total_bytes: u64,
    done_bytes: AtomicU64,
    is_reported: bool,
    has_failed: AtomicBool,
    temporary: Mutex<Option<Arc<File>>>,
}

impl Loader<'_> {
    /// Leaves the files of exactly these parts in `open`. If it fails, `open` keeps those that it has got.
    pub(crate) fn load(&self, parts: &Parts, open: &mut OpenFiles) -> Result<()> {
        let keys: HashSet<&str> = parts.keys().collect();
        open.retain(|key, _| keys.contains(key.as_str()));
        let (content, raw) = (self.open_saved(&parts.content, open), self.open_saved(&parts.raw, open));
        let pages = [&content, &raw].map(|parts| parts.iter().map(|part| part.segment.keys()).sum::<u64>());
        let pages = pages[0].max(pages[1]);
        let total_bytes = content.iter().chain(&raw).map(|part| work_in(part)).sum();
        let run = Run { total_bytes, is_reported: pages >= PAGES_WORTH_REPORTING, ..Run::default() };
        if run.is_reported {
            match self.saving {
                Saving::OnlyInFolder => tracing::debug!(pages, "updating the search index"),
                Saving::PreferFolder => tracing::info!(pages, "building the search index"),
                Saving::Temporary => {
                    tracing::info!(pages, "building a temporary search index, since this lake is read-only")
                }
            }
        }
        let _ends_report = scopeguard::guard((), |()| self.report(&run, total_bytes));
        self.report(&run, 0);
        self.build_all(&content, &run, open, |part, index| documents::add_content(part, index, self.control))?;
        if raw.is_empty() {
            return Ok(());
        }
        let (usual, files) = (Language::default(), parts.content.iter().filter_map(|part| open.get(&part.key)));
        let others = files.flat_map(|file| &file.documents).filter(|document| document.language != usual);
        let languages: HashMap<PageId, Language> = others.map(|it| (it.page, it.language)).collect();
        let language_of = |page| languages.get(&page).copied().unwrap_or(usual);
        self.build_all(&raw, &run, open, |part, index| documents::add_raw(part, language_of, index, self.control))
    }

    /// Returns the parts that have no file yet.
    fn open_saved<'p>(&self, parts: &'p [Part], open: &mut OpenFiles) -> Vec<&'p Part> {
        let mut missing: Vec<&Part> = parts.iter().filter(|part| !open.contains_key(&part.key)).collect();
        let files = map_in_parallel(&missing, cores(), |part| self.saved_file(part));
        open.extend(missing.iter().zip(files).filter_map(|(part, file)| Some((part.key.clone(), file?.into()))));
        missing.retain(|part| !open.contains_key(&part.key));
        missing
    }

    fn saved_file(&self, part: &Part) -> Option<IndexFile> {
        let file = IndexFile::open(Location::Named(self.folder.path().join(&part.key)), &part.key).ok()?;
        (self.faulty.get(&part.key) != Some(&file.fingerprint)).then_some(file)
    }

    fn build_all(
        &self,
        parts: &[&Part],
        run: &Run,
        open: &mut OpenFiles,
        add_documents: impl Fn(&Part, &mut IndexBuilder) -> Result<()> + Sync,
    ) -> Result<()> {
        let build = |part: &Part| {
            // Another process may have saved it meanwhile.
            if let Some(file) = self.saved_file(part) {
                return Ok(Some(file));
            }
            let mut index = IndexBuilder::new()?;
            add_documents(part, &mut index)?;
            self.keep(part, &index.finish(&part.key)?, run)
        };
        let files = map_in_parallel(parts, cores(), |part| {
            let file = if run.has_failed.load(Ordering::Relaxed) { Ok(None) } else { build(part) };
            run.has_failed.fetch_or(file.is_err(), Ordering::Relaxed);
            self.report(run, run.done_bytes.fetch_add(work_in(part), Ordering::Relaxed) + work_in(part));
            file
        });
        let mut outcome = Ok(());
        for (part, file) in parts.iter().zip(files) {
            outcome = outcome.and(file.map(|file| open.extend(file.map(|it| (part.key.clone(), Arc::new(it))))));
        }
        outcome
    }

    fn keep(&self, part: &Part, bytes: &[u8], run: &Run) -> Result<Option<IndexFile>> {
        let key = &part.key;
        let save = || self.folder.save(self.version, key, bytes, || self.saved_file(part).is_some());
        let is_saved = match self.saving {
            Saving::OnlyInFolder => save()?,
            Saving::PreferFolder => save().unwrap_or(false),
            Saving::Temporary => false,
        };
        let saved =
            is_saved.then(|| IndexFile::open(Location::Named(self.folder.path().join(key)), key).ok()).flatten();
        if saved.is_some() || self.saving == Saving::OnlyInFolder {
            return Ok(saved);
        }
        let temporary = append(&mut run.temporary.lock().unwrap_or_else(PoisonError::into_inner), bytes);
        let file = temporary.and_then(|location| IndexFile::open(location, key));
        file.map(Some).map_err(|cause| Error::Unwritable { folder: std::env::temp_dir(), cause })
    }

    fn report(&self, run: &Run, done_bytes: u64) {
        if run.is_reported {
            (self.control.progress)(done_bytes, run.total_bytes);
        }
    }
}

/// The size of what indexing a part reads. Stored HTML is most of a raw part, and is not read.
fn work_in(part: &Part) -> u64 {
    part.segment.bytes() - part.segment.bytes_of(&pagelake_schemas::page_html::TABLE)
}

fn append(temporary: &mut Option<Arc<File>>, bytes: &[u8]) -> io::Result<Location> {
    let mut file = temporary.clone().map_or_else(|| tempfile::tempfile().map(Arc::new), Ok)?;
    *temporary = Some(Arc::clone(&file));
    let start = file.stream_position()?;
    file.write_all(bytes)?;
    Ok(Location::Temporary(file, start..start + bytes.len() as u64))
}
