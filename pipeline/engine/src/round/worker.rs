//! A worker: takes files, and then other workers' members, from bytes to staged Parquet.

use std::fs::File;
use std::io::{self, Seek};
use std::ops::ControlFlow;
use std::os::fd::AsFd;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::sync::mpsc::SyncSender;

use pagelake_normalize::{Origin, PullRequest};
use pagelake_parse::{Code, Dump, Envelope, Fault, PageId};
use pagelake_source::{Entry, Stamp, source_name, unpack, unpack_file};
use pagelake_store::{Error, Result, failpoint};

use super::batch::{Batch, Sealed};
use super::growth::Past;
use super::members::Member;
use super::reading::Reading;
use super::{Reread, Round};
use crate::inputs::STANDARD_INPUT;
use crate::ledger::FileOutcome;
use crate::{FILE_STEPS, unpoisoned};

pub(super) struct Worker<'a> {
    round: &'a Round<'a>,
    sealed: SyncSender<Sealed>,
    batch: Batch<'a>,
    buffer: Vec<u8>,
}

/// Why a file or a dump was not loaded.
enum Failure {
    Input(Fault),
    Unreadable(io::Error),
    /// The round's failure, not the input's.
    Lake(Error),
}

impl From<Fault> for Failure {
    fn from(fault: Fault) -> Self {
        Self::Input(fault)
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Unreadable(error)
    }
}

impl<'a> Worker<'a> {
    pub(super) fn new(round: &'a Round<'a>, sealed: SyncSender<Sealed>) -> Self {
        Self { round, sealed, batch: Batch::new(round.ingester.writer()), buffer: Vec::new() }
    }

    pub(super) fn run(&mut self, takes_files: bool) -> Result<()> {
        let round = self.round;
        if takes_files {
            let _reader = round.members.reader();
            while !round.is_over() {
                let index = round.next_file.fetch_add(1, Ordering::Relaxed);
                let Some(path) = round.files.get(index) else { break };
                self.file(index, path)?;
                self.seal_if_full()?;
            }
        }
        while let Some(Member { file, name, bytes, envelope, lines_above }) = round.members.take() {
            self.member(file, &name, &bytes, envelope, lines_above)?;
        }
        self.seal()
    }

    fn seal_if_full(&mut self) -> Result<()> {
        if self.batch.is_full() { self.seal() } else { Ok(()) }
    }

    fn seal(&mut self) -> Result<()> {
        // The committer only hangs up after a failure, which it reports.
        let _ = self.sealed.send(self.batch.seal()?);
        self.batch = Batch::new(self.round.ingester.writer());
        Ok(())
    }

    fn file(&mut self, index: usize, path: &Path) -> Result<()> {
        let source = source_name(path);
        let mut steps = 0;
        let read = if self.count_if_unchanged(path, &source) { Ok(()) } else { self.read(path, &source, &mut steps) };
        self.round.observer.advanced(FILE_STEPS - steps, 0);
        let fault = match read {
            Ok(()) => return Ok(()),
            Err(Failure::Lake(error)) => return Err(error),
            Err(Failure::Unreadable(error)) if error.kind() == io::ErrorKind::NotFound => {
                self.batch.contents.summary.skipped += 1;
                return Ok(());
            }
            Err(Failure::Unreadable(error)) => {
                unpoisoned(self.round.unreadable.lock()).push(index);
                Fault::new(Code::Unreadable, format!("cannot read it: {error}; it loads once it can be read"))
            }
            Err(Failure::Input(fault)) => fault,
        };
        // Nothing new is known of the file, so it goes on holding the page that it held.
        let known = self.round.ingester.ledger().file(&source).cloned().unwrap_or_default();
        let file = Reading::new(&source, None);
        self.reject(&file, "", fault);
        file.finish(FileOutcome {
            identity: known.identity,
            size: known.size,
            page: known.page,
            ..FileOutcome::default()
        });
        self.batch.share(file);
        Ok(())
    }

    fn count_if_unchanged(&mut self, path: &Path, source: &str) -> bool {
        let ledger = self.round.ingester.ledger();
        let is_wanted = |has_rejects| {
            self.round.reread == Reread::Everything || (has_rejects && self.round.reread == Reread::Rejected)
        };
        let Some(known) = ledger.file(source).filter(|known| !is_wanted(!known.rejected.is_empty())) else {
            return false;
        };
        let is_unchanged = path.metadata().is_ok_and(|metadata| Stamp::of(&metadata).fingerprint == known.fingerprint);
        let summary = &mut self.batch.contents.summary;
        match known.page {
            // The daemon may hear of one arrival twice, by an event and by a scan.
            _ if !is_unchanged || self.round.reread == Reread::Nothing => {}
            Some(page) if ledger.is_forgotten(page) => summary.forgotten += 1,
            _ => summary.duplicate += 1,
        }
        is_unchanged
    }

