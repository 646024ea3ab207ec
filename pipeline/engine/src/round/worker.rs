//! A worker: takes files, and then members of other workers' containers, and hands each dump to its loader.

use std::io;
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::sync::mpsc::SyncSender;

use pagelake_parse::{Code, Fault, PageId};
use pagelake_source::{Entry, Input, source_name};
use pagelake_store::{Error, Result, failpoint};

use super::batch::Sealed;
use super::growth::Past;
use super::loader::Loader;
use super::members::Member;
use super::reading::Reading;
use super::shared::{Reread, Round, Unread};
use crate::FILE_STEPS;
use crate::ledger::FileOutcome;
use crate::panics::{guarded, unpoisoned};

pub(super) struct Worker<'a> {
    round: &'a Round<'a>,
    loader: Loader<'a>,
    buffer: Vec<u8>,
}

/// Why a file was not loaded.
enum Failure {
    Input(Fault),
    Unreadable(io::Error),
    /// An earlier reading of it has not been committed yet.
    Waiting,
    /// The round's failure, not the input's.
    Lake(Error),
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Unreadable(error)
    }
}

impl<'a> Worker<'a> {
    pub(super) fn new(round: &'a Round<'a>, sealed: SyncSender<Sealed>) -> Self {
        Self { round, loader: Loader::new(round, sealed), buffer: Vec::new() }
    }

    pub(super) fn run(&mut self, takes_files: bool) -> Result<()> {
        let round = self.round;
        if takes_files {
            let _reader = round.members.reader();
            while !round.is_over() {
                let index = round.next_file.fetch_add(1, Ordering::Relaxed);
                let Some(path) = round.files.get(index) else { break };
                self.file(index, path)?;
                self.loader.seal_full()?;
            }
        }
        while let Some(Member { file, name, bytes, envelope, lines_above }) = round.members.take() {
            self.loader.load(&file, &name, &bytes, envelope, lines_above)?;
            // The loader has a share of the file now. If this one outlived it, no commit would drop the last.
            drop(file);
            self.loader.seal_full()?;
        }
        self.loader.seal_all()
    }

    fn file(&mut self, index: usize, path: &Path) -> Result<()> {
        let (round, source) = (self.round, source_name(path));
        let mut steps = 0;
        let read = self.read(path, &source, &mut steps);
        round.observer.advanced(FILE_STEPS - steps, 0);
        let fault = match read {
            Ok(()) => return Ok(()),
            Err(Failure::Lake(error)) => return Err(error),
            Err(Failure::Waiting) => {
                unpoisoned(round.unread.lock()).push((index, Unread::Waiting));
                return Ok(());
            }
            Err(Failure::Unreadable(error)) if error.kind() == io::ErrorKind::NotFound => {
                self.loader.contents().summary.skipped += 1;
                return Ok(());
            }
            Err(Failure::Unreadable(error)) => {
                unpoisoned(round.unread.lock()).push((index, Unread::Unreadable));
                Fault::new(Code::Unreadable, format!("cannot read it: {error}; it loads once it can be read"))
            }
            Err(Failure::Input(fault)) => fault,
        };
        // Nothing new is known of the file, so it goes on holding the page that it held.
        let known = round.ingester.ledger().file(&source).cloned().unwrap_or_default();
        let file = Reading::new(&source, None, false);
        self.loader.reject(&file, "", fault);
        file.finish(FileOutcome {
            identity: known.identity,
            size: known.size,
            page: known.page,
            ..FileOutcome::default()
        });
        Ok(())
    }

    /// Whether a file need not be read. If so, it is counted.
    fn count_if_unchanged(&mut self, path: &Path, source: &str) -> bool {
        let ledger = self.round.ingester.ledger();
        let is_wanted = |is_left_out| {
            self.round.reread == Reread::Everything || (is_left_out && self.round.reread == Reread::Rejected)
        };
        let Some(known) = ledger.file(source).filter(|known| !is_wanted(known.is_skipped_or_rejected())) else {
            return false;
        };
        let is_unchanged = Input::stamp_at(path).is_some_and(|stamp| stamp.fingerprint == known.fingerprint);
        let summary = &mut self.loader.contents().summary;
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
        if round.waiting_files.sources.contains(source) {
            return Err(Failure::Waiting);
        }
        if self.count_if_unchanged(path, source) {
            return Ok(());
        }
        failpoint("input.open")?;
        let input = Input::open(path, round.selection)?;
        let stamp = input.stamp();
        if stamp.is_some_and(|stamp| round.waiting_files.identities.contains(&stamp.identity)) {
            return Err(Failure::Waiting);
        }
        let past = stamp.map(|stamp| (Past::of(&round.ingester.ledger(), source, &stamp), stamp));

        let reading = Reading::new(source, stamp, past.as_ref().is_some_and(|(past, _)| past.held_a_page()));
        let mut buffer = std::mem::take(&mut self.buffer);
        let (mut page, mut has_no_page) = (None, false);
        // Set if the reading is broken off: `Ok` because the round is over, or else the lake's error.
        let mut halt = None;
        let mut sink = |member: &str, entry: Entry<'_>| {
            let taken = self.entry(&reading, member, entry).map(|id| page = page.or(id));
            has_no_page = member.is_empty() && page.is_none();
            if !member.is_empty() {
                let gained = input.progress(FILE_STEPS).saturating_sub(*steps);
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
        let size = guarded(|| input.read(limits, &mut buffer, &mut sink));
        self.buffer = buffer;
        if let Some(halt) = halt {
            return halt.map_err(Failure::Lake);
        }
        let size = size.map_err(Failure::Input)??;
        let size = if has_no_page { 0 } else { size };
        let outcome = past.map(|(past, stamp)| past.outcome(&input, &stamp, size, page, limits)).unwrap_or_default();
        self.loader.finish_file(&reading, outcome);
        Ok(())
    }

    /// Takes one entry of a file. Returns its page if the file is a single dump.
    fn entry(&mut self, file: &Arc<Reading>, name: &str, entry: Entry<'_>) -> Result<Option<PageId>> {
        match entry {
            Entry::Skipped => self.loader.contents().summary.skipped += 1,
            Entry::Fault(fault) => self.loader.reject(file, name, fault),
            Entry::Dump { bytes, envelope, lines_above } if name.is_empty() => {
                return self.loader.load(file, name, bytes, envelope, lines_above);
            }
            Entry::Dump { bytes, envelope, lines_above } if self.round.members.has_room() => {
                let (file, name) = (Arc::clone(file), name.to_owned());
                self.round.members.offer(Member { file, name, bytes: bytes.to_vec(), envelope, lines_above });
            }
            Entry::Dump { bytes, envelope, lines_above } => {
                self.loader.load(file, name, bytes, envelope, lines_above)?;
                self.loader.seal_full()?;
            }
        }
        Ok(None)
    }
}