    /// Reads a file, and adds to `steps` the progress that it reports on the way.
    fn read(&mut self, path: &Path, source: &str, steps: &mut u64) -> Result<(), Failure> {
        let round = self.round;
        let is_standard_input = source == STANDARD_INPUT;
        failpoint("input.open")?;
        let file = if is_standard_input { io::stdin().as_fd().try_clone_to_owned()?.into() } else { File::open(path)? };
        let metadata = file.metadata()?;
        // A pipe has no state to come back to.
        let stamp = (metadata.is_file() && !is_standard_input).then(|| Stamp::of(&metadata));
        let past = stamp.map(|stamp| Past::of(&round.ingester.ledger(), source, &stamp));
        if let Some(wait) = stamp.map(|stamp| stamp.unsettled_for()).filter(|wait| !wait.is_zero()) {
            std::thread::sleep(wait);
        }

        let reading = Reading::new(source, stamp.and_then(|stamp| stamp.modified_at));
        let mut buffer = std::mem::take(&mut self.buffer);
        let (mut page, mut halt) = (None, None);
        let mut sink = |member: &str, entry: Entry<'_>| {
            let taken = self.entry(&reading, member, entry).map(|id| page = page.or(id));
            if !member.is_empty() {
                let done = (&file).stream_position().map_or(0, |position| position * FILE_STEPS / (metadata.len() + 1));
                let gained = done.min(FILE_STEPS).saturating_sub(*steps);
                *steps += gained;
                round.observer.advanced(gained, 0);
            }
            if taken.is_ok() && (member.is_empty() || !round.is_over()) {
                return ControlFlow::Continue(());
            }
            halt = Some(taken);
            ControlFlow::Break(())
        };
        let limits = &round.ingester.settings.limits;
        let size = guarded(|| match stamp {
            Some(_) => unpack_file(&file, limits, &mut buffer, &mut sink),
            None => unpack(&mut &file, limits, &mut buffer, &mut sink),
        });
        self.buffer = buffer;
        if let Some(halt) = halt {
            return halt.map_err(Failure::Lake);
        }
        let size = size??;
        let outcome = match stamp.zip(past) {
            Some((stamp, past)) => past.outcome(&file, &stamp, size, page, limits),
            None => {
                self.batch.contents.confirmed.extend(page);
                FileOutcome::default()
            }
        };
        self.batch.contents.has_growth |= !outcome.outgrown.is_empty();
        reading.finish(outcome);
        self.batch.share(reading);
        Ok(())
    }

    /// Takes one entry of a file. Returns its page if the file is a single dump.
    fn entry(&mut self, file: &Arc<Reading>, name: &str, entry: Entry<'_>) -> Result<Option<PageId>> {
        match entry {
            Entry::Skipped => self.batch.contents.summary.skipped += 1,
            Entry::Fault(fault) => self.reject(file, name, fault),
            Entry::Dump { bytes, envelope, lines_above } if name.is_empty() => {
                return self.dump(file, name, bytes, envelope, lines_above);
            }
            Entry::Dump { bytes, envelope, lines_above } if self.round.members.has_room() => {
                let (file, name) = (Arc::clone(file), name.to_owned());
                self.round.members.offer(Member { file, name, bytes: bytes.to_vec(), envelope, lines_above });
            }
            Entry::Dump { bytes, envelope, lines_above } => {
                self.member(Arc::clone(file), name, bytes, envelope, lines_above)?
            }
        }
        Ok(None)
    }

    fn member(
        &mut self,
        file: Arc<Reading>,
        name: &str,
        bytes: &[u8],
        envelope: Envelope,
        lines_above: usize,
    ) -> Result<()> {
        self.batch.share(Arc::clone(&file));
        let page = self.dump(&file, name, bytes, envelope, lines_above)?;
        self.batch.contents.confirmed.extend(page);
        // The last share must be dropped by a commit.
        drop(file);
        self.seal_if_full()
    }

    /// Loads or rejects a dump. Returns its page, whether new or known.
    fn dump(
        &mut self,
        file: &Reading,
        name: &str,
        bytes: &[u8],
        envelope: Envelope,
        lines_above: usize,
    ) -> Result<Option<PageId>> {
        self.round.observer.advanced(0, 1);
        match self.load(file, name, bytes, envelope) {
            Ok(Ok(id)) => Ok(Some(id)),
            Ok(Err(error)) => Err(error),
            Err(fault) => {
                self.reject(file, name, fault.below(lines_above));
                Ok(None)
            }
        }
    }

    fn load(&mut self, file: &Reading, name: &str, bytes: &[u8], envelope: Envelope) -> Result<Result<PageId>, Fault> {
        let ingester = self.round.ingester;
        let dump = guarded(|| Dump::decode(bytes, envelope))??;
        let id = dump.id();
        let (is_forgotten, is_in_lake) = {
            let ledger = ingester.ledger();
            (ledger.is_forgotten(id), ledger.has_page(id))
        };
        if is_forgotten {
            self.batch.contents.summary.forgotten += 1;
            return Ok(Ok(id));
        }
        if self.batch.has_page(id) || (is_in_lake && self.round.reread != Reread::Everything) {
            self.batch.contents.summary.duplicate += 1;
            return Ok(Ok(id));
        }
        let mut page = guarded(|| {
            let _ = failpoint("input.parse");
            dump.parse(&ingester.settings.limits)
        })??;
        ingester.redaction.apply(&mut page);
        let pull = guarded(|| PullRequest::read(&page))?;
        let source = [&file.source, name].concat();
        let origin = Origin { source: &source, modified_at: file.modified_at, ingested_at: crate::now() };
        Ok(self.batch.push(id, &page, pull.as_ref(), &origin).map(|()| id))
    }

    fn reject(&mut self, file: &Reading, name: &str, fault: Fault) {
        let source = [&file.source, name].concat();
        self.batch.contents.summary.rejected += 1;
        self.round.observer.rejected(&source, &fault);
        file.reject(source, fault);
    }
}

/// Runs code that reads an input, and turns a panic in it into that input's fault.
fn guarded<T>(read: impl FnOnce() -> T) -> Result<T, Fault> {
    catch_unwind(AssertUnwindSafe(read))
        .map_err(|_| Fault::new(Code::Internal, "pagelake failed on this input; please report that, with the file"))
}
